/* The methods of ShadowLinkService that make, change, show and delete links. */
#include "src/admin/shadow_status.h"
#include "src/config/text.h"

/* Turns the configuration into what is stored, and learns a null `source` by reaching it. */
static bool prepare(struct call *call, struct slice name, json_t *configuration, const json_t *old,
                    struct slice *stored, struct slice *source)
{
    configuration_complete(configuration, old, shard_wall_time_ms(call->cluster->shard));
    AUTO(writer_free) struct writer text = {0};
    json_write(&text, json_incref(configuration), JSON_COMPACT);
    *stored = arena_copy(&call->arena, writer_slice(&text));
    if (stored->size > LINK_SETTINGS_MAX)
        return call_refuse(call, 400, "A link's settings take at most %d bytes.",
                           LINK_SETTINGS_MAX);
    AUTO(link_settings_free) struct link_settings settings;
    struct error error;
    if (link_settings_read(name, *stored, call->image->config, &settings, &error) != STATUS_OK)
        return call_refuse(call, 400, "%s", error.message);
    if (!slice_is_null(*source))
        return settings.expected_cluster.size == 0 ||
               slice_equal(settings.expected_cluster, *source) ||
               call_refuse(call, 400, "A link keeps its source. Make another link instead.");
    const enum status status =
        shadow_try_source(call->fiber, call->cluster, &settings, &call->arena, source, &error);
    return status == STATUS_OK || call_refuse(call, status == STATUS_IO ? 502 : 400,
                                              "The source cannot be used: %s.", error.message);
}

static void create_link(struct call *call)
{
    const json_t *given = json_object_get(call->body, "shadowLink");
    const struct slice name = json_slice_at(given, "name");
    write_format(&call->detail, "create the link %s", text_excerpt(name).text);
    if (!call_catch_up(call))
        return;
    if (!config_boolean(call->image->config, PROPERTY_ENABLE_SHADOW_LINKING)) {
        call_refuse(call, 400,
                    "enable_shadow_linking is false. Set it on this cluster with: weir cluster "
                    "config set enable_shadow_linking true");
        return;
    }
    if (!text_is_plain_name(name) || name.size > LINK_NAME_MAX) {
        call_refuse(call, 400, "A link's name is up to %d letters, digits, '.', '_' and '-'.",
                    LINK_NAME_MAX);
        return;
    }
    if (image_find_link(call->image, name) != NULL) {
        call_refuse(call, 409, "The link '%.*s' already exists.", SLICE_PRINT(name));
        return;
    }
    AUTO(json_drop)
    json_t *configuration = json_incref(json_object_get(given, "configurations")) ?: json_object();
    struct shadow_change change = {SHADOW_CREATE_LINK, uuid_generate(&call->cluster->shard->random),
                                   .name = name};
    if (!prepare(call, name, configuration, NULL, &change.text, &change.bytes))
        return;
    if (json_is_true(json_object_get(call->body, "validateOnly")))
        connect_reply(
            call, json_pack("{so}", "shadowLink",
                            describe_link(call, &(struct shadow_link){0, name, change.link, 0,
                                                                      change.text, change.bytes})));
    else if (call_change_shadowing(call, change))
        reply_with_link(call, change.link);
}

/* Makes what the path names in `merged` as it is in `given`. Both are links. */
static bool merge_path(struct call *call, json_t *merged, const json_t *given, struct slice path)
{
    const struct field *message = shadow_link_message;
    for (struct slice rest = path;;) {
        const struct slice name = arena_copy(&call->arena, text_split(&rest, '.'));
        const struct field *field =
            message != NULL ? protobuf_find_field(message, (const char *)name.data) : NULL;
        if (field == NULL ||
            (message == shadow_link_message && strcmp(field->name, "configurations") != 0))
            return call_refuse(call, 400, "The path '%s' names nothing that can be updated.",
                               text_excerpt(path).text);
        given = json_object_get(given, field->name);
        if (slice_is_null(rest)) {
            json_object_del(merged, field->name);
            json_object_set_new(merged, field->name, json_deep_copy(given));
            return true;
        }
        if (json_object_get(merged, field->name) == NULL)
            json_object_set_new(merged, field->name, json_object());
        merged = json_object_get(merged, field->name);
        message = field->is_repeated ? NULL : field->message;
    }
}

/* The source is not tried, since an update may be what a link needs while it cannot reach it. */
static void update_link(struct call *call)
{
    json_t *given = json_object_get(call->body, "shadowLink");
    const json_t *paths = json_object_get(call->body, "updateMask");
    const struct shadow_link *link = NULL;
    json_object_set(call->body, "name", json_object_get(given, "name"));
    write_format(&call->detail, "update the link %s",
                 text_excerpt(json_slice_at(given, "name")).text);
    if (!call_catch_up(call) || !call_find_link(call, "name", &link))
        return;
    AUTO(json_drop) json_t *old = configuration_stored(link);
    AUTO(json_drop) json_t *merged = json_pack("{so}", "configurations", json_deep_copy(old));
    bool is_merged = json_array_size(paths) > 0 ||
                     merge_path(call, merged, given, SLICE_LITERAL("configurations"));
    for (size_t number = 0; number < json_array_size(paths) && is_merged; number++)
        is_merged = merge_path(call, merged, given, json_slice(json_array_get(paths, number)));
    AUTO(json_drop)
    json_t *configuration = json_incref(json_object_get(merged, "configurations")) ?: json_object();
    struct shadow_change change = {SHADOW_UPDATE_LINK, link->id, .revision = link->revision};
    struct slice source = link->source_cluster;
    if (is_merged && prepare(call, link->name, configuration, old, &change.text, &source) &&
        call_change_shadowing(call, change))
        reply_with_link(call, change.link);
}

static void delete_link(struct call *call)
{
    const struct shadow_link *link = NULL;
    const bool forces = json_is_true(json_object_get(call->body, "force"));
    write_format(&call->detail, "delete the link %s",
                 text_excerpt(json_slice_at(call->body, "name")).text);
    if (call_catch_up(call) && call_find_link(call, "name", &link) &&
        call_change_shadowing(
            call, (struct shadow_change){SHADOW_DELETE_LINK, link->id, .forces = forces}))
        connect_reply(call, json_object());
}

static void get_link(struct call *call)
{
    const struct shadow_link *link = NULL;
    if (call_find_link(call, "name", &link))
        reply_with_link(call, link->id);
}

static void list_links(struct call *call)
{
    json_t *list = json_array();
    VECTOR_FOR_EACH (link, &call->image->links)
        json_array_append_new(list, describe_link(call, *link));
    connect_reply(call, json_pack("{so}", "shadowLinks", list));
}

static void get_topic(struct call *call)
{
    const struct shadow_link *link = NULL;
    const struct topic *topic = NULL;
    if (!call_find_link(call, "shadowLinkName", &link) ||
        !call_find_shadow_topic(call, "name", link, &topic))
        return;
    AUTO(json_drop) json_t *list = describe_shadow_topics(call, link, topic);
    connect_reply(call, json_pack("{sO*}", "shadowTopic", json_array_get(list, 0)));
}

static void list_topics(struct call *call)
{
    const struct shadow_link *link = NULL;
    if (call_find_link(call, "shadowLinkName", &link))
        connect_reply(call,
                      json_pack("{so}", "shadowTopics", describe_shadow_topics(call, link, NULL)));
}

static const struct field creation[] = {
    {1, "shadowLink", FIELD_MESSAGE, shadow_link_message}, {2, "validateOnly", FIELD_BOOLEAN}, {0}};
static const struct field update[] = {
    {1, "shadowLink", FIELD_MESSAGE, shadow_link_message}, {2, "updateMask", FIELD_MASK}, {0}};
static const struct field deletion[] = {
    {1, "name", FIELD_STRING}, {2, "force", FIELD_BOOLEAN}, {0}};
static const struct field link_name[] = {{1, "shadowLinkName", FIELD_STRING}, {0}};
static const struct field topic_name[] = {
    {1, "shadowLinkName", FIELD_STRING}, {2, "name", FIELD_STRING}, {0}};

#define METHOD(name, serve, audit, request, reply)                                                 \
    {"POST", SHADOW_SERVICE name, serve, RIGHT_SUPERUSER, audit, request, reply}

static const struct admin_route routes[] = {
    METHOD("CreateShadowLink", create_link, AUDIT_CREATE, creation, shadow_link_reply),
    METHOD("UpdateShadowLink", update_link, AUDIT_UPDATE, update, shadow_link_reply),
    METHOD("DeleteShadowLink", delete_link, AUDIT_DELETE, deletion, empty_message),
    METHOD("GetShadowLink", get_link, AUDIT_READ, name_message, shadow_link_reply),
    METHOD("ListShadowLinks", list_links, AUDIT_READ, empty_message, shadow_links_reply),
    METHOD("GetShadowTopic", get_topic, AUDIT_READ, topic_name, shadow_topic_reply),
    METHOD("ListShadowTopics", list_topics, AUDIT_READ, link_name, shadow_topics_reply),
};

const struct admin_routes shadow_link_routes = {routes, ARRAY_COUNT(routes)};
