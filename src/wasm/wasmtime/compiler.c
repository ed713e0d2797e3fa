#include "src/wasm/wasmtime/compiler.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "src/config/text.h"
#include "src/wasm/wasmtime/engine.h"
#include "src/wasm/wasmtime/memory_file.h"

#define POLL_INTERVAL (2 * MILLISECOND)
/* What Rust prints before it aborts. */
#define OUT_OF_MEMORY "memory allocation of"

struct child {
    int handles[CHILD_HANDLE_COUNT];
    pid_t id;
    int outcome; /* as waitpid gives it */
};

struct number_text {
    char text[24];
};

static struct number_text format_number(int64_t number)
{
    struct number_text formatted;
    (void)snprintf(formatted.text, sizeof formatted.text, "%" PRId64, number);
    return formatted;
}

static void child_close(struct child *child)
{
    for (size_t number = 0; number < CHILD_LIBRARY; number++)
        if (child->handles[number] >= 0)
            close(child->handles[number]);
}

static enum status create_files(struct child *child, struct slice bytes, struct error *error)
{
    bool is_ready = true;
    for (size_t number = 0; number < CHILD_LIBRARY && is_ready; number++)
        is_ready = (child->handles[number] = memfd_create("weir-compile", MFD_CLOEXEC)) >= 0;
    if (is_ready && memory_file_write(child->handles[CHILD_MODULE], bytes))
        return STATUS_OK;
    return FAIL(error, STATUS_IO, "cannot hand the module to the compiler: %s", errno_text(errno));
}

/* The broker blocks and ignores signals, which a child would inherit. */
static void reset_signals(posix_spawnattr_t *attributes)
{
    sigset_t signals;
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(attributes, &signals);
    sigfillset(&signals);
    posix_spawnattr_setsigdefault(attributes, &signals);
    posix_spawnattr_setflags(attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
}

/* It may use the cores of this thread, and a worker is pinned to none. */
static enum status spawn(struct child *child, const struct compile_limits *limits,
                         struct error *error)
{
    struct number_text numbers[] = {format_number(getpid()), format_number(limits->memory_size),
                                    format_number(limits->seconds)};
    char *const arguments[] = {(char *)"weir",  (char *)WASMTIME_COMPILE_COMMAND,
                               numbers[0].text, numbers[1].text,
                               numbers[2].text, NULL};
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_t actions;
    posix_spawnattr_init(&attributes);
    reset_signals(&attributes);
    posix_spawn_file_actions_init(&actions);
    int failure = 0;
    for (int number = 0; number < CHILD_HANDLE_COUNT && failure == 0; number++)
        failure = posix_spawn_file_actions_adddup2(&actions, child->handles[number], number);
    if (failure == 0)
        failure = posix_spawn_file_actions_addclosefrom_np(&actions, CHILD_HANDLE_COUNT);
    /* That stays this very program when an upgrade replaces its file. */
    if (failure == 0)
        failure =
            posix_spawn(&child->id, "/proc/self/exe", &actions, &attributes, arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return failure == 0
               ? STATUS_OK
               : FAIL(error, STATUS_IO, "cannot start the compiler: %s", errno_text(failure));
}

static enum status await_end(struct child *child, const struct compile_limits *limits,
                             struct error *error)
{
    pid_t ended = 0;
    while ((ended = waitpid(child->id, &child->outcome, WNOHANG)) == 0) {
        if (atomic_load(limits->is_cancelled))
            kill(child->id, SIGKILL);
        nanosleep(&(struct timespec){0, POLL_INTERVAL}, NULL);
    }
    if (ended < 0)
        return FAIL(error, STATUS_IO, "cannot wait for the compiler: %s", errno_text(errno));
    return atomic_load(limits->is_cancelled) ? FAIL(error, STATUS_IO, "This node is stopping")
                                             : STATUS_OK;
}

static enum status judge(const struct child *child, const struct compile_limits *limits,
                         struct error *error)
{
    const int exit_status = WIFEXITED(child->outcome) ? WEXITSTATUS(child->outcome) : -1;
    const int signal_number = WIFSIGNALED(child->outcome) ? WTERMSIG(child->outcome) : 0;
    if (exit_status == CHILD_COMPILED)
        return STATUS_OK;
    AUTO(memory_file_unmap) struct slice text = memory_file_map(child->handles[CHILD_COMPLAINT]);
    const struct slice complaint = text.size > 0 ? text_trim(text) : SLICE_LITERAL("");
    if (signal_number == SIGXCPU)
        return FAIL(error, STATUS_INVALID,
                    "compiling it takes over %" PRId64 " s (weir_wasm_compile_time_limit_sec)",
                    limits->seconds);
    if (memmem(complaint.data, complaint.size, OUT_OF_MEMORY, strlen(OUT_OF_MEMORY)) != NULL)
        return FAIL(error, STATUS_INVALID,
                    "compiling it takes over %" PRId64 " bytes of memory "
                    "(weir_wasm_compile_memory_limit)",
                    limits->memory_size);
    if (exit_status == CHILD_REFUSED)
        return FAIL(error, STATUS_INVALID, "%.*s", SLICE_PRINT(complaint));
    if (signal_number == 0)
        return FAIL(error, STATUS_IO, "the compiler failed: %.*s", SLICE_PRINT(complaint));
    return FAIL(error, STATUS_IO, "the compiler ended with SIG%s%s%.*s",
                sigabbrev_np(signal_number) ?: "RT", complaint.size > 0 ? ": " : "",
                SLICE_PRINT(complaint));
}

enum status compiler_run(int library_handle, struct slice bytes,
                         const struct compile_limits *limits, struct slice *code,
                         struct error *error)
{
    AUTO(child_close) struct child child = {{-1, -1, -1, library_handle}};
    TRY(create_files(&child, bytes, error));
    TRY(spawn(&child, limits, error));
    TRY(await_end(&child, limits, error));
    TRY(judge(&child, limits, error));
    *code = memory_file_map(child.handles[CHILD_CODE]);
    return code->size > 0 ? STATUS_OK : FAIL(error, STATUS_IO, "cannot read the compiled code");
}
