/* A coordinator's life: its load, its writes, and the timers of its transactional ids. */
#include "src/reactor/probe.h"
#include "src/txn/internal.h"

#define BATCH_USUAL_MAX_SIZE (256 * KIB)

enum {
    HELD_SHARE = 32, /* one part in so many of the shard's memory */
    MEMBER_OVERHEAD = 2 * sizeof(struct transaction_member) + 16,
};

static struct shard *shard_of(const struct transaction *transaction)
{
    return transaction->coordinator->txn->shard;
}

static int64_t property_of(const struct txn_coordinator *coordinator, enum property_id id)
{
    return config_integer(coordinator->txn->cluster->image->config, id);
}

static void set_charge(struct transaction *transaction, size_t size)
{
    struct txn *txn = transaction->coordinator->txn;
    txn->held_size = txn->held_size - transaction->charged_size + size;
    transaction->charged_size = size;
}

void transaction_charge(struct transaction *transaction)
{
    size_t size = sizeof *transaction + 128 + transaction->state.id.size;
    VECTOR_FOR_EACH (member, &transaction->state.members)
        size += MEMBER_OVERHEAD + member->topic.size;
    set_charge(transaction, size);
}

void transaction_clear_members(struct transaction *transaction)
{
    VECTOR_FOR_EACH (member, &transaction->state.members)
        slice_free(&member->topic);
    VECTOR_FREE(&transaction->state.members);
}

bool transaction_add_member(struct transaction *transaction, struct transaction_member member)
{
    struct transaction_state *state = &transaction->state;
    const size_t place = VECTOR_COUNT_WHILE(&state->members, other, other->group < member.group);
    if (place < state->members.count && state->members.items[place].group == member.group)
        return false;
    member.topic = slice_clone(member.topic);
    VECTOR_INSERT(&state->members, place, member);
    return true;
}

void transaction_free(struct transaction *transaction)
{
    requests_refuse(&transaction->unanswered, KAFKA_NOT_COORDINATOR);
    requests_refuse(&transaction->parked, KAFKA_NOT_COORDINATOR);
    commit_waiter_cancel(&transaction->prepared);
    completion_abandon(transaction);
    timer_cancel(shard_of(transaction), &transaction->timer);
    map_remove(&transaction->coordinator->transactions_by_id, transaction->state.id);
    link_remove(&transaction->link);
    link_remove(&transaction->unwritten);
    set_charge(transaction, 0);
    transaction_clear_members(transaction);
    slice_free(&transaction->state.id);
    memory_free(transaction);
}

static void schedule_write(struct txn_coordinator *coordinator)
{
    task_schedule(coordinator->txn->shard, &coordinator->write, PRIORITY_FOREGROUND);
}

static void append_batch(struct txn_coordinator *coordinator)
{
    if (coordinator->batch.header.record_count == 0)
        return;
    AUTO(writer_free) struct writer batch = {0};
    batch_builder_finish(&coordinator->batch, &batch);
    batch_builder_free(&coordinator->batch);
    struct appended_batch appended;
    CHECK(partition_append(coordinator->partition, batch.data, batch_body(writer_slice(&batch)),
                           NO_SERIAL, &appended) == KAFKA_NONE);
    coordinator->needs_proof = false;
}

/* Gives the offset that the record will have. */
static int64_t add_record(struct txn_coordinator *coordinator, struct slice id,
                          const struct transaction_state *state)
{
    if (coordinator->batch.records.size >= BATCH_USUAL_MAX_SIZE)
        append_batch(coordinator);
    const int64_t offset =
        partition_end_offset(coordinator->partition) + coordinator->batch.header.record_count;
    txn_record_add(&coordinator->batch, shard_wall_time_ms(coordinator->txn->shard), id, state);
    return offset;
}

static bool is_idle(const struct transaction *transaction)
{
    return transaction->state.status != TRANSACTION_ONGOING &&
           !transaction_is_completing(transaction) && !link_is_linked(&transaction->unwritten) &&
           !transaction->is_in_hand && list_is_empty(&transaction->parked);
}

static void erase(struct transaction *transaction)
{
    add_record(transaction->coordinator, transaction->state.id, NULL);
    schedule_write(transaction->coordinator);
    transaction_free(transaction);
}

/* The wall clock may have jumped, so no wait is longer than the limit itself. */
static void set_timer(struct transaction *transaction)
{
    const struct transaction_state *state = &transaction->state;
    struct shard *shard = shard_of(transaction);
    const bool is_ongoing = state->status == TRANSACTION_ONGOING;
    if (transaction_is_completing(transaction)) {
        timer_cancel(shard, &transaction->timer);
        return;
    }
    const int64_t limit_ms =
        is_ongoing ? state->timeout_ms
                   : property_of(transaction->coordinator, PROPERTY_TRANSACTIONAL_ID_EXPIRATION_MS);
    const int64_t passed_ms =
        shard_wall_time_ms(shard) - (is_ongoing ? state->start_ms : state->update_ms);
    int64_t deadline = shard->now + (limit_ms - CLAMP(passed_ms, 0, limit_ms)) * MILLISECOND;
    if (is_ongoing && transaction->has_started && timer_is_set(&transaction->timer))
        deadline = MIN(deadline, transaction->timer.deadline);
    transaction->has_started = is_ongoing;
    timer_set(shard, &transaction->timer, deadline);
}

static void on_timer(struct timer *timer)
{
    struct transaction *transaction = CONTAINER_OF(timer, struct transaction, timer);
    const bool is_ongoing = transaction->state.status == TRANSACTION_ONGOING;
    PROBE(shard_of(transaction), is_ongoing, "transaction timed out");
    PROBE(shard_of(transaction), is_idle(transaction), "transactional id expired");
    if (is_ongoing)
        transaction_fence(transaction);
    else if (is_idle(transaction))
        erase(transaction);
    else
        set_timer(transaction);
}

struct transaction *transaction_create(struct txn_coordinator *coordinator, struct slice id)
{
    struct transaction *transaction = NEW(struct transaction);
    transaction->coordinator = coordinator;
    transaction->state =
        (struct transaction_state){slice_clone(id), -1, -1, -1, -1, -1, .start_ms = -1};
    transaction->timer.fire = on_timer;
    map_insert(&coordinator->transactions_by_id, transaction->state.id, transaction);
    list_push(&coordinator->transactions, &transaction->link);
    return transaction;
}

static void queue(struct transaction *transaction)
{
    if (!link_is_linked(&transaction->unwritten))
        list_push(&transaction->coordinator->unwritten, &transaction->unwritten);
    schedule_write(transaction->coordinator);
}

void transaction_changed(struct transaction *transaction)
{
    transaction->state.update_ms = shard_wall_time_ms(shard_of(transaction));
    transaction->has_changed = true;
    list_move_to_end(&transaction->coordinator->transactions, &transaction->link);
    transaction_charge(transaction);
    set_timer(transaction);
    queue(transaction);
}

static bool has_memory(const struct txn *txn)
{
    return txn->held_size < shard_memory_budget(txn->shard) / HELD_SHARE;
}

static struct transaction *oldest_idle(const struct txn_coordinator *coordinator)
{
    LIST_FOR_EACH (transaction, &coordinator->transactions, struct transaction, link)
        if (is_idle(transaction))
            return transaction;
    return NULL;
}

static struct transaction *oldest_idle_of_shard(const struct txn *txn)
{
    struct transaction *oldest = NULL;
    LIST_FOR_EACH (coordinator, &txn->coordinators, struct txn_coordinator, link) {
        const bool may_write =
            coordinator->stage == TXN_READY && partition_is_leader(coordinator->partition);
        struct transaction *idle = may_write ? oldest_idle(coordinator) : NULL;
        if (idle != NULL && (oldest == NULL || idle->state.update_ms < oldest->state.update_ms))
            oldest = idle;
    }
    return oldest;
}

bool txn_coordinator_make_room(struct txn_coordinator *coordinator, bool for_new_id)
{
    const size_t limit =
        for_new_id ? (size_t)property_of(coordinator, PROPERTY_MAX_TRANSACTIONS_PER_COORDINATOR)
                   : SIZE_MAX;
    while (coordinator->transactions.count >= limit || !has_memory(coordinator->txn)) {
        struct transaction *oldest = coordinator->transactions.count >= limit
                                         ? oldest_idle(coordinator)
                                         : oldest_idle_of_shard(coordinator->txn);
        if (oldest == NULL)
            return false;
        PROBE(coordinator->txn->shard, true, "idle transactional id evicted");
        erase(oldest);
    }
    return true;
}

void txn_coordinator_answer(struct txn_coordinator *coordinator, struct transaction *transaction,
                            struct leader_request *request, bool needs_proof)
{
    coordinator->needs_proof |= needs_proof;
    list_push(transaction != NULL ? &transaction->unanswered : &coordinator->unanswered,
              &request->link);
    if (transaction != NULL)
        queue(transaction);
    schedule_write(coordinator);
}

static void on_prepared(struct commit_waiter *waiter, enum status status)
{
    /* The end of leadership is told first, and that cancels every waiter. */
    CHECK(status == STATUS_OK);
    completion_start(CONTAINER_OF(waiter, struct transaction, prepared));
}

static void answer_all(struct txn_coordinator *coordinator, struct list *requests, int64_t serial)
{
    while (!list_is_empty(requests)) {
        struct leader_request *request = LIST_POP(requests, struct leader_request, link);
        request->answer.values[ANSWER_SERIAL] = serial;
        leader_request_answer_after(request, coordinator->partition,
                                    log_end(coordinator->partition->replica.log).index - 1);
    }
}

static void write_changes(struct task *task)
{
    struct txn_coordinator *coordinator = CONTAINER_OF(task, struct txn_coordinator, write);
    struct replica *replica = &coordinator->partition->replica;
    LIST_FOR_EACH (transaction, &coordinator->unwritten, struct transaction, unwritten)
        if (transaction->has_changed)
            transaction->serial =
                add_record(coordinator, transaction->state.id, &transaction->state);
    append_batch(coordinator);
    if (coordinator->needs_proof && !raft_is_sole_voter(&replica->core))
        replica_append_internal(replica, ENTRY_BARRIER, SLICE_NULL);
    coordinator->needs_proof = false;
    LIST_FOR_EACH (transaction, &coordinator->unwritten, struct transaction, unwritten) {
        link_remove(&transaction->unwritten);
        answer_all(coordinator, &transaction->unanswered, transaction->serial);
        if (transaction->has_changed && transaction_is_completing(transaction)) {
            transaction->prepared =
                (struct commit_waiter){on_prepared, log_end(replica->log).index - 1, true};
            replica_await(replica, &transaction->prepared);
        }
        transaction->has_changed = false;
    }
    answer_all(coordinator, &coordinator->unanswered, NO_SERIAL);
}

static void drop_state(struct txn_coordinator *coordinator)
{
    task_cancel(&coordinator->write);
    requests_refuse(&coordinator->unanswered, KAFKA_NOT_COORDINATOR);
    LIST_FOR_EACH (transaction, &coordinator->transactions, struct transaction, link)
        transaction_free(transaction);
}

static void coordinator_free(struct txn_coordinator *coordinator)
{
    drop_state(coordinator);
    batch_builder_free(&coordinator->batch);
    map_free(&coordinator->transactions_by_id);
    partition_unpin(coordinator->partition);
    memory_free(coordinator);
}

static void resume(struct txn_coordinator *coordinator)
{
    coordinator->stage = TXN_READY;
    LIST_FOR_EACH (transaction, &coordinator->transactions, struct transaction, link) {
        PROBE(coordinator->txn->shard, transaction_is_completing(transaction),
              "decided transaction resumed");
        set_timer(transaction);
        if (transaction_is_completing(transaction))
            completion_start(transaction);
    }
}

static void load(struct fiber *fiber, void *argument)
{
    struct txn_coordinator *coordinator = argument;
    struct error error;
    const enum status status =
        partition_replay(fiber, coordinator->partition, &coordinator->is_wanted, txn_records_replay,
                         coordinator, &error);
    if (!coordinator->is_wanted) {
        coordinator_free(coordinator);
    } else if (status != STATUS_OK) {
        shard_log(coordinator->txn->shard, LOG_ERROR, "txn",
                  "the transactions of %s/%d are unavailable: %s", TRANSACTIONS_TOPIC,
                  coordinator->partition->index, error.message);
        coordinator->stage = TXN_UNREADABLE;
        drop_state(coordinator);
    } else {
        resume(coordinator);
    }
}

struct txn_coordinator *txn_coordinator_start(struct txn *txn, struct partition *partition)
{
    struct txn_coordinator *coordinator = NEW(struct txn_coordinator);
    coordinator->txn = txn;
    coordinator->partition = partition_pin(partition);
    coordinator->is_wanted = true;
    coordinator->transactions_by_id.seed = shard_random(txn->shard);
    coordinator->batch = batch_builder_make(COMPRESSION_NONE);
    coordinator->write.run = write_changes;
    fiber_spawn(&txn->scope, load, coordinator);
    return coordinator;
}

void txn_coordinator_resign(struct txn_coordinator *coordinator)
{
    coordinator->is_wanted = false;
    if (coordinator->stage != TXN_LOADING)
        coordinator_free(coordinator);
}
