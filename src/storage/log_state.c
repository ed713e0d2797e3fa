/* A log as a checkpoint holds it. In order, as varints unless a size is given:
 *
 *   group, incarnation, replay mark, vote, start index, start offset, cleanliness
 *   saved index, saved state size plus one or 0 for none, saved state
 *   term count; for each: term, start index, start offset
 *   the first segment's start index and offset
 *   segment count; for each: id (8), creation time, flags (1), end boundary, index points
 *
 * A segment starts where the one before it ends. It is flushed up to its writable end, and the
 * journal holds what follows. */
#include "src/storage/internal.h"

enum segment_flag {
    SEGMENT_CLOSED = 1 << 0,
    SEGMENT_FINISHED = 1 << 1,
};

enum {
    /* Enough to keep reads of an unfinished segment short after a restart. */
    CHECKPOINTED_POINTS_MAX = 32
};

static void write_point(struct writer *writer, struct log_point point)
{
    write_varint(writer, point.index);
    write_zigzag(writer, point.offset);
}

static struct log_point read_point(struct reader *reader)
{
    const uint64_t index = read_log_number(reader);
    const int64_t offset = read_zigzag(reader);
    if (offset < 0 || offset > LOG_NUMBER_MAX)
        reader_fail(reader);
    return (struct log_point){index, offset};
}

static void encode_owner_state(struct writer *writer, struct log *log)
{
    AUTO(writer_free) struct writer fresh = {0};
    struct slice state = log->saved_state;
    log->captured_index = log->saved_index;
    if (log->owner_is_current) {
        log->owner->save_state(log->owner, &fresh);
        state = writer_slice(&fresh);
        log->captured_index = log_end(log).index - 1;
    }
    write_varint(writer, log->captured_index);
    write_varint(writer, slice_is_null(state) ? 0 : state.size + 1);
    write_bytes(writer, state);
}

static void encode_segment(struct writer *writer, const struct segment *segment)
{
    write_le64(writer, segment->id);
    write_zigzag(writer, segment->created_ms);
    write_u8(writer,
             (segment->closed ? SEGMENT_CLOSED : 0) | (segment->finished ? SEGMENT_FINISHED : 0));
    write_boundary(writer, segment->end, segment->start);
    index_encode(writer, segment, segment->finished ? 0 : CHECKPOINTED_POINTS_MAX);
}

void log_encode(struct writer *writer, struct log *log)
{
    log_journal_appends(log);
    write_varint(writer, log->group);
    write_varint(writer, log->incarnation);
    write_varint(writer, journal_mark(log->store));
    write_vote(writer, &log->vote);
    write_point(writer, log->start);
    write_cleanliness(writer, log->cleanliness);
    encode_owner_state(writer, log);
    write_varint(writer, log->terms.count);
    VECTOR_FOR_EACH (term, &log->terms) {
        write_varint(writer, term->term);
        write_point(writer, term->start);
    }
    const struct boundary first =
        log->segments.count > 0 ? log->segments.items[0]->start : BOUNDARY_ORIGIN;
    write_point(writer, (struct log_point){first.index, first.offset});
    write_varint(writer, log->segments.count);
    VECTOR_FOR_EACH (segment, &log->segments)
        encode_segment(writer, *segment);
}

static void decode_segment(struct reader *reader, struct log *log)
{
    static const uint8_t zeros[IO_BLOCK_SIZE] = {0};
    struct segment *segment = segment_create(log, read_le64(reader), log_end(log));
    segment->created_ms = read_zigzag(reader);
    const uint8_t flags = read_u8(reader);
    segment->closed = flags & SEGMENT_CLOSED;
    segment->finished = flags & SEGMENT_FINISHED;
    segment->end = read_boundary(reader, segment->start);
    if (!boundary_follows(segment->end, segment->start)) {
        segment->end = segment->start;
        reader_fail(reader);
    }
    index_decode(reader, segment);
    segment->flushed = segment_writable_end(segment);
    segment->name_is_durable = segment->flushed > 0;
    /* Room for the tail, which a later change carries or confirms. */
    if (segment->flushed < segment->end.position)
        chunks_write(segment, segment->flushed, SLICE_OF(zeros), false);
    writer_review(segment);
}

static bool has_sound_segments(const struct log *log)
{
    const struct segment *previous = NULL;
    VECTOR_FOR_EACH (item, &log->segments) {
        const struct segment *segment = *item;
        if (segment->start.index == 0 || !boundary_follows(segment->end, segment->start) ||
            (segment->finished && !segment->closed) || segment->created_ms < -LOG_NUMBER_MAX ||
            segment->end.max_timestamp < NO_TIMESTAMP)
            return false;
        if (previous != NULL && (!previous->closed || previous->end.index != segment->start.index))
            return false;
        previous = segment;
    }
    return previous == NULL || (log->segments.items[0]->start.index <= log->start.index &&
                                log->start.index <= previous->end.index);
}

/* Every entry has a term, and so has the one before the start. */
static bool has_sound_terms(const struct log *log)
{
    const uint64_t end_index = log_end(log).index;
    if (log->terms.count == 0)
        return end_index == 1;
    for (size_t number = 1; number < log->terms.count; number++) {
        const struct log_term *earlier = &log->terms.items[number - 1];
        if (earlier->term >= earlier[1].term || earlier->start.index > earlier[1].start.index)
            return false;
    }
    return log->terms.items[0].start.index <= MAX(log->start.index - 1, 1) &&
           VECTOR_LAST(&log->terms).start.index <= end_index;
}

bool log_is_sound(const struct log *log)
{
    return log->start.index > 0 && has_sound_segments(log) && has_sound_terms(log) &&
           log->saved_index < log_end(log).index;
}

struct log *log_decode(struct reader *reader, struct store *store)
{
    const uint64_t group = read_varint(reader);
    if (reader->failed)
        return NULL;
    /* It was deleted and made again while the checkpoint passed over the logs. */
    if (store_find_log(store, group) != NULL)
        log_destroy(store_find_log(store, group));
    struct log *log = log_create(store, group, read_varint(reader));
    log->replay_mark = read_varint(reader);
    log->vote = read_vote(reader);
    const struct log_point start = read_point(reader);
    log->cleanliness = read_cleanliness(reader);
    log->saved_index = log->captured_index = log->checkpointed_index = read_varint(reader);
    const uint64_t state_size = read_varint(reader);
    if (state_size > 0)
        log->saved_state = slice_clone(read_bytes(reader, state_size - 1));
    for (size_t count = read_count(reader); count > 0; count--) {
        const uint64_t term = read_log_number(reader);
        VECTOR_PUSH(&log->terms, (struct log_term){term, read_point(reader)});
    }
    log->start = read_point(reader);
    for (size_t count = read_count(reader); count > 0 && !reader->failed; count--)
        decode_segment(reader, log);
    log->start = start;
    log->durable_index = log_end(log).index - 1;
    if (!log_is_sound(log))
        reader_fail(reader);
    return reader->failed ? NULL : log;
}
