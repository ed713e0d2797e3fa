/* Raft's decisions for one member of one group. A step takes an event and returns work. The core
 * owns no clock, socket or file.
 *
 * There are no heartbeats. The driver says which nodes are reachable, and when a message to or from
 * one may have been lost. A follower trusts its leader until then, and a leader whose reachable
 * followers have confirmed all it knows has no deadline: the group sleeps. Time decides only when
 * things are tried, never what is safe. */
#pragma once

#include "src/base/random.h"
#include "src/raft/configuration.h"
#include "src/storage/log.h"

/* They are sent, so their numbers are fixed. Each line names the fields that it uses. */
enum raft_message_kind {
    RAFT_PRE_VOTE = 1,       /* index, index_term: the candidate's last entry */
    RAFT_PRE_VOTE_GRANT = 2, /* `term` is the one that was asked for */
    RAFT_VOTE = 3,           /* index, index_term */
    RAFT_VOTE_GRANT = 4,     /* index, index_term: the voter's last entry */
    RAFT_REFUSAL = 5,        /* of a message from an older term */
    /* index, index_term: the entry before; count entries of entry_term; commit_index */
    RAFT_APPEND = 6,
    RAFT_ACCEPT = 7, /* index: matched; flushed_index, commit_index; hint_index: its mark */
    RAFT_REJECT = 8, /* index: the entry that did not match; hint_index, index_term: where to try */
    RAFT_SNAPSHOT = 9, /* index, index_term: the last entry that it replaces */
    RAFT_RESYNC = 10,  /* hint_index: the follower's last entry; it may have missed messages */
    RAFT_TAKE_OVER = 11,
    RAFT_RESIGNED = 12,
    /* The driver's own, for healing. index; count entries follow in the reply. */
    RAFT_REPAIR_REQUEST = 13,
    RAFT_REPAIR = 14,
    RAFT_REPAIR_SNAPSHOT = 15,
};

struct raft_message {
    enum raft_message_kind kind;
    struct raft_id peer; /* the sender of one that came, the receiver of one that goes */
    uint64_t term;
    uint64_t index;
    uint64_t index_term;
    uint64_t entry_term;
    uint64_t count;
    uint64_t commit_index;
    uint64_t flushed_index;
    uint64_t hint_index;
};

/* What the core may know of the world during a step. */
struct raft_view {
    int64_t now;
    struct random *random;
    uint64_t start_index;
    uint64_t last_index;
    uint64_t durable_index;
    struct {
        const struct log_term *items;
        size_t count;
    } terms;
    bool vote_is_durable;
    bool is_busy;      /* its log is being changed: it takes no entries, and does not campaign */
    bool is_unfit;     /* it could not serve as a leader */
    bool is_reluctant; /* it leads only where nobody else will */
    bool caches_writes;
    uint64_t mark; /* the machine's */
};

enum raft_role {
    RAFT_FOLLOWER,
    RAFT_PRE_CANDIDATE,
    RAFT_CANDIDATE,
    RAFT_LEADER,
};

struct raft_progress {
    struct raft_member member;
    bool reachable;
    bool granted;
    enum {
        PROGRESS_REPLICATING,
        PROGRESS_PROBING,   /* for the last entry that matches */
        PROGRESS_RESTORING, /* it was sent a snapshot */
    } state;
    bool confirmed; /* it has accepted this leader since the last possible loss */
    bool in_sync;
    uint64_t next_index;
    uint64_t matched_index;
    uint64_t flushed_index;
    uint64_t commit_index;      /* that it has confirmed */
    uint64_t told_commit_index; /* that it was sent */
    uint64_t mark;
    uint64_t sync_goal; /* it is in sync if it gets this far within a while */
    int64_t sync_goal_time;
    int64_t last_contact;
    uint64_t epoch; /* rises whenever what is in flight to it no longer counts */
};

struct raft_core {
    struct raft_id self;
    enum raft_role role;
    uint64_t term;
    struct raft_id voted_for;
    uint64_t commit_index;
    VECTOR(struct raft_progress) members; /* of the newest configuration in the log */
    int64_t deadline;                     /* for RAFT_TIMEOUT */

    /* As a follower. */
    bool has_leader;
    struct raft_id leader;
    uint64_t matched_index;
    uint64_t reported_index; /* flushed, as last told */
    bool owes_vote;
    bool owes_accept;
    bool is_taken_for_voter; /* by one whose log is too short for its vote */
    unsigned attempts;

    /* As a leader. */
    uint64_t term_start_index;
    uint64_t ready_index; /* it serves once this is committed */
    uint64_t visible_index;
    bool is_transferring;
    bool has_sent_take_over;
    struct raft_id successor;
    int64_t transfer_deadline;
};

struct raft_event {
    enum {
        RAFT_STARTED,
        RAFT_TIMEOUT,
        RAFT_RECEIVED, /* message */
        RAFT_APPENDED, /* by this leader */
        RAFT_DURABLE,  /* more of the log, or the vote */
        RAFT_SPEAK,    /* send the acceptance that is owed */
        /* The node `directory` is `reachable` or not, and messages may have been lost. */
        RAFT_LINK_CHANGED,
        RAFT_WORK_DONE, /* the view is no longer busy or unfit */
        RAFT_TRANSFER,  /* to message.peer */
        RAFT_RESIGN,
        RAFT_MARKED, /* the view has a new mark */
    } kind;
    struct raft_message message;
    struct uuid directory;
    bool reachable;
};

enum raft_work {
    RAFT_SAVE_VOTE = 1 << 0,
    RAFT_OPEN_TERM = 1 << 1,    /* append an empty entry */
    RAFT_TAKE_ENTRIES = 1 << 2, /* append the message's entries from `index` on */
    RAFT_TRUNCATE = 1 << 3,     /* from `index` on, then RAFT_WORK_DONE */
    RAFT_INSTALL = 1 << 4,      /* the message's snapshot, then RAFT_WORK_DONE */
    RAFT_SYNC_CHANGED = 1 << 5, /* who is in sync */
};

/* The driver also acts on what it sees change: the role, the commit index and the deadline. */
struct raft_output {
    unsigned work;
    uint64_t index;
    VECTOR(struct raft_message) messages;
};

void raft_core_free(struct raft_core *core);
/* Adds to `output`. */
void raft_step(struct raft_core *core, const struct raft_view *view, const struct raft_event *event,
               struct raft_output *output);
/* The log's newest configuration has changed. New members start as unreachable. */
void raft_configure(struct raft_core *core, const struct raft_view *view,
                    const struct raft_configuration *configuration);

/* 0 for an index that the log knows nothing of. */
uint64_t raft_term_at(const struct raft_view *view, uint64_t index);
struct raft_progress *raft_find(const struct raft_core *core, struct raft_id id);
bool raft_is_sole_voter(const struct raft_core *core);

/* Until it has committed an entry of its own, a leader does not know what is committed. */
static inline bool raft_is_established(const struct raft_core *core)
{
    return core->role == RAFT_LEADER && !core->is_transferring &&
           core->commit_index >= core->ready_index;
}

/* leader.c: the driver sends entries by these two. */
bool raft_wants_entries(const struct raft_core *core, const struct raft_view *view,
                        const struct raft_progress *follower);
/* The message for the follower's next `count` entries, which are of one term. */
struct raft_message raft_send_entries(struct raft_core *core, const struct raft_view *view,
                                      struct raft_progress *follower, uint64_t count);

/* membership.c: one safe step of an established leader from `current`, which is committed, towards
 * `target`. */
struct raft_plan {
    enum {
        RAFT_PLAN_WAIT,
        RAFT_PLAN_REACHED,
        RAFT_PLAN_CHANGE,    /* append `configuration`, which the caller frees */
        RAFT_PLAN_HAND_OVER, /* to `successor` */
    } kind;
    struct raft_configuration configuration;
    struct raft_id successor;
};

struct raft_plan raft_plan(const struct raft_core *core, const struct raft_configuration *current,
                           const struct raft_configuration *target);
