#include "src/cli/watchdog.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

#include "src/cli/process.h"

/* Ignored by default, and sent by nothing else that weir uses. */
#define BACKTRACE_SIGNAL SIGURG

static void on_signal(int number)
{
    (void)number;
    const int saved = errno;
    process_write_backtrace(STDERR_FILENO);
    errno = saved;
}

void watchdog_prepare(void)
{
    process_prepare_backtraces();
    const struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_ONSTACK | SA_RESTART};
    sigaction(BACKTRACE_SIGNAL, &action, NULL);
}

bool watchdog_finds_stall(struct watched_shard *shard)
{
    const uint64_t steps = atomic_load_explicit(&shard->steps, memory_order_relaxed);
    shard->look_count = steps % 2 == 1 && steps == shard->seen_steps ? shard->look_count + 1 : 0;
    shard->seen_steps = steps;
    return shard->look_count == WATCHDOG_LOOKS;
}

void watchdog_ask_for_backtrace(pthread_t thread)
{
    pthread_kill(thread, BACKTRACE_SIGNAL);
}
