/* Brings a store from what is on disk to where it can take changes. */
#include <errno.h>

#include "src/base/crc32c.h"
#include "src/reactor/probe.h"
#include "src/storage/internal.h"

#define VERIFY_STEP MIB

static enum status checksum_range(struct fiber *fiber, struct segment *segment, struct range range,
                                  uint32_t *checksum, struct error *error)
{
    enum status status = STATUS_OK;
    uint64_t position = align_down(range.before.position, IO_BLOCK_SIZE);
    while (position < range.end && status == STATUS_OK) {
        struct buffer *buffer =
            buffer_create_aligned(MIN(range.end - position, VERIFY_STEP), IO_BLOCK_SIZE);
        status = segment_read(fiber, segment, position, buffer, error);
        if (status == STATUS_OK)
            *checksum = crc32c_extend(*checksum, slice_make(buffer->data, buffer->capacity));
        position += buffer->capacity;
        buffer_release(buffer);
    }
    return status;
}

/* The blocks were read back, perhaps from a cache, so they are flushed before they count. */
static enum status keep_range(struct fiber *fiber, struct segment *segment, struct range range,
                              struct error *error)
{
    TRY(writer_flush(fiber, segment, align_down(range.before.position, IO_BLOCK_SIZE), error));
    TRY(segment_acquire_handle(fiber, segment, false, error));
    const int64_t result = file_on_handle(fiber, IO_SYNC, segment->handle, 0);
    segment_release_handle(segment);
    TRY(file_status(result, "flush", segment_path(segment, "log").text, error));
    log_change(
        segment->log,
        (struct change){.kind = CHANGE_CONFIRM, .segment_id = segment->id, .position = range.end});
    return STATUS_OK;
}

/* No entry from an incomplete range on was ever reported durable, so the log ends there. */
static enum status settle_range(struct fiber *fiber, struct segment *segment, struct error *error)
{
    const struct range range = segment->ranges.items[0];
    uint32_t checksum = 0;
    TRY(checksum_range(fiber, segment, range, &checksum, error));
    PROBE(segment->store->shard, checksum == range.checksum, "unconfirmed range kept");
    PROBE(segment->store->shard, checksum != range.checksum, "unconfirmed range cut");
    if (checksum == range.checksum)
        return keep_range(fiber, segment, range, error);
    log_change(segment->log, (struct change){.kind = CHANGE_TRUNCATE,
                                             .segment_id = segment->id,
                                             .boundary = range.before});
    return STATUS_OK;
}

static enum status settle_log(struct fiber *fiber, struct log *log, bool stopped_cleanly,
                              struct error *error)
{
    for (size_t number = 0; number < log->segments.count;) {
        if (log->segments.items[number]->ranges.count > 0)
            TRY(settle_range(fiber, log->segments.items[number], error));
        else
            number++;
    }
    /* After a crash the file may hold entries that the log lost, with checksums that still pass. */
    if (!stopped_cleanly)
        log_roll(log);
    log->durable_index = log_end(log).index - 1;
    return STATUS_OK;
}

static enum status make_empty_directory(struct fiber *fiber, struct store *store,
                                        struct error *error)
{
    const char *path = store->directory.text;
    TRY(store_erase(fiber, path, error));
    TRY(file_status(file_on_path(fiber, IO_MAKE_DIRECTORY, path), "create", path, error));
    return directory_sync(fiber, path_format("%s/journals", store->settings.directory).text, error);
}

enum status store_erase(struct fiber *fiber, const char *path, struct error *error)
{
    AUTO(writer_free) struct writer names = {0};
    const enum status listed = directory_list(fiber, path, &names, error);
    if (listed != STATUS_OK)
        return listed == STATUS_NOT_FOUND ? STATUS_OK : listed;
    for (const char *name = NULL; (name = directory_next_name(&names, name)) != NULL;)
        if (strlen(path) + strlen(name) + 2 < PATH_SIZE)
            file_on_path(fiber, IO_REMOVE, path_format("%s/%s", path, name).text);
    return file_status(file_on_path(fiber, IO_REMOVE, path), "remove", path, error);
}

static enum status replay(struct fiber *fiber, struct store *store, uint64_t newest_generation,
                          bool *stopped_cleanly, struct error *error)
{
    /* A killed process may have left a checkpoint or a journal file whose name is not durable. */
    TRY(directory_sync(fiber, store->directory.text, error));
    struct journal_point start = {0};
    TRY(checkpoint_load(fiber, store, &start, error));
    return journal_replay(fiber, store, start, newest_generation, stopped_cleanly, error);
}

enum status store_recover(struct fiber *fiber, struct store *store, bool create,
                          struct error *error)
{
    struct journal *journal = &store->journal;
    bool stopped_cleanly = false;
    uint64_t newest_generation = 0;
    journal->salt = shard_random(store->shard);
    if (create)
        TRY(make_empty_directory(fiber, store, error));
    TRY(journal_find_files(fiber, store, &newest_generation, error));
    if (!create)
        TRY(replay(fiber, store, newest_generation, &stopped_cleanly, error));

    /* A new file, so that no later round can be taken for the successor of a torn one. */
    journal->next.generation = newest_generation + 1;
    TRY(journal_prepare_file(fiber, store, journal->next.generation, &journal->handle, error));
    fiber_spawn(&store->keepers, journal_keep_files, store);
    LIST_FOR_EACH (log, &store->logs, struct log, link) {
        TRY(settle_log(fiber, log, stopped_cleanly, error));
        fiber_yield_if_due(fiber);
    }
    /* Seals what was replayed, and ends a clean stop before any new byte goes to a segment. */
    return journal_flush(fiber, store, 0, error);
}

/* Readers look in the file only for what is confirmed. */
static enum status load_range(struct fiber *fiber, struct segment *segment, struct range range,
                              struct error *error)
{
    struct buffer *block = buffer_create_aligned(IO_BLOCK_SIZE, IO_BLOCK_SIZE);
    enum status status = STATUS_OK;
    for (uint64_t position = align_down(range.before.position, IO_BLOCK_SIZE);
         position < range.end && status == STATUS_OK; position += IO_BLOCK_SIZE) {
        status = segment_read(fiber, segment, position, block, error);
        if (status == STATUS_OK)
            chunks_write(segment, position, slice_make(block->data, IO_BLOCK_SIZE), false);
    }
    buffer_release(block);
    return status;
}

static enum status load_ranges(struct fiber *fiber, struct log *log, struct error *error)
{
    VECTOR_FOR_EACH (listed, &log->segments) {
        struct segment *segment = *listed;
        VECTOR_FOR_EACH (range, &segment->ranges) {
            uint32_t checksum = 0;
            TRY(checksum_range(fiber, segment, *range, &checksum, error));
            if (checksum != range->checksum) {
                CHECK(log_apply(log, &(struct change){.kind = CHANGE_TRUNCATE,
                                                      .segment_id = segment->id,
                                                      .boundary = range->before}));
                return STATUS_OK;
            }
            TRY(load_range(fiber, segment, *range, error));
        }
    }
    return STATUS_OK;
}

enum status store_recover_in_memory(struct fiber *fiber, struct store *store, struct error *error)
{
    bool stopped_cleanly = false;
    uint64_t newest_generation = 0;
    TRY(journal_find_files(fiber, store, &newest_generation, error));
    TRY(replay(fiber, store, newest_generation, &stopped_cleanly, error));
    LIST_FOR_EACH (log, &store->logs, struct log, link)
        TRY(load_ranges(fiber, log, error));
    return STATUS_OK;
}
