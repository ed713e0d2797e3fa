/* What a follower does with its leader's messages. */
#include "src/raft/step.h"

static bool matches(struct step step, uint64_t index, uint64_t term)
{
    /* Every leader has what is committed, which covers all that was trimmed. */
    return index <= step.core->commit_index ||
           (index <= step.view->last_index && raft_term_at(step.view, index) == term);
}

static void reject(struct step step, const struct raft_message *append)
{
    /* No entry of a later term than the leader's at that place can match. */
    uint64_t hint = MIN(append->index - 1, step.view->last_index);
    const size_t possible =
        VECTOR_COUNT_WHILE(&step.view->terms, term, term->term <= append->index_term);
    if (possible < step.view->terms.count)
        hint = MIN(hint, step.view->terms.items[possible].start.index - 1);
    hint = MAX(hint, step.core->commit_index);
    step_send(step, (struct raft_message){RAFT_REJECT, append->peer, .index = append->index,
                                          .index_term = raft_term_at(step.view, hint),
                                          .hint_index = hint});
}

static void accept(struct step step, const struct raft_message *message, uint64_t end_index)
{
    struct raft_core *core = step.core;
    core->matched_index = MAX(core->matched_index, end_index);
    core->commit_index = MAX(core->commit_index, MIN(message->commit_index, core->matched_index));
}

static void receive_append(struct step step, const struct raft_message *append)
{
    if (!matches(step, append->index, append->index_term)) {
        reject(step, append);
        return;
    }
    const uint64_t end_index = append->index + append->count;
    uint64_t first_new = append->index + 1;
    while (first_new <= end_index && matches(step, first_new, append->entry_term))
        first_new++;
    step.output->index = first_new;
    if (first_new <= end_index && first_new <= step.view->last_index) {
        step.output->work |= RAFT_TRUNCATE;
        return;
    }
    accept(step, append, end_index);
    if (first_new <= end_index)
        step.output->work |= RAFT_TAKE_ENTRIES;
    /* New entries are accepted with their flush, unless the leader answers before that. */
    step.core->owes_accept |= first_new > end_index || step.view->caches_writes;
}

static void receive_snapshot(struct step step, const struct raft_message *snapshot)
{
    if (!matches(step, snapshot->index, snapshot->index_term)) {
        step.output->work |= RAFT_INSTALL;
        return;
    }
    follower_resync(step);
}

void follower_receive(struct step step, const struct raft_message *message)
{
    struct raft_core *core = step.core;
    if (message->kind == RAFT_RESIGNED) {
        core->has_leader = false;
        election_schedule(step, 0);
        return;
    }
    if (message->kind == RAFT_TAKE_OVER) {
        election_campaign(step);
        return;
    }
    core->role = RAFT_FOLLOWER;
    core->has_leader = true;
    core->leader = message->peer;
    core->deadline = TIME_NEVER;
    core->attempts = 0;
    core->is_taken_for_voter = false;
    if (!step.view->is_busy)
        (message->kind == RAFT_APPEND ? receive_append : receive_snapshot)(step, message);
}

void follower_speak(struct step step)
{
    struct raft_core *core = step.core;
    /* A crash could otherwise take it back to a term whose leader may truncate what it accepted. */
    if (!core->owes_accept || !step.view->vote_is_durable)
        return;
    core->owes_accept = false;
    core->reported_index = MIN(core->matched_index, step.view->durable_index);
    step_send(step, (struct raft_message){RAFT_ACCEPT, core->leader, .index = core->matched_index,
                                          .flushed_index = core->reported_index,
                                          .hint_index = step.view->mark,
                                          .commit_index = core->commit_index});
}

void follower_resync(struct step step)
{
    step_send(step, (struct raft_message){RAFT_RESYNC, step.core->leader,
                                          .hint_index = step.view->last_index});
}
