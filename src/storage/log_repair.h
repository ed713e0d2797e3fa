/* Finds damaged entries of a log, and writes good copies in their place. */
#pragma once

#include "src/storage/boundary.h"
#include "src/storage/log.h"

/* A run of entries that cannot be read. */
struct log_gap {
    uint64_t segment_id;
    struct boundary start;
    struct boundary end;
    bool may_have_bad_sector;
};

/* The first entry of the damage that a reader of this log met last. */
uint64_t log_damaged_index(const struct log *log);

/* Reads the entry. STATUS_CORRUPT sets the gap that holds it. */
MUST_USE enum status log_inspect(struct fiber *fiber, struct log *log, uint64_t index,
                                 struct log_gap *gap, struct error *error);

/* Writes the gap's first `count` entries, whose payloads lie in a row, and moves its start past
 * them. Gives STATUS_NOT_FOUND when the gap is gone, or had to move: inspect again. Blocks at
 * either end are written again, so a crash meanwhile may damage the entries that share them. */
MUST_USE enum status log_repair(struct fiber *fiber, struct log *log, struct log_gap *gap,
                                const struct log_entry *entries, size_t count,
                                struct slice payloads, struct error *error);
/* The same with a removed run, for at most `most` entries of one term. The gap's start has its true
 * offset, which stays. */
MUST_USE enum status log_discard(struct fiber *fiber, struct log *log, struct log_gap *gap,
                                 uint64_t most, struct error *error);
