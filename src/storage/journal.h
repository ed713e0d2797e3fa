/* A store's journal: a row of files, numbered by generation, that rounds are appended to.
 * One round is in flight at a time, and the next takes all that was gathered meanwhile. */
#pragma once

#include "src/storage/change.h"
#include "src/storage/file.h"
#include "src/storage/round.h"

struct store;

/* Where a round lies, or will. */
struct journal_point {
    uint64_t generation;
    uint64_t position;
    uint64_t sequence;
};

struct round {
    struct link link;
    uint64_t sequence;
    uint16_t flags;
    struct writer contents;
    uint8_t *back; /* the data, with room for the rest of the round */
    size_t data_size;
    VECTOR(struct log *) logs; /* to tell when it is durable */
};

struct journal {
    uint64_t salt;
    uint64_t size; /* about how far it may run ahead of the checkpoint */
    uint64_t file_size;
    uint64_t max_round_size;

    struct journal_point next; /* of the oldest round that is not durable */
    int handle;
    int spare_handle;           /* the next generation, once it is ready; -1 until then */
    bool awaits_spare;          /* a round cannot start without it */
    int retired_handle;         /* the one before, until it is closed; -1 after that */
    uint64_t oldest_generation; /* on disk */
    uint64_t needed_generation; /* the oldest that replay would read */
    uint64_t written_size;      /* of all rounds, those replayed included */

    struct list rounds; /* oldest first; the last one gathers unless it is in flight */
    struct list spare_rounds;
    struct list unjournalled_logs;
    struct list lazy_logs;    /* unjournalled too, but in no hurry */
    uint64_t wanted_sequence; /* somebody waits for this round */
    bool sealed;
    struct task start;
    struct timer seal;

    struct round *in_flight;
    int64_t in_flight_since;
    uint8_t *front;
    size_t front_capacity;
    struct iovec vectors[2];
    struct io_operation write;
};

/* Changes are numbered by a mark, which rises through the journal. */
static inline uint64_t journal_mark_of(uint64_t sequence, size_t contents_position)
{
    return sequence * ROUND_MAX_SIZE + contents_position;
}

/* journal.c */
void journal_init(struct store *store);
void journal_free(struct journal *journal);
/* The round that gathers, with room for one more change of `data_size` journalled bytes. */
struct round *journal_reserve(struct store *store, size_t data_size);
/* The change's data already lies after the data of the round that journal_reserve gave. */
void journal_add(struct store *store, struct round *round, struct change *change);
/* Both of the above and a hurry, for a change without data. */
void journal_record(struct store *store, struct change change);
/* The mark of the next change. */
uint64_t journal_mark(struct store *store);
/* Asks for the round that gathers to be written without delay. */
void journal_hurry(struct store *store);
/* Starts the next round if one is wanted and can go. */
void journal_poke(struct store *store);
/* Waits for a round that holds everything so far, and `flags`. */
MUST_USE enum status journal_flush(struct fiber *fiber, struct store *store, uint16_t flags,
                                   struct error *error);
void journal_forget_log(struct journal *journal, const struct log *log);

static inline bool journal_is_durable(const struct journal *journal, uint64_t sequence)
{
    return sequence < journal->next.sequence;
}

/* journal_files.c */
struct path journal_path(const struct store *store, uint64_t generation);
/* Sets the oldest generation on disk, and gives the newest; 0 when there is none. */
MUST_USE enum status journal_find_files(struct fiber *fiber, struct store *store, uint64_t *newest,
                                        struct error *error);
MUST_USE enum status journal_prepare_file(struct fiber *fiber, struct store *store,
                                          uint64_t generation, int *handle, struct error *error);
/* Keeps a spare file ready, and removes the files that are neither needed nor worth recycling. */
void journal_keep_files(struct fiber *fiber, void *argument);
void journal_close_files(struct fiber *fiber, struct journal *journal);
