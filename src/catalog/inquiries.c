/* Questions between nodes about their use of buckets. A status is its numbers as zigzag varints, a
 * byte for its flag, and its trouble as sized text. */
#include "src/catalog/internal.h"
#include "src/tiered/tiered.h"

enum {
    INQUIRIES_MAX = 16
};

/* In the order in which they are sent. */
#define STATUS_NUMBERS(status)                                                                     \
    {&(status)->start_offset,                                                                      \
     &(status)->local_start_offset,                                                                \
     &(status)->high_watermark,                                                                    \
     &(status)->local_size,                                                                        \
     &(status)->local_segment_count,                                                               \
     &(status)->archive_start_offset,                                                              \
     &(status)->archive_end_offset,                                                                \
     &(status)->archive_size,                                                                      \
     &(status)->archive_segment_count,                                                             \
     &(status)->lag_size,                                                                          \
     &(status)->lag_ms,                                                                            \
     &(status)->ms_since_segment_upload,                                                           \
     &(status)->ms_since_manifest_upload,                                                          \
     &(status)->restored_end}

struct waited_call {
    struct leader_call call;
    struct semaphore *answers;
};

static void on_answer(struct leader_call *call)
{
    semaphore_release(CONTAINER_OF(call, struct waited_call, call)->answers);
}

enum kafka_error call_and_wait(struct fiber *fiber, struct cluster *cluster,
                               const struct assignment *assignment, int32_t node,
                               struct leader_call call)
{
    cluster_call_and_wait(fiber, cluster, assignment, node, &call);
    return call.answer.error;
}

static struct storage_status status_of(const struct catalog *catalog,
                                       const struct partition *partition)
{
    const struct manifest none = {0};
    const struct manifest *manifest =
        partition->archive.manifest != NULL ? partition->archive.manifest : &none;
    struct tiered_status uploads;
    if (!tiered_status(catalog->tiered, partition, &uploads))
        uploads =
            (struct tiered_status){.ms_since_segment_upload = -1, .ms_since_manifest_upload = -1};
    struct storage_status status = {
        partition_start_offset(partition),
        partition_local_start(partition),
        partition_high_watermark(partition),
        (int64_t)partition_size(partition),
        (int64_t)log_segment_count(partition->replica.log),
        manifest->start_offset,
        manifest->end_offset,
        (int64_t)manifest->size,
        (int64_t)manifest->segment_count,
        (int64_t)uploads.lag_size,
        uploads.lag_ms,
        uploads.ms_since_segment_upload,
        uploads.ms_since_manifest_upload,
        partition_restored_end(partition),
        uploads.has_unpublished_manifest,
    };
    error_set(&status.trouble, "%s", uploads.trouble != NULL ? uploads.trouble : "");
    return status;
}

static void serve_status(struct leader_service *service, struct partition *partition,
                         struct leader_request *request)
{
    struct storage_status status =
        status_of(CONTAINER_OF(service, struct catalog, status_service), partition);
    int64_t *const numbers[] = STATUS_NUMBERS(&status);
    AUTO(writer_free) struct writer detail = {0};
    for (size_t number = 0; number < ARRAY_COUNT(numbers); number++)
        write_zigzag(&detail, *numbers[number]);
    write_u8(&detail, status.has_unpublished_manifest);
    write_sized(&detail, slice_from_string(status.trouble.message));
    leader_request_answer_with(request, writer_slice(&detail));
}

enum kafka_error catalog_ask_status(struct fiber *fiber, struct cluster *cluster,
                                    const struct assignment *assignment,
                                    struct storage_status *status)
{
    AUTO(writer_free) struct writer detail = {0};
    const enum kafka_error outcome =
        call_and_wait(fiber, cluster, assignment, cluster_leader(cluster, assignment).node,
                      (struct leader_call){SERVICE_STORAGE_STATUS, .detail = &detail});
    if (outcome != KAFKA_NONE)
        return outcome;
    struct reader reader = reader_make(writer_slice(&detail));
    int64_t *const numbers[] = STATUS_NUMBERS(status);
    for (size_t number = 0; number < ARRAY_COUNT(numbers); number++)
        *numbers[number] = read_zigzag(&reader);
    status->has_unpublished_manifest = read_u8(&reader);
    read_text(&reader, status->trouble.message, sizeof status->trouble.message);
    return reader.failed ? KAFKA_UNKNOWN_SERVER_ERROR : KAFKA_NONE;
}

const char *catalog_trouble(const struct catalog *catalog)
{
    if (!bucket_is_enabled(catalog->cluster))
        return NULL;
    const char *cause = bucket_trouble((struct bucket){catalog->cluster->objstore});
    if (cause == NULL)
        cause = tiered_trouble(catalog->tiered);
    for (size_t kind = 0; kind < DUTY_COUNT && cause == NULL && catalog->office != NULL; kind++)
        if (catalog->office->duties[kind].trouble.message[0] != '\0')
            cause = catalog->office->duties[kind].trouble.message;
    if (cause == NULL && catalog->saving_trouble.message[0] != '\0')
        cause = catalog->saving_trouble.message;
    return cause;
}

struct trouble_inquiry {
    struct catalog *catalog;
    struct leader_request *request;
    struct error cause;
};

static void find_trouble_here(struct fiber *fiber, void *argument)
{
    struct trouble_inquiry *inquiry = argument;
    const char *cause = catalog_trouble(inquiry->catalog->shards[fiber_shard(fiber)->index]);
    error_set(&inquiry->cause, "%s", cause != NULL ? cause : "");
}

static void find_trouble(struct fiber *fiber, void *argument)
{
    struct trouble_inquiry *inquiry = argument;
    for (uint32_t index = 0; index < fiber_shard(fiber)->count && inquiry->cause.message[0] == '\0';
         index++)
        fiber_call(fiber, index, find_trouble_here, inquiry);
    leader_request_answer_with(inquiry->request, slice_from_string(inquiry->cause.message));
    inquiry->catalog->inquiry_count--;
    memory_free(inquiry);
}

static void serve_trouble(struct leader_service *service, struct partition *partition,
                          struct leader_request *request)
{
    (void)partition;
    struct catalog *catalog = CONTAINER_OF(service, struct catalog, trouble_service);
    if (catalog->inquiry_count == INQUIRIES_MAX) {
        request->answer.error = KAFKA_REQUEST_TIMED_OUT;
        leader_request_answer(request);
        return;
    }
    struct trouble_inquiry *inquiry = NEW(struct trouble_inquiry);
    *inquiry = (struct trouble_inquiry){catalog, request};
    catalog->inquiry_count++;
    fiber_spawn(&catalog->scope, find_trouble, inquiry);
}

struct node_troubles catalog_ask_troubles(struct fiber *fiber, struct cluster *cluster,
                                          struct arena *arena)
{
    const struct image *image = cluster->image;
    const size_t broker_count = image->brokers.count;
    const size_t most = bucket_is_enabled(cluster) ? broker_count + image->readers.count : 0;
    struct node_troubles troubles = {ARENA_ARRAY(arena, struct node_trouble, most)};
    struct waited_call *calls = ARENA_ARRAY(arena, struct waited_call, most);
    struct writer *details = ARENA_ARRAY(arena, struct writer, most);
    struct semaphore answers = {0};
    size_t count = 0;
    for (size_t number = 0; number < most; number++) {
        const int32_t node = number < broker_count ? image->brokers.items[number].id
                                                   : image->readers.items[number - broker_count].id;
        if (!cluster_node_is_up(cluster, node))
            continue;
        troubles.items[count].node = node;
        calls[count] = (struct waited_call){
            {SERVICE_BUCKET_TROUBLE, .done = on_answer, .detail = &details[count]}, &answers};
        cluster_call_node(cluster, NULL, node, &calls[count++].call);
    }
    for (size_t number = 0; number < count; number++)
        semaphore_acquire(fiber, &answers);
    for (size_t number = 0; number < count; number++) {
        if (details[number].size > 0) {
            troubles.items[troubles.count].node = troubles.items[number].node;
            error_set(&troubles.items[troubles.count++].cause, "%.*s",
                      SLICE_PRINT(writer_slice(&details[number])));
        }
        writer_free(&details[number]);
    }
    return troubles;
}

/* It comes from another node's shard 0, and so reaches this one's. */
static void serve_news(struct leader_service *service, struct partition *partition,
                       struct leader_request *request)
{
    (void)partition;
    struct catalog *catalog = CONTAINER_OF(service, struct catalog, news_service);
    catalog->restore_requests++;
    catalog_announce(catalog);
    leader_request_answer(request);
}

void inquiries_offer(struct catalog *catalog)
{
    catalog->status_service = (struct leader_service){serve_status};
    catalog->offsets_service = (struct leader_service){serve_restored_offsets};
    catalog->trouble_service = (struct leader_service){serve_trouble, .is_of_node = true};
    catalog->news_service = (struct leader_service){serve_news, .is_of_node = true};
    cluster_offer(catalog->cluster, SERVICE_STORAGE_STATUS, &catalog->status_service);
    cluster_offer(catalog->cluster, SERVICE_RESTORED_OFFSETS, &catalog->offsets_service);
    cluster_offer(catalog->cluster, SERVICE_BUCKET_TROUBLE, &catalog->trouble_service);
    cluster_offer(catalog->cluster, SERVICE_RESTORE_NEWS, &catalog->news_service);
}
