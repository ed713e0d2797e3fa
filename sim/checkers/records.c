/* The rules for what a partition holds, and for its two ends. */
#include <inttypes.h>

#include "sim/checkers/model.h"

enum {
    /* retention.bytes counts a log's size on disk, where an entry has a header and may be padded
     * to the end of its block. */
    ENTRY_OVERHEAD_MAX = 4096 + 128,
};

static int64_t end_of(const struct model_batch *batch)
{
    return batch->offset + batch->record_count;
}

int64_t batch_timestamp(const struct model_batch *batch, int32_t record)
{
    return batch->append_time_ms >= 0 ? batch->append_time_ms : batch->timestamps[record];
}

static int64_t batch_max_timestamp(const struct model_batch *batch)
{
    int64_t greatest = -1;
    for (int32_t record = 0; record < batch->record_count; record++)
        greatest = MAX(greatest, batch_timestamp(batch, record));
    return greatest;
}

struct model_batch *model_add_batch(struct model *model, struct model_partition *partition,
                                    struct fingerprint fingerprint, const int64_t *timestamps,
                                    int32_t record_count)
{
    USE_HOST_MEMORY();
    if (map_get(&model->batches, SLICE_OF(fingerprint)) != NULL)
        return NULL;
    struct model_batch *batch = ARENA_NEW(&model->arena, struct model_batch);
    *batch = (struct model_batch){
        .fingerprint = fingerprint,
        .partition = partition,
        .number = model->batches.count,
        .record_count = record_count,
        .timestamps = ARENA_ARRAY(&model->arena, int64_t, record_count),
        .append_time_ms = -1,
        .offset = -1,
        .epoch = -1,
    };
    memcpy(batch->timestamps, timestamps, (size_t)record_count * sizeof *timestamps);
    map_insert(&model->batches, SLICE_OF(batch->fingerprint), batch);
    VECTOR_PUSH(&partition->sent, batch);
    return batch;
}

void model_inherit_batch(struct model *model, struct model_partition *partition,
                         struct served_batch served)
{
    struct model_batch *original = map_get(&model->batches, SLICE_OF(served.fingerprint));
    REQUIRE(model, original != NULL, "%s inherits at offset %" PRId64 " a batch that nobody sent",
            partition->name, served.offset);
    struct model_batch *copy = ARENA_NEW(&model->arena, struct model_batch);
    *copy = (struct model_batch){
        .fingerprint = served.fingerprint,
        .partition = partition,
        .number = partition->placed.count,
        .record_count = original->record_count,
        .timestamps = original->timestamps,
        .append_time_ms = partition->topic->has_append_time ? served.max_timestamp : -1,
        .open_attempts = 1,
        .offset = served.offset,
        .is_placed = true,
        .epoch = served.epoch,
        .next_copy = original->next_copy,
    };
    original->next_copy = copy;
    VECTOR_PUSH(&partition->sent, copy);
    VECTOR_PUSH(&partition->placed, copy);
}

static void require_not_refused(const struct model *model, const struct model_batch *batch)
{
    REQUIRE(model, batch->open_attempts > 0 || !batch->is_placed,
            "%s holds at offset %" PRId64 " a batch that was refused", batch->partition->name,
            batch->offset);
}

void check_refusal(const struct model *model, struct model_batch *batch)
{
    batch->open_attempts--;
    require_not_refused(model, batch);
}

static void locate(const struct model *model, struct model_batch *batch, int64_t offset,
                   int64_t append_time_ms)
{
    const struct model_partition *partition = batch->partition;
    REQUIRE(model, offset >= 0 && (batch->offset < 0 || batch->offset == offset),
            "%s has one batch at offset %" PRId64 " and again at %" PRId64, partition->name,
            batch->offset, offset);
    REQUIRE(model,
            (append_time_ms >= 0) == partition->topic->has_append_time &&
                (batch->offset < 0 || batch->append_time_ms == append_time_ms),
            "%s gives offset %" PRId64 " the append time %" PRId64 ", and before that %" PRId64,
            partition->name, offset, append_time_ms, batch->append_time_ms);
    batch->offset = offset;
    batch->append_time_ms = append_time_ms;
}

static void place(const struct model *model, struct model_batch *batch)
{
    USE_HOST_MEMORY();
    struct model_partition *partition = batch->partition;
    if (batch->is_placed)
        return;
    const size_t before =
        VECTOR_COUNT_WHILE(&partition->placed, other, end_of(*other) <= batch->offset);
    REQUIRE(model,
            before == partition->placed.count ||
                partition->placed.items[before]->offset >= end_of(batch),
            "%s has two values near offset %" PRId64 ", so an acknowledged or served one is lost",
            partition->name, batch->offset);
    VECTOR_INSERT(&partition->placed, before, batch);
    batch->is_placed = true;
    partition->bounds.end = MAX(partition->bounds.end, end_of(batch));
    require_not_refused(model, batch);
}

static void judge(const struct model *model, struct sighting sighting)
{
    struct model_batch *batch = sighting.batch;
    const char *name = batch->partition->name;
    locate(model, batch, sighting.offset, sighting.append_time_ms);
    if (sighting.epoch >= 0) {
        REQUIRE(model, batch->epoch < 0 || batch->epoch == sighting.epoch,
                "%s serves offset %" PRId64 " with epoch %d, and before that with %d", name,
                sighting.offset, sighting.epoch, batch->epoch);
        REQUIRE(model, sighting.max_timestamp == batch_max_timestamp(batch),
                "%s changed the time of offset %" PRId64, name, sighting.offset);
        batch->epoch = sighting.epoch;
    }
    place(model, batch);
}

/* False while a crash could still excuse the loss of the batch. */
static bool try_to_judge(const struct model *model, struct sighting sighting)
{
    const struct model_partition *partition = sighting.batch->partition;
    const int64_t end = sighting.offset + sighting.batch->record_count;
    if (is_at_risk(partition, sighting.offset, end))
        return true;
    if (end <= partition->committed_end)
        judge(model, sighting);
    return end <= partition->committed_end;
}

/* It is certain where its offsets were committed before the question was sent. */
static void take_sighting(const struct model *model, struct sighting sighting, int64_t certain_end)
{
    USE_HOST_MEMORY();
    struct model_partition *partition = sighting.batch->partition;
    const int64_t end = sighting.offset + sighting.batch->record_count;
    REQUIRE(model, sighting.batch->open_attempts > 0,
            "%s holds at offset %" PRId64 " a batch that was refused", partition->name,
            sighting.offset);
    check_visible(model, partition, end);
    if (end <= certain_end)
        judge(model, sighting);
    else if (!try_to_judge(model, sighting))
        VECTOR_PUSH(&partition->unflushed, sighting);
}

void model_note_commit(struct model *model, struct model_partition *partition, int64_t end)
{
    if (end <= partition->committed_end)
        return;
    partition->committed_end = end;
    size_t kept = 0;
    VECTOR_FOR_EACH (sighting, &partition->unflushed)
        if (!try_to_judge(model, *sighting))
            partition->unflushed.items[kept++] = *sighting;
    partition->unflushed.count = kept;
}

void check_acknowledgement(struct model *model, struct model_batch *batch, int64_t offset,
                           int64_t append_time_ms, bool is_durable)
{
    if (is_durable)
        take_sighting(model, (struct sighting){batch, offset, append_time_ms, -1}, 0);
    else
        locate(model, batch, offset, append_time_ms);
}

void check_served(struct model *model, struct model_partition *partition, struct bounds before,
                  struct served_batch served)
{
    struct model_batch *batch = map_get(&model->batches, SLICE_OF(served.fingerprint));
    while (batch != NULL && batch->partition != partition)
        batch = batch->next_copy;
    REQUIRE(model, batch != NULL && batch->record_count == served.record_count && served.epoch >= 0,
            "%s serves at offset %" PRId64 " a batch that nobody sent to it", partition->name,
            served.offset);
    const int64_t append_time_ms = partition->topic->has_append_time ? served.max_timestamp : -1;
    take_sighting(
        model,
        (struct sighting){batch, served.offset, append_time_ms, served.epoch, served.max_timestamp},
        before.committed_end);
}

void check_high_watermark(const struct model *model, struct model_partition *partition,
                          struct bounds before, int64_t end)
{
    REQUIRE(model, end >= before.end,
            "the high watermark of %s went back from %" PRId64 " to %" PRId64, partition->name,
            before.end, end);
    check_visible(model, partition, end);
}

/* No less than the size on disk of all that follows the batch. */
static int64_t size_after(const struct model *model, const struct model_batch *batch)
{
    const struct model_partition *partition = batch->partition;
    int64_t size = (int64_t)(model->node_starts + partition->start_changes) * ENTRY_OVERHEAD_MAX;
    VECTOR_FOR_EACH (other, &partition->sent)
        if ((*other)->open_attempts > 0 &&
            (!(*other)->is_placed || (*other)->offset > batch->offset))
            size += (*other)->fingerprint.size + ENTRY_OVERHEAD_MAX;
    return size;
}

static bool retention_may_take(const struct model *model, const struct model_batch *batch)
{
    const struct history *settings = batch->partition->topic->settings;
    return model->latest_wall_time_ms - batch_max_timestamp(batch) >
               history_least(&settings[SETTING_RETENTION_MS]) ||
           size_after(model, batch) >= history_least(&settings[SETTING_RETENTION_BYTES]);
}

void check_log_start(const struct model *model, struct model_partition *partition,
                     struct bounds before, int64_t start)
{
    REQUIRE(model, start >= before.start, "the start of %s went back from %" PRId64 " to %" PRId64,
            partition->name, before.start, start);
    if (start <= partition->bounds.start)
        return;
    const int64_t explained = MAX(partition->bounds.start, partition->deletable_end);
    partition->start_changes++;
    partition->bounds.start = start;
    partition->bounds.end = MAX(partition->bounds.end, start);
    if (start <= explained || partition->open_deletions_of_all > 0)
        return;
    VECTOR_FOR_EACH (placed, &partition->placed) {
        const struct model_batch *batch = *placed;
        if (end_of(batch) > explained && batch->offset < start)
            REQUIRE(model, end_of(batch) <= start && retention_may_take(model, batch),
                    "the start of %s moved to %" PRId64 ", though offset %" PRId64 " must stay",
                    partition->name, start, end_of(batch) - 1);
    }
}

void check_order(const struct model *model, const struct model_partition *partition)
{
    USE_HOST_MEMORY();
    size_t *next_numbers = NEW_ARRAY(size_t, model->stream_count + 1);
    int32_t epoch = -1;
    VECTOR_FOR_EACH (placed, &partition->placed) {
        const struct model_batch *batch = *placed;
        REQUIRE(model, batch->number >= next_numbers[batch->stream],
                "%s has the batch at offset %" PRId64 " after one that its producer sent later",
                partition->name, batch->offset);
        REQUIRE(model, batch->epoch < 0 || batch->epoch >= epoch,
                "the epoch of %s goes back at offset %" PRId64, partition->name, batch->offset);
        next_numbers[batch->stream] = batch->number + 1;
        epoch = MAX(epoch, batch->epoch);
    }
    memory_free(next_numbers);
}
