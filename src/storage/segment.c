/* A segment's life: created, closed, flushed, removed. */
#include <inttypes.h>

#include "src/storage/internal.h"

struct segment *segment_make(const struct log *log, uint64_t id, struct log_point start)
{
    struct segment *segment = NEW(struct segment);
    segment->store = log->store;
    segment->group = log->group;
    segment->id = id;
    segment->start = (struct boundary){0, start.index, start.offset, NO_TIMESTAMP};
    segment->end = segment->start;
    segment->handle = -1;
    return segment;
}

struct segment *segment_create(struct log *log, uint64_t id, struct log_point start)
{
    struct segment *segment = segment_make(log, id, start);
    segment->log = log;
    VECTOR_PUSH(&log->segments, segment);
    return segment;
}

static void drop_memory(struct segment *segment)
{
    link_remove(&segment->queued);
    chunks_free(segment);
    index_free(segment);
    VECTOR_FREE(&segment->ranges);
}

void segment_free(struct segment *segment)
{
    CHECK(segment->pins == 0 && segment->handle < 0);
    drop_memory(segment);
    memory_free(segment);
}

struct path segment_path(const struct segment *segment, const char *extension)
{
    return path_format("%s/segments/%" PRIu64 "-%" PRId64 "-%016" PRIx64 ".%s",
                       segment->store->settings.directory, segment->group, segment->start.offset,
                       segment->id, extension);
}

bool segment_parse_name(const char *name, uint64_t *group, uint64_t *id)
{
    uint64_t offset = 0;
    return name_take_number(&name, 10, '-', group) && name_take_number(&name, 10, '-', &offset) &&
           name_take_number(&name, 16, '.', id) &&
           (strcmp(name, "log") == 0 || strcmp(name, "index") == 0);
}

void segment_unpin(struct segment *segment)
{
    CHECK(segment->pins > 0);
    if (--segment->pins == 0 && segment->log == NULL)
        condition_broadcast(&segment->store->chores);
}

/* The round that records what is being done to a segment has already been given its change. */
static uint64_t latest_round(const struct segment *segment)
{
    const struct journal *journal = &segment->store->journal;
    const struct round *last = LIST_LAST(&journal->rounds, struct round, link);
    return last != NULL ? last->sequence : 0;
}

void segment_close(struct segment *segment)
{
    static const uint8_t zeros[IO_BLOCK_SIZE] = {0};
    segment->closed_round = latest_round(segment);
    if (segment->closed)
        return;
    segment->closed = true;
    const uint64_t end = segment->end.position;
    chunks_write(segment, end, slice_make(zeros, segment_writable_end(segment) - end), true);
    chunks_cut(segment, segment_writable_end(segment));
    chunks_clean(segment, 0);
    writer_review(segment);
}

void segment_set_flushed(struct segment *segment, uint64_t flushed)
{
    const uint64_t before = segment->flushed;
    if (flushed <= before)
        return;
    segment->flushed = flushed;
    segment->name_is_durable = true;
    VECTOR_REMOVE(&segment->ranges, 0,
                  VECTOR_COUNT_WHILE(&segment->ranges, range, range->end <= flushed));
    chunks_clean(segment, before);
    checkpoint_review(segment);
    writer_review(segment);
}

void segment_remove(struct segment *segment)
{
    if (segment->log->resume_segment == segment)
        segment->log->resume_segment = NULL;
    segment->log = NULL;
    segment->closed_round = latest_round(segment);
    checkpoint_review(segment);
    drop_memory(segment);
    list_push(&segment->store->removed_segments, &segment->queued);
    condition_broadcast(&segment->store->chores);
}
