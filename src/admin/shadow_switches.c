/* The methods of ShadowLinkService that change which cluster a topic is written in. All but
 * FailOver are weir's own. */
#include "src/admin/shadow_status.h"
#include "src/config/text.h"

static bool has_flag(const struct call *call, const char *name)
{
    return json_is_true(json_object_get(call->body, name));
}

/* Leaves `topic` NULL where the request is about the whole link. */
static bool find_subject(struct call *call, const struct shadow_link **link,
                         const struct topic **topic)
{
    *topic = NULL;
    json_write(&call->detail, json_incref(call->body), JSON_COMPACT);
    return call_catch_up(call) && call_find_link(call, "name", link) &&
           (json_string_length(json_object_get(call->body, "shadowTopicName")) == 0 ||
            call_find_shadow_topic(call, "shadowTopicName", *link, topic));
}

static void switch_over(struct call *call, enum shadow_verb verb)
{
    const struct shadow_link *link = NULL;
    const struct topic *topic = NULL;
    if (!find_subject(call, &link, &topic))
        return;
    if (verb == SHADOW_PROMOTE &&
        !config_boolean(call->image->config, PROPERTY_ENABLE_SHADOW_LINKING)) {
        call_refuse(call, 400, "enable_shadow_linking is false, so the link cannot catch up.");
        return;
    }
    const struct shadow_change change = {verb, link->id,
                                         topic != NULL ? topic->id : (struct uuid){0}};
    if (call_change_shadowing(call, change))
        reply_with_link(call, change.link);
}

static void fail_over(struct call *call)
{
    switch_over(call, SHADOW_FAIL_OVER);
}

static void promote(struct call *call)
{
    switch_over(call, has_flag(call, "cancel") ? SHADOW_END_PROMOTION : SHADOW_PROMOTE);
}

static json_t *describe_tail(struct call *call, const struct topic *topic)
{
    struct diverged_tail tail;
    struct error error;
    const bool discards = !has_flag(call, "validateOnly");
    json_t *described = json_pack("{so}", "name", json_text(topic->name));
    const enum status status =
        shadow_find_tail(call->fiber, call->cluster, call->image, topic, discards, &tail, &error);
    if (status != STATUS_OK)
        json_object_update_new(described, json_pack("{so sb}", "error",
                                                    json_text(slice_from_string(error.message)),
                                                    "retriable", status == STATUS_IO));
    else
        json_object_update_new(described, json_pack("{sI si sb}", "records",
                                                    (json_int_t)tail.record_count, "partitions",
                                                    tail.partition_count, "discarded", discards));
    return described;
}

static void discard_tails(struct call *call)
{
    const struct shadow_link *link = NULL;
    const struct topic *only = NULL;
    if (!find_subject(call, &link, &only))
        return;
    json_t *tails = json_array();
    VECTOR_FOR_EACH (topic, &call->image->topics)
        if (uuid_equal((*topic)->shadow.link, link->id) && shadow_is_faulted(&(*topic)->shadow) &&
            (only == NULL || *topic == only))
            json_array_append_new(tails, describe_tail(call, *topic));
    connect_reply(call, json_pack("{so}", "tails", tails));
}

static json_t *list_fenced(const struct call *call, struct slice only, struct writer *unfencing)
{
    json_t *names = json_array();
    VECTOR_FOR_EACH (topic, &call->image->topics) {
        if ((*topic)->shadow.state != SHADOW_FENCED ||
            (only.size > 0 && !slice_equal(only, (*topic)->name)))
            continue;
        json_array_append_new(names, json_text((*topic)->name));
        shadow_write_change(unfencing,
                            (struct shadow_change){SHADOW_UNFENCE, .topic = (*topic)->id});
    }
    return names;
}

static void unfence(struct call *call)
{
    const struct slice only = json_slice_at(call->body, "topicName");
    json_write(&call->detail, json_incref(call->body), JSON_COMPACT);
    if (!call_catch_up(call))
        return;
    AUTO(writer_free) struct writer changes = {0};
    AUTO(json_drop) json_t *names = list_fenced(call, only, &changes);
    if (only.size > 0 && changes.size == 0)
        call_refuse(call, 404, "No topic '%s' is fenced.", text_excerpt(only).text);
    else if (changes.size == 0 || has_flag(call, "validateOnly") ||
             call_submit(call, (struct command){COMMAND_CHANGE_SHADOWING,
                                                .shadow_changes = writer_slice(&changes)}))
        connect_reply(call, json_pack("{sO}", "topicNames", names));
}

#define SUBJECT_FIELDS                                                                             \
    {1, "name", FIELD_STRING},                                                                     \
    {                                                                                              \
        2, "shadowTopicName", FIELD_STRING                                                         \
    }

static const struct field failover[] = {SUBJECT_FIELDS, {0}};
static const struct field promotion[] = {SUBJECT_FIELDS, {3, "cancel", FIELD_BOOLEAN}, {0}};
static const struct field discarding[] = {SUBJECT_FIELDS, {3, "validateOnly", FIELD_BOOLEAN}, {0}};
static const struct field tail[] = {{1, "name", FIELD_STRING},
                                    {2, "records", FIELD_INT64},
                                    {3, "partitions", FIELD_INT32},
                                    {4, "discarded", FIELD_BOOLEAN},
                                    {5, "error", FIELD_STRING},
                                    {6, "retriable", FIELD_BOOLEAN},
                                    {0}};
static const struct field tails[] = {{1, "tails", FIELD_MESSAGE, tail, .is_repeated = true}, {0}};
static const struct field unfencing[] = {
    {1, "topicName", FIELD_STRING}, {2, "validateOnly", FIELD_BOOLEAN}, {0}};
static const struct field topic_names[] = {{1, "topicNames", FIELD_STRING, .is_repeated = true},
                                           {0}};

#define METHOD(name, serve, request, reply)                                                        \
    {"POST", SHADOW_SERVICE name, serve, RIGHT_SUPERUSER, AUDIT_UPDATE, request, reply}

static const struct admin_route routes[] = {
    METHOD("FailOver", fail_over, failover, shadow_link_reply),
    METHOD("Promote", promote, promotion, shadow_link_reply),
    METHOD("DiscardDivergedTails", discard_tails, discarding, tails),
    METHOD("UnfenceTopics", unfence, unfencing, topic_names),
};

const struct admin_routes shadow_switch_routes = {routes, ARRAY_COUNT(routes)};
