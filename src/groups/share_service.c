/* The coordinator's side of SERVICE_SHARE_STATE. */
#include "src/groups/coordinator.h"
#include "src/reactor/probe.h"

struct question {
    struct leader_request *request;
    struct hosted_group *hosted;
    struct topic_partition id;
    struct share_state state;
    const struct share_state *stored; /* NULL for none */
};

/* A load that waits for its record. */
struct loading {
    struct leader_request *request;
    struct writer state;
    struct commit_waiter waiter;
};

static void on_loaded(struct commit_waiter *waiter, enum status status)
{
    struct loading *loading = CONTAINER_OF(waiter, struct loading, waiter);
    if (status != STATUS_OK)
        loading->request->answer.error = KAFKA_NOT_COORDINATOR;
    leader_request_answer_with(loading->request, writer_slice(&loading->state));
    writer_free(&loading->state);
    memory_free(loading);
}

static enum kafka_error check_room(const struct question *question, struct slice ranges)
{
    const struct hosted_group *hosted = question->hosted;
    const size_t old_size =
        question->stored != NULL ? shared_size(hosted, question->stored->ranges) : 0;
    return shared_size(hosted, ranges) > old_size + hosted_room(hosted)
               ? refuse_for_memory(hosted->coordinator->groups)
               : check_room_to_write(hosted->coordinator->groups);
}

/* Only an assignment begins a state, so that no straggler brings a deleted one back. */
static enum kafka_error check_load(const struct question *question)
{
    const struct hosted_group *hosted = question->hosted;
    if (image_has_deleted(hosted_image(hosted), question->state.topic_group))
        return KAFKA_GROUP_ID_NOT_FOUND;
    if (question->stored == NULL)
        return partition_set_find(&hosted->consumers->held, question->id) != NULL
                   ? KAFKA_NONE
                   : KAFKA_GROUP_ID_NOT_FOUND;
    const bool is_deposed = question->state.leader_epoch < question->stored->leader_epoch;
    PROBE(hosted->group.shard, is_deposed, "deposed leader asked for share state");
    return is_deposed ? KAFKA_FENCED_LEADER_EPOCH : KAFKA_NONE;
}

static enum kafka_error load(const struct question *question)
{
    struct hosted_group *hosted = question->hosted;
    const struct share_state *stored = question->stored;
    struct share_state state = {question->state.topic_group,
                                .start_offset = question->state.start_offset,
                                .log_epoch = NO_LOG_EPOCH};
    if (stored != NULL && stored->start_offset != NO_START_OFFSET)
        state = *stored;
    const enum kafka_error error =
        check_load(question)
            ?: (state.start_offset < 0 ? KAFKA_OFFSET_NOT_AVAILABLE
                                       : check_room(question, state.ranges));
    if (error != KAFKA_NONE)
        return error;
    state.leader_epoch = question->state.leader_epoch;
    if (state.log_epoch == NO_LOG_EPOCH)
        state.log_epoch = state.leader_epoch;
    state.state_epoch = shared_next_epoch(hosted);
    state.sequence = 0;
    struct loading *loading = NEW(struct loading);
    loading->request = question->request;
    share_state_write(&loading->state, &state);
    const struct write *write = shared_store(hosted, question->id, state);
    loading->waiter = (struct commit_waiter){on_loaded, write->waiter.index, .needs_flush = true};
    replica_await(&hosted->coordinator->partition->replica, &loading->waiter);
    return KAFKA_NONE;
}

static enum kafka_error check_writer(const struct question *question)
{
    const struct share_state *stored = question->stored;
    if (stored != NULL && question->state.leader_epoch < stored->leader_epoch)
        return KAFKA_FENCED_LEADER_EPOCH;
    return stored == NULL || question->state.state_epoch != stored->state_epoch
               ? KAFKA_FENCED_STATE_EPOCH
               : KAFKA_NONE;
}

static enum kafka_error store(const struct question *question)
{
    struct hosted_group *hosted = question->hosted;
    enum kafka_error error = check_writer(question);
    PROBE(hosted->group.shard, error == KAFKA_FENCED_LEADER_EPOCH,
          "deposed leader stored share state");
    if (error == KAFKA_NONE && question->state.sequence <= question->stored->sequence)
        error = KAFKA_DUPLICATE_SEQUENCE_NUMBER;
    error = error ?: check_room(question, question->state.ranges);
    if (error != KAFKA_NONE)
        return error;
    const struct write *write = shared_store(hosted, question->id, question->state);
    leader_request_answer_after(question->request, hosted->coordinator->partition,
                                write->waiter.index);
    return KAFKA_NONE;
}

/* Without an error it has seen to the answer. */
static enum kafka_error serve(const struct groups *groups, struct leader_request *request)
{
    struct coordinator *coordinator = coordinator_if_ready(groups, request->group);
    struct reader body = reader_make(request->body);
    const uint8_t step = read_u8(&body);
    const struct share_key key = share_key_read(&body);
    struct question question = {request, .id = {key.topic, key.partition}};
    question.state = share_state_read(&body);
    if (!reader_is_done(&body) || step < SHARE_LOAD || step > SHARE_CHECK)
        return KAFKA_INVALID_REQUEST;
    if (coordinator == NULL)
        return KAFKA_COORDINATOR_NOT_AVAILABLE;
    question.hosted = map_get(&coordinator->hosted_by_id, key.group);
    if (question.hosted == NULL || !hosted_is_share(question.hosted))
        return KAFKA_GROUP_ID_NOT_FOUND;
    question.stored = share_offsets_find(&question.hosted->shared, question.id);
    const enum kafka_error error = step == SHARE_LOAD    ? load(&question)
                                   : step == SHARE_STORE ? store(&question)
                                                         : check_writer(&question);
    if (error == KAFKA_NONE && step == SHARE_CHECK)
        leader_request_answer(request);
    hosted_settle(question.hosted);
    return error;
}

void share_service_serve(struct leader_service *service, struct partition *partition,
                         struct leader_request *request)
{
    (void)partition;
    const enum kafka_error error =
        serve(CONTAINER_OF(service, struct groups, share_service), request);
    if (error == KAFKA_NONE)
        return;
    request->answer.error = error;
    leader_request_answer(request);
}
