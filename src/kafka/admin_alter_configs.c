/* AlterConfigs and IncrementalAlterConfigs. A broker's resource changes cluster properties. */
#include "src/config/guarded.h"
#include "src/config/list.h"
#include "src/kafka/admin_apis.h"

enum operation {
    CONFIG_SET,
    CONFIG_DELETE,
    CONFIG_APPEND,
    CONFIG_SUBTRACT,
};

/* One resource's changes, from either API. */
struct alteration {
    struct request *request;
    struct arena arena;
    enum property_scope scope;
    struct command command;
    struct setting settings[PROPERTY_COUNT];
    bool is_named[PROPERTY_COUNT];
    enum kafka_error outcome; /* once it is an error, later steps do nothing */
    struct error error;
};

static bool has_item(const char *items, const char *wanted)
{
    STRINGS_FOR_EACH (item, items)
        if (strcmp(item, wanted) == 0)
            return true;
    return false;
}

static enum kafka_error edit_list(struct alteration *alteration, enum property_id id,
                                  enum operation operation, struct slice *value)
{
    const struct topic *topic =
        alteration->command.kind == COMMAND_CONFIGURE_TOPIC
            ? image_find_topic(alteration->request->image, alteration->command.name)
            : NULL;
    const struct slice old =
        describe_property(alteration->request, topic != NULL ? topic->config : NULL, id).value;
    AUTO(writer_free) struct writer kept = {0};
    AUTO(writer_free) struct writer named = {0};
    if (!list_parse(old, &kept) || !list_parse(*value, &named))
        return FAIL(&alteration->error, KAFKA_INVALID_CONFIG, "The list for %s is malformed.",
                    property_get(id)->name);
    write_u8(&kept, '\0');
    write_u8(&named, '\0');
    AUTO(writer_free) struct writer list = {0};
    STRINGS_FOR_EACH (item, (const char *)kept.data)
        if (!has_item((const char *)named.data, item))
            list_write_item(&list, list.size == 0, slice_from_string(item));
    if (operation == CONFIG_APPEND)
        STRINGS_FOR_EACH (item, (const char *)named.data)
            list_write_item(&list, list.size == 0, slice_from_string(item));
    *value = arena_copy(&alteration->arena, writer_slice(&list));
    return KAFKA_NONE;
}

static enum kafka_error find_property(struct alteration *alteration, struct slice name,
                                      enum property_id *id)
{
    *id = property_find(alteration->scope, name);
    if (alteration->scope == SCOPE_CLUSTER && property_find(SCOPE_NODE, name) != PROPERTY_NONE)
        return FAIL(&alteration->error, KAFKA_INVALID_REQUEST,
                    "%.*s is a node property, which is read when the broker starts.",
                    SLICE_PRINT(name));
    if (alteration->scope == SCOPE_CLUSTER && find_by_kafka_name(name) != PROPERTY_NONE)
        return FAIL(&alteration->error, KAFKA_INVALID_CONFIG, "%.*s is read-only. It shows %s.",
                    SLICE_PRINT(name), property_get(find_by_kafka_name(name))->name);
    if (*id == PROPERTY_NONE)
        return FAIL(&alteration->error, KAFKA_INVALID_CONFIG, "There is no %s property '%.*s'.",
                    property_scope_name(alteration->scope), SLICE_PRINT(name));
    if (alteration->is_named[*id])
        return FAIL(&alteration->error, KAFKA_INVALID_REQUEST,
                    "The request names %.*s more than once.", SLICE_PRINT(name));
    alteration->is_named[*id] = true;
    return property_is_guarded(*id)
               ? request_authorize_superuser(
                     alteration->request,
                     "change the properties of security, the bucket or the REST catalog",
                     &alteration->error)
               : KAFKA_NONE;
}

static enum kafka_error check_operation(enum property_id id, int operation, struct slice value,
                                        struct error *error)
{
    const char *name = property_get(id)->name;
    if (operation < CONFIG_SET || operation > CONFIG_SUBTRACT)
        return FAIL(error, KAFKA_INVALID_REQUEST, "Operation %d on %s is unknown.", operation,
                    name);
    /* DescribeConfigs gives null for such a one that is not set, and tools pass that back. */
    if (operation != CONFIG_DELETE && slice_is_null(value) && !property_get(id)->is_fixed)
        return FAIL(error, KAFKA_INVALID_REQUEST, "%s has a null value.", name);
    if (operation >= CONFIG_APPEND && property_wire_type(id) != WIRE_TYPE_LIST)
        return FAIL(error, KAFKA_INVALID_CONFIG,
                    "%s is not a list, so nothing can be appended or subtracted.", name);
    return KAFKA_NONE;
}

/* For the audit log. Values stay out, since a slip in a name would hide that one is secret. */
#define NAMES_OF(request, configs)                                                                 \
    ({                                                                                             \
        AUTO(writer_free) struct writer list = {0};                                                \
        VECTOR_FOR_EACH (config, configs)                                                          \
            if (request_is_audited(request))                                                       \
                list_write_item(&list, list.size == 0, config->name);                              \
        arena_copy(&(request)->arena, writer_slice(&list));                                        \
    })

static void alteration_begin(struct alteration *alteration, struct request *request, int8_t type,
                             struct slice name, struct slice detail, enum repetition repetition)
{
    request_refresh_image(request);
    *alteration = (struct alteration){
        .request = request,
        .scope = SCOPE_CLUSTER,
        .command = {COMMAND_CONFIGURE_CLUSTER, .name = name, .settings = {alteration->settings}},
    };
    if (type == CONFIGURABLE_TOPIC) {
        alteration->scope = SCOPE_TOPIC;
        alteration->command.kind = COMMAND_CONFIGURE_TOPIC;
    } else if (type == CONFIGURABLE_GROUP) {
        alteration->scope = SCOPE_GROUP;
        alteration->command.kind = COMMAND_CONFIGURE_GROUP;
    }
    alteration->outcome =
        repetition == NAMED_ONCE
            ? authorize_resource(request, ACL_ALTER_CONFIGS, type, name, detail, &alteration->error)
            : FAIL(&alteration->error, KAFKA_INVALID_REQUEST,
                   "The request names this resource more than once.");
    if (alteration->outcome != KAFKA_NONE)
        return;
    alteration->outcome = check_resource(request, type, name, &alteration->error);
    if (type == CONFIGURABLE_TOPIC && name.size == 0)
        alteration->outcome =
            FAIL(&alteration->error, KAFKA_INVALID_REQUEST, "A topic's resource needs a name.");
}

/* Kafka's reassignment tool sets these with --throttle, and deletes them with every --verify. */
static bool is_kafka_throttle(struct slice name)
{
    static const char *const names[] = {
        "leader.replication.throttled.rate",
        "follower.replication.throttled.rate",
        "replica.alter.log.dirs.io.max.bytes.per.second",
    };
    for (size_t number = 0; number < ARRAY_COUNT(names); number++)
        if (slice_equal_string(name, names[number]))
            return true;
    return false;
}

static void alteration_add(struct alteration *alteration, struct slice name, int operation,
                           struct slice value)
{
    if (alteration->outcome == KAFKA_NONE && is_kafka_throttle(name)) {
        if (operation != CONFIG_DELETE)
            alteration->outcome =
                FAIL(&alteration->error, KAFKA_INVALID_CONFIG,
                     "There is no %.*s: raft_learner_recovery_rate throttles all moves.",
                     SLICE_PRINT(name));
        return;
    }
    if (operation == CONFIG_DELETE && alteration->scope != SCOPE_CLUSTER &&
        property_find(alteration->scope, name) == PROPERTY_NONE)
        return;
    enum property_id id = PROPERTY_NONE;
    if (alteration->outcome == KAFKA_NONE)
        alteration->outcome = find_property(alteration, name, &id);
    if (alteration->outcome == KAFKA_NONE)
        alteration->outcome = check_operation(id, operation, value, &alteration->error);
    /* Otherwise the controller judges, since the topic may be newer than this broker's image. */
    if (alteration->outcome == KAFKA_NONE && operation >= CONFIG_APPEND &&
        alteration->command.kind == COMMAND_CONFIGURE_TOPIC)
        alteration->outcome =
            check_topic_is_known(alteration->request, alteration->command.name, &alteration->error);
    if (alteration->outcome != KAFKA_NONE)
        return;
    if (operation == CONFIG_DELETE)
        value = SLICE_NULL;
    else if (operation != CONFIG_SET)
        alteration->outcome = edit_list(alteration, id, operation, &value);
    alteration->settings[alteration->command.settings.count++] = (struct setting){name, value};
}

/* Gives the message for the client. */
static struct slice alteration_end(struct fiber *fiber, struct alteration *alteration,
                                   bool validate_only)
{
    alteration->command.validate_only = validate_only;
    if (alteration->outcome == KAFKA_NONE)
        alteration->outcome = submit_command(fiber, alteration->request, &alteration->command,
                                             &alteration->arena, &alteration->error);
    arena_free(&alteration->arena);
    fiber_yield_if_due(fiber);
    return request_message(alteration->request, alteration->outcome, &alteration->error);
}

void serve_alter_configs(struct fiber *fiber, struct request *request)
{
    const struct alter_configs_request *body = request->body;
    struct alter_configs_response *response = request->response;
    if (!request_may_use(request, body->resources.count * VERDICT_SIZE))
        return;
    const enum repetition *repetitions =
        REPETITIONS(request, &body->resources, item,
                    name_of_kind(request, (uint8_t)item->resource_type, item->resource_name));
    struct alter_configs_response_resource *answer =
        PROTOCOL_ARRAY(&request->arena, &response->responses, body->resources.count);
    VECTOR_FOR_EACH (asked, &body->resources) {
        struct alteration alteration;
        alteration_begin(&alteration, request, asked->resource_type, asked->resource_name,
                         NAMES_OF(request, &asked->configs), *repetitions++);
        /* Replacing one broker's settings must not wipe those of the whole cluster. */
        alteration.command.replaces_settings =
            asked->resource_type != CONFIGURABLE_BROKER || asked->resource_name.size == 0;
        VECTOR_FOR_EACH (config, &asked->configs)
            alteration_add(&alteration, config->name, CONFIG_SET, config->value);
        const struct slice message = alteration_end(fiber, &alteration, body->validate_only);
        *answer++ = (struct alter_configs_response_resource){
            alteration.outcome, message, asked->resource_type, asked->resource_name};
    }
}

void serve_incremental_alter_configs(struct fiber *fiber, struct request *request)
{
    const struct incremental_alter_configs_request *body = request->body;
    struct incremental_alter_configs_response *response = request->response;
    if (!request_may_use(request, body->resources.count * VERDICT_SIZE))
        return;
    const enum repetition *repetitions =
        REPETITIONS(request, &body->resources, item,
                    name_of_kind(request, (uint8_t)item->resource_type, item->resource_name));
    struct incremental_alter_configs_response_resource *answer =
        PROTOCOL_ARRAY(&request->arena, &response->responses, body->resources.count);
    VECTOR_FOR_EACH (asked, &body->resources) {
        struct alteration alteration;
        alteration_begin(&alteration, request, asked->resource_type, asked->resource_name,
                         NAMES_OF(request, &asked->configs), *repetitions++);
        VECTOR_FOR_EACH (config, &asked->configs)
            alteration_add(&alteration, config->name, config->config_operation, config->value);
        const struct slice message = alteration_end(fiber, &alteration, body->validate_only);
        *answer++ = (struct incremental_alter_configs_response_resource){
            alteration.outcome, message, asked->resource_type, asked->resource_name};
    }
}
