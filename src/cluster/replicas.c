/* Opens, configures, tidies and deletes a shard's replicas, as the image says. */
#include "src/cluster/audit_topic.h"
#include "src/cluster/internal.h"
#include "src/cluster/storage_mode.h"
#include "src/cluster/table_mode.h"
#include "src/reactor/probe.h"

#define INTERNAL_SEGMENT_MAX_SIZE (16 * (int64_t)MIB)
#define FLUSH_DELAY_MAX_MS (24 * 3600 * (int64_t)1000)

struct partition *cluster_partition(const struct cluster *cluster, uint64_t group)
{
    return map_get(&cluster->partitions_by_group, SLICE_OF(group));
}

static bool owns(const struct topic *topic, const struct partition *partition)
{
    return topic_has_partition(topic, partition->index) &&
           topic->assignments[partition->index]->group == partition->group;
}

const struct topic *cluster_topic_of(const struct cluster *cluster,
                                     const struct partition *partition)
{
    const struct topic *named = image_find_topic(cluster->image, partition->topic);
    if (owns(named, partition))
        return named;
    if (image_find_assignment(cluster->image, partition->group) != NULL)
        VECTOR_FOR_EACH (topic, &cluster->image->topics)
            if (owns(*topic, partition))
                return *topic;
    return NULL;
}

struct partition *cluster_next_partition(const struct cluster *cluster,
                                         const struct partition *partition)
{
    return partition != NULL ? LIST_NEXT(partition, struct partition, link)
                             : LIST_FIRST(&cluster->partitions, struct partition, link);
}

static int64_t flush_delay_of(const struct image *image, const struct topic *topic)
{
    if (topic_name_is_internal(topic->name) || topic_origin(topic) != NULL ||
        topic_mode(topic) != PHASE_OWN || topic_storage_mode(image, topic) == STORAGE_CLOUD ||
        config_integer(image->config, PROPERTY_WRITE_CACHING_DEFAULT) == WRITE_CACHING_DISABLED ||
        topic_integer(image, topic, TOPIC_WRITE_CACHING) != WRITE_CACHING_ON)
        return 0;
    const int64_t delay_ms = topic_integer(image, topic, TOPIC_FLUSH_MS);
    return MAX(MIN(delay_ms, FLUSH_DELAY_MAX_MS) * MILLISECOND, 1);
}

static struct partition_settings settings_of(const struct cluster *cluster,
                                             const struct topic *topic)
{
    const struct image *image = cluster->image;
    const bool holds_state =
        topic_name_is_internal(topic->name) && !topic_name_is_of_log(topic->name);
    const int64_t policy =
        topic_origin(topic) == NULL ? topic_integer(image, topic, TOPIC_CLEANUP_POLICY) : 0;
    /* A shadow's start is its source's. */
    const bool expires = !holds_state && (policy & CLEANUP_DELETE) &&
                         topic_mode(topic) != PHASE_COPYING &&
                         topic->shadow.state != SHADOW_SET_ASIDE;
    const enum storage_mode mode = topic_storage_mode(image, topic);
    int64_t segment_size = topic_integer(image, topic, TOPIC_SEGMENT_BYTES);
    /* A new coordinator reads all that is not yet compacted. */
    if (holds_state && !config_is_set(topic->config, TOPIC_SEGMENT_BYTES))
        segment_size = MIN(segment_size, INTERNAL_SEGMENT_MAX_SIZE);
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
        .flush_delay = flush_delay_of(image, topic),
        .flush_size = (uint64_t)topic_integer(image, topic, TOPIC_FLUSH_BYTES),
        .compacts = holds_state || (policy & CLEANUP_COMPACT),
        .min_dirty_ratio =
            (double)topic_integer(image, topic, TOPIC_MIN_CLEANABLE_DIRTY_RATIO) / RATIO_ONE,
        .min_compaction_lag_ms = topic_integer(image, topic, TOPIC_MIN_COMPACTION_LAG_MS),
        .max_compaction_lag_ms = topic_integer(image, topic, TOPIC_MAX_COMPACTION_LAG_MS),
        .tombstone_retention_ms = topic_integer(image, topic, TOPIC_DELETE_RETENTION_MS),
        .key_map_size =
            MIN((size_t)config_integer(image->config, PROPERTY_STORAGE_COMPACTION_KEY_MAP_MEMORY),
                shard_memory_budget(cluster->shard) / 16),
        .has_archive = topic->has_archive,
        .uploads = topic_uploads(image, topic),
        .trims_uploaded = mode != STORAGE_LOCAL,
        .writes_bundles = mode == STORAGE_CLOUD,
        .local_retention_ms = topic_integer(image, topic, TOPIC_RETENTION_LOCAL_MS),
        .local_retention_size = topic_integer(image, topic, TOPIC_RETENTION_LOCAL_BYTES),
        .max_disk_percent = (uint64_t)config_integer(
            image->config, PROPERTY_RETENTION_LOCAL_TARGET_CAPACITY_PERCENT),
        .phase = topic->shadow.phase,
        .has_table = topic_has_table(topic),
        .waits_for_table = topic_has_table(topic) && tables_are_enabled(image),
        .backfills = config_boolean(topic->config, TOPIC_ICEBERG_BACKFILL),
        .image_index = (int64_t)image->index,
    };
}

/* The survivor of a forced recovery may have less than the bucket does. */
static uint64_t adoption_term_of(const struct topic *topic, const struct assignment *assignment)
{
    const bool is_foreign = config_is_set(topic->config, TOPIC_REMOTE_ARCHIVE);
    return MAX(assignment->recovery.has_archive ? assignment->recovery.term : 0, is_foreign);
}

static uint64_t cache_limit(const struct cluster *cluster, const struct config *config)
{
    const uint64_t size = (uint64_t)config_integer(config, PROPERTY_CLOUD_STORAGE_CACHE_SIZE);
    const uint64_t share =
        store_space(cluster->store).total_bytes / 100 *
        (uint64_t)config_integer(config, PROPERTY_CLOUD_STORAGE_CACHE_SIZE_PERCENT);
    const uint64_t limit = size > 0 && share > 0 ? MIN(size, share) : size + share;
    /* It leaves most of the free space to the logs, and so shrinks as they grow. */
    const uint64_t own = archive_cache_counts(cluster->cache).disk_size;
    const uint64_t free_size = store_space(cluster->store).free_bytes / cluster->shard->count;
    return store_admission(cluster->store) == STORE_FULL
               ? 0
               : MIN(limit / cluster->shard->count, (own + free_size) / 2);
}

void replicas_bound_cache(struct cluster *cluster)
{
    archive_cache_set_disk_limit(cluster->cache, cache_limit(cluster, cluster->image->config));
}

void replicas_configure_shard(struct cluster *cluster)
{
    /* Until there is a cluster, the values that this node would found it with are the best guess.
     */
    const struct config *config =
        uuid_is_zero(cluster->image->cluster) ? cluster->node->config : cluster->image->config;
    const uint32_t count = cluster->shard->count;
    objstore_configure(cluster->objstore, config);
    objstore_expect_directory(cluster->objstore, cluster->image->has_reached_bucket);
    replicas_bound_cache(cluster);
    store_set_min_free_space(cluster->store,
                             (uint64_t)config_integer(config, PROPERTY_STORAGE_MIN_FREE_BYTES));
    raft_host_set_rates(
        &cluster->raft,
        (uint64_t)config_integer(config, PROPERTY_RAFT_LEARNER_RECOVERY_RATE) / count,
        (uint64_t)config_integer(config, PROPERTY_WEIR_SCRUB_BYTES_PER_SECOND) / count);
}

static void close_partition(struct fiber *fiber, struct cluster *cluster,
                            struct partition *partition)
{
    map_remove(&cluster->partitions_by_group, SLICE_OF(partition->group));
    link_remove(&partition->link);
    partition_close(fiber, partition);
}

/* Only a committed command deletes a log: one that removed its topic, or this replica. */
static bool is_wanted(const struct cluster *cluster, const struct log *log,
                      const struct assignment *assignment)
{
    const struct placement *own =
        assignment != NULL ? assignment_find(assignment, cluster->node_id) : NULL;
    if (own == NULL)
        return false;
    const struct partition *partition = cluster_partition(cluster, log_group(log));
    if (partition != NULL)
        return partition->replica.core.self.tag == own->tag;
    /* The tag is stored with the first vote, before which the log is empty. */
    return log_vote(log).term == 0 || log_vote(log).tag == own->tag;
}

struct releases {
    bool has_deleted;
    bool has_marked;
};

static void release_log(struct fiber *fiber, struct cluster *cluster, struct log *log,
                        struct releases *releases)
{
    const uint64_t group = log_group(log);
    if (group == CONTROLLER_GROUP || group >= cluster->image->next_group)
        return;
    const struct assignment *assignment = image_find_assignment(cluster->image, group);
    const bool is_kept = is_wanted(cluster, log, assignment);
    struct partition *partition = cluster_partition(cluster, group);
    if (is_kept && cluster_shard_of(cluster, assignment) == cluster->shard->index) {
        if (assignment->is_disabled && partition != NULL)
            close_partition(fiber, cluster, partition);
        return;
    }
    PROBE(cluster->shard, is_kept && partition != NULL, "running replica moved between shards");
    PROBE(cluster->shard, !is_kept && assignment != NULL, "removed replica deleted");
    if (partition != NULL)
        close_partition(fiber, cluster, partition);
    if (is_kept)
        log_set_destination(log, cluster_shard_of(cluster, assignment));
    else
        store_delete_log(cluster->store, log);
    *(is_kept ? &releases->has_marked : &releases->has_deleted) = true;
}

static void adopt_image(struct cluster *cluster, const struct image *image)
{
    const struct image *old = cluster->image;
    const struct broker *own = image_find_member_by_directory(image, cluster->node->directory);
    cluster->image = image_retain(image);
    /* A reader that was forgotten is about to register again. */
    if (own != NULL || !cluster_is_reader(cluster))
        cluster->node_id = own != NULL ? own->id : -1;
    LIST_FOR_EACH (observer, &cluster->observers, struct cluster_observer, link)
        if (observer->image_changed != NULL)
            observer->image_changed(observer, old);
    image_release(old);
    replicas_configure_shard(cluster);
    routes_forget_deleted(cluster);
    condition_broadcast(&cluster->changed);
}

enum status replicas_release(struct fiber *fiber, struct cluster *cluster,
                             const struct image *image, atomic_bool *moves_logs)
{
    struct releases releases = {0};
    semaphore_acquire(fiber, &cluster->tending);
    adopt_image(cluster, image);
    struct log *next = cluster->node_id >= 0 ? store_next_log(cluster->store, NULL) : NULL;
    while (next != NULL && !cluster->stopping) {
        struct log *log = next;
        next = store_next_log(cluster->store, log);
        release_log(fiber, cluster, log, &releases);
        fiber_yield_if_due(fiber);
    }
    semaphore_release(&cluster->tending);
    /* Another shard may be about to create the group's next replica, and a crash must not leave
     * both. */
    if (releases.has_deleted)
        TRY(store_flush(fiber, cluster->store, NULL));
    if (releases.has_marked)
        *moves_logs = true;
    return next == NULL ? STATUS_OK : STATUS_CANCELLED;
}

static enum status open_partition(struct fiber *fiber, struct cluster *cluster,
                                  const struct topic *topic, int32_t index,
                                  struct partition **opened, struct error *error)
{
    const struct assignment *assignment = topic->assignments[index];
    AUTO(configuration_free)
    struct raft_configuration founders = {.revision = assignment->founding_revision};
    for (uint32_t number = 0; number < assignment->founder_count; number++)
        VECTOR_PUSH(&founders.members, (struct raft_member){{assignment->founders[number]}, true});
    struct log *log = store_find_log(cluster->store, assignment->group);
    if (log == NULL)
        log = store_create_log(cluster->store, assignment->group);
    const struct partition_identity identity = {topic->name,
                                                index,
                                                &cluster->raft,
                                                assignment_find(assignment, cluster->node_id)->tag,
                                                &founders,
                                                &cluster->producers,
                                                topic_archive_id(topic),
                                                topic_origin(topic),
                                                cluster->node->caches};
    TRY(partition_open(fiber, log, &identity, &cluster->listener, opened, error));
    list_push(&cluster->partitions, &(*opened)->link);
    map_insert(&cluster->partitions_by_group, SLICE_OF((*opened)->group), *opened);
    return STATUS_OK;
}

/* A node's new directory is a new member, and so a newer target. */
static void aim(struct cluster *cluster, struct partition *partition,
                const struct assignment *assignment)
{
    struct raft_member members[REPLICATION_FACTOR_MAX];
    struct raft_configuration target = {.revision = assignment->revision,
                                        .members = {members, assignment->target_count}};
    for (uint32_t number = 0; number < assignment->target_count; number++) {
        const struct placement *placement = &assignment->placements[number];
        const struct broker *broker = image_find_broker(cluster->image, placement->node);
        members[number] = (struct raft_member){{broker->directory, placement->tag}, true};
        target.revision = MAX(target.revision, broker->directory_index);
    }
    if (target.revision == partition->replica.target.revision)
        return;
    replica_set_target(&partition->replica, &target);
    if (partition_is_leader(partition))
        routes_report(cluster, partition);
}

/* The term tells whether it has done so already. A replica that came later has a later tag. */
static void take_over_if_chosen(struct fiber *fiber, const struct cluster *cluster,
                                struct partition *partition, const struct forced_recovery *recovery)
{
    struct replica *replica = &partition->replica;
    if (!uuid_equal(recovery->directory, cluster->node->directory) ||
        replica->core.self.tag > recovery->revision || replica_term(replica) >= recovery->term)
        return;
    enum status status = STATUS_WOULD_WAIT;
    while ((status = replica_seize(replica, recovery->term, recovery->revision)) ==
               STATUS_WOULD_WAIT &&
           !cluster->stopping)
        fiber_sleep(fiber, MILLISECOND);
    if (status == STATUS_CORRUPT)
        shard_log(cluster->shard, LOG_ERROR, "raft",
                  "%.*s/%d is damaged here; discard the damage, and force the recovery again",
                  SLICE_PRINT(partition->topic), partition->index);
}

static enum status follow_topic(struct fiber *fiber, struct cluster *cluster,
                                const struct topic *topic, struct error *error)
{
    struct partition_settings settings = settings_of(cluster, topic);
    for (int32_t index = 0; index < topic->partition_count && !cluster->stopping; index++) {
        const struct assignment *assignment = topic->assignments[index];
        if (assignment->is_disabled || assignment_find(assignment, cluster->node_id) == NULL ||
            cluster_shard_of(cluster, assignment) != cluster->shard->index)
            continue;
        struct partition *partition = cluster_partition(cluster, assignment->group);
        if (partition == NULL)
            TRY(open_partition(fiber, cluster, topic, index, &partition, error));
        settings.adoption_term = adoption_term_of(topic, assignment);
        settings.is_moving = assignment->is_moving;
        partition_configure(partition, settings);
        aim(cluster, partition, assignment);
        take_over_if_chosen(fiber, cluster, partition, &assignment->recovery);
        fiber_yield_if_due(fiber);
    }
    return STATUS_OK;
}

static enum status follow(struct fiber *fiber, struct cluster *cluster, const struct image *old,
                          struct error *error)
{
    const struct image *image = cluster->image;
    const bool all_changed =
        old->brokers_index != image->brokers_index || old->config_index != image->config_index;
    VECTOR_FOR_EACH (topic, &image->topics)
        if (all_changed || image_find_topic_by_id(old, (*topic)->id) != *topic)
            TRY(follow_topic(fiber, cluster, *topic, error));
    return STATUS_OK;
}

void replicas_follow(struct fiber *fiber, struct cluster *cluster, const struct image *old)
{
    struct error error;
    if (config_boolean(cluster->node->config, PROPERTY_RECOVERY_MODE_ENABLED))
        return;
    semaphore_acquire(fiber, &cluster->tending);
    if (follow(fiber, cluster, old, &error) != STATUS_OK)
        cluster_fail(cluster, &error);
    semaphore_release(&cluster->tending);
}

void replicas_close_all(struct fiber *fiber, struct cluster *cluster)
{
    while (!list_is_empty(&cluster->partitions))
        close_partition(fiber, cluster, LIST_FIRST(&cluster->partitions, struct partition, link));
}
