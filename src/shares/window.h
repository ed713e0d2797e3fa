/* The records of one partition that a share group is at work on, as a state machine that never
 * waits. Every offset below `start` is finished, and none from the window's end on was delivered.
 *
 *     available --acquire--> acquired --accept, reject--> finished
 *         ^---- release, expiry ----'---- the same at the delivery limit ----^
 *
 * Zeroed memory is an empty window at offset 0. It lives on the current allocator. */
#pragma once

#include "src/base/vector.h"
#include "src/base/writer.h"

enum {
    WINDOW_SPAN_MAX = 16384
};

/* With their numbers on the wire. */
enum acknowledgement_type {
    ACKNOWLEDGE_GAP,
    ACKNOWLEDGE_ACCEPT,
    ACKNOWLEDGE_RELEASE,
    ACKNOWLEDGE_REJECT,
    ACKNOWLEDGE_RENEW,
};

struct acknowledgement {
    int64_t first_offset;
    int64_t last_offset;
    struct slice types; /* one for all, or one for each */
};

struct acknowledgements {
    struct acknowledgement *items;
    size_t count;
};

struct delivery {
    int64_t first_offset;
    int64_t last_offset;
    int16_t count;
};

struct deliveries {
    struct delivery *items;
    size_t count;
    size_t capacity;
};

struct window_slot {
    int64_t lock_end;
    uint32_t holder;
    uint8_t state;
    uint8_t delivery_count;
};

struct window {
    int64_t start;
    VECTOR(struct window_slot) slots;
};

/* Of records. */
struct share_counts {
    uint64_t delivered;
    uint64_t accepted;
    uint64_t released;
    uint64_t rejected;
    uint64_t expired;
    uint64_t exhausted; /* by the delivery limit */
};

struct window_rules {
    int32_t delivery_limit;
    size_t lock_limit; /* no new batch begins this far from the start */
    size_t span_limit; /* and none goes on beyond this, which is no less */
    struct share_counts *counts;
};

/* What one fetch wants, of any number of windows. */
struct claim {
    uint32_t holder;
    int64_t wanted_count;
    bool is_strict;     /* it stops at `wanted_count` even within a batch */
    int64_t range_size; /* from which on the next batch begins another delivery */
    int64_t taken_count;
    bool is_closed;
};

static inline bool claim_wants_more(const struct claim *claim)
{
    return !claim->is_closed && claim->taken_count < claim->wanted_count;
}

void window_free(struct window *window);
/* The first offset from `from` on that may be acquired, if the log has it; else INT64_MAX. */
int64_t window_next(const struct window *window, const struct window_rules *rules, int64_t from);
/* Finishes every offset below `start`, whoever holds it. */
void window_trim(struct window *window, int64_t start);
/* Forgets every offset from `end` on, finished or not. False when it knew of none. */
bool window_cut(struct window *window, int64_t end);
/* Finishes those from `first` to before `end` that nobody holds, since the log has nothing to
 * deliver there. */
void window_skip(struct window *window, const struct window_rules *rules, int64_t first,
                 int64_t end);
/* Acquires from the batch with those offsets, and appends to `deliveries`. False when it took none.
 * The locks have no end until one of the next two is called. */
bool window_acquire(struct window *window, const struct window_rules *rules, struct claim *claim,
                    int64_t first, int64_t end, struct deliveries *deliveries);
void window_deliver(struct window *window, const struct window_rules *rules, uint32_t holder,
                    const struct deliveries *deliveries, int64_t lock_end);
/* As if they had never been acquired. */
void window_take_back(struct window *window, uint32_t holder, const struct deliveries *deliveries);

/* What can be checked without a window. Gives a sentence, or NULL for sound ones. */
const char *acknowledgements_fault(struct acknowledgements acknowledgements, bool may_renew);
/* For sound ones. False, and nothing changes, unless the holder has all that are not below the
 * start. A renewed lock ends at `lock_end`. */
MUST_USE bool window_acknowledge(struct window *window, const struct window_rules *rules,
                                 uint32_t holder, struct acknowledgements acknowledgements,
                                 int64_t lock_end);
/* Both give how many records they released. */
size_t window_release(struct window *window, const struct window_rules *rules, uint32_t holder);
size_t window_expire(struct window *window, const struct window_rules *rules, int64_t now);
/* INT64_MAX when no lock has one. */
int64_t window_first_lock_end(const struct window *window);
bool window_has_locks(const struct window *window);

/* Appends all but the start, as runs: a varint length, then a delivery count or 255 for finished.
 * What is acquired is saved as it was before, since it may never reach its holder. Gives the number
 * of finished offsets. */
uint64_t window_save(const struct window *window, struct writer *ranges);
/* For an empty window. */
MUST_USE bool window_restore(struct window *window, int64_t start, struct slice ranges);
