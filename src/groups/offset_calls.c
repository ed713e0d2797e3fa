/* Commits and fetches of offsets. */
#include "src/groups/coordinator.h"
#include "src/reactor/probe.h"

#define COMMIT_SIZE_MAX (4 * MIB)

enum {
    RECORD_OVERHEAD = 104, /* all of an offset's record but its three strings */
    ARENA_OVERHEAD = 16,
};

struct commit_cost {
    size_t batch_size;
    size_t growth;
};

static enum kafka_error check_partition(const struct image *image, const struct topic *topic,
                                        const struct offset_commit_request_partition *partition)
{
    if (!topic_has_partition(topic, partition->partition_index))
        return KAFKA_UNKNOWN_TOPIC_OR_PARTITION;
    if ((int64_t)partition->committed_metadata.size >
        config_integer(image->config, PROPERTY_WEIR_OFFSET_METADATA_MAX_BYTES))
        return KAFKA_OFFSET_METADATA_TOO_LARGE;
    return KAFKA_NONE;
}

static void add_cost(const struct hosted_group *hosted, struct slice topic,
                     const struct offset_commit_request_partition *partition,
                     struct commit_cost *cost)
{
    const size_t metadata_size = partition->committed_metadata.size;
    const struct offset_entry *old =
        offsets_find(&hosted->offsets, topic, partition->partition_index);
    cost->batch_size += RECORD_OVERHEAD + hosted->id.size + topic.size + metadata_size;
    if (old == NULL)
        cost->growth += offset_entry_size(topic) + hosted->id.size + metadata_size;
    else
        cost->growth += metadata_size - MIN(metadata_size, old->value.metadata.size);
}

/* Puts each partition's own verdict in the response. */
static struct commit_cost check_partitions(const struct hosted_group *hosted,
                                           struct group_call *call)
{
    const struct image *image = hosted->coordinator->groups->cluster->image;
    const struct offset_commit_request *request = call->request;
    struct offset_commit_response_topic *answer =
        ((struct offset_commit_response *)call->response)->topics.items;
    struct commit_cost cost = {0};
    VECTOR_FOR_EACH (asked, &request->topics) {
        const struct topic *topic = image_find_topic(image, asked->name);
        struct offset_commit_response_partition *verdict = answer++->partitions.items;
        VECTOR_FOR_EACH (partition, &asked->partitions) {
            verdict->error_code = check_partition(image, topic, partition);
            if (verdict++->error_code == KAFKA_NONE)
                add_cost(hosted, asked->name, partition, &cost);
        }
    }
    return cost;
}

static struct write *write_commit(struct hosted_group *hosted,
                                  const struct offset_commit_request *request)
{
    const struct image *image = hosted->coordinator->groups->cluster->image;
    AUTO(batch_builder_free) struct batch_builder builder = batch_builder_make(COMPRESSION_NONE);
    VECTOR_FOR_EACH (asked, &request->topics) {
        const struct topic *topic = image_find_topic(image, asked->name);
        VECTOR_FOR_EACH (partition, &asked->partitions) {
            if (check_partition(image, topic, partition) != KAFKA_NONE)
                continue;
            const struct offset_value value = {
                partition->committed_offset, partition->committed_leader_epoch,
                partition->committed_metadata, topic->id, topic->assignments[0]->group};
            record_offset(hosted, &builder, asked->name, partition->partition_index, &value);
        }
    }
    return hosted_write(hosted, &builder);
}

struct write *serve_commit(struct hosted_group *hosted, struct group_call *call)
{
    struct groups *groups = hosted->coordinator->groups;
    const struct offset_commit_request *request = call->request;
    const struct member_claim claim = {request->member_id, request->group_instance_id,
                                       request->generation_id_or_member_epoch};
    call->error = group_check_commit(&hosted->group, claim);
    if (call->error != KAFKA_NONE)
        return NULL;
    const struct commit_cost cost = check_partitions(hosted, call);
    if (cost.batch_size == 0)
        return NULL;
    if (cost.batch_size > COMMIT_SIZE_MAX)
        call->error = KAFKA_INVALID_COMMIT_OFFSET_SIZE;
    else if (cost.growth > hosted_room(hosted))
        call->error = refuse_for_memory(groups);
    else
        call->error = check_room_to_write(groups);
    return call->error == KAFKA_NONE ? write_commit(hosted, request) : NULL;
}

/* NULL when the partition has no committed offset. */
static const struct offset_value *visible_value(const struct offset_entry *entry,
                                                const struct image *image)
{
    if (entry == NULL || !entry->has_value || !offset_applies(&entry->value, image))
        return NULL;
    return &entry->value;
}

static struct offset_fetch_response_group_partition
describe_offset(int32_t partition, const struct offset_value *value, struct arena *arena)
{
    const bool has_metadata = value != NULL && value->metadata.size > 0;
    return (struct offset_fetch_response_group_partition){
        .partition_index = partition,
        .committed_offset = value != NULL ? value->offset : -1,
        .committed_leader_epoch = value != NULL ? value->leader_epoch : -1,
        .metadata = has_metadata ? arena_copy(arena, value->metadata) : SLICE_LITERAL(""),
    };
}

static void fetch_all(const struct offsets *offsets, const struct image *image,
                      struct group_call *call)
{
    struct offset_fetch_response_group *response = call->response;
    /* An offset takes less room in the answer than in the table. */
    if (!call_may_use(call, offsets->size))
        return;
    PROTOCOL_ARRAY(call->arena, &response->topics, offsets->topics.count);
    response->topics.count = 0;
    VECTOR_FOR_EACH (held, &offsets->topics) {
        struct offset_fetch_response_group_topic *answer =
            &response->topics.items[response->topics.count];
        answer->name = arena_copy(call->arena, held->name);
        PROTOCOL_ARRAY(call->arena, &answer->partitions, held->entries.count);
        answer->partitions.count = 0;
        VECTOR_FOR_EACH (entry, &held->entries)
            if (visible_value(entry, image) != NULL)
                answer->partitions.items[answer->partitions.count++] =
                    describe_offset(entry->partition, &entry->value, call->arena);
        response->topics.count += answer->partitions.count > 0;
    }
}

static size_t size_of_asked(const struct offsets *offsets,
                            const struct offset_fetch_request_group *request)
{
    size_t size = 0;
    VECTOR_FOR_EACH (asked, &request->topics) {
        size += sizeof(struct offset_fetch_response_group_topic) + ARENA_OVERHEAD;
        VECTOR_FOR_EACH (index, &asked->partition_indexes) {
            const struct offset_entry *entry = offsets_find(offsets, asked->name, *index);
            size += sizeof(struct offset_fetch_response_group_partition);
            size += entry != NULL ? entry->value.metadata.size + ARENA_OVERHEAD : 0;
        }
    }
    return size;
}

static void fetch_asked(const struct offsets *offsets, const struct image *image,
                        struct group_call *call)
{
    const struct offset_fetch_request_group *request = call->request;
    struct offset_fetch_response_group *response = call->response;
    if (!call_may_use(call, size_of_asked(offsets, request)))
        return;
    struct offset_fetch_response_group_topic *answer =
        PROTOCOL_ARRAY(call->arena, &response->topics, request->topics.count);
    VECTOR_FOR_EACH (asked, &request->topics) {
        answer->name = asked->name;
        struct offset_fetch_response_group_partition *partition =
            PROTOCOL_ARRAY(call->arena, &answer->partitions, asked->partition_indexes.count);
        VECTOR_FOR_EACH (index, &asked->partition_indexes) {
            const struct offset_entry *entry = offsets_find(offsets, asked->name, *index);
            *partition++ = describe_offset(*index, visible_value(entry, image), call->arena);
        }
        answer++;
    }
}

void serve_fetch(const struct hosted_group *hosted, struct group_call *call)
{
    const struct image *image = hosted->coordinator->groups->cluster->image;
    const struct offset_fetch_request_group *request = call->request;
    PROBE(hosted->group.shard, hosted->write_count > 0, "offsets fetched during a write");
    if (request->topics.is_null)
        fetch_all(&hosted->offsets, image, call);
    else
        fetch_asked(&hosted->offsets, image, call);
}
