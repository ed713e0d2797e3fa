/* The store and its logs from the inside, and what the files of this package need of each other. */
#pragma once

#include "src/base/map.h"
#include "src/storage/journal.h"
#include "src/storage/segment.h"
#include "src/storage/store.h"

/* Entries up to `last_index` are durable once `round` is, `segment` is flushed to `flushed`, and
 * every earlier step is done. */
struct durability_step {
    uint64_t last_index;
    uint64_t round;
    struct segment *segment;
    uint64_t flushed;
};

struct log {
    struct store *store;
    struct link link;
    uint64_t group;
    uint64_t incarnation;
    struct log_owner *owner;
    bool owner_is_current;
    uint32_t destination; /* the shard that it belongs on */
    uint64_t damaged_index;
    uint64_t repair_count;
    struct log_cleanliness cleanliness;

    struct log_vote vote;
    uint64_t vote_round;
    struct log_point start; /* it may lie inside the first segment */
    VECTOR(struct segment *) segments;
    VECTOR(struct log_term) terms;
    uint64_t segment_size;

    /* The last segment's bytes from here on are in no round yet, while the link is in a list. */
    uint64_t journalled;
    struct link unjournalled;
    int64_t flush_delay;
    uint64_t flush_size;
    struct timer flush;
    uint64_t last_round;
    VECTOR(struct durability_step) steps;
    uint64_t durable_index;

    struct slice saved_state;
    uint64_t saved_index;        /* the last entry that `saved_state` reflects */
    uint64_t captured_index;     /* the same for the running checkpoint */
    uint64_t checkpointed_index; /* the same for the durable checkpoint */
    uint64_t replay_mark;        /* the checkpoint already holds the changes before this mark */

    /* Where the last reader stopped, since the next usually starts there. */
    struct segment *resume_segment;
    struct boundary resume;
};

enum {
    BACKLOG_CLASSES = 8
};

struct segment_writer {
    struct list awaited;
    struct list due;
    struct list backlogs[BACKLOG_CLASSES]; /* class n has about 2^n blocks, the last one more */
    struct task dispatch;
    unsigned active;
    int64_t last_progress; /* while any is active */
    uint64_t bytes_in_flight;
    bool due_goes_next;
    int64_t last_small_append;
};

struct checkpointer {
    uint64_t number; /* of the last one begun */
    uint64_t durable_number;
    int64_t deadline;       /* for the next one; TIME_NEVER while nothing has changed */
    uint64_t begun_at_size; /* the journal's written size as the last one began */
    uint64_t freed_at_size; /* and as the last durable one began */
    uint64_t appended_size; /* since the last one began, by either route */
    size_t unflushed_segments;
    size_t file_size;
    struct link *cursor; /* the next log of the pass in progress */
    struct condition wanted;
};

struct cache {
    struct list clean_chunks;
    struct list passed_chunks; /* read from disk, and a reader has gone on beyond them */
    size_t clean_size;         /* of both lists */
    size_t passed_size;
    size_t dirty_size;
    struct list loaded_indexes;
    size_t index_size;
    struct list idle_handles;
    size_t open_handles;
    struct semaphore reads;
    struct semaphore gentle_reads;
    size_t read_aheads;
};

struct disk_space {
    uint64_t free_size; /* when last measured */
    uint64_t total_size;
    uint64_t appended_size;
    uint64_t min_free_size;
    bool full;
    struct condition stale;
};

struct store {
    struct shard *shard;
    struct store_settings settings;
    struct path directory; /* of its journal and checkpoint */
    struct list logs;
    struct map logs_by_group;
    struct list removed_segments;

    struct journal journal;
    struct segment_writer writer;
    struct checkpointer checkpointer;
    struct cache cache;
    struct disk_space space;

    bool running; /* false during replay and from the start of closing */
    bool failed;
    struct error failure;
    uint64_t shortage_count;
    int64_t next_shortage_warning;
    struct list room_waiters;
    struct condition progress; /* a round, a write, a read or a checkpoint has ended */
    struct condition chores;   /* the reaper or the keeper of journal files may have work */
    struct fiber_scope workers;
    struct fiber_scope keepers; /* these serve the last rounds, so they end last */
};

/* store.c */
void store_fail(struct store *store, enum status status, const struct error *cause);
/* Reports a shortage that holds nothing up yet, and waits a little. */
void store_await_room(struct fiber *fiber, struct store *store, const struct error *shortage);
MUST_USE enum status store_health(const struct store *store, struct error *error);
/* After a step of background work. A shortage is waited out, and anything else fails the store. */
void store_absorb(struct fiber *fiber, struct store *store, enum status status,
                  const struct error *error);
unsigned store_open_flags(const struct store *store);
struct path store_path(const char *data_directory, uint32_t number);

/* admission.c */
size_t store_dirty_limit(const struct store *store);
/* True shortly before it becomes congested. */
bool store_is_falling_behind(const struct store *store);
void store_note_append(struct store *store, size_t size);
void store_note_space_taken(struct store *store, size_t size);
void store_note_progress(struct store *store);
bool store_space_is_short(const struct store *store);
void space_measure(struct fiber *fiber, struct store *store);
void space_watch(struct fiber *fiber, void *argument);

/* log.c */
struct log *log_create(struct store *store, uint64_t group, uint64_t incarnation);
/* Removes its segments, files included, and frees it. */
void log_destroy(struct log *log);
/* Frees it and leaves its files. */
void log_unload(struct fiber *fiber, struct log *log);
struct segment *log_last_segment(const struct log *log);
/* Its place among the log's segments, or their count when the log has none with that id. */
size_t log_find_segment(const struct log *log, uint64_t id);
/* Closes its last segment, and waits until nothing writes to any of them. */
MUST_USE enum status log_settle_files(struct fiber *fiber, struct log *log, struct error *error);
void log_note_term(struct log *log, uint64_t term);
/* Applies a change without data, be it new or replayed. False when it does not fit the log. */
bool log_apply(struct log *log, const struct change *change);
/* Journals the change and applies it. */
void log_change(struct log *log, struct change change);

/* append.c */
/* Puts what was appended into the round that gathers. */
void log_journal_appends(struct log *log);
/* Fills the last segment's last block, so that all of it can be written. */
void log_pad(struct log *log);
void log_carry(struct segment *segment, uint64_t end);
/* Hurries the round, and has the log told when it is durable. */
void log_await_round(struct log *log, struct round *round);
void log_advance_durable(struct log *log);

/* log_state.c: a log as a checkpoint holds it, and as it moves between stores. */
void log_encode(struct writer *writer, struct log *log);
/* Gives NULL, and fails the reader, on bytes that make no sense. */
struct log *log_decode(struct reader *reader, struct store *store);
/* Whether its parts agree. A checksum proves only that bytes are as they were written. */
bool log_is_sound(const struct log *log);

/* segment_writer.c */
void writer_init(struct store *store);
/* Call whenever what the segment needs written may have changed. */
void writer_review(struct segment *segment);
void writer_poke(struct store *store);
/* The disk's bytes a second, as measured or as usual. */
uint64_t store_write_rate(const struct store *store);
/* Whether other work must leave the disk to small appends, whose flush waits for all of it. */
bool store_is_gentle(const struct store *store);
/* Writes the segment's dirty blocks before `end`. The caller has set `writing`, or is replay. */
MUST_USE enum status writer_flush(struct fiber *fiber, struct segment *segment, uint64_t end,
                                  struct error *error);

/* checkpoint.c */
MUST_USE enum status checkpoint_load(struct fiber *fiber, struct store *store,
                                     struct journal_point *start, struct error *error);
void checkpoint_keep_taking(struct fiber *fiber, void *argument);
/* Asks for a checkpoint to begin within `delay`. */
void checkpoint_within(struct store *store, int64_t delay);
/* Call when the segment's flushed or writable end has moved, or it was removed. */
void checkpoint_review(struct segment *segment);

/* replay.c: leaves the journal's next sequence set, and tells how the last process ended. */
MUST_USE enum status journal_replay(struct fiber *fiber, struct store *store,
                                    struct journal_point start, uint64_t newest_generation,
                                    bool *stopped_cleanly, struct error *error);

/* recovery.c */
MUST_USE enum status store_recover(struct fiber *fiber, struct store *store, bool create,
                                   struct error *error);
/* The same for a store that may change no file. */
MUST_USE enum status store_recover_in_memory(struct fiber *fiber, struct store *store,
                                             struct error *error);
/* Removes a store's directory, with its journal and checkpoint, if it is there. */
MUST_USE enum status store_erase(struct fiber *fiber, const char *path, struct error *error);
