/* What a leader does: replicate, commit, keep track of its followers, and hand over. */
#include "src/raft/step.h"

#define TICK (50 * MILLISECOND)
#define RETRY_DELAY (500 * MILLISECOND)
/* A replica that is being created is usually there a moment later. */
#define FIRST_CONTACT_RETRY_DELAY (100 * MILLISECOND)
#define SNAPSHOT_RETRY_DELAY (10 * SECOND)
#define SYNC_LAG_LIMIT (5 * SECOND)
#define TRANSFER_TIMEOUT (2 * SECOND)

struct raft_message raft_send_entries(struct raft_core *core, const struct raft_view *view,
                                      struct raft_progress *follower, uint64_t count)
{
    const uint64_t before = follower->next_index - 1;
    follower->next_index += count;
    follower->told_commit_index = core->commit_index;
    follower->last_contact = view->now;
    return (struct raft_message){.kind = RAFT_APPEND,
                                 .peer = follower->member.id,
                                 .term = core->term,
                                 .index = before,
                                 .index_term = raft_term_at(view, before),
                                 .entry_term = count > 0 ? raft_term_at(view, before + 1) : 0,
                                 .count = count,
                                 .commit_index = core->commit_index};
}

bool raft_wants_entries(const struct raft_core *core, const struct raft_view *view,
                        const struct raft_progress *follower)
{
    return core->role == RAFT_LEADER && follower->reachable &&
           follower->state == PROGRESS_REPLICATING && follower->next_index >= view->start_index &&
           follower->next_index <= view->last_index;
}

/* An append without entries asks whether the follower has all that came before. */
static void contact(struct step step, struct raft_progress *follower)
{
    const struct raft_view *view = step.view;
    if (follower->next_index >= view->start_index) {
        step_send(step, raft_send_entries(step.core, view, follower, 0));
        return;
    }
    follower->state = PROGRESS_RESTORING;
    follower->last_contact = view->now;
    follower->epoch++;
    step_send(step, (struct raft_message){RAFT_SNAPSHOT, follower->member.id,
                                          .index = view->start_index - 1,
                                          .index_term = raft_term_at(view, view->start_index - 1)});
}

void leader_probe(struct step step, struct raft_progress *follower, uint64_t last_index)
{
    follower->state = PROGRESS_PROBING;
    follower->confirmed = false;
    follower->epoch++;
    follower->next_index = MIN(last_index, step.view->last_index) + 1;
    /* A restart takes away what it had not flushed. */
    follower->matched_index = follower->flushed_index;
    if (follower->reachable)
        contact(step, follower);
}

void leader_begin(struct step step)
{
    struct raft_core *core = step.core;
    core->role = RAFT_LEADER;
    core->attempts = 0;
    core->is_taken_for_voter = false;
    core->deadline = TIME_NEVER;
    core->term_start_index = core->ready_index = step.view->last_index + 1;
    core->visible_index = core->commit_index;
    VECTOR_FOR_EACH (follower, &core->members)
        *follower = (struct raft_progress){.member = follower->member,
                                           .reachable = follower->reachable,
                                           .in_sync = follower->granted,
                                           .next_index = core->term_start_index,
                                           .sync_goal = core->term_start_index,
                                           .sync_goal_time = step.view->now,
                                           .epoch = follower->epoch + 1};
    step.output->work |= RAFT_OPEN_TERM;
}

static uint64_t held_index(struct step step, const struct raft_progress *member, bool flushed)
{
    if (is_self(step.core, member))
        return flushed ? step.view->durable_index : step.view->last_index;
    return flushed ? member->flushed_index : member->matched_index;
}

/* The greatest index of this term that a majority holds, or 0. Counting copies proves nothing for
 * an entry of an older term. */
static uint64_t majority_index(struct step step, bool flushed)
{
    uint64_t greatest = 0;
    VECTOR_FOR_EACH (member, &step.core->members) {
        const uint64_t index = held_index(step, member, flushed);
        if (index <= greatest || index < step.core->term_start_index)
            continue;
        size_t holders = 0;
        VECTOR_FOR_EACH (other, &step.core->members)
            holders += other->member.votes && held_index(step, other, flushed) >= index;
        if (is_majority(step.core, holders))
            greatest = index;
    }
    return greatest;
}

static bool is_settled(struct step step, const struct raft_progress *follower)
{
    return is_self(step.core, follower) || !follower->reachable ||
           (follower->confirmed && follower->flushed_index == step.view->last_index &&
            follower->commit_index >= step.core->commit_index);
}

/* In sync means that it keeps reaching what was committed a short while before. */
static void review_sync(struct step step, struct raft_progress *follower)
{
    bool in_sync = follower->in_sync && step.view->now - follower->sync_goal_time < SYNC_LAG_LIMIT;
    if (follower->confirmed && follower->flushed_index >= follower->sync_goal) {
        in_sync =
            follower->in_sync || follower->flushed_index >= step.core->commit_index ||
            (follower->sync_goal > 0 && step.view->now - follower->sync_goal_time < RETRY_DELAY);
        follower->sync_goal = step.core->commit_index;
        follower->sync_goal_time = step.view->now;
    }
    in_sync = is_self(step.core, follower) || (in_sync && follower->reachable);
    if (in_sync != follower->in_sync)
        step.output->work |= RAFT_SYNC_CHANGED;
    follower->in_sync = in_sync;
}

static void review_transfer(struct step step)
{
    struct raft_core *core = step.core;
    const struct raft_progress *successor = raft_find(core, core->successor);
    if (successor == NULL || step.view->now >= core->transfer_deadline) {
        core->is_transferring = false;
        core->ready_index = step.view->last_index;
    } else if (!core->has_sent_take_over && successor->flushed_index == step.view->last_index &&
               core->commit_index == step.view->last_index) {
        core->has_sent_take_over = true;
        step_send(step, (struct raft_message){RAFT_TAKE_OVER, core->successor});
    }
}

void leader_review(struct step step)
{
    struct raft_core *core = step.core;
    const uint64_t committed = majority_index(step, true);
    const uint64_t held = step.view->caches_writes ? majority_index(step, false) : 0;
    core->commit_index = MAX(core->commit_index, committed);
    core->visible_index = MAX(core->visible_index, MAX(core->commit_index, held));
    if (core->is_transferring)
        review_transfer(step);
    bool may_sleep = !core->is_transferring;
    VECTOR_FOR_EACH (follower, &core->members) {
        review_sync(step, follower);
        may_sleep &= is_settled(step, follower);
    }
    if (may_sleep)
        core->deadline = TIME_NEVER;
    else
        core->deadline = MIN(core->deadline, step.view->now + TICK);
}

static int64_t contact_delay(struct step step, const struct raft_progress *follower)
{
    if (follower->state == PROGRESS_RESTORING)
        return SNAPSHOT_RETRY_DELAY;
    if (follower->next_index < step.view->start_index)
        return 0;
    if (!follower->confirmed && follower->flushed_index == 0)
        return FIRST_CONTACT_RETRY_DELAY;
    const bool has_news = follower->told_commit_index < step.core->commit_index;
    return follower->state == PROGRESS_REPLICATING && has_news ? TICK : RETRY_DELAY;
}

void leader_timeout(struct step step)
{
    VECTOR_FOR_EACH (follower, &step.core->members)
        if (!is_settled(step, follower) &&
            step.view->now - follower->last_contact >= contact_delay(step, follower))
            contact(step, follower);
    leader_review(step);
}

static void receive_accept(struct step step, struct raft_progress *follower,
                           const struct raft_message *accept)
{
    if (accept->index > step.view->last_index || accept->flushed_index > accept->index)
        return;
    follower->matched_index = MAX(follower->matched_index, accept->index);
    follower->flushed_index = MAX(follower->flushed_index, accept->flushed_index);
    follower->commit_index = accept->commit_index;
    if (accept->index == follower->matched_index)
        follower->mark = accept->hint_index;
    if (follower->state != PROGRESS_REPLICATING && accept->index + 1 < follower->next_index)
        return;
    follower->confirmed = true;
    if (follower->state == PROGRESS_PROBING || accept->index + 1 >= step.view->start_index)
        follower->state = PROGRESS_REPLICATING;
    follower->next_index = MAX(follower->next_index, accept->index + 1);
}

static void receive_reject(struct step step, struct raft_progress *follower,
                           const struct raft_message *reject)
{
    const bool is_stale = follower->state == PROGRESS_REPLICATING
                              ? reject->index <= follower->flushed_index
                              : reject->index + 1 != follower->next_index;
    if (is_stale || follower->state == PROGRESS_RESTORING)
        return;
    uint64_t hint = MIN(reject->hint_index, reject->index - 1);
    const size_t possible =
        VECTOR_COUNT_WHILE(&step.view->terms, term, term->term <= reject->index_term);
    if (possible < step.view->terms.count)
        hint = MIN(hint, step.view->terms.items[possible].start.index - 1);
    leader_probe(step, follower, hint);
}

void leader_receive(struct step step, const struct raft_message *message)
{
    struct raft_progress *follower = raft_find(step.core, message->peer);
    if (follower == NULL)
        return;
    if (message->kind == RAFT_ACCEPT)
        receive_accept(step, follower, message);
    else if (message->kind == RAFT_REJECT)
        receive_reject(step, follower, message);
    else
        leader_probe(step, follower, message->hint_index);
    leader_review(step);
}

void leader_transfer(struct step step, struct raft_id successor)
{
    struct raft_core *core = step.core;
    const struct raft_progress *progress = raft_find(core, successor);
    if (!raft_is_established(core) || progress == NULL || is_self(core, progress) ||
        !progress->member.votes || !progress->in_sync)
        return;
    core->is_transferring = true;
    core->has_sent_take_over = false;
    core->successor = successor;
    core->transfer_deadline = step.view->now + TRANSFER_TIMEOUT;
    leader_review(step);
}
