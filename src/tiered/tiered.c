/* Gives each leader with an archive a steward, and lets a few of them work at a time. */
#include "src/tiered/steward.h"

#define ROUND_INTERVAL (100 * MILLISECOND)
#define INTERVAL_PER_PARTITION (100 * MICROSECOND)
#define RETRY_MIN_DELAY (200 * MILLISECOND)
#define RETRY_MAX_DELAY (5 * SECOND)

enum {
    WORKING_MAX = 8
};

static struct steward *find_steward(const struct tiered *tiered, const struct partition *partition)
{
    return map_get(&tiered->stewards_by_group, SLICE_OF(partition->group));
}

static void note_outcome(struct steward *steward, enum status status, struct error *error)
{
    const struct partition *partition = steward->partition;
    struct shard *shard = steward->tiered->shard;
    const bool was_troubled = !slice_is_null(steward->trouble);
    slice_free(&steward->trouble);
    if (status == STATUS_OK) {
        steward->retry_delay = 0;
        return;
    }
    steward->retry_delay = CLAMP(2 * steward->retry_delay, RETRY_MIN_DELAY, RETRY_MAX_DELAY);
    steward->next_try = shard->now + steward->retry_delay;
    if (steward->is_dismissed || error->message[0] == '\0')
        return;
    error_prefix(error, "%.*s/%d", SLICE_PRINT(partition->topic), partition->index);
    /* One bucket that fails would otherwise fill the log with a line for every partition. */
    if (!was_troubled && list_is_empty(&steward->tiered->troubled))
        shard_log(shard, LOG_WARN, "tiered", "%s", error->message);
    steward->trouble = slice_clone(slice_from_string(error->message));
}

static void dispatch(struct tiered *tiered);

static void take_steps(struct fiber *fiber, void *argument)
{
    struct steward *steward = argument;
    struct error error = {0};
    const enum status status =
        steward->is_dismissed ? STATUS_OK : steward_work(fiber, steward, &error);
    note_outcome(steward, status, &error);
}

/* It outlives the steward's own scope, and so may free the steward. */
static void supervise(struct fiber *fiber, void *argument)
{
    struct steward *steward = argument;
    struct tiered *tiered = steward->tiered;
    struct partition *partition = steward->partition;
    fiber_spawn(&steward->steps, take_steps, steward);
    fiber_scope_join(fiber, &steward->steps);
    if (steward->is_dismissed)
        steward_destroy(steward);
    else if (!slice_is_null(steward->trouble))
        list_move_to_end(&tiered->troubled, &steward->link);
    else
        list_move_to_end(steward_has_work(steward) ? &tiered->waiting : &tiered->resting,
                         &steward->link);
    partition_unpin(partition);
    dispatch(tiered);
}

static bool is_enabled(const struct tiered *tiered)
{
    return config_boolean(tiered->cluster->image->config, PROPERTY_CLOUD_STORAGE_ENABLED) &&
           !tiered->cluster->stopping;
}

static void dispatch(struct tiered *tiered)
{
    while (is_enabled(tiered) && tiered->working.count < WORKING_MAX &&
           !list_is_empty(&tiered->waiting)) {
        struct steward *steward = LIST_POP(&tiered->waiting, struct steward, link);
        list_push(&tiered->working, &steward->link);
        partition_pin(steward->partition);
        fiber_spawn(&tiered->scope, supervise, steward);
    }
}

/* NULL for a partition whose topic the image has already dropped. */
static struct steward *appoint(struct tiered *tiered, struct partition *partition)
{
    const struct topic *topic = cluster_topic_of(tiered->cluster, partition);
    if (topic == NULL)
        return NULL;
    struct steward *steward = steward_create(tiered, partition, topic->id);
    map_insert(&tiered->stewards_by_group, SLICE_OF(steward->group), steward);
    list_push(&tiered->resting, &steward->link);
    return steward;
}

static void review(struct tiered *tiered, struct partition *partition)
{
    if (!partition->settings.has_archive || !partition_is_leader(partition))
        return;
    struct steward *steward = find_steward(tiered, partition);
    if (steward == NULL && (steward = appoint(tiered, partition)) == NULL)
        return;
    if (steward->link.list != &tiered->working && steward->link.list != &tiered->waiting &&
        steward_has_work(steward))
        list_move_to_end(&tiered->waiting, &steward->link);
}

static void measure_bundles(struct tiered *tiered)
{
    tiered->bundled_size = 0;
    for (struct partition *partition = NULL;
         tiered->cluster->image->bundle_fence > 0 &&
         (partition = cluster_next_partition(tiered->cluster, partition)) != NULL;)
        VECTOR_FOR_EACH (run, &partition->archive.runs)
            tiered->bundled_size += partition_is_leader(partition) ? run->size : 0;
}

static void keep_reviewing(struct fiber *fiber, void *argument)
{
    struct tiered *tiered = argument;
    const struct cluster *cluster = tiered->cluster;
    while (!fiber_is_cancelled(fiber)) {
        if (!tiered->has_archives || !is_enabled(tiered)) {
            condition_wait(fiber, &tiered->changed);
            continue;
        }
        measure_bundles(tiered);
        int64_t count = 0;
        for (struct partition *partition = NULL;
             (partition = cluster_next_partition(cluster, partition)) != NULL; count++)
            review(tiered, partition);
        dispatch(tiered);
        fiber_sleep(fiber, MAX(ROUND_INTERVAL, count * INTERVAL_PER_PARTITION));
    }
}

static void on_leadership_changed(struct cluster_observer *observer, struct partition *partition)
{
    struct tiered *tiered = CONTAINER_OF(observer, struct tiered, observer);
    struct steward *steward = find_steward(tiered, partition);
    if (partition_is_leader(partition) && is_enabled(tiered)) {
        review(tiered, partition);
        dispatch(tiered);
    }
    if (partition_is_leader(partition) || steward == NULL)
        return;
    map_remove(&tiered->stewards_by_group, SLICE_OF(steward->group));
    steward->is_dismissed = true;
    fiber_scope_cancel(&steward->steps);
    fiber_scope_cancel(&steward->uploads);
    if (steward->link.list != &tiered->working)
        steward_destroy(steward);
}

static void on_image_changed(struct cluster_observer *observer, const struct image *old)
{
    (void)old;
    struct tiered *tiered = CONTAINER_OF(observer, struct tiered, observer);
    tiered->has_archives = false;
    VECTOR_FOR_EACH (topic, &tiered->cluster->image->topics)
        tiered->has_archives |= (*topic)->has_archive;
    if (tiered->has_archives)
        condition_broadcast(&tiered->changed);
}

struct tiered *tiered_create(struct cluster *cluster)
{
    struct tiered *tiered = NEW(struct tiered);
    tiered->shard = cluster->shard;
    tiered->cluster = cluster;
    tiered->observer = (struct cluster_observer){on_leadership_changed, on_image_changed};
    tiered->scope = fiber_scope_make(cluster->shard, PRIORITY_BACKGROUND);
    cluster_observe(cluster, &tiered->observer);
    fiber_spawn(&tiered->scope, keep_reviewing, tiered);
    return tiered;
}

void tiered_stop(struct fiber *fiber, struct tiered *tiered)
{
    fiber_scope_close(fiber, &tiered->scope);
}

void tiered_destroy(struct tiered *tiered)
{
    CHECK(tiered->stewards_by_group.count == 0);
    link_remove(&tiered->observer.link);
    map_free(&tiered->stewards_by_group);
    memory_free(tiered);
}

static int64_t ms_since(const struct tiered *tiered, int64_t time, int64_t never)
{
    return time == TIME_NEVER ? never : (tiered->shard->now - time) / MILLISECOND;
}

bool tiered_status(const struct tiered *tiered, const struct partition *partition,
                   struct tiered_status *status)
{
    const struct steward *steward = find_steward(tiered, partition);
    *status = (struct tiered_status){.ms_since_segment_upload = -1, .ms_since_manifest_upload = -1};
    if (partition_uploads(partition))
        status->lag_size = partition_unarchived_size(partition);
    if (steward == NULL)
        return partition->settings.has_archive && partition_is_leader(partition);
    status->uploaded_bytes = steward->uploaded_bytes;
    status->lag_ms = ms_since(tiered, steward->unarchived_since, 0);
    status->ms_since_segment_upload = ms_since(tiered, steward->last_upload, -1);
    status->ms_since_manifest_upload = ms_since(tiered, steward->last_publication, -1);
    status->has_unpublished_manifest =
        revision_of(steward->published) < revision_of(steward_manifest(steward));
    status->trouble = (const char *)steward->trouble.data;
    return true;
}

const char *tiered_trouble(const struct tiered *tiered)
{
    const struct list *lists[] = {&tiered->troubled, &tiered->working};
    for (size_t number = 0; number < ARRAY_COUNT(lists) && is_enabled(tiered); number++)
        LIST_FOR_EACH (steward, lists[number], const struct steward, link)
            if (!slice_is_null(steward->trouble))
                return (const char *)steward->trouble.data;
    return NULL;
}
