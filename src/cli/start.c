/* `weir start`: one thread for each shard, while the main thread waits for signals. */
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "src/cli/backend.h"
#include "src/cli/command.h"
#include "src/cli/crashes.h"
#include "src/cli/flags.h"
#include "src/cli/process.h"
#include "src/cli/resources.h"
#include "src/cli/watchdog.h"
#include "src/config/text.h"
#include "src/net/boringssl/engine.h"
#include "src/node/node.h"
#include "src/security/mit_kerberos.h"
#include "src/wasm/wasmtime/engine.h"

/* Some supervisors send one signal twice, to the process and to its group. */
#define REPEATED_SIGNAL_GRACE SECOND

struct daemon {
    const struct config *config;
    uint32_t feature_version;
    struct machine machine;
    struct resource_plan plan;
    sigset_t stop_signals;
    pthread_t main_thread;
    struct reactor *reactor;
    struct node *node;
    atomic_bool stop_requested;
    atomic_bool stopped;
};

struct shard_thread {
    struct watched_shard watched;
    struct daemon *daemon;
    struct shard *shard;
    pthread_t thread;
    struct signal_stack signal_stack;
};

static void wake(const struct daemon *daemon, uint32_t index)
{
    struct io *io = reactor_shard(daemon->reactor, index)->io;
    io->methods->wake(io);
}

static void announce_stopped(struct daemon *daemon)
{
    atomic_store(&daemon->stopped, true);
    for (uint32_t index = 1; index < daemon->plan.shard_count; index++)
        wake(daemon, index);
    // NOLINTNEXTLINE(bugprone-bad-signal-to-kill-thread): it is blocked, and ends a sigwait
    pthread_kill(daemon->main_thread, SIGTERM);
}

static int64_t run_turn(struct shard_thread *self)
{
    watchdog_step(&self->watched);
    const int64_t deadline = shard_turn(self->shard);
    watchdog_step(&self->watched);
    return deadline;
}

/* In both loops a turn may consume a wake, so the flag is read between the turn and the wait. */
static void run_first_shard(struct daemon *daemon, struct shard_thread *self)
{
    for (bool stopping = false;;) {
        int64_t deadline = run_turn(self);
        if (node_state(daemon->node) == NODE_STOPPED)
            break;
        if (!stopping && atomic_load(&daemon->stop_requested)) {
            stopping = true;
            node_stop(daemon->node);
            deadline = 0;
        }
        uring_wait(self->shard->io, deadline);
    }
    announce_stopped(daemon);
}

static void run_other_shard(struct daemon *daemon, struct shard_thread *self)
{
    for (;;) {
        const int64_t deadline = run_turn(self);
        if (atomic_load(&daemon->stopped))
            return;
        uring_wait(self->shard->io, deadline);
    }
}

static void *run_shard(void *argument)
{
    struct shard_thread *self = argument;
    struct daemon *daemon = self->daemon;
    struct shard *shard = self->shard;
    char name[16];
    (void)snprintf(name, sizeof name, "weir-shard-%u", shard->index);
    pthread_setname_np(pthread_self(), name);
    thread_use_signal_stack(&self->signal_stack);
    const int failure = daemon->plan.pinned ? thread_pin(&daemon->machine.cores, shard->index) : 0;
    if (failure != 0)
        shard_log(shard, LOG_WARN, "main", "cannot pin this shard: %s", errno_text(failure));
    uring_attach(shard->io);
    (shard->index == 0 ? run_first_shard : run_other_shard)(daemon, self);
    return NULL;
}

/* The main thread logs through the seam alone, which any thread may. */
static void log_line(const struct shard *shard, enum log_level level, const struct error *line)
{
    if (level <= shard->io->log_level)
        shard->io->methods->log(shard->io, level, "main", line->message);
}

/* Watches the shards meanwhile. */
static int await_signal(const struct daemon *daemon, struct shard_thread *threads)
{
    const int64_t limit_ms = config_integer(daemon->config, PROPERTY_WEIR_REACTOR_STALL_MS);
    const int64_t interval = limit_ms * MILLISECOND / WATCHDOG_LOOKS;
    for (;;) {
        const int number = sigtimedwait(&daemon->stop_signals, NULL,
                                        &(struct timespec){interval / SECOND, interval % SECOND});
        if (number > 0)
            return number;
        for (struct shard_thread *each = threads; each < threads + daemon->plan.shard_count;
             each++) {
            if (!watchdog_finds_stall(&each->watched))
                continue;
            struct error line;
            error_set(&line, "this shard has stalled for %lld ms; its backtrace follows",
                      (long long)limit_ms);
            log_line(each->shard, LOG_ERROR, &line);
            watchdog_ask_for_backtrace(each->thread);
        }
    }
}

static void await_stop(struct daemon *daemon, struct shard_thread *threads)
{
    const struct shard *first = reactor_shard(daemon->reactor, 0);
    int64_t requested_at = 0;
    for (;;) {
        const int number = await_signal(daemon, threads);
        if (atomic_load(&daemon->stopped))
            return;
        const int64_t now = first->io->methods->monotonic_time(first->io);
        if (!atomic_load(&daemon->stop_requested)) {
            struct error line;
            error_set(&line, "stopping on SIG%s", sigabbrev_np(number));
            log_line(first, LOG_INFO, &line);
            requested_at = now;
            atomic_store(&daemon->stop_requested, true);
            wake(daemon, 0);
        } else if (now - requested_at > REPEATED_SIGNAL_GRACE) {
            _exit(command_fail(EXIT_FAILED, "stopped at once on a second signal; the next start "
                                            "recovers as after a crash"));
        }
    }
}

static void run_threads(struct daemon *daemon)
{
    const uint32_t count = daemon->plan.shard_count;
    struct shard_thread *threads =
        memory_allocate_aligned(count * sizeof *threads, _Alignof(struct shard_thread));
    daemon->main_thread = pthread_self();
    /* Shard 0 comes last: it starts the node, so until then nothing has happened. */
    for (uint32_t index = count; index-- > 0;) {
        threads[index].watched = (struct watched_shard){0};
        threads[index].daemon = daemon;
        threads[index].shard = reactor_shard(daemon->reactor, index);
        const int failure =
            pthread_create(&threads[index].thread, NULL, run_shard, &threads[index]);
        if (failure != 0)
            _exit(command_fail(EXIT_FAILED,
                               "cannot start a thread: %s; lower --smp, or raise ulimit -u",
                               errno_text(failure)));
    }
    await_stop(daemon, threads);
    for (uint32_t index = 0; index < count; index++)
        pthread_join(threads[index].thread, NULL);
    memory_free(threads);
}

static void log_start(const struct daemon *daemon, struct slice warnings)
{
    const struct shard *first = reactor_shard(daemon->reactor, 0);
    const char *path = config_string(daemon->config, PROPERTY_DATA_DIRECTORY);
    struct slice directory = slice_make(path, strlen(path));
    char parent[PATH_MAX];
    const bool relative = path[0] != '/' && getcwd(parent, sizeof parent) != NULL;
    text_remove_prefix(&directory, "./");
    const struct resource_plan *plan = &daemon->plan;
    shard_log(
        first, LOG_INFO, "main",
        "weir " WEIR_VERSION " starting with %u %s shard%s of %zu MiB, and its data in %s%s%.*s",
        plan->shard_count, plan->pinned ? "pinned" : "unpinned", plan->shard_count > 1 ? "s" : "",
        (size_t)(plan->shard_memory / MIB), relative ? parent : "",
        relative && parent[1] != '\0' ? "/" : "", SLICE_PRINT(directory));
    while (warnings.size > 0) {
        const struct slice line = text_split(&warnings, '\n');
        shard_log(first, LOG_WARN, "config", "%.*s", SLICE_PRINT(line));
    }
}

static enum exit_status run_node(struct daemon *daemon)
{
    struct allocator *first = reactor_shard(daemon->reactor, 0)->io->allocator;
    struct allocator *own = memory_use(first);
    daemon->node = node_create(daemon->reactor, daemon->config, daemon->feature_version);
    memory_use(own);
    run_threads(daemon);
    memory_use(first);
    const char *failure = node_failure(daemon->node);
    const enum exit_status status =
        failure != NULL ? command_fail(EXIT_FAILED, "%s", failure) : EXIT_DONE;
    node_destroy(daemon->node);
    memory_use(own);
    return status;
}

static enum status create_backend(const struct daemon *daemon, struct uring_backend **backend,
                                  struct writer *warnings, struct error *error)
{
    const struct uring_options options = {
        .shard_count = daemon->plan.shard_count,
        .shard_memory_budget = daemon->plan.shard_memory,
        .log_level = (enum log_level)config_integer(daemon->config, PROPERTY_LOG_LEVEL),
    };
    return backend_create(options,
                          (enum io_backend)config_integer(daemon->config, PROPERTY_WEIR_IO_BACKEND),
                          backend, warnings, error);
}

static enum exit_status run_daemon(const struct config *config, uint32_t feature_version,
                                   struct writer *warnings)
{
    struct daemon daemon = {config, feature_version, machine_inspect()};
    struct error error;
    if (resources_plan(config, &daemon.machine, &daemon.plan, warnings, &error) != STATUS_OK)
        return command_fail(EXIT_USAGE, "%s", error.message);
    if (crashes_check(config, &error) != STATUS_OK)
        return command_fail(EXIT_FAILED, "%s", error.message);
    daemon.stop_signals = process_prepare();
    crashes_begin_recording(config_string(config, PROPERTY_DATA_DIRECTORY));
    watchdog_prepare();
    struct uring_backend *backend = NULL;
    if (create_backend(&daemon, &backend, warnings, &error) != STATUS_OK)
        return command_fail(EXIT_FAILED, "%s", error.message);
    for (uint32_t index = 0; index < daemon.plan.shard_count; index++) {
        uring_backend_ios(backend)[index]->tls = &boringssl_engine;
        uring_backend_ios(backend)[index]->kerberos = &mit_kerberos;
        uring_backend_ios(backend)[index]->wasm = &wasmtime_engine;
    }
    daemon.reactor = reactor_create(uring_backend_ios(backend), daemon.plan.shard_count);
    log_start(&daemon, writer_slice(warnings));
    const enum exit_status status = run_node(&daemon);
    if (status == EXIT_DONE)
        crashes_forgive();
    reactor_destroy(daemon.reactor);
    uring_backend_destroy(backend);
    return status;
}

static void print_help(void)
{
    AUTO(writer_free) struct writer help = {0};
    flags_write_help(&help);
    (void)fwrite(help.data, 1, help.size, stdout);
}

enum exit_status command_start(int count, char **arguments, uint32_t feature_version)
{
    struct config *config = config_create();
    AUTO(writer_free) struct writer warnings = {0};
    enum start_action action = START_RUN;
    enum exit_status status = EXIT_DONE;
    struct error error;
    if (flags_parse(count, arguments, config, &action, &warnings, &error) != STATUS_OK)
        status = command_fail(EXIT_USAGE, "%s", error.message);
    else if (action == START_PRINT_HELP)
        print_help();
    else if (action == START_PRINT_VERSION)
        (void)puts("weir " WEIR_VERSION);
    else
        status = run_daemon(config, feature_version, &warnings);
    config_destroy(config);
    return status;
}
