/* What one partition remembers of its idempotent producers, so that a retry is not stored twice.
 * It reflects every entry in the log, committed or not. Zeroed memory is an empty table. */
#pragma once

#include "src/base/list.h"
#include "src/base/map.h"
#include "src/base/reader.h"
#include "src/protocol/errors.h"
#include "src/record/batch.h"

struct stored_batch {
    int32_t first_sequence;
    int32_t last_sequence;
    int64_t base_offset;
    int64_t max_timestamp;
    uint64_t index;
};

struct producers {
    struct map by_id;
    struct list by_last_use;
};

void producers_free(struct producers *producers);

/* Sets `*duplicate` to the stored batch that `header` repeats, or to NULL. */
MUST_USE enum kafka_error producers_check(const struct producers *producers,
                                          const struct batch_header *header,
                                          const struct stored_batch **duplicate);
/* `header` has its base offset. `now_ms` is the broker's time, since a client's may be anything. */
void producers_record(struct producers *producers, const struct batch_header *header,
                      uint64_t index, int64_t now_ms);
/* Takes back the batches after `last_index`. */
void producers_roll_back(struct producers *producers, uint64_t last_index);
/* Forgets those idle since before `idle_since_ms`, and the least recent beyond `max_count`. */
void producers_expire(struct producers *producers, int64_t idle_since_ms, size_t max_count);

void producers_encode(const struct producers *producers, struct writer *writer);
void producers_decode(struct producers *producers, struct reader *reader);
