/* Timers lie in a binary heap. A timer's slot is its index plus one. */
#include "src/reactor/internal.h"

static bool is_earlier(const struct timer *a, const struct timer *b)
{
    return a->deadline != b->deadline ? a->deadline < b->deadline : a->sequence < b->sequence;
}

static struct timer *timer_at(const struct shard *shard, size_t slot)
{
    return shard->timers.items[slot - 1];
}

static void place(struct shard *shard, struct timer *timer, size_t slot)
{
    shard->timers.items[slot - 1] = timer;
    timer->slot = slot;
}

static void settle(struct shard *shard, struct timer *timer, size_t slot)
{
    for (; slot > 1 && is_earlier(timer, timer_at(shard, slot / 2)); slot /= 2)
        place(shard, timer_at(shard, slot / 2), slot);
    for (size_t child = 2 * slot; child <= shard->timers.count; slot = child, child *= 2) {
        if (child < shard->timers.count &&
            is_earlier(timer_at(shard, child + 1), timer_at(shard, child)))
            child++;
        if (!is_earlier(timer_at(shard, child), timer))
            break;
        place(shard, timer_at(shard, child), slot);
    }
    place(shard, timer, slot);
}

void timer_set(struct shard *shard, struct timer *timer, int64_t deadline)
{
    /* One from the past would get ahead of all that are due, and timers_fire would stop at it. */
    timer->deadline = MAX(deadline, shard->now);
    timer->sequence = ++shard->timer_sequence;
    if (!timer_is_set(timer)) {
        VECTOR_PUSH(&shard->timers, timer);
        timer->slot = shard->timers.count;
    }
    settle(shard, timer, timer->slot);
}

void timer_cancel(struct shard *shard, struct timer *timer)
{
    if (!timer_is_set(timer))
        return;
    struct timer *last = shard->timers.items[--shard->timers.count];
    if (last != timer)
        settle(shard, last, timer->slot);
    timer->slot = 0;
}

int64_t timers_next_deadline(const struct shard *shard)
{
    return shard->timers.count > 0 ? timer_at(shard, 1)->deadline : TIME_NEVER;
}

void timers_fire(struct shard *shard)
{
    /* A timer set while these fire waits for the next turn, even when it is already due. */
    const uint64_t newest = shard->timer_sequence;
    while (timers_next_deadline(shard) <= shard->now && timer_at(shard, 1)->sequence <= newest) {
        struct timer *timer = timer_at(shard, 1);
        timer_cancel(shard, timer);
        timer->fire(timer);
    }
}
