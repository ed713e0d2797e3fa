#include "src/cli/process.h"

#include <errno.h>
#include <execinfo.h>
#include <pthread.h>
#include <sys/resource.h>

enum {
    BACKTRACE_FRAMES = 64
};

void process_prepare_backtraces(void)
{
    /* The first call loads the unwinder, which a signal handler must not do. */
    void *frame = NULL;
    backtrace(&frame, 1);
}

void process_write_backtrace(int handle)
{
    void *frames[BACKTRACE_FRAMES];
    backtrace_symbols_fd(frames, backtrace(frames, BACKTRACE_FRAMES), handle);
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
    /* A supervisor may have left it ignored, and then no child could be waited for. */
    (void)signal(SIGCHLD, SIG_DFL);

    sigset_t stopping;
    sigemptyset(&stopping);
    sigaddset(&stopping, SIGTERM);
    sigaddset(&stopping, SIGINT);
    pthread_sigmask(SIG_BLOCK, &stopping, NULL);
    return stopping;
}

void thread_use_signal_stack(struct signal_stack *stack)
{
    if (!PROCESS_IS_SANITIZED)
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
