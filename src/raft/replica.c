#include "src/raft/replica.h"

void replica_append(struct replica *replica, struct log_entry *entry, struct slice head,
                    struct slice body)
{
    CHECK(replica->core.role == RAFT_LEADER);
    entry->term = replica->core.term;
    log_append(replica->log, entry, head, body);
    VECTOR_PUSH(&replica->uncommitted, log_end(replica->log));
    CHECK(raft_step(&replica->core, (struct raft_event){RAFT_APPENDED, .index = entry->index}) ==
          0);
}

uint64_t replica_append_internal(struct replica *replica, enum entry_kind kind,
                                 struct slice payload)
{
    struct log_entry entry = {
        .kind = kind, .base_offset = log_end(replica->log).offset, .max_timestamp = NO_TIMESTAMP};
    replica_append(replica, &entry, payload, SLICE_NULL);
    return entry.index;
}

static void note_leadership(struct replica *replica)
{
    if (replica->established == raft_is_established(&replica->core))
        return;
    replica->established = !replica->established;
    replica->methods->leadership_changed(replica);
}

static void finish_waiters(struct replica *replica, uint64_t before_index, enum status status)
{
    for (;;) {
        struct commit_waiter *waiter = LIST_FIRST(&replica->waiters, struct commit_waiter, link);
        if (waiter == NULL || waiter->index >= before_index)
            return;
        link_remove(&waiter->link);
        waiter->done(waiter, status);
    }
}

static void commit(struct replica *replica)
{
    const size_t count = VECTOR_COUNT_WHILE(&replica->uncommitted, end,
                                            end->index - 1 <= replica->core.commit_index);
    if (count == 0)
        return;
    replica->committed = replica->uncommitted.items[count - 1];
    VECTOR_REMOVE(&replica->uncommitted, 0, count);
    replica->methods->committed(replica);
    note_leadership(replica);
    finish_waiters(replica, replica->committed.index, STATUS_OK);
}

static void step(struct replica *replica, struct raft_event event)
{
    const unsigned work = raft_step(&replica->core, event);
    if (work & RAFT_SAVE_VOTE)
        log_set_vote(replica->log, (struct log_vote){replica->core.term, replica->core.voted_for});
    if (work & RAFT_OPEN_TERM)
        replica_append_internal(replica, ENTRY_TERM_START, SLICE_NULL);
    if (work & RAFT_COMMITTED)
        commit(replica);
    if (work & RAFT_STEPPED_DOWN) {
        note_leadership(replica);
        finish_waiters(replica, UINT64_MAX, STATUS_UNKNOWN_OUTCOME);
    }
}

static void on_durable(struct log_owner *owner)
{
    struct replica *replica = CONTAINER_OF(owner, struct replica, owner);
    const struct raft_core *core = &replica->core;
    if (core->role == RAFT_CANDIDATE && log_vote_is_durable(replica->log))
        step(replica, (struct raft_event){RAFT_VOTE_GRANTED, core->self, core->term});
    step(replica, (struct raft_event){RAFT_FLUSHED, core->self, core->term,
                                      log_durable_index(replica->log)});
}

static void save_state(struct log_owner *owner, struct writer *state)
{
    struct replica *replica = CONTAINER_OF(owner, struct replica, owner);
    replica->methods->save_state(replica, state);
}

void replica_start(struct replica *replica, const struct replica_methods *methods, struct log *log,
                   struct uuid self, const struct raft_configuration *configuration)
{
    *replica = (struct replica){
        .methods = methods,
        .log = log,
        .owner = {on_durable, save_state},
        .core = raft_core_make(self, configuration),
        .committed = log_start(log),
    };
    replica->core.term = log_vote(log).term;
    replica->core.voted_for = log_vote(log).candidate;
    replica->core.last_index = log_end(log).index - 1;
    replica->core.commit_index = log_start(log).index - 1;
    log_attach(log, &replica->owner);
    /* With nobody else who could lead, there is nothing to wait for. */
    if (configuration->count == 1)
        step(replica, (struct raft_event){RAFT_CAMPAIGN});
}

void replica_resign(struct replica *replica)
{
    step(replica, (struct raft_event){RAFT_RESIGN});
}

void replica_stop(struct replica *replica)
{
    replica_resign(replica);
    log_detach(replica->log);
    VECTOR_FREE(&replica->uncommitted);
}

void replica_await(struct replica *replica, struct commit_waiter *waiter)
{
    CHECK(replica->core.role == RAFT_LEADER && !replica_is_committed(replica, waiter->index));
    /* Only a retried batch waits for an older entry. Waiting for the newest keeps the order. */
    const struct commit_waiter *last = LIST_LAST(&replica->waiters, struct commit_waiter, link);
    if (last != NULL)
        waiter->index = MAX(waiter->index, last->index);
    list_push(&replica->waiters, &waiter->link);
}

struct waiting_fiber {
    struct commit_waiter waiter;
    struct fiber *fiber;
    enum status status;
};

static void wake_fiber(struct commit_waiter *waiter, enum status status)
{
    struct waiting_fiber *waiting = CONTAINER_OF(waiter, struct waiting_fiber, waiter);
    waiting->status = status;
    fiber_wake(waiting->fiber);
}

enum status replica_wait(struct fiber *fiber, struct replica *replica, uint64_t index)
{
    if (replica_is_committed(replica, index))
        return STATUS_OK;
    struct waiting_fiber waiting = {{wake_fiber, index}, fiber};
    replica_await(replica, &waiting.waiter);
    while (link_is_linked(&waiting.waiter.link))
        fiber_suspend(fiber);
    return waiting.status;
}
