/* Drives the Raft core against one log and the network. It is embedded in the state machine that
 * it serves, and used on the log's shard alone. */
#pragma once

#include "src/raft/host.h"

/* The kinds of entry. They are stored, so their numbers are fixed. */
enum entry_kind {
    ENTRY_TERM_START = 1,
    ENTRY_BATCH = 2,
    ENTRY_LOG_START = 3,
    ENTRY_COMMAND = 4,
    ENTRY_CONFIGURATION = 5,
    ENTRY_BARRIER = 6, /* empty: its commit proves that its leader still led */
    ENTRY_ABORTED = 7,
    ENTRY_COMPACTED = 8,
    ENTRY_ARCHIVE = 9, /* it and ENTRY_LEAP alone may move the offset on without records */
    ENTRY_PLACEHOLDER = 10,
    ENTRY_FENCE = 11,
    ENTRY_PHASE = 12,
    ENTRY_LEAP = 13,
    ENTRY_ABORT_START = 14,
    ENTRY_TABLE = 15,
};

static inline bool entry_kind_has_records(uint8_t kind)
{
    return kind == ENTRY_BATCH || kind == ENTRY_PLACEHOLDER;
}

struct replica;

/* A machine's state reflects every entry in the log, committed or not. It applies what it appends
 * as a leader by itself. */
struct replica_methods {
    void (*save_state)(struct replica *replica, struct writer *state);
    /* Starts over from a saved state, or from nothing for null, and takes back whatever that
     * reflects of entries after `last_index`. The state may be another replica's. */
    enum status (*restore)(struct replica *replica, struct slice state, uint64_t last_index,
                           struct error *error);
    /* `front` is the payload's first REPLICA_FRONT_SIZE bytes or more, or all of a shorter one or
     * of an ENTRY_ARCHIVE. */
    void (*appended)(struct replica *replica, const struct log_entry *entry, struct slice front);
    void (*truncated)(struct replica *replica, uint64_t last_index);
    /* More is committed, or visible. */
    void (*committed)(struct replica *replica);
    /* replica_is_leader has changed. An end is told before the waiters hear of it. */
    void (*leadership_changed)(struct replica *replica);
    /* For a leader: who votes or is in sync has changed, or the target has been reached. */
    void (*members_changed)(struct replica *replica);
    /* Members that do not vote need its entries as much as the others, so no rate holds them back.
     */
    bool has_urgent_learners;
    /* Each node is a member, with tag 0. */
    bool is_on_every_node;
    /* Its state is of no use without each entry. */
    bool needs_every_entry;
};

enum {
    REPLICA_FRONT_SIZE = 128
};

struct commit_waiter {
    /* Gets STATUS_OK, or STATUS_UNKNOWN_OUTCOME when leadership ended first. */
    void (*done)(struct commit_waiter *waiter, enum status status);
    uint64_t index;
    bool needs_flush; /* it waits for the commit even under write caching */
    struct link link;
};

struct replica {
    struct log *log;
    struct raft_core core;
    struct log_point committed; /* the end of what is committed, as far as its offset is known */
    struct log_point visible;   /* the same, or under write caching of what a majority holds */

    uint64_t led_term; /* the last that it was the leader in */
    /* The newest that is known to be committed, then those appended since. */
    VECTOR(struct raft_configuration) configurations;
    struct raft_configuration target;

    /* The rest is this package's. */
    const struct replica_methods *methods;
    struct raft_host *host;
    uint64_t group;
    struct link link;
    struct link queued;
    struct link awaits_read;
    struct log_owner owner;
    struct timer timer;
    struct fiber_scope scope;
    bool established;
    bool caches_writes;
    bool is_busy;
    bool is_behind; /* damage keeps the machine from reflecting the log */
    bool has_resigned;
    bool has_reached_target;
    uint64_t mark;
    uint64_t announced_commit_index;
    struct raft_configuration founders;
    VECTOR(struct log_point) uncommitted; /* the ends of entries */
    struct list waiters;                  /* by index */
    struct condition changed;
    VECTOR(struct flow *) flows;
    struct healing *healing;
};

/* Rebuilds the machine from the log, and joins the group. `founders` is the configuration before
 * the log's first entry, and is copied. Stop the replica after a failure too. */
MUST_USE enum status replica_start(struct fiber *fiber, struct replica *replica,
                                   const struct replica_methods *methods, struct raft_host *host,
                                   struct log *log, uint64_t tag,
                                   const struct raft_configuration *founders, struct error *error);
/* Leaves the group for good. Every waiter is done before it returns. */
void replica_resign(struct replica *replica);
/* Also ends its fibers, and detaches from the log. */
void replica_stop(struct fiber *fiber, struct replica *replica);

/* Copies the members that the group should have. Whichever replica leads works towards them. */
void replica_set_target(struct replica *replica, const struct raft_configuration *target);
/* With a delay above 0, entries become visible before they are flushed, which then waits for at
 * most that delay or that many bytes. */
void replica_set_write_caching(struct replica *replica, int64_t delay, uint64_t size);

static inline bool replica_is_leader(const struct replica *replica)
{
    return replica->established;
}

/* For a leader: the target is the committed configuration. */
static inline bool replica_has_reached_target(const struct replica *replica)
{
    return replica->has_reached_target;
}

static inline uint64_t replica_term(const struct replica *replica)
{
    return replica->core.term;
}

static inline bool replica_is_committed(const struct replica *replica, uint64_t index)
{
    return index <= replica->core.commit_index;
}

static inline bool replica_is_visible(const struct replica *replica, uint64_t index)
{
    return index < replica->visible.index;
}

/* For a leader. Sets the entry's term, index and size. */
void replica_append(struct replica *replica, struct log_entry *entry, struct slice head,
                    struct slice body);
/* For a leader. Appends an entry that uses no offset, and gives its index. */
uint64_t replica_append_internal(struct replica *replica, enum entry_kind kind,
                                 struct slice payload);

/* For a leader, and an index that has yet to get there. The caller keeps `waiter` alive until
 * `done` has run, which is never inside this call, or until it cancels. */
void replica_await(struct replica *replica, struct commit_waiter *waiter);

static inline void commit_waiter_cancel(struct commit_waiter *waiter)
{
    link_remove(&waiter->link);
}

/* For a leader. Waits, even when cancelled, until `index` is committed or its term's leadership
 * ends. */
MUST_USE enum status replica_wait(struct fiber *fiber, struct replica *replica, uint64_t index);
/* Waits until a restart would find at least `index`, which is committed, to be so. */
void replica_save_commit(struct fiber *fiber, struct replica *replica, uint64_t index);
/* Tells the followers of the commit index without waiting for the next append. */
void replica_share_commit(struct replica *replica);

/* For a leader: the member votes by a committed configuration, and keeps up. */
bool replica_is_in_sync(const struct replica *replica, struct raft_id id);
/* A number of the machine's own, which the replica tells its leader. */
void replica_set_mark(struct replica *replica, uint64_t mark);
/* For a leader: the lowest mark of all members, where one not heard since it took the entry
 * `since_index` counts as 0. So does one that is healing. */
uint64_t replica_lowest_mark(const struct replica *replica, uint64_t since_index);
/* For a leader: so many voters are out of disk space that a batch might never commit, and would
 * then hold back the entries that free space. */
bool replica_lacks_room(const struct replica *replica);
/* Ends any leadership, so that the next one has a term above `term`. */
void replica_pass_term(struct replica *replica, uint64_t term);
/* For a leader: the same, and it stands for election at once. */
void replica_renew_beyond(struct replica *replica, uint64_t term);
/* For a leader. False when the voter in that directory is not fit to take over. */
bool replica_hand_over(struct replica *replica, struct uuid directory);
/* Whether it is the only voter, and whether the only member. Unlike the core's view, both hold
 * while damage hides a part of the log. */
bool replica_votes_alone(const struct replica *replica);
bool replica_is_alone(const struct replica *replica);
/* Call after a reader of the log has met damage. It is healed in the background. */
void replica_note_damage(struct replica *replica, const struct error *damage);
/* The unreadable ranges that it knows of. */
size_t replica_damage_count(const struct replica *replica);

enum discarding {
    DISCARD_NOTHING,
    DISCARD_UNIQUE,     /* what every other member says it has no copy of */
    DISCARD_REGARDLESS, /* of members that do not answer */
};

/* At its next try, healing gives those ranges up, as if compaction had removed them. */
void replica_discard_damage(struct replica *replica, enum discarding discarding);
/* Makes it the only voter, in a term beyond any that the group has had. The other members must
 * never speak again unless their logs are no longer than its own. STATUS_WOULD_WAIT is worth a
 * retry, and STATUS_CORRUPT means that damage stands in the way. */
MUST_USE enum status replica_seize(struct replica *replica, uint64_t term, uint64_t revision);
/* What the machine saved, of a log that no replica runs on. Null when there is none. */
struct slice replica_saved_machine_state(const struct log *log);
