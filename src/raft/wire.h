/* A Raft message between nodes, as varints:
 *
 *   group, kind, the sender's tag, the receiver's tag, then the other fields of raft_message
 *
 * An append or a repair goes on with each entry's kind, base offset, offset count, greatest
 * timestamp and size, and for a removed run its count, and then all their payloads. A snapshot goes
 * on with the offset where the log starts, and the saved state. */
#pragma once

#include "src/raft/core.h"

struct envelope {
    uint64_t group;
    uint64_t own_tag; /* of the replica on this node */
    struct raft_message message;
};

void envelope_encode(struct writer *writer, const struct envelope *envelope);
struct envelope envelope_decode(struct reader *reader, struct uuid sender);

/* Entries on their way out. */
struct parcel {
    struct writer headers;
    struct chain payloads;
    uint64_t count;
};

void parcel_free(struct parcel *parcel);
/* Reads entries of one term from `index` on, up to `max_count` and about `max_size` bytes. It
 * fails only where it has none. A NULL fiber may give STATUS_WOULD_WAIT. */
MUST_USE enum status parcel_fill(struct fiber *fiber, struct log *log, uint64_t index,
                                 uint64_t max_count, size_t max_size, struct parcel *parcel,
                                 struct error *error);

/* Entries that have come. They borrow the message. */
struct arrivals {
    struct reader headers;
    struct reader payloads;
    uint64_t next_index;
    size_t entry_count; /* a removed run is one */
    uint64_t term;
};

/* False unless `rest` is exactly that many entries, with rising offsets. */
MUST_USE bool arrivals_open(struct arrivals *arrivals, struct reader rest, uint64_t first_index,
                            uint64_t term, uint64_t count);
struct log_entry arrivals_next(struct arrivals *arrivals, struct slice *payload);
