/* Pre-votes and votes. A member that has a leader grants no pre-vote, so one that is cut off, or
 * removed, cannot raise the term. */
#include "src/raft/step.h"

#define RANK_DELAY (120 * MILLISECOND)
#define RETRY_MIN_DELAY (40 * MILLISECOND)
#define RETRY_MAX_DELAY SECOND
#define VOTE_PATIENCE (400 * MILLISECOND)
#define RELUCTANCE (2 * SECOND)

static bool may_campaign(struct step step)
{
    const struct raft_progress *self = raft_find(step.core, step.core->self);
    return self != NULL && (self->member.votes || step.core->is_taken_for_voter) &&
           !step.view->is_busy && !step.view->is_unfit && reaches_majority(step.core);
}

/* Voters try in the order of the configuration, so they seldom split the vote. */
static int64_t rank_delay(const struct raft_core *core)
{
    int64_t delay = 0;
    for (const struct raft_progress *other = core->members.items; !is_self(core, other); other++)
        delay += other->member.votes && other->reachable ? RANK_DELAY : 0;
    return delay;
}

void election_schedule(struct step step, int64_t patience)
{
    struct raft_core *core = step.core;
    core->deadline = TIME_NEVER;
    if (!may_campaign(step))
        return;
    core->deadline = step.view->now;
    if (raft_is_sole_voter(core))
        return;
    core->deadline += patience + rank_delay(core) + (step.view->is_reluctant ? RELUCTANCE : 0) +
                      random_between(step.view->random, 0, 10 * MILLISECOND);
}

static void schedule_retry(struct step step, int64_t patience)
{
    const int64_t delay = MIN(RETRY_MIN_DELAY << MIN(step.core->attempts, 8), RETRY_MAX_DELAY);
    step.core->deadline =
        step.view->now + patience + random_between(step.view->random, delay, 2 * delay);
}

static void ask_voters(struct step step, enum raft_message_kind kind, uint64_t term)
{
    const uint64_t last_index = step.view->last_index;
    VECTOR_FOR_EACH (voter, &step.core->members) {
        voter->granted = false;
        if (voter->member.votes && !is_self(step.core, voter))
            step_send(step, (struct raft_message){kind, voter->member.id, term, last_index,
                                                  raft_term_at(step.view, last_index)});
    }
}

/* True once it has a majority. */
static bool count_grant(struct raft_core *core, struct raft_id voter)
{
    size_t count = 0;
    VECTOR_FOR_EACH (progress, &core->members) {
        progress->granted |= raft_id_equal(progress->member.id, voter);
        count += progress->granted && progress->member.votes;
    }
    /* Without its own vote on disk, it could lead the same term again after a crash. */
    const struct raft_progress *self = raft_find(core, core->self);
    /* Only a change of links ends a leadership, so one must not begin with too few of them. */
    return is_majority(core, count) && self != NULL && self->granted && reaches_majority(core);
}

void election_campaign(struct step step)
{
    struct raft_core *core = step.core;
    if (!may_campaign(step))
        return;
    become_follower(step, core->term + 1);
    core->role = RAFT_CANDIDATE;
    core->voted_for = core->self;
    ask_voters(step, RAFT_VOTE, core->term);
    if (!raft_is_sole_voter(core))
        schedule_retry(step, VOTE_PATIENCE);
}

void election_timeout(struct step step)
{
    struct raft_core *core = step.core;
    if (core->has_leader || !may_campaign(step))
        return;
    /* A slow disk is no reason for yet another term. */
    if (core->role == RAFT_CANDIDATE && !step.view->vote_is_durable) {
        schedule_retry(step, VOTE_PATIENCE);
        return;
    }
    core->role = RAFT_PRE_CANDIDATE;
    ask_voters(step, RAFT_PRE_VOTE, core->term + 1);
    schedule_retry(step, 0);
    core->attempts++;
    if (count_grant(core, core->self))
        election_campaign(step);
}

/* Above 0 when the log that the message describes is more up to date than this member's. */
static int compare_logs(const struct raft_view *view, const struct raft_message *message)
{
    const uint64_t last_term = raft_term_at(view, view->last_index);
    if (message->index_term != last_term)
        return message->index_term > last_term ? 1 : -1;
    return (message->index > view->last_index) - (message->index < view->last_index);
}

static void receive_pre_vote_as_leader(struct step step, const struct raft_message *request)
{
    struct raft_progress *follower = raft_find(step.core, request->peer);
    if (follower == NULL)
        return;
    /* One that is in a later term refuses the probe, which ends this leadership. */
    leader_probe(step, follower, step.view->last_index);
    leader_review(step);
}

/* Of two that ask one another at the same time, only one goes on. */
static void grant_pre_vote(struct step step, const struct raft_message *request)
{
    struct raft_core *core = step.core;
    step_send(step, (struct raft_message){RAFT_PRE_VOTE_GRANT, request->peer, request->term});
    const struct raft_progress *asker = raft_find(core, request->peer);
    const struct raft_progress *self = raft_find(core, core->self);
    if (core->role == RAFT_PRE_CANDIDATE && asker != NULL && self != NULL && asker < self)
        core->role = RAFT_FOLLOWER;
    if (core->role == RAFT_FOLLOWER)
        core->deadline = MAX(core->deadline, step.view->now + RANK_DELAY);
}

/* The asker may lack the entry that ended this member's vote, and so be unable to win without it.
 * Then only this member can lead, and it does until that entry is committed. */
static void withhold_pre_vote(struct step step)
{
    struct raft_core *core = step.core;
    const struct raft_progress *self = raft_find(core, core->self);
    if (self == NULL || self->member.votes || core->is_taken_for_voter)
        return;
    core->is_taken_for_voter = true;
    election_schedule(step, 0);
}

static void receive_pre_vote(struct step step, const struct raft_message *request)
{
    struct raft_core *core = step.core;
    if (core->role == RAFT_LEADER) {
        receive_pre_vote_as_leader(step, request);
        return;
    }
    if (request->term <= core->term) {
        step_send(step, (struct raft_message){RAFT_REFUSAL, request->peer});
        return;
    }
    if (core->has_leader && raft_id_equal(core->leader, request->peer)) {
        core->has_leader = false;
        election_schedule(step, VOTE_PATIENCE);
    }
    if (core->has_leader)
        return;
    if (compare_logs(step.view, request) >= 0)
        grant_pre_vote(step, request);
    else
        withhold_pre_vote(step);
}

void election_vote_is_durable(struct step step)
{
    struct raft_core *core = step.core;
    const uint64_t last_index = step.view->last_index;
    if (core->owes_vote)
        step_send(step, (struct raft_message){RAFT_VOTE_GRANT, core->voted_for, .index = last_index,
                                              .index_term = raft_term_at(step.view, last_index)});
    core->owes_vote = false;
    if (core->role == RAFT_CANDIDATE && count_grant(core, core->self))
        leader_begin(step);
}

/* It votes whatever its own configuration says, since the candidate's may be newer. */
static void receive_vote(struct step step, const struct raft_message *request)
{
    struct raft_core *core = step.core;
    const bool is_free = uuid_is_zero(core->voted_for.directory);
    if (core->has_leader || !(is_free || raft_id_equal(core->voted_for, request->peer)) ||
        compare_logs(step.view, request) < 0)
        return;
    core->role = RAFT_FOLLOWER;
    core->voted_for = request->peer;
    core->owes_vote = true;
    step.output->work |= RAFT_SAVE_VOTE;
    election_schedule(step, VOTE_PATIENCE);
}

/* A candidate asks before its own flush. A crash may then take both the term and the end of the
 * log that a vote was given for, and the vote may still arrive when it tries that term again. */
static void receive_vote_grant(struct step step, const struct raft_message *grant)
{
    if (step.core->role == RAFT_CANDIDATE && compare_logs(step.view, grant) <= 0 &&
        count_grant(step.core, grant->peer))
        leader_begin(step);
}

void election_receive(struct step step, const struct raft_message *message)
{
    struct raft_core *core = step.core;
    if (message->kind == RAFT_PRE_VOTE)
        receive_pre_vote(step, message);
    else if (message->kind == RAFT_VOTE)
        receive_vote(step, message);
    else if (message->kind == RAFT_VOTE_GRANT)
        receive_vote_grant(step, message);
    else if (message->kind == RAFT_PRE_VOTE_GRANT && core->role == RAFT_PRE_CANDIDATE &&
             message->term == core->term + 1 && count_grant(core, message->peer))
        election_campaign(step);
}
