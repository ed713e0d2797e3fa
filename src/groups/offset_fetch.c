/* OffsetFetch. */
#include "src/groups/coordinator.h"
#include "src/reactor/probe.h"

enum {
    ARENA_OVERHEAD = 16
};

/* NULL when the partition has no committed offset. */
static const struct offset_value *visible_value(const struct offset_entry *entry,
                                                const struct image *image)
{
    if (entry == NULL || !entry->has_value || !offset_applies(&entry->value, image))
        return NULL;
    return &entry->value;
}

static struct offset_fetch_response_group_partition
describe_offset(int32_t partition, const struct offset_entry *entry, const struct image *image,
                const struct group_call *call)
{
    const bool is_unstable = call->requires_stable && offset_entry_is_unstable(entry);
    const struct offset_value *value = is_unstable ? NULL : visible_value(entry, image);
    const bool has_metadata = value != NULL && value->metadata.size > 0;
    return (struct offset_fetch_response_group_partition){
        .partition_index = partition,
        .committed_offset = value != NULL ? value->offset : -1,
        .committed_leader_epoch = value != NULL ? value->leader_epoch : -1,
        .metadata = has_metadata ? arena_copy(call->arena, value->metadata) : SLICE_LITERAL(""),
        .error_code = is_unstable ? KAFKA_UNSTABLE_OFFSET_COMMIT : KAFKA_NONE,
    };
}

/* The image may be older than the topic, and then has none of that name, or an earlier one. */
static struct offset_value newest_value(const struct offset_topic *held, const struct image *image)
{
    struct offset_value newest = {0};
    VECTOR_FOR_EACH (entry, &held->entries)
        if (visible_value(entry, image) != NULL && entry->value.topic_group > newest.topic_group)
            newest = entry->value;
    return newest;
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
        const struct offset_value newest = newest_value(held, image);
        answer->name = arena_copy(call->arena, held->name);
        answer->topic_id = newest.topic_id;
        PROTOCOL_ARRAY(call->arena, &answer->partitions, held->entries.count);
        answer->partitions.count = 0;
        VECTOR_FOR_EACH (entry, &held->entries)
            if (visible_value(entry, image) != NULL &&
                entry->value.topic_group == newest.topic_group)
                answer->partitions.items[answer->partitions.count++] =
                    describe_offset(entry->partition, entry, image, call);
        response->topics.count += answer->partitions.count > 0;
    }
}

/* Null for an unknown id. */
static struct slice name_of(const struct image *image, const struct group_call *call,
                            const struct offset_fetch_request_group_topic *asked)
{
    if (!call->names_topics_by_id)
        return asked->name;
    const struct topic *topic = image_find_topic_by_id(image, asked->topic_id);
    return topic != NULL ? topic->name : SLICE_NULL;
}

static size_t size_of_asked(const struct offsets *offsets, const struct image *image,
                            const struct group_call *call)
{
    const struct offset_fetch_request_group *request = call->request;
    size_t size = 0;
    VECTOR_FOR_EACH (asked, &request->topics) {
        const struct slice name = name_of(image, call, asked);
        size += sizeof(struct offset_fetch_response_group_topic) + ARENA_OVERHEAD;
        VECTOR_FOR_EACH (index, &asked->partition_indexes) {
            const struct offset_entry *entry = offsets_find(offsets, name, *index);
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
    if (!call_may_use(call, size_of_asked(offsets, image, call)))
        return;
    struct offset_fetch_response_group_topic *answer =
        PROTOCOL_ARRAY(call->arena, &response->topics, request->topics.count);
    VECTOR_FOR_EACH (asked, &request->topics) {
        const struct slice name = name_of(image, call, asked);
        answer->name = asked->name;
        answer->topic_id = asked->topic_id;
        struct offset_fetch_response_group_partition *partition =
            PROTOCOL_ARRAY(call->arena, &answer->partitions, asked->partition_indexes.count);
        VECTOR_FOR_EACH (index, &asked->partition_indexes) {
            const struct offset_entry *entry = offsets_find(offsets, name, *index);
            *partition = describe_offset(*index, entry, image, call);
            if (slice_is_null(name))
                partition->error_code = KAFKA_UNKNOWN_TOPIC_ID;
            partition++;
        }
        answer++;
    }
}

void serve_fetch(const struct hosted_group *hosted, struct group_call *call)
{
    const struct image *image = hosted_image(hosted);
    const struct offset_fetch_request_group *request = call->request;
    if (hosted->consumers != NULL && !hosted_is_share(hosted))
        call->error = consumer_group_check_fetch(hosted->consumers, request);
    if (call->error != KAFKA_NONE)
        return;
    PROBE(hosted->group.shard, hosted->write_count > 0, "offsets fetched during a write");
    PROBE(hosted->group.shard, hosted->offsets.pending_count > 0,
          "offsets fetched during a transaction");
    if (request->topics.is_null)
        fetch_all(&hosted->offsets, image, call);
    else
        fetch_asked(&hosted->offsets, image, call);
}
