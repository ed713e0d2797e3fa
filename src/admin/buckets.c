/* What is in the bucket, and getting it back. */
#include "src/admin/call.h"
#include "src/catalog/catalog.h"
#include "src/cluster/storage_mode.h"
#include "src/config/text.h"

enum {
    MOUNTS_MAX = 100
};

static json_t *known(int64_t number)
{
    return number >= 0 ? json_integer(number) : json_null();
}

static json_t *uuid_or_null(struct uuid uuid)
{
    return uuid_is_zero(uuid) ? json_null() : json_string(uuid_format(uuid).text);
}

/* By Redpanda's names. */
static const char *use_of_bucket(const struct image *image, const struct topic *topic)
{
    if (topic_origin(topic) != NULL)
        return "read_replica";
    if (topic_storage_mode(image, topic) != STORAGE_LOCAL)
        return "full";
    if (topic_uploads(image, topic))
        return "write_only";
    return topic->has_archive ? "read_only" : "disabled";
}

/* A tier without records has no offsets. */
static void describe_tier(json_t *reply, const char *tier, int64_t start, int64_t end, int64_t size,
                          int64_t segment_count)
{
    const char *const names[] = {"start_offset", "last_offset", "size_bytes", "segment_count"};
    const int64_t values[] = {start < end ? start : -1, start < end ? end - 1 : -1, size,
                              segment_count};
    for (size_t number = 0; number < ARRAY_COUNT(names); number++) {
        AUTO(writer_free) struct writer name = {0};
        write_format(&name, "%s_log_%s", tier, names[number]);
        json_object_set_new(reply, (const char *)name.data, known(values[number]));
    }
}

static json_t *describe_status(const struct image *image, const struct topic *topic,
                               const struct storage_status *status)
{
    const bool has_archive = topic->has_archive || topic_origin(topic) != NULL;
    json_t *reply = json_pack(
        "{ss ss so sI so so sb sI sI so}", "cloud_storage_mode", use_of_bucket(image, topic),
        "storage_mode", property_get(TOPIC_STORAGE_MODE)->choices[topic_storage_mode(image, topic)],
        "archive", uuid_or_null(has_archive ? topic_archive_id(topic) : (struct uuid){0}),
        "total_log_size_bytes",
        (json_int_t)MAX(status->local_size, status->archive_size + status->lag_size),
        "ms_since_last_segment_upload", known(status->ms_since_segment_upload),
        "ms_since_last_manifest_upload", known(status->ms_since_manifest_upload),
        "metadata_update_pending", status->has_unpublished_manifest, "upload_lag_bytes",
        (json_int_t)status->lag_size, "upload_lag_ms", (json_int_t)status->lag_ms, "error",
        message_or_null(&status->trouble));
    describe_tier(reply, "cloud", MAX(status->archive_start_offset, status->start_offset),
                  status->archive_end_offset, status->archive_size, status->archive_segment_count);
    describe_tier(reply, "local", status->local_start_offset, status->high_watermark,
                  status->local_size, status->local_segment_count);
    return reply;
}

static void get_status(struct call *call)
{
    const struct slice name = http_unescape(&call->arena, call->request->parameters[0]);
    const struct topic *topic = image_find_topic(call->image, name);
    int32_t index = 0;
    struct storage_status status;
    if (!call_parse_id(call, call->request->parameters[1], "partition", &index))
        return;
    if (topic == NULL)
        (void)call_refuse(call, 404, "There is no topic '%s'.", text_excerpt(name).text);
    else if (!topic_has_partition(topic, index))
        (void)call_refuse(call, 404, "Topic '%.*s' has no partition %d.", SLICE_PRINT(name), index);
    else if (catalog_ask_status(call->fiber, call->cluster, topic->assignments[index], &status) !=
             KAFKA_NONE)
        (void)call_refuse(call, 503, "%.*s/%d has no leader that answers.", SLICE_PRINT(name),
                          index);
    else
        call_reply(call, describe_status(call->image, topic, &status));
}

static bool read_uuid_member(struct call *call, const json_t *value, const char *name,
                             struct uuid *uuid)
{
    return value == NULL || json_is_null(value) ||
           (json_is_string(value) && uuid_parse(json_slice(value), uuid) && !uuid_is_zero(*uuid)) ||
           call_refuse(call, 400, "\"%s\" must be a UUID.", name);
}

/* A misspelt choice must not restore another cluster. */
static bool read_source(struct call *call, struct uuid *source)
{
    if (call->request->body.size == 0)
        return true;
    if (!call_read_open_body(call, JSON_OBJECT))
        return false;
    const json_t *choice = json_object_get(call->body, "cluster_uuid_override");
    if (json_object_size(call->body) > (choice != NULL ? 1 : 0))
        return call_refuse(call, 400, "The body takes only \"cluster_uuid_override\".");
    return read_uuid_member(call, choice, "cluster_uuid_override", source);
}

static void start_restore(struct call *call)
{
    struct uuid source = {0};
    struct restore_report report;
    struct error error;
    if (read_source(call, &source) &&
        call_expect(call,
                    catalog_start_restore(call->fiber, call->cluster, source, &report, &error),
                    &error))
        call_reply(call, json_pack("{si so}", "code", 200, "message",
                                   json_sprintf("Restoring the cluster %s.",
                                                uuid_format(report.source).text)));
}

static void get_restore(struct call *call)
{
    static const char *const states[] = {
        [RESTORE_INACTIVE] = "inactive",       [RESTORE_STARTING] = "starting",
        [RESTORE_TOPICS] = "restoring_topics", [RESTORE_OFFSETS] = "restoring_offsets",
        [RESTORE_FAILED] = "failed",           [RESTORE_COMPLETE] = "complete",
    };
    struct restore_report report;
    struct error error;
    if (!call_expect(call, catalog_report_restore(call->fiber, call->cluster, &report, &error),
                     &error))
        return;
    const json_int_t missing = (json_int_t)(report.topic_count - report.restored_count);
    const bool is_running = restore_is_running(&report);
    json_t *counts = json_array();
    if (report.state >= RESTORE_TOPICS)
        json_array_append_new(counts,
                              json_pack("{ss sI sI sI}", "topic_namespace", "kafka",
                                        "pending_downloads", is_running ? missing : 0,
                                        "successful_downloads", (json_int_t)report.restored_count,
                                        "failed_downloads", is_running ? 0 : missing));
    call_reply(call,
               json_pack("{ss so s{so} sI sI sI sI so}", "state", states[report.state],
                         "topic_download_counts", counts, "request", "cluster_uuid",
                         uuid_or_null(report.source), "topics", (json_int_t)report.topic_count,
                         "restored_topics", (json_int_t)report.restored_count, "skipped_topics",
                         (json_int_t)report.skipped_count, "group_offsets",
                         (json_int_t)report.offset_count, "message",
                         message_or_null(&report.remark)));
}

static void get_backups(struct call *call)
{
    struct backup_summaries summaries;
    struct error error;
    if (!call_expect(
            call,
            catalog_list_backups(call->fiber, call->cluster, &call->arena, &summaries, &error),
            &error))
        return;
    VECTOR_FOR_EACH (each, &summaries)
        call_add_item(
            call,
            json_pack("{so sb so so sb so}", "cluster_uuid", uuid_or_null(each->cluster),
                      "is_this_cluster", uuid_equal(each->cluster, call->image->cluster),
                      "uploaded_ms", known(each->is_readable ? each->written_ms : -1), "topics",
                      known(each->is_readable ? (int64_t)each->topic_count : -1), "is_restoring",
                      each->is_restoring, "restored_as", uuid_or_null(each->successor)));
    call_end_items(call);
}

static void add_mountable(void *context, const struct mountable *each)
{
    call_add_item(context,
                  json_pack("{ss so so so si sI so}", "ns", "kafka", "topic", json_text(each->name),
                            "archive", uuid_or_null(each->archive), "cluster_uuid",
                            uuid_or_null(each->cluster), "partitions", each->partition_count,
                            "created_ms", (json_int_t)each->created_ms, "topic_location",
                            json_sprintf("%.*s/%s", SLICE_PRINT(each->name),
                                         uuid_format(each->archive).text)));
}

static void get_mountable(struct call *call)
{
    struct error error;
    write_format(&call->response->body, "{\"topics\":");
    if (!call_expect(
            call, catalog_list_mountable(call->fiber, call->cluster, add_mountable, call, &error),
            &error))
        return;
    call_end_items(call);
    write_u8(&call->response->body, '}');
}

/* Its source is a name, or a mountable topic's location. */
static bool prepare_mount(struct call *call, const json_t *entry, struct command *command)
{
    const json_t *alias = json_object_get(entry, "alias");
    struct slice archive = json_slice_at(json_object_get(entry, "source_topic_reference"), "topic");
    if (slice_is_null(archive) ||
        (alias != NULL && !json_is_null(alias) && !json_is_string(json_object_get(alias, "topic"))))
        return call_refuse(call, 400,
                           "Each of \"topics\" needs a \"source_topic_reference\" and may have an "
                           "\"alias\": objects with a \"topic\".");
    const struct slice source = text_split(&archive, '/');
    struct setting *settings = ARENA_ARRAY(&call->arena, struct setting, 2);
    settings[0] = (struct setting){slice_from_string(property_get(TOPIC_REMOTE_RECOVERY)->name),
                                   SLICE_LITERAL("true")};
    settings[1] =
        (struct setting){slice_from_string(property_get(TOPIC_REMOTE_ARCHIVE)->name), archive};
    *command = (struct command){
        COMMAND_CREATE_TOPIC,
        .name = json_is_object(alias) ? json_slice_at(alias, "topic") : source,
        .partition_count = -1,
        .replication_factor = -1,
        .settings = {settings, slice_is_null(archive) ? 1 : 2},
    };
    struct error error;
    return call_expect(call,
                       catalog_complete_creation(call->fiber, call->cluster, command, source,
                                                 &call->arena, &error),
                       &error);
}

/* All are looked up before the first is created. */
static void mount(struct call *call)
{
    if (!call_read_open_body(call, JSON_OBJECT))
        return;
    const json_t *entries = json_object_get(call->body, "topics");
    const size_t count = json_array_size(entries);
    if (count == 0 || count > MOUNTS_MAX) {
        (void)call_refuse(call, 400, "\"topics\" must be an array of 1 to %d.", MOUNTS_MAX);
        return;
    }
    struct command *commands = ARENA_ARRAY(&call->arena, struct command, count);
    for (size_t number = 0; number < count; number++)
        if (!prepare_mount(call, json_array_get(entries, number), &commands[number]))
            return;
    for (size_t number = 0; number < count; number++)
        if (!call_submit(call, commands[number]))
            return;
    for (size_t number = 0; number < count; number++)
        call_add_item(call, json_pack("{so si}", "topic", json_text(commands[number].name),
                                      "partitions", commands[number].partition_count));
    call_end_items(call);
}

static const struct admin_route routes[] = {
    {"GET", "/v1/cloud_storage/status/{topic}/{partition}", get_status, RIGHT_OBSERVER, AUDIT_READ},
    {"GET", "/v1/cloud_storage/automated_recovery", get_restore, RIGHT_OBSERVER, AUDIT_READ},
    {"POST", "/v1/cloud_storage/automated_recovery", start_restore, RIGHT_SUPERUSER, AUDIT_CREATE},
    {"GET", "/v1/cloud_storage/backups", get_backups, RIGHT_SUPERUSER, AUDIT_READ},
    {"GET", "/v1/topics/mountable", get_mountable, RIGHT_SUPERUSER, AUDIT_READ},
    {"POST", "/v1/topics/mount", mount, RIGHT_SUPERUSER, AUDIT_CREATE},
};

const struct admin_routes bucket_routes = {routes, ARRAY_COUNT(routes)};
