#include "src/topics/history.h"

#include "src/archive/reading.h"
#include "src/cluster/storage_mode.h"
#include "src/reactor/probe.h"
#include "src/topics/internal.h"

#define OFFSETS_MAX_AGE SECOND
#define CUT_OFF_TIME (10 * SECOND)
#define ERROR_REPORT_INTERVAL (10 * SECOND)
/* About what a view with its manifest takes. */
#define VIEW_COST (8 * KIB)

/* It may be forgotten during any wait. */
struct view {
    uint64_t group;
    struct link link;
    struct manifest *manifest;
    int64_t manifest_due;
    struct history_offsets offsets;
    int64_t offsets_due;
    int64_t next_error_report;
};

static void forget(struct history *history, struct view *view)
{
    map_remove(&history->views_by_group, SLICE_OF(view->group));
    link_remove(&view->link);
    manifest_release(view->manifest);
    memory_free(view);
}

static struct view *view_of(struct history *history, const struct partition_address *address)
{
    const uint64_t group = address_group(address);
    struct view *view = map_get(&history->views_by_group, SLICE_OF(group));
    if (view == NULL) {
        if (history->views.count > shard_memory_budget(history->cluster->shard) / 16 / VIEW_COST)
            forget(history, LIST_FIRST(&history->views, struct view, link));
        view = NEW(struct view);
        view->group = group;
        map_insert(&history->views_by_group, SLICE_OF(view->group), view);
    }
    list_move_to_end(&history->views, &view->link);
    return view;
}

static void serve_offsets(struct leader_service *service, struct partition *partition,
                          struct leader_request *request)
{
    (void)service;
    request->answer = (struct leader_answer){
        partition_check_leader(partition, -1),
        {partition_start_offset(partition), partition_stable_offset(partition),
         partition_high_watermark(partition), partition->archive.published_offset}};
    leader_request_answer(request);
}

static void raise_offsets(struct history_offsets *offsets, struct history_offsets least)
{
    offsets->start_offset = MAX(offsets->start_offset, least.start_offset);
    offsets->stable_offset = MAX(offsets->stable_offset, least.stable_offset);
    offsets->high_watermark = MAX(offsets->high_watermark, least.high_watermark);
    offsets->published_offset = MAX(offsets->published_offset, least.published_offset);
}

/* A consumer takes the high watermark for the partition's end, so the manifest's would mislead. */
static void ask_leader(struct fiber *fiber, struct history *history,
                       const struct partition_address *address)
{
    const struct assignment *assignment = address->topic->assignments[address->index];
    struct leader_call call = {SERVICE_HISTORY};
    cluster_call_and_wait(fiber, history->cluster, assignment,
                          cluster_leader(history->cluster, assignment).node, &call);
    const int64_t *values = call.answer.values;
    struct view *view = view_of(history, address);
    view->offsets_due = history->cluster->shard->now + OFFSETS_MAX_AGE;
    if (call.answer.error == KAFKA_NONE)
        raise_offsets(&view->offsets,
                      (struct history_offsets){values[0], values[1], values[2], values[3]});
}

struct reading {
    struct history *history;
    const struct partition_address *address;
    struct archive archive;
    struct manifest *manifest;
    bool has_other_owner; /* the newest head */
    enum status status;
    struct error error;
};

static void load_newest(struct fiber *fiber, void *argument)
{
    struct reading *reading = argument;
    struct manifest *newest = NULL;
    reading->status = archive_load_newest(
        fiber, &reading->archive, reading->manifest != NULL ? reading->manifest->revision : 0,
        &newest, &reading->error);
    if (reading->status != STATUS_OK)
        return;
    /* A topic that was restored from the archive has a start and records of its own. */
    reading->has_other_owner = !uuid_equal(newest->owner, reading->address->topic->id);
    manifest_release(reading->has_other_owner ? newest : reading->manifest);
    if (reading->has_other_owner)
        reading->status = STATUS_NOT_FOUND;
    else
        reading->manifest = newest;
}

static enum status refresh(struct fiber *fiber, struct reading *reading, int64_t deadline)
{
    const struct cluster *cluster = reading->history->cluster;
    if (deadline <= cluster->shard->now)
        return FAIL(&reading->error, STATUS_IO, "the bucket is slow");
    fiber_run_for(fiber, deadline - cluster->shard->now, load_newest, reading);
    struct view *view = view_of(reading->history, reading->address);
    view->manifest_due =
        cluster->shard->now +
        MILLISECOND * config_integer(cluster->image->config,
                                     PROPERTY_CLOUD_STORAGE_READREPLICA_MANIFEST_SYNC_TIMEOUT_MS);
    if (reading->status != STATUS_OK)
        return reading->status == STATUS_NOT_FOUND ? STATUS_OK : STATUS_IO;
    const struct manifest *newest = reading->manifest;
    if (view->manifest == NULL || view->manifest->revision < newest->revision) {
        manifest_release(view->manifest);
        view->manifest = manifest_retain(reading->manifest);
    }
    raise_offsets(&view->offsets, (struct history_offsets){newest->start_offset, newest->end_offset,
                                                           newest->end_offset});
    return STATUS_OK;
}

static bool holds(const struct manifest *manifest, int64_t offset)
{
    return manifest != NULL && offset >= manifest->start_offset && offset < manifest->end_offset;
}

static enum status read_archive(struct fiber *fiber, struct reading *reading,
                                struct partition_read *read, struct chain *batches)
{
    if (!holds(reading->manifest, read->offset) ||
        read->offset < view_of(reading->history, reading->address)->offsets.start_offset)
        return STATUS_NOT_LEADER;
    const struct archive_view view = {
        &reading->archive, reading->manifest, {fiber, read->deadline}, &reading->error};
    struct archive_read cold = {read->offset,      reading->manifest->end_offset,
                                read->max_size,    read->first_may_exceed,
                                read->refuse_zstd, read->aborted};
    TRY(archive_read(&view, &cold, batches));
    read->offset = cold.offset;
    read->size_reached = true;
    return batches->size > 0 || cold.offset < cold.end_offset ? STATUS_OK : STATUS_NOT_LEADER;
}

static enum status read_newest(struct fiber *fiber, struct reading *reading,
                               struct partition_read *read, struct chain *batches)
{
    const struct view *view = view_of(reading->history, reading->address);
    reading->manifest = manifest_retain(view->manifest);
    const bool is_held = holds(reading->manifest, read->offset);
    if (!is_held || fiber_shard(fiber)->now >= view->manifest_due) {
        const enum status status = refresh(fiber, reading, read->deadline);
        TRY(is_held ? STATUS_OK : status);
    }
    enum status status = read_archive(fiber, reading, read, batches);
    PROBE(fiber_shard(fiber), status == STATUS_NOT_FOUND, "reader met a deleted object");
    if (status == STATUS_NOT_FOUND && refresh(fiber, reading, read->deadline) == STATUS_OK)
        status = read_archive(fiber, reading, read, batches);
    return status;
}

/* STATUS_NOT_FOUND where the consumer, once sent back, might only be sent here again. */
static enum status explain_absence(struct reading *reading, int64_t offset, int64_t published)
{
    if (offset < (reading->manifest != NULL ? reading->manifest->end_offset : 0))
        return STATUS_NOT_LEADER;
    if (reading->has_other_owner)
        return FAIL(&reading->error, STATUS_NOT_FOUND,
                    "its archive's newest head is another topic's");
    if (offset < published)
        return FAIL(&reading->error, STATUS_NOT_FOUND,
                    "the bucket, as this reader sees it, lacks what the leader has published");
    return STATUS_NOT_LEADER;
}

enum status history_read(struct fiber *fiber, struct history *history,
                         const struct partition_address *address, struct partition_read *read,
                         struct chain *batches, struct history_offsets *offsets)
{
    struct shard *shard = history->cluster->shard;
    if (shard->now >= view_of(history, address)->offsets_due && shard->now < read->deadline) {
        const int64_t asked = shard->now;
        ask_leader(fiber, history, address);
        read->deadline += MIN(shard->now - asked, BUCKET_PATIENCE);
    }
    *offsets = view_of(history, address)->offsets;
    if (shard->now < history->cluster->cut_off_until)
        return STATUS_NOT_LEADER;
    struct reading reading = {history,
                              address,
                              {history->cluster->cache, topic_origin(address->topic),
                               topic_archive_id(address->topic), address->index},
                              .error = {"the bucket is slow"}};
    const size_t size_before = batches->size;
    enum status status = read_newest(fiber, &reading, read, batches);
    if (status == STATUS_NOT_LEADER)
        status = explain_absence(&reading, read->offset, offsets->published_offset);
    manifest_release(reading.manifest);
    /* Leaders would otherwise send consumers here for good, though they could serve them. */
    const bool is_cut_off =
        status == STATUS_NOT_FOUND ||
        (status == STATUS_IO && bucket_trouble(archive_bucket(&reading.archive)) != NULL);
    PROBE(shard, is_cut_off, "reader cut off from the bucket");
    if (is_cut_off)
        history->cluster->cut_off_until = shard->now + CUT_OFF_TIME;
    struct view *view = view_of(history, address);
    *offsets = view->offsets;
    if ((is_cut_off || status == STATUS_IO) && shard->now >= view->next_error_report) {
        view->next_error_report = shard->now + ERROR_REPORT_INTERVAL;
        shard_log(shard, LOG_WARN, "tiered", "%.*s/%d: %s", SLICE_PRINT(address->topic->name),
                  address->index, reading.error.message);
    }
    /* Leaders that were slow to answer may have used up the time, which is no fault of the bucket.
     */
    const bool is_late =
        status == STATUS_IO && shard->now >= read->deadline && batches->size == size_before;
    return is_cut_off ? STATUS_NOT_LEADER : is_late ? STATUS_OK : status;
}

void history_start(struct history *history, struct cluster *cluster)
{
    *history = (struct history){cluster, {serve_offsets}};
    cluster_offer(cluster, SERVICE_HISTORY, &history->offsets);
}

void history_end(struct history *history)
{
    LIST_FOR_EACH (view, &history->views, struct view, link)
        forget(history, view);
    map_free(&history->views_by_group);
}
