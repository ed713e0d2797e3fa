/* OffsetFetch, DescribeGroups, ConsumerGroupDescribe, ListGroups and DeleteGroups. */
#include "src/kafka/admin_apis.h"
#include "src/kafka/data.h"
#include "src/kafka/group_apis.h"

/* What an answer may take before the connection's shard is asked for the room. */
#define TRUSTED_ANSWER_SIZE (64 * KIB)

enum {
    FIRST_FETCH_VERSION_WITH_GROUP_ERROR = 2,
    FIRST_BATCHED_FETCH_VERSION = 8,
    FIRST_DESCRIBE_VERSION_WITH_NOT_FOUND = 6,
};

/* False when the answer is too large, and the connection is rejected. */
static bool ask(struct fiber *fiber, struct request *request, struct group_call *call)
{
    if (call->kind != GROUP_CALL_LIST)
        call->error = request_authorize(request, ACL_DESCRIBE, RESOURCE_GROUP, call->group_id);
    if (call->error != KAFKA_NONE)
        return true;
    call->version = request->version;
    call->arena = &request->arena;
    call->allowed_size = TRUSTED_ANSWER_SIZE;
    for (size_t charged_size = 0;;) {
        groups_call_and_wait(fiber, request->services->groups, call);
        const bool is_answered = call->needed_size <= call->allowed_size;
        /* With some slack, so that a group that keeps growing is not chased. */
        const size_t size = call->needed_size + (is_answered ? 0 : call->needed_size / 8);
        if (!request_may_use(request, size - MIN(size, charged_size)))
            return false;
        if (is_answered)
            return true;
        charged_size = call->allowed_size = size;
    }
}

bool ask_about_named_group(struct fiber *fiber, struct request *request, struct group_call *call)
{
    if (call->group_id.size > 0)
        return ask(fiber, request, call) && request_may_use(request, call->error_message.size);
    call->error = KAFKA_INVALID_GROUP_ID;
    return true;
}

void withhold_description(struct group_call *call)
{
    call->error = KAFKA_TOPIC_AUTHORIZATION_FAILED;
    call->error_message = SLICE_LITERAL("The group has topics that the client may not describe.");
}

/* A topic that was asked for gets the error, and any other is left out. */
static void withhold_offsets(struct request *request, const struct group_call *call)
{
    const bool wants_all =
        ((const struct offset_fetch_request_group *)call->request)->topics.is_null;
    struct offset_fetch_response_group *answer = call->response;
    size_t count = 0;
    VECTOR_FOR_EACH (topic, &answer->topics) {
        const struct topic_reference reference = {
            call->names_topics_by_id ? SLICE_NULL : topic->name, topic->topic_id};
        if (wants_all && !request_may_list(request, RESOURCE_TOPIC, topic->name))
            continue;
        const enum kafka_error refusal =
            wants_all ? KAFKA_NONE
                      : topic_reference_authorize(request, ACL_DESCRIBE, reference,
                                                  topic_reference_find(request->image, reference));
        VECTOR_FOR_EACH (partition, &topic->partitions)
            if (refusal != KAFKA_NONE)
                *partition = (struct offset_fetch_response_group_partition){
                    partition->partition_index, -1, -1, SLICE_LITERAL(""), refusal};
        answer->topics.items[count++] = *topic;
    }
    answer->topics.count = count;
}

static bool fetch_group(struct fiber *fiber, struct request *request,
                        const struct offset_fetch_request_group *asked,
                        struct offset_fetch_response_group *answer)
{
    struct group_call call = {GROUP_CALL_FETCH, asked->group_id, .request = asked,
                              .response = answer};
    call.names_topics_by_id = request->version >= FIRST_OFFSETS_VERSION_WITH_TOPIC_IDS;
    call.requires_stable = ((const struct offset_fetch_request *)request->body)->require_stable;
    const bool is_answered = ask(fiber, request, &call);
    answer->group_id = asked->group_id;
    answer->error_code = call.error;
    if (is_answered && call.error == KAFKA_NONE)
        withhold_offsets(request, &call);
    return is_answered;
}

static void flatten_fetch(struct request *request, const struct offset_fetch_response_group *group)
{
    struct offset_fetch_response *response = request->response;
    struct offset_fetch_response_topic *answer =
        PROTOCOL_ARRAY(&request->arena, &response->topics, group->topics.count);
    VECTOR_FOR_EACH (topic, &group->topics) {
        answer->name = topic->name;
        struct offset_fetch_response_partition *flat =
            PROTOCOL_ARRAY(&request->arena, &answer->partitions, topic->partitions.count);
        VECTOR_FOR_EACH (partition, &topic->partitions)
            *flat++ = (struct offset_fetch_response_partition){
                partition->partition_index, partition->committed_offset,
                partition->committed_leader_epoch, partition->metadata, partition->error_code};
        answer++;
    }
}

/* The first versions have no place for the group's error but in each partition. */
static void fail_each_partition(struct request *request, enum kafka_error code)
{
    const struct offset_fetch_request *body = request->body;
    struct offset_fetch_response *response = request->response;
    struct offset_fetch_response_topic *answer =
        PROTOCOL_ARRAY(&request->arena, &response->topics, body->topics.count);
    VECTOR_FOR_EACH (topic, &body->topics) {
        const size_t count = topic->partition_indexes.count;
        if (!request_may_use(request, count * sizeof *answer->partitions.items))
            return;
        answer->name = topic->name;
        struct offset_fetch_response_partition *failed =
            PROTOCOL_ARRAY(&request->arena, &answer->partitions, count);
        VECTOR_FOR_EACH (index, &topic->partition_indexes)
            *failed++ =
                (struct offset_fetch_response_partition){*index, -1, -1, SLICE_LITERAL(""), code};
        answer++;
    }
}

static void fetch_unbatched(struct fiber *fiber, struct request *request)
{
    const struct offset_fetch_request *body = request->body;
    struct offset_fetch_request_group asked = offset_fetch_request_group_defaults;
    asked.group_id = body->group_id;
    struct offset_fetch_request_group_topic *copy =
        PROTOCOL_ARRAY(&request->arena, &asked.topics, body->topics.count);
    asked.topics.is_null = body->topics.is_null;
    VECTOR_FOR_EACH (topic, &body->topics) {
        copy->name = topic->name;
        copy++->partition_indexes = topic->partition_indexes;
    }
    struct offset_fetch_response_group answer = offset_fetch_response_group_defaults;
    if (!fetch_group(fiber, request, &asked, &answer))
        return;
    ((struct offset_fetch_response *)request->response)->error_code = answer.error_code;
    if (answer.error_code == KAFKA_NONE)
        flatten_fetch(request, &answer);
    else if (request->version < FIRST_FETCH_VERSION_WITH_GROUP_ERROR)
        fail_each_partition(request, answer.error_code);
}

void serve_offset_fetch(struct fiber *fiber, struct request *request)
{
    const struct offset_fetch_request *body = request->body;
    struct offset_fetch_response *response = request->response;
    if (request->version < FIRST_BATCHED_FETCH_VERSION) {
        fetch_unbatched(fiber, request);
        return;
    }
    struct offset_fetch_response_group *answer =
        PROTOCOL_ARRAY(&request->arena, &response->groups, body->groups.count);
    VECTOR_FOR_EACH (asked, &body->groups)
        if (!fetch_group(fiber, request, asked, answer++))
            return;
}

static void describe_missing_group(const struct request *request, struct slice message,
                                   struct describe_groups_response_group *answer)
{
    answer->group_state = SLICE_LITERAL("Dead");
    answer->error_message =
        !slice_is_null(message) ? message : SLICE_LITERAL("The group does not exist.");
    if (request->version < FIRST_DESCRIBE_VERSION_WITH_NOT_FOUND)
        answer->error_code = KAFKA_NONE;
}

void serve_describe_groups(struct fiber *fiber, struct request *request)
{
    const struct describe_groups_request *body = request->body;
    struct describe_groups_response *response = request->response;
    if (!request_may_use(request, body->groups.count * sizeof *response->groups.items))
        return;
    struct describe_groups_response_group *answer =
        PROTOCOL_ARRAY(&request->arena, &response->groups, body->groups.count);
    VECTOR_FOR_EACH (id, &body->groups) {
        struct group_call call = {GROUP_CALL_DESCRIBE, *id, .response = answer};
        if (!ask(fiber, request, &call))
            return;
        answer->group_id = *id;
        answer->error_code = call.error;
        if (call.error == KAFKA_GROUP_ID_NOT_FOUND)
            describe_missing_group(request, call.error_message, answer);
        if (body->include_authorized_operations && answer->error_code == KAFKA_NONE)
            answer->authorized_operations = request_operations(request, RESOURCE_GROUP, *id);
        answer++;
    }
}

static bool may_describe_assignments(const struct request *request,
                                     const struct consumer_group_describe_response_group *group)
{
    bool may = true;
    VECTOR_FOR_EACH (member, &group->members) {
        VECTOR_FOR_EACH (topic, &member->assignment.topic_partitions)
            may &= request_holds(request, ACL_DESCRIBE, RESOURCE_TOPIC, topic->topic_name);
        VECTOR_FOR_EACH (topic, &member->target_assignment.topic_partitions)
            may &= request_holds(request, ACL_DESCRIBE, RESOURCE_TOPIC, topic->topic_name);
    }
    return may;
}

void serve_consumer_group_describe(struct fiber *fiber, struct request *request)
{
    const struct consumer_group_describe_request *body = request->body;
    struct consumer_group_describe_response *response = request->response;
    if (!request_may_use(request, body->group_ids.count * sizeof *response->groups.items))
        return;
    struct consumer_group_describe_response_group *answer =
        PROTOCOL_ARRAY(&request->arena, &response->groups, body->group_ids.count);
    VECTOR_FOR_EACH (id, &body->group_ids) {
        struct group_call call = {GROUP_CALL_CONSUMER_DESCRIBE, *id, .response = answer};
        if (!ask_about_named_group(fiber, request, &call))
            return;
        if (call.error == KAFKA_NONE && !may_describe_assignments(request, answer)) {
            PROTOCOL_INIT(answer);
            withhold_description(&call);
        }
        answer->group_id = *id;
        answer->error_code = call.error;
        answer->error_message = call.error_message;
        if (body->include_authorized_operations && answer->error_code == KAFKA_NONE)
            answer->authorized_operations = request_operations(request, RESOURCE_GROUP, *id);
        answer++;
    }
}

static bool equal_but_for_case(struct slice asked, struct slice word)
{
    if (asked.size != word.size)
        return false;
    /* `word` is all letters, so the bit that tells their cases apart is all that may differ. */
    for (size_t place = 0; place < word.size; place++)
        if ((asked.data[place] | 0x20) != (word.data[place] | 0x20))
            return false;
    return true;
}

/* Remembers its verdict on each of the few words that it meets, so a long one is read few times. */
struct filter {
    const struct string_array *asked;
    struct map verdicts; /* to `asked` for a word that passes, else to the map */
};

static bool filter_passes(struct filter *filter, struct slice word)
{
    const void *verdict = map_get(&filter->verdicts, word);
    if (verdict != NULL)
        return verdict == filter->asked;
    bool passes = filter->asked->count == 0;
    VECTOR_FOR_EACH (asked, filter->asked)
        passes |= equal_but_for_case(*asked, word);
    map_insert(&filter->verdicts, word, passes ? (void *)filter->asked : &filter->verdicts);
    return passes;
}

static void merge_lists(struct request *request, const struct list_groups_response *parts,
                        size_t total)
{
    const struct list_groups_request *body = request->body;
    struct list_groups_response *response = request->response;
    struct filter states = {&body->states_filter};
    struct filter types = {&body->types_filter};
    const bool sees_all = request_holds(request, ACL_DESCRIBE, RESOURCE_CLUSTER,
                                        SLICE_LITERAL(CLUSTER_RESOURCE_NAME));
    if (sees_all)
        response->error_code = request_authorize_cluster(request, ACL_DESCRIBE);
    if (response->error_code != KAFKA_NONE)
        return;
    PROTOCOL_ARRAY(&request->arena, &response->groups, total);
    response->groups.count = 0;
    for (uint32_t shard = 0; shard < request->services->shard->count; shard++)
        VECTOR_FOR_EACH (group, &parts[shard].groups)
            if (filter_passes(&states, group->group_state) &&
                filter_passes(&types, group->group_type) &&
                (sees_all || request_may_list(request, RESOURCE_GROUP, group->group_id)))
                response->groups.items[response->groups.count++] = *group;
    map_free(&states.verdicts);
    map_free(&types.verdicts);
}

void serve_list_groups(struct fiber *fiber, struct request *request)
{
    struct list_groups_response *response = request->response;
    const uint32_t shard_count = request->services->shard->count;
    struct list_groups_response *parts =
        protocol_new(&request->arena, &list_groups_response_type, shard_count);
    size_t total = 0;
    for (uint32_t shard = 0; shard < shard_count; shard++) {
        struct group_call call = {GROUP_CALL_LIST, .listed_shard = shard,
                                  .response = &parts[shard]};
        if (!ask(fiber, request, &call))
            return;
        response->error_code = call.error;
        if (call.error != KAFKA_NONE)
            return;
        total += parts[shard].groups.count;
    }
    if (request_may_use(request, total * sizeof *response->groups.items))
        merge_lists(request, parts, total);
}

void serve_delete_groups(struct fiber *fiber, struct request *request)
{
    const struct delete_groups_request *body = request->body;
    struct delete_groups_response *response = request->response;
    const size_t count = body->groups_names.count;
    if (!request_may_use(request, count * (sizeof *response->results.items + REPEAT_CHECK_SIZE)))
        return;
    const enum repetition *repetitions = find_repetitions(request, body->groups_names.items, count);
    PROTOCOL_ARRAY(&request->arena, &response->results, count);
    response->results.count = 0;
    for (size_t index = 0; index < count; index++) {
        if (repetitions[index] == NAMED_BEFORE)
            continue;
        struct group_call call = {GROUP_CALL_DELETE, body->groups_names.items[index]};
        call.error = request_authorize(request, ACL_DELETE, RESOURCE_GROUP, call.group_id);
        if (call.error == KAFKA_NONE)
            groups_call_and_wait(fiber, request->services->groups, &call);
        response->results.items[response->results.count++] =
            (struct delete_groups_response_group){call.group_id, call.error};
    }
}
