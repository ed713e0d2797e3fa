#include "src/admin/call.h"
#include "src/cluster/calls.h"

enum {
    CALLS_AT_ONCE = 512
};

struct inquiry {
    struct leader_call call;
    struct extent *extent;
    struct semaphore *answers;
};

static void on_answer(struct leader_call *call)
{
    const struct inquiry *inquiry = CONTAINER_OF(call, struct inquiry, call);
    const int64_t *values = call->answer.values;
    if (call->answer.error == KAFKA_NONE)
        *inquiry->extent = (struct extent){true, values[EXTENT_HIGH_WATERMARK], values[EXTENT_SIZE],
                                           values[EXTENT_LAGGING_SIZE]};
    semaphore_release(inquiry->answers);
}

void extents_ask(struct call *call, const struct assignment *const *assignments, size_t count,
                 struct extent *extents)
{
    struct inquiry *inquiries = NEW_ARRAY(struct inquiry, MIN(count, CALLS_AT_ONCE));
    for (size_t first = 0; first < count && !call->cluster->stopping; first += CALLS_AT_ONCE) {
        struct semaphore answers = {0};
        const size_t wave = MIN(count - first, CALLS_AT_ONCE);
        for (size_t number = 0; number < wave; number++) {
            inquiries[number] = (struct inquiry){
                {SERVICE_EXTENT, .done = on_answer}, &extents[first + number], &answers};
            cluster_call(call->cluster, assignments[first + number], &inquiries[number].call);
        }
        for (size_t number = 0; number < wave; number++)
            semaphore_acquire(call->fiber, &answers);
    }
    memory_free(inquiries);
}
