/* OffsetCommit and TxnOffsetCommit. */
#include "src/groups/coordinator.h"
#include "src/reactor/probe.h"

#define COMMIT_SIZE_MAX (4 * MIB)

enum {
    RECORD_OVERHEAD = 104, /* all of an offset's record but its three strings */
    FIRST_VERSION_WITH_GROUP_NOT_FOUND = 9,
};

struct commit_cost {
    size_t batch_size;
    size_t growth;
};

static const struct topic *find_topic(const struct image *image, const struct group_call *call,
                                      const struct offset_commit_request_topic *asked)
{
    return call->names_topics_by_id ? image_find_topic_by_id(image, asked->topic_id)
                                    : image_find_topic(image, asked->name);
}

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

static void add_cost(const struct hosted_group *hosted, const struct group_call *call,
                     struct slice topic, const struct offset_commit_request_partition *partition,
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
    /* One transaction at a time on an offset goes on working when memory is short. */
    if (call->transaction != NULL && offset_entry_is_unstable(old))
        cost->growth += PENDING_OFFSET_SIZE + metadata_size;
}

/* Puts each partition's own verdict in the response. */
static struct commit_cost check_partitions(const struct hosted_group *hosted,
                                           struct group_call *call)
{
    const struct image *image = hosted_image(hosted);
    const struct offset_commit_request *request = call->request;
    struct offset_commit_response_topic *answer =
        ((struct offset_commit_response *)call->response)->topics.items;
    struct commit_cost cost = {0};
    VECTOR_FOR_EACH (asked, &request->topics) {
        const struct topic *topic = find_topic(image, call, asked);
        struct offset_commit_response_partition *verdict = answer++->partitions.items;
        VECTOR_FOR_EACH (partition, &asked->partitions) {
            verdict->error_code = topic == NULL && call->names_topics_by_id
                                      ? KAFKA_UNKNOWN_TOPIC_ID
                                      : check_partition(image, topic, partition);
            if (verdict++->error_code == KAFKA_NONE)
                add_cost(hosted, call, topic->name, partition, &cost);
        }
    }
    return cost;
}

static void record_commit(const struct hosted_group *hosted, const struct group_call *call,
                          struct batch_builder *builder)
{
    const struct image *image = hosted_image(hosted);
    const struct offset_commit_request *request = call->request;
    struct offset_value value = {.commit_time_ms = shard_wall_time_ms(hosted->group.shard),
                                 .expiry_time_ms = -1};
    if (request->retention_time_ms != -1 &&
        __builtin_add_overflow(value.commit_time_ms, request->retention_time_ms,
                               &value.expiry_time_ms))
        value.expiry_time_ms = INT64_MAX;
    VECTOR_FOR_EACH (asked, &request->topics) {
        const struct topic *topic = find_topic(image, call, asked);
        VECTOR_FOR_EACH (partition, &asked->partitions) {
            if (check_partition(image, topic, partition) != KAFKA_NONE)
                continue;
            value.offset = partition->committed_offset;
            value.leader_epoch = partition->committed_leader_epoch;
            value.metadata = partition->committed_metadata;
            value.topic_id = topic->id;
            value.topic_group = topic->assignments[0]->group;
            record_offset(hosted, builder, topic->name, partition->partition_index, &value);
        }
    }
}

static void expect_commit(struct hosted_group *hosted, const struct group_call *call)
{
    const struct image *image = hosted_image(hosted);
    const struct offset_commit_request *request = call->request;
    VECTOR_FOR_EACH (asked, &request->topics) {
        const struct topic *topic = find_topic(image, call, asked);
        VECTOR_FOR_EACH (partition, &asked->partitions)
            if (check_partition(image, topic, partition) == KAFKA_NONE)
                offsets_expect(&hosted->offsets, topic->name, partition->partition_index,
                               call->transaction != NULL ? OFFSET_TRANSACTIONAL : OFFSET_PLAIN);
    }
}

static struct write *write_commit(struct hosted_group *hosted, struct group_call *call)
{
    const struct commit_transaction *transaction = call->transaction;
    AUTO(batch_builder_free) struct batch_builder builder = batch_builder_make(COMPRESSION_NONE);
    if (transaction != NULL)
        builder.header = transactional_header(transaction);
    record_commit(hosted, call, &builder);
    call->error =
        hosted_try_write(hosted, &builder, transaction != NULL ? transaction->serial : NO_SERIAL);
    PROBE(hosted->group.shard, call->error != KAFKA_NONE, "transaction's offsets came too late");
    if (call->error != KAFKA_NONE)
        return NULL;
    expect_commit(hosted, call);
    return hosted->last_write;
}

static enum kafka_error check_committer(struct hosted_group *hosted, const struct group_call *call)
{
    const struct offset_commit_request *request = call->request;
    const struct member_claim claim = {request->member_id, request->group_instance_id,
                                       request->generation_id_or_member_epoch};
    if (hosted_is_new(hosted) && claim.generation >= 0)
        return call->transaction == NULL && call->version >= FIRST_VERSION_WITH_GROUP_NOT_FOUND
                   ? KAFKA_GROUP_ID_NOT_FOUND
                   : KAFKA_ILLEGAL_GENERATION;
    if (hosted->consumers != NULL)
        return consumer_group_check_commit(hosted->consumers, call, hosted_image(hosted));
    return call->transaction != NULL ? group_check_transactional_commit(&hosted->group, claim)
                                     : group_check_commit(&hosted->group, claim);
}

struct write *serve_commit(struct hosted_group *hosted, struct group_call *call)
{
    struct groups *groups = hosted->coordinator->groups;
    call->error = check_committer(hosted, call);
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
    return call->error == KAFKA_NONE ? write_commit(hosted, call) : NULL;
}
