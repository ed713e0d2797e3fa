#include "src/storage/log_rewrite.h"

#include "src/base/crc32c.h"
#include "src/reactor/probe.h"
#include "src/storage/entry.h"
#include "src/storage/internal.h"

#define WRITE_MAX_SIZE MIB

struct log_rewrite {
    struct log *log;
    VECTOR(uint64_t) old_ids;
    struct boundary old_end;
    /* It is in no log, and gives the new file its name, its index and its handle. */
    struct segment *draft;
    struct buffer *buffer;    /* the bytes from draft->flushed on */
    struct log_entry removed; /* a run that has yet to be written */
    bool is_committed;
};

struct log_cleanliness log_cleanliness(const struct log *log)
{
    return log->cleanliness;
}

void log_set_cleanliness(struct log *log, struct log_cleanliness cleanliness)
{
    log_change(log, (struct change){.kind = CHANGE_CLEANLINESS, .cleanliness = cleanliness});
}

uint64_t log_repair_count(const struct log *log)
{
    return log->repair_count;
}

struct log_rewrite *log_rewrite_begin(struct log *log, size_t first, size_t count)
{
    struct shard *shard = log->store->shard;
    const struct boundary start = log->segments.items[first]->start;
    const struct segment *last = log->segments.items[first + count - 1];
    struct log_rewrite *rewrite = NEW(struct log_rewrite);
    rewrite->log = log;
    for (size_t number = first; number < first + count; number++) {
        CHECK(log->segments.items[number]->finished);
        VECTOR_PUSH(&rewrite->old_ids, log->segments.items[number]->id);
    }
    rewrite->old_end = last->end;
    rewrite->draft =
        segment_make(log, shard_random(shard), (struct log_point){start.index, start.offset});
    rewrite->draft->created_ms = last->created_ms;
    const size_t size =
        align_up(MIN(WRITE_MAX_SIZE, shard_memory_budget(shard) / 128), IO_BLOCK_SIZE);
    rewrite->buffer = buffer_create_aligned(size, IO_BLOCK_SIZE);
    if (start.index < log->start.index)
        rewrite->removed = (struct log_entry){
            LOG_ENTRY_REMOVED, start.index, .base_offset = MIN(log->start.offset, last->end.offset),
            .max_timestamp = NO_TIMESTAMP,
            .removed_count = MIN(log->start.index, last->end.index) - start.index};
    return rewrite;
}

void log_rewrite_end(struct fiber *fiber, struct log_rewrite *rewrite)
{
    struct segment *draft = rewrite->draft;
    segment_close_handle(fiber, draft);
    if (!rewrite->is_committed) {
        file_on_path(fiber, IO_REMOVE, segment_path(draft, "index").text);
        file_on_path(fiber, IO_REMOVE, segment_path(draft, "log").text);
    }
    segment_free(draft);
    buffer_release(rewrite->buffer);
    VECTOR_FREE(&rewrite->old_ids);
    memory_free(rewrite);
}

static enum status write_buffer(struct fiber *fiber, struct log_rewrite *rewrite,
                                struct error *error)
{
    struct segment *draft = rewrite->draft;
    const size_t used = draft->end.position - draft->flushed;
    const size_t size = align_up(used, IO_BLOCK_SIZE);
    if (size == 0)
        return STATUS_OK;
    if (store_is_exhausted(draft->store))
        return FAIL(error, STATUS_NO_SPACE, "the disk has no room for a rewritten segment");
    memset(rewrite->buffer->data + used, 0, size - used);
    TRY(segment_acquire_handle(fiber, draft, true, error));
    struct iovec vector = {rewrite->buffer->data, size};
    const int64_t result = file_write_durably(fiber, draft->handle, draft->flushed, &vector, 1);
    segment_release_handle(draft);
    store_note_space_taken(draft->store, size);
    draft->flushed += size;
    return file_status(result, "write", segment_path(draft, "log").text, error);
}

/* Null bytes are so many zeros. */
static enum status add_bytes(struct fiber *fiber, struct log_rewrite *rewrite, struct slice bytes,
                             struct error *error)
{
    struct segment *draft = rewrite->draft;
    for (size_t done = 0; done < bytes.size;) {
        const size_t used = draft->end.position - draft->flushed;
        const size_t step = MIN(bytes.size - done, rewrite->buffer->capacity - used);
        if (slice_is_null(bytes))
            memset(rewrite->buffer->data + used, 0, step);
        else
            memcpy(rewrite->buffer->data + used, bytes.data + done, step);
        draft->end.position += step;
        done += step;
        if (used + step == rewrite->buffer->capacity)
            TRY(write_buffer(fiber, rewrite, error));
    }
    return STATUS_OK;
}

static enum status add_entry(struct fiber *fiber, struct log_rewrite *rewrite,
                             struct log_entry entry, const struct chain *payload,
                             struct error *error)
{
    struct segment *draft = rewrite->draft;
    if (entry.index != draft->end.index)
        return FAIL(error, STATUS_NOT_FOUND, "the segments changed while they were rewritten");
    uint32_t checksum = 0;
    VECTOR_FOR_EACH (piece, &payload->pieces)
        checksum = crc32c_extend(checksum, piece->bytes);
    entry.size = (uint32_t)payload->size;
    uint8_t header[ENTRY_HEADER_SIZE];
    entry_encode(header, (struct entry_place){draft->id, draft->end.position}, &entry, checksum);
    index_note(draft, draft->end);
    TRY(add_bytes(fiber, rewrite, SLICE_OF(header), error));
    VECTOR_FOR_EACH (piece, &payload->pieces)
        TRY(add_bytes(fiber, rewrite, piece->bytes, error));
    draft->end.index += log_entry_span(&entry);
    draft->end.offset = entry.base_offset + entry.offset_count;
    draft->end.max_timestamp = MAX(draft->end.max_timestamp, entry.max_timestamp);
    return STATUS_OK;
}

static enum status end_removed_run(struct fiber *fiber, struct log_rewrite *rewrite,
                                   struct error *error)
{
    const struct log_entry run = rewrite->removed;
    rewrite->removed.removed_count = 0;
    return run.removed_count > 0 ? add_entry(fiber, rewrite, run, &(struct chain){0}, error)
                                 : STATUS_OK;
}

enum status log_rewrite_remove(struct fiber *fiber, struct log_rewrite *rewrite,
                               struct log_entry entry, struct error *error)
{
    if (entry.term != rewrite->removed.term)
        TRY(end_removed_run(fiber, rewrite, error));
    if (rewrite->removed.removed_count == 0)
        rewrite->removed = (struct log_entry){LOG_ENTRY_REMOVED, entry.index, entry.term,
                                              .max_timestamp = NO_TIMESTAMP};
    rewrite->removed.removed_count += log_entry_span(&entry);
    rewrite->removed.base_offset = entry.base_offset + entry.offset_count;
    return STATUS_OK;
}

enum status log_rewrite_keep(struct fiber *fiber, struct log_rewrite *rewrite,
                             struct log_entry entry, const struct chain *payload,
                             struct error *error)
{
    if (entry.kind == LOG_ENTRY_REMOVED)
        return log_rewrite_remove(fiber, rewrite, entry, error);
    TRY(end_removed_run(fiber, rewrite, error));
    return add_entry(fiber, rewrite, entry, payload, error);
}

enum status log_rewrite_leave_room(struct fiber *fiber, struct log_rewrite *rewrite,
                                   struct log_point end, uint64_t size, struct error *error)
{
    TRY(end_removed_run(fiber, rewrite, error));
    rewrite->draft->end.index = end.index;
    rewrite->draft->end.offset = end.offset;
    /* The entries to come may have any time that the old segments had. */
    rewrite->draft->end.max_timestamp =
        MAX(rewrite->draft->end.max_timestamp, rewrite->old_end.max_timestamp);
    return add_bytes(fiber, rewrite, slice_make(NULL, size), error);
}

static bool is_run_unchanged(const struct log_rewrite *rewrite)
{
    const struct log *log = rewrite->log;
    size_t number = log_find_segment(log, rewrite->old_ids.items[0]);
    VECTOR_FOR_EACH (id, &rewrite->old_ids) {
        if (number == log->segments.count || log->segments.items[number]->id != *id)
            return false;
        number++;
    }
    return log->segments.items[number - 1]->end.index == rewrite->old_end.index;
}

enum status log_rewrite_commit(struct fiber *fiber, struct log_rewrite *rewrite,
                               struct error *error)
{
    struct log *log = rewrite->log;
    struct segment *draft = rewrite->draft;
    TRY(end_removed_run(fiber, rewrite, error));
    if (draft->end.index != rewrite->old_end.index)
        return FAIL(error, STATUS_NOT_FOUND, "the segments changed while they were rewritten");
    draft->end.offset = rewrite->old_end.offset;
    TRY(write_buffer(fiber, rewrite, error));
    TRY(index_save(fiber, draft, error));
    TRY(directory_sync(fiber, path_format("%s/segments", log->store->settings.directory).text,
                       error));
    TRY(store_health(log->store, error));
    if (!is_run_unchanged(rewrite))
        return FAIL(error, STATUS_NOT_FOUND, "the segments changed while they were rewritten");
    PROBE(log->store->shard, rewrite->old_ids.count > 1, "segments merged");
    log_change(log, (struct change){.kind = CHANGE_REPLACE,
                                    .segment_id = draft->id,
                                    .created_ms = draft->created_ms,
                                    .position = draft->start.index,
                                    .boundary = draft->end});
    rewrite->is_committed = true;
    return STATUS_OK;
}
