/* Properties and log levels. */
#include "src/admin/call.h"
#include "src/config/list.h"
#include "src/config/text.h"

#define USUAL_LOG_EXPIRY_SECONDS 600

static json_t *describe_choices(const struct property *property, int64_t bits)
{
    json_t *choices = json_array();
    for (size_t number = 0; property->choices[number] != NULL; number++)
        if (bits >> number & 1)
            json_array_append_new(choices, json_string(property->choices[number]));
    return choices;
}

static json_t *describe_strings(const char *strings)
{
    json_t *items = json_array();
    STRINGS_FOR_EACH (item, strings)
        json_array_append_new(items, json_text(slice_from_string(item)));
    return items;
}

/* log_cleanup_policy has several choices too, but is known as one text. */
static bool is_array(enum property_id id)
{
    const enum property_type type = property_get(id)->type;
    return type == TYPE_STRINGS || (type == TYPE_CHOICES && id != PROPERTY_LOG_CLEANUP_POLICY);
}

static json_t *describe_value(const struct config *config, enum property_id id)
{
    const struct property *property = property_get(id);
    if (!config_has_value(config, id))
        return json_null();
    if (property->is_secret)
        return json_string(PROPERTY_HIDDEN);
    if (property->type == TYPE_BOOLEAN)
        return json_boolean(config_boolean(config, id));
    if (property->type == TYPE_INTEGER || property->type == TYPE_SIZE)
        return json_integer(config_integer(config, id));
    if (property->type == TYPE_RATIO)
        return json_real((double)config_integer(config, id) / RATIO_ONE);
    if (is_array(id))
        return property->type == TYPE_STRINGS
                   ? describe_strings(config_strings(config, id))
                   : describe_choices(property, config_integer(config, id));
    AUTO(writer_free) struct writer text = {0};
    config_format(config, id, &text);
    return json_text(writer_slice(&text));
}

static void get_cluster_config(struct call *call)
{
    const struct config *config = call->image->config;
    const struct slice key = call_query(call, "key");
    const bool with_defaults = call_query_flag(call, "include_defaults", true);
    const enum property_id only = property_find(SCOPE_CLUSTER, key);
    if (!slice_is_null(key) && only == PROPERTY_NONE) {
        /* For its message, which suggests a name. */
        struct error error;
        if (config_set_named(NULL, SCOPE_CLUSTER, key, SLICE_NULL, &error) != STATUS_OK)
            (void)call_refuse(call, 400, "%s", error.message);
        return;
    }
    json_t *values = json_object();
    PROPERTY_FOR_EACH (id, SCOPE_CLUSTER)
        if (only != PROPERTY_NONE ? id == only : with_defaults || config_is_set(config, id))
            json_object_set_new(values, property_get(id)->name, describe_value(config, id));
    call_reply(call, values);
}

static void get_node_config(struct call *call)
{
    json_t *values = json_object();
    PROPERTY_FOR_EACH (id, SCOPE_NODE)
        json_object_set_new(values, property_get(id)->name,
                            describe_value(call->services->shards[0]->node_config, id));
    json_object_set_new(values, "node_id", json_integer(call->cluster->node_id));
    call_reply(call, values);
}

static void write_scalar(struct writer *text, const json_t *value)
{
    if (json_is_string(value))
        write_bytes(text, json_slice(value));
    else if (json_is_real(value))
        write_format(text, "%.15g", json_real_value(value));
    else
        json_write(text, json_deep_copy(value), JSON_COMPACT);
}

/* Null lifts a limit, and takes any other property back to its default. */
static struct slice text_of(struct call *call, struct slice name, const json_t *value)
{
    const enum property_id id = property_find(SCOPE_CLUSTER, name);
    if (json_is_null(value))
        return id != PROPERTY_NONE && property_get(id)->may_be_unlimited ? SLICE_LITERAL("-1")
                                                                         : SLICE_NULL;
    AUTO(writer_free) struct writer text = {0};
    for (size_t number = 0; number < json_array_size(value); number++) {
        AUTO(writer_free) struct writer item = {0};
        write_scalar(&item, json_array_get(value, number));
        list_write_item(&text, number == 0, writer_slice(&item));
    }
    if (!json_is_array(value))
        write_scalar(&text, value);
    return arena_copy(&call->arena, writer_slice(&text));
}

/* What was read from here may be sent back, and must then leave a secret as it is. */
static bool is_hidden_secret(struct slice name, const json_t *value)
{
    const enum property_id id = property_find(SCOPE_CLUSTER, name);
    return id != PROPERTY_NONE && property_get(id)->is_secret &&
           slice_equal_string(json_slice(value), PROPERTY_HIDDEN);
}

/* An unknown name may be a slip for a secret's. */
static void note_settings(struct call *call, const struct command *command)
{
    VECTOR_FOR_EACH (setting, &command->settings) {
        const enum property_id id = property_find(SCOPE_CLUSTER, setting->name);
        const bool is_hidden = id == PROPERTY_NONE || property_get(id)->is_secret;
        const struct slice value = slice_is_null(setting->value) ? SLICE_LITERAL("(default)")
                                   : is_hidden                   ? SLICE_LITERAL(PROPERTY_HIDDEN)
                                                                 : setting->value;
        write_format(&call->detail, "%s%.*s=%.*s", call->detail.size > 0 ? "; " : "",
                     SLICE_PRINT(setting->name), SLICE_PRINT(value));
    }
}

static bool has_no_administrator(const struct config *config)
{
    return config_boolean(config, PROPERTY_ADMIN_API_REQUIRE_AUTH) &&
           *config_strings(config, PROPERTY_SUPERUSERS) == '\0';
}

static bool keeps_an_administrator(struct call *call, const struct command *command)
{
    struct config *trial = config_clone(call->image->config);
    bool is_valid = true;
    VECTOR_FOR_EACH (setting, &command->settings) {
        const enum property_id id = property_find(SCOPE_CLUSTER, setting->name);
        if (id != PROPERTY_NONE && slice_is_null(setting->value))
            config_unset(trial, id);
        else
            is_valid &=
                id != PROPERTY_NONE && config_set(trial, id, setting->value, NULL) == STATUS_OK;
    }
    const bool locks_out = is_valid && has_no_administrator(trial);
    config_destroy(trial);
    return !locks_out ||
           call_refuse(
               call, 400,
               "With admin_api_require_auth and no superusers, nobody could use this API again.");
}

static bool is_audit_property(struct slice name)
{
    return text_remove_prefix(&name, "audit_");
}

static bool changes_only_audit(const struct call *call)
{
    json_t *body = json_parse(call->request->body, JSON_REJECT_DUPLICATES, NULL);
    json_t *upserts = json_object_get(body, "upsert");
    const json_t *removals = json_object_get(body, "remove");
    bool holds = true;
    for (void *entry = json_object_iter(upserts); entry != NULL;
         entry = json_object_iter_next(upserts, entry))
        holds &= is_audit_property(slice_from_string(json_object_iter_key(entry)));
    for (size_t number = 0; number < json_array_size(removals); number++)
        holds &= is_audit_property(json_slice(json_array_get(removals, number)));
    json_decref(body);
    return holds;
}

static void put_cluster_config(struct call *call)
{
    if (!call_read_body(call, JSON_OBJECT))
        return;
    json_t *upserts = json_object_get(call->body, "upsert");
    const json_t *removals = json_object_get(call->body, "remove");
    const size_t known_count = (upserts != NULL) + (removals != NULL);
    if (json_object_size(call->body) != known_count ||
        !(upserts == NULL || json_is_object(upserts) || json_is_null(upserts)) ||
        !(removals == NULL || json_is_array(removals) || json_is_null(removals))) {
        (void)call_refuse(call, 400,
                          "The body takes an object \"upsert\" and an array \"remove\".");
        return;
    }
    struct setting *settings = ARENA_ARRAY(&call->arena, struct setting,
                                           json_object_size(upserts) + json_array_size(removals));
    size_t count = 0;
    for (void *entry = json_object_iter(upserts); entry != NULL;
         entry = json_object_iter_next(upserts, entry)) {
        const struct slice name = slice_from_string(json_object_iter_key(entry));
        const json_t *value = json_object_iter_value(entry);
        if (!is_hidden_secret(name, value))
            settings[count++] = (struct setting){name, text_of(call, name, value)};
    }
    for (size_t number = 0; number < json_array_size(removals); number++)
        settings[count++] =
            (struct setting){json_slice(json_array_get(removals, number)), SLICE_NULL};
    struct command command = {COMMAND_CONFIGURE_CLUSTER, .settings = {settings, count}};
    if (call->request->query.size > 0 && slice_is_null(call_query(call, "dry_run"))) {
        (void)call_refuse(call, 400, "The query takes only dry_run, which is true or false.");
        return;
    }
    if (!call_read_flag(call, "dry_run", &command.validate_only))
        return;
    note_settings(call, &command);
    if (call_catch_up(call) && keeps_an_administrator(call, &command) && call_submit(call, command))
        call_reply(call, json_pack("{sI}", "config_version",
                                   (json_int_t)call->cluster->image->config_index));
}

/* Every cluster property takes effect at once, and none is stored unless it is valid. */
static void get_status(struct call *call)
{
    VECTOR_FOR_EACH (broker, &call->image->brokers)
        call_add_item(call,
                      json_pack("{si sb sI s[] s[]}", "node_id", broker->id, "restart", false,
                                "config_version",
                                (json_int_t)cluster_node_report(call->cluster, broker).config_index,
                                "invalid", "unknown"));
    call_end_items(call);
}

static json_t *describe_property(enum property_id id)
{
    static const char *const types[] = {[TYPE_BOOLEAN] = "boolean",
                                        [TYPE_INTEGER] = "integer",
                                        [TYPE_SIZE] = "integer",
                                        [TYPE_RATIO] = "number"};
    const struct property *property = property_get(id);
    json_t *schema = json_pack(
        "{ss ss sb sb sb ss}", "type",
        property->type < ARRAY_COUNT(types) ? types[property->type] : "string", "description",
        property->help, "nullable", property->when_unset != NULL || property->may_be_unlimited,
        "needs_restart", false, "is_secret", property->is_secret, "visibility", "user");
    if (is_array(id)) {
        json_object_set_new(schema, "type", json_string("array"));
        json_object_set_new(schema, "items", json_pack("{ss}", "type", "string"));
    }
    if (property->type == TYPE_CHOICE)
        json_object_set_new(schema, "enum_values", describe_choices(property, -1));
    if (property->type == TYPE_SIZE)
        json_object_set_new(schema, "units", json_string("bytes"));
    return schema;
}

static void get_schema(struct call *call)
{
    json_t *properties = json_object();
    PROPERTY_FOR_EACH (id, SCOPE_CLUSTER)
        json_object_set_new(properties, property_get(id)->name, describe_property(id));
    call_reply(call, json_pack("{so}", "properties", properties));
}

static const char *const loggers[] = {
    "admin",   "audit",  "catalog",  "cloudtopics", "config",   "controller", "groups",
    "iceberg", "kafka",  "main",     "net",         "node",     "objstore",   "partition",
    "proxy",   "raft",   "registry", "rpc",         "security", "shadow",     "shares",
    "storage", "tiered", "tls",      "transform",   "txn",      NULL};

static const char *level_name(enum log_level level)
{
    return property_get(PROPERTY_LOG_LEVEL)->choices[level];
}

static void get_loggers(struct call *call)
{
    for (const char *const *name = loggers; *name != NULL; name++)
        call_add_item(call, json_pack("{ss ss}", "name", *name, "level",
                                      level_name(shard_log_level(call->cluster->shard, *name))));
    call_end_items(call);
}

static void set_level_here(struct fiber *fiber, void *logger)
{
    shard_set_log_level(fiber_shard(fiber), *(const struct logger *)logger);
}

static void put_log_level(struct call *call)
{
    const struct slice name = call->request->parameters[0];
    const struct slice level_text = call_query(call, "level");
    const struct slice expiry = call_query(call, "expires");
    const int logger = text_find_any_case(name, loggers);
    const int level =
        text_equal_any_case(level_text, "trace")
            ? LOG_DEBUG
            : text_find_any_case(level_text, property_get(PROPERTY_LOG_LEVEL)->choices);
    int32_t seconds = USUAL_LOG_EXPIRY_SECONDS;
    if (logger < 0) {
        (void)call_refuse(call, 400, "There is no logger '%s'; see /v1/loggers.",
                          text_excerpt(name).text);
    } else if (level < 0) {
        (void)call_refuse(call, 400, "level must be error, warn, info, debug or trace.");
    } else if (slice_is_null(expiry) || call_parse_id(call, expiry, "second", &seconds)) {
        const struct shard *shard = call->cluster->shard;
        const enum log_level previous = shard_log_level(shard, loggers[logger]);
        struct logger wanted = {loggers[logger], (enum log_level)level,
                                seconds > 0 ? shard->now + seconds * SECOND : TIME_NEVER};
        fiber_call_all(call->fiber, set_level_here, &wanted);
        call_reply(call, json_pack("{ss ss ss si}", "name", wanted.name, "previous_level",
                                   level_name(previous), "new_level", level_name(wanted.level),
                                   "expiration", seconds));
    }
}

static const struct admin_route routes[] = {
    {"GET", "/v1/cluster_config", get_cluster_config, RIGHT_SUPERUSER, AUDIT_READ},
    {"PUT", "/v1/cluster_config", put_cluster_config, RIGHT_SUPERUSER, AUDIT_UPDATE,
     .mends_audit = changes_only_audit},
    {"GET", "/v1/cluster_config/status", get_status, RIGHT_USER, AUDIT_READ},
    {"GET", "/v1/cluster_config/schema", get_schema, RIGHT_USER, AUDIT_READ},
    {"GET", "/v1/node_config", get_node_config, RIGHT_OBSERVER, AUDIT_READ},
    {"GET", "/v1/loggers", get_loggers, RIGHT_OBSERVER, AUDIT_READ},
    {"PUT", "/v1/config/log_level/{name}", put_log_level, RIGHT_SUPERUSER, AUDIT_UPDATE},
};

const struct admin_routes config_routes = {routes, ARRAY_COUNT(routes)};
