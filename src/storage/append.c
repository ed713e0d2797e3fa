/* The way of an entry from an append to being durable. */
#include "src/base/crc32c.h"
#include "src/reactor/probe.h"
#include "src/storage/entry.h"
#include "src/storage/internal.h"

void log_flush_soon(struct log *log)
{
    struct journal *journal = &log->store->journal;
    if (log->unjournalled.list != &journal->lazy_logs)
        return;
    list_move_to_end(&journal->unjournalled_logs, &log->unjournalled);
    journal_poke(log->store);
}

void log_set_flush_limits(struct log *log, int64_t delay, uint64_t size)
{
    log->flush_delay = delay;
    log->flush_size = size;
    log_flush_soon(log);
}

static void on_flush_due(struct timer *timer)
{
    log_flush_soon(CONTAINER_OF(timer, struct log, flush));
}

static void extend(struct log *log, struct segment *segment, struct slice bytes)
{
    if (!link_is_linked(&log->unjournalled)) {
        log->journalled = segment->end.position;
        list_push(&log->store->journal.lazy_logs, &log->unjournalled);
        log->flush.fire = on_flush_due;
        if (log->flush_delay > 0)
            timer_set(log->store->shard, &log->flush, log->store->shard->now + log->flush_delay);
        else
            log_flush_soon(log);
    }
    chunks_write(segment, segment->end.position, bytes, true);
    segment->end.position += bytes.size;
}

static struct segment *segment_with_room(struct log *log, uint64_t size)
{
    struct shard *shard = log->store->shard;
    const struct segment *last = log_last_segment(log);
    if (last != NULL && !last->closed && last->end.position + size > log->segment_size)
        log_roll(log);
    if (last == NULL || last->closed)
        log_change(log, (struct change){.kind = CHANGE_OPEN_SEGMENT,
                                        .segment_id = shard_random(shard),
                                        .created_ms = shard_wall_time_ms(shard)});
    return log_last_segment(log);
}

static bool goes_straight_to_segment(const struct log *log)
{
    return log_last_segment(log)->end.position - log->journalled >=
           log->store->settings.direct_write_min_size;
}

void log_append(struct log *log, struct log_entry *entry, struct slice head, struct slice body)
{
    CHECK(head.size + body.size <= INT32_MAX);
    CHECK(entry->term >= log_last_term(log) && entry->base_offset >= log_end(log).offset);
    entry->index = log_end(log).index;
    entry->size = (uint32_t)(head.size + body.size);
    /* One change holds the entries of one term. */
    if (entry->term != log_last_term(log))
        log_journal_appends(log);
    struct segment *segment = segment_with_room(log, ENTRY_HEADER_SIZE + entry->size);
    log_note_term(log, entry->term);
    index_note(segment, segment->end);

    uint8_t header[ENTRY_HEADER_SIZE];
    entry_encode(header, (struct entry_place){segment->id, segment->end.position}, entry,
                 crc32c_extend(crc32c(head), body));
    chunks_expect(segment, ENTRY_HEADER_SIZE + entry->size);
    extend(log, segment, SLICE_OF(header));
    extend(log, segment, head);
    extend(log, segment, body);
    segment->end.index += log_entry_span(entry);
    segment->end.offset = entry->base_offset + entry->offset_count;
    segment->end.max_timestamp = MAX(segment->end.max_timestamp, entry->max_timestamp);

    if (segment->end.position - log->journalled >= log->flush_size)
        log_flush_soon(log);
    store_note_append(log->store, ENTRY_HEADER_SIZE + entry->size);
    if (goes_straight_to_segment(log) || FAULT_SITE(log->store->shard, "append journalled alone"))
        log_journal_appends(log);
}

void log_pad(struct log *log)
{
    static const uint8_t zeros[IO_BLOCK_SIZE] = {0};
    struct segment *segment = log_last_segment(log);
    const uint64_t end = segment->end.position;
    extend(log, segment, slice_make(zeros, align_up(end, IO_BLOCK_SIZE) - end));
    log_journal_appends(log);
}

/* Journals the change with the segment's bytes from `position` to `end` as its data. */
static struct round *journal_bytes(struct segment *segment, struct change *change,
                                   uint64_t position, uint64_t end)
{
    change->group = segment->group;
    change->incarnation = segment->log->incarnation;
    change->data_size = (uint32_t)(end - position);
    struct round *round = journal_reserve(segment->store, change->data_size);
    chunks_copy_out(segment, position, change->data_size, round->back + round->data_size);
    journal_add(segment->store, round, change);
    return round;
}

void log_journal_appends(struct log *log)
{
    if (!link_is_linked(&log->unjournalled))
        return;
    link_remove(&log->unjournalled);
    timer_cancel(log->store->shard, &log->flush);
    struct segment *segment = log_last_segment(log);
    struct change change = {
        .kind = CHANGE_APPEND, .term = log_last_term(log), .boundary = segment->end};
    struct durability_step step = {.last_index = segment->end.index - 1};
    uint64_t position = log->journalled;
    if (goes_straight_to_segment(log)) {
        position = align_down(segment->end.position, IO_BLOCK_SIZE);
        change.kind = CHANGE_APPEND_RANGE;
        change.range_checksum =
            chunks_checksum(segment, align_down(log->journalled, IO_BLOCK_SIZE), position);
        step.segment = segment;
        step.flushed = segment->awaited = position;
    } else {
        log->store->writer.last_small_append = log->store->shard->now;
    }
    struct round *round = journal_bytes(segment, &change, position, segment->end.position);
    step.round = round->sequence;
    VECTOR_PUSH(&log->steps, step);
    log_await_round(log, round);
    writer_review(segment);
}

void log_carry(struct segment *segment, uint64_t end)
{
    struct change change = {
        .kind = CHANGE_CARRY, .segment_id = segment->id, .position = segment->flushed};
    CHECK(end - segment->flushed < IO_BLOCK_SIZE);
    journal_bytes(segment, &change, segment->flushed, end);
}

void log_await_round(struct log *log, struct round *round)
{
    if (log->last_round != round->sequence)
        VECTOR_PUSH(&round->logs, log);
    log->last_round = round->sequence;
    journal_hurry(log->store);
}

static bool is_done(const struct log *log, const struct durability_step *step)
{
    return journal_is_durable(&log->store->journal, step->round) &&
           (step->segment == NULL || step->segment->flushed >= step->flushed);
}

void log_advance_durable(struct log *log)
{
    size_t done = 0;
    for (; done < log->steps.count && is_done(log, &log->steps.items[done]); done++)
        log->durable_index = log->steps.items[done].last_index;
    VECTOR_REMOVE(&log->steps, 0, done);
    if (log->owner != NULL)
        log->owner->durable(log->owner);
}
