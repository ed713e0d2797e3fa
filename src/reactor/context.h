/* Switching between stacks, with the sanitizers told of each switch. */
#pragma once

#include "src/base/macros.h"

struct context {
    void *stack_pointer;
    const void *stack;
    size_t stack_size;
    void *thread_sanitizer_fiber;
};

/* The first switch to `context` calls entry(argument), which starts by calling context_entered
 * and never returns. */
void context_init(struct context *context, void *stack, size_t stack_size, void (*entry)(void *),
                  void *argument);
void context_destroy(struct context *context);
/* `caller` is the context that made the first switch. */
void context_entered(struct context *caller);
/* Saves the running context in `from`. Only `to` may switch back to it. */
void context_switch(struct context *from, struct context *to);
