/* Asks the leaders how far a topic's table is. */
#include "src/admin/iceberg_tables.h"
#include "src/cluster/table_mode.h"
#include "src/config/text.h"
#include "src/iceberg/iceberg.h"

enum {
    ASKED_AT_ONCE = 256,
    LISTED_TOPICS_MAX = 128,
    /* An election or a slow commit is no lag worth an alarm, however short the target. */
    LAG_ALLOWANCE_MS = 10000,
};

/* The partitions of topics that have tables, a few at a time. Zero all but the first two fields. */
struct inquiry {
    struct call *call;
    const struct topic *only; /* or NULL for all */
    struct place place;
    bool has_ended;
    struct place places[ASKED_AT_ONCE];
    const struct assignment *assignments[ASKED_AT_ONCE];
    struct feed_status statuses[ASKED_AT_ONCE];
    size_t count;
};

static struct inquiry *inquiry_begin(struct call *call, const struct topic *only)
{
    struct inquiry *inquiry = ARENA_NEW(&call->arena, struct inquiry);
    inquiry->call = call;
    inquiry->only = only;
    return inquiry;
}

static bool ask_next(struct inquiry *inquiry)
{
    struct call *call = inquiry->call;
    for (inquiry->count = 0; inquiry->count < ASKED_AT_ONCE && !inquiry->has_ended;) {
        inquiry->has_ended = !call_next_place(call, &inquiry->place);
        const struct topic *topic = inquiry->place.topic;
        if (inquiry->has_ended ||
            (inquiry->only != NULL ? topic != inquiry->only : !topic_has_table(topic)))
            continue;
        inquiry->places[inquiry->count] = inquiry->place;
        inquiry->assignments[inquiry->count++] = inquiry->place.assignment;
    }
    if (inquiry->count > 0)
        iceberg_ask_status(call->fiber, call->cluster, inquiry->assignments, inquiry->count,
                           inquiry->statuses);
    return inquiry->count > 0;
}

static bool is_lagging(const struct image *image, const struct topic *topic,
                       const struct feed_status *status)
{
    const int64_t target_ms = topic_integer(image, topic, TOPIC_ICEBERG_TARGET_LAG_MS);
    return status->trouble.message[0] != '\0' || status->lag_ms > 2 * target_ms + LAG_ALLOWANCE_MS;
}

static bool has_tables(const struct image *image)
{
    VECTOR_FOR_EACH (topic, &image->topics)
        if (topic_has_table(*topic))
            return true;
    return false;
}

json_t *list_lagging_tables(struct call *call)
{
    json_t *list = json_array();
    if (!tables_are_enabled(call->image) || !has_tables(call->image))
        return list;
    const struct topic *listed = NULL;
    for (struct inquiry *inquiry = inquiry_begin(call, NULL); ask_next(inquiry);)
        for (size_t number = 0; number < inquiry->count; number++) {
            const struct place place = inquiry->places[number];
            const struct feed_status *status = &inquiry->statuses[number];
            if (place.topic == listed || !is_lagging(call->image, place.topic, status) ||
                json_array_size(list) == LISTED_TOPICS_MAX)
                continue;
            listed = place.topic;
            json_array_append_new(list, json_pack("{so si sI so}", "topic", json_text(listed->name),
                                                  "partition", place.index, "lag_ms",
                                                  (json_int_t)status->lag_ms, "cause",
                                                  message_or_null(&status->trouble)));
        }
    return list;
}

static json_t *describe_partition(int32_t index, const struct feed_status *status)
{
    if (!status->is_known)
        return json_pack("{si sn sn sn sn ss}", "partition", index, "committed_offset",
                         "translation_lag", "commit_lag", "lag_ms", "error",
                         "it has no leader that answers");
    return json_pack("{si sI sI sI sI so}", "partition", index, "committed_offset",
                     (json_int_t)status->committed_offset, "translation_lag",
                     (json_int_t)feed_translation_lag(status), "commit_lag",
                     (json_int_t)feed_commit_lag(status), "lag_ms", (json_int_t)status->lag_ms,
                     "error", message_or_null(&status->trouble));
}

static json_t *describe_table(struct call *call, const struct topic *topic)
{
    json_t *partitions = json_array();
    struct error location = {0};
    for (struct inquiry *inquiry = inquiry_begin(call, topic); ask_next(inquiry);)
        for (size_t number = 0; number < inquiry->count; number++) {
            const struct feed_status *status = &inquiry->statuses[number];
            json_array_append_new(partitions,
                                  describe_partition(inquiry->places[number].index, status));
            if (status->location.message[0] != '\0')
                location = status->location;
        }
    return json_pack(
        "{so ss ss ss so sI so}", "topic", json_text(topic->name), "table",
        table_name_of(call->image, topic->name, false).text, "dead_letter_table",
        table_name_of(call->image, topic->name, true).text, "catalog",
        property_get(PROPERTY_ICEBERG_CATALOG_TYPE)
            ->choices[config_integer(call->image->config, PROPERTY_ICEBERG_CATALOG_TYPE)],
        "location", message_or_null(&location), "target_lag_ms",
        (json_int_t)topic_integer(call->image, topic, TOPIC_ICEBERG_TARGET_LAG_MS), "partitions",
        partitions);
}

static void get_status(struct call *call)
{
    const struct slice name = call_parameter(call, 0);
    const struct topic *topic = image_find_topic(call->image, name);
    if (topic == NULL)
        (void)call_refuse(call, 404, "There is no topic '%s'.", text_excerpt(name).text);
    else if (!topic_has_table(topic))
        call_reply(call, json_pack("{so sn s[]}", "topic", json_text(name), "table", "partitions"));
    else
        call_reply(call, describe_table(call, topic));
}

static const struct admin_route routes[] = {
    {"GET", "/v1/iceberg/status/{topic}", get_status, RIGHT_OBSERVER, AUDIT_READ},
};

const struct admin_routes iceberg_routes = {routes, ARRAY_COUNT(routes)};
