/* What the controller's leader sees to its end, whether or not the link is still there. */
#include "src/shadow/internal.h"

#define FIRST_LOOK_DELAY (10 * MILLISECOND)
#define LAST_LOOK_DELAY (500 * MILLISECOND)

static bool is_switching(const struct topic *topic)
{
    return topic->shadow.state == SHADOW_FAILING_OVER || topic->shadow.state == SHADOW_HANDING_OVER;
}

/* After a failover, the old topic may have records that the new one never got, so it stays. */
static bool has_prefix(const struct topic *topic)
{
    return topic_mode(topic) == PHASE_COPYING && !uuid_is_zero(topic->shadow.prefix);
}

static void write_end(struct writer *changes, const struct topic *topic,
                      const struct progress *progress)
{
    for (int32_t index = 0; index < topic->partition_count; index++)
        if (is_switching(topic) ? progress[index].phase < (int64_t)topic->shadow.phase
                                : progress[index].high_watermark <
                                      shadow_bounds_of(&topic->shadow, index).common_end)
            return;
    if (is_switching(topic))
        write_state_change(changes, topic,
                           topic->shadow.state == SHADOW_FAILING_OVER ? SHADOW_FAILED_OVER
                                                                      : SHADOW_PROMOTED,
                           SLICE_NULL);
    else
        shadow_write_change(changes, (struct shadow_change){SHADOW_DROP_PREFIX, .topic = topic->id,
                                                            topic->shadow.revision});
}

/* False when nothing is unfinished. */
static bool finish_some(struct fiber *fiber, struct cluster *cluster, const struct image *image)
{
    AUTO(arena_free) struct arena arena = {0};
    AUTO(writer_free) struct writer changes = {0};
    const struct topic **topics = ARENA_ARRAY(&arena, const struct topic *, image->topics.count);
    size_t count = 0;
    VECTOR_FOR_EACH (topic, &image->topics)
        if (is_switching(*topic) || has_prefix(*topic))
            topics[count++] = *topic;
    if (count == 0 || !cluster_leads_controller(cluster))
        return count > 0;
    const struct progress *progress = shadow_ask_progress(fiber, cluster, topics, count, &arena);
    for (size_t number = 0; number < count; progress += topics[number++]->partition_count)
        write_end(&changes, topics[number], progress);
    if (changes.size > 0)
        (void)!shadow_submit(fiber, cluster, (struct command){COMMAND_CHANGE_SHADOWING}, &changes,
                             &(struct error){0});
    return true;
}

void finishing_keep_watch(struct fiber *fiber, void *argument)
{
    struct shadow *shadow = argument;
    struct cluster *cluster = shadow->cluster;
    for (int64_t delay = FIRST_LOOK_DELAY; !fiber_is_cancelled(fiber);) {
        const struct image *image = image_retain(cluster->image);
        const bool is_unfinished = finish_some(fiber, cluster, image);
        if (image == cluster->image && !fiber_is_cancelled(fiber))
            condition_wait_until(fiber, &shadow->changed,
                                 is_unfinished ? shadow->shard->now + delay : TIME_NEVER);
        delay =
            image == cluster->image ? MIN(delay + delay / 4, LAST_LOOK_DELAY) : FIRST_LOOK_DELAY;
        image_release(image);
    }
}
