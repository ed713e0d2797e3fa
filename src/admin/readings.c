#include "src/admin/readings.h"

#include <stdlib.h>

#include "src/catalog/catalog.h"
#include "src/groups/groups.h"
#include "src/tiered/tiered.h"

static void add_group(void *context, struct slice id, size_t member_count,
                      const struct offsets *offsets)
{
    struct readings *readings = context;
    struct arena *arena = &readings->call->arena;
    const size_t first = readings->offsets.count;
    VECTOR_FOR_EACH (topic, &offsets->topics) {
        const struct topic *known = image_find_topic(readings->call->image, topic->name);
        VECTOR_FOR_EACH (entry, &topic->entries)
            if (entry->has_value && topic_has_partition(known, entry->partition) &&
                entry->value.topic_group == known->assignments[0]->group)
                VECTOR_PUSH(&readings->offsets,
                            (struct offset_reading){known, entry->partition, entry->value.offset});
    }
    VECTOR_PUSH(&readings->groups,
                (struct group_reading){arena_copy(arena, id), member_count, offsets->topics.count,
                                       first, readings->offsets.count - first});
}

static void add_bucket(struct bucket_reading *sum, const struct services *services)
{
    const struct objstore_counts store = objstore_counts(services->cluster->objstore);
    const struct archive_cache_counts cache = archive_cache_counts(services->cluster->cache);
    sum->store.puts += store.puts;
    sum->store.gets += store.gets;
    sum->store.lists += store.lists;
    sum->store.deletes += store.deletes;
    sum->store.uploaded_bytes += store.uploaded_bytes;
    sum->store.downloaded_bytes += store.downloaded_bytes;
    sum->store.upload_errors += store.upload_errors;
    sum->store.download_errors += store.download_errors;
    sum->cache.hits += cache.hits;
    sum->cache.misses += cache.misses;
    sum->cache.memory_size += cache.memory_size;
    sum->cache.disk_size += cache.disk_size;
    sum->has_trouble |= catalog_trouble(services->catalog) != NULL;
}

static struct archive_reading read_archive(const struct services *services,
                                           const struct partition *partition)
{
    const struct manifest *manifest = partition->archive.manifest;
    struct archive_reading reading = {0};
    struct tiered_status status;
    if (tiered_status(services->tiered, partition, &status))
        reading = (struct archive_reading){status.uploaded_bytes, .lag_size = status.lag_size,
                                           .lag_ms = status.lag_ms};
    if (manifest != NULL && partition_is_leader(partition)) {
        reading.segment_count = manifest->segment_count;
        reading.size = manifest->size;
    }
    return reading;
}

static void read_shard(struct fiber *fiber, void *argument)
{
    struct readings *readings = argument;
    const struct shard *shard = fiber_shard(fiber);
    const struct admin_services *all = readings->call->services;
    const struct services *services = all->shards[shard->index];
    struct io *io = shard->io;
    readings->shards[shard->index] =
        (struct shard_reading){shard_memory_used(shard),
                               shard_memory_budget(shard),
                               store_cache_size(services->cluster->store),
                               io->methods->processor_time(io),
                               io->read_count,
                               io->write_count};
    const struct traffic traffic = server_traffic(all->servers[shard->index]);
    traffic_merge(&readings->kafka, &traffic);
    for (const struct partition *partition = cluster_next_partition(services->cluster, NULL);
         partition != NULL; partition = cluster_next_partition(services->cluster, partition))
        VECTOR_PUSH(&readings->replicas,
                    (struct replica_reading){partition->group, partition_is_leader(partition),
                                             partition_high_watermark(partition), partition->counts,
                                             read_archive(services, partition)});
    readings->audit_errors += audit_error_count(services->audit);
    add_bucket(&readings->bucket, services);
    shares_add_counts(services->shares, &readings->shares);
    groups_visit(services->groups, add_group, readings);
}

static int compare_groups(const void *a, const void *b)
{
    const uint64_t first = ((const struct replica_reading *)a)->group;
    const uint64_t second = ((const struct replica_reading *)b)->group;
    return (first > second) - (first < second);
}

struct readings readings_take(struct call *call)
{
    const uint32_t count = call->cluster->shard->count;
    struct readings readings = {call, ARENA_ARRAY(&call->arena, struct shard_reading, count)};
    for (uint32_t index = 0; index < count; index++)
        fiber_call(call->fiber, index, read_shard, &readings);
    if (readings.replicas.count > 0)
        qsort(readings.replicas.items, readings.replicas.count, sizeof *readings.replicas.items,
              compare_groups);
    return readings;
}

void readings_free(struct readings *readings)
{
    VECTOR_FREE(&readings->replicas);
    VECTOR_FREE(&readings->groups);
    VECTOR_FREE(&readings->offsets);
}

const struct replica_reading *readings_find_replica(const struct readings *readings, uint64_t group)
{
    const size_t place = VECTOR_COUNT_WHILE(&readings->replicas, replica, replica->group < group);
    return place < readings->replicas.count && readings->replicas.items[place].group == group
               ? &readings->replicas.items[place]
               : NULL;
}
