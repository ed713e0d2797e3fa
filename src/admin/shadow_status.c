#include "src/admin/shadow_status.h"

#include "src/config/text.h"

enum {
    LINK_ACTIVE = 1,
    LINK_PAUSED = 2,
};

bool call_find_link(struct call *call, const char *member, const struct shadow_link **link)
{
    const struct slice name = json_slice_at(call->body, member);
    *link = image_find_link(call->image, name);
    if (*link == NULL && !call_catch_up(call))
        return false;
    *link = image_find_link(call->image, name);
    return *link != NULL ||
           call_refuse(call, 404, "There is no link '%s'.", text_excerpt(name).text);
}

bool call_find_shadow_topic(struct call *call, const char *member, const struct shadow_link *link,
                            const struct topic **topic)
{
    const struct slice name = json_slice_at(call->body, member);
    *topic = image_find_topic(call->image, name);
    return (*topic != NULL && uuid_equal((*topic)->shadow.link, link->id)) ||
           call_refuse(call, 404, "The link has no topic '%s'.", text_excerpt(name).text);
}

bool call_change_shadowing(struct call *call, struct shadow_change change)
{
    AUTO(writer_free) struct writer changes = {0};
    shadow_write_change(&changes, change);
    return call_submit_and_follow(
        call, (struct command){COMMAND_CHANGE_SHADOWING, .shadow_changes = writer_slice(&changes)});
}

static bool is_enabled(const struct call *call)
{
    return config_boolean(call->image->config, PROPERTY_ENABLE_SHADOW_LINKING);
}

enum shown_topic_state shown_state_of(const struct image *image, const struct topic *topic)
{
    switch (topic->shadow.state) {
    case SHADOW_ACTIVE:
        return config_boolean(image->config, PROPERTY_ENABLE_SHADOW_LINKING) ? SHOWN_ACTIVE
                                                                             : SHOWN_PAUSED;
    case SHADOW_DIVERGED:
    case SHADOW_ORPHANED:
        return SHOWN_FAULTED;
    case SHADOW_FAILING_OVER:
        return SHOWN_FAILING_OVER;
    case SHADOW_PROMOTING:
    case SHADOW_HANDING_OVER:
        return SHOWN_PROMOTING;
    case SHADOW_PROMOTED:
        return SHOWN_PROMOTED;
    default:
        return SHOWN_FAILED_OVER;
    }
}

static void add_reason(json_t *object, struct slice reason)
{
    if (reason.size > 0)
        json_object_set_new(object, "reason", json_text(reason));
}

static json_t *describe_partition(int32_t index, const struct progress *progress)
{
    json_t *partition = json_pack("{si sI sI sI}", "partitionId", index, "sourceLastStableOffset",
                                  (json_int_t)progress->source_stable_offset, "sourceHighWatermark",
                                  (json_int_t)progress->source_high_watermark, "highWatermark",
                                  (json_int_t)progress->high_watermark);
    if (progress->lag_ms >= 0)
        json_object_update_new(partition,
                               json_pack("{sI sI sI}", "sourceLastUpdatedTimestamp",
                                         (json_int_t)MAX(progress->source_time_ms, 0), "lagRecords",
                                         (json_int_t)progress_lag(progress), "lag",
                                         (json_int_t)progress->lag_ms));
    add_reason(partition, progress->trouble);
    return partition;
}

static json_t *describe_topic(struct call *call, const struct topic *topic,
                              const struct progress *progress)
{
    json_t *partitions = json_array();
    for (int32_t index = 0; index < topic->partition_count; index++) {
        json_array_append_new(partitions, describe_partition(index, &progress[index]));
        fiber_yield_if_due(call->fiber);
    }
    json_t *status = json_pack("{si so}", "state", shown_state_of(call->image, topic),
                               "partitionInformation", partitions);
    add_reason(status, topic->shadow.reason);
    return json_pack("{so ss so ss so}", "name", json_text(topic->name), "topicId",
                     uuid_format(topic->id).text, "sourceTopicName", json_text(topic->name),
                     "sourceTopicId", uuid_format(topic->shadow.source).text, "status", status);
}

json_t *describe_shadow_topics(struct call *call, const struct shadow_link *link,
                               const struct topic *only)
{
    AUTO(arena_free) struct arena arena = {0};
    const struct topic **topics =
        ARENA_ARRAY(&arena, const struct topic *, call->image->topics.count);
    size_t count = 0;
    VECTOR_FOR_EACH (topic, &call->image->topics)
        if (uuid_equal((*topic)->shadow.link, link->id) && (only == NULL || *topic == only) &&
            (*topic)->shadow.state != SHADOW_SET_ASIDE)
            topics[count++] = *topic;
    const struct progress *progress =
        shadow_ask_progress(call->fiber, call->cluster, topics, count, &arena);
    json_t *list = json_array();
    for (size_t number = 0; number < count; progress += topics[number++]->partition_count)
        json_array_append_new(list, describe_topic(call, topics[number], progress));
    return list;
}

static json_t *describe_chores(const struct link_report *report)
{
    json_t *list = json_array();
    for (enum chore_kind kind = 0; kind < CHORE_COUNT; kind++) {
        json_t *chore = json_pack("{ss si si si}", "name", chore_names[kind], "state",
                                  report->chores[kind].state, "brokerId", report->node, "shard", 0);
        add_reason(chore, report->chores[kind].reason);
        json_array_append_new(list, chore);
    }
    return list;
}

static json_t *list_copied_properties(const struct link_settings *settings)
{
    json_t *names = json_array();
    PROPERTY_FOR_EACH (id, SCOPE_TOPIC)
        if (settings->copies_property[id])
            json_array_append_new(names, json_string(property_get(id)->name));
    if (settings->copies_every_property)
        json_array_append_new(names, json_string("*"));
    return names;
}

static json_t *describe_status(struct call *call, const struct shadow_link *link,
                               const struct link_settings *settings)
{
    const struct link_report report =
        shadow_ask_report(call->fiber, call->cluster, link->id, &call->arena);
    json_t *principals = json_array();
    for (struct reader rest = reader_make(report.lacking_logins); rest.left > 0;)
        json_array_append_new(principals, json_text(read_sized(&rest)));
    return json_pack("{si so so so so sb sb}", "state",
                     is_enabled(call) && !link->is_closed ? LINK_ACTIVE : LINK_PAUSED,
                     "taskStatuses", describe_chores(&report), "shadowTopics",
                     describe_shadow_topics(call, link, NULL), "syncedShadowTopicProperties",
                     list_copied_properties(settings), "principalsWithoutLogin", principals,
                     "promoting", link->is_promoting, "ended", link->is_closed);
}

json_t *describe_link(struct call *call, const struct shadow_link *link)
{
    AUTO(link_settings_free) struct link_settings settings;
    (void)!link_settings_read(link->name, link->settings, call->image->config, &settings,
                              &(struct error){0});
    json_t *configuration = configuration_stored(link);
    configuration_show(configuration, &settings);
    json_object_set_new(json_object_get(configuration, "clientOptions"), "sourceClusterId",
                        json_text(link->source_cluster));
    return json_pack("{so ss so so}", "name", json_text(link->name), "uid",
                     uuid_format(link->id).text, "configurations", configuration, "status",
                     describe_status(call, link, &settings));
}

void reply_with_link(struct call *call, struct uuid id)
{
    const struct shadow_link *link = image_find_link_by_id(call->image, id);
    connect_reply(call, link != NULL ? json_pack("{so}", "shadowLink", describe_link(call, link))
                                     : json_object());
}
