#include "src/storage/log_repair.h"

#include "src/base/crc32c.h"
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
        const struct slice payload = read_bytes(&reader, entries[number].size);
        entry_encode(bytes, (struct entry_place){gap->segment_id, position}, &entries[number],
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

static enum status patch(struct fiber *fiber, struct segment *segment, const struct log_gap *gap,
                         const struct log_entry *entries, size_t count, struct slice payloads,
                         struct error *error)
{
    /* So that the file holds every byte, and nothing else writes to it. */
    if (!segment->closed)
        log_roll(segment->log);
    while (!segment->finished || segment->writing) {
        TRY(check_gap(segment, gap, error));
        condition_wait(fiber, &segment->store->progress);
    }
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
    if (count > gap->end.index - gap->start.index || size > gap->end.position - gap->start.position)
        return FAIL(error, STATUS_INVALID, "the copies do not fit in place of the damaged entries");
    struct segment *segment = log->segments.items[number];
    segment->pins++;
    const enum status status = patch(fiber, segment, gap, entries, count, payloads, error);
    segment_unpin(segment);
    TRY(status);
    log->resume_segment = NULL;
    gap->start.position += size;
    gap->start.index += count;
    return STATUS_OK;
}
