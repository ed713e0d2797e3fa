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
    return self != NULL && self->member.votes && !step.view->is_busy && !step.view->is_unfit &&
           reaches_majority(step.core);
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
    step.core->deadline = step.view->now + patience + random_between(step.view->random, delay, 2 * delay);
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
    return is_majority(core, count) && self != NULL && self->granted;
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

static bool is_up_to_date(const struct raft_view *view, const struct raft_message *request)
{
    const uint64_t last_term = raft_term_at(view, view->last_index);
    return request->index_term != last_term ? request->index_term > last_term
                                            : request->index >= view->last_index;
}

static void receive_pre_vote(struct step step, const struct raft_message *request)
{
    struct raft_core *core = step.core;
    if (core->role == RAFT_LEADER && request->term <= core->term + 1) {
        struct raft_progress *follower = raft_find(core, request->peer);
        if (follower != NULL) {
            leader_probe(step, follower, step.view->last_index);
            leader_review(step);
        }
        return;
    }
    if (core->role == RAFT_LEADER) {
        /* The asker is in a later term, so its answer to this ends the leadership. */
        step_send(step, (struct raft_message){RAFT_APPEND, request->peer});
        return;
    }
    if (core->has_leader && raft_id_equal(core->leader, request->peer) && request->term > core->term) {
        core->has_leader = false;
        election_schedule(step, VOTE_PATIENCE);
    }
    if (request->term <= core->term)
        step_send(step, (struct raft_message){RAFT_REFUSAL, request->peer});
    else if (!core->has_leader && is_up_to_date(step.view, request))
        step_send(step, (struct raft_message){RAFT_PRE_VOTE_GRANT, request->peer, request->term});
}

void election_vote_is_durable(struct step step)
{
    struct raft_core *core = step.core;
    if (core->owes_vote)
        step_send(step, (struct raft_message){RAFT_VOTE_GRANT, core->voted_for});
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
        !is_up_to_date(step.view, request))
        return;
    core->role = RAFT_FOLLOWER;
    core->voted_for = request->peer;
    core->owes_vote = true;
    step.output->work |= RAFT_SAVE_VOTE;
    election_schedule(step, VOTE_PATIENCE);
}

void election_receive(struct step step, const struct raft_message *message)
{
    struct raft_core *core = step.core;
    if (message->kind == RAFT_PRE_VOTE)
        receive_pre_vote(step, message);
    else if (message->kind == RAFT_VOTE)
        receive_vote(step, message);
    else if (message->kind == RAFT_VOTE_GRANT && core->role == RAFT_CANDIDATE &&
             count_grant(core, message->peer))
        leader_begin(step);
    else if (message->kind == RAFT_PRE_VOTE_GRANT && core->role == RAFT_PRE_CANDIDATE &&
             message->term == core->term + 1 && count_grant(core, message->peer))
        election_campaign(step);
}
