/* DescribeConfigs. The broker without a name stands for the cluster, and shows the cluster
 * properties that are set. A broker's id shows all of them, its node properties, and some of
 * both again under Kafka's names. */
#include "src/kafka/admin_apis.h"

enum wire_source {
    WIRE_SOURCE_TOPIC = 1,
    WIRE_SOURCE_CLUSTER = 3,
    WIRE_SOURCE_NODE = 4,
    WIRE_SOURCE_DEFAULT = 5,
    WIRE_SOURCE_GROUP = 8,
};

enum {
    SYNONYMS_MAX = 3,
    DESCRIPTION_SIZE = 768, /* of one property, with its synonyms and its documentation */
};

struct naming {
    const char *name;
    enum property_id id;
};

/* What tools look up before they size a topic or a batch. They cannot be altered by these names. */
static const struct naming kafka_names[] = {
    {"auto.create.topics.enable", PROPERTY_AUTO_CREATE_TOPICS_ENABLED},
    {"broker.rack", PROPERTY_RACK},
    {"compression.type", PROPERTY_LOG_COMPRESSION_TYPE},
    {"connections.max.reauth.ms", PROPERTY_KAFKA_SASL_MAX_REAUTH_MS},
    {"default.replication.factor", PROPERTY_DEFAULT_TOPIC_REPLICATIONS},
    {"delete.topic.enable", PROPERTY_DELETE_TOPIC_ENABLE},
    {"group.max.session.timeout.ms", PROPERTY_GROUP_MAX_SESSION_TIMEOUT_MS},
    {"group.min.session.timeout.ms", PROPERTY_GROUP_MIN_SESSION_TIMEOUT_MS},
    {"log.cleanup.policy", PROPERTY_LOG_CLEANUP_POLICY},
    {"log.dirs", PROPERTY_DATA_DIRECTORY},
    {"log.message.timestamp.type", PROPERTY_LOG_MESSAGE_TIMESTAMP_TYPE},
    {"log.retention.bytes", PROPERTY_RETENTION_BYTES},
    {"log.retention.ms", PROPERTY_LOG_RETENTION_MS},
    {"log.segment.bytes", PROPERTY_LOG_SEGMENT_SIZE},
    {"message.max.bytes", PROPERTY_KAFKA_BATCH_MAX_BYTES},
    {"num.partitions", PROPERTY_DEFAULT_TOPIC_PARTITIONS},
    {"socket.request.max.bytes", PROPERTY_KAFKA_REQUEST_MAX_BYTES},
    {"transaction.max.timeout.ms", PROPERTY_TRANSACTION_MAX_TIMEOUT_MS},
};

enum {
    NAMINGS_MAX = PROPERTY_COUNT + ARRAY_COUNT(kafka_names)
};

enum property_id find_by_kafka_name(struct slice name)
{
    for (size_t index = 0; index < ARRAY_COUNT(kafka_names); index++)
        if (slice_equal_string(name, kafka_names[index].name))
            return kafka_names[index].id;
    return PROPERTY_NONE;
}

enum kafka_error authorize_resource(struct request *request, enum acl_operation operation,
                                    int8_t type, struct slice name, struct slice detail,
                                    struct error *error)
{
    if (type == CONFIGURABLE_BROKER)
        return request_authorize_change(request, operation, RESOURCE_CLUSTER,
                                        SLICE_LITERAL(CLUSTER_RESOURCE_NAME), detail, error);
    if (type != CONFIGURABLE_TOPIC && type != CONFIGURABLE_GROUP)
        return KAFKA_NONE;
    return request_authorize_change(request, operation,
                                    type == CONFIGURABLE_TOPIC ? RESOURCE_TOPIC : RESOURCE_GROUP,
                                    name, detail, error);
}

enum kafka_error check_resource(const struct request *request, int8_t type, struct slice name,
                                struct error *error)
{
    if (type == CONFIGURABLE_TOPIC)
        return topic_name_check(name, error) == STATUS_OK ? KAFKA_NONE
                                                          : KAFKA_INVALID_TOPIC_EXCEPTION;
    if (type == CONFIGURABLE_GROUP)
        return name.size > 0
                   ? KAFKA_NONE
                   : FAIL(error, KAFKA_INVALID_REQUEST, "A group's resource needs a name.");
    if (type != CONFIGURABLE_BROKER)
        return FAIL(error, KAFKA_INVALID_REQUEST,
                    "Only topics, groups and brokers have properties, not resources of type %d.",
                    type);
    AUTO(writer_free) struct writer id = {0};
    write_format(&id, "%d", request->services->cluster->node_id);
    if (name.size > 0 && !slice_equal(name, writer_slice(&id)))
        return FAIL(error, KAFKA_INVALID_REQUEST, "This is broker %.*s, not '%.*s'.",
                    SLICE_PRINT(writer_slice(&id)), SLICE_PRINT(name));
    return KAFKA_NONE;
}

enum kafka_error check_topic_is_known(const struct request *request, struct slice name,
                                      struct error *error)
{
    if (image_find_topic(request->image, name) != NULL)
        return KAFKA_NONE;
    return FAIL(error, KAFKA_UNKNOWN_TOPIC_OR_PARTITION, "Topic '%.*s' does not exist.",
                SLICE_PRINT(name));
}

static struct describe_configs_response_synonym synonym(struct request *request,
                                                        const struct config *config,
                                                        enum property_id id,
                                                        enum wire_source source)
{
    AUTO(writer_free) struct writer text = {0};
    config_format(config, id, &text);
    return (struct describe_configs_response_synonym){
        slice_from_string(property_get(id)->name),
        config_has_value(config, id) && !property_get(id)->is_secret
            ? arena_copy(&request->arena, writer_slice(&text))
            : SLICE_NULL,
        (int8_t)source,
    };
}

/* What holds for a topic that the cluster's default mode does not apply to, or NULL. To pass the
 * default back would change the topic, or be refused. */
static const char *implied_storage_mode(const struct config *own)
{
    if (config_is_set(own, TOPIC_REMOTE_READ_REPLICA))
        return "local";
    return config_is_set(own, TOPIC_REMOTE_WRITE) || config_is_set(own, TOPIC_REMOTE_READ) ? "unset"
                                                                                           : NULL;
}

/* The values that a property could take, starting with the one that it has. Gives their number. */
static size_t find_synonyms(struct request *request, const struct config *own, enum property_id id,
                            struct describe_configs_response_synonym found[static SYNONYMS_MAX])
{
    const struct config *node = request->services->node_config;
    size_t count = 0;
    if (config_is_set(own, id))
        found[count++] =
            synonym(request, own, id,
                    property_get(id)->scope == SCOPE_GROUP ? WIRE_SOURCE_GROUP : WIRE_SOURCE_TOPIC);
    else if (id == TOPIC_STORAGE_MODE && implied_storage_mode(own) != NULL)
        found[count++] = (struct describe_configs_response_synonym){
            slice_from_string(property_get(id)->name), slice_from_string(implied_storage_mode(own)),
            WIRE_SOURCE_DEFAULT};
    if (property_get(id)->fallback != PROPERTY_NONE)
        id = property_get(id)->fallback;
    if (config_is_set(request->image->config, id))
        found[count++] = synonym(request, request->image->config, id, WIRE_SOURCE_CLUSTER);
    else if (property_get(id)->scope == SCOPE_NODE && config_is_set(node, id))
        found[count++] = synonym(request, node, id, WIRE_SOURCE_NODE);
    found[count++] = synonym(request, NULL, id, WIRE_SOURCE_DEFAULT);
    return count;
}

struct describe_configs_response_synonym
describe_property(struct request *request, const struct config *own, enum property_id id)
{
    struct describe_configs_response_synonym found[SYNONYMS_MAX];
    find_synonyms(request, own, id, found);
    found[0].name = slice_from_string(property_get(id)->name);
    return found[0];
}

static bool is_of_broker(enum property_id id)
{
    return property_get(id)->scope == SCOPE_NODE || property_get(id)->scope == SCOPE_CLUSTER;
}

static void describe_config(struct request *request, const struct config *own, enum property_id id,
                            struct describe_configs_response_config *answer)
{
    const struct describe_configs_request *body = request->body;
    const struct property *property = property_get(id);
    struct describe_configs_response_synonym *found =
        PROTOCOL_ARRAY(&request->arena, &answer->synonyms, SYNONYMS_MAX);
    const size_t count = find_synonyms(request, own, id, found);
    answer->synonyms.count = body->include_synonyms ? count : 0;
    answer->name = slice_from_string(property->name);
    answer->value = found[0].value;
    answer->read_only = property->scope == SCOPE_NODE || property->is_fixed;
    answer->is_sensitive = property->is_secret;
    answer->config_source = found[0].source;
    answer->is_default =
        is_of_broker(id) ? found[0].source == WIRE_SOURCE_DEFAULT : !config_is_set(own, id);
    answer->config_type = (int8_t)property_wire_type(id);
    answer->documentation =
        body->include_documentation ? slice_from_string(property->help) : SLICE_NULL;
}

/* Tools parse these as numbers, so one that is unset here shows what holds. */
static struct slice value_in_effect(struct request *request, enum property_id id)
{
    if (id == PROPERTY_DEFAULT_TOPIC_REPLICATIONS)
        return arena_format(
            &request->arena, "%d",
            cluster_usual_replication_factor(request->services->cluster, request->image));
    return id == PROPERTY_KAFKA_SASL_MAX_REAUTH_MS ? SLICE_LITERAL("0") : SLICE_NULL;
}

static void describe_naming(struct request *request, const struct config *own, struct naming naming,
                            struct describe_configs_response_config *answer)
{
    describe_config(request, own, naming.id, answer);
    if (naming.name == property_get(naming.id)->name)
        return;
    answer->name = slice_from_string(naming.name);
    answer->read_only = true;
    if (slice_is_null(answer->value))
        answer->value = value_in_effect(request, naming.id);
}

static bool resource_has(const struct request *request,
                         const struct describe_configs_request_resource *asked, enum property_id id)
{
    if (asked->resource_type == CONFIGURABLE_TOPIC)
        return property_get(id)->scope == SCOPE_TOPIC;
    if (asked->resource_type == CONFIGURABLE_GROUP)
        return property_get(id)->scope == SCOPE_GROUP;
    if (asked->resource_name.size == 0)
        return config_is_set(request->image->config, id);
    return is_of_broker(id);
}

/* Unknown keys are passed over, and no keys at all ask for every one. */
static bool is_asked_for(struct fiber *fiber, const struct describe_configs_request_resource *asked,
                         struct naming naming)
{
    if (asked->configuration_keys.count > PROPERTY_COUNT)
        fiber_yield_if_due(fiber);
    const struct slice name = slice_from_string(naming.name);
    VECTOR_FOR_EACH (key, &asked->configuration_keys)
        if (slice_equal(*key, name))
            return true;
    return asked->configuration_keys.count == 0;
}

/* Gives their number. */
static size_t find_namings(struct fiber *fiber, const struct request *request,
                           const struct describe_configs_request_resource *asked,
                           struct naming found[static NAMINGS_MAX])
{
    size_t count = 0;
    for (enum property_id id = PROPERTY_NONE + 1; id < PROPERTY_COUNT; id++) {
        const struct naming naming = {property_get(id)->name, id};
        if (resource_has(request, asked, id) && is_asked_for(fiber, asked, naming))
            found[count++] = naming;
    }
    if (asked->resource_type != CONFIGURABLE_BROKER || asked->resource_name.size == 0)
        return count;
    for (size_t index = 0; index < ARRAY_COUNT(kafka_names); index++)
        if (is_asked_for(fiber, asked, kafka_names[index]))
            found[count++] = kafka_names[index];
    return count;
}

static bool describe_resource(struct fiber *fiber, struct request *request,
                              const struct describe_configs_request_resource *asked,
                              struct describe_configs_response_resource *answer)
{
    struct naming namings[NAMINGS_MAX];
    const size_t count = find_namings(fiber, request, asked, namings);
    if (!request_may_use(request, count * DESCRIPTION_SIZE))
        return false;
    const struct config *own = NULL;
    if (asked->resource_type == CONFIGURABLE_TOPIC)
        own = image_find_topic(request->image, asked->resource_name)->config;
    else if (asked->resource_type == CONFIGURABLE_GROUP)
        own = image_find_group_config(request->image, asked->resource_name);
    PROTOCOL_ARRAY(&request->arena, &answer->configs, count);
    for (size_t index = 0; index < count; index++)
        describe_naming(request, own, namings[index], &answer->configs.items[index]);
    return true;
}

void serve_describe_configs(struct fiber *fiber, struct request *request)
{
    const struct describe_configs_request *body = request->body;
    struct describe_configs_response *response = request->response;
    if (!request_may_use(request, body->resources.count * VERDICT_SIZE))
        return;
    struct describe_configs_response_resource *answer =
        PROTOCOL_ARRAY(&request->arena, &response->results, body->resources.count);
    VECTOR_FOR_EACH (asked, &body->resources) {
        struct error error;
        answer->resource_type = asked->resource_type;
        answer->resource_name = asked->resource_name;
        answer->error_code = authorize_resource(request, ACL_DESCRIBE_CONFIGS, asked->resource_type,
                                                asked->resource_name, SLICE_NULL, &error);
        if (answer->error_code == KAFKA_NONE)
            answer->error_code =
                check_resource(request, asked->resource_type, asked->resource_name, &error);
        if (answer->error_code == KAFKA_NONE && asked->resource_type == CONFIGURABLE_TOPIC)
            answer->error_code = check_topic_is_known(request, asked->resource_name, &error);
        answer->error_message = request_message(request, answer->error_code, &error);
        if (answer->error_code == KAFKA_NONE && !describe_resource(fiber, request, asked, answer))
            return;
        answer++;
        fiber_yield_if_due(fiber);
    }
}
