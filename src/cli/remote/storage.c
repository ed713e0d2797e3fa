/* weir cluster storage, and weir topic describe-storage and describe-table. */
#include <time.h>

#include "src/cli/remote/admin.h"
#include "src/cli/remote/stream.h"

static void copy_member(json_t *target, const char *name, const json_t *source,
                        const char *source_name)
{
    json_t *value = json_object_get(source, source_name);
    json_object_set(target, name, value != NULL ? value : json_null());
}

/* `names` has each column's name, and then its member's in the status. */
static void add_row(json_t *table, int partition, const json_t *status, const char *const *names)
{
    json_t *row = json_pack("{si}", "partition", partition);
    for (; *names != NULL; names += 2)
        copy_member(row, names[0], status, names[1]);
    json_array_append_new(table, row);
}

static void describe_storage(struct invocation *invocation)
{
    static const char *const offsets[] = {
        "cloud_start", "cloud_log_start_offset", "cloud_last", "cloud_log_last_offset",
        "local_start", "local_log_start_offset", "local_last", "local_log_last_offset",
        NULL};
    static const char *const sizes[] = {"cloud_bytes",
                                        "cloud_log_size_bytes",
                                        "local_bytes",
                                        "local_log_size_bytes",
                                        "total_bytes",
                                        "total_log_size_bytes",
                                        "cloud_segments",
                                        "cloud_log_segment_count",
                                        "local_segments",
                                        "local_log_segment_count",
                                        NULL};
    static const char *const uploads[] = {"lag_bytes",
                                          "upload_lag_bytes",
                                          "lag_ms",
                                          "upload_lag_ms",
                                          "last_segment_ms",
                                          "ms_since_last_segment_upload",
                                          "last_manifest_ms",
                                          "ms_since_last_manifest_upload",
                                          "unpublished",
                                          "metadata_update_pending",
                                          "error",
                                          "error",
                                          NULL};
    const struct slice name = invocation->operands.items[0];
    const char *topic = url_escape(invocation, name);
    json_t *partitions = admin_call(invocation, "GET", NULL, "/v1/partitions/kafka/%s", topic);
    json_t *shown =
        json_pack("{so s[] s[] s[]}", "name", json_text(name), "offsets", "sizes", "uploads");
    for (int index = 0; index < (int)json_array_size(partitions); index++) {
        json_t *status =
            admin_call(invocation, "GET", NULL, "/v1/cloud_storage/status/%s/%d", topic, index);
        copy_member(shown, "storage_mode", status, "storage_mode");
        copy_member(shown, "cloud_storage_mode", status, "cloud_storage_mode");
        copy_member(shown, "archive", status, "archive");
        add_row(json_object_get(shown, "offsets"), index, status, offsets);
        add_row(json_object_get(shown, "sizes"), index, status, sizes);
        add_row(json_object_get(shown, "uploads"), index, status, uploads);
        json_decref(status);
    }
    json_decref(partitions);
    output(invocation, shown);
}

static void describe_table(struct invocation *invocation)
{
    output(invocation, admin_call(invocation, "GET", NULL, "/v1/iceberg/status/%s",
                                  url_escape(invocation, invocation->operands.items[0])));
}

static bool is_in_state(const json_t *status, const char *state)
{
    return slice_equal_string(json_slice_at(status, "state"), state);
}

static json_t *ask_about_restore(struct invocation *invocation)
{
    json_t *status = admin_call(invocation, "GET", NULL, "/v1/cloud_storage/automated_recovery");
    copy_member(status, "cluster_uuid", json_object_get(status, "request"), "cluster_uuid");
    json_object_del(status, "request");
    json_object_del(status, "topic_download_counts");
    return status;
}

static void show_restore(struct invocation *invocation)
{
    json_t *status = ask_about_restore(invocation);
    while (flag_is_given(invocation, "wait") && !is_in_state(status, "complete") &&
           !is_in_state(status, "failed") && !is_in_state(status, "inactive")) {
        output_progress("%.*s", SLICE_PRINT(json_slice_at(status, "state")));
        json_decref(status);
        stream_pause();
        status = ask_about_restore(invocation);
    }
    invocation->has_failed = is_in_state(status, "failed");
    output(invocation, status);
}

static void start_restore(struct invocation *invocation)
{
    json_decref(admin_call(invocation, "POST",
                           json_pack("{so}", "cluster_uuid_override",
                                     json_text(flag_text(invocation, "cluster-uuid-override"))),
                           "/v1/cloud_storage/automated_recovery"));
    show_restore(invocation);
}

/* Gives each row that time as text in UTC. */
static json_t *with_times(json_t *rows, const char *name, const char *milliseconds)
{
    for (size_t number = 0; number < json_array_size(rows); number++) {
        json_t *row = json_array_get(rows, number);
        const json_t *value = json_object_get(row, milliseconds);
        const time_t seconds = (time_t)(json_integer_value(value) / 1000);
        struct tm parts;
        char text[64];
        if (json_is_integer(value) && gmtime_r(&seconds, &parts) != NULL &&
            strftime(text, sizeof text, "%Y-%m-%dT%H:%M:%SZ", &parts) > 0)
            json_object_set_new(row, name, json_string(text));
    }
    return rows;
}

static void list_backups(struct invocation *invocation)
{
    json_t *rows = admin_call(invocation, "GET", NULL, "/v1/cloud_storage/backups");
    output(invocation,
           COLUMNS(with_times(rows, "uploaded", "uploaded_ms"), "cluster_uuid", "uploaded",
                   "topics", "is_this_cluster", "is_restoring", "restored_as"));
}

static void list_mountable(struct invocation *invocation)
{
    json_t *reply = admin_call(invocation, "GET", NULL, "/v1/topics/mountable");
    json_t *rows =
        with_times(json_incref(json_object_get(reply, "topics")), "created", "created_ms");
    json_decref(reply);
    output(invocation, output_sorted(COLUMNS(rows, "topic", "partitions", "created", "cluster_uuid",
                                             "topic_location")));
}

static void mount(struct invocation *invocation)
{
    json_t *entry = json_pack("{s{so}}", "source_topic_reference", "topic",
                              json_text(invocation->operands.items[0]));
    if (flag_is_given(invocation, "to"))
        json_object_set_new(entry, "alias",
                            json_pack("{so}", "topic", json_text(flag_text(invocation, "to"))));
    output(invocation, admin_call(invocation, "POST", json_pack("{s[o]}", "topics", entry),
                                  "/v1/topics/mount"));
}

#define WAIT_FLAG {"wait", 'w', NULL, "until it has ended"}

const struct verb storage_verbs[] = {
    {"topic describe-storage", "TOPIC", "Shows what is on disk and in the bucket, and upload lag.",
     "orders", describe_storage},
    {"topic describe-table", "TOPIC", "Shows where its Iceberg table is, and how far behind.",
     "orders", describe_table},
    {"cluster storage restore start", "", "Restores a lost cluster from the bucket into this one.",
     "--wait", start_restore,
     FLAGS(WAIT_FLAG, {"cluster-uuid-override", 0, "UUID", "which, where the bucket has several"})},
    {"cluster storage restore status", "", "Shows how far the last restore has come.", "--wait",
     show_restore, FLAGS(WAIT_FLAG)},
    {"cluster storage restore list", "", "Lists the clusters that have a backup in the bucket.",
     "--format json", list_backups},
    {"cluster storage list-mountable", "", "Lists the bucket's topics that this cluster lacks.",
     "--format json", list_mountable},
    {"cluster storage mount", "TOPIC",
     "Restores one, by its name or its location, and takes it over.", "orders --to old-orders",
     mount, FLAGS({"to", 0, "NAME", "under another name"})},
    {0},
};
