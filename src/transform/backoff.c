/* A failed round is tried again for ever, so the rest after it must outweigh what it cost: the time
 * for which it kept the guest from other partitions, and the output that it left on disk. */
#include "src/transform/internal.h"

#define FIRST_DELAY (100 * MILLISECOND)
#define LAST_DELAY (10 * SECOND)
#define FIRST_DELAY_MAX (3600 * SECOND)

enum {
    REST_PER_GUEST_TIME = 10,
    /* Repeated output starts at a KiB each millisecond, and slows by this factor. */
    OUTPUT_SLOWDOWN = 1000,
};

/* An outage that interrupts an ordinary round must not delay the recovery from it. */
static int64_t delay_for_output(const struct round *round)
{
    if (!round->is_blamed && !round->is_refused && !round->has_waited_for_room)
        return 0;
    return (int64_t)(round->unsaved_size / KIB) * MILLISECOND;
}

int64_t backoff_delay(const struct round *round)
{
    const struct processor *processor = round->processor;
    /* A bad guest may fail on every partition, and they share one core and one disk. */
    const int64_t crowd = round->is_blamed ? (int64_t)processor->runner->failing_count : 1;
    const int64_t for_time = round->is_blamed ? crowd * REST_PER_GUEST_TIME * round->guest_time : 0;
    const int64_t for_output = MIN(crowd * delay_for_output(round), FIRST_DELAY_MAX);
    const int64_t least = MAX(FIRST_DELAY, MIN(for_time + for_output, FIRST_DELAY_MAX));
    const int64_t most = MAX(MAX(LAST_DELAY, least), OUTPUT_SLOWDOWN * for_output);
    return CLAMP(2 * processor->restart_delay, least, most);
}
