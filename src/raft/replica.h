/* Drives the Raft core against one log. It is embedded in the state machine that it serves, and
 * used on the log's shard alone. */
#pragma once

#include "src/raft/core.h"
#include "src/storage/log.h"

/* The kinds of entry. They are stored, so their numbers are fixed. */
enum entry_kind {
    ENTRY_TERM_START = 1,
    ENTRY_BATCH = 2,
    ENTRY_LOG_START = 3,
    ENTRY_COMMAND = 4,
};

struct replica;

struct replica_methods {
    void (*committed)(struct replica *replica);
    /* replica_is_leader has changed. */
    void (*leadership_changed)(struct replica *replica);
    /* As for a log's owner. */
    void (*save_state)(struct replica *replica, struct writer *state);
};

struct commit_waiter {
    /* Gets STATUS_OK, or STATUS_UNKNOWN_OUTCOME when leadership ended first. */
    void (*done)(struct commit_waiter *waiter, enum status status);
    uint64_t index;
    struct link link;
};

struct replica {
    const struct replica_methods *methods;
    struct log *log;
    struct log_owner owner;
    struct raft_core core;
    bool established;
    struct log_point committed;           /* the end of what is committed */
    VECTOR(struct log_point) uncommitted; /* the ends of the entries appended since */
    struct list waiters;                  /* by index */
};

/* The state machine has caught up with the log. No method runs inside this call. */
void replica_start(struct replica *replica, const struct replica_methods *methods, struct log *log,
                   struct uuid self, const struct raft_configuration *configuration);
/* Gives up leading, for good. Every waiter is done before it returns. */
void replica_resign(struct replica *replica);
/* Also detaches from the log. */
void replica_stop(struct replica *replica);

static inline bool replica_is_leader(const struct replica *replica)
{
    return replica->established;
}

static inline uint64_t replica_term(const struct replica *replica)
{
    return replica->core.term;
}

static inline bool replica_is_committed(const struct replica *replica, uint64_t index)
{
    return index < replica->committed.index;
}

/* For a leader. Sets the entry's term, index and size. */
void replica_append(struct replica *replica, struct log_entry *entry, struct slice head,
                    struct slice body);
/* For a leader, and an index that is not yet committed. The caller keeps `waiter` alive until
 * `done` has run, which is never inside this call, or until it cancels. */
void replica_await(struct replica *replica, struct commit_waiter *waiter);

static inline void commit_waiter_cancel(struct commit_waiter *waiter)
{
    link_remove(&waiter->link);
}

/* Appends an entry that uses no offset, and gives its index. */
uint64_t replica_append_internal(struct replica *replica, enum entry_kind kind,
                                 struct slice payload);
/* For a leader. Waits, even when cancelled, until `index` is committed or leadership ends. */
MUST_USE enum status replica_wait(struct fiber *fiber, struct replica *replica, uint64_t index);
