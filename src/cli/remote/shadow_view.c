#include "src/cli/remote/shadow_view.h"

#include <stdlib.h>

#include "src/admin/shadow_messages.h"

#define SWITCH "enable_shadow_linking"

json_t *shadow_call(struct invocation *invocation, const char *method, json_t *request,
                    const char *member)
{
    AUTO(json_drop)
    json_t *reply = admin_call(invocation, "POST", request, SHADOW_SERVICE "%s", method);
    return json_incref(json_object_get(reply, member));
}

json_t *shadow_get(struct invocation *invocation, struct slice name)
{
    return shadow_call(invocation, "GetShadowLink", json_pack("{so}", "name", json_text(name)),
                       "shadowLink");
}

void shadow_enable(struct invocation *invocation)
{
    AUTO(json_drop)
    json_t *values = admin_call(invocation, "GET", NULL, "/v1/cluster_config?key=" SWITCH);
    if (json_is_true(json_object_get(values, SWITCH)))
        return;
    json_decref(admin_call(invocation, "PUT", json_pack("{s{sb}}", "upsert", SWITCH, true),
                           "/v1/cluster_config"));
    output_progress(SWITCH " was false in this cluster, and is now true");
}

const char *row_text(const json_t *row, const char *name)
{
    return json_string_value(json_object_get(row, name)) ?: "";
}

bool row_is(const json_t *row, const char *state)
{
    return strcmp(row_text(row, "state"), state) == 0;
}

bool row_is_pulled(const json_t *row)
{
    return row_is(row, "ACTIVE") || row_is(row, "PROMOTING");
}

static json_t *short_state(const json_t *status, const char *prefix)
{
    struct slice state = json_slice_at(status, "state");
    (void)text_remove_prefix(&state, prefix);
    return json_text(state);
}

/* Protobuf's JSON has long numbers as text. The API's -1 means unknown. */
static json_t *count_of(const json_t *object, const char *name)
{
    int64_t count = -1;
    (void)text_parse_integer(json_slice_at(object, name), &count);
    return count >= 0 ? json_integer(count) : json_null();
}

static json_t *partition_row(const json_t *topic, const json_t *given)
{
    const char *lag = row_text(given, "lag");
    return json_pack(
        "{ss so so so so so so sO? sO?}", "topic", row_text(topic, "name"), "partition",
        count_of(given, "partitionId"), "high_watermark", count_of(given, "highWatermark"),
        "source_high_watermark", count_of(given, "sourceHighWatermark"), "source_stable_offset",
        count_of(given, "sourceLastStableOffset"), "lag_records", count_of(given, "lagRecords"),
        "lag_seconds", lag[0] != '\0' ? json_real(strtod(lag, NULL)) : json_null(), "last_heard",
        json_object_get(given, "sourceLastUpdatedTimestamp"), "reason",
        json_object_get(given, "reason"));
}

struct lag {
    size_t count;
    bool is_unknown;
    json_int_t records;
    double seconds;
};

static void lag_add(struct lag *lag, const json_t *row)
{
    const json_t *records = json_object_get(row, "lag_records");
    lag->count++;
    lag->is_unknown |= !json_is_integer(records);
    lag->records += json_integer_value(records);
    lag->seconds = MAX(lag->seconds, json_real_value(json_object_get(row, "lag_seconds")));
}

static void put_lag(json_t *row, struct lag lag)
{
    const bool is_known = lag.count > 0 && !lag.is_unknown;
    json_object_set_new(row, "lag_records", is_known ? json_integer(lag.records) : json_null());
    json_object_set_new(row, "lag_seconds", is_known ? json_real(lag.seconds) : json_null());
}

/* Adds its partitions' rows too. Without a reason of its own, it has the first of theirs. */
static json_t *topic_row(const json_t *topic, json_t *partitions)
{
    const json_t *status = json_object_get(topic, "status");
    const json_t *given = json_object_get(status, "partitionInformation");
    json_t *reason = json_object_get(status, "reason");
    struct lag lag = {0};
    ROWS_FOR_EACH (partition, given) {
        json_t *row = partition_row(topic, partition);
        lag_add(&lag, row);
        reason = reason ?: json_object_get(partition, "reason");
        json_array_append_new(partitions, row);
    }
    json_t *row = json_pack("{ss so si}", "topic", row_text(topic, "name"), "state",
                            short_state(status, "SHADOW_TOPIC_STATE_"), "partitions",
                            (int)json_array_size(given));
    put_lag(row, lag);
    json_object_set(row, "reason", reason ?: json_null());
    return row;
}

static json_t *choose_topics(json_t *topics, struct slices names)
{
    json_t *chosen = names.count > 0 ? json_array() : json_incref(topics);
    VECTOR_FOR_EACH (name, &names) {
        const size_t count = json_array_size(chosen);
        ROWS_FOR_EACH (topic, topics)
            if (slice_equal_string(*name, row_text(topic, "name")))
                json_array_append(chosen, topic);
        if (json_array_size(chosen) == count)
            give_up("the link has no topic '%s'", text_excerpt(*name).text);
    }
    return chosen;
}

static json_t *task_rows(const json_t *tasks)
{
    json_t *rows = json_array();
    ROWS_FOR_EACH (task, tasks)
        json_array_append_new(rows, json_pack("{ss so sO?}", "task", row_text(task, "name"),
                                              "state", short_state(task, "TASK_STATE_"), "reason",
                                              json_object_get(task, "reason")));
    return rows;
}

static json_t *link_state(const json_t *status)
{
    if (json_is_true(json_object_get(status, "ended")))
        return json_string("ENDED");
    return json_is_true(json_object_get(status, "promoting"))
               ? json_string("PROMOTING")
               : short_state(status, "SHADOW_LINK_STATE_");
}

json_t *shadow_view(json_t *link, struct slices topics)
{
    const json_t *status = json_object_get(link, "status");
    const json_t *client =
        json_object_get(json_object_get(link, "configurations"), "clientOptions");
    AUTO(json_drop) json_t *chosen = choose_topics(json_object_get(status, "shadowTopics"), topics);
    json_t *topic_rows = json_array();
    json_t *partition_rows = json_array();
    struct lag lag = {0};
    ROWS_FOR_EACH (topic, chosen) {
        json_t *row = topic_row(topic, partition_rows);
        if (row_is_pulled(row))
            lag_add(&lag, row);
        json_array_append_new(topic_rows, row);
    }
    json_t *view =
        json_pack("{ss so sO? ss}", "name", row_text(link, "name"), "state", link_state(status),
                  "source", json_object_get(client, "bootstrapServers"), "source_cluster",
                  row_text(client, "sourceClusterId"));
    put_lag(view, lag);
    json_object_update_new(view,
                           json_pack("{sO? so so so}", "principals_without_login",
                                     json_object_get(status, "principalsWithoutLogin"), "tasks",
                                     task_rows(json_object_get(status, "taskStatuses")), "topics",
                                     topic_rows, "partitions", partition_rows));
    json_decref(link);
    return view;
}

const json_t *view_task(const json_t *view, const char *name)
{
    ROWS_FOR_EACH (task, json_object_get(view, "tasks"))
        if (strcmp(row_text(task, "task"), name) == 0)
            return task;
    return NULL;
}
