/* What operators ask of share groups: ShareGroupDescribe, and describing, altering and deleting
 * their offsets. */
#include "src/cluster/calls.h"
#include "src/groups/share_offsets.h"
#include "src/kafka/data.h"
#include "src/kafka/share_apis.h"

static bool may_describe_assignments(const struct request *request,
                                     const struct share_group_describe_response_group *group)
{
    VECTOR_FOR_EACH (member, &group->members)
        VECTOR_FOR_EACH (topic, &member->assignment.topic_partitions)
            if (!request_holds(request, ACL_DESCRIBE, RESOURCE_TOPIC, topic->topic_name))
                return false;
    return true;
}

void serve_share_group_describe(struct fiber *fiber, struct request *request)
{
    const struct share_group_describe_request *body = request->body;
    struct share_group_describe_response *response = request->response;
    if (!request_may_use(request, body->group_ids.count * sizeof *response->groups.items))
        return;
    PROTOCOL_ARRAY(&request->arena, &response->groups, body->group_ids.count);
    for (size_t number = 0; number < body->group_ids.count; number++) {
        struct share_group_describe_response_group *answer = &response->groups.items[number];
        struct group_call call = {GROUP_CALL_SHARE_DESCRIBE, body->group_ids.items[number],
                                  .response = answer};
        if (!ask_about_named_group(fiber, request, &call))
            return;
        if (call.error == KAFKA_NONE && !may_describe_assignments(request, answer)) {
            PROTOCOL_INIT(answer);
            withhold_description(&call);
        }
        if (body->include_authorized_operations && call.error == KAFKA_NONE)
            answer->authorized_operations =
                request_operations(request, RESOURCE_GROUP, call.group_id);
        answer->group_id = call.group_id;
        answer->error_code = call.error;
        answer->error_message = call.error_message;
    }
}

/* The partitions whose lag is to be asked for. */
struct lags {
    VECTOR(const struct assignment *) assignments;
    VECTOR(struct describe_share_group_offsets_response_partition *) answers;
};

/* Until its leader has answered, a partition's lag holds the number of its finished offsets. */
static void describe_partition(const struct topic *topic, const struct share_offsets *offsets,
                               struct lags *lags,
                               struct describe_share_group_offsets_response_partition *answer)
{
    const struct share_state *state =
        topic_has_partition(topic, answer->partition_index)
            ? share_offsets_find(offsets,
                                 (struct topic_partition){topic->id, answer->partition_index})
            : NULL;
    answer->start_offset = state != NULL ? state->start_offset : NO_START_OFFSET;
    if (state == NULL || state->start_offset == NO_START_OFFSET)
        return;
    answer->leader_epoch = state->leader_epoch;
    answer->lag = state->start_offset + (int64_t)state->finished_count;
    VECTOR_PUSH(&lags->assignments, topic->assignments[answer->partition_index]);
    VECTOR_PUSH(&lags->answers, answer);
}

static void find_lags(struct fiber *fiber, const struct request *request, struct lags *lags)
{
    const size_t count = lags->answers.count;
    struct leader_call *calls = NEW_ARRAY(struct leader_call, count);
    for (size_t number = 0; number < count; number++)
        calls[number].service = SERVICE_EXTENT;
    if (count > 0)
        cluster_call_all(fiber, request->services->cluster, lags->assignments.items, calls, count);
    for (size_t number = 0; number < count; number++) {
        const struct leader_answer *end = &calls[number].answer;
        int64_t *lag = &lags->answers.items[number]->lag;
        const int64_t passed = MAX(*lag, end->values[EXTENT_START_OFFSET]);
        *lag = end->error == KAFKA_NONE ? MAX(end->values[EXTENT_HIGH_WATERMARK] - passed, 0) : -1;
    }
    memory_free(calls);
    VECTOR_FREE(&lags->assignments);
    VECTOR_FREE(&lags->answers);
}

/* Asks for those of the offsets that the user may know of. */
static void ask_for_all(struct request *request, const struct share_offsets *offsets,
                        struct describe_share_group_offsets_request_group *asked)
{
    PROTOCOL_ARRAY(&request->arena, &asked->topics, offsets->count);
    asked->topics.count = 0;
    int32_t *indexes = ARENA_ARRAY(&request->arena, int32_t, offsets->count);
    for (size_t first = 0, end = 0; first < offsets->count; first = end) {
        const struct uuid id = offsets->items[first].id.topic;
        for (; end < offsets->count && uuid_equal(offsets->items[end].id.topic, id); end++)
            indexes[end] = offsets->items[end].id.index;
        const struct topic *topic = image_find_topic_by_id(request->image, id);
        if (topic != NULL && request_may_list(request, RESOURCE_TOPIC, topic->name))
            asked->topics.items[asked->topics.count++] =
                (struct describe_share_group_offsets_request_topic){topic->name,
                                                                    {indexes + first, end - first}};
    }
}

static void describe_offsets(struct fiber *fiber, struct request *request,
                             const struct describe_share_group_offsets_request_group *asked,
                             const struct share_offsets *offsets,
                             struct describe_share_group_offsets_response_group *answer)
{
    struct lags lags = {0};
    struct describe_share_group_offsets_response_topic *listed =
        PROTOCOL_ARRAY(&request->arena, &answer->topics, asked->topics.count);
    VECTOR_FOR_EACH (named, &asked->topics) {
        const enum kafka_error denial =
            request_authorize(request, ACL_DESCRIBE, RESOURCE_TOPIC, named->topic_name);
        const struct topic *topic =
            denial == KAFKA_NONE ? image_find_topic(request->image, named->topic_name) : NULL;
        listed->topic_name = named->topic_name;
        listed->topic_id = topic != NULL ? topic->id : (struct uuid){0};
        struct describe_share_group_offsets_response_partition *told =
            PROTOCOL_ARRAY(&request->arena, &listed++->partitions, named->partitions.count);
        VECTOR_FOR_EACH (index, &named->partitions) {
            told->partition_index = *index;
            told->error_code = denial;
            told->error_message = authorization_message(denial);
            describe_partition(topic, offsets, &lags, told++);
        }
    }
    find_lags(fiber, request, &lags);
}

void serve_describe_share_group_offsets(struct fiber *fiber, struct request *request)
{
    const size_t entry_size = sizeof(struct describe_share_group_offsets_response_partition) +
                              sizeof(struct describe_share_group_offsets_response_topic) +
                              sizeof(struct leader_call);
    struct describe_share_group_offsets_request *body = request->body;
    struct describe_share_group_offsets_response *response = request->response;
    struct describe_share_group_offsets_response_group *answer =
        PROTOCOL_ARRAY(&request->arena, &response->groups, body->groups.count);
    VECTOR_FOR_EACH (asked, &body->groups) {
        struct share_offsets offsets = {0};
        struct group_call call = {GROUP_CALL_SHARE_OFFSETS, asked->group_id, .response = &offsets};
        if (!ask_about_named_group(fiber, request, &call))
            return;
        const size_t count =
            asked->topics.is_null
                ? offsets.count
                : asked->topics.count + COUNT_PARTITIONS(&asked->topics, partitions);
        if (!request_may_use(request, count * entry_size))
            return;
        if (call.error == KAFKA_NONE && asked->topics.is_null)
            ask_for_all(request, &offsets, asked);
        if (call.error == KAFKA_NONE)
            describe_offsets(fiber, request, asked, &offsets, answer);
        answer->group_id = asked->group_id;
        answer->error_code = call.error;
        answer++->error_message = call.error_message;
    }
}

static struct group_call change_call(struct request *request, enum group_call_kind kind,
                                     struct slice group_id, enum acl_operation operation)
{
    struct group_call call = {kind, group_id, .response = request->response,
                              .arena = &request->arena};
    call.error = request_authorize(request, operation, RESOURCE_GROUP, group_id)
                     ?: (group_id.size == 0 ? KAFKA_INVALID_GROUP_ID : KAFKA_NONE);
    call.error_message = authorization_message(call.error);
    return call;
}

/* Sets `topic` unless it gives an error. */
static enum kafka_error find_topic(struct request *request, struct slice name,
                                   const struct topic **topic)
{
    const enum kafka_error denial = request_authorize(request, ACL_READ, RESOURCE_TOPIC, name);
    *topic = denial == KAFKA_NONE ? image_find_topic(request->image, name) : NULL;
    return denial ?: (*topic == NULL ? KAFKA_UNKNOWN_TOPIC_OR_PARTITION : KAFKA_NONE);
}

static void check_alteration(struct request *request,
                             const struct alter_share_group_offsets_request_topic *named,
                             struct alter_share_group_offsets_response_topic *answer,
                             struct share_offsets *offsets)
{
    const struct topic *topic = NULL;
    const enum kafka_error refusal = find_topic(request, named->topic_name, &topic);
    answer->topic_name = named->topic_name;
    answer->topic_id = topic != NULL ? topic->id : (struct uuid){0};
    struct alter_share_group_offsets_response_partition *told =
        PROTOCOL_ARRAY(&request->arena, &answer->partitions, named->partitions.count);
    VECTOR_FOR_EACH (partition, &named->partitions) {
        told->partition_index = partition->partition_index;
        if (!topic_has_partition(topic, partition->partition_index)) {
            told->error_code = refusal ?: KAFKA_UNKNOWN_TOPIC_OR_PARTITION;
        } else if (partition->start_offset < NO_START_OFFSET ||
                   partition->start_offset > START_OFFSET_MAX) {
            told->error_code = KAFKA_INVALID_REQUEST;
            told->error_message =
                SLICE_LITERAL("A start offset is from 0 to 2^62, or -1 for none.");
        } else {
            offsets->items[offsets->count++] = (struct share_offset){
                {topic->id, partition->partition_index},
                {topic->assignments[0]->group, .start_offset = partition->start_offset}};
        }
        told++;
    }
}

void serve_alter_share_group_offsets(struct fiber *fiber, struct request *request)
{
    const struct alter_share_group_offsets_request *body = request->body;
    struct alter_share_group_offsets_response *response = request->response;
    const size_t count = COUNT_PARTITIONS(&body->topics, partitions);
    if (!request_may_use(request, (count + body->topics.count) * 2 * sizeof(struct share_offset)))
        return;
    struct share_offsets offsets = {ARENA_ARRAY(&request->arena, struct share_offset, count)};
    struct group_call call =
        change_call(request, GROUP_CALL_ALTER_SHARE_OFFSETS, body->group_id, ACL_READ);
    call.request = &offsets;
    if (call.error == KAFKA_NONE) {
        struct alter_share_group_offsets_response_topic *answer =
            PROTOCOL_ARRAY(&request->arena, &response->responses, body->topics.count);
        VECTOR_FOR_EACH (named, &body->topics)
            check_alteration(request, named, answer++, &offsets);
        groups_call_and_wait(fiber, request->services->groups, &call);
    }
    response->error_code = call.error;
    response->error_message = call.error_message;
    if (call.error != KAFKA_NONE)
        response->responses.count = 0;
}

void serve_delete_share_group_offsets(struct fiber *fiber, struct request *request)
{
    const struct delete_share_group_offsets_request *body = request->body;
    struct delete_share_group_offsets_response *response = request->response;
    if (!request_may_use(request, body->topics.count * sizeof *response->responses.items))
        return;
    struct group_call call =
        change_call(request, GROUP_CALL_DELETE_SHARE_OFFSETS, body->group_id, ACL_DELETE);
    if (call.error == KAFKA_NONE) {
        PROTOCOL_ARRAY(&request->arena, &response->responses, body->topics.count);
        for (size_t number = 0; number < body->topics.count; number++) {
            struct delete_share_group_offsets_response_topic *answer =
                &response->responses.items[number];
            const struct topic *topic = NULL;
            answer->topic_name = body->topics.items[number].topic_name;
            answer->error_code = find_topic(request, answer->topic_name, &topic);
            answer->topic_id = topic != NULL ? topic->id : (struct uuid){0};
        }
        groups_call_and_wait(fiber, request->services->groups, &call);
    }
    response->error_message = call.error_message;
    response->error_code = call.error;
    if (call.error != KAFKA_NONE)
        response->responses.count = 0;
}
