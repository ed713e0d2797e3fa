#include "src/cli/process.h"

#include <errno.h>
#include <execinfo.h>
#include <pthread.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
    BACKTRACE_FRAMES = 64
};

/* A sanitizer brings its own handlers and signal stacks, and reports better. */
static const bool sanitized = __has_feature(address_sanitizer) || __has_feature(thread_sanitizer);

static void report_crash(int number)
{
    static const char before[] = "weir: crashed with SIG";
    static const char after[] = "; llvm-symbolizer turns these offsets into lines:\n";
    const char *name = sigabbrev_np(number);
    const struct iovec parts[] = {{(void *)before, sizeof before - 1},
                                  {(void *)name, strlen(name)},
                                  {(void *)after, sizeof after - 1}};
    (void)!writev(STDERR_FILENO, parts, ARRAY_COUNT(parts));
    void *frames[BACKTRACE_FRAMES];
    backtrace_symbols_fd(frames, backtrace(frames, BACKTRACE_FRAMES), STDERR_FILENO);
    (void)raise(number);
}

static void report_crashes(void)
{
    static const int fatal[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT};
    /* The first call loads the unwinder, which a signal handler must not do. */
    void *frame = NULL;
    backtrace(&frame, 1);
    const struct sigaction action = {.sa_handler = report_crash,
                                     .sa_flags = SA_ONSTACK | SA_RESETHAND};
    for (size_t index = 0; index < ARRAY_COUNT(fatal); index++)
        sigaction(fatal[index], &action, NULL);
}

sigset_t process_prepare(void)
{
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        (void)setrlimit(RLIMIT_NOFILE, &files);
    }
    /* Both are better seen as the error of the write that caused them. */
    (void)signal(SIGPIPE, SIG_IGN);
    (void)signal(SIGXFSZ, SIG_IGN);
    if (!sanitized)
        report_crashes();

    sigset_t stopping;
    sigemptyset(&stopping);
    sigaddset(&stopping, SIGTERM);
    sigaddset(&stopping, SIGINT);
    pthread_sigmask(SIG_BLOCK, &stopping, NULL);
    return stopping;
}

void thread_use_signal_stack(struct signal_stack *stack)
{
    if (!sanitized)
        (void)sigaltstack(&(stack_t){.ss_sp = stack->bytes, .ss_size = sizeof stack->bytes}, NULL);
}

int thread_pin(const cpu_set_t *cores, uint32_t position)
{
    for (int core = 0; core < CPU_SETSIZE; core++) {
        if (!CPU_ISSET(core, cores) || position-- > 0)
            continue;
        cpu_set_t chosen;
        CPU_ZERO(&chosen);
        CPU_SET(core, &chosen);
        return pthread_setaffinity_np(pthread_self(), sizeof chosen, &chosen);
    }
    return EINVAL;
}
