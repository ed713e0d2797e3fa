/* Reads a feed's records, and deals them out to its two tables. Nothing stays open between bursts,
 * so a partition that waits costs no memory. */
#include <stdlib.h>

#include "src/iceberg/lane.h"
#include "src/iceberg/sources.h"
#include "src/reactor/probe.h"

#define READ_PATIENCE (30 * SECOND)
#define WARNING_INTERVAL (60 * SECOND)

enum {
    SCHEMAS_PER_BURST = 256
};

struct burst {
    struct chore *chore;
    struct feed *feed;
    struct sources sources;
    struct lane rows;
    struct lane dead_letters;
    size_t memory_limit;
    size_t file_limit;
    int64_t offset; /* all below it is dealt with */
    int64_t early_end;
    bool is_full;
    struct aborted_list aborted; /* among the batches at hand, by producer and first offset */
};

static const struct row_source dead_letter_source = {.mode = {.is_enabled = true}};

size_t burst_memory_limit(const struct shard *shard)
{
    return MIN(shard_memory_budget(shard) / 24, 128 * MIB);
}

static void burst_free(struct burst *burst)
{
    lane_free(&burst->rows);
    lane_free(&burst->dead_letters);
    sources_free(&burst->sources);
    VECTOR_FREE(&burst->aborted);
}

static enum status reject(struct burst *burst, const struct record *record, bool has_append_time)
{
    struct chore *chore = burst->chore;
    struct shard *shard = chore->iceberg->shard;
    struct outlet *outlet = burst->feed->outlet;
    const bool drops = topic_integer(chore->image, chore->topic,
                                     TOPIC_ICEBERG_INVALID_RECORD_ACTION) == INVALID_DROPPED;
    chore->iceberg->counts.invalid_records++;
    if (shard->now >= outlet->next_rejection_warning) {
        outlet->next_rejection_warning = shard->now + WARNING_INTERVAL;
        shard_log(shard, LOG_WARN, "iceberg", "%.*s/%d: the record at offset %lld %s: %s",
                  SLICE_PRINT(chore->topic->name), burst->feed->partition->index,
                  (long long)record->offset, drops ? "is dropped" : "is a dead letter",
                  chore->error.message);
    }
    bool is_row = true;
    if (!drops)
        TRY(lane_add(&burst->dead_letters, &dead_letter_source, record, has_append_time, &is_row));
    return is_row ? STATUS_OK
                  : FAIL(&chore->error, STATUS_UNSUPPORTED,
                         "the record at offset %lld is too large even for a dead letter; to pass "
                         "it, set redpanda.iceberg.invalid.record.action=drop",
                         (long long)record->offset);
}

/* The chore's error stays that of the latest schema. */
static enum status try_earlier_schemas(struct burst *burst, const struct row_source *latest,
                                       const struct record *record, bool has_append_time,
                                       bool *is_row)
{
    const struct error cause = burst->chore->error;
    for (size_t side = 2; side-- > 0;) {
        struct row_source source = *latest;
        enum status status = STATUS_OK;
        for (size_t age = 1;
             !*is_row && (status = sources_guess(&burst->sources, side, age, &source)) == STATUS_OK;
             age++)
            TRY(lane_add(&burst->rows, &source, record, has_append_time, is_row));
        if (status != STATUS_NOT_FOUND)
            TRY(status);
    }
    burst->chore->error = cause;
    return STATUS_OK;
}

static enum status translate(struct burst *burst, const struct record *record, bool has_append_time)
{
    struct record bare = *record;
    struct row_source source;
    bool is_row = false;
    const enum status status = sources_resolve(&burst->sources, &bare, &source);
    if (status == STATUS_INVALID)
        return reject(burst, record, has_append_time);
    TRY(status);
    TRY(lane_add(&burst->rows, &source, &bare, has_append_time, &is_row));
    if (!is_row)
        TRY(try_earlier_schemas(burst, &source, &bare, has_append_time, &is_row));
    return is_row ? STATUS_OK : reject(burst, record, has_append_time);
}

/* On its way to a page a record takes up to ten times its size, so large ones take turns. */
static enum status take_record(struct burst *burst, const struct record *record,
                               bool has_append_time)
{
    struct chore *chore = burst->chore;
    const size_t most = table_record_size_max(chore->iceberg->shard);
    if (record->size <= burst->memory_limit / 16)
        return translate(burst, record, has_append_time);
    if (record->size > most)
        return FAIL(&chore->error, STATUS_TOO_LARGE,
                    "the record at offset %lld has %zu bytes, and this broker's --memory allows a "
                    "table %zu",
                    (long long)record->offset, record->size, most);
    semaphore_acquire(chore->fiber, &chore->iceberg->large_record);
    const enum status status = translate(burst, record, has_append_time);
    semaphore_release(&chore->iceberg->large_record);
    return status;
}

static bool is_full(const struct burst *burst)
{
    return lane_memory(&burst->rows) + lane_memory(&burst->dead_letters) + burst->sources.size >=
               burst->memory_limit ||
           lane_file_count(&burst->rows) + lane_file_count(&burst->dead_letters) >=
               burst->file_limit ||
           burst->sources.named.count + burst->rows.plans.count >= SCHEMAS_PER_BURST;
}

static bool goes_on(void *context)
{
    fiber_yield_if_due(context);
    return !fiber_is_cancelled(context);
}

static enum status take_batch(struct burst *burst, struct slice batch)
{
    struct chore *chore = burst->chore;
    const struct read_limits limits = {SIZE_MAX, SIZE_MAX, SIZE_MAX, goes_on, chore->fiber};
    AUTO(record_iterator_close) struct record_iterator records;
    record_iterator_open(&records, batch, &limits, &chore->error);
    const bool has_append_time = records.header.attributes & BATCH_LOG_APPEND_TIME;
    for (struct record record; !burst->is_full && record_iterator_next(&records, &record);) {
        if (record.offset < burst->offset)
            continue;
        TRY(take_record(burst, &record, has_append_time));
        burst->offset = record.offset + 1;
        burst->is_full = is_full(burst) || burst->offset >= burst->early_end;
    }
    return records.status;
}

static int compare_aborted(const void *left, const void *right)
{
    const struct aborted_transaction *a = left;
    const struct aborted_transaction *b = right;
    return a->producer_id != b->producer_id
               ? (a->producer_id > b->producer_id) - (a->producer_id < b->producer_id)
               : (a->first_offset > b->first_offset) - (a->first_offset < b->first_offset);
}

static bool is_aborted(const struct burst *burst, const struct batch_header *header)
{
    const struct aborted_transaction own = {header->producer_id, header->base_offset};
    const size_t count =
        VECTOR_COUNT_WHILE(&burst->aborted, each, compare_aborted(each, &own) <= 0);
    const struct aborted_transaction *last = count > 0 ? &burst->aborted.items[count - 1] : NULL;
    return (header->attributes & BATCH_TRANSACTIONAL) && last != NULL &&
           last->producer_id == header->producer_id && last->marker_offset > header->base_offset;
}

static enum status take_batches(struct burst *burst, struct slice batches)
{
    struct chore *chore = burst->chore;
    VECTOR_SORT(&burst->aborted, compare_aborted);
    while (batches.size > 0 && !burst->is_full) {
        struct slice batch;
        if (batch_next(&batches, &batch, &chore->error) != STATUS_OK)
            return FAIL(&chore->error, STATUS_CORRUPT, "its log has a malformed batch");
        const struct batch_header header = batch_header_load(batch.data);
        if (!(header.attributes & BATCH_CONTROL) && !is_aborted(burst, &header))
            TRY(take_batch(burst, batch));
        if (!goes_on(chore->fiber))
            return STATUS_CANCELLED;
    }
    return STATUS_OK;
}

/* Only while the table was turned off, or where a shadow has leapt. */
static void pass_over_deleted(struct burst *burst)
{
    const struct partition *partition = burst->feed->partition;
    if (burst->offset >= partition_start_offset(partition))
        return;
    shard_log(partition->shard, LOG_WARN, "iceberg",
              "%.*s/%d: offsets %lld to %lld were deleted before the table had them",
              SLICE_PRINT(partition->topic), partition->index, (long long)burst->offset,
              (long long)partition_start_offset(partition) - 1);
    burst->offset = partition_start_offset(partition);
}

static enum status read_up_to(struct burst *burst, int64_t end)
{
    struct chore *chore = burst->chore;
    struct partition *partition = burst->feed->partition;
    for (pass_over_deleted(burst); burst->offset < end && !burst->is_full;) {
        AUTO(chain_free) struct chain batches = {0};
        burst->aborted.count = 0;
        struct partition_read read = {burst->offset,
                                      MIN(burst->memory_limit / 8, 512 * KIB),
                                      .first_may_exceed = true,
                                      .aborted = &burst->aborted,
                                      .end_offset = end,
                                      .deadline = partition->shard->now + READ_PATIENCE};
        const enum status status = partition_read(chore->fiber, partition, &read, &batches);
        if (status != STATUS_OK || read.offset <= burst->offset)
            return FAIL(&chore->error, STATUS_IO, "its records cannot be read at offset %lld",
                        (long long)read.offset);
        TRY(take_batches(burst, chain_flatten(&batches)));
        if (!burst->is_full)
            burst->offset = read.offset;
    }
    return STATUS_OK;
}

static enum status make_delivery(struct burst *burst, int64_t end, struct delivery *delivery)
{
    const struct feed *feed = burst->feed;
    TRY(read_up_to(burst, end));
    *delivery =
        (struct delivery){feed->tip.stamp, {burst->offset, feed->epoch, feed_new_stamp(feed)}};
    TRY(lane_ship(&burst->rows, &burst->sources.bare, &delivery->rows));
    return lane_ship(&burst->dead_letters, NULL, &delivery->dead_letters);
}

enum status burst_run(struct chore *chore, struct feed *feed)
{
    const struct shard *shard = chore->iceberg->shard;
    const int64_t started = shard->now;
    const int64_t end = partition_settled_offset(feed->partition);
    const uint64_t produced_bytes = feed->partition->counts.produced_bytes;
    AUTO(burst_free)
    struct burst burst = {
        .chore = chore,
        .feed = feed,
        .sources = {chore, feed->outlet},
        .rows = {chore, feed, TABLE_OF_ROWS},
        .dead_letters = {chore, feed, TABLE_OF_DEAD_LETTERS},
        .memory_limit = burst_memory_limit(shard),
        .file_limit = CLAMP(shard_memory_budget(shard) / (512 * KIB), 16, 1024),
        .offset = feed->tip.offset,
        .early_end = FAULT_SITE(shard, "burst ends early")
                         ? feed->tip.offset + (end - feed->tip.offset) / 2
                         : INT64_MAX,
    };
    sources_begin(&burst.sources);
    struct delivery delivery;
    const enum status status = make_delivery(&burst, end, &delivery);
    if (status != STATUS_OK) {
        lane_delete_files(&burst.rows);
        lane_delete_files(&burst.dead_letters);
        return status;
    }
    feed_add_delivery(feed, &delivery, feed->waiting_since);
    feed->produced_bytes = produced_bytes;
    feed->is_behind = burst.offset < end;
    if (!feed->is_behind)
        feed->waiting_since = started;
    return STATUS_OK;
}
