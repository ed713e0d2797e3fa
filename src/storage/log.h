/* One replica's Raft log, with its term and vote.
 *
 * A log belongs to its store and is used on that store's shard alone. Appending copies the bytes
 * and never waits; the owner hears when they are durable. The log knows each entry's index, term,
 * Kafka offsets and timestamp, and nothing of its payload. */
#pragma once

#include "src/base/buffer.h"
#include "src/base/uuid.h"
#include "src/base/writer.h"
#include "src/reactor/fiber.h"

#define NO_TIMESTAMP ((int64_t)-1)

struct log;

enum {
    /* Stands for a run of entries of one term that compaction has removed. It has no payload, and
     * its base offset is where their offsets ended. */
    LOG_ENTRY_REMOVED = 0xff
};

struct log_entry {
    uint8_t kind; /* the owner's, or LOG_ENTRY_REMOVED */
    uint64_t index;
    uint64_t term;
    int64_t base_offset;
    uint32_t offset_count; /* 0 for an internal entry */
    int64_t max_timestamp;
    uint32_t size; /* of the payload */
    uint64_t removed_count;
};

/* How many indexes it takes. */
static inline uint64_t log_entry_span(const struct log_entry *entry)
{
    return entry->kind == LOG_ENTRY_REMOVED ? entry->removed_count : 1;
}

/* Drops the part of a removed run that lies before `index`. */
static inline void log_entry_start_at(struct log_entry *entry, uint64_t index)
{
    if (entry->index < index) {
        entry->removed_count -= index - entry->index;
        entry->index = index;
    }
}

/* A place between two entries. */
struct log_point {
    uint64_t index; /* of the entry after it */
    int64_t offset; /* the first that no entry before it uses */
};

struct log_vote {
    uint64_t term;
    struct uuid candidate; /* zero when none was voted for */
    /* The owner's, kept with the vote. */
    uint64_t tag;
    uint64_t commit_index;
    bool has_other_voters;
    bool has_other_members;
};

struct log_term {
    uint64_t term;
    struct log_point start;
};

struct log_segment_summary {
    struct log_point start;
    struct log_point end;
    uint64_t size;
    int64_t max_timestamp;
    int64_t created_ms;
    bool is_finished; /* closed, and all of it in its file */
};

struct log_owner {
    /* More of the log, or its vote, may be durable. It may append, and deletes no log. */
    void (*durable)(struct log_owner *owner);
    /* Writes what the owner has derived from every entry so far, for log_saved_state. */
    void (*save_state)(struct log_owner *owner, struct writer *state);
};

/* The state that an owner last saved. It reflects the entries up to `*last_index`; if it reflects
 * later ones too, those were truncated. It is null when there is none, and lasts until attach. */
struct slice log_saved_state(const struct log *log, uint64_t *last_index);
/* The owner has caught up with every entry, and stays alive until it detaches. */
void log_attach(struct log *log, struct log_owner *owner);
/* The same for an owner that has not caught up: checkpoints keep the saved state. */
void log_attach_behind(struct log *log, struct log_owner *owner);
void log_detach(struct log *log);

uint64_t log_group(const struct log *log);
struct log_point log_start(const struct log *log);
struct log_point log_end(const struct log *log);
uint64_t log_durable_index(const struct log *log);
/* The last entry that the owner's state in a durable checkpoint reflects. */
uint64_t log_checkpointed_index(const struct log *log);
/* Of the last entry ever appended, trimmed or not; 0 when there was none. */
uint64_t log_last_term(const struct log *log);
/* Where each term begins, oldest first. The array lasts until the log changes. */
const struct log_term *log_terms(const struct log *log, size_t *count);
size_t log_segment_count(const struct log *log);
struct log_segment_summary log_segment(const struct log *log, size_t number);

struct log_vote log_vote(const struct log *log);
bool log_vote_is_durable(const struct log *log);
/* For store_round_is_durable, which outlasts the log. */
uint64_t log_vote_round(const struct log *log);
void log_set_vote(struct log *log, struct log_vote vote);

/* A segment is closed before an append would take it past `size`. */
void log_set_segment_size(struct log *log, uint64_t size);
/* The payload is `head` followed by `body`. Sets the entry's index and size. Its base offset is at
 * or after the log's end. Ask store_admission first for anything that a client can repeat. */
void log_append(struct log *log, struct log_entry *entry, struct slice head, struct slice body);
/* Lets appends wait for their flush until `delay` has passed or `size` bytes have gathered. */
void log_set_flush_limits(struct log *log, int64_t delay, uint64_t size);
/* Ends that waiting for what is appended so far. */
void log_flush_soon(struct log *log);
/* Makes the next append start a segment. */
void log_roll(struct log *log);

/* Replaces the whole log by an empty one that starts after an entry of `term`, with `state` as its
 * saved state. A crash leaves the old log or the new. The owner is behind, and appends nothing. */
MUST_USE enum status log_replace(struct fiber *fiber, struct log *log, struct log_point start,
                                 uint64_t term, struct slice state, struct error *error);
/* Lets `state` stand in for the entries before `start`, which are durable and are never read again,
 * though their segment may stay. The owner is behind. */
MUST_USE enum status log_supersede(struct fiber *fiber, struct log *log, struct log_point start,
                                   struct slice state, struct error *error);
/* Removes the entries from `index` on, after its last wait. That is durable with whatever is
 * written next. Nothing may be appended meanwhile. */
MUST_USE enum status log_truncate(struct fiber *fiber, struct log *log, uint64_t index,
                                  struct error *error);
/* Removes the leading closed segments that end at or before `limit` in both index and offset.
 * A segment stays until a checkpoint holds the state that was derived from it, so call again. */
void log_trim(struct log *log, struct log_point limit);
