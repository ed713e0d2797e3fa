/* Creates, recycles and removes the journal's files. */
#include <errno.h>
#include <inttypes.h>

#include "src/reactor/probe.h"
#include "src/storage/internal.h"

struct path journal_path(const struct store *store, uint64_t generation)
{
    return path_format("%s/%010" PRIu64 ".journal", store->directory.text, generation);
}

enum status journal_find_files(struct fiber *fiber, struct store *store, uint64_t *newest,
                               struct error *error)
{
    AUTO(writer_free) struct writer names = {0};
    TRY(directory_list(fiber, store->directory.text, &names, error));
    uint64_t oldest = UINT64_MAX;
    *newest = 0;
    for (const char *name = NULL; (name = directory_next_name(&names, name)) != NULL;) {
        const char *rest = name;
        uint64_t generation = 0;
        if (name_take_number(&rest, 10, '.', &generation) && strcmp(rest, "journal") == 0) {
            oldest = MIN(oldest, generation);
            *newest = MAX(*newest, generation);
        }
    }
    store->journal.oldest_generation = MIN(oldest, *newest + 1);
    return STATUS_OK;
}

static uint64_t free_file_count(const struct journal *journal)
{
    return journal->needed_generation - MIN(journal->oldest_generation, journal->needed_generation);
}

/* Overwriting blocks that were written before needs no change to the file's metadata. */
static void recycle_oldest(struct fiber *fiber, struct store *store, const struct path *path)
{
    const struct path oldest = journal_path(store, store->journal.oldest_generation++);
    PROBE(store->shard, true, "journal file recycled");
    fiber_io(fiber,
             (struct io_operation){.kind = IO_RENAME, .path = oldest.text, .new_path = path->text});
}

enum status journal_prepare_file(struct fiber *fiber, struct store *store, uint64_t generation,
                                 int *handle, struct error *error)
{
    const struct path path = journal_path(store, generation);
    if (free_file_count(&store->journal) > 0)
        recycle_oldest(fiber, store, &path);
    const int64_t opened = file_open(fiber, path.text, store_open_flags(store) | IO_OPEN_CREATE);
    TRY(file_status(opened, "create", path.text, error));
    const int64_t allocated = file_allocate(fiber, (int)opened, store->journal.file_size);
    enum status status = file_status(allocated, "reserve space for", path.text, error);
    if (status == STATUS_OK)
        status = directory_sync(fiber, store->directory.text, error);
    if (status == STATUS_OK)
        *handle = (int)opened;
    else
        file_close(fiber, (int)opened);
    return status;
}

static void close_handle(struct fiber *fiber, int *handle)
{
    const int open = *handle;
    *handle = -1;
    if (open >= 0)
        file_close(fiber, open);
}

void journal_keep_files(struct fiber *fiber, void *argument)
{
    struct store *store = argument;
    struct journal *journal = &store->journal;
    while (!fiber_is_cancelled(fiber) && !store->failed) {
        struct error error;
        if (journal->retired_handle >= 0) {
            close_handle(fiber, &journal->retired_handle);
        } else if (journal->spare_handle < 0) {
            const enum status status = journal_prepare_file(
                fiber, store, journal->next.generation + 1, &journal->spare_handle, &error);
            journal_poke(store);
            /* A start or a stop that fits into the current file needs no other. */
            if (status == STATUS_NO_SPACE && !journal->awaits_spare)
                store_await_room(fiber, store, &error);
            else
                store_absorb(fiber, store, status, &error);
        } else if (free_file_count(journal) > journal->size / journal->file_size) {
            file_on_path(fiber, IO_REMOVE, journal_path(store, journal->oldest_generation++).text);
        } else {
            condition_wait(fiber, &store->chores);
        }
    }
}

void journal_close_files(struct fiber *fiber, struct journal *journal)
{
    close_handle(fiber, &journal->handle);
    close_handle(fiber, &journal->spare_handle);
    close_handle(fiber, &journal->retired_handle);
}
