/* What each call does to a transactional id, by Kafka's rules. Where Kafka tells a client to try
 * again because the last transaction is still completing, the call waits here instead. */
#include "src/reactor/probe.h"
#include "src/txn/internal.h"

enum {
    LAST_USABLE_EPOCH = EXHAUSTED_EPOCH - 1,
    /* Outcomes beside Kafka's errors. */
    AWAITS_COMPLETION = -100,
    AWAITS_PRODUCER_ID = -101,
};

struct service {
    struct txn_coordinator *coordinator;
    struct transaction *transaction; /* NULL for an unknown id */
    struct txn_call call;
    struct leader_answer *answer;
};

static int tell_producer(const struct service *service, int64_t producer_id, int16_t epoch)
{
    service->answer->values[ANSWER_PRODUCER_ID] = producer_id;
    service->answer->values[ANSWER_EPOCH] = epoch;
    return KAFKA_NONE;
}

static int64_t take_producer_id(struct txn *txn)
{
    const int64_t id = txn->spare_producer_id;
    txn->spare_producer_id = -1;
    return id;
}

static void prepare(struct transaction *transaction, bool commits, bool raises_epoch)
{
    struct transaction_state *state = &transaction->state;
    state->status = commits ? TRANSACTION_PREPARE_COMMIT : TRANSACTION_PREPARE_ABORT;
    if (raises_epoch)
        state->last_epoch = state->epoch++;
    transaction_changed(transaction);
}

void transaction_fence(struct transaction *transaction)
{
    prepare(transaction, false, true);
}

static bool is_current(const struct transaction_state *state, const struct txn_call *call)
{
    return call->producer_id == state->producer_id && call->epoch == state->epoch &&
           call->epoch != EXHAUSTED_EPOCH;
}

/* It has not heard of the last rise. */
static bool is_behind(const struct transaction_state *state, const struct txn_call *call)
{
    const bool has_new_id = state->last_epoch > state->epoch;
    return state->last_epoch >= 0 && call->epoch == state->last_epoch &&
           call->producer_id == (has_new_id ? state->previous_producer_id : state->producer_id);
}

static int start_afresh(const struct service *service)
{
    struct transaction_state *state = &service->transaction->state;
    state->status = TRANSACTION_EMPTY;
    state->start_ms = -1;
    state->timeout_ms = service->call.timeout_ms;
    transaction_changed(service->transaction);
    return tell_producer(service, state->producer_id, state->epoch);
}

static int raise_epoch(const struct service *service)
{
    struct txn *txn = service->coordinator->txn;
    struct transaction_state *state = &service->transaction->state;
    const bool needs_id = state->producer_id < 0 || state->epoch >= LAST_USABLE_EPOCH;
    if (needs_id && txn->spare_producer_id < 0)
        return AWAITS_PRODUCER_ID;
    const bool is_first = state->producer_id < 0;
    state->last_epoch =
        (int16_t)(service->call.producer_id >= 0 && !is_first ? service->call.epoch : -1);
    state->epoch++;
    if (needs_id) {
        PROBE(txn->shard, !is_first, "producer id replaced for its epoch");
        state->previous_producer_id = state->producer_id;
        state->producer_id = take_producer_id(txn);
        state->epoch = (int16_t)(is_first && FAULT_SITE(txn->shard, "epoch starts near its limit")
                                     ? LAST_USABLE_EPOCH - 3
                                     : 0);
    }
    return start_afresh(service);
}

static int init(struct service *service)
{
    struct txn_coordinator *coordinator = service->coordinator;
    const struct txn_call *call = &service->call;
    if (call->timeout_ms <= 0 ||
        call->timeout_ms > config_integer(coordinator->txn->cluster->image->config,
                                          PROPERTY_TRANSACTION_MAX_TIMEOUT_MS))
        return KAFKA_INVALID_TRANSACTION_TIMEOUT;
    if (service->transaction == NULL) {
        if (coordinator->txn->spare_producer_id < 0)
            return AWAITS_PRODUCER_ID;
        if (!txn_coordinator_make_room(coordinator, true))
            return KAFKA_COORDINATOR_NOT_AVAILABLE;
        service->transaction = transaction_create(coordinator, call->transactional_id);
        return raise_epoch(service);
    }
    struct transaction_state *state = &service->transaction->state;
    const bool replaces = call->producer_id >= 0;
    if (replaces && !is_current(state, call) &&
        (!is_behind(state, call) || state->status == TRANSACTION_ONGOING))
        return KAFKA_PRODUCER_FENCED;
    if (state->status == TRANSACTION_ONGOING) {
        PROBE(coordinator->txn->shard, true, "transaction aborted for a new producer");
        transaction_fence(service->transaction);
        /* The old producer may come back after a timeout, but not after it was replaced. */
        if (!replaces)
            state->last_epoch = -1;
        return AWAITS_COMPLETION;
    }
    /* The rise that it has not heard of is the one that it asks for. */
    if (replaces && !is_current(state, call) && state->epoch != EXHAUSTED_EPOCH)
        return start_afresh(service);
    return raise_epoch(service);
}

static int check_producer(const struct transaction_state *state, const struct txn_call *call)
{
    if (call->producer_id != state->producer_id)
        return KAFKA_INVALID_PRODUCER_ID_MAPPING;
    return is_current(state, call) ? KAFKA_NONE : KAFKA_PRODUCER_FENCED;
}

static bool has_members(const struct transaction_state *state, const struct txn_call *call)
{
    VECTOR_FOR_EACH (member, &call->members) {
        const size_t place =
            VECTOR_COUNT_WHILE(&state->members, other, other->group < member->group);
        if (place == state->members.count || state->members.items[place].group != member->group)
            return false;
    }
    return state->status == TRANSACTION_ONGOING;
}

static int enlist(const struct service *service)
{
    struct transaction *transaction = service->transaction;
    struct transaction_state *state = &transaction->state;
    const int error = check_producer(state, &service->call);
    if (error != KAFKA_NONE || has_members(state, &service->call))
        return error;
    if (service->call.kind == TXN_VERIFY)
        return KAFKA_TRANSACTION_ABORTABLE;
    /* It stays out of the way while others make room. */
    transaction->is_in_hand = true;
    const bool has_room = txn_coordinator_make_room(service->coordinator, false);
    transaction->is_in_hand = false;
    if (!has_room)
        return KAFKA_COORDINATOR_NOT_AVAILABLE;
    if (state->status != TRANSACTION_ONGOING)
        state->start_ms = shard_wall_time_ms(service->coordinator->txn->shard);
    state->status = TRANSACTION_ONGOING;
    state->raises_epoch = service->call.raises_epoch;
    VECTOR_FOR_EACH (member, &service->call.members)
        transaction_add_member(transaction, *member);
    transaction_changed(transaction);
    return KAFKA_NONE;
}

static int check_repeated_end(const struct service *service)
{
    const struct transaction_state *state = &service->transaction->state;
    if (state->status !=
        (service->call.commits ? TRANSACTION_COMPLETE_COMMIT : TRANSACTION_COMPLETE_ABORT))
        return KAFKA_INVALID_TXN_STATE;
    return state->epoch == EXHAUSTED_EPOCH
               ? KAFKA_PRODUCER_FENCED
               : tell_producer(service, state->producer_id, state->epoch);
}

static int end(const struct service *service)
{
    struct txn *txn = service->coordinator->txn;
    const struct txn_call *call = &service->call;
    struct transaction_state *state = &service->transaction->state;
    const bool is_complete =
        state->status == TRANSACTION_COMPLETE_COMMIT || state->status == TRANSACTION_COMPLETE_ABORT;
    if (call->raises_epoch && is_complete && is_behind(state, call))
        return check_repeated_end(service);
    const int error = check_producer(state, call);
    if (error != KAFKA_NONE)
        return error;
    /* Under KIP-890 a producer may abort a transaction that never reached its coordinator. */
    if (state->status != TRANSACTION_ONGOING && (!call->raises_epoch || call->commits))
        return call->raises_epoch ? KAFKA_INVALID_TXN_STATE : check_repeated_end(service);
    const bool needs_id = call->raises_epoch && state->epoch == LAST_USABLE_EPOCH;
    if (needs_id && txn->spare_producer_id < 0)
        return AWAITS_PRODUCER_ID;
    if (state->status != TRANSACTION_ONGOING)
        state->start_ms = shard_wall_time_ms(txn->shard);
    state->raises_epoch = call->raises_epoch;
    state->last_epoch = -1;
    prepare(service->transaction, call->commits, call->raises_epoch);
    if (!needs_id)
        return tell_producer(service, state->producer_id, state->epoch);
    state->next_producer_id = take_producer_id(txn);
    return tell_producer(service, state->next_producer_id, 0);
}

static int decide(struct service *service)
{
    if (service->transaction != NULL && transaction_is_completing(service->transaction))
        return AWAITS_COMPLETION;
    if (service->call.kind == TXN_INIT)
        return init(service);
    if (service->transaction == NULL)
        return KAFKA_INVALID_PRODUCER_ID_MAPPING;
    return service->call.kind == TXN_END ? end(service) : enlist(service);
}

void txn_coordinator_serve(struct txn_coordinator *coordinator, struct leader_request *request)
{
    AUTO(arena_free) struct arena arena = {0};
    struct service service = {coordinator, .answer = &request->answer};
    if (!txn_call_decode(request->body, &arena, &service.call)) {
        request_refuse(request, KAFKA_INVALID_REQUEST);
        return;
    }
    service.transaction = map_get(&coordinator->transactions_by_id, service.call.transactional_id);
    const int outcome = decide(&service);
    if (outcome == AWAITS_COMPLETION) {
        list_push(&service.transaction->parked, &request->link);
    } else if (outcome == AWAITS_PRODUCER_ID) {
        txn_await_producer_id(coordinator->txn, request);
    } else {
        request->answer.error = (enum kafka_error)outcome;
        /* A partition can tell from the serial whether an old leader's word still holds. */
        const bool is_enlisted = outcome == KAFKA_NONE &&
                                 (service.call.kind == TXN_ADD || service.call.kind == TXN_VERIFY);
        txn_coordinator_answer(coordinator, service.transaction, request, !is_enlisted);
    }
}
