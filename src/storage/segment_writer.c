/* Moves dirty blocks into segment files: those that acknowledgements wait for, those that a
 * checkpoint or a closed segment makes due, and otherwise the largest backlog. */
#include "src/reactor/probe.h"
#include "src/storage/internal.h"

#define WRITE_MAX_SIZE (4 * MIB)
#define IN_FLIGHT_MAX_SIZE (16 * MIB)
#define GENTLE_MIN_SIZE (256 * KIB)
#define USUAL_WRITE_RATE GIB
#define SMALL_APPENDS_WINDOW (20 * MILLISECOND)
#define PREALLOCATION_MAX_STEP (32 * MIB)

enum {
    ACTIVE_WRITES_MAX = 32,
    VECTORS_PER_WRITE = 128,
};

struct write_job {
    struct segment *segment;
    uint64_t end;
};

static struct store *store_of(struct segment_writer *writer)
{
    return CONTAINER_OF(writer, struct store, writer);
}

void writer_poke(struct store *store)
{
    if (store->running)
        task_schedule(store->shard, &store->writer.dispatch, PRIORITY_FOREGROUND);
}

static struct list *queue_for(struct segment_writer *writer, const struct segment *segment)
{
    const uint64_t end = segment_writable_end(segment);
    if (segment->flushed >= end)
        return segment->closed && !segment->finished ? &writer->due : NULL;
    if (segment->flushed < segment->awaited)
        return &writer->awaited;
    if (segment->closed || segment->flushed < segment->required)
        return &writer->due;
    const unsigned blocks_log2 = 63 - __builtin_clzll((end - segment->flushed) / IO_BLOCK_SIZE);
    return &writer->backlogs[MIN(blocks_log2, BACKLOG_CLASSES - 1)];
}

static bool is_under_pressure(const struct store *store)
{
    return store->cache.dirty_size > store_dirty_limit(store) / 4 * 3;
}

void writer_review(struct segment *segment)
{
    if (segment->writing || segment->log == NULL)
        return;
    struct segment_writer *writer = &segment->store->writer;
    struct list *queue = queue_for(writer, segment);
    if (queue == segment->queued.list)
        return;
    link_remove(&segment->queued);
    if (queue == NULL)
        return;
    list_push(queue, &segment->queued);
    writer_poke(segment->store);
}

static struct segment *pick(struct store *store)
{
    struct segment_writer *writer = &store->writer;
    /* The two take turns, so that large appends cannot hold a checkpoint up. */
    writer->due_goes_next = !writer->due_goes_next;
    const bool due_first = writer->due_goes_next || list_is_empty(&writer->awaited);
    struct list *queue =
        due_first && !list_is_empty(&writer->due) ? &writer->due : &writer->awaited;
    const int smallest = is_under_pressure(store) ? 0 : BACKLOG_CLASSES - 1;
    for (int class = BACKLOG_CLASSES - 1; class >= smallest && list_is_empty(queue); class --)
        queue = &writer->backlogs[class];
    return LIST_POP(queue, struct segment, queued);
}

/* Reserves ahead in proportion to the size, so that most writes do not change the file's size. */
static enum status preallocate(struct fiber *fiber, struct segment *segment, uint64_t end,
                               struct error *error)
{
    if (end <= segment->allocated)
        return STATUS_OK;
    uint64_t size = end;
    if (!segment->closed && segment->log != NULL && !store_space_is_short(segment->store)) {
        const uint64_t full_size = align_up(segment->log->segment_size, IO_BLOCK_SIZE);
        size = MAX(end, MIN(end + MIN(3 * end, PREALLOCATION_MAX_STEP), full_size));
    }
    const int64_t result = file_allocate(fiber, segment->handle, size);
    TRY(file_status(result, "reserve space for", segment_path(segment, "log").text, error));
    segment->allocated = size;
    return STATUS_OK;
}

/* Writes from `*position` towards `end`, as far as one operation goes. */
static enum status write_blocks(struct fiber *fiber, struct segment *segment, uint64_t *position,
                                uint64_t end, struct error *error)
{
    struct iovec vectors[VECTORS_PER_WRITE];
    struct buffer *buffers[VECTORS_PER_WRITE];
    const uint64_t start = *position;
    size_t count = 0;
    for (; count < VECTORS_PER_WRITE && *position < end; count++) {
        const struct slice bytes = chunks_dirty_bytes(segment, *position, end, &buffers[count]);
        vectors[count] = (struct iovec){(void *)bytes.data, bytes.size};
        *position += bytes.size;
    }
    const int64_t result = file_write_durably(fiber, segment->handle, start, vectors, count);
    while (count > 0)
        buffer_release(buffers[--count]);
    if (result < 0)
        return FAIL(error, STATUS_IO, "cannot write %s: %s", segment_path(segment, "log").text,
                    errno_text(result));
    return STATUS_OK;
}

static enum status write_open_file(struct fiber *fiber, struct segment *segment, uint64_t *position,
                                   uint64_t end, struct error *error)
{
    if (!segment->name_is_durable) {
        const struct path directory =
            path_format("%s/segments", segment->store->settings.directory);
        TRY(directory_sync(fiber, directory.text, error));
        segment->name_is_durable = true;
    }
    TRY(preallocate(fiber, segment, end, error));
    /* It may be removed or truncated during any wait. */
    while (segment->log != NULL && *position < MIN(end, segment_writable_end(segment)))
        TRY(write_blocks(fiber, segment, position, MIN(end, segment_writable_end(segment)), error));
    return STATUS_OK;
}

enum status writer_flush(struct fiber *fiber, struct segment *segment, uint64_t end,
                         struct error *error)
{
    uint64_t position = segment->flushed;
    TRY(segment_acquire_handle(fiber, segment, true, error));
    const enum status status = write_open_file(fiber, segment, &position, end, error);
    segment_release_handle(segment);
    TRY(status);
    struct log *log = segment->log;
    PROBE(segment->store->shard, log == NULL, "segment removed during a write");
    if (log != NULL) {
        log_change(log, (struct change){.kind = CHANGE_CONFIRM,
                                        .segment_id = segment->id,
                                        .position = position});
        log_advance_durable(log);
    }
    return STATUS_OK;
}

static enum status give_back_space(struct fiber *fiber, struct segment *segment, uint64_t size,
                                   struct error *error)
{
    const enum status opened = segment_acquire_handle(fiber, segment, false, error);
    if (opened != STATUS_OK)
        return opened == STATUS_NOT_FOUND ? STATUS_OK : opened;
    int64_t result = file_on_handle(fiber, IO_FILE_SIZE, segment->handle, 0);
    if (result > (int64_t)size)
        result = file_on_handle(fiber, IO_TRUNCATE, segment->handle, size);
    segment_release_handle(segment);
    return file_status(result, "shorten", segment_path(segment, "log").text, error);
}

static enum status finish(struct fiber *fiber, struct segment *segment, struct error *error)
{
    struct store *store = segment->store;
    while (!journal_is_durable(&store->journal, segment->closed_round)) {
        if (fiber_is_cancelled(fiber) || store->failed)
            return STATUS_OK;
        condition_wait(fiber, &store->progress);
    }
    const uint64_t size = segment_writable_end(segment);
    if (segment->log != NULL && size != segment->allocated)
        TRY(give_back_space(fiber, segment, size, error));
    if (segment->log != NULL)
        TRY(index_save(fiber, segment, error));
    segment->finished = true;
    if (segment->log != NULL)
        list_move_to_end(&store->cache.loaded_indexes, &segment->loaded_index);
    return STATUS_OK;
}

static void run_job(struct fiber *fiber, void *argument)
{
    const struct write_job job = *(struct write_job *)argument;
    memory_free(argument);
    struct segment *segment = job.segment;
    struct store *store = segment->store;
    const uint64_t size = job.end - segment->flushed;
    struct error error;
    const enum status status =
        size > 0 ? writer_flush(fiber, segment, job.end, &error) : finish(fiber, segment, &error);
    store->writer.bytes_in_flight -= size;
    store->writer.active--;
    store->writer.last_progress = store->shard->now;
    writer_poke(store);
    store_absorb(fiber, store, status, &error);
    segment->writing = false;
    writer_review(segment);
    segment_unpin(segment);
    store_note_progress(store);
}

static void start_job(struct store *store, struct segment *segment, uint64_t max_size)
{
    segment->writing = true;
    segment->pins++;
    /* A confirmation must never pass the end that the journal knows. */
    log_journal_appends(segment->log);
    const uint64_t end = MAX(segment_writable_end(segment), segment->flushed);
    struct write_job *job = NEW(struct write_job);
    *job = (struct write_job){segment, MIN(end, segment->flushed + max_size)};
    if (store->writer.active++ == 0)
        store->writer.last_progress = store->shard->now;
    store->writer.bytes_in_flight += job->end - segment->flushed;
    fiber_spawn(&store->workers, run_job, job);
}

uint64_t store_write_rate(const struct store *store)
{
    return store->settings.write_rate > 0 ? store->settings.write_rate : USUAL_WRITE_RATE;
}

/* A flush waits for all that the disk has taken, so this is what it writes in a millisecond. */
static uint64_t gentle_size(const struct store *store)
{
    const uint64_t size = align_down(store_write_rate(store) / 1024, IO_BLOCK_SIZE);
    return CLAMP(size, GENTLE_MIN_SIZE, WRITE_MAX_SIZE);
}

/* Once producers are held back for the disk, its throughput is their latency. */
bool store_is_gentle(const struct store *store)
{
    return store->shard->now - store->writer.last_small_append < SMALL_APPENDS_WINDOW &&
           !store_is_falling_behind(store);
}

static void dispatch(struct task *task)
{
    struct segment_writer *writer = CONTAINER_OF(task, struct segment_writer, dispatch);
    struct store *store = store_of(writer);
    const bool gentle = store_is_gentle(store);
    const uint64_t limit = gentle ? gentle_size(store) / store->shard->count : IN_FLIGHT_MAX_SIZE;
    while (store->running && !store->failed && writer->active < ACTIVE_WRITES_MAX &&
           writer->bytes_in_flight < limit) {
        struct segment *segment = pick(store);
        if (segment == NULL)
            return;
        start_job(store, segment, gentle ? gentle_size(store) : WRITE_MAX_SIZE);
    }
}

void writer_init(struct store *store)
{
    store->writer.dispatch.run = dispatch;
}
