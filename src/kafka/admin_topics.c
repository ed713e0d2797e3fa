/* CreateTopics, DeleteTopics and CreatePartitions. A topic that is named twice is refused, once. */
#include "src/catalog/catalog.h"
#include "src/cluster/storage_mode.h"
#include "src/kafka/admin_apis.h"

enum {
    FIRST_CREATE_VERSION_WITH_CONFIGS = 5,
    FIRST_DELETE_VERSION_WITH_DISABLED_ERROR = 3,
    FIRST_DELETE_VERSION_WITH_IDS = 6,
    CONFIGS_SIZE = 2048, /* of one topic's in a response */
};

static enum kafka_error refuse_repetition(struct error *error)
{
    return FAIL(error, KAFKA_INVALID_REQUEST, "The request names this topic more than once.");
}

static enum kafka_error explain(enum kafka_error refusal, struct error *error)
{
    return FAIL(error, refusal, "%.*s", SLICE_PRINT(authorization_message(refusal)));
}

static bool knows_quota_error(const struct request *request)
{
    const enum api_key key = request->handler->key;
    return request->version >= (key == API_CREATE_TOPICS ? 6 : key == API_DELETE_TOPICS ? 5 : 3);
}

/* A client over its quota is refused where it can be told why. An older one only has to wait. */
static enum kafka_error submit_mutation(struct fiber *fiber, struct request *request,
                                        struct command *command, struct arena *arena,
                                        struct error *error)
{
    if (!command->validate_only && request_throttle(request, QUOTA_MUTATIONS, 0) > 0 &&
        knows_quota_error(request))
        return FAIL(error, KAFKA_THROTTLING_QUOTA_EXCEEDED,
                    "The client is over its controller_mutation_rate.");
    const struct topic *topic = slice_is_null(command->name)
                                    ? image_find_topic_by_id(request->image, command->id)
                                    : image_find_topic(request->image, command->name);
    const int32_t count_before =
        topic != NULL && command->kind != COMMAND_CREATE_TOPIC ? topic->partition_count : 0;
    const enum kafka_error outcome = submit_command(fiber, request, command, arena, error);
    const int64_t change = (int64_t)command->partition_count - count_before;
    if (outcome == KAFKA_NONE && !command->validate_only)
        request_throttle(request, QUOTA_MUTATIONS, change < 0 ? -change : change);
    return outcome;
}

/* `lists` has the brokers of each partition in turn. */
static enum kafka_error take_replicas(const struct int32_array *lists, size_t count,
                                      struct arena *arena, struct command *command,
                                      struct error *error)
{
    const size_t factor = count > 0 ? lists[0].count : 0;
    if (factor == 0)
        return FAIL(error, KAFKA_INVALID_REPLICA_ASSIGNMENT,
                    "The assignment must name a broker for each partition.");
    for (size_t index = 0; index < count; index++)
        if (lists[index].count != factor)
            return FAIL(error, KAFKA_INVALID_REPLICA_ASSIGNMENT,
                        "The assignment must name as many brokers for each partition.");
    int32_t *nodes = arena_allocate(arena, count * factor * sizeof *nodes);
    for (size_t index = 0; index < count; index++)
        memcpy(nodes + index * factor, lists[index].items, factor * sizeof *nodes);
    command->replication_factor = (int32_t)factor;
    command->replicas.items = nodes;
    command->replicas.count = count * factor;
    return KAFKA_NONE;
}

static enum kafka_error take_assignments(const struct create_topics_request_topic *asked,
                                         struct arena *arena, struct command *command,
                                         struct error *error)
{
    const size_t count = asked->assignments.count;
    if (count == 0)
        return KAFKA_NONE;
    if (asked->num_partitions != -1 || asked->replication_factor != -1)
        return FAIL(error, KAFKA_INVALID_REQUEST,
                    "With an assignment, the partition count and replication factor must be -1.");
    struct int32_array *lists = ARENA_ARRAY(arena, struct int32_array, count);
    VECTOR_FOR_EACH (assignment, &asked->assignments) {
        const size_t index = (size_t)assignment->partition_index;
        if (index >= count || lists[index].count > 0)
            return FAIL(error, KAFKA_INVALID_REPLICA_ASSIGNMENT,
                        "The assignment must name each partition from 0 to %zu once.", count - 1);
        lists[index] = assignment->broker_ids;
    }
    command->partition_count = (int32_t)count;
    return take_replicas(lists, count, arena, command, error);
}

static enum kafka_error take_settings(const struct create_topics_request_topic *asked,
                                      struct arena *arena, struct command *command,
                                      struct error *error)
{
    struct setting *settings = ARENA_ARRAY(arena, struct setting, asked->configs.count);
    command->settings.items = settings;
    VECTOR_FOR_EACH (config, &asked->configs) {
        const enum property_id id = property_find(SCOPE_TOPIC, config->name);
        /* DescribeConfigs gives null for such a one that is not set, and tools copy that. */
        if (slice_is_null(config->value) && id != PROPERTY_NONE && property_get(id)->is_fixed)
            continue;
        if (slice_is_null(config->value))
            return FAIL(error, KAFKA_INVALID_CONFIG, "%.*s has a null value.",
                        SLICE_PRINT(config->name));
        /* The last of a name wins, which also keeps the command short. */
        size_t place = 0;
        while (place < command->settings.count && !slice_equal(settings[place].name, config->name))
            place++;
        settings[place] = (struct setting){config->name, config->value};
        command->settings.count = MAX(command->settings.count, place + 1);
        /* With that many, one is unknown, and the controller names it. */
        if (command->settings.count == PROPERTY_COUNT)
            break;
    }
    return KAFKA_NONE;
}

/* One wait in vain for a bucket is enough for a request. */
static enum kafka_error consult_bucket(struct fiber *fiber, struct request *request,
                                       struct command *command, struct arena *arena,
                                       struct error *error)
{
    if (request->misses_bucket)
        return FAIL(error, KAFKA_KAFKA_STORAGE_ERROR,
                    "Not tried, because a bucket failed an earlier part of the request.");
    const enum kafka_error outcome = catalog_complete_creation(fiber, request->services->cluster,
                                                               command, SLICE_NULL, arena, error);
    request->misses_bucket = outcome == KAFKA_KAFKA_STORAGE_ERROR;
    return outcome;
}

static void describe_created(struct request *request, const struct command *command,
                             struct create_topics_response_topic *answer)
{
    if (!command->validate_only)
        answer->topic_id = command->id;
    if (!request_holds(request, ACL_DESCRIBE_CONFIGS, RESOURCE_TOPIC, answer->name)) {
        answer->topic_config_error_code = KAFKA_TOPIC_AUTHORIZATION_FAILED;
        return;
    }
    answer->num_partitions = command->partition_count;
    answer->replication_factor = (int16_t)command->replication_factor;
    if (request->version < FIRST_CREATE_VERSION_WITH_CONFIGS)
        return;
    struct config *own = config_create();
    /* They come from the controller's leader, which may know properties that this node lacks. */
    VECTOR_FOR_EACH (setting, &command->settings)
        if (config_set_named(own, SCOPE_TOPIC, setting->name, setting->value, NULL) != STATUS_OK)
            answer->topic_config_error_code = KAFKA_INVALID_CONFIG;
    size_t count = 0;
    PROPERTY_FOR_EACH (id, SCOPE_TOPIC)
        count++;
    struct create_topics_response_config *listed =
        PROTOCOL_ARRAY(&request->arena, &answer->configs, count);
    PROPERTY_FOR_EACH (id, SCOPE_TOPIC) {
        const struct describe_configs_response_synonym found = describe_property(request, own, id);
        *listed++ = (struct create_topics_response_config){found.name, found.value,
                                                           .config_source = found.source};
    }
    config_destroy(own);
}

static enum kafka_error create_topic(struct fiber *fiber, struct request *request,
                                     const struct create_topics_request_topic *asked,
                                     struct create_topics_response_topic *answer,
                                     struct error *error)
{
    const struct create_topics_request *body = request->body;
    AUTO(arena_free) struct arena arena = {0};
    struct command command = {
        .kind = COMMAND_CREATE_TOPIC,
        .validate_only = body->validate_only,
        .name = asked->name,
        .partition_count = asked->num_partitions,
        .replication_factor = asked->replication_factor,
    };
    enum kafka_error outcome = explain(
        request_authorize_either(request, ACL_CREATE, ACL_CREATE, RESOURCE_TOPIC, asked->name),
        error);
    if (outcome == KAFKA_NONE)
        outcome = take_assignments(asked, &arena, &command, error);
    if (outcome == KAFKA_NONE)
        outcome = take_settings(asked, &arena, &command, error);
    /* It could name another topic's archive, or a server to send the bucket's credentials to. */
    if (outcome == KAFKA_NONE && creation_needs_bucket(&command))
        outcome = authorize_cluster(request, ACL_ALTER, error);
    if (outcome == KAFKA_NONE && creation_needs_bucket(&command))
        outcome = consult_bucket(fiber, request, &command, &arena, error);
    if (outcome == KAFKA_NONE)
        outcome = submit_mutation(fiber, request, &command, &arena, error);
    if (outcome == KAFKA_NONE)
        describe_created(request, &command, answer);
    /* Clients know only this error for a lack of brokers, even one that passes. */
    return outcome == KAFKA_NOT_ENOUGH_REPLICAS ? KAFKA_INVALID_REPLICATION_FACTOR : outcome;
}

void serve_create_topics(struct fiber *fiber, struct request *request)
{
    const struct create_topics_request *body = request->body;
    struct create_topics_response *response = request->response;
    if (!request_may_use(request, body->topics.count * (VERDICT_SIZE + CONFIGS_SIZE)))
        return;
    const enum repetition *repetitions = REPETITIONS(request, &body->topics, item, item->name);
    PROTOCOL_ARRAY(&request->arena, &response->topics, body->topics.count);
    response->topics.count = 0;
    VECTOR_FOR_EACH (asked, &body->topics) {
        const enum repetition repetition = *repetitions++;
        if (repetition == NAMED_BEFORE)
            continue;
        struct create_topics_response_topic *answer =
            &response->topics.items[response->topics.count++];
        struct error error;
        answer->name = asked->name;
        answer->error_code = repetition == NAMED_ONCE
                                 ? create_topic(fiber, request, asked, answer, &error)
                                 : refuse_repetition(&error);
        answer->error_message = request_message(request, answer->error_code, &error);
    }
    response->throttle_time_ms = request_throttle(request, QUOTA_MUTATIONS, 0);
}

/* Who may only describe a topic learns whether it exists, and its name. */
static enum kafka_error authorize_deletion(struct request *request,
                                           struct delete_topics_response_topic *answer,
                                           struct error *error)
{
    const bool by_id = slice_is_null(answer->name);
    const struct topic *topic = by_id ? image_find_topic_by_id(request->image, answer->topic_id)
                                      : image_find_topic(request->image, answer->name);
    const struct slice name = topic != NULL ? topic->name : answer->name;
    if (request_holds(request, ACL_DELETE, RESOURCE_CLUSTER, SLICE_LITERAL(CLUSTER_RESOURCE_NAME)))
        return explain(
            request_authorize_either(request, ACL_DELETE, ACL_DELETE, RESOURCE_TOPIC, name), error);
    if (topic == NULL && by_id)
        return FAIL(error, KAFKA_UNKNOWN_TOPIC_ID, "No topic has this id.");
    const enum kafka_error refusal = request_authorize(request, ACL_DELETE, RESOURCE_TOPIC, name);
    if (!request_holds(request, ACL_DESCRIBE, RESOURCE_TOPIC, name))
        return explain(refusal ?: request_authorize(request, ACL_DESCRIBE, RESOURCE_TOPIC, name),
                       error);
    if (refusal != KAFKA_NONE && topic == NULL)
        return FAIL(error, KAFKA_UNKNOWN_TOPIC_OR_PARTITION, "Topic '%.*s' does not exist.",
                    SLICE_PRINT(name));
    if (refusal != KAFKA_NONE && by_id)
        answer->name = name;
    return explain(refusal, error);
}

/* `answer` comes with the name or the id that was asked for, and leaves with both. */
static enum kafka_error delete_topic(struct fiber *fiber, struct request *request,
                                     struct delete_topics_response_topic *answer,
                                     struct error *error)
{
    if (slice_is_null(answer->name) == uuid_is_zero(answer->topic_id))
        return FAIL(error, KAFKA_INVALID_REQUEST, "Give either the topic's name or its id.");
    const enum kafka_error refusal = authorize_deletion(request, answer, error);
    if (refusal != KAFKA_NONE)
        return refusal;
    struct command command = {COMMAND_DELETE_TOPIC, .name = answer->name, .id = answer->topic_id};
    const enum kafka_error outcome =
        submit_mutation(fiber, request, &command, &request->arena, error);
    if (outcome == KAFKA_NONE) {
        answer->name = command.name;
        answer->topic_id = command.id;
    }
    if (outcome == KAFKA_TOPIC_DELETION_DISABLED &&
        request->version < FIRST_DELETE_VERSION_WITH_DISABLED_ERROR)
        return KAFKA_INVALID_REQUEST;
    return outcome;
}

void serve_delete_topics(struct fiber *fiber, struct request *request)
{
    struct delete_topics_request *body = request->body;
    struct delete_topics_response *response = request->response;
    if (!request_may_use(request, (body->topics.count + body->topic_names.count) * VERDICT_SIZE))
        return;
    if (request->version < FIRST_DELETE_VERSION_WITH_IDS) {
        struct delete_topics_request_topic *named =
            PROTOCOL_ARRAY(&request->arena, &body->topics, body->topic_names.count);
        VECTOR_FOR_EACH (name, &body->topic_names)
            named++->name = *name;
    }
    const enum repetition *repetitions =
        REPETITIONS(request, &body->topics, item,
                    slice_is_null(item->name) ? SLICE_OF(item->topic_id) : item->name);
    PROTOCOL_ARRAY(&request->arena, &response->responses, body->topics.count);
    response->responses.count = 0;
    VECTOR_FOR_EACH (asked, &body->topics) {
        const enum repetition repetition = *repetitions++;
        if (repetition == NAMED_BEFORE)
            continue;
        struct delete_topics_response_topic *answer =
            &response->responses.items[response->responses.count++];
        struct error error;
        answer->name = asked->name;
        answer->topic_id = asked->topic_id;
        answer->error_code = repetition == NAMED_ONCE ? delete_topic(fiber, request, answer, &error)
                                                      : refuse_repetition(&error);
        answer->error_message = request_message(request, answer->error_code, &error);
    }
    response->throttle_time_ms = request_throttle(request, QUOTA_MUTATIONS, 0);
}

static enum kafka_error add_partitions(struct fiber *fiber, struct request *request,
                                       const struct create_partitions_request_topic *asked,
                                       struct error *error)
{
    const struct create_partitions_request *body = request->body;
    const struct topic *topic = image_find_topic(request->image, asked->name);
    const enum kafka_error denial = request_authorize_change(request, ACL_ALTER, RESOURCE_TOPIC,
                                                             asked->name, SLICE_NULL, error);
    if (denial != KAFKA_NONE)
        return denial;
    if (topic != NULL && topic_origin(topic) != NULL)
        return FAIL(error, KAFKA_INVALID_REQUEST,
                    "A read replica gets its partitions from its origin.");
    AUTO(arena_free) struct arena arena = {0};
    struct command command = {COMMAND_ADD_PARTITIONS, body->validate_only, asked->name,
                              .partition_count = asked->count};
    /* An empty list leaves the choice to the controller, as a null one does. */
    const size_t count = asked->assignments.count;
    if (count > 0) {
        struct int32_array *lists = ARENA_ARRAY(&arena, struct int32_array, count);
        for (size_t index = 0; index < count; index++)
            lists[index] = asked->assignments.items[index].broker_ids;
        const enum kafka_error refusal = take_replicas(lists, count, &arena, &command, error);
        if (refusal != KAFKA_NONE)
            return refusal;
    }
    return submit_mutation(fiber, request, &command, &arena, error);
}

void serve_create_partitions(struct fiber *fiber, struct request *request)
{
    const struct create_partitions_request *body = request->body;
    struct create_partitions_response *response = request->response;
    if (!request_may_use(request, body->topics.count * VERDICT_SIZE))
        return;
    const enum repetition *repetitions = REPETITIONS(request, &body->topics, item, item->name);
    PROTOCOL_ARRAY(&request->arena, &response->results, body->topics.count);
    response->results.count = 0;
    VECTOR_FOR_EACH (asked, &body->topics) {
        const enum repetition repetition = *repetitions++;
        if (repetition == NAMED_BEFORE)
            continue;
        struct error error;
        const enum kafka_error outcome = repetition == NAMED_ONCE
                                             ? add_partitions(fiber, request, asked, &error)
                                             : refuse_repetition(&error);
        response->results.items[response->results.count++] =
            (struct create_partitions_response_topic){asked->name, outcome,
                                                      request_message(request, outcome, &error)};
    }
    response->throttle_time_ms = request_throttle(request, QUOTA_MUTATIONS, 0);
}
