/* Raft's decisions for one member of one group. A step takes an event and returns work. The core
 * owns no clock, socket or file. */
#pragma once

#include "src/base/uuid.h"

enum {
    RAFT_MEMBERS_MAX = 7
};

enum raft_role {
    RAFT_FOLLOWER,
    RAFT_CANDIDATE,
    RAFT_LEADER,
};

/* A member is a data directory, so a wiped node is not the member that it was. */
struct raft_configuration {
    uint32_t count;
    struct uuid voters[RAFT_MEMBERS_MAX];
};

struct raft_member {
    struct uuid id;
    bool granted;
    uint64_t flushed_index; /* its log matches the leader's and is flushed up to here */
};

struct raft_core {
    struct uuid self;
    enum raft_role role;
    uint64_t term;
    struct uuid voted_for;
    uint64_t last_index;
    uint64_t commit_index;
    uint64_t term_start_index; /* of the leader's first entry */
    uint32_t member_count;
    struct raft_member members[RAFT_MEMBERS_MAX];
};

/* A member's own disk reports through the same events as a peer does. */
struct raft_event {
    enum {
        RAFT_CAMPAIGN,
        RAFT_VOTE_GRANTED, /* by `member` in `term`, durably */
        RAFT_APPENDED,     /* the local log ends at `index` */
        RAFT_FLUSHED,      /* `member` holds the log of `term`'s leader durably up to `index` */
        RAFT_RESIGN,
    } kind;
    struct uuid member;
    uint64_t term;
    uint64_t index;
};

enum raft_work {
    RAFT_SAVE_VOTE = 1 << 0,
    RAFT_OPEN_TERM = 1 << 1, /* append an empty entry */
    RAFT_COMMITTED = 1 << 2,
    RAFT_STEPPED_DOWN = 1 << 3,
};

struct raft_core raft_core_make(struct uuid self, const struct raft_configuration *configuration);
/* Returns a set of raft_work. */
MUST_USE unsigned raft_step(struct raft_core *core, struct raft_event event);

/* Until it has committed an entry of its own, a leader does not know what is committed. */
static inline bool raft_is_established(const struct raft_core *core)
{
    return core->role == RAFT_LEADER && core->commit_index >= core->term_start_index;
}
