/* One round: reads committed batches, feeds them to the guest, and delivers what it wrote. */
#include <inttypes.h>

#include "src/reactor/probe.h"
#include "src/transform/internal.h"

/* After it a round takes no further batch, so that a slow guest still shows progress. */
#define ROUND_TIME (100 * MILLISECOND)

enum {
    /* A batch that expands to more reaches the guest in pieces. */
    PIECE_SIZE = 256 << 10,
    READ_MIN_SIZE = 16 << 10,
    READ_MAX_SIZE = 1 << 20,
    /* A runner has two such shares, and delivery makes copies of the second. */
    BUDGET_DIVISOR = 128,
};

struct intake {
    struct chain batches;
    struct aborted_list aborted;
    size_t size_limit;
    size_t held_size; /* its part of the runner's `unfed_size` */
    int64_t end_offset;
    struct guest_batch piece;
    /* The guest has finished all before that offset, and had written so much by then. */
    int64_t offset;
    size_t finished_sizes[TRANSFORM_OUTPUTS_MAX];
};

static void intake_free(struct intake *intake)
{
    chain_free(&intake->batches);
    VECTOR_FREE(&intake->aborted);
    guest_batch_free(&intake->piece);
}

size_t runner_share(const struct runner *runner)
{
    return shard_memory_budget(runner->transforms->shard) / BUDGET_DIVISOR;
}

static size_t read_size(const struct runner *runner)
{
    const size_t share = runner_share(runner) / MIN(runner->processor_count, WORKERS_PER_RUNNER);
    return CLAMP(share, READ_MIN_SIZE, READ_MAX_SIZE);
}

static void pass_deleted(struct round *round, struct intake *intake, int64_t start)
{
    AUTO(writer_free) struct writer line = {0};
    write_format(
        &line, "never saw offsets %" PRId64 " to %" PRId64 " of %.*s/%d, which are deleted",
        intake->offset, start - 1, SLICE_PRINT(round->transform->input), round->processor->index);
    logs_warn(round->processor->runner, writer_slice(&line));
    intake->offset = intake->end_offset = start;
}

static enum status read_input(struct round *round, struct intake *intake)
{
    const struct processor *processor = round->processor;
    struct partition *partition = processor_partition(processor);
    if (partition == NULL)
        return STATUS_CANCELLED;
    if (intake->offset < partition_start_offset(partition))
        pass_deleted(round, intake, partition_start_offset(partition));
    if (intake->offset >= readable_end(partition))
        return STATUS_OK;
    struct partition_read read = {
        intake->offset, intake->offset < processor->careful_offset ? 1 : intake->size_limit,
        .first_may_exceed = true, .aborted = &intake->aborted,
        .end_offset = readable_end(partition)};
    (void)partition_read(round->fiber, partition_pin(partition), &read, &intake->batches);
    partition_unpin(partition);
    intake->end_offset = read.offset;
    return read.offset > intake->offset
               ? STATUS_OK
               : FAIL(&round->error, STATUS_IO, "cannot read offset %" PRId64, intake->offset);
}

static enum status feed_piece(struct round *round, struct intake *intake)
{
    if (intake->piece.records.count == 0)
        return STATUS_OK;
    const enum status status = instance_feed(round, &intake->piece);
    if (status != STATUS_OK) {
        error_prefix(&round->error, "in the batch at offset %" PRId64,
                     intake->piece.records.items->offset);
        return status;
    }
    round->processor->runner->readings.read_bytes += intake->piece.payloads.size;
    round->has_spilled = false;
    intake->offset = VECTOR_LAST(&intake->piece.records).offset + 1;
    for (size_t number = 0; number < TRANSFORM_OUTPUTS_MAX; number++)
        intake->finished_sizes[number] = round->output.payloads[number].size;
    guest_batch_clear(&intake->piece);
    return STATUS_OK;
}

static bool pause_reading(void *fiber)
{
    fiber_yield_if_due(fiber);
    return true;
}

static enum status feed_records(struct round *round, struct intake *intake, struct slice batch)
{
    const struct read_limits limits = {
        .decompressed_size = (size_t)config_integer(round->cluster->image->config,
                                                    PROPERTY_WEIR_BATCH_MAX_DECOMPRESSED_BYTES),
        .snappy_block = shard_memory_budget(round->cluster->shard) / 8,
        .pause = pause_reading,
        .context = round->fiber};
    struct guest_batch *piece = &intake->piece;
    AUTO(record_iterator_close) struct record_iterator records;
    record_iterator_open(&records, batch, &limits, &round->error);
    piece->header = records.header;
    for (struct record record; record_iterator_next(&records, &record);) {
        if (record.offset >= intake->offset)
            guest_batch_add(piece, &record);
        if (piece->payloads.size + piece->records.count * sizeof *piece->records.items >=
            PIECE_SIZE)
            TRY(feed_piece(round, intake));
    }
    if (records.status == STATUS_OK)
        return feed_piece(round, intake);
    error_prefix(&round->error, "cannot read the batch at offset %" PRId64,
                 records.header.base_offset);
    return records.status;
}

static enum status feed_batches(struct round *round, struct intake *intake)
{
    const struct shard *shard = round->cluster->shard;
    TRY(instance_prepare(round));
    const int64_t deadline = shard->now + ROUND_TIME;
    struct slice batches = chain_flatten(&intake->batches);
    round->output.room = 2 * intake->size_limit + batches.size;
    for (struct slice batch; batch_next(&batches, &batch, NULL) == STATUS_OK;) {
        const struct batch_header header = batch_header_load(batch.data);
        const bool is_skipped =
            (header.attributes & BATCH_CONTROL) || aborted_list_covers(&intake->aborted, &header);
        PROBE(shard, is_skipped && !(header.attributes & BATCH_CONTROL),
              "transform passed an aborted batch");
        if (!is_skipped)
            TRY(feed_records(round, intake, batch));
        intake->offset = MAX(intake->offset, batch_last_offset(&header) + 1);
        if (round->output.size >= intake->size_limit || shard->now >= deadline)
            return STATUS_OK;
        fiber_yield_if_due(round->fiber);
    }
    intake->offset = MAX(intake->offset, intake->end_offset);
    return STATUS_OK;
}

/* After a failure, what the batches before it gave is still good. */
static void drop_unfinished_output(struct round *round, const struct intake *intake)
{
    for (size_t number = 0; number < TRANSFORM_OUTPUTS_MAX; number++)
        round->output.payloads[number].size = intake->finished_sizes[number];
}

static enum status deliver(struct round *round, const struct intake *intake)
{
    if (intake->offset == round->processor->offset)
        return STATUS_OK;
    if (round->processor->is_retired)
        return STATUS_CANCELLED;
    TRY(delivery_flush(round));
    TRY(progress_advance(round, intake->offset));
    round->unsaved_size = 0;
    return STATUS_OK;
}

static void hold_input(struct runner *runner, struct intake *intake, size_t size)
{
    runner->unfed_size = runner->unfed_size - intake->held_size + size;
    if (size < intake->held_size)
        condition_broadcast(&runner->freed);
    intake->held_size = size;
}

/* A batch may exceed the limit of a read, so the last read tells what to expect of this one. */
static enum status read_within_share(struct round *round, struct intake *intake)
{
    struct runner *runner = round->processor->runner;
    while (runner->unfed_size >= runner_share(runner))
        condition_wait(round->fiber, &runner->freed);
    hold_input(runner, intake, MAX(intake->size_limit, runner->last_read_size));
    const enum status status = read_input(round, intake);
    runner->last_read_size = intake->batches.size ?: runner->last_read_size;
    hold_input(runner, intake, status == STATUS_OK ? intake->batches.size : 0);
    return status;
}

/* Its output then counts as undelivered. */
static enum status take_turn(struct round *round, struct intake *intake)
{
    struct runner *runner = round->processor->runner;
    semaphore_acquire(round->fiber, &runner->turn);
    const size_t share = FAULT_SITE(round->cluster->shard, "tiny share for a transform's output")
                             ? 1
                             : runner_share(runner);
    while (runner->undelivered_size >= share) {
        PROBE(round->cluster->shard, true, "transform waited for other partitions' delivery");
        condition_wait(round->fiber, &runner->freed);
    }
    const enum status status = feed_batches(round, intake);
    runner->undelivered_size += round->output.size;
    semaphore_release(&runner->turn);
    chain_free(&intake->batches);
    guest_batch_free(&intake->piece);
    hold_input(runner, intake, 0);
    return status;
}

enum status round_run(struct round *round)
{
    struct processor *processor = round->processor;
    struct runner *runner = processor->runner;
    AUTO(intake_free)
    struct intake intake = {.size_limit = read_size(runner), .offset = processor->offset};
    TRY(read_within_share(round, &intake));
    const enum status fed = take_turn(round, &intake);
    const size_t output_size = round->output.size;
    if (fed != STATUS_OK && !round->has_spilled)
        drop_unfinished_output(round, &intake);
    const enum status delivered = round->has_spilled ? fed : deliver(round, &intake);
    guest_output_free(&round->output);
    runner->undelivered_size -= output_size;
    condition_broadcast(&runner->freed);
    if (delivered != STATUS_OK)
        progress_abandon(round);
    /* Or the batches before the one at fault would be repeated for ever. */
    if (delivered != STATUS_OK && (round->is_refused || round->has_spilled))
        processor->careful_offset = intake.end_offset;
    return delivered ?: fed;
}
