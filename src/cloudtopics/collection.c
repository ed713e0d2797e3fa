/* Deletes the bundles that no partition needs, on the controller's leader. Each round, a grace
 * after the last:
 *
 *   1. deletes what the round before found to be free, and notes the newest stamp in the bucket;
 *   2. fences what the round before noted: first in the image, for partitions that are yet to come,
 *      and then in each partition's log. Each answers with the oldest stamp that it still needs.
 *
 * A placeholder that comes after a fence is refused, so nothing here rests on a clock. */
#include "src/cloudtopics/internal.h"
#include "src/reactor/probe.h"

enum {
    CONCURRENT_CALLS = 64,
};

static void serve_fence(struct leader_service *service, struct partition *partition,
                        struct leader_request *request)
{
    (void)service;
    struct reader body = reader_make(request->body);
    const uint64_t stamp = read_varint(&body);
    if (body.failed || stamp > ARCHIVE_OFFSET_MAX) {
        request->answer.error = KAFKA_INVALID_REQUEST;
        leader_request_answer(request);
        return;
    }
    const uint64_t index = partition_fence(partition, (int64_t)stamp);
    request->answer.values[0] = partition_oldest_stamp(partition);
    leader_request_answer_after(request, partition, index);
}

struct canvass {
    struct shard *shard;
    int64_t free_below;
    size_t away_count;
    struct condition answered;
};

struct question {
    struct leader_call call;
    struct canvass *canvass;
    struct slice topic;
    int32_t index;
};

static void on_answer(struct leader_call *call)
{
    struct question *question = CONTAINER_OF(call, struct question, call);
    struct canvass *canvass = question->canvass;
    const int64_t needed = call->answer.error == KAFKA_NONE ? call->answer.values[0] : 0;
    if (needed == 0 && canvass->free_below > 0)
        shard_log(canvass->shard, LOG_WARN, "cloudtopics",
                  "no bundle is deleted until %.*s/%d has a leader that answers",
                  SLICE_PRINT(question->topic), question->index);
    canvass->free_below = MIN(canvass->free_below, needed);
    canvass->away_count--;
    condition_broadcast(&canvass->answered);
    memory_free(question);
}

static int64_t fence_partitions(struct fiber *fiber, struct cluster *cluster, int64_t stamp)
{
    const struct image *image = image_retain(cluster->image);
    AUTO(writer_free) struct writer body = {0};
    write_varint(&body, (uint64_t)stamp);
    struct canvass canvass = {cluster->shard, stamp};
    VECTOR_FOR_EACH (topic, &image->topics) {
        for (int32_t index = 0; (*topic)->has_bundles && index < (*topic)->partition_count;
             index++) {
            while (canvass.away_count == CONCURRENT_CALLS)
                condition_wait(fiber, &canvass.answered);
            if (cluster->stopping)
                canvass.free_below = 0;
            if (canvass.free_below == 0)
                break;
            struct question *question = NEW(struct question);
            *question = (struct question){
                {SERVICE_FENCE, writer_slice(&body), on_answer}, &canvass, (*topic)->name, index};
            canvass.away_count++;
            cluster_call(cluster, (*topic)->assignments[index], &question->call);
        }
    }
    while (canvass.away_count > 0)
        condition_wait(fiber, &canvass.answered);
    image_release(image);
    return canvass.free_below;
}

/* Gives the stamp below which every bundle is free, or 0. */
static int64_t fence(struct fiber *fiber, struct cluster *cluster, int64_t stamp)
{
    AUTO(arena_free) struct arena arena = {0};
    struct command command = {COMMAND_FENCE_BUNDLES, .term = (uint64_t)stamp};
    if (cluster_submit(fiber, cluster, &command, &arena, NULL) != KAFKA_NONE ||
        cluster->image->index < command.revision)
        return 0;
    return fence_partitions(fiber, cluster, stamp);
}

/* Sets `*end` to one above the newest stamp of those that stay, or 0. */
static enum status sweep(struct fiber *fiber, struct cloud *cloud, int64_t free_below, int64_t *end,
                         struct error *error)
{
    const struct bucket bucket = cloud_bucket(cloud);
    AUTO(listing_free)
    struct listing listing = {bucket, bundle_prefix(cloud->cluster->image->cluster)};
    AUTO(deletion_free) struct deletion deletion = {fiber, bucket, error};
    struct listed_object object;
    enum status status = STATUS_OK;
    while ((status = listing_next(fiber, &listing, &object, error)) == STATUS_OK) {
        int64_t stamp = 0;
        if (!bundle_parse_key(object.key, &stamp))
            continue;
        if (stamp >= free_below) {
            *end = MAX(*end, stamp + 1);
            continue;
        }
        PROBE(cloud->shard, true, "bundle collected");
        TRY(deletion_add(&deletion, object.key));
    }
    return status == STATUS_NOT_FOUND ? deletion_finish(&deletion) : status;
}

static bool is_in_charge(const struct cluster *cluster)
{
    return cluster->image->bundle_fence > 0 && !cluster->stopping &&
           config_boolean(cluster->image->config, PROPERTY_CLOUD_STORAGE_ENABLED) &&
           cluster_controller_id(cluster) == cluster->node_id;
}

/* False when the fiber is cancelled. The intervals may change meanwhile. */
static bool await_round(struct fiber *fiber, struct cloud *cloud)
{
    const int64_t start = cloud->shard->now;
    while (!fiber_is_cancelled(fiber)) {
        const int64_t interval_ms =
            MAX(cloud_setting(cloud, PROPERTY_WEIR_CLOUD_STORAGE_DELETION_GRACE_MS),
                cloud_setting(cloud, PROPERTY_CLOUD_STORAGE_HOUSEKEEPING_INTERVAL_MS));
        if (cloud->shard->now >= start + interval_ms * MILLISECOND)
            return true;
        condition_wait_until(fiber, &cloud->cluster->changed, start + interval_ms * MILLISECOND);
    }
    return false;
}

static void keep_collecting(struct fiber *fiber, void *argument)
{
    struct cloud *cloud = argument;
    int64_t noted = 0;
    int64_t free_below = 0;
    while (await_round(fiber, cloud)) {
        struct error error;
        int64_t end = 0;
        if (!is_in_charge(cloud->cluster))
            continue;
        const enum status status = sweep(fiber, cloud, free_below, &end, &error);
        if (status == STATUS_IO)
            shard_log(cloud->shard, LOG_WARN, "cloudtopics", "cannot collect: %s", error.message);
        if (end > 0 && noted > 0) {
            const int64_t found = fence(fiber, cloud->cluster, noted);
            free_below = MAX(free_below, found);
        }
        noted = MAX(noted, end);
    }
}

void collection_start(struct cloud *cloud)
{
    cloud->fencing.serve = serve_fence;
    cluster_offer(cloud->cluster, SERVICE_FENCE, &cloud->fencing);
    if (cloud->shard->index == 0)
        fiber_spawn(&cloud->scope, keep_collecting, cloud);
}
