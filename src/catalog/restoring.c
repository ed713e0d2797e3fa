/* Restores a lost cluster. Every step only adds what is missing, so after any interruption the
 * controller's leader simply begins again. */
#include <stdarg.h>
#include <stdio.h>

#include "src/catalog/internal.h"

/* The lost cluster gave out more ids after its backup, and its records have them. */
#define PRODUCER_ID_MARGIN ((int64_t)1 << 32)

void restore_note_failure(struct restore *restore, const char *format, ...)
{
    struct error cause;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(cause.message, sizeof cause.message, format, arguments);
    va_end(arguments);
    shard_log(restore->duty->cluster->shard, LOG_ERROR, "catalog", "restoring: %s", cause.message);
    if (!restore->has_failures)
        restore->report.remark = cause;
    restore->has_failures = true;
}

static enum status submit(struct restore *restore, const char *what, struct command command)
{
    const enum status status = duty_submit(restore->duty, command);
    if (status == STATUS_INVALID)
        restore_note_failure(restore, "%s: %s", what, restore->duty->error.message);
    return status == STATUS_INVALID ? STATUS_OK : status;
}

static enum status restore_group(struct restore *restore, const struct group_settings *group)
{
    const struct image *image = restore->duty->cluster->image;
    AUTO(arena_free) struct arena arena = {0};
    const struct settings missing = settings_missing(
        group->settings, image_find_group_config(image, group->id), SCOPE_GROUP, &arena);
    if (missing.count == 0)
        return STATUS_OK;
    return submit(restore, "a group's properties",
                  (struct command){COMMAND_CONFIGURE_GROUP, .name = group->id,
                                   .settings = {missing.items, missing.count}});
}

static enum status restore_quota(struct restore *restore, const struct quota *quota)
{
    if (image_find_quota(restore->duty->cluster->image, quota->key) != NULL)
        return STATUS_OK;
    AUTO(writer_free) struct writer rates = {0};
    struct setting settings[QUOTA_KIND_COUNT];
    for (size_t kind = 0; kind < QUOTA_KIND_COUNT; kind++)
        write_rate(&rates, quota->rates[kind]);
    for (size_t kind = 0; kind < QUOTA_KIND_COUNT; kind++)
        settings[kind] =
            (struct setting){slice_from_string(quota_kind_name((enum quota_kind)kind)),
                             slice_make(rates.data + kind * sizeof(uint64_t), sizeof(uint64_t))};
    return submit(restore, "a quota",
                  (struct command){COMMAND_SET_QUOTA, .name = quota->key,
                                   .settings = {settings, QUOTA_KIND_COUNT}});
}

static enum status restore_metadata(struct restore *restore)
{
    const struct backup *backup = &restore->backup;
    const int64_t missing_ids = backup->next_producer_id + PRODUCER_ID_MARGIN -
                                restore->duty->cluster->image->next_producer_id;
    if (missing_ids > 0)
        TRY(submit(
            restore, "producer ids",
            (struct command){COMMAND_RESERVE_PRODUCER_IDS, .producer_id_count = missing_ids}));
    TRY(restore_access(restore));
    VECTOR_FOR_EACH (quota, &backup->quotas)
        TRY(restore_quota(restore, quota));
    VECTOR_FOR_EACH (group, &backup->groups)
        TRY(restore_group(restore, group));
    return STATUS_OK;
}

static enum status reach(struct restore *restore, enum restore_state state)
{
    const struct duty *duty = restore->duty;
    if (state <= restore->report.state)
        return STATUS_OK;
    restore->report.state = state;
    const enum status status =
        restore_report_store(&duty->errand, duty->image->cluster, &restore->report);
    return status == STATUS_EXISTS ? STATUS_OK : status;
}

/* Once it is complete, the next restore takes this cluster's backup in place of the source's. */
static enum status await_own_backup(struct duty *duty)
{
    struct office *office = duty->office;
    const uint64_t index = duty->cluster->image->index;
    while (office->backed_up_index < index &&
           config_boolean(duty->cluster->image->config,
                          PROPERTY_ENABLE_CLUSTER_METADATA_UPLOAD_LOOP)) {
        if (fiber_is_cancelled(duty->errand.fiber))
            return STATUS_CANCELLED;
        if (office->last_backup != LONG_AGO)
            catalog_announce(office->catalog);
        office->last_backup = LONG_AGO;
        condition_wait(duty->errand.fiber, &office->catalog->changed);
    }
    return STATUS_OK;
}

static enum status restore_all(struct restore *restore)
{
    struct duty *duty = restore->duty;
    if (cluster_awaits_founders(duty->cluster, duty->image))
        return FAIL(&duty->error, STATUS_IO, "some of the cluster's founders have yet to join");
    TRY(backup_load(&duty->errand, restore->report.source, &restore->backup));
    TRY(restore_metadata(restore));
    TRY(restore_plan_topics(restore));
    TRY(reach(restore, RESTORE_TOPICS));
    TRY(restore_topics(restore));
    TRY(restore_find_ends(restore));
    TRY(reach(restore, RESTORE_OFFSETS));
    TRY(restore_offsets(restore));
    return await_own_backup(duty);
}

static void restore_free(struct restore *restore)
{
    backup_free(&restore->backup);
    image_release(restore->image);
    memory_free(restore->ends);
}

static enum status run(struct duty *duty, const struct restore_report *report)
{
    const struct shard *shard = duty->cluster->shard;
    AUTO(restore_free)
    struct restore restore = {duty, {report->attempt, report->state, report->source}};
    shard_log(shard, LOG_INFO, "catalog", "restoring the cluster %s",
              uuid_format(report->source).text);
    const enum status status = restore_all(&restore);
    if (status == STATUS_IO || status == STATUS_CANCELLED)
        return status;
    if (fiber_is_cancelled(duty->errand.fiber) || duty->cluster->stopping)
        return STATUS_CANCELLED;
    if (status != STATUS_OK)
        restore_note_failure(&restore, "%s", duty->error.message);
    TRY(reach(&restore, restore.has_failures ? RESTORE_FAILED : RESTORE_COMPLETE));
    shard_log(shard, restore.has_failures ? LOG_ERROR : LOG_INFO, "catalog",
              "the restore %s, with %llu of %llu topics",
              restore.has_failures ? "has failed" : "is complete",
              (unsigned long long)restore.report.restored_count,
              (unsigned long long)restore.report.topic_count);
    return STATUS_OK;
}

/* A cluster is new while the bucket has nothing of it. The attempt is recorded whatever comes of
 * it, so that a cluster which appears in the bucket later is never taken over. */
static enum status begin_at_bootstrap(struct duty *duty, struct restore_report *report)
{
    const struct uuid own = duty->image->cluster;
    bool has_backup = false;
    TRY(objects_exist(&duty->errand, metadata_folder(own), &has_backup));
    if (has_backup)
        return STATUS_OK;
    *report = (struct restore_report){1, RESTORE_STARTING};
    const enum status status = restore_choose_source(&duty->errand, own, &report->source);
    if (status == STATUS_IO || status == STATUS_CANCELLED)
        return status;
    if (status != STATUS_OK) {
        *report = (struct restore_report){1, RESTORE_FAILED, .remark = duty->error};
        shard_log(duty->cluster->shard, LOG_WARN, "catalog", "nothing is restored: %s",
                  duty->error.message);
    }
    return restore_report_store(&duty->errand, own, report);
}

static enum status look(struct duty *duty)
{
    struct office *office = duty->office;
    struct restore_report report;
    const enum status status = restore_report_load(&duty->errand, duty->image->cluster, &report);
    /* One that cannot be read is no reason to go without backups. */
    if (status == STATUS_IO || status == STATUS_CANCELLED)
        return status;
    if (status == STATUS_OK && report.state == RESTORE_INACTIVE && !office->may_back_up &&
        config_boolean(duty->image->config,
                       PROPERTY_CLOUD_STORAGE_ATTEMPT_CLUSTER_RESTORE_ON_BOOTSTRAP))
        TRY(begin_at_bootstrap(duty, &report));
    if (!office->may_back_up)
        catalog_announce(office->catalog);
    office->may_back_up = true;
    return status == STATUS_OK && restore_is_running(&report) ? run(duty, &report) : STATUS_OK;
}

enum status restoring_step(struct duty *duty)
{
    struct office *office = duty->office;
    const uint64_t requests = office->catalog->restore_requests;
    const int64_t interval =
        image_duration(duty->image, PROPERTY_CLOUD_STORAGE_HOUSEKEEPING_INTERVAL_MS);
    if (requests == office->seen_requests &&
        !duty_is_due(duty, office->last_restore_look, interval))
        return STATUS_OK;
    const enum status status = look(duty);
    if (status != STATUS_OK) {
        error_prefix(&duty->error, "cannot see to restores");
        return status;
    }
    office->seen_requests = requests;
    duty_note_done(duty, &office->last_restore_look, interval);
    return STATUS_OK;
}
