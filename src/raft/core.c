#include "src/raft/core.h"

#include "src/base/check.h"

struct raft_core raft_core_make(struct uuid self, const struct raft_configuration *configuration)
{
    struct raft_core core = {.self = self, .member_count = configuration->count};
    for (uint32_t number = 0; number < configuration->count; number++)
        core.members[number].id = configuration->voters[number];
    return core;
}

static struct raft_member *find_member(struct raft_core *core, struct uuid id)
{
    for (uint32_t number = 0; number < core->member_count; number++)
        if (uuid_equal(core->members[number].id, id))
            return &core->members[number];
    return NULL;
}

static bool is_majority(const struct raft_core *core, uint32_t count)
{
    return 2 * count > core->member_count;
}

static unsigned campaign(struct raft_core *core)
{
    if (core->role == RAFT_LEADER || find_member(core, core->self) == NULL)
        return 0;
    core->role = RAFT_CANDIDATE;
    core->term++;
    core->voted_for = core->self;
    for (uint32_t number = 0; number < core->member_count; number++)
        core->members[number] = (struct raft_member){core->members[number].id};
    return RAFT_SAVE_VOTE;
}

static unsigned count_vote(struct raft_core *core, struct raft_member *voter)
{
    voter->granted = true;
    uint32_t votes = 0;
    for (uint32_t number = 0; number < core->member_count; number++)
        votes += core->members[number].granted;
    /* Without its own vote on disk, it could lead this term again after a crash. */
    if (!is_majority(core, votes) || !find_member(core, core->self)->granted)
        return 0;
    core->role = RAFT_LEADER;
    core->term_start_index = core->last_index + 1;
    return RAFT_OPEN_TERM;
}

static unsigned note_flushed(struct raft_core *core, struct raft_member *member, uint64_t index)
{
    CHECK(index <= core->last_index);
    member->flushed_index = MAX(member->flushed_index, index);
    uint64_t committed = core->commit_index;
    for (uint32_t number = 0; number < core->member_count; number++) {
        const uint64_t candidate = core->members[number].flushed_index;
        uint32_t holders = 0;
        for (uint32_t other = 0; other < core->member_count; other++)
            holders += core->members[other].flushed_index >= candidate;
        /* Counting copies commits only entries of the leader's own term. */
        if (is_majority(core, holders) && candidate >= core->term_start_index)
            committed = MAX(committed, candidate);
    }
    const bool advanced = committed > core->commit_index;
    core->commit_index = committed;
    return advanced ? RAFT_COMMITTED : 0;
}

unsigned raft_step(struct raft_core *core, struct raft_event event)
{
    struct raft_member *member = event.term == core->term ? find_member(core, event.member) : NULL;
    const enum raft_role role = core->role;
    switch (event.kind) {
    case RAFT_CAMPAIGN:
        return campaign(core);
    case RAFT_VOTE_GRANTED:
        return member != NULL && role == RAFT_CANDIDATE ? count_vote(core, member) : 0;
    case RAFT_APPENDED:
        core->last_index = event.index;
        return 0;
    case RAFT_FLUSHED:
        return member != NULL && role == RAFT_LEADER ? note_flushed(core, member, event.index) : 0;
    case RAFT_RESIGN:
        core->role = RAFT_FOLLOWER;
        return role == RAFT_LEADER ? RAFT_STEPPED_DOWN : 0;
    }
    UNREACHABLE();
}
