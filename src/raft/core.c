/* Terms, roles and members, and which part of the core each event goes to. */
#include "src/raft/step.h"

/* How long a leader that has stepped down, or one that may be gone, is given. */
#define LEADER_GRACE (200 * MILLISECOND)
#define RESTART_GRACE (500 * MILLISECOND)

void raft_core_free(struct raft_core *core)
{
    VECTOR_FREE(&core->members);
}

uint64_t raft_term_at(const struct raft_view *view, uint64_t index)
{
    if (index > view->last_index || view->terms.count == 0)
        return 0;
    if (index >= VECTOR_LAST(&view->terms).start.index)
        return VECTOR_LAST(&view->terms).term;
    const size_t begun = VECTOR_COUNT_WHILE(&view->terms, term, term->start.index <= index);
    return begun > 0 ? view->terms.items[begun - 1].term : 0;
}

struct raft_progress *raft_find(const struct raft_core *core, struct raft_id id)
{
    VECTOR_FOR_EACH (progress, &core->members)
        if (raft_id_equal(progress->member.id, id))
            return progress;
    return NULL;
}

bool is_self(const struct raft_core *core, const struct raft_progress *member)
{
    return raft_id_equal(member->member.id, core->self);
}

bool is_majority(const struct raft_core *core, size_t count)
{
    size_t voters = 0;
    VECTOR_FOR_EACH (progress, &core->members)
        voters += progress->member.votes;
    return 2 * count > voters;
}

bool raft_is_sole_voter(const struct raft_core *core)
{
    const struct raft_progress *self = raft_find(core, core->self);
    return self != NULL && self->member.votes && is_majority(core, 1);
}

bool reaches_majority(const struct raft_core *core)
{
    size_t count = 0;
    VECTOR_FOR_EACH (progress, &core->members)
        count += progress->member.votes && (progress->reachable || is_self(core, progress));
    return is_majority(core, count);
}

void raft_configure(struct raft_core *core, const struct raft_view *view,
                    const struct raft_configuration *configuration)
{
    const struct raft_core old = *core;
    memset(&core->members, 0, sizeof core->members);
    VECTOR_RESERVE(&core->members, configuration->members.count);
    VECTOR_FOR_EACH (member, &configuration->members) {
        const struct raft_progress *known = raft_find(&old, member->id);
        struct raft_progress progress = {.state = PROGRESS_PROBING,
                                         .next_index = view->last_index + 1};
        if (known != NULL)
            progress = *known;
        progress.member = *member;
        VECTOR_PUSH(&core->members, progress);
    }
    memory_free(old.members.items);
}

void step_send(struct step step, struct raft_message message)
{
    if (message.term == 0)
        message.term = step.core->term;
    VECTOR_PUSH(&step.output->messages, message);
}

void become_follower(struct step step, uint64_t term)
{
    struct raft_core *core = step.core;
    if (term > core->term) {
        core->term = term;
        core->voted_for = (struct raft_id){0};
        core->matched_index = core->reported_index = 0;
        core->owes_vote = false;
        step.output->work |= RAFT_SAVE_VOTE;
    }
    core->role = RAFT_FOLLOWER;
    core->has_leader = core->owes_accept = core->is_transferring = false;
    core->deadline = TIME_NEVER;
}

/* Sleeping followers would trust it for good. Where this message is lost, their link changes. */
static void step_down(struct step step, uint64_t term)
{
    if (step.core->role == RAFT_LEADER)
        VECTOR_FOR_EACH (follower, &step.core->members)
            if (!is_self(step.core, follower))
                step_send(step, (struct raft_message){RAFT_RESIGNED, follower->member.id});
    become_follower(step, term);
    election_schedule(step, LEADER_GRACE);
}

/* Its sender would otherwise go on leading, or following, in a term that is over. */
static bool expects_same_term(enum raft_message_kind kind)
{
    return kind == RAFT_VOTE || kind == RAFT_APPEND || kind == RAFT_SNAPSHOT ||
           kind == RAFT_ACCEPT || kind == RAFT_REJECT || kind == RAFT_RESYNC;
}

static void receive(struct step step, const struct raft_message *message)
{
    struct raft_core *core = step.core;
    /* These two carry a term that nobody is in yet. */
    if (message->kind == RAFT_PRE_VOTE || message->kind == RAFT_PRE_VOTE_GRANT) {
        election_receive(step, message);
        return;
    }
    if (message->term < core->term) {
        if (expects_same_term(message->kind))
            step_send(step, (struct raft_message){RAFT_REFUSAL, message->peer});
        return;
    }
    if (message->term > core->term)
        step_down(step, message->term);
    switch (message->kind) {
    case RAFT_VOTE:
    case RAFT_VOTE_GRANT:
        election_receive(step, message);
        break;
    case RAFT_APPEND:
    case RAFT_SNAPSHOT:
    case RAFT_TAKE_OVER:
    case RAFT_RESIGNED:
        if (core->role != RAFT_LEADER)
            follower_receive(step, message);
        break;
    case RAFT_ACCEPT:
    case RAFT_REJECT:
    case RAFT_RESYNC:
        if (core->role == RAFT_LEADER)
            leader_receive(step, message);
        else /* an append that came late has made it trust this member again */
            step_send(step, (struct raft_message){RAFT_RESIGNED, message->peer});
        break;
    default:
        break;
    }
}

static void change_link(struct step step, struct uuid directory, bool reachable)
{
    struct raft_core *core = step.core;
    VECTOR_FOR_EACH (progress, &core->members) {
        if (!uuid_equal(progress->member.id.directory, directory) || is_self(core, progress))
            continue;
        progress->reachable = reachable;
        if (core->role == RAFT_LEADER)
            leader_probe(step, progress, step.view->last_index);
    }
    if (core->role == RAFT_LEADER) {
        if (reaches_majority(core))
            leader_review(step);
        else
            step_down(step, core->term);
    } else if (!core->has_leader || uuid_equal(core->leader.directory, directory)) {
        /* A leader that is still there speaks up by itself, as it sees the same change. */
        core->has_leader = false;
        core->attempts = 0;
        election_schedule(step, reachable ? LEADER_GRACE : 0);
        /* One that cannot campaign has no other way to find out that the leader is still there. */
        if (reachable && core->deadline == TIME_NEVER &&
            uuid_equal(core->leader.directory, directory))
            follower_resync(step);
    }
}

static void note_durable(struct step step)
{
    struct raft_core *core = step.core;
    if (step.view->vote_is_durable)
        election_vote_is_durable(step);
    if (core->role == RAFT_LEADER)
        leader_review(step);
    else if (core->has_leader)
        core->owes_accept |=
            MIN(core->matched_index, step.view->durable_index) > core->reported_index;
}

void raft_step(struct raft_core *core, const struct raft_view *view, const struct raft_event *event,
               struct raft_output *output)
{
    const struct step step = {core, view, output};
    const bool leads = core->role == RAFT_LEADER;
    switch (event->kind) {
    case RAFT_STARTED:
        election_schedule(step, core->term == 0 ? 0 : RESTART_GRACE);
        break;
    case RAFT_TIMEOUT:
        core->deadline = TIME_NEVER;
        (leads ? leader_timeout : election_timeout)(step);
        break;
    case RAFT_RECEIVED:
        receive(step, &event->message);
        break;
    case RAFT_APPENDED:
        leader_review(step);
        break;
    case RAFT_DURABLE:
        note_durable(step);
        break;
    case RAFT_SPEAK:
        follower_speak(step);
        break;
    case RAFT_LINK_CHANGED:
        change_link(step, event->directory, event->reachable);
        break;
    case RAFT_WORK_DONE:
        if (core->has_leader)
            follower_resync(step);
        else if (!leads)
            election_schedule(step, 0);
        break;
    case RAFT_TRANSFER:
        leader_transfer(step, event->message.peer);
        break;
    case RAFT_MARKED:
        core->owes_accept |= core->has_leader;
        break;
    case RAFT_RESIGN:
        if (core->role != RAFT_FOLLOWER)
            step_down(step, core->term);
        break;
    }
}
