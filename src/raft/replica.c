/* A replica's life, and what follows from each step of its core. */
#include "src/raft/driver.h"
#include "src/reactor/probe.h"

struct raft_view replica_view(const struct replica *replica)
{
    const struct log *log = replica->log;
    struct shard *shard = replica->host->shard;
    struct raft_view view = {
        .now = shard->now,
        .random = &shard->random,
        .start_index = log_start(log).index,
        .last_index = log_end(log).index - 1,
        .durable_index = log_durable_index(log),
        .vote_is_durable = log_vote_is_durable(log),
        .is_busy = replica->is_busy,
        .is_unfit = replica->is_behind || healing_bars_leading(replica),
        .is_reluctant = replica->core.role != RAFT_LEADER &&
                        store_admission(replica->host->store) == STORE_FULL,
        .caches_writes = replica->caches_writes,
        .mark = replica->mark,
    };
    view.terms.items = log_terms(log, &view.terms.count);
    return view;
}

void replica_save_vote(struct replica *replica)
{
    const struct raft_core *core = &replica->core;
    /* A later crash may cut what is not flushed, and other entries may then take its place. */
    const uint64_t commit_index = MIN(core->commit_index, log_durable_index(replica->log));
    log_set_vote(replica->log,
                 (struct log_vote){core->term, core->voted_for.directory, core->self.tag,
                                   commit_index, !replica_votes_alone(replica),
                                   !replica_is_alone(replica)});
}

/* Damage may hide the very entry that added other members, so the vote tells of them too. */
bool replica_votes_alone(const struct replica *replica)
{
    return raft_is_sole_voter(&replica->core) &&
           !(replica->is_behind && log_vote(replica->log).has_other_voters);
}

bool replica_is_alone(const struct replica *replica)
{
    return replica->core.members.count == 1 && replica_votes_alone(replica) &&
           !(replica->is_behind && log_vote(replica->log).has_other_members);
}

static void finish_waiters(struct replica *replica, uint64_t before_index, enum status status)
{
    for (;;) {
        struct commit_waiter *waiter = LIST_FIRST(&replica->waiters, struct commit_waiter, link);
        if (waiter == NULL || waiter->index >= before_index ||
            (status == STATUS_OK && waiter->needs_flush &&
             !replica_is_committed(replica, waiter->index)))
            return;
        link_remove(&waiter->link);
        waiter->done(waiter, status);
    }
}

static size_t count_ending_by(const struct replica *replica, uint64_t index)
{
    return VECTOR_COUNT_WHILE(&replica->uncommitted, end, end->index - 1 <= index);
}

/* True when the machine has news. */
static bool advance_points(struct replica *replica)
{
    const struct raft_core *core = &replica->core;
    const uint64_t visible_before = replica->visible.index;
    const bool has_committed = core->commit_index > replica->announced_commit_index;
    if (has_committed) {
        replica->announced_commit_index = core->commit_index;
        const size_t count = count_ending_by(replica, core->commit_index);
        if (count > 0)
            replica->committed = replica->uncommitted.items[count - 1];
        VECTOR_REMOVE(&replica->uncommitted, 0, count);
        while (replica->configurations.count > 1 &&
               replica->configurations.items[1].index <= core->commit_index) {
            configuration_free(&replica->configurations.items[0]);
            VECTOR_REMOVE(&replica->configurations, 0, 1);
        }
    }
    const bool is_ahead = core->role == RAFT_LEADER && core->visible_index > core->commit_index;
    const size_t held = is_ahead ? count_ending_by(replica, core->visible_index) : 0;
    replica->visible = held > 0 ? replica->uncommitted.items[held - 1] : replica->committed;
    return has_committed || replica->visible.index > visible_before;
}

static void append_configuration(struct replica *replica, struct raft_configuration *configuration)
{
    AUTO(writer_free) struct writer payload = {0};
    configuration->index = log_end(replica->log).index;
    configuration_encode(configuration, &payload);
    PROBE(replica->host->shard, true, "membership changed");
    /* It counts from the moment that it is in the log. */
    VECTOR_PUSH(&replica->configurations, *configuration);
    replica_adopt_configuration(replica);
    replica_save_vote(replica);
    replica_append_internal(replica, ENTRY_CONFIGURATION, writer_slice(&payload));
}

static void pursue_target(struct replica *replica)
{
    if (!replica->established || replica->has_reached_target || replica->configurations.count > 1)
        return;
    struct raft_plan plan =
        raft_plan(&replica->core, &replica->configurations.items[0], &replica->target);
    if (plan.kind == RAFT_PLAN_CHANGE) {
        append_configuration(replica, &plan.configuration);
    } else if (plan.kind == RAFT_PLAN_HAND_OVER) {
        replica_hand_over(replica, plan.successor.directory);
    } else if (plan.kind == RAFT_PLAN_REACHED) {
        replica->has_reached_target = true;
        replica->methods->members_changed(replica);
    }
}

/* True when that has changed. */
static bool tell_leadership(struct replica *replica)
{
    if (replica->established == raft_is_established(&replica->core))
        return false;
    replica->established = !replica->established;
    if (replica->established)
        replica->led_term = replica->core.term;
    replica->has_reached_target = false;
    replica->methods->leadership_changed(replica);
    return true;
}

/* Any of the machine's methods may append, and so come back here. */
static void tell_machine(struct replica *replica, unsigned work)
{
    const uint64_t configuration_index = replica->configurations.items[0].index;
    if (advance_points(replica))
        replica->methods->committed(replica);
    if (!tell_leadership(replica) && replica->established &&
        ((work & RAFT_SYNC_CHANGED) ||
         replica->configurations.items[0].index != configuration_index))
        replica->methods->members_changed(replica);
    if (replica->core.role == RAFT_LEADER)
        finish_waiters(replica, replica->visible.index, STATUS_OK);
    else
        finish_waiters(replica, UINT64_MAX, STATUS_UNKNOWN_OUTCOME);
    condition_broadcast(&replica->changed);
    pursue_target(replica);
}

static void send_messages(struct replica *replica, struct raft_output *output)
{
    VECTOR_FOR_EACH (message, &output->messages) {
        if (message->kind == RAFT_SNAPSHOT)
            replica_send_snapshot(replica, message);
        else
            replica_send(replica, message, SLICE_NULL, NULL);
    }
    output->messages.count = 0;
}

unsigned replica_step(struct replica *replica, const struct raft_event *event, uint64_t *index)
{
    if (replica->has_resigned)
        return 0;
    struct raft_core *core = &replica->core;
    struct raft_output *output = &replica->host->output;
    const struct raft_view view = replica_view(replica);
    const uint64_t term_before = core->term;
    output->work = 0;
    raft_step(core, &view, event, output);
    const unsigned work = output->work;
    if (index != NULL)
        *index = output->index;
    if (work & RAFT_SAVE_VOTE)
        replica_save_vote(replica);
    send_messages(replica, output);
    if (core->deadline == TIME_NEVER)
        timer_cancel(replica->host->shard, &replica->timer);
    else if (!timer_is_set(&replica->timer) || replica->timer.deadline != core->deadline)
        timer_set(replica->host->shard, &replica->timer, core->deadline);
    flows_review(replica);
    const bool may_have_news =
        core->owes_accept || (core->role == RAFT_LEADER && core->members.count > 1);
    if (may_have_news && event->kind != RAFT_SPEAK && event->kind != RAFT_APPENDED)
        replica_queue(replica);
    /* What was waited for may be replaced by the very entries that this step commits. */
    if (core->term != term_before) {
        tell_leadership(replica);
        finish_waiters(replica, UINT64_MAX, STATUS_UNKNOWN_OUTCOME);
    }
    if (work & RAFT_OPEN_TERM)
        replica_append_internal(replica, ENTRY_TERM_START, SLICE_NULL);
    /* The machine hears of a commit only once the entries are in the log. */
    if (!(work & RAFT_TAKE_ENTRIES))
        tell_machine(replica, work);
    return work;
}

void replica_append(struct replica *replica, struct log_entry *entry, struct slice head,
                    struct slice body)
{
    CHECK(replica->core.role == RAFT_LEADER);
    entry->term = replica->core.term;
    log_append(replica->log, entry, head, body);
    VECTOR_PUSH(&replica->uncommitted, log_end(replica->log));
    /* Alone, it has only its flush to wait for. */
    if (replica->core.members.count > 1 || replica->caches_writes)
        replica_queue(replica);
}

uint64_t replica_append_internal(struct replica *replica, enum entry_kind kind,
                                 struct slice payload)
{
    struct log_entry entry = {
        .kind = kind, .base_offset = log_end(replica->log).offset, .max_timestamp = NO_TIMESTAMP};
    replica_append(replica, &entry, payload, SLICE_NULL);
    log_flush_soon(replica->log);
    return entry.index;
}

void replica_adopt_configuration(struct replica *replica)
{
    const struct raft_view view = replica_view(replica);
    raft_configure(&replica->core, &view, &VECTOR_LAST(&replica->configurations));
    VECTOR_FOR_EACH (progress, &replica->core.members) {
        const struct peer *peer = rpc_find_peer(replica->host->rpc, progress->member.id.directory);
        progress->reachable = peer != NULL && peer->up;
    }
}

void replica_note_entry(struct replica *replica, const struct log_entry *entry,
                        struct slice payload)
{
    if (entry->kind != ENTRY_CONFIGURATION) {
        replica->methods->appended(replica, entry, payload);
        return;
    }
    struct reader reader = reader_make(payload);
    struct raft_configuration configuration = configuration_decode(&reader);
    /* A snapshot may have brought a newer one. */
    if (reader.failed || configuration.index <= VECTOR_LAST(&replica->configurations).index) {
        configuration_free(&configuration);
        return;
    }
    VECTOR_PUSH(&replica->configurations, configuration);
    replica_adopt_configuration(replica);
}

void replica_set_busy(struct replica *replica, bool is_busy)
{
    replica->is_busy = is_busy;
    if (!is_busy)
        replica_step(replica, &(struct raft_event){RAFT_WORK_DONE}, NULL);
}

static void on_durable(struct log_owner *owner)
{
    replica_step(CONTAINER_OF(owner, struct replica, owner), &(struct raft_event){RAFT_DURABLE},
                 NULL);
}

static void save_state(struct log_owner *owner, struct writer *state)
{
    replica_save_state(CONTAINER_OF(owner, struct replica, owner), state);
}

static void on_timeout(struct timer *timer)
{
    replica_step(CONTAINER_OF(timer, struct replica, timer), &(struct raft_event){RAFT_TIMEOUT},
                 NULL);
}

enum status replica_start(struct fiber *fiber, struct replica *replica,
                          const struct replica_methods *methods, struct raft_host *host,
                          struct log *log, uint64_t tag, const struct raft_configuration *founders,
                          struct error *error)
{
    const struct log_vote vote = log_vote(log);
    *replica = (struct replica){
        .log = log,
        /* The candidate's tag is not stored, so this vote is never repeated. */
        .core = {.self = {host->directory, tag},
                 .term = MAX(vote.term, log_last_term(log)),
                 .voted_for = {vote.candidate, UINT64_MAX},
                 .deadline = TIME_NEVER},
        .methods = methods,
        .host = host,
        .group = log_group(log),
        .owner = {on_durable, save_state},
        .timer.fire = on_timeout,
        .scope = fiber_scope_make(host->shard, PRIORITY_FOREGROUND),
        .founders = configuration_clone(founders),
        .has_resigned = true,
    };
    TRY(replica_rebuild(fiber, replica, error));
    replica->has_resigned = false;
    list_push(&host->replicas, &replica->link);
    map_insert(&host->replicas_by_group, SLICE_OF(replica->group), replica);
    replica_adopt_configuration(replica);
    replica_step(replica, &(struct raft_event){RAFT_STARTED}, NULL);
    return STATUS_OK;
}

void replica_resign(struct replica *replica)
{
    if (replica->has_resigned)
        return;
    replica_step(replica, &(struct raft_event){RAFT_RESIGN}, NULL);
    replica->has_resigned = true;
    timer_cancel(replica->host->shard, &replica->timer);
    link_remove(&replica->queued);
    link_remove(&replica->awaits_read);
    link_remove(&replica->link);
    map_remove(&replica->host->replicas_by_group, SLICE_OF(replica->group));
    condition_broadcast(&replica->changed);
}

void replica_stop(struct fiber *fiber, struct replica *replica)
{
    replica_resign(replica);
    fiber_scope_close(fiber, &replica->scope);
    log_detach(replica->log);
    flows_free(replica);
    healing_free(replica);
    raft_core_free(&replica->core);
    VECTOR_FOR_EACH (configuration, &replica->configurations)
        configuration_free(configuration);
    VECTOR_FREE(&replica->configurations);
    configuration_free(&replica->founders);
    configuration_free(&replica->target);
    VECTOR_FREE(&replica->uncommitted);
}

void replica_set_target(struct replica *replica, const struct raft_configuration *target)
{
    if (target->revision == replica->target.revision &&
        configuration_has_same_members(target, &replica->target))
        return;
    configuration_free(&replica->target);
    replica->target = configuration_clone(target);
    replica->has_reached_target = false;
    pursue_target(replica);
}

void replica_set_write_caching(struct replica *replica, int64_t delay, uint64_t size)
{
    replica->caches_writes = delay > 0;
    log_set_flush_limits(replica->log, delay, size);
}

void replica_set_mark(struct replica *replica, uint64_t mark)
{
    if (mark == replica->mark || healing_is_running(replica))
        return;
    replica->mark = mark;
    replica_step(replica, &(struct raft_event){RAFT_MARKED}, NULL);
}

uint64_t replica_lowest_mark(const struct replica *replica, uint64_t since_index)
{
    uint64_t lowest = replica->configurations.count == 1 ? replica->mark : 0;
    VECTOR_FOR_EACH (progress, &replica->core.members)
        if (!raft_id_equal(progress->member.id, replica->core.self))
            lowest = MIN(lowest, progress->matched_index >= since_index ? progress->mark : 0);
    return lowest;
}

bool replica_is_in_sync(const struct replica *replica, struct raft_id id)
{
    const struct raft_member *member = configuration_find(&replica->configurations.items[0], id);
    const struct raft_progress *progress = raft_find(&replica->core, id);
    return member != NULL && member->votes && progress != NULL && progress->in_sync;
}

void replica_pass_term(struct replica *replica, uint64_t term)
{
    if (term > replica->core.term)
        replica_step(replica, &(struct raft_event){RAFT_RECEIVED, {RAFT_REFUSAL, .term = term}},
                     NULL);
}

void replica_renew_beyond(struct replica *replica, uint64_t term)
{
    if (term > replica->core.term)
        replica_step(replica, &(struct raft_event){RAFT_RECEIVED, {RAFT_TAKE_OVER, .term = term}},
                     NULL);
}

bool replica_hand_over(struct replica *replica, struct uuid directory)
{
    VECTOR_FOR_EACH (progress, &replica->core.members) {
        if (!replica->established || !uuid_equal(progress->member.id.directory, directory) ||
            !progress->member.votes)
            continue;
        log_flush_soon(replica->log);
        replica_step(replica,
                     &(struct raft_event){RAFT_TRANSFER, .message.peer = progress->member.id},
                     NULL);
        return replica->core.is_transferring;
    }
    return false;
}
