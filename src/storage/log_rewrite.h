/* Replaces a run of a log's closed segments with one new segment, for compaction.
 *
 * The caller gives every entry of the run from the log's start on, in order, changed or not, or
 * says that it is removed. Until the commit nothing changes, and a crash leaves only a file that
 * the next start sweeps away. The log stays alive and on its shard meanwhile, and may be read,
 * appended to and trimmed. */
#pragma once

#include "src/base/buffer.h"
#include "src/storage/log.h"

struct log_rewrite;

/* Of the `count` segments from `first` on, which are all finished. */
struct log_rewrite *log_rewrite_begin(struct log *log, size_t first, size_t count);
/* Ends it, committed or not. */
void log_rewrite_end(struct fiber *fiber, struct log_rewrite *rewrite);

/* Takes the size from the payload. */
MUST_USE enum status log_rewrite_keep(struct fiber *fiber, struct log_rewrite *rewrite,
                                      struct log_entry entry, const struct chain *payload,
                                      struct error *error);
MUST_USE enum status log_rewrite_remove(struct fiber *fiber, struct log_rewrite *rewrite,
                                        struct log_entry entry, struct error *error);
/* For entries that cannot be read: leaves `size` bytes of damage, up to `end`. */
MUST_USE enum status log_rewrite_leave_room(struct fiber *fiber, struct log_rewrite *rewrite,
                                            struct log_point end, uint64_t size,
                                            struct error *error);
/* STATUS_NOT_FOUND means that the run has changed meanwhile. Readers that are in the old segments
 * go on there. */
MUST_USE enum status log_rewrite_commit(struct fiber *fiber, struct log_rewrite *rewrite,
                                        struct error *error);

/* How far this copy of the log is compacted. A repair or a snapshot takes it back. */
struct log_cleanliness {
    int64_t clean_offset;
    int64_t first_tombstone; /* the lowest offset below that which awaits removal; else as that */
};

struct log_cleanliness log_cleanliness(const struct log *log);
/* It is durable with whatever is written next. */
void log_set_cleanliness(struct log *log, struct log_cleanliness cleanliness);
/* Rises whenever something other than a rewrite has changed the log's past. */
uint64_t log_repair_count(const struct log *log);
