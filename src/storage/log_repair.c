#include "src/storage/log_repair.h"

#include "src/base/crc32c.h"
#include "src/reactor/probe.h"
#include "src/storage/entry.h"
#include "src/storage/internal.h"
#include "src/storage/log_reader.h"

uint64_t log_damaged_index(const struct log *log)
{
    return log->damaged_index;
}

enum status log_inspect(struct fiber *fiber, struct log *log, uint64_t index, struct log_gap *gap,
                        struct error *error)
{
    AUTO(log_reader_close) struct log_reader reader = log_reader_make(fiber, log, 0);
    AUTO(chain_free) struct chain payload = {0};
    reader.checks_disk = reader.salvages = true;
    enum status status = log_reader_seek_index(&reader, index, error);
    if (status == STATUS_OK)
        status = log_reader_take(&reader, &payload, error);
    if (status != STATUS_CORRUPT)
        return status;
    *gap = (struct log_gap){reader.segment->id, reader.before, reader.at, reader.has_salvaged};
    /* Entries before the log's start stay damaged. One header's room tells a reader so. */
    if (gap->start.index < log->start.index) {
        gap->start.index = MIN(log->start.index, gap->end.index);
        gap->start.position = MIN(gap->start.position + ENTRY_HEADER_SIZE, gap->end.position);
    }
    return status;
}

/* Entries follow one another. Any padding that lay between them ends up after the last. */
static void lay_out(const struct log_gap *gap, const struct log_entry *entries, size_t count,
                    struct slice payloads, uint8_t *bytes)
{
    struct reader reader = reader_make(payloads);
    uint64_t position = gap->start.position;
    for (size_t number = 0; number < count; number++) {
        struct log_entry entry = entries[number];
        const struct slice payload = read_bytes(&reader, entry.size);
        /* A peer's removed run may have reached further than the gap. */
        if (entry.kind == LOG_ENTRY_REMOVED)
            entry.base_offset = MIN(entry.base_offset, gap->end.offset);
        entry_encode(bytes, (struct entry_place){gap->segment_id, position}, &entry,
                     crc32c(payload));
        if (payload.size > 0)
            memcpy(bytes + ENTRY_HEADER_SIZE, payload.data, payload.size);
        bytes += ENTRY_HEADER_SIZE + payload.size;
        position += ENTRY_HEADER_SIZE + payload.size;
    }
}

static enum status write_blocks(struct fiber *fiber, struct segment *segment, uint64_t position,
                                const struct buffer *blocks, struct error *error)
{
    TRY(segment_acquire_handle(fiber, segment, true, error));
    struct iovec vector = {blocks->data, blocks->capacity};
    int64_t result = file_allocate(fiber, segment->handle, position + blocks->capacity);
    if (result >= 0)
        result = file_write_durably(fiber, segment->handle, position, &vector, 1);
    segment_release_handle(segment);
    chunks_invalidate(fiber, segment, position, position + blocks->capacity);
    TRY(file_status(result, "repair", segment_path(segment, "log").text, error));
    return directory_sync(
        fiber, path_format("%s/segments", segment->store->settings.directory).text, error);
}

static enum status check_gap(const struct segment *segment, const struct log_gap *gap,
                             struct error *error)
{
    if (segment->log == NULL || segment->end.position < gap->end.position)
        return FAIL(error, STATUS_NOT_FOUND, "the damaged entries are gone");
    return store_health(segment->store, error);
}

/* So that the file holds every byte, and nothing else writes to it. */
static enum status finish(struct fiber *fiber, struct segment *segment, const struct log_gap *gap,
                          struct error *error)
{
    if (!segment->closed)
        log_roll(segment->log);
    while (!segment->finished || segment->writing) {
        TRY(check_gap(segment, gap, error));
        condition_wait(fiber, &segment->store->progress);
    }
    return check_gap(segment, gap, error);
}

static enum status copy_with_room(struct fiber *fiber, struct log *log, struct log_rewrite *rewrite,
                                  struct log_segment_summary segment, const struct log_gap *gap,
                                  uint64_t room, struct error *error)
{
    AUTO(log_reader_close) struct log_reader reader = log_reader_make(fiber, log, MIB);
    reader.salvages = true;
    reader.checks_disk = true;
    for (enum status status = log_reader_seek_index(&reader, segment.start.index, error);;
         status = log_reader_next(&reader, error)) {
        AUTO(chain_free) struct chain payload = {0};
        if (status == STATUS_OK)
            status = log_reader_take(&reader, &payload, error);
        const bool is_wanted =
            reader.before.index <= gap->start.index && gap->start.index < reader.at.index;
        if (status == STATUS_CORRUPT)
            status = log_rewrite_leave_room(
                fiber, rewrite, (struct log_point){reader.at.index, reader.at.offset},
                reader.at.position - reader.before.position + (is_wanted ? room : 0), error);
        else if (status == STATUS_OK)
            status = log_rewrite_keep(fiber, rewrite, reader.entry, &payload, error);
        if (status != STATUS_OK || reader.at.index >= segment.end.index)
            return status;
        fiber_yield_if_due(fiber);
    }
}

/* A peer that has compacted less has larger copies. The room at least doubles, so that a long gap
 * takes few rewrites. */
static enum status widen(struct fiber *fiber, struct log *log, const struct log_gap *gap,
                         uint64_t size, struct error *error)
{
    const size_t number = log_find_segment(log, gap->segment_id);
    const struct log_segment_summary segment = log_segment(log, number);
    struct log_rewrite *rewrite = log_rewrite_begin(log, number, 1);
    enum status status =
        copy_with_room(fiber, log, rewrite, segment, gap, size + segment.size, error);
    if (status == STATUS_OK)
        status = log_rewrite_commit(fiber, rewrite, error);
    log_rewrite_end(fiber, rewrite);
    TRY(status);
    PROBE(log->store->shard, true, "room made for larger copies");
    return FAIL(error, STATUS_NOT_FOUND, "the damaged entries have moved");
}

/* The copies may hold records that this log had compacted away. */
static enum status forget_cleanliness(struct fiber *fiber, struct log *log, int64_t offset,
                                      struct error *error)
{
    log->repair_count++;
    if (log->cleanliness.clean_offset <= offset)
        return STATUS_OK;
    log_set_cleanliness(
        log, (struct log_cleanliness){offset, MIN(offset, log->cleanliness.first_tombstone)});
    return store_flush(fiber, log->store, error);
}

static enum status patch(struct fiber *fiber, struct segment *segment, const struct log_gap *gap,
                         const struct log_entry *entries, size_t count, struct slice payloads,
                         struct error *error)
{
    struct log *log = segment->log;
    const uint64_t size = count * ENTRY_HEADER_SIZE + payloads.size;
    TRY(forget_cleanliness(fiber, log, segment->start.offset, error));
    TRY(check_gap(segment, gap, error));
    TRY(finish(fiber, segment, gap, error));
    /* The entries after these need room too, for at least a header. */
    const bool is_last =
        entries[count - 1].index + log_entry_span(&entries[count - 1]) == gap->end.index;
    if (size + (is_last ? 0 : ENTRY_HEADER_SIZE) > gap->end.position - gap->start.position)
        return widen(fiber, log, gap, size, error);
    const uint64_t start = align_down(gap->start.position, IO_BLOCK_SIZE);
    const uint64_t end = gap->start.position + count * ENTRY_HEADER_SIZE + payloads.size;
    struct buffer *blocks =
        buffer_create_aligned(align_up(end, IO_BLOCK_SIZE) - start, IO_BLOCK_SIZE);
    enum status status = segment_read(fiber, segment, start, blocks, error);
    if (status != STATUS_OK && gap->may_have_bad_sector)
        status = segment_salvage(fiber, segment, start, blocks, error);
    if (status == STATUS_OK)
        status = check_gap(segment, gap, error);
    if (status == STATUS_OK) {
        lay_out(gap, entries, count, payloads, blocks->data + (gap->start.position - start));
        status = write_blocks(fiber, segment, start, blocks, error);
    }
    buffer_release(blocks);
    return status;
}

enum status log_repair(struct fiber *fiber, struct log *log, struct log_gap *gap,
                       const struct log_entry *entries, size_t count, struct slice payloads,
                       struct error *error)
{
    const size_t number = log_find_segment(log, gap->segment_id);
    const uint64_t size = count * ENTRY_HEADER_SIZE + payloads.size;
    if (number == log->segments.count)
        return FAIL(error, STATUS_NOT_FOUND, "the damaged entries are gone");
    const uint64_t end_index = entries[count - 1].index + log_entry_span(&entries[count - 1]);
    if (end_index > gap->end.index)
        return FAIL(error, STATUS_INVALID, "the copies do not fit in place of the damaged entries");
    struct segment *segment = log->segments.items[number];
    segment->pins++;
    const enum status status = patch(fiber, segment, gap, entries, count, payloads, error);
    segment_unpin(segment);
    TRY(status);
    log->resume_segment = NULL;
    log->repair_count++;
    gap->start.position += size;
    gap->start.index = end_index;
    return STATUS_OK;
}

enum status log_discard(struct fiber *fiber, struct log *log, struct log_gap *gap, uint64_t most,
                        struct error *error)
{
    const uint64_t index = gap->start.index;
    uint64_t end = index + MIN(most, gap->end.index - index);
    struct log_entry run = {LOG_ENTRY_REMOVED, index,
                            .base_offset = MAX(gap->start.offset, log->start.offset),
                            .max_timestamp = NO_TIMESTAMP};
    /* Its offsets end where its term's do, or the gap's. Elsewhere it can only claim none. */
    VECTOR_FOR_EACH (term, &log->terms) {
        if (term->start.index > end)
            break;
        if (term->start.index <= index)
            run.term = term->term;
        else
            end = term->start.index;
        run.base_offset = MAX(run.base_offset, term->start.offset);
    }
    if (end == gap->end.index)
        run.base_offset = gap->end.offset;
    run.removed_count = end - index;
    return log_repair(fiber, log, gap, &run, 1, SLICE_NULL, error);
}
