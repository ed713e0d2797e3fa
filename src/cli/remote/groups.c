/* weir group. */
#include "src/cli/remote/kafka.h"

struct group {
    struct kafka *kafka;
    struct slice id;
    int32_t coordinator;
};

static int try_to_locate(struct group *group)
{
    struct find_coordinator_request request = find_coordinator_request_defaults;
    request.key = group->id;
    struct find_coordinator_response response;
    kafka_call(group->kafka, ANY_BROKER, API_FIND_COORDINATOR, &request, &response);
    group->coordinator = response.node_id;
    return response.error_code;
}

/* Asks until `outcome`, an expression about the response, is final, and gives that. */
#define ASK_COORDINATOR(group, key, request, response, outcome)                                    \
    ({                                                                                             \
        int last = KAFKA_NONE;                                                                     \
        do {                                                                                       \
            last = try_to_locate(group);                                                           \
            if (last == KAFKA_NONE)                                                                \
                last = kafka_try((group)->kafka, (group)->coordinator, key, request, response);    \
            if (last == KAFKA_NONE)                                                                \
                last = (outcome);                                                                  \
        } while (kafka_retries((group)->kafka, last));                                             \
        last;                                                                                      \
    })

#define FIRST_ERROR(array)                                                                         \
    ((array).count > 0 ? (array).items->error_code : KAFKA_UNKNOWN_SERVER_ERROR)

static int try_to_list(struct kafka *kafka, json_t *rows)
{
    json_array_clear(rows);
    VECTOR_FOR_EACH (broker, &kafka->metadata.brokers) {
        struct list_groups_response response;
        const int outcome = kafka_try(kafka, broker->node_id, API_LIST_GROUPS,
                                      &list_groups_request_defaults, &response);
        if (outcome != KAFKA_NONE || response.error_code != KAFKA_NONE)
            return outcome != KAFKA_NONE ? outcome : response.error_code;
        VECTOR_FOR_EACH (group, &response.groups)
            json_array_append_new(
                rows, json_pack("{so so so si}", "group", json_text(group->group_id), "state",
                                json_text(group->group_state), "type", json_text(group->group_type),
                                "coordinator", broker->node_id));
    }
    return KAFKA_NONE;
}

static json_t *list_groups(struct kafka *kafka)
{
    json_t *rows = json_array();
    int outcome = KAFKA_NONE;
    do
        outcome = try_to_list(kafka, rows);
    while (kafka_retries(kafka, outcome));
    kafka_expect(kafka, outcome, SLICE_NULL);
    return output_sorted(rows);
}

static void list(struct invocation *invocation)
{
    output(invocation, list_groups(kafka_open(invocation, SLICE_NULL)));
}

/* Its row in the list. */
static json_t *find_group(struct group *group)
{
    const json_t *rows = list_groups(group->kafka);
    struct suggestion suggestion = {group->id};
    for (size_t number = 0; number < json_array_size(rows); number++) {
        const json_t *id = json_object_get(json_array_get(rows, number), "group");
        if (slice_equal(json_slice(id), group->id))
            return json_array_get(rows, number);
        suggestion_consider(&suggestion, json_string_value(id));
    }
    /* The list leaves out what the user may not describe. */
    if (try_to_locate(group) == KAFKA_GROUP_AUTHORIZATION_FAILED)
        kafka_expect(group->kafka, KAFKA_GROUP_AUTHORIZATION_FAILED, SLICE_NULL);
    give_up("there is no group '%s'%s", text_excerpt(group->id).text,
            advice(group->kafka->invocation, suggestion));
}

/* `table` has an array for each topic, with a row or null for each partition. */
static json_t *row_of(json_t *table, const struct group *group, struct slice topic,
                      int32_t partition)
{
    const struct metadata_response_topic *found = kafka_find_topic(group->kafka, topic);
    if (found == NULL || partition < 0 || (size_t)partition >= found->partitions.count)
        return NULL;
    const char *name = (const char *)arena_copy(&group->kafka->arena, topic).data;
    if (json_object_get(table, name) == NULL)
        json_object_set_new(table, name, json_array());
    json_t *rows = json_object_get(table, name);
    while (json_array_size(rows) <= (size_t)partition)
        json_array_append_new(rows, json_null());
    if (json_is_null(json_array_get(rows, partition)))
        json_array_set_new(rows, partition,
                           json_pack("{ss si}", "topic", name, "partition", partition));
    return json_array_get(rows, partition);
}

static json_t *committed_offsets(struct group *group)
{
    struct offset_fetch_request request = offset_fetch_request_defaults;
    request.group_id = group->id;
    request.topics.is_null = true;
    struct offset_fetch_response response = offset_fetch_response_defaults;
    kafka_expect(group->kafka,
                 ASK_COORDINATOR(group, API_OFFSET_FETCH, &request, &response, response.error_code),
                 SLICE_NULL);
    json_t *table = json_object();
    VECTOR_FOR_EACH (topic, &response.topics)
        VECTOR_FOR_EACH (each, &topic->partitions)
            if (each->committed_offset >= 0)
                json_object_set_new(row_of(table, group, topic->name, each->partition_index),
                                    "current_offset", json_integer(each->committed_offset));
    return table;
}

static void note_owner(json_t *table, const struct group *group, json_t *member, struct slice topic,
                       struct int32_array partitions)
{
    VECTOR_FOR_EACH (partition, &partitions)
        json_object_update(row_of(table, group, topic, *partition), member);
}

static json_t *describe_member(struct slice id, struct slice client, struct slice host)
{
    return json_pack("{so so so}", "member_id", json_text(id), "client_id", json_text(client),
                     "host", json_text(host));
}

static size_t note_classic_members(struct group *group, json_t *table)
{
    struct describe_groups_request request = describe_groups_request_defaults;
    request.groups = (struct string_array){&group->id, 1};
    struct describe_groups_response response = describe_groups_response_defaults;
    kafka_expect(group->kafka,
                 ASK_COORDINATOR(group, API_DESCRIBE_GROUPS, &request, &response,
                                 FIRST_ERROR(response.groups)),
                 SLICE_NULL);
    const struct protocol_memory memory = {&group->kafka->arena, SIZE_MAX};
    VECTOR_FOR_EACH (each, &response.groups.items->members) {
        struct consumer_protocol_assignment assignment;
        if (PROTOCOL_DECODE_VERSIONED(&assignment, NULL, each->member_assignment, memory, NULL) !=
            STATUS_OK)
            continue;
        json_t *member = describe_member(each->member_id, each->client_id, each->client_host);
        VECTOR_FOR_EACH (topic, &assignment.assigned_partitions)
            note_owner(table, group, member, topic->topic, topic->partitions);
    }
    return response.groups.items->members.count;
}

static size_t note_consumers(struct group *group, json_t *table)
{
    struct consumer_group_describe_request request = consumer_group_describe_request_defaults;
    request.group_ids = (struct string_array){&group->id, 1};
    struct consumer_group_describe_response response = consumer_group_describe_response_defaults;
    kafka_expect(group->kafka,
                 ASK_COORDINATOR(group, API_CONSUMER_GROUP_DESCRIBE, &request, &response,
                                 FIRST_ERROR(response.groups)),
                 SLICE_NULL);
    VECTOR_FOR_EACH (each, &response.groups.items->members) {
        json_t *member = describe_member(each->member_id, each->client_id, each->client_host);
        VECTOR_FOR_EACH (topic, &each->assignment.topic_partitions)
            note_owner(table, group, member, topic->topic_name, topic->partitions);
    }
    return response.groups.items->members.count;
}

static size_t note_sharers(struct group *group, json_t *table)
{
    const struct share_group_describe_request request = {{&group->id, 1}};
    struct share_group_describe_response response = share_group_describe_response_defaults;
    kafka_expect(group->kafka,
                 ASK_COORDINATOR(group, API_SHARE_GROUP_DESCRIBE, &request, &response,
                                 FIRST_ERROR(response.groups)),
                 SLICE_NULL);
    VECTOR_FOR_EACH (each, &response.groups.items->members) {
        VECTOR_FOR_EACH (topic, &each->assignment.topic_partitions) {
            VECTOR_FOR_EACH (partition, &topic->partitions) {
                json_t *row = row_of(table, group, topic->topic_name, *partition);
                const json_int_t count = json_integer_value(json_object_get(row, "members"));
                json_object_set_new(row, "members", json_integer(count + 1));
            }
        }
    }
    return response.groups.items->members.count;
}

/* Gives the sum of the lags. */
static int64_t note_share_offsets(struct group *group, json_t *table)
{
    struct describe_share_group_offsets_request_group asked = {group->id, {.is_null = true}};
    const struct describe_share_group_offsets_request request = {{&asked, 1}};
    struct describe_share_group_offsets_response response =
        describe_share_group_offsets_response_defaults;
    kafka_expect(group->kafka,
                 ASK_COORDINATOR(group, API_DESCRIBE_SHARE_GROUP_OFFSETS, &request, &response,
                                 FIRST_ERROR(response.groups)),
                 SLICE_NULL);
    int64_t sum = 0;
    VECTOR_FOR_EACH (topic, &response.groups.items->topics) {
        VECTOR_FOR_EACH (each, &topic->partitions) {
            json_t *row = row_of(table, group, topic->topic_name, each->partition_index);
            if (each->start_offset >= 0)
                json_object_set_new(row, "start_offset", json_integer(each->start_offset));
            if (each->lag >= 0)
                json_object_set_new(row, "lag", json_integer(each->lag));
            sum += MAX(each->lag, 0);
        }
    }
    return sum;
}

static void output_description(struct invocation *invocation, json_t *description,
                               size_t member_count, int64_t lag, json_t *partitions)
{
    json_object_update_new(description,
                           json_pack("{sI sI so}", "members", (json_int_t)member_count, "total_lag",
                                     (json_int_t)lag, "partitions", partitions));
    output(invocation, description);
}

static void describe_share_group(struct group *group, json_t *description)
{
    json_t *table = json_object();
    const int64_t lag = note_share_offsets(group, table);
    const size_t member_count = note_sharers(group, table);
    json_t *all = json_array();
    const char *topic = NULL;
    json_t *rows = NULL;
    json_object_foreach (table, topic, rows)
        for (size_t partition = 0; partition < json_array_size(rows); partition++)
            if (json_is_object(json_array_get(rows, partition)))
                json_array_append(all, json_array_get(rows, partition));
    output_description(group->kafka->invocation, description, member_count, lag,
                       COLUMNS(all, "topic", "partition", "start_offset", "lag", "members"));
}

/* Moves the topic's rows to `all`, and gives the sum of their lags. */
static int64_t add_lags(struct kafka *kafka, const char *topic, const json_t *rows, json_t *all)
{
    const int64_t *ends = kafka_offsets(kafka, slice_from_string(topic), LATEST, false);
    int64_t sum = 0;
    for (size_t partition = 0; partition < json_array_size(rows); partition++) {
        json_t *row = json_array_get(rows, partition);
        const json_t *current = json_object_get(row, "current_offset");
        if (ends[partition] >= 0)
            json_object_set_new(row, "log_end_offset", json_integer(ends[partition]));
        if (ends[partition] >= 0 && current != NULL) {
            const int64_t lag = MAX(ends[partition] - (int64_t)json_integer_value(current), 0);
            json_object_set_new(row, "lag", json_integer(lag));
            sum += lag;
        }
        if (json_is_object(row))
            json_array_append(all, row);
    }
    return sum;
}

static void describe(struct invocation *invocation)
{
    struct group group = {kafka_open(invocation, SLICE_NULL), invocation->operands.items[0]};
    json_t *description = find_group(&group);
    const struct slice type = json_slice_at(description, "type");
    if (text_equal_any_case(type, "share")) {
        describe_share_group(&group, description);
        return;
    }
    json_t *table = committed_offsets(&group);
    const size_t member_count = text_equal_any_case(type, "consumer")
                                    ? note_consumers(&group, table)
                                    : note_classic_members(&group, table);
    json_t *all = json_array();
    int64_t lag = 0;
    const char *topic = NULL;
    json_t *rows = NULL;
    json_object_foreach (table, topic, rows)
        lag += add_lags(group.kafka, topic, rows, all);
    output_description(invocation, description, member_count, lag,
                       COLUMNS(all, "topic", "partition", "current_offset", "log_end_offset", "lag",
                               "member_id", "client_id", "host"));
}

static int first_commit_error(const struct offset_commit_response *response)
{
    VECTOR_FOR_EACH (topic, &response->topics)
        VECTOR_FOR_EACH (partition, &topic->partitions)
            if (partition->error_code != KAFKA_NONE)
                return partition->error_code;
    return KAFKA_NONE;
}

static void plan_seek(struct group *group, json_t *table, int64_t time_ms,
                      struct offset_commit_request_topic *topic, json_t *rows)
{
    struct kafka *kafka = group->kafka;
    const size_t count = kafka_topic(kafka, topic->name)->partitions.count;
    const int64_t *ends = kafka_offsets(kafka, topic->name, LATEST, true);
    const int64_t *found = kafka_offsets(kafka, topic->name, time_ms, true);
    PROTOCOL_ARRAY(&kafka->arena, &topic->partitions, count);
    for (int32_t index = 0; index < (int32_t)count; index++) {
        const int64_t offset = found[index] >= 0 ? found[index] : ends[index];
        topic->partitions.items[index].partition_index = index;
        topic->partitions.items[index].committed_offset = offset;
        const json_t *row = row_of(table, group, topic->name, index);
        json_array_append_new(rows, json_pack("{so si sO? sI}", "topic", json_text(topic->name),
                                              "partition", index, "prior_offset",
                                              json_object_get(row, "current_offset"),
                                              "current_offset", (json_int_t)offset));
    }
}

static int64_t seek_time(const struct invocation *invocation)
{
    const struct slice to = flag_text(invocation, "to");
    if (slice_is_null(to))
        refuse_usage(invocation, "this needs --to");
    return slice_equal_string(to, "start") ? EARLIEST
           : slice_equal_string(to, "end")
               ? LATEST
               : parse_number(invocation, to, "--to is start or end, or else it", 0, INT64_MAX);
}

static void seek(struct invocation *invocation)
{
    const int64_t time_ms = seek_time(invocation);
    const struct slices named = flag_texts(invocation, "topics", ',');
    struct group group = {kafka_open(invocation, SLICE_NULL), invocation->operands.items[0]};
    if (named.count == 0)
        (void)find_group(&group);
    json_t *table = committed_offsets(&group);
    struct offset_commit_request request = offset_commit_request_defaults;
    request.group_id = group.id;
    PROTOCOL_ARRAY(&invocation->arena, &request.topics,
                   named.count > 0 ? named.count : json_object_size(table));
    json_t *rows = json_array();
    void *known = json_object_iter(table);
    for (size_t number = 0; number < request.topics.count; number++) {
        request.topics.items[number].name =
            named.count > 0 ? named.items[number] : slice_from_string(json_object_iter_key(known));
        known = json_object_iter_next(table, known);
        plan_seek(&group, table, time_ms, &request.topics.items[number], rows);
    }
    struct offset_commit_response response;
    const int outcome = ASK_COORDINATOR(&group, API_OFFSET_COMMIT, &request, &response,
                                        first_commit_error(&response));
    if (outcome == KAFKA_UNKNOWN_MEMBER_ID || outcome == KAFKA_REBALANCE_IN_PROGRESS)
        give_up("the group has members; stop them first");
    if (outcome == KAFKA_GROUP_ID_NOT_FOUND)
        give_up("that is a share group; kafka-share-groups --reset-offsets moves it");
    kafka_expect(group.kafka, outcome, SLICE_NULL);
    output(invocation, rows);
}

static void delete(struct invocation *invocation)
{
    struct group group = {kafka_open(invocation, SLICE_NULL)};
    json_t *rows = json_array();
    VECTOR_FOR_EACH (id, &invocation->operands) {
        group.id = *id;
        const struct delete_groups_request request = {{id, 1}};
        struct delete_groups_response response;
        const int outcome = ASK_COORDINATOR(&group, API_DELETE_GROUPS, &request, &response,
                                            FIRST_ERROR(response.results));
        json_array_append_new(rows, json_pack("{so so}", "group", json_text(*id), "status",
                                              kafka_status(group.kafka, outcome, SLICE_NULL)));
    }
    output(invocation, rows);
}

const struct verb group_verbs[] = {
    {"group list", "", "Lists the groups.", "", list},
    {"group describe", "GROUP", "Shows a group's offsets, lag and members.", "billing", describe},
    {"group seek", "GROUP", "Sets the offsets of a group that has no members.",
     "billing --to start", seek,
     FLAGS({"to", 0, "WHERE", "start, end, or milliseconds since 1970"},
           {"topics", 0, "TOPIC,...", "otherwise all that it has offsets for"})},
    {"group delete", "GROUP...", "Deletes groups that have no members.", "billing", delete},
    {0},
};
