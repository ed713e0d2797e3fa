/* Settings of the whole process and of its threads. */
#pragma once

#include <sched.h>
#include <signal.h>

#include "src/base/macros.h"

/* Before any thread starts: raises the limit on open files, ignores SIGPIPE, reports crashes, and
 * blocks SIGTERM and SIGINT, which it returns for sigwait. */
sigset_t process_prepare(void);

/* Lets a crash be reported after a fiber has overflowed its stack. It lasts as long as the thread.
 */
struct signal_stack {
    char bytes[64 * KIB];
};
void thread_use_signal_stack(struct signal_stack *stack);
/* To the core at `position` among `cores`. Gives 0 or an errno value. */
int thread_pin(const cpu_set_t *cores, uint32_t position);
