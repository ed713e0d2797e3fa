/* Has a shard that stays in one turn for too long log where it is. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "src/base/macros.h"

enum {
    /* So many looks make the limit. They are counted, not timed, so that a process that was frozen
     * as a whole blames no shard. */
    WATCHDOG_LOOKS = 4
};

struct watched_shard {
    _Alignas(64) atomic_uint_fast64_t steps; /* odd during a turn */
    /* The rest is the watching thread's. */
    uint64_t seen_steps;
    unsigned look_count;
};

/* Before any shard's thread starts. */
void watchdog_prepare(void);

/* On the shard's thread, before and after each turn. */
static inline void watchdog_step(struct watched_shard *shard)
{
    atomic_store_explicit(&shard->steps,
                          atomic_load_explicit(&shard->steps, memory_order_relaxed) + 1,
                          memory_order_relaxed);
}

/* True once for each turn that lasts beyond the limit. */
bool watchdog_finds_stall(struct watched_shard *shard);
/* Interrupts the thread, which writes its backtrace to standard error and goes on. */
void watchdog_ask_for_backtrace(pthread_t thread);
