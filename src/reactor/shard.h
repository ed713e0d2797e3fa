/* One shard: a loop that runs completions, messages, timers and tasks on one thread.
 *
 * Whoever drives it (the daemon or the simulator) calls shard_turn, waits until the deadline it
 * returned, a completion or a wake, and calls it again. Everything here is for the shard's own
 * thread. Tasks, timers and messages are embedded in their owners, who keep them alive while they
 * are queued. None of them runs inside the call that queued it. */
#pragma once

#include <stdatomic.h>

#include "src/base/list.h"
#include "src/base/random.h"
#include "src/base/vector.h"
#include "src/io/io.h"

enum priority {
    PRIORITY_FOREGROUND,
    /* Work of which there may be one task for each connection. It takes turns with the first. */
    PRIORITY_CLIENT,
    /* Runs after the foreground work of a turn, so that what it gathered leaves in one piece. */
    PRIORITY_TURN_END,
    /* Gets the time that is left in a turn, and at least one task in each. */
    PRIORITY_BACKGROUND,
    PRIORITY_COUNT,
};

struct task {
    void (*run)(struct task *task);
    struct link link;
};

struct timer {
    void (*fire)(struct timer *timer);
    int64_t deadline;
    uint64_t sequence; /* timers with one deadline fire in the order they were set */
    size_t slot;       /* 0 when not set */
};

struct shard;

struct message {
    /* Runs on the target, which owns the message from then on and may send it back. */
    void (*receive)(struct shard *shard, struct message *message);
    struct message *next;
};

/* A level that holds for one subsystem, in place of the usual one, until a monotonic time. */
struct logger {
    const char *name; /* lasts as long as the shard */
    enum log_level level;
    int64_t until;
};

struct shard {
    struct io *io;
    uint32_t index;
    uint32_t count;
    /* Monotonic time, read as the turn began. */
    int64_t now;
    /* Seeded from the seam's entropy. */
    struct random random;

    /* The rest is the reactor's own. */
    struct reactor *reactor;
    struct list tasks[PRIORITY_COUNT];
    VECTOR(struct timer *) timers;
    uint64_t timer_sequence;
    struct outbox *outboxes;
    _Atomic(struct message *) *inboxes;
    atomic_bool asleep;
    struct list spare_fibers;
    struct fiber *running_fiber;
    VECTOR(struct logger) loggers;
};

/* The shards of one node. Created before their threads start, and destroyed after they end, by a
 * thread that may use every `ios[n]->allocator` meanwhile. */
struct reactor *reactor_create(struct io *const *ios, uint32_t count);
void reactor_destroy(struct reactor *reactor);
struct shard *reactor_shard(struct reactor *reactor, uint32_t index);

enum log_level shard_log_level(const struct shard *shard, const char *subsystem);
void shard_set_log_level(struct shard *shard, struct logger logger);

/* Makes the shard's allocator current and runs what is ready, for about a millisecond at most.
 * Returns the monotonic time of the next turn: 0 for at once, or TIME_NEVER. */
int64_t shard_turn(struct shard *shard);
/* True once long work should let the rest of the turn go first. */
bool shard_should_yield(const struct shard *shard);

/* Does nothing when the task is already queued. */
void task_schedule(struct shard *shard, struct task *task, enum priority priority);

static inline void task_cancel(struct task *task)
{
    link_remove(&task->link);
}

/* Replaces an earlier deadline. `deadline` is monotonic time, and one in the past counts as now. */
void timer_set(struct shard *shard, struct timer *timer, int64_t deadline);
/* Does nothing when the timer is not set. */
void timer_cancel(struct shard *shard, struct timer *timer);

static inline bool timer_is_set(const struct timer *timer)
{
    return timer->slot != 0;
}

/* Messages from one shard to another arrive in order, in one batch per turn. `target` may be the
 * shard itself. The queue holds no memory of its own: each sender bounds what it has in flight. */
void shard_send(struct shard *shard, uint32_t target, struct message *message);

static inline int64_t shard_wall_time_ms(const struct shard *shard)
{
    return shard->io->methods->wall_time_ms(shard->io);
}

static inline uint64_t shard_random(struct shard *shard)
{
    return random_next(&shard->random);
}

static inline size_t shard_memory_budget(const struct shard *shard)
{
    return shard->io->allocator->budget;
}

static inline size_t shard_memory_used(const struct shard *shard)
{
    return shard->io->allocator->used(shard->io->allocator);
}

/* Control characters in the result are escaped, so it may hold text from clients. */
PRINTF_LIKE(4)
void shard_log(const struct shard *shard, enum log_level level, const char *subsystem,
               const char *format, ...);
