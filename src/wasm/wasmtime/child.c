/* The process that compiles one module. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "src/config/text.h"
#include "src/wasm/wasmtime/compiler.h"
#include "src/wasm/wasmtime/engine.h"
#include "src/wasm/wasmtime/library.h"
#include "src/wasm/wasmtime/memory_file.h"

#define LIBRARY_PATH "/proc/self/fd/3"
_Static_assert(CHILD_LIBRARY == 3, "as in LIBRARY_PATH");

enum argument {
    ARGUMENT_PARENT,
    ARGUMENT_MEMORY_SIZE,
    ARGUMENT_SECONDS,
    ARGUMENT_COUNT,
};

/* Its private memory so far, which under a sanitizer is terabytes. */
static rlim_t data_size(void)
{
    FILE *file = fopen("/proc/self/status", "re");
    rlim_t size = 0;
    for (char line[256]; file != NULL && fgets(line, sizeof line, file) != NULL;)
        if (strncmp(line, "VmData:", strlen("VmData:")) == 0)
            size = strtoull(line + strlen("VmData:"), NULL, 10) * KIB;
    if (file != NULL)
        (void)fclose(file);
    return size;
}

static bool lower_limit(int resource, rlim_t most)
{
    struct rlimit limit;
    if (getrlimit(resource, &limit) != 0)
        return false;
    limit.rlim_cur = MIN(most, limit.rlim_max);
    return setrlimit(resource, &limit) == 0;
}

/* When the machine runs out of memory, the kernel should end this process and not the broker. */
static void volunteer_for_killing(void)
{
    const int handle = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
    if (handle < 0)
        return;
    (void)!write(handle, "1000", strlen("1000"));
    close(handle);
}

static enum status confine(const int64_t *numbers, struct error *error)
{
    volunteer_for_killing();
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || !lower_limit(RLIMIT_CORE, 0) ||
        !lower_limit(RLIMIT_CPU, (rlim_t)numbers[ARGUMENT_SECONDS]) ||
        !lower_limit(RLIMIT_DATA, data_size() + (rlim_t)numbers[ARGUMENT_MEMORY_SIZE]))
        return FAIL(error, STATUS_IO, "cannot set its limits: %s", errno_text(errno));
    /* It may have died before the signal was asked for. */
    return getppid() == numbers[ARGUMENT_PARENT] ? STATUS_OK
                                                 : FAIL(error, STATUS_IO, "its broker is gone");
}

static enum status compile(const int64_t *numbers, struct error *error)
{
    struct wasmtime_library library;
    struct wt_module *module = NULL;
    struct wt_vector code;
    TRY(wasmtime_load(LIBRARY_PATH, &library, error));
    struct wt_engine *engine = wasmtime_create_engine(&library);
    TRY(confine(numbers, error));
    const struct slice bytes = memory_file_map(CHILD_MODULE);
    if (bytes.size == 0)
        return FAIL(error, STATUS_IO, "cannot read the module");
    TRY(wasmtime_take_error(
        &library, library.wasmtime_module_new(engine, bytes.data, bytes.size, &module), error));
    TRY(wasmtime_take_error(&library, library.wasmtime_module_serialize(module, &code), error));
    return memory_file_write(CHILD_CODE, slice_make(code.data, code.size))
               ? STATUS_OK
               : FAIL(error, STATUS_IO, "cannot write the code: %s", errno_text(errno));
}

/* It frees nothing, and so skips the handlers of an ordinary exit. */
void wasmtime_compile_as_child(int count, char **arguments)
{
    int64_t numbers[ARGUMENT_COUNT];
    bool is_sound = count == ARGUMENT_COUNT;
    for (int number = 0; number < count && is_sound; number++)
        is_sound = text_parse_integer(slice_from_string(arguments[number]), &numbers[number]);
    struct error error = {"only a broker runs weir " WASMTIME_COMPILE_COMMAND};
    const enum status status = is_sound ? compile(numbers, &error) : STATUS_UNSUPPORTED;
    if (status == STATUS_OK)
        _exit(CHILD_COMPILED);
    (void)fprintf(stderr, "%s\n", error.message);
    _exit(status == STATUS_INVALID ? CHILD_REFUSED : CHILD_FAILED);
}
