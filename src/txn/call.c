/* A call's way to its coordinator. Its body is the fields of struct txn_call up to the members, in
 * order, as varints and sized strings. */
#include "src/cluster/internal_topics.h"
#include "src/txn/internal.h"

static void encode(const struct txn_call *call, struct writer *body)
{
    write_u8(body, (uint8_t)call->kind);
    write_sized(body, call->transactional_id);
    write_zigzag(body, call->producer_id);
    write_zigzag(body, call->epoch);
    write_zigzag(body, call->timeout_ms);
    write_u8(body, call->commits);
    write_u8(body, call->raises_epoch);
    write_varint(body, call->members.count);
    VECTOR_FOR_EACH (member, &call->members) {
        write_sized(body, member->topic);
        write_zigzag(body, member->index);
        write_varint(body, member->group);
    }
}

bool txn_call_decode(struct slice body, struct arena *arena, struct txn_call *call)
{
    struct reader reader = reader_make(body);
    *call = (struct txn_call){read_u8(&reader)};
    call->transactional_id = read_sized(&reader);
    call->producer_id = read_zigzag(&reader);
    call->epoch = (int16_t)read_zigzag(&reader);
    call->timeout_ms = (int32_t)read_zigzag(&reader);
    call->commits = read_u8(&reader);
    call->raises_epoch = read_u8(&reader);
    call->members.count = read_count(&reader);
    struct transaction_member *members =
        ARENA_ARRAY(arena, struct transaction_member, call->members.count);
    for (size_t number = 0; number < call->members.count; number++) {
        members[number].topic = read_sized(&reader);
        members[number].index = (int32_t)read_zigzag(&reader);
        members[number].group = read_varint(&reader);
    }
    call->members.items = members;
    return !reader.failed && call->kind >= TXN_INIT && call->kind <= TXN_END &&
           call->transactional_id.size > 0;
}

static void on_answer(struct leader_call *answered)
{
    struct txn_call *call = CONTAINER_OF(answered, struct txn_call, call);
    const struct leader_answer *answer = &answered->answer;
    const bool is_unreached =
        answer->error == KAFKA_NOT_LEADER_OR_FOLLOWER || answer->error == KAFKA_REQUEST_TIMED_OUT;
    writer_free(&call->body);
    call->error = is_unreached ? KAFKA_NOT_COORDINATOR : answer->error;
    call->serial = call->error == KAFKA_NONE ? answer->values[ANSWER_SERIAL] : NO_SERIAL;
    if (call->kind == TXN_INIT || call->kind == TXN_END) {
        call->producer_id = call->error == KAFKA_NONE ? answer->values[ANSWER_PRODUCER_ID] : -1;
        call->epoch = (int16_t)(call->error == KAFKA_NONE ? answer->values[ANSWER_EPOCH] : -1);
    }
    call->done(call);
}

void txn_call(struct cluster *cluster, struct txn_call *call)
{
    /* The controller's group has no leader that could be called. */
    static const struct assignment nowhere = {.group = CONTROLLER_GROUP};
    const struct assignment *assignment = internal_topic_find(
        cluster->image, SLICE_LITERAL(TRANSACTIONS_TOPIC), call->transactional_id);
    call->body = (struct writer){0};
    encode(call, &call->body);
    call->call = (struct leader_call){SERVICE_TRANSACTIONS, writer_slice(&call->body), on_answer};
    cluster_call(cluster, assignment != NULL ? assignment : &nowhere, &call->call);
}

static void wake_caller(struct txn_call *call)
{
    fiber_wake(call->context);
    call->context = NULL;
}

void txn_call_and_wait(struct fiber *fiber, struct cluster *cluster, struct txn_call *call)
{
    call->done = wake_caller;
    call->context = fiber;
    txn_call(cluster, call);
    while (call->context != NULL)
        fiber_suspend(fiber);
}
