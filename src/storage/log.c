/* A log's structure: its segments, terms and vote, and the changes to them. */
#include "src/storage/internal.h"
#include "src/storage/log_reader.h"

#define DEFAULT_SEGMENT_SIZE (128 * MIB)
#define TRIM_CHECKPOINT_DELAY (5 * SECOND)

struct log *log_create(struct store *store, uint64_t group, uint64_t incarnation)
{
    struct log *log = NEW(struct log);
    log->store = store;
    log->group = group;
    log->incarnation = incarnation;
    log->destination = store->shard->index;
    log->start.index = 1;
    log->segment_size = DEFAULT_SEGMENT_SIZE;
    list_push(&store->logs, &log->link);
    map_insert(&store->logs_by_group, SLICE_OF(log->group), log);
    return log;
}

static void log_free(struct log *log)
{
    struct store *store = log->store;
    CHECK(log->owner == NULL);
    if (store->checkpointer.cursor == &log->link)
        store->checkpointer.cursor = log->link.next;
    journal_forget_log(&store->journal, log);
    link_remove(&log->link);
    link_remove(&log->unjournalled);
    timer_cancel(store->shard, &log->flush);
    map_remove(&store->logs_by_group, SLICE_OF(log->group));
    VECTOR_FREE(&log->segments);
    VECTOR_FREE(&log->terms);
    VECTOR_FREE(&log->steps);
    slice_free(&log->saved_state);
    memory_free(log);
}

void log_destroy(struct log *log)
{
    VECTOR_FOR_EACH (segment, &log->segments)
        segment_remove(*segment);
    log_free(log);
}

void log_unload(struct fiber *fiber, struct log *log)
{
    __typeof__(log->segments) segments = log->segments;
    memset(&log->segments, 0, sizeof log->segments);
    log_free(log);
    VECTOR_FOR_EACH (segment, &segments) {
        /* A read-ahead may outlast its reader. */
        while ((*segment)->pins > 0)
            condition_wait(fiber, &(*segment)->store->progress);
        segment_close_handle(fiber, *segment);
        segment_free(*segment);
    }
    VECTOR_FREE(&segments);
}

struct slice log_saved_state(const struct log *log, uint64_t *last_index)
{
    *last_index = log->saved_index;
    return log->saved_state;
}

static void set_saved_state(struct log *log, struct slice state, uint64_t last_index)
{
    slice_free(&log->saved_state);
    log->saved_state = slice_clone(state);
    log->saved_index = last_index;
    /* The owner reads the later entries again, so a newer checkpoint must not let them go. */
    log->captured_index = MIN(log->captured_index, last_index);
    log->checkpointed_index = MIN(log->checkpointed_index, last_index);
}

void log_attach(struct log *log, struct log_owner *owner)
{
    log->owner = owner;
    log->owner_is_current = true;
    slice_free(&log->saved_state);
}

void log_attach_behind(struct log *log, struct log_owner *owner)
{
    if (log->owner_is_current) {
        AUTO(writer_free) struct writer state = {0};
        log->owner->save_state(log->owner, &state);
        set_saved_state(log, writer_slice(&state), log_end(log).index - 1);
    }
    log->owner = owner;
    log->owner_is_current = false;
}

void log_detach(struct log *log)
{
    log_attach_behind(log, NULL);
}

void log_set_destination(struct log *log, uint32_t shard)
{
    log->destination = shard;
}

uint64_t log_group(const struct log *log)
{
    return log->group;
}

struct segment *log_last_segment(const struct log *log)
{
    return log->segments.count > 0 ? VECTOR_LAST(&log->segments) : NULL;
}

static struct log_point point_of(struct boundary boundary)
{
    return (struct log_point){boundary.index, boundary.offset};
}

struct log_point log_start(const struct log *log)
{
    return log->start;
}

struct log_point log_end(const struct log *log)
{
    const struct segment *last = log_last_segment(log);
    return last != NULL ? point_of(last->end) : log->start;
}

uint64_t log_durable_index(const struct log *log)
{
    return log->durable_index;
}

uint64_t log_checkpointed_index(const struct log *log)
{
    return log->checkpointed_index;
}

uint64_t log_last_term(const struct log *log)
{
    return log->terms.count > 0 ? VECTOR_LAST(&log->terms).term : 0;
}

const struct log_term *log_terms(const struct log *log, size_t *count)
{
    *count = log->terms.count;
    return log->terms.items;
}

void log_note_term(struct log *log, uint64_t term)
{
    if (term != log_last_term(log))
        VECTOR_PUSH(&log->terms, (struct log_term){term, log_end(log)});
}

size_t log_segment_count(const struct log *log)
{
    return log->segments.count;
}

struct log_segment_summary log_segment(const struct log *log, size_t number)
{
    CHECK(number < log->segments.count);
    const struct segment *segment = log->segments.items[number];
    return (struct log_segment_summary){
        .start = point_of(segment->start),
        .end = point_of(segment->end),
        .size = segment->end.position,
        .max_timestamp = segment->end.max_timestamp,
        .created_ms = segment->created_ms,
        .is_finished = segment->finished && !segment->writing,
    };
}

size_t log_find_segment(const struct log *log, uint64_t id)
{
    for (size_t number = log->segments.count; number-- > 0;)
        if (log->segments.items[number]->id == id)
            return number;
    return log->segments.count;
}

struct log_vote log_vote(const struct log *log)
{
    return log->vote;
}

bool log_vote_is_durable(const struct log *log)
{
    return store_round_is_durable(log->store, log->vote_round);
}

uint64_t log_vote_round(const struct log *log)
{
    return log->vote_round;
}

void log_set_vote(struct log *log, struct log_vote vote)
{
    log_change(log, (struct change){.kind = CHANGE_VOTE, .vote = vote});
    log->vote_round = log->last_round;
}

void log_set_segment_size(struct log *log, uint64_t size)
{
    log->segment_size = size;
}

void log_roll(struct log *log)
{
    const struct segment *last = log_last_segment(log);
    if (last != NULL && !last->closed)
        log_change(log, (struct change){.kind = CHANGE_CLOSE_SEGMENT});
}

static bool apply_open(struct log *log, const struct change *change)
{
    const struct segment *last = log_last_segment(log);
    if (last != NULL && !last->closed)
        return false;
    struct segment *segment = segment_create(log, change->segment_id, log_end(log));
    segment->created_ms = change->created_ms;
    return true;
}

static bool apply_confirm(struct log *log, const struct change *change)
{
    const size_t number = log_find_segment(log, change->segment_id);
    if (number == log->segments.count || change->position % IO_BLOCK_SIZE != 0)
        return false;
    struct segment *segment = log->segments.items[number];
    /* Only a truncation, which closes it, leaves a segment shorter than what was flushed. */
    if (!segment->closed && change->position > segment->end.position)
        return false;
    segment_set_flushed(segment, change->position);
    return true;
}

static bool apply_truncate(struct log *log, const struct change *change)
{
    const size_t number = log_find_segment(log, change->segment_id);
    const struct boundary end = change->boundary;
    if (number == log->segments.count || end.position > log->segments.items[number]->end.position)
        return false;
    const size_t kept = number + (end.position > 0);
    while (log->segments.count > kept)
        segment_remove(log->segments.items[--log->segments.count]);
    if (kept > number) {
        struct segment *segment = log->segments.items[number];
        segment_close(segment); /* first, so that the zeros go after the bytes that readers hold */
        segment->end = end;
        segment->ranges.count =
            VECTOR_COUNT_WHILE(&segment->ranges, range, range->before.position < end.position);
        index_cut(segment);
        chunks_cut(segment, segment_writable_end(segment));
        chunks_clean(segment, 0);
        checkpoint_review(segment);
        writer_review(segment);
    }
    log->terms.count = VECTOR_COUNT_WHILE(&log->terms, term, term->start.index < end.index);
    log->resume_segment = NULL;
    /* A checkpoint may have padded the tail while the place to cut was sought. */
    VECTOR_FOR_EACH (step, &log->steps)
        step->last_index = MIN(step->last_index, end.index - 1);
    log->durable_index = MIN(log->durable_index, end.index - 1);
    log->saved_index = MIN(log->saved_index, end.index - 1);
    log->captured_index = MIN(log->captured_index, end.index - 1);
    log->checkpointed_index = MIN(log->checkpointed_index, end.index - 1);
    return true;
}

static bool apply_trim(struct log *log, const struct change *change)
{
    if (log->segments.count == 0 || log->segments.items[0]->id != change->segment_id)
        return false;
    if (log->start.index < log->segments.items[0]->end.index)
        log->start = point_of(log->segments.items[0]->end);
    segment_remove(log->segments.items[0]);
    VECTOR_REMOVE(&log->segments, 0, 1);
    /* The term of the entry before the start stays, as Raft needs it. */
    const size_t begun =
        VECTOR_COUNT_WHILE(&log->terms, term, term->start.index < log->start.index);
    VECTOR_REMOVE(&log->terms, 0, MAX(begun, 1) - 1);
    return true;
}

static bool apply_replace(struct log *log, const struct change *change)
{
    const size_t first =
        VECTOR_COUNT_WHILE(&log->segments, segment, (*segment)->start.index < change->position);
    const size_t end = VECTOR_COUNT_WHILE(&log->segments, segment,
                                          (*segment)->start.index < change->boundary.index);
    if (first >= end || log->segments.items[first]->start.index != change->position ||
        log->segments.items[end - 1]->end.index != change->boundary.index)
        return false;
    struct segment *segment =
        segment_make(log, change->segment_id, point_of(log->segments.items[first]->start));
    segment->log = log;
    segment->created_ms = change->created_ms;
    segment->end = change->boundary;
    segment->closed = segment->finished = segment->name_is_durable = true;
    segment->flushed = segment_writable_end(segment);
    for (size_t number = first; number < end; number++) {
        log->segments.items[number]->replaced = true;
        segment_remove(log->segments.items[number]);
    }
    VECTOR_REMOVE(&log->segments, first + 1, end - first - 1);
    log->segments.items[first] = segment;
    return true;
}

bool log_apply(struct log *log, const struct change *change)
{
    switch (change->kind) {
    case CHANGE_VOTE:
        log->vote = change->vote;
        return true;
    case CHANGE_OPEN_SEGMENT:
        return apply_open(log, change);
    case CHANGE_CLOSE_SEGMENT:
        if (log->segments.count > 0)
            segment_close(log_last_segment(log));
        return log->segments.count > 0;
    case CHANGE_CONFIRM:
        return apply_confirm(log, change);
    case CHANGE_TRUNCATE:
        return apply_truncate(log, change);
    case CHANGE_TRIM:
        return apply_trim(log, change);
    case CHANGE_REPLACE:
        return apply_replace(log, change);
    case CHANGE_CLEANLINESS:
        log->cleanliness = change->cleanliness;
        return true;
    default:
        return false;
    }
}

void log_change(struct log *log, struct change change)
{
    log_journal_appends(log);
    change.group = log->group;
    change.incarnation = log->incarnation;
    struct round *round = journal_reserve(log->store, 0);
    journal_add(log->store, round, &change);
    /* Nothing waits for a confirmation, so it rides with whichever round goes next. */
    if (change.kind != CHANGE_CONFIRM)
        log_await_round(log, round);
    CHECK(log_apply(log, &change));
}

enum status log_truncate(struct fiber *fiber, struct log *log, uint64_t index, struct error *error)
{
    if (index >= log_end(log).index)
        return STATUS_OK;
    CHECK(index >= log->start.index);
    /* Replay can check a range only as a whole, so none may be unconfirmed when it is cut. */
    log_journal_appends(log);
    while (log->steps.count > 0) {
        TRY(store_health(log->store, error));
        condition_wait(fiber, &log->store->progress);
    }
    AUTO(log_reader_close) struct log_reader reader = log_reader_make(fiber, log, 0);
    reader.salvages = true;
    const enum status found = log_reader_seek_index(&reader, index, error);
    /* Damage is no obstacle where it begins with the first entry to go. */
    if (found != STATUS_OK && !(found == STATUS_CORRUPT && reader.before.index == index))
        return found;
    log_change(log, (struct change){.kind = CHANGE_TRUNCATE,
                                    .segment_id = reader.segment->id,
                                    .boundary = reader.before});
    return STATUS_OK;
}

enum status log_settle_files(struct fiber *fiber, struct log *log, struct error *error)
{
    log_roll(log);
    for (size_t number = 0; number < log->segments.count;) {
        const struct segment *segment = log->segments.items[number++];
        if (segment->finished && !segment->writing && log->steps.count == 0)
            continue;
        TRY(store_health(log->store, error));
        condition_wait(fiber, &log->store->progress);
        number = 0;
    }
    return STATUS_OK;
}

/* No change records this: the next checkpoint does, and the old files stay until then. */
enum status log_replace(struct fiber *fiber, struct log *log, struct log_point start, uint64_t term,
                        struct slice state, struct error *error)
{
    TRY(log_settle_files(fiber, log, error));
    __typeof__(log->segments) old = log->segments;
    memset(&log->segments, 0, sizeof log->segments);
    VECTOR_FOR_EACH (segment, &old) {
        (*segment)->pins++;
        segment_remove(*segment);
    }
    log->start = start;
    log->cleanliness = (struct log_cleanliness){0};
    log->repair_count++;
    log->terms.count = 0;
    VECTOR_PUSH(&log->terms, (struct log_term){term, {start.index - 1, start.offset}});
    log->durable_index = start.index - 1;
    log->captured_index = log->checkpointed_index = 0;
    set_saved_state(log, state, start.index - 1);
    const enum status status = store_checkpoint(fiber, log->store, error);
    /* The disk may hold either log, so until the node has stopped it must promise neither. */
    if (status != STATUS_OK)
        log->durable_index = 0;
    VECTOR_FOR_EACH (segment, &old)
        segment_unpin(*segment);
    VECTOR_FREE(&old);
    return status;
}

enum status log_supersede(struct fiber *fiber, struct log *log, struct log_point start,
                          struct slice state, struct error *error)
{
    CHECK(start.index >= log->start.index && start.index - 1 <= log->durable_index);
    log->start = start;
    log->repair_count++;
    set_saved_state(log, state, start.index - 1);
    TRY(store_checkpoint(fiber, log->store, error));
    log_trim(log, (struct log_point){start.index, INT64_MAX});
    return STATUS_OK;
}

void log_trim(struct log *log, struct log_point limit)
{
    while (log->segments.count > 0) {
        const struct segment *first = log->segments.items[0];
        if (!first->closed || first->end.index > limit.index || first->end.offset > limit.offset)
            return;
        if (first->end.index - 1 > MIN(log->checkpointed_index, log->durable_index)) {
            checkpoint_within(log->store, TRIM_CHECKPOINT_DELAY);
            return;
        }
        log_change(log, (struct change){.kind = CHANGE_TRIM, .segment_id = first->id});
    }
}
