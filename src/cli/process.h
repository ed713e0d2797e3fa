/* Settings of the whole process and of its threads. */
#pragma once

#include <sched.h>
#include <signal.h>

#include "src/base/macros.h"

/* A sanitizer brings its own handlers and signal stacks, and reports better. */
#define PROCESS_IS_SANITIZED (__has_feature(address_sanitizer) || __has_feature(thread_sanitizer))

/* Before any thread starts: raises the limit on open files, ignores SIGPIPE, and blocks SIGTERM and
 * SIGINT, which it returns for sigwait. */
sigset_t process_prepare(void);

/* After the first, a signal handler may call the second. */
void process_prepare_backtraces(void);
void process_write_backtrace(int handle);

/* Lets a crash be reported after a fiber has overflowed its stack. It lasts as long as the thread.
 */
struct signal_stack {
    char bytes[64 * KIB];
};
void thread_use_signal_stack(struct signal_stack *stack);
/* To the core at `position` among `cores`. Gives 0 or an errno value. */
int thread_pin(const cpu_set_t *cores, uint32_t position);
