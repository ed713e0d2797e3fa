#include "src/storage/round_scanner.h"

#include "src/reactor/probe.h"

/* Past a round that is wholly lost, to the end of the next. */
#define SEARCH_DISTANCE (2 * (uint64_t)ROUND_MAX_SIZE)
#define WINDOW_SIZE (2 * (uint64_t)ROUND_MAX_SIZE)

struct round_scanner round_scanner_make(struct fiber *fiber, struct store *store,
                                        struct journal_point start, uint64_t newest_generation)
{
    return (struct round_scanner){.fiber = fiber,
                                  .store = store,
                                  .generation = start.generation,
                                  .position = start.position,
                                  .newest_generation = newest_generation,
                                  .file_must_exist = true,
                                  .handle = -1};
}

void round_scanner_close(struct round_scanner *scanner)
{
    buffer_release(scanner->window);
    scanner->window = NULL;
    if (scanner->handle >= 0)
        file_close(scanner->fiber, scanner->handle);
    scanner->handle = -1;
}

static void leave_file(struct round_scanner *scanner, bool next_must_exist)
{
    round_scanner_close(scanner);
    scanner->generation++;
    scanner->position = 0;
    scanner->file_must_exist = next_must_exist;
}

static enum status open_file(struct round_scanner *scanner, struct error *error)
{
    const struct path path = journal_path(scanner->store, scanner->generation);
    const int64_t handle = file_open(scanner->fiber, path.text, store_open_flags(scanner->store));
    TRY(file_status(handle, "open", path.text, error));
    scanner->handle = (int)handle;
    TRY(file_status(file_on_handle(scanner->fiber, IO_SYNC, scanner->handle, 0), "flush", path.text,
                    error));
    const int64_t size = file_on_handle(scanner->fiber, IO_FILE_SIZE, scanner->handle, 0);
    scanner->file_size = align_down((uint64_t)MAX(size, 0), IO_BLOCK_SIZE);
    return file_status(size, "measure", path.text, error);
}

/* The bytes lie inside the file. They last until the next call. */
static enum status view(struct round_scanner *scanner, uint64_t position, uint64_t size,
                        const uint8_t **bytes, struct error *error)
{
    if (scanner->window == NULL || position < scanner->window_position ||
        position + size > scanner->window_position + scanner->window->capacity) {
        buffer_release(scanner->window);
        struct buffer *window =
            buffer_create_aligned(MIN(WINDOW_SIZE, scanner->file_size - position), IO_BLOCK_SIZE);
        scanner->window = window;
        scanner->window_position = position;
        const int64_t read =
            file_read(scanner->fiber, scanner->handle, position, window->data, window->capacity);
        TRY(file_status(read, "read", journal_path(scanner->store, scanner->generation).text,
                        error));
        memset(window->data + read, 0, window->capacity - (size_t)read);
    }
    *bytes = scanner->window->data + (position - scanner->window_position);
    return STATUS_OK;
}

/* Tries the block at `block` as the first or the last of a round. */
static enum status try_block(struct round_scanner *scanner, uint64_t block, enum round_copy copy,
                             struct found_round *round, struct error *error)
{
    const uint8_t *bytes = NULL;
    struct round_header header;
    TRY(view(scanner, block, IO_BLOCK_SIZE, &bytes, error));
    if (!round_peek(bytes + (copy == ROUND_FRONT ? 0 : IO_BLOCK_SIZE - ROUND_HEADER_SIZE), copy,
                    &header))
        return STATUS_OK;
    const uint64_t size = round_size(header.contents_size, header.data_size);
    const uint64_t end = copy == ROUND_FRONT ? block + size : block + IO_BLOCK_SIZE;
    if (end > scanner->file_size || end < scanner->position + size)
        return STATUS_OK;
    const struct round_place place = {scanner->store->journal.salt, scanner->generation,
                                      end - size};
    TRY(view(scanner, place.position, size, &bytes, error));
    const struct slice contents = round_contents(slice_make(bytes, size), copy, place);
    if (slice_is_null(contents))
        return STATUS_OK;
    PROBE(scanner->store->shard, copy == ROUND_BACK, "round found by its second header");
    *round = (struct found_round){
        .buffer = buffer_retain(scanner->window),
        .place = place,
        .header = header,
        .contents = contents,
        .data = slice_make(bytes + round_front_size(contents.size), header.data_size),
    };
    scanner->position = end;
    return STATUS_OK;
}

static enum status search_file(struct round_scanner *scanner, struct found_round *round,
                               struct error *error)
{
    const uint64_t limit = MIN(scanner->file_size, scanner->position + SEARCH_DISTANCE);
    for (uint64_t block = scanner->position; block < limit; block += IO_BLOCK_SIZE) {
        TRY(try_block(scanner, block, ROUND_FRONT, round, error));
        if (round->buffer == NULL)
            TRY(try_block(scanner, block, ROUND_BACK, round, error));
        if (round->buffer != NULL)
            break;
    }
    return STATUS_OK;
}

enum status round_scanner_next(struct round_scanner *scanner, struct found_round *round,
                               struct error *error)
{
    *round = (struct found_round){0};
    while (scanner->file_must_exist || scanner->generation <= scanner->newest_generation) {
        if (scanner->handle < 0)
            TRY(open_file(scanner, error));
        TRY(search_file(scanner, round, error));
        if (round->buffer == NULL || (round->header.flags & ROUND_LAST_IN_FILE))
            leave_file(scanner, round->buffer != NULL);
        if (round->buffer != NULL)
            break;
    }
    return STATUS_OK;
}
