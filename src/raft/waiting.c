/* Waiting for entries to be committed. */
#include "src/raft/driver.h"

void replica_await(struct replica *replica, struct commit_waiter *waiter)
{
    CHECK(replica->core.role == RAFT_LEADER &&
          (waiter->needs_flush ? !replica_is_committed(replica, waiter->index)
                               : !replica_is_visible(replica, waiter->index)));
    /* Only a retried batch waits for an older entry. Waiting for the newest keeps the order. */
    const struct commit_waiter *last = LIST_LAST(&replica->waiters, struct commit_waiter, link);
    if (last != NULL)
        waiter->index = MAX(waiter->index, last->index);
    list_push(&replica->waiters, &waiter->link);
}

enum status replica_wait(struct fiber *fiber, struct replica *replica, uint64_t index)
{
    const uint64_t term = replica->core.term;
    while (replica->core.term == term) {
        if (replica_is_committed(replica, index))
            return STATUS_OK;
        if (replica->core.role != RAFT_LEADER)
            break;
        condition_wait(fiber, &replica->changed);
    }
    return STATUS_UNKNOWN_OUTCOME;
}

void replica_save_commit(struct fiber *fiber, struct replica *replica, uint64_t index)
{
    struct log *log = replica->log;
    while (!replica->has_resigned &&
           (log_vote(log).commit_index < index || !log_vote_is_durable(log))) {
        if (log_vote(log).commit_index < index && log_durable_index(log) >= index)
            replica_save_vote(replica);
        condition_wait(fiber, &replica->changed);
    }
}
