#include "src/config/config.h"

#include <inttypes.h>

#include "src/base/check.h"
#include "src/base/vector.h"
#include "src/config/endpoint.h"
#include "src/config/list.h"
#include "src/config/text.h"
#include "src/config/tls_setting.h"

struct value {
    int64_t integer;
    struct slice bytes; /* owned: a string, several, or an array of endpoints or TLS settings */
};

/* Values are packed, since most topics set few or none. */
struct config {
    uint16_t slots[PROPERTY_COUNT]; /* an index into `values` plus one, or 0 when not set */
    VECTOR(struct value) values;
};

struct config *config_create(void)
{
    return NEW(struct config);
}

struct config *config_clone(const struct config *config)
{
    struct config *clone = config_create();
    if (config == NULL)
        return clone;
    memcpy(clone->slots, config->slots, sizeof clone->slots);
    VECTOR_FOR_EACH (value, &config->values)
        VECTOR_PUSH(&clone->values, (struct value){value->integer, slice_clone(value->bytes)});
    return clone;
}

void config_destroy(struct config *config)
{
    if (config == NULL)
        return;
    VECTOR_FOR_EACH (value, &config->values)
        slice_free(&value->bytes);
    VECTOR_FREE(&config->values);
    memory_free(config);
}

static bool parse_number(const struct property *property, struct slice text, int64_t *number)
{
    if (!(property->type == TYPE_SIZE ? text_parse_size : text_parse_integer)(text, number))
        return false;
    return (*number >= property->minimum && *number <= property->maximum) ||
           (*number == PROPERTY_UNLIMITED && property->may_be_unlimited);
}

static bool parse_choices(const struct property *property, struct slice text, int64_t *bits)
{
    if (text_trim(text).size == 0)
        return !slice_is_null(text);
    do {
        const int index = text_find_any_case(text_trim(text_split(&text, ',')), property->choices);
        if (index < 0)
            return false;
        *bits |= (int64_t)1 << index;
    } while (!slice_is_null(text));
    return true;
}

static bool parse_string(const struct property *property, struct slice text, struct slice *string)
{
    if (text.size < (size_t)property->minimum || text.size > (size_t)property->maximum)
        return false;
    for (size_t index = 0; index < text.size; index++)
        if (text.data[index] < ' ')
            return false;
    if (property->has_form != NULL && !property->has_form(text))
        return false;
    *string = slice_clone(text);
    return true;
}

static bool parse_strings(const struct property *property, struct slice text, struct slice *strings)
{
    AUTO(writer_free) struct writer packed = {0};
    const bool parsed = !slice_is_null(text) && list_parse(text, &packed) &&
                        packed.size <= (size_t)property->maximum;
    if (parsed)
        *strings = slice_clone(writer_slice(&packed));
    return parsed;
}

static bool parse_tls(struct slice text, struct slice *array, struct error *reason)
{
    AUTO(writer_free) struct writer settings = {0};
    const bool parsed = tls_settings_parse(text, &settings, reason) == STATUS_OK;
    if (parsed)
        *array = slice_clone(writer_slice(&settings));
    return parsed;
}

static bool parse_addresses(const struct property *property, struct slice text, struct slice *array,
                            struct error *reason)
{
    struct endpoint_vector endpoints = {0};
    const bool parsed = endpoints_parse(property, text, &endpoints, reason) == STATUS_OK;
    if (parsed)
        *array =
            slice_clone(slice_make(endpoints.items, endpoints.count * sizeof(struct endpoint)));
    VECTOR_FREE(&endpoints);
    return parsed;
}

/* Sets `reason` where the accepted values alone would not explain a failure. */
static bool parse_value(const struct property *property, struct slice text, struct value *value,
                        struct error *reason)
{
    switch (property->type) {
    case TYPE_BOOLEAN: {
        bool truth = false;
        const bool parsed = text_parse_boolean(text_trim(text), &truth);
        value->integer = truth;
        return parsed;
    }
    case TYPE_INTEGER:
    case TYPE_SIZE:
        return parse_number(property, text_trim(text), &value->integer);
    case TYPE_RATIO:
        return text_parse_ratio(text_trim(text), RATIO_ONE, &value->integer);
    case TYPE_CHOICE:
        value->integer = text_find_any_case(text_trim(text), property->choices);
        return value->integer >= 0;
    case TYPE_CHOICES:
        return parse_choices(property, text, &value->integer);
    case TYPE_STRING:
        return parse_string(property, text, &value->bytes);
    case TYPE_STRINGS:
        return parse_strings(property, text, &value->bytes);
    case TYPE_TLS:
        return parse_tls(text, &value->bytes, reason);
    case TYPE_ADDRESS:
    case TYPE_ADDRESSES:
    case TYPE_LISTENERS:
        return parse_addresses(property, text_trim(text), &value->bytes, reason);
    }
    UNREACHABLE();
}

enum status config_set(struct config *config, enum property_id id, struct slice text,
                       struct error *error)
{
    const struct property *property = property_get(id);
    struct value value = {0};
    struct error reason = {0};
    if (!parse_value(property, text, &value, &reason)) {
        AUTO(writer_free) struct writer accepted = {0};
        property_describe_values(id, &accepted);
        return FAIL(error, STATUS_INVALID, "%s cannot be '%s'%s%s; it takes %.*s", property->name,
                    property->is_secret ? PROPERTY_HIDDEN : text_excerpt(text).text,
                    reason.message[0] != '\0' ? ": " : "", reason.message,
                    SLICE_PRINT(writer_slice(&accepted)));
    }
    config_unset(config, id);
    VECTOR_PUSH(&config->values, value);
    config->slots[id] = (uint16_t)config->values.count;
    return STATUS_OK;
}

enum status config_set_named(struct config *config, enum property_scope scope, struct slice name,
                             struct slice text, struct error *error)
{
    const enum property_id found = property_find(scope, name);
    if (found != PROPERTY_NONE)
        return config_set(config, found, text, error);
    struct suggestion suggestion = {name};
    PROPERTY_FOR_EACH (id, scope)
        suggestion_consider(&suggestion, property_get(id)->name);
    const char *kind = property_scope_name(scope);
    if (suggestion.best == NULL)
        return FAIL(error, STATUS_NOT_FOUND, "this version has no %s property '%s'", kind,
                    text_excerpt(name).text);
    return FAIL(error, STATUS_NOT_FOUND, "this version has no %s property '%s'; did you mean %s?",
                kind, text_excerpt(name).text, suggestion.best);
}

void config_unset(struct config *config, enum property_id id)
{
    const uint16_t slot = config->slots[id];
    if (slot == 0)
        return;
    slice_free(&config->values.items[slot - 1].bytes);
    VECTOR_REMOVE(&config->values, slot - 1, 1);
    config->slots[id] = 0;
    for (size_t other = 0; other < PROPERTY_COUNT; other++)
        config->slots[other] -= config->slots[other] > slot;
}

static const struct value *find_value(const struct config *config, enum property_id id)
{
    return config_is_set(config, id) ? &config->values.items[config->slots[id] - 1] : NULL;
}

bool config_is_set(const struct config *config, enum property_id id)
{
    return config != NULL && config->slots[id] != 0;
}

bool config_is_empty(const struct config *config)
{
    return config == NULL || config->values.count == 0;
}

bool config_has_value(const struct config *config, enum property_id id)
{
    return config_is_set(config, id) || property_get(id)->when_unset == NULL;
}

int64_t config_integer(const struct config *config, enum property_id id)
{
    const struct property *property = property_get(id);
    CHECK(property->type < TYPE_STRING);
    const struct value *value = find_value(config, id);
    if (value != NULL)
        return value->integer;
    if (property->fallback != PROPERTY_NONE)
        property = property_get(property->fallback);
    return property->default_integer;
}

bool config_boolean(const struct config *config, enum property_id id)
{
    CHECK(property_get(id)->type == TYPE_BOOLEAN);
    return config_integer(config, id) != 0;
}

const char *config_string(const struct config *config, enum property_id id)
{
    const struct property *property = property_get(id);
    CHECK(property->type == TYPE_STRING);
    const struct value *value = find_value(config, id);
    if (property->fallback != PROPERTY_NONE)
        property = property_get(property->fallback);
    return value != NULL ? (const char *)value->bytes.data : property->default_string;
}

const char *config_strings(const struct config *config, enum property_id id)
{
    const struct property *property = property_get(id);
    CHECK(property->type == TYPE_STRINGS);
    const struct value *value = find_value(config, id);
    if (value != NULL)
        return (const char *)value->bytes.data;
    return property->default_string != NULL ? property->default_string : "";
}

bool config_lists(const struct config *config, enum property_id id, struct slice text)
{
    STRINGS_FOR_EACH (item, config_strings(config, id))
        if (slice_equal_string(text, item))
            return true;
    return false;
}

struct tls_settings config_tls_settings(const struct config *config, enum property_id id)
{
    CHECK(property_get(id)->type == TYPE_TLS);
    const struct value *value = find_value(config, id);
    if (value == NULL)
        return (struct tls_settings){0};
    return (struct tls_settings){(const struct tls_setting *)value->bytes.data,
                                 value->bytes.size / sizeof(struct tls_setting)};
}

struct endpoints config_endpoints(const struct config *config, enum property_id id)
{
    const struct property *property = property_get(id);
    CHECK(property->type >= TYPE_ADDRESS);
    const struct value *value = find_value(config, id);
    if (value != NULL)
        return (struct endpoints){(const struct endpoint *)value->bytes.data,
                                  value->bytes.size / sizeof(struct endpoint)};
    return (struct endpoints){property->default_endpoint, property->when_unset == NULL};
}

static void format_choices(const struct property *property, int64_t bits, struct writer *text)
{
    const char *separator = "";
    for (int index = 0; property->choices[index] != NULL; index++) {
        if ((bits >> index & 1) != 0) {
            write_format(text, "%s%s", separator, property->choices[index]);
            separator = ",";
        }
    }
}

static void format_endpoints(struct endpoints endpoints, struct writer *text)
{
    for (size_t index = 0; index < endpoints.count; index++) {
        if (index > 0)
            write_u8(text, ',');
        endpoint_format(&endpoints.items[index], text);
    }
}

static void format_strings(const char *strings, struct writer *text)
{
    STRINGS_FOR_EACH (item, strings)
        list_write_item(text, item == strings, slice_from_string(item));
}

void config_format(const struct config *config, enum property_id id, struct writer *text)
{
    const struct property *property = property_get(id);
    if (!config_has_value(config, id))
        return;
    switch (property->type) {
    case TYPE_BOOLEAN:
        write_format(text, "%s", config_boolean(config, id) ? "true" : "false");
        break;
    case TYPE_INTEGER:
    case TYPE_SIZE:
        write_format(text, "%" PRId64, config_integer(config, id));
        break;
    case TYPE_RATIO:
        text_format_ratio(config_integer(config, id), RATIO_ONE, text);
        break;
    case TYPE_CHOICE:
        write_format(text, "%s", property->choices[config_integer(config, id)]);
        break;
    case TYPE_CHOICES:
        format_choices(property, config_integer(config, id), text);
        break;
    case TYPE_STRING:
        write_format(text, "%s", config_string(config, id));
        break;
    case TYPE_STRINGS:
        format_strings(config_strings(config, id), text);
        break;
    case TYPE_TLS:
        tls_settings_format(config_tls_settings(config, id), text);
        break;
    case TYPE_ADDRESS:
    case TYPE_ADDRESSES:
    case TYPE_LISTENERS:
        format_endpoints(config_endpoints(config, id), text);
        break;
    }
}

struct config_resolved config_resolve(const struct config *topic, const struct config *cluster,
                                      enum property_id id)
{
    const struct property *property = property_get(id);
    CHECK(property->scope == SCOPE_TOPIC);
    if (config_is_set(topic, id))
        return (struct config_resolved){topic, id, CONFIG_SOURCE_TOPIC};
    if (property->fallback == PROPERTY_NONE)
        return (struct config_resolved){NULL, id, CONFIG_SOURCE_DEFAULT};
    if (config_is_set(cluster, property->fallback))
        return (struct config_resolved){cluster, property->fallback, CONFIG_SOURCE_CLUSTER};
    return (struct config_resolved){NULL, property->fallback, CONFIG_SOURCE_DEFAULT};
}

int64_t config_topic_integer(const struct config *topic, const struct config *cluster,
                             enum property_id id)
{
    const struct config_resolved resolved = config_resolve(topic, cluster, id);
    return config_integer(resolved.config, resolved.id);
}

int64_t config_group_integer(const struct config *group, const struct config *cluster,
                             enum property_id id)
{
    const struct property *property = property_get(id);
    CHECK(property->scope == SCOPE_GROUP);
    if (!config_is_set(group, id) && property->fallback != PROPERTY_NONE)
        return config_integer(cluster, property->fallback);
    const int64_t value = config_integer(group, id);
    if (property->floor == PROPERTY_NONE)
        return value;
    const int64_t raised = MAX(value, config_integer(cluster, property->floor));
    return MIN(raised, config_integer(cluster, property->ceiling));
}

enum status config_check_group(const struct config *group, const struct config *cluster,
                               struct error *error)
{
    PROPERTY_FOR_EACH (id, SCOPE_GROUP) {
        const struct property *property = property_get(id);
        if (property->floor != PROPERTY_NONE && config_is_set(group, id) &&
            config_integer(group, id) != config_group_integer(group, cluster, id))
            return FAIL(error, STATUS_INVALID, "%s must be from %s (%lld) to %s (%lld)",
                        property->name, property_get(property->floor)->name,
                        (long long)config_integer(cluster, property->floor),
                        property_get(property->ceiling)->name,
                        (long long)config_integer(cluster, property->ceiling));
    }
    return STATUS_OK;
}
