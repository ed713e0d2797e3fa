/* The routes for data transforms. */
#include "src/admin/transforms.h"

#include "src/admin/guard.h"
#include "src/config/text.h"
#include "src/security/authorizer.h"

enum {
    DESCRIPTION_MAX_SIZE = 1 << 20
};

const char *const processor_state_names[PROCESSOR_STATE_COUNT] = {
    [PROCESSOR_UNKNOWN] = "unknown",
    [PROCESSOR_RUNNING] = "running",
    [PROCESSOR_INACTIVE] = "inactive",
    [PROCESSOR_ERRORED] = "errored",
};

static bool holds(const struct call *call, enum acl_operation operation, enum resource_type type,
                  struct slice name)
{
    if (!guard_is_enforced(call))
        return true;
    AUTO(grants_free) struct grants grants = {0};
    grants_resolve(&grants, call->image->access, call->image->config, &call->identity,
                   call->request->peer);
    return grants.is_superuser || grants_decide(&grants, operation, type, name).is_allowed;
}

static bool authorize(struct call *call, enum acl_operation operation, enum resource_type type,
                      struct slice name)
{
    call->is_denied = !holds(call, operation, type, name);
    return !call->is_denied ||
           call_refuse(call, 403, "'%s' may not %s the %s '%s'.",
                       text_excerpt(call->identity.name).text, operation_name(operation),
                       resource_type_name(type), text_excerpt(name).text);
}

/* A transform runs with the broker's rights, so whoever shapes it needs those to its topics. */
static bool authorize_shaping(struct call *call, const struct transform *transform)
{
    bool is_allowed = authorize(call, ACL_WRITE, RESOURCE_TRANSFORM, transform->name) &&
                      authorize(call, ACL_READ, RESOURCE_TOPIC, transform->input);
    for (size_t number = 0; number < transform->output_count && is_allowed; number++)
        is_allowed = authorize(call, ACL_WRITE, RESOURCE_TOPIC, transform->outputs[number]);
    return is_allowed;
}

/* Which subjects a module will name cannot be known, so it takes rights to the whole registry. */
static bool authorize_schemas(struct call *call, struct slice module)
{
    const struct config *config = call->image->config;
    if (config_is_set(config, PROPERTY_SCHEMA_REGISTRY_ENABLE_AUTHORIZATION) &&
        !config_boolean(config, PROPERTY_SCHEMA_REGISTRY_ENABLE_AUTHORIZATION))
        return true;
    const struct slice name = SLICE_LITERAL(REGISTRY_RESOURCE_NAME);
    const enum schema_use use = module_schema_use(module);
    return (use < READS_SCHEMAS || authorize(call, ACL_READ, RESOURCE_REGISTRY, name)) &&
           (use < REGISTERS_SCHEMAS || authorize(call, ACL_WRITE, RESOURCE_REGISTRY, name));
}

/* NULL for one that is missing or null. */
static json_t *member(const json_t *object, const char *name)
{
    json_t *value = json_object_get(object, name);
    return json_is_null(value) ? NULL : value;
}

static bool read_string(struct call *call, const json_t *value, const char *what,
                        struct slice *text)
{
    *text = json_slice(value);
    return json_is_string(value) || call_refuse(call, 400, "%s must be a string.", what);
}

static bool read_flag(struct call *call, const char *name, bool *flag)
{
    const json_t *value = member(call->body, name);
    *flag = json_is_true(value);
    return value == NULL || json_is_boolean(value) ||
           call_refuse(call, 400, "\"%s\" must be true or false.", name);
}

static bool read_compression(struct call *call, uint8_t *compression)
{
    const json_t *value = member(call->body, "compression");
    for (*compression = COMPRESSION_NONE; *compression < COMPRESSION_COUNT; ++*compression)
        if (value == NULL || slice_equal_string(json_slice(value), compression_name(*compression)))
            return true;
    return call_refuse(call, 400, "\"compression\" is none, gzip, snappy, lz4 or zstd.");
}

/* Leaves it null without that member. */
static bool read_environment(struct call *call, const char *name, struct slice *environment)
{
    static const char *const known[] = {"key", "value", NULL};
    const json_t *list = member(call->body, name);
    if (list == NULL)
        return true;
    if (!json_is_array(list))
        return call_refuse(call, 400, "\"%s\" must be an array.", name);
    AUTO(writer_free) struct writer text = {0};
    for (size_t number = 0; number < json_array_size(list); number++) {
        json_t *variable = json_array_get(list, number);
        struct slice key;
        struct slice value;
        if (!call_check_members(call, variable, known) ||
            !read_string(call, member(variable, "key"), "A variable's key", &key) ||
            !read_string(call, member(variable, "value"), "A variable's value", &value))
            return false;
        if (memchr(key.data, '=', key.size) != NULL)
            return call_refuse(call, 400, "A variable's key cannot hold an equals sign.");
        write_format(&text, "%.*s=%.*s", SLICE_PRINT(key), SLICE_PRINT(value));
        write_u8(&text, '\0');
    }
    *environment = arena_copy(&call->arena, writer_slice(&text));
    return true;
}

static bool read_outputs(struct call *call, struct transform *transform)
{
    const json_t *list = member(call->body, "output_topics");
    if (json_array_size(list) == 0 || json_array_size(list) > TRANSFORM_OUTPUTS_MAX)
        return call_refuse(call, 400, "\"output_topics\" must list from 1 to %d topics.",
                           TRANSFORM_OUTPUTS_MAX);
    transform->output_count = json_array_size(list);
    for (size_t number = 0; number < transform->output_count; number++)
        if (!read_string(call, json_array_get(list, number), "An output topic",
                         &transform->outputs[number]))
            return false;
    return true;
}

static bool read_start(struct call *call, struct deployment *deployment)
{
    static const char *const known[] = {"format", "value", NULL};
    static const char *const formats[] = {[START_FROM_END] = "from_end",
                                          [START_FROM_START] = "from_start",
                                          [START_AT_TIME] = "timestamp",
                                          NULL};
    json_t *offset = member(call->body, "offset");
    if (offset == NULL || !call_check_members(call, offset, known))
        return offset == NULL;
    const int format = text_find_any_case(json_slice(member(offset, "format")), formats);
    const json_t *value = member(offset, "value");
    if (format < 0 || !json_is_integer(value) || json_integer_value(value) < 0)
        return call_refuse(call, 400,
                           "\"offset\" needs a format (from_start, from_end or timestamp), and a "
                           "value from 0 on.");
    deployment->start = (enum start_kind)format;
    deployment->start_value = json_integer_value(value);
    return true;
}

/* Of the JSON object with which the text begins. */
static size_t object_size(struct slice text)
{
    size_t depth = 0;
    for (size_t place = 0; (place = json_skip_strings(text, place)) < text.size; place++) {
        depth += text.data[place] == '{';
        if (text.data[place] == '}' && depth-- <= 1)
            return place + 1;
    }
    return text.size;
}

/* Variables may be secrets, so the audit log gets only the rest. */
static void note_for_audit(struct call *call, const char *secret)
{
    json_t *shown = json_deep_copy(call->body);
    json_object_del(shown, secret);
    json_write(&call->detail, shown, JSON_COMPACT);
}

static bool read_deployment(struct call *call, struct deployment *deployment)
{
    static const char *const known[] = {"name",         "input_topic", "output_topics",
                                        "environment",  "compression", "offset",
                                        "exactly_once", NULL};
    const struct slice body = call->request->body;
    const size_t size = object_size(slice_make(body.data, MIN(body.size, DESCRIPTION_MAX_SIZE)));
    struct transform *transform = &deployment->transform;
    if (!call_read_json(call, slice_make(body.data, size), JSON_OBJECT) ||
        !call_check_members(call, call->body, known))
        return false;
    note_for_audit(call, "environment");
    deployment->module = slice_make(body.data + size, body.size - size);
    /* Some encoders end an object with a line feed. */
    (void)text_remove_prefix(&deployment->module, "\n");
    return read_string(call, member(call->body, "name"), "\"name\"", &transform->name) &&
           read_string(call, member(call->body, "input_topic"), "\"input_topic\"",
                       &transform->input) &&
           read_outputs(call, transform) &&
           read_environment(call, "environment", &transform->environment) &&
           read_compression(call, &transform->compression) && read_start(call, deployment) &&
           read_flag(call, "exactly_once", &transform->is_exactly_once);
}

static void post_deployment(struct call *call)
{
    struct deployment deployment = {0};
    struct error error;
    if (!config_boolean(call->image->config, PROPERTY_DATA_TRANSFORMS_ENABLED) &&
        !(call_catch_up(call) &&
          (config_boolean(call->image->config, PROPERTY_DATA_TRANSFORMS_ENABLED) ||
           call_refuse(call, 400, "Transforms are off. Set data_transforms_enabled to true."))))
        return;
    if (read_deployment(call, &deployment) && authorize_shaping(call, &deployment.transform) &&
        authorize_schemas(call, deployment.module))
        call_expect(call,
                    transforms_deploy(call->fiber, call->services->shards[0]->transforms,
                                      &deployment, &error),
                    &error);
}

static json_t *describe_environment(struct slice environment)
{
    json_t *list = json_array();
    while (environment.size > 0) {
        struct slice value = text_split(&environment, '\0');
        const struct slice key = text_split(&value, '=');
        json_array_append_new(
            list, json_pack("{so so}", "key", json_text(key), "value", json_text(value)));
    }
    return list;
}

static json_t *describe_processors(struct call *call, const struct transform *transform)
{
    json_t *list = json_array();
    const struct topic *input = image_find_topic(call->image, transform->input);
    if (input == NULL)
        return list;
    AUTO(arena_free) struct arena arena = {0};
    const struct processor_status *status =
        transforms_survey(call->fiber, call->cluster, transform, input, &arena);
    for (int32_t index = 0; index < input->partition_count; index++, status++) {
        json_t *entry =
            json_pack("{si si ss sI}", "node_id", status->node, "partition", index, "status",
                      processor_state_names[status->state], "lag", (json_int_t)status->lag);
        if (status->reason.size > 0)
            json_object_set_new(entry, "reason", json_text(status->reason));
        json_array_append_new(list, entry);
        fiber_yield_if_due(call->fiber);
    }
    return list;
}

static json_t *describe(struct call *call, const struct transform *transform)
{
    json_t *outputs = json_array();
    for (size_t number = 0; number < transform->output_count; number++)
        json_array_append_new(outputs, json_text(transform->outputs[number]));
    return json_pack("{so so so so ss sb sb so so}", "name", json_text(transform->name),
                     "input_topic", json_text(transform->input), "output_topics", outputs,
                     "environment", describe_environment(transform->environment), "compression",
                     compression_name(transform->compression), "exactly_once",
                     transform->is_exactly_once, "is_paused", transform->is_paused, "group",
                     json_text(transform->group_id), "status",
                     describe_processors(call, transform));
}

static void get_transforms(struct call *call)
{
    VECTOR_FOR_EACH (transform, &call->image->transforms)
        if (holds(call, ACL_DESCRIBE, RESOURCE_TRANSFORM, (*transform)->name))
            call_add_item(call, describe(call, *transform));
    call_end_items(call);
}

static void delete_transform(struct call *call)
{
    const struct slice name = call_parameter(call, 0);
    if (authorize(call, ACL_DELETE, RESOURCE_TRANSFORM, name))
        call_submit(call, (struct command){COMMAND_DELETE_TRANSFORM, .name = name});
}

static void put_metadata(struct call *call)
{
    static const char *const known[] = {"is_paused", "env", "compression", NULL};
    const struct slice name = call_parameter(call, 0);
    struct transform_change change = {0};
    if (!authorize(call, ACL_WRITE, RESOURCE_TRANSFORM, name) ||
        !call_read_body(call, JSON_OBJECT) || !call_check_members(call, call->body, known))
        return;
    note_for_audit(call, "env");
    if (!read_flag(call, "is_paused", &change.is_paused) ||
        !read_compression(call, &change.compression) ||
        !read_environment(call, "env", &change.environment) || !call_catch_up(call))
        return;
    const struct transform *transform = image_find_transform(call->image, name);
    if (transform != NULL && !slice_is_null(change.environment) &&
        !authorize_shaping(call, transform))
        return;
    change.sets_paused = member(call->body, "is_paused") != NULL;
    change.sets_compression = member(call->body, "compression") != NULL;
    AUTO(writer_free) struct writer encoded = {0};
    transform_change_encode(&change, &encoded);
    call_submit(call, (struct command){COMMAND_ALTER_TRANSFORM, .name = name,
                                       .changes = writer_slice(&encoded)});
}

static const struct admin_route routes[] = {
    {"POST", "/v1/transform/deploy", post_deployment, RIGHT_DEPLOYER, AUDIT_CREATE},
    {"GET", "/v1/transform/", get_transforms, RIGHT_USER, AUDIT_READ},
    {"DELETE", "/v1/transform/{name}", delete_transform, RIGHT_DEPLOYER, AUDIT_DELETE},
    {"PUT", "/v1/transform/{name}/meta", put_metadata, RIGHT_DEPLOYER, AUDIT_UPDATE},
};

const struct admin_routes transform_routes = {routes, ARRAY_COUNT(routes)};
