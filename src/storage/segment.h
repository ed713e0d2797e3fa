/* One append-only file of a log, and the part of it that is in memory.
 *
 * Bytes from `flushed` on are in dirty chunks, and in the journal or on their way to the file.
 * Bytes before it are in the file, and in clean chunks for as long as the cache has room. */
#pragma once

#include "src/storage/boundary.h"
#include "src/storage/file.h"
#include "src/storage/log.h"

struct store;

/* Whole blocks of a segment. */
struct chunk {
    struct segment *segment;
    struct buffer *buffer; /* NULL while it is being read */
    uint64_t position;
    uint64_t size;
    uint64_t claim;    /* the number of the read that fills it; 0 for one that was written */
    bool trusted;      /* appended by this process, so its checksums need no checking */
    struct link clean; /* in the cache, least recently used first */
};

/* Blocks that go straight to the file, as replay remembers them until they are confirmed. */
struct range {
    struct boundary before;
    uint64_t end;
    uint32_t checksum;
};

struct segment {
    struct store *store;
    struct log *log; /* NULL once removed */
    uint64_t group;
    uint64_t id; /* random, so never reused, even when the change that opened it was lost */
    int64_t created_ms;
    struct boundary start;
    struct boundary end;
    unsigned pins; /* readers and workers that use it across a wait */

    bool closed;
    bool replaced;         /* removed, but its readers may finish */
    bool finished;         /* closed, flushed, cut to size and indexed */
    uint64_t closed_round; /* its file may shrink or go only once this round is durable */
    uint64_t flushed;      /* a block boundary */
    uint64_t awaited;      /* acknowledgements wait for `flushed` to reach this */
    uint64_t required;     /* the running checkpoint waits for `flushed` to reach this */
    uint64_t checkpointed_size;
    bool writing;
    struct link queued; /* with the writer, or with the reaper once removed */
    VECTOR(struct range) ranges;

    VECTOR(struct chunk *) chunks; /* by position */
    uint64_t claim_count;

    VECTOR(struct boundary) points; /* any subset of its boundaries, by position */
    struct link loaded_index;

    int handle; /* -1 when not open */
    unsigned handle_users;
    bool opening;
    bool name_is_durable;
    uint64_t allocated;
    struct link idle_handle;
};

/* The end of the whole blocks that can be written. */
static inline uint64_t segment_writable_end(const struct segment *segment)
{
    return segment->closed ? align_up(segment->end.position, IO_BLOCK_SIZE)
                           : align_down(segment->end.position, IO_BLOCK_SIZE);
}

/* segment.c */
/* One that is not yet among the log's. */
struct segment *segment_make(const struct log *log, uint64_t id, struct log_point start);
struct segment *segment_create(struct log *log, uint64_t id, struct log_point start);
/* Frees its memory. It has no pin, and no handle open. */
void segment_free(struct segment *segment);
struct path segment_path(const struct segment *segment, const char *extension);
/* Reads the group and the id out of a file's name. */
bool segment_parse_name(const char *name, uint64_t *group, uint64_t *id);
void segment_unpin(struct segment *segment);
void segment_close(struct segment *segment);
void segment_set_flushed(struct segment *segment, uint64_t flushed);
/* Takes it from its log's care. Its files go once the journal has recorded that. */
void segment_remove(struct segment *segment);

/* reaper.c: a fiber of the store, which is its argument. */
void segments_reap(struct fiber *fiber, void *argument);

/* handles.c: the cache of open files. A handle stays open from acquire to release. */
MUST_USE enum status segment_acquire_handle(struct fiber *fiber, struct segment *segment,
                                            bool create, struct error *error);
void segment_release_handle(struct segment *segment);
void segment_close_handle(struct fiber *fiber, struct segment *segment);
/* Fills `buffer`. A file that is missing or short reads as zeros, which fail their checksums. */
MUST_USE enum status segment_read(struct fiber *fiber, struct segment *segment, uint64_t position,
                                  struct buffer *buffer, struct error *error);

/* salvage.c: for a range that segment_read failed on. A block that keeps failing while another can
 * be read is taken for a bad sector, and reads as zeros. */
MUST_USE enum status segment_salvage(struct fiber *fiber, struct segment *segment,
                                     uint64_t position, struct buffer *buffer, struct error *error);

/* chunks.c */
struct chunk *chunks_find(const struct segment *segment, uint64_t position);
/* Copies `bytes` into dirty chunks, making them where there are none. */
void chunks_write(struct segment *segment, uint64_t position, struct slice bytes, bool trusted);
/* Makes chunks for the next `size` bytes at once, so that one entry lies in few of them. */
void chunks_expect(struct segment *segment, size_t size);
/* These three are for dirty bytes, which are always in memory. The first gives those that lie in
 * one chunk, and a reference to their buffer unless `buffer` is NULL. */
struct slice chunks_dirty_bytes(const struct segment *segment, uint64_t position, uint64_t end,
                                struct buffer **buffer);
void chunks_copy_out(const struct segment *segment, uint64_t position, size_t size,
                     uint8_t *target);
uint32_t chunks_checksum(const struct segment *segment, uint64_t position, uint64_t end);
/* Forgets what lies from the block boundary `end` on. */
void chunks_cut(struct segment *segment, uint64_t end);
/* Hands the chunks that `flushed` has passed to the cache. */
void chunks_clean(struct segment *segment, uint64_t flushed_before);
/* Drops the cached chunks that overlap the range, once none of them is being read. */
void chunks_invalidate(struct fiber *fiber, struct segment *segment, uint64_t position,
                       uint64_t end);
void chunks_free(struct segment *segment);
/* Reads about `size` bytes from the block of `position`, which no chunk holds, into the cache.
 * The caller gets a reference, since the cache may not keep them. */
MUST_USE enum status chunks_load(struct fiber *fiber, struct segment *segment, uint64_t position,
                                 size_t size, struct buffer **loaded, struct error *error);
/* Starts to read the first missing bytes within `size` of `position`. */
void chunks_read_ahead(struct segment *segment, uint64_t position, size_t size);
void chunk_touch(struct chunk *chunk);
/* A reader goes on at `position`, so what was read from disk just before it is evicted first. */
void chunks_pass(struct segment *segment, uint64_t position);
void cache_shrink(struct store *store);

/* index.c */
/* Remembers the boundary if no known one is near. */
void index_note(struct segment *segment, struct boundary boundary);
void index_cut(struct segment *segment);
void index_free(struct segment *segment);
bool index_needs_loading(const struct segment *segment);
/* An index that is missing or damaged is no error: reading the segment rebuilds it. */
void index_load(struct fiber *fiber, struct segment *segment);
MUST_USE enum status index_save(struct fiber *fiber, struct segment *segment, struct error *error);
/* Writes at most `max_count` points, evenly spread. */
void index_encode(struct writer *writer, const struct segment *segment, size_t max_count);
void index_decode(struct reader *reader, struct segment *segment);
