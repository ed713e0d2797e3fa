/* The registry's routes about configs, modes and contexts. */
#include <stdlib.h>

#include "src/config/text.h"
#include "src/proxy/listing.h"
#include "src/schema/settings.h"
#include "src/schema/subject_name.h"

static void reply_with_config(struct exchange *exchange, const struct subject_config *config,
                              const char *level_key)
{
    json_t *object = json_object();
    config_add_to_json(config, level_key, object);
    exchange_reply(exchange, object);
}

static bool wants_effective(struct exchange *exchange)
{
    return slice_is_null(exchange->parameters[0]) || exchange_flag(exchange, "defaultToGlobal");
}

static void get_config(struct exchange *exchange)
{
    const struct schema_shelf *shelf = registry_read(&exchange->errand);
    if (!exchange_expect(exchange, shelf != NULL))
        return;
    const struct shelved_subject *subject = shelf_subject(shelf, exchange->subject);
    struct subject_config config = subject != NULL ? subject->config : (struct subject_config){0};
    if (wants_effective(exchange)) {
        const struct slice alias = config.alias;
        config = effective_config(shelf, exchange->subject);
        config.alias = alias;
    }
    if (config.is_set)
        reply_with_config(exchange, &config, "compatibilityLevel");
    else
        (void)exchange_refuse(exchange, REGISTRY_NO_CONFIG,
                              "Subject '%.*s' does not have subject-level compatibility configured",
                              SLICE_PRINT(exchange->subject));
}

static bool read_config_member(struct exchange *exchange, struct slice name, const json_t *value,
                               struct subject_config *config)
{
    if (json_is_null(value))
        return true;
    if (slice_equal_string(name, "compatibility") ||
        slice_equal_string(name, "compatibilityLevel")) {
        const int level = text_find_any_case(json_slice(value), compatibility_names);
        config->compatibility = (enum compatibility)MAX(level, 0);
        return level > 0 ||
               exchange_refuse(
                   exchange, REGISTRY_BAD_CONFIG,
                   "Invalid compatibility level. Valid values are none, backward, forward, full, "
                   "backward_transitive, forward_transitive, and full_transitive");
    }
    if (slice_equal_string(name, "normalize") && json_is_boolean(value)) {
        config->has_normalize = true;
        config->normalize = json_is_true(value);
        return true;
    }
    if (slice_equal_string(name, "alias") && json_is_string(value) &&
        subject_name_is_sound(json_slice(value))) {
        config->alias = json_slice(value);
        return true;
    }
    return json_is_false(value) ||
           exchange_refuse(exchange, REGISTRY_BAD_CONFIG,
                           "'%s' cannot be set so. A config has a compatibility, a normalize of "
                           "true or false, and an alias.",
                           text_excerpt(name).text);
}

static void put_config(struct exchange *exchange)
{
    struct subject_config config = {0};
    if (!exchange_read_body(exchange, JSON_OBJECT, 0))
        return;
    for (void *entry = json_object_iter(exchange->body); entry != NULL;
         entry = json_object_iter_next(exchange->body, entry))
        if (!read_config_member(exchange, slice_from_string(json_object_iter_key(entry)),
                                json_object_iter_value(entry), &config))
            return;
    if (config.compatibility == COMPATIBILITY_UNSET && !config.has_normalize &&
        slice_is_null(config.alias))
        (void)exchange_refuse(exchange, REGISTRY_BAD_CONFIG, "The config sets nothing.");
    else if (exchange_expect(exchange,
                             registry_set_config(&exchange->errand, exchange->subject, config)))
        reply_with_config(exchange, &config, "compatibility");
}

static void delete_config(struct exchange *exchange)
{
    struct subject_config old;
    if (exchange_expect(exchange,
                        registry_remove_config(&exchange->errand, exchange->subject, &old)))
        reply_with_config(exchange, &old, "compatibilityLevel");
}

static void reply_with_mode(struct exchange *exchange, enum registry_mode mode)
{
    exchange_reply(exchange, json_pack("{ss}", "mode", registry_mode_names[mode]));
}

static void get_mode(struct exchange *exchange)
{
    const struct schema_shelf *shelf = registry_read(&exchange->errand);
    if (!exchange_expect(exchange, shelf != NULL))
        return;
    const struct shelved_subject *subject = shelf_subject(shelf, exchange->subject);
    if (wants_effective(exchange))
        reply_with_mode(exchange, effective_mode(shelf, exchange->subject));
    else if (subject != NULL && subject->mode != MODE_UNSET)
        reply_with_mode(exchange, subject->mode);
    else
        (void)exchange_refuse(exchange, REGISTRY_NO_MODE,
                              "Subject '%.*s' does not have subject-level mode configured",
                              SLICE_PRINT(exchange->subject));
}

/* An import chooses ids, and those belong to the whole context. */
static void put_mode(struct exchange *exchange)
{
    if (!exchange_read_body(exchange, JSON_OBJECT, 0))
        return;
    const int mode = text_find_any_case(json_slice_at(exchange->body, "mode"), registry_mode_names);
    if (mode <= 0)
        (void)exchange_refuse(
            exchange, REGISTRY_BAD_MODE,
            "Invalid mode. Valid values are READWRITE, READONLY, READONLY_OVERRIDE and IMPORT.");
    else if ((mode != MODE_IMPORT || exchange_authorize(exchange, ACL_ALTER_CONFIGS, SLICE_NULL)) &&
             exchange_expect(exchange, registry_set_mode(&exchange->errand, exchange->subject,
                                                         (enum registry_mode)mode,
                                                         exchange_flag(exchange, "force"),
                                                         &(enum registry_mode){0})))
        reply_with_mode(exchange, (enum registry_mode)mode);
}

static void delete_mode(struct exchange *exchange)
{
    enum registry_mode old = MODE_UNSET;
    if (exchange_expect(exchange, registry_set_mode(&exchange->errand, exchange->subject,
                                                    MODE_UNSET, false, &old)))
        reply_with_mode(exchange, old);
}

static int compare_names(const void *a, const void *b)
{
    return slice_compare(*(const struct slice *)a, *(const struct slice *)b);
}

static void get_contexts(struct exchange *exchange)
{
    const struct schema_shelf *shelf = registry_read(&exchange->errand);
    struct page page;
    if (!exchange_expect(exchange, shelf != NULL) || !page_begin(exchange, &page))
        return;
    struct slice *names = ARENA_ARRAY(&exchange->arena, struct slice, shelf->contexts.count + 1);
    size_t count = 0;
    names[count++] = DEFAULT_CONTEXT;
    LIST_FOR_EACH (context, &shelf->contexts, struct shelved_context, link)
        if (context->is_listed && !slice_equal(context->name, DEFAULT_CONTEXT))
            names[count++] = context->name;
    qsort(names, count, sizeof *names, compare_names);
    for (size_t place = 0; place < count; place++)
        if (page_wants(&page))
            page_add(&page, json_text(names[place]));
    page_end(&page);
}

static void delete_context(struct exchange *exchange)
{
    const struct slice name = context_name_of(exchange_parameter(exchange, 0), &exchange->arena);
    if (exchange_expect(exchange, registry_remove_context(&exchange->errand, name)))
        exchange_reply_nothing(exchange);
}

static const struct gateway_route routes[] = {
    {"GET", "/config", get_config, GUARD_REGISTRY, ACL_DESCRIBE_CONFIGS, "GetConfig"},
    {"PUT", "/config", put_config, GUARD_REGISTRY, ACL_ALTER_CONFIGS, "SetConfig"},
    {"DELETE", "/config", delete_config, GUARD_REGISTRY, ACL_ALTER_CONFIGS, "DeleteConfig"},
    {"GET", "/config/{subject}", get_config, GUARD_SUBJECT, ACL_DESCRIBE_CONFIGS, "GetConfig"},
    {"PUT", "/config/{subject}", put_config, GUARD_SUBJECT, ACL_ALTER_CONFIGS, "SetConfig"},
    {"DELETE", "/config/{subject}", delete_config, GUARD_SUBJECT, ACL_ALTER_CONFIGS,
     "DeleteConfig"},
    {"GET", "/mode", get_mode, GUARD_REGISTRY, ACL_DESCRIBE_CONFIGS, "GetMode"},
    {"PUT", "/mode", put_mode, GUARD_REGISTRY, ACL_ALTER_CONFIGS, "SetMode"},
    {"GET", "/mode/{subject}", get_mode, GUARD_SUBJECT, ACL_DESCRIBE_CONFIGS, "GetMode"},
    {"PUT", "/mode/{subject}", put_mode, GUARD_SUBJECT, ACL_ALTER_CONFIGS, "SetMode"},
    {"DELETE", "/mode/{subject}", delete_mode, GUARD_SUBJECT, ACL_ALTER_CONFIGS, "DeleteMode"},
    {"GET", "/contexts", get_contexts, GUARD_REGISTRY, ACL_DESCRIBE, "ListContexts"},
    {"DELETE", "/contexts/{context}", delete_context, GUARD_REGISTRY, ACL_DELETE, "DeleteContext"},
};

const struct gateway_routes setting_routes = {routes, ARRAY_COUNT(routes)};
