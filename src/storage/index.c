/* The sparse index of a segment, by entry index, offset and time at once.
 *
 * It is only a shortcut: any subset of the boundaries is a correct index. An index file is a sealed
 * file that holds the segment's id (8 bytes), a count, and each boundary as its distance from the
 * one before. */
#include "src/reactor/probe.h"
#include "src/storage/internal.h"

#define POINT_DISTANCE (32 * KIB)
/* A smaller segment is found faster by reading it. */
#define INDEXED_SEGMENT_MIN_SIZE (128 * KIB)

enum {
    INDEX_VERSION = 1,
    THINNING_MIN_COUNT = 32,
};

static size_t memory_size(const struct segment *segment)
{
    return segment->points.capacity * sizeof(struct boundary);
}

static bool is_over_budget(const struct store *store)
{
    return store->cache.index_size > shard_memory_budget(store->shard) / 16;
}

void index_free(struct segment *segment)
{
    segment->store->cache.index_size -= memory_size(segment);
    VECTOR_FREE(&segment->points);
    link_remove(&segment->loaded_index);
}

static void thin(struct segment *segment)
{
    segment->points.count /= 2;
    for (size_t number = 0; number < segment->points.count; number++)
        segment->points.items[number] = segment->points.items[2 * number + 1];
}

static void make_room(struct segment *segment)
{
    struct cache *cache = &segment->store->cache;
    LIST_FOR_EACH (loaded, &cache->loaded_indexes, struct segment, loaded_index) {
        if (!is_over_budget(segment->store))
            break;
        if (loaded != segment)
            index_free(loaded);
    }
    if (is_over_budget(segment->store) && segment->points.count >= THINNING_MIN_COUNT) {
        thin(segment);
        return;
    }
    cache->index_size -= memory_size(segment);
    VECTOR_RESERVE(&segment->points, segment->points.count + 1);
    cache->index_size += memory_size(segment);
}

static size_t count_up_to(const struct segment *segment, uint64_t position)
{
    if (segment->points.count == 0 || VECTOR_LAST(&segment->points).position <= position)
        return segment->points.count;
    return VECTOR_COUNT_WHILE(&segment->points, point, point->position <= position);
}

void index_note(struct segment *segment, struct boundary boundary)
{
    const size_t before = count_up_to(segment, boundary.position);
    const uint64_t nearest = before > 0 ? segment->points.items[before - 1].position : 0;
    if (boundary.position - nearest < POINT_DISTANCE || boundary.position > segment->end.position)
        return;
    if (segment->points.count == segment->points.capacity)
        make_room(segment);
    VECTOR_INSERT(&segment->points, count_up_to(segment, boundary.position), boundary);
    if (segment->finished)
        list_move_to_end(&segment->store->cache.loaded_indexes, &segment->loaded_index);
}

void index_cut(struct segment *segment)
{
    segment->points.count = count_up_to(segment, segment->end.position);
}

void index_encode(struct writer *writer, const struct segment *segment, size_t max_count)
{
    const size_t count = MIN(segment->points.count, max_count);
    write_varint(writer, count);
    struct boundary previous = segment->start;
    for (size_t number = 1; number <= count; number++) {
        const struct boundary point =
            segment->points.items[number * segment->points.count / count - 1];
        write_boundary(writer, point, previous);
        previous = point;
    }
}

void index_decode(struct reader *reader, struct segment *segment)
{
    struct boundary point = segment->start;
    for (size_t count = read_count(reader); count > 0; count--) {
        point = read_boundary(reader, point);
        if (!reader->failed && boundary_follows(point, segment->start) &&
            boundary_follows(segment->end, point))
            index_note(segment, point);
    }
}

bool index_needs_loading(const struct segment *segment)
{
    return segment->finished && segment->end.position >= INDEXED_SEGMENT_MIN_SIZE &&
           !link_is_linked(&segment->loaded_index);
}

void index_load(struct fiber *fiber, struct segment *segment)
{
    AUTO(writer_free) struct writer file = {0};
    struct slice body = SLICE_NULL;
    const size_t max_size = segment->end.position / 256 + MIB;
    const bool intact =
        file_load(fiber, segment_path(segment, "index").text, max_size, &file, NULL) == STATUS_OK &&
        seal_open(writer_slice(&file), "WIDX", INDEX_VERSION, &body, NULL) == STATUS_OK;
    if (segment->log == NULL)
        return;
    struct reader reader = reader_make(body);
    if (intact && read_le64(&reader) == segment->id)
        index_decode(&reader, segment);
    PROBE(segment->store->shard, intact && segment->finished, "index file loaded");
    if (segment->finished)
        list_move_to_end(&segment->store->cache.loaded_indexes, &segment->loaded_index);
}

enum status index_save(struct fiber *fiber, struct segment *segment, struct error *error)
{
    if (segment->end.position < INDEXED_SEGMENT_MIN_SIZE)
        return STATUS_OK;
    /* A file from before a restart knows more points than replay does. */
    index_load(fiber, segment);
    AUTO(writer_free) struct writer file = {0};
    seal_begin(&file, "WIDX", INDEX_VERSION);
    write_le64(&file, segment->id);
    index_encode(&file, segment, SIZE_MAX);
    seal_end(&file);
    return file_save(fiber, segment_path(segment, "index").text, writer_slice(&file), error);
}
