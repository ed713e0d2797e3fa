/* Opens, configures, tidies and deletes a shard's replicas, as the image says. */
#include "src/cluster/internal.h"

struct partition *cluster_partition(const struct cluster *cluster, uint64_t group)
{
    return map_get(&cluster->partitions_by_group, SLICE_OF(group));
}

static struct partition_settings settings_of(const struct image *image, const struct topic *topic)
{
    const bool expires = !topic_name_is_internal(topic->name) &&
                         (topic_integer(image, topic, TOPIC_CLEANUP_POLICY) & CLEANUP_DELETE);
    const int64_t segment_size = topic_integer(image, topic, TOPIC_SEGMENT_BYTES);
    const int64_t min_segment_size = config_integer(image->config, PROPERTY_LOG_SEGMENT_SIZE_MIN);
    const int64_t segment_ms = topic_integer(image, topic, TOPIC_SEGMENT_MS);
    const int64_t min_segment_ms = config_integer(image->config, PROPERTY_LOG_SEGMENT_MS_MIN);
    return (struct partition_settings){
        .segment_size = (uint64_t)MAX(segment_size, min_segment_size),
        .segment_ms = segment_ms < 0 ? -1 : MAX(segment_ms, min_segment_ms),
        .retention_ms = expires ? topic_integer(image, topic, TOPIC_RETENTION_MS) : -1,
        .retention_size = expires ? topic_integer(image, topic, TOPIC_RETENTION_BYTES) : -1,
        .max_producers =
            (size_t)config_integer(image->config, PROPERTY_MAX_CONCURRENT_PRODUCER_IDS),
        .producer_expiry_ms =
            config_integer(image->config, PROPERTY_TRANSACTIONAL_ID_EXPIRATION_MS),
    };
}

static bool lives_here(const struct cluster *cluster, const struct topic *topic, int32_t index)
{
    if (cluster_shard_of(cluster, topic->groups[index]) != cluster->shard->index)
        return false;
    for (int32_t replica = 0; replica < topic->replication_factor; replica++)
        if (topic_replicas(topic, index)[replica] == cluster->node->id)
            return true;
    return false;
}

static enum status open_partition(struct fiber *fiber, struct cluster *cluster,
                                  const struct topic *topic, int32_t index, struct error *error)
{
    struct partition_identity identity = {topic->name, index, cluster->node->directory};
    for (int32_t replica = 0; replica < topic->replication_factor; replica++)
        identity.configuration.voters[identity.configuration.count++] =
            image_find_broker(cluster->image, topic_replicas(topic, index)[replica])->directory;
    struct log *log = store_find_log(cluster->store, topic->groups[index]);
    if (log == NULL)
        log = store_create_log(cluster->store, topic->groups[index]);
    struct partition *partition = NULL;
    TRY(partition_open(fiber, log, &identity, &cluster->listener, &partition, error));
    cluster->electing_count += identity.configuration.count == 1;
    list_push(&cluster->partitions, &partition->link);
    map_insert(&cluster->partitions_by_group, SLICE_OF(partition->group), partition);
    return STATUS_OK;
}

static enum status adopt_topic(struct fiber *fiber, struct cluster *cluster,
                               const struct topic *topic, struct error *error)
{
    const struct partition_settings settings = settings_of(cluster->image, topic);
    for (int32_t index = 0; index < topic->partition_count && !cluster->stopping; index++) {
        if (!lives_here(cluster, topic, index))
            continue;
        if (cluster_partition(cluster, topic->groups[index]) == NULL)
            TRY(open_partition(fiber, cluster, topic, index, error));
        partition_configure(cluster_partition(cluster, topic->groups[index]), settings);
        fiber_yield_if_due(fiber);
    }
    return STATUS_OK;
}

static void close_partition(struct fiber *fiber, struct cluster *cluster,
                            struct partition *partition)
{
    map_remove(&cluster->partitions_by_group, SLICE_OF(partition->group));
    link_remove(&partition->link);
    partition_close(fiber, partition);
}

static void delete_topic(struct fiber *fiber, struct cluster *cluster, const struct topic *topic)
{
    for (int32_t index = 0; index < topic->partition_count; index++) {
        struct partition *partition = cluster_partition(cluster, topic->groups[index]);
        if (partition == NULL)
            continue;
        close_partition(fiber, cluster, partition);
        store_delete_log(cluster->store, store_find_log(cluster->store, topic->groups[index]));
        fiber_yield_if_due(fiber);
    }
}

/* A group that the image has given out and no longer holds was deleted by a committed command. */
static void delete_leftover_logs(struct cluster *cluster)
{
    struct log *next = store_next_log(cluster->store, NULL);
    while (next != NULL) {
        struct log *log = next;
        next = store_next_log(cluster->store, log);
        const uint64_t group = log_group(log);
        if (group != CONTROLLER_GROUP && group < cluster->image->next_group &&
            cluster_partition(cluster, group) == NULL)
            store_delete_log(cluster->store, log);
    }
}

static bool settings_differ(const struct image *a, const struct image *b)
{
    AUTO(writer_free) struct writer first = {0};
    AUTO(writer_free) struct writer second = {0};
    PROPERTY_FOR_EACH (id, SCOPE_CLUSTER) {
        config_format(a->config, id, &first);
        config_format(b->config, id, &second);
        if (!slice_equal(writer_slice(&first), writer_slice(&second)))
            return true;
    }
    return false;
}

static enum status follow(struct fiber *fiber, struct cluster *cluster, const struct image *old,
                          struct error *error)
{
    const struct image *image = cluster->image;
    store_set_min_free_space(
        cluster->store, (uint64_t)config_integer(image->config, PROPERTY_STORAGE_MIN_FREE_BYTES));
    VECTOR_FOR_EACH (topic, &old->topics)
        if (image_find_topic_by_id(image, (*topic)->id) == NULL)
            delete_topic(fiber, cluster, *topic);
    const bool all_changed = settings_differ(old, image);
    VECTOR_FOR_EACH (topic, &image->topics)
        if (all_changed || image_find_topic_by_id(old, (*topic)->id) != *topic)
            TRY(adopt_topic(fiber, cluster, *topic, error));
    if (old->index == 0 && !cluster->stopping)
        delete_leftover_logs(cluster);
    return STATUS_OK;
}

void replicas_adopt_image(struct fiber *fiber, struct cluster *cluster, const struct image *image)
{
    semaphore_acquire(fiber, &cluster->tending);
    const struct image *old = cluster->image;
    cluster->image = image_retain(image);
    LIST_FOR_EACH (observer, &cluster->observers, struct cluster_observer, link)
        if (observer->image_changed != NULL)
            observer->image_changed(observer, old);
    struct error error;
    if (follow(fiber, cluster, old, &error) != STATUS_OK)
        cluster_fail(cluster, &error);
    image_release(old);
    semaphore_release(&cluster->tending);
    condition_broadcast(&cluster->changed);
    leaders_settle(fiber, cluster);
}

void replicas_keep_tidy(struct fiber *fiber, void *argument)
{
    struct cluster *cluster = argument;
    int64_t last_time = cluster->shard->now;
    while (!fiber_is_cancelled(fiber)) {
        const int64_t due = last_time + config_integer(cluster->image->config,
                                                       PROPERTY_LOG_COMPACTION_INTERVAL_MS) *
                                            MILLISECOND;
        if (cluster->shard->now < due) {
            condition_wait_until(fiber, &cluster->changed, due);
            continue;
        }
        semaphore_acquire(fiber, &cluster->tending);
        LIST_FOR_EACH (partition, &cluster->partitions, struct partition, link) {
            partition_tidy(partition);
            fiber_yield_if_due(fiber);
        }
        semaphore_release(&cluster->tending);
        last_time = cluster->shard->now;
    }
}

void replicas_close_all(struct fiber *fiber, struct cluster *cluster)
{
    while (!list_is_empty(&cluster->partitions))
        close_partition(fiber, cluster, LIST_FIRST(&cluster->partitions, struct partition, link));
}
