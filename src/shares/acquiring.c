/* Reads a partition where its window has records to give, and acquires them. */
#include "src/reactor/probe.h"
#include "src/shares/internal.h"

enum {
    READS_MAX = 24 /* of one partition in one round */
};

/* What one read gave, taken batch by batch without a copy. */
struct reading {
    struct chain batches;
    struct aborted_list aborted;
    size_t piece;
    size_t position; /* in that piece */
};

static void reading_free(struct reading *reading)
{
    chain_free(&reading->batches);
    VECTOR_FREE(&reading->aborted);
}

/* Moves past `size` bytes. It appends them to `chain`, and copies them to `copy`, unless NULL. */
static void take_bytes(struct reading *reading, size_t size, struct chain *chain, uint8_t *copy)
{
    for (size_t taken = 0; taken < size;) {
        CHECK(reading->piece < reading->batches.pieces.count);
        const struct chain_piece *piece = &reading->batches.pieces.items[reading->piece];
        const struct slice bytes =
            slice_make(piece->bytes.data + reading->position,
                       MIN(size - taken, piece->bytes.size - reading->position));
        if (chain != NULL)
            chain_append_shared(chain, piece->buffer, bytes);
        if (copy != NULL)
            memcpy(copy + taken, bytes.data, bytes.size);
        taken += bytes.size;
        reading->position += bytes.size;
        if (reading->position == piece->bytes.size) {
            reading->piece++;
            reading->position = 0;
        }
    }
}

static struct batch_header peek_header(struct reading reading)
{
    uint8_t bytes[BATCH_HEADER_SIZE];
    take_bytes(&reading, sizeof bytes, NULL, bytes);
    return batch_header_load(bytes);
}

/* `read_end` is the offset up to which the reading has every batch. */
static void take_batches(struct share_item *item, struct queue *queue, struct reading *reading,
                         int64_t read_end)
{
    struct share_call *call = item->part->call;
    const struct window_rules rules = queue_rules(queue, &call->terms);
    for (size_t left = reading->batches.size; left > 0;) {
        if (!claim_wants_more(&call->claim))
            return;
        const struct batch_header header = peek_header(*reading);
        const int64_t end = batch_last_offset(&header) + 1;
        const bool is_aborted = aborted_list_covers(&reading->aborted, &header);
        const bool is_void =
            (header.attributes & BATCH_CONTROL) || header.record_count == 0 || is_aborted;
        PROBE(queue->shares->shard, is_aborted, "share group passed an abort");
        window_skip(&queue->window, &rules, item->cursor, is_void ? end : header.base_offset);
        const bool is_taken = !is_void && window_acquire(&queue->window, &rules, &call->claim,
                                                         MAX(header.base_offset, item->cursor), end,
                                                         &item->deliveries);
        take_bytes(reading, batch_size(&header), is_taken ? &item->batches : NULL, NULL);
        call->size += is_taken ? batch_size(&header) : 0;
        left -= batch_size(&header);
        item->cursor = end;
    }
    window_skip(&queue->window, &rules, item->cursor, read_end);
    item->cursor = MAX(item->cursor, read_end);
}

static void take_reading(struct share_item *item, struct queue *queue, struct reading *reading,
                         int64_t read_end)
{
    const struct share_call *call = item->part->call;
    const int64_t taken_before = call->claim.taken_count;
    const size_t size_before = call->size;
    take_batches(item, queue, reading, read_end);
    const struct promise promise = queue_changed(queue);
    queue->partition->counts.fetched_bytes += call->size - size_before;
    queue->partition->counts.fetched_records += (uint64_t)(call->claim.taken_count - taken_before);
    if (item->deliveries.count > 0)
        item->acquired = promise;
    queue_flush(queue);
}

/* Reads up to `stride` offsets. STATUS_TOO_LARGE when there is nothing more to get. */
static enum status read_once(struct fiber *fiber, struct share_item *item, int64_t stride)
{
    const struct share_call *call = item->part->call;
    struct queue *queue =
        item->deliveries.count > 0 ? queue_find_promised(item, item->acquired) : queue_find(item);
    if (queue == NULL || !queue->is_loaded || !claim_wants_more(&call->claim))
        return STATUS_TOO_LARGE;
    item->cursor = queue_next(queue, &call->terms, item->cursor);
    if (item->cursor == INT64_MAX)
        return STATUS_TOO_LARGE;
    AUTO(reading_free) struct reading reading = {0};
    struct partition_read read = {
        .offset = item->cursor,
        .max_size = call->allowance - MIN(call->allowance, call->size),
        .first_may_exceed = call->size == 0,
        .aborted = call->terms.reads_committed ? &reading.aborted : NULL,
        .end_offset = item->cursor + MIN(stride, queue_end(queue, &call->terms) - item->cursor),
        .deadline = item->part->read_deadline,
    };
    const struct promise read_for = {queue->state_epoch};
    struct partition *partition = partition_pin(queue->partition);
    const enum status status = partition_read(fiber, partition, &read, &reading.batches);
    partition_unpin(partition);
    queue = queue_find_promised(item, read_for);
    if (queue == NULL)
        return STATUS_TOO_LARGE;
    take_reading(item, queue, &reading, read.offset);
    return status == STATUS_OK && read.size_reached && call->size > 0 ? STATUS_TOO_LARGE : status;
}

/* False when it must go on in a fiber. The stride grows, to get through a long gap. */
static bool acquire(struct fiber *fiber, struct share_item *item)
{
    const struct claim *claim = &item->part->call->claim;
    enum status status = STATUS_OK;
    for (int count = 0; item->is_ready && count < READS_MAX && status == STATUS_OK; count++)
        status = read_once(fiber, item, MAX(claim->wanted_count - claim->taken_count, 1) << count);
    if (status == STATUS_NOT_LEADER)
        item->address.error = KAFKA_NOT_LEADER_OR_FOLLOWER;
    else if (status == STATUS_CORRUPT)
        item->address.error = KAFKA_CORRUPT_MESSAGE;
    else if (status != STATUS_OK && status != STATUS_TOO_LARGE && status != STATUS_WOULD_WAIT &&
             status != STATUS_NOT_FOUND)
        item->address.error = KAFKA_KAFKA_STORAGE_ERROR;
    return status != STATUS_WOULD_WAIT;
}

static void pass_on(struct share_part *part)
{
    struct shard *shard = part->shares->shard;
    struct share_call *call = part->call;
    part->is_ready = false;
    for (uint32_t step = 1; step < shard->count && claim_wants_more(&call->claim); step++) {
        struct share_part *next = &call->parts[(shard->index + step) % shard->count];
        if (next->is_ready) {
            next->message.receive = acquiring_receive;
            shard_send(shard, next->shares->shard->index, &next->message);
            return;
        }
    }
    part_return_acquired(part);
}

static void acquire_in_fiber(struct fiber *fiber, void *argument)
{
    struct share_part *part = argument;
    for (; part->unread != NULL; part->unread = part->unread->next) {
        acquire(fiber, part->unread);
        fiber_yield_if_due(fiber);
    }
    pass_on(part);
}

void acquiring_receive(struct shard *shard, struct message *message)
{
    struct share_part *part = CONTAINER_OF(message, struct share_part, message);
    part->read_deadline = shard->now + BUCKET_PATIENCE;
    for (part->unread = part->first; part->unread != NULL; part->unread = part->unread->next) {
        if (part->unread->is_ready && (shard_should_yield(shard) || !acquire(NULL, part->unread))) {
            fiber_spawn(&part->shares->fibers, acquire_in_fiber, part);
            return;
        }
    }
    pass_on(part);
}
