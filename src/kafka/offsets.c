/* ListOffsets, OffsetForLeaderEpoch and DeleteRecords: one question to each partition. */
#include "src/kafka/data.h"

enum {
    LATEST = -1,
    EARLIEST = -2,
    MAX_TIMESTAMP = -3,
    MAX_TIMESTAMP_VERSION = 7,
    READ_COMMITTED = 1,
};

struct question {
    struct partition_address address;
    int64_t asked;
    bool reads_committed;
    /* The answer. */
    int64_t offset;
    int64_t timestamp;
    int32_t epoch;
};

struct questions {
    struct question *items;
    size_t count;
    bool needs_records; /* to answer one of them */
};

/* Room for `count`, to be filled by ask. Without the memory, `items` is NULL. */
static struct questions make_questions(struct request *request, size_t count)
{
    if (!request_may_use(request, 2 * count * sizeof(struct question)))
        return (struct questions){0};
    return (struct questions){ARENA_ARRAY(&request->arena, struct question, count)};
}

static struct question *ask(struct questions *questions, struct partition_address address,
                            int64_t asked)
{
    questions->items[questions->count] = (struct question){address, asked, false, -1, -1, -1};
    return &questions->items[questions->count++];
}

static const struct question *answer_all(struct fiber *fiber, struct request *request,
                                         struct questions questions, partition_visitor *visitor)
{
    (questions.needs_records ? topics_search : topics_visit)(fiber, request->services->topics,
                                                             questions.items, questions.count,
                                                             sizeof(struct question), visitor);
    return questions.items;
}

static enum kafka_error find_offset(struct fiber *fiber, struct partition *partition, void *item)
{
    struct question *question = item;
    struct record_time found = {partition_start_offset(partition), -1};
    enum status status = STATUS_OK;
    if (question->asked == LATEST)
        found.offset = question->reads_committed ? partition_stable_offset(partition)
                                                 : partition_high_watermark(partition);
    else if (question->asked == MAX_TIMESTAMP)
        status = partition_find_max_time(fiber, partition, &found);
    else if (question->asked != EARLIEST)
        status = partition_find_time(fiber, partition, question->asked, &found);
    if (status == STATUS_NOT_LEADER)
        return KAFKA_NOT_LEADER_OR_FOLLOWER;
    if (status != STATUS_OK)
        return status == STATUS_NOT_FOUND ? KAFKA_NONE : KAFKA_KAFKA_STORAGE_ERROR;
    if (question->reads_committed && found.timestamp != -1 &&
        found.offset >= partition_stable_offset(partition))
        return KAFKA_NONE;
    question->offset = found.offset;
    question->timestamp = found.timestamp;
    question->epoch = partition_epoch_of(partition, found.offset);
    return KAFKA_NONE;
}

void handle_list_offsets(struct fiber *fiber, struct request *request)
{
    const struct list_offsets_request *body = request->body;
    struct list_offsets_response *response = request->response;
    struct questions questions =
        make_questions(request, COUNT_PARTITIONS(&body->topics, partitions));
    if (questions.items == NULL)
        return;
    const int64_t lowest = request->version >= MAX_TIMESTAMP_VERSION ? MAX_TIMESTAMP : EARLIEST;
    VECTOR_FOR_EACH (asked, &body->topics) {
        const struct topic *topic = image_find_topic(request->image, asked->name);
        const enum kafka_error refusal =
            request_authorize(request, ACL_DESCRIBE, RESOURCE_TOPIC, asked->name);
        VECTOR_FOR_EACH (partition, &asked->partitions) {
            struct question *question =
                ask(&questions,
                    partition_address_unless(refusal, topic, partition->partition_index,
                                             partition->current_leader_epoch),
                    partition->timestamp);
            question->reads_committed = body->isolation_level == READ_COMMITTED;
            if (partition->timestamp < lowest && refusal == KAFKA_NONE)
                question->address.error = KAFKA_UNSUPPORTED_VERSION;
            questions.needs_records |= question->asked != LATEST && question->asked != EARLIEST;
        }
    }
    const struct question *answer = answer_all(fiber, request, questions, find_offset);
    struct list_offsets_response_topic *topic =
        PROTOCOL_ARRAY(&request->arena, &response->topics, body->topics.count);
    VECTOR_FOR_EACH (asked, &body->topics) {
        topic->name = asked->name;
        PROTOCOL_ARRAY(&request->arena, &topic->partitions, asked->partitions.count);
        VECTOR_FOR_EACH (partition, &topic->partitions) {
            partition->partition_index = answer->address.index;
            partition->error_code = (int16_t)answer->address.error;
            partition->offset = answer->offset;
            partition->timestamp = answer->timestamp;
            partition->leader_epoch = answer++->epoch;
        }
        topic++;
    }
}

static enum kafka_error find_epoch_end(struct fiber *fiber, struct partition *partition, void *item)
{
    (void)fiber;
    struct question *question = item;
    const struct epoch_end end = partition_epoch_end(partition, (int32_t)question->asked);
    question->epoch = end.epoch;
    question->offset = end.offset;
    return KAFKA_NONE;
}

void handle_offset_for_leader_epoch(struct fiber *fiber, struct request *request)
{
    const struct offset_for_leader_epoch_request *body = request->body;
    struct offset_for_leader_epoch_response *response = request->response;
    struct questions questions =
        make_questions(request, COUNT_PARTITIONS(&body->topics, partitions));
    if (questions.items == NULL)
        return;
    VECTOR_FOR_EACH (asked, &body->topics) {
        const struct topic *topic = image_find_topic(request->image, asked->topic);
        const enum kafka_error refusal = request_authorize_either(
            request, ACL_CLUSTER_ACTION, ACL_DESCRIBE, RESOURCE_TOPIC, asked->topic);
        VECTOR_FOR_EACH (partition, &asked->partitions)
            ask(&questions,
                partition_address_unless(refusal, topic, partition->partition,
                                         partition->current_leader_epoch),
                partition->leader_epoch);
    }
    const struct question *answer = answer_all(fiber, request, questions, find_epoch_end);
    struct offset_for_leader_epoch_response_topic *topic =
        PROTOCOL_ARRAY(&request->arena, &response->topics, body->topics.count);
    VECTOR_FOR_EACH (asked, &body->topics) {
        topic->topic = asked->topic;
        PROTOCOL_ARRAY(&request->arena, &topic->partitions, asked->partitions.count);
        VECTOR_FOR_EACH (partition, &topic->partitions) {
            partition->partition = answer->address.index;
            partition->error_code = (int16_t)answer->address.error;
            partition->end_offset = answer->offset;
            partition->leader_epoch = answer++->epoch;
        }
        topic++;
    }
}

static enum kafka_error delete_records(struct fiber *fiber, struct partition *partition, void *item)
{
    struct question *question = item;
    const enum kafka_error error = partition_delete_records(fiber, partition, question->asked);
    if (error == KAFKA_NONE)
        question->offset = partition_start_offset(partition);
    return error;
}

static enum kafka_error check_trimmable(const struct image *image, const struct topic *topic)
{
    if (topic_name_is_internal(topic->name))
        return KAFKA_INVALID_TOPIC_EXCEPTION;
    const bool only_compacts = topic_integer(image, topic, TOPIC_CLEANUP_POLICY) == CLEANUP_COMPACT;
    return only_compacts || config_boolean(topic->config, TOPIC_PROTECTED) ? KAFKA_POLICY_VIOLATION
                                                                           : KAFKA_NONE;
}

void handle_delete_records(struct fiber *fiber, struct request *request)
{
    const struct delete_records_request *body = request->body;
    struct delete_records_response *response = request->response;
    struct questions questions =
        make_questions(request, COUNT_PARTITIONS(&body->topics, partitions));
    if (questions.items == NULL)
        return;
    VECTOR_FOR_EACH (asked, &body->topics) {
        const struct topic *topic = image_find_topic(request->image, asked->name);
        const enum kafka_error refusal =
            request_authorize(request, ACL_DELETE, RESOURCE_TOPIC, asked->name);
        VECTOR_FOR_EACH (partition, &asked->partitions) {
            struct question *question =
                ask(&questions,
                    partition_address_unless(refusal, topic, partition->partition_index, -1),
                    partition->offset);
            if (question->address.error == KAFKA_NONE)
                question->address.error = check_trimmable(request->image, topic);
        }
    }
    const struct question *answer = answer_all(fiber, request, questions, delete_records);
    struct delete_records_response_topic *topic =
        PROTOCOL_ARRAY(&request->arena, &response->topics, body->topics.count);
    VECTOR_FOR_EACH (asked, &body->topics) {
        topic->name = asked->name;
        PROTOCOL_ARRAY(&request->arena, &topic->partitions, asked->partitions.count);
        VECTOR_FOR_EACH (partition, &topic->partitions) {
            partition->partition_index = answer->address.index;
            partition->error_code = (int16_t)answer->address.error;
            partition->low_watermark = answer++->offset;
        }
        topic++;
    }
}
