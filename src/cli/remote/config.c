/* weir cluster config. */
#include "src/cli/remote/admin.h"
#include "src/config/load.h"
#include "src/config/text.h"

static void get(struct invocation *invocation)
{
    const struct slice key = invocation->operands.items[0];
    const json_t *values = admin_call(invocation, "GET", NULL, "/v1/cluster_config?key=%s",
                                      url_escape(invocation, key));
    output(invocation, json_incref(json_object_get(values, (const char *)key.data)));
}

static void list(struct invocation *invocation)
{
    json_t *values = admin_call(invocation, "GET", NULL, "/v1/cluster_config?include_defaults=%s",
                                flag_is_given(invocation, "changed") ? "false" : "true");
    json_t *rows = json_array();
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (values, key, value)
        json_array_append_new(rows, json_pack("{ss sO}", "key", key, "value", value));
    output(invocation, output_sorted(rows));
}

static void change(struct invocation *invocation, const char *how, json_t *what)
{
    output(invocation,
           admin_call(invocation, "PUT", json_pack("{so}", how, what), "/v1/cluster_config"));
}

/* A list in brackets is read as `weir start --set` reads it. As it is, they would be part of a
 * name. */
static json_t *value_of(struct pair pair)
{
    const enum property_id id = property_find(SCOPE_CLUSTER, pair.key);
    const bool is_list = id != PROPERTY_NONE && (property_get(id)->type == TYPE_STRINGS ||
                                                 property_get(id)->type == TYPE_CHOICES);
    const struct slice value = text_trim(pair.value);
    if (!is_list || value.size < 2 || value.data[0] != '[' || value.data[value.size - 1] != ']')
        return json_text(pair.value);
    struct config *config = config_create();
    AUTO(writer_free) struct writer text = {0};
    AUTO(writer_free) struct writer warnings = {0};
    struct error error;
    write_format(&text, "%.*s=%.*s", SLICE_PRINT(pair.key), SLICE_PRINT(value));
    if (config_assign(config, writer_slice(&text), &warnings, &error) != STATUS_OK)
        give_up("%s", error.message);
    text.size = 0;
    config_format(config, id, &text);
    config_destroy(config);
    return json_text(writer_slice(&text));
}

static void set(struct invocation *invocation)
{
    const struct slice *operands = invocation->operands.items;
    const bool is_apart =
        invocation->operands.count == 2 && memchr(operands[0].data, '=', operands[0].size) == NULL;
    json_t *values = json_object();
    for (size_t number = 0; number < invocation->operands.count - is_apart; number++) {
        const struct pair pair = is_apart ? (struct pair){operands[0], operands[1]}
                                          : parse_pair(invocation, operands[number], '=');
        json_object_set_new(values, json_string_value(json_text(pair.key)), value_of(pair));
    }
    change(invocation, "upsert", values);
}

static void reset(struct invocation *invocation)
{
    json_t *keys = json_array();
    VECTOR_FOR_EACH (key, &invocation->operands)
        json_array_append_new(keys, json_text(*key));
    change(invocation, "remove", keys);
}

static void show_status(struct invocation *invocation)
{
    output(invocation, COLUMNS(admin_call(invocation, "GET", NULL, "/v1/cluster_config/status"),
                               "node_id", "config_version", "restart"));
}

const struct verb config_verbs[] = {
    {"cluster config get", "KEY", "Shows a cluster property.", "log_retention_ms", get},
    {"cluster config list", "", "Shows them all.", "--changed", list,
     FLAGS({"changed", 0, NULL, "only those that were set"})},
    {"cluster config set", "KEY=VALUE...",
     "Changes cluster properties, all or none. A list is a,b or '[a, b]'.",
     "enable_rack_awareness=true", set},
    {"cluster config reset", "KEY...", "Takes them back to their defaults.", "log_retention_ms",
     reset},
    {"cluster config status", "", "Shows which version of them each broker has.", "", show_status},
    {0},
};
