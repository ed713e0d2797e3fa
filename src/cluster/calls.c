/* Between nodes, as varints:
 *
 *   RPC_CALL    the caller's shard, the call's number, the group, the service, then the body
 *   RPC_ANSWER  that shard and number, the error and the values, then the detail */
#include "src/cluster/calls.h"

#include "src/cluster/internal.h"
#include "src/reactor/probe.h"

#define CALL_TIMEOUT (5 * SECOND)
#define LATE_ANSWER_DELAY (60 * MILLISECOND)

enum {
    CALLS_AT_ONCE = 512
};

struct calls {
    struct cluster *cluster;
    struct leader_service *services[SERVICE_END];
    struct leader_service extent;
    struct rpc_receiver requests;
    struct rpc_receiver answers;
    struct rpc_observer observer;
    struct list away; /* on other nodes */
    struct map away_by_number;
    uint64_t next_number;
    size_t local_count; /* calls that have yet to come back from a shard of this node */
};

void cluster_offer(struct cluster *cluster, enum leader_service_kind kind,
                   struct leader_service *service)
{
    cluster->calls->services[kind] = service;
}

static void receive_local_answer(struct shard *shard, struct message *message)
{
    struct leader_call *call = CONTAINER_OF(message, struct leader_call, request.message);
    struct cluster *cluster = call->request.cluster->node->shards[shard->index];
    if (--cluster->calls->local_count == 0 && cluster->stopping)
        condition_broadcast(&cluster->changed);
    call->answer = call->request.answer;
    call->done(call);
}

static void take_detail(struct leader_call *call, struct slice detail)
{
    if (call->detail != NULL)
        write_bytes(call->detail, detail);
}

void leader_request_answer(struct leader_request *request)
{
    leader_request_answer_with(request, SLICE_NULL);
}

void leader_request_answer_with(struct leader_request *request, struct slice detail)
{
    if (request->peer == NULL) {
        take_detail(CONTAINER_OF(request, struct leader_call, request), detail);
        request->message.receive = receive_local_answer;
        shard_send(request->cluster->shard, request->origin, &request->message);
        return;
    }
    AUTO(writer_free) struct writer body = {0};
    write_varint(&body, request->origin);
    write_varint(&body, request->number);
    write_zigzag(&body, request->answer.error);
    for (size_t number = 0; number < LEADER_ANSWER_VALUES; number++)
        write_zigzag(&body, request->answer.values[number]);
    write_bytes(&body, detail);
    rpc_send(request->peer, RPC_ANSWER, writer_slice(&body), NULL);
    buffer_release(request->buffer);
    memory_free(request);
}

static void on_committed(struct commit_waiter *waiter, enum status status)
{
    struct leader_request *request = CONTAINER_OF(waiter, struct leader_request, waiter);
    if (status != STATUS_OK)
        request->answer.error = KAFKA_REQUEST_TIMED_OUT;
    leader_request_answer(request);
}

void leader_request_answer_after(struct leader_request *request, struct partition *partition,
                                 uint64_t index)
{
    if (replica_is_committed(&partition->replica, index)) {
        leader_request_answer(request);
        return;
    }
    request->waiter = (struct commit_waiter){on_committed, index, .needs_flush = true};
    replica_await(&partition->replica, &request->waiter);
}

static void serve(struct leader_request *request)
{
    if (request->service >= SERVICE_STANDING && request->service <= SERVICE_DAMAGE) {
        standing_serve(request);
        return;
    }
    struct partition *partition = cluster_partition(request->cluster, request->group);
    struct leader_service *service =
        request->service < SERVICE_END ? request->cluster->calls->services[request->service] : NULL;
    if (service != NULL && !request->cluster->stopping &&
        (service->is_of_node || (partition != NULL && partition_is_leader(partition)))) {
        service->serve(service, partition, request);
        return;
    }
    request->answer.error = KAFKA_NOT_LEADER_OR_FOLLOWER;
    leader_request_answer(request);
}

static void receive_local_request(struct shard *shard, struct message *message)
{
    (void)shard;
    serve(CONTAINER_OF(message, struct leader_request, message));
}

static void receive_request(struct rpc_receiver *receiver, const struct rpc_message *message)
{
    struct cluster *cluster = CONTAINER_OF(receiver, struct calls, requests)->cluster;
    struct reader reader = reader_make(message->body);
    struct leader_request request = {cluster, .origin = (uint32_t)read_varint(&reader),
                                     .peer = message->from};
    request.number = read_varint(&reader);
    request.group = read_varint(&reader);
    request.service = (uint8_t)read_varint(&reader);
    request.body = read_bytes(&reader, reader.left);
    const struct assignment *assignment = image_find_assignment(cluster->image, request.group);
    if (assignment != NULL && !message->forwarded &&
        cluster_shard_of(cluster, assignment) != cluster->shard->index) {
        rpc_forward(cluster->rpc, cluster_shard_of(cluster, assignment), message);
        return;
    }
    request.buffer = buffer_retain(message->buffer);
    struct leader_request *kept = NEW(struct leader_request);
    *kept = request;
    serve(kept);
}

static void finish(struct leader_call *call, struct leader_answer answer)
{
    struct cluster *cluster = call->request.cluster;
    timer_cancel(cluster->shard, &call->timer);
    link_remove(&call->link);
    map_remove(&cluster->calls->away_by_number, SLICE_OF(call->request.number));
    call->answer = answer;
    call->done(call);
}

static void on_late_answer(struct timer *timer)
{
    struct leader_call *call = CONTAINER_OF(timer, struct leader_call, timer);
    finish(call, call->answer);
}

static void receive_answer(struct rpc_receiver *receiver, const struct rpc_message *message)
{
    struct calls *calls = CONTAINER_OF(receiver, struct calls, answers);
    const struct shard *shard = calls->cluster->shard;
    struct reader reader = reader_make(message->body);
    const uint64_t origin = read_varint(&reader);
    if (origin != shard->index) {
        if (origin < shard->count)
            rpc_forward(calls->cluster->rpc, (uint32_t)origin, message);
        return;
    }
    const uint64_t call_number = read_varint(&reader);
    struct leader_answer answer = {(enum kafka_error)read_zigzag(&reader)};
    for (size_t number = 0; number < LEADER_ANSWER_VALUES; number++)
        answer.values[number] = read_zigzag(&reader);
    struct leader_call *call = map_get(&calls->away_by_number, SLICE_OF(call_number));
    if (call == NULL || call->request.peer != message->from || reader.failed)
        return;
    take_detail(call, read_bytes(&reader, reader.left));
    if (!FAULT_SITE(shard, "answer to a call comes late")) {
        finish(call, answer);
        return;
    }
    call->answer = answer;
    call->timer.fire = on_late_answer;
    timer_set(calls->cluster->shard, &call->timer, shard->now + LATE_ANSWER_DELAY);
}

static void on_timeout(struct timer *timer)
{
    finish(CONTAINER_OF(timer, struct leader_call, timer),
           (struct leader_answer){KAFKA_REQUEST_TIMED_OUT});
}

static void on_peer_changed(struct rpc_observer *observer, struct peer *peer)
{
    struct calls *calls = CONTAINER_OF(observer, struct calls, observer);
    LIST_FOR_EACH (call, &calls->away, struct leader_call, link)
        if (call->request.peer == peer)
            timer_set(calls->cluster->shard, &call->timer, 0);
}

static void call_peer(struct cluster *cluster, struct peer *peer, struct leader_call *call)
{
    struct calls *calls = cluster->calls;
    call->request.peer = peer;
    call->request.number = calls->next_number++;
    list_push(&calls->away, &call->link);
    map_insert(&calls->away_by_number, SLICE_OF(call->request.number), call);
    call->timer = (struct timer){on_timeout};
    timer_set(cluster->shard, &call->timer, cluster->shard->now + CALL_TIMEOUT);
    AUTO(writer_free) struct writer body = {0};
    write_varint(&body, cluster->shard->index);
    write_varint(&body, call->request.number);
    write_varint(&body, call->request.group);
    write_varint(&body, call->service);
    write_bytes(&body, call->body);
    rpc_send(peer, RPC_CALL, writer_slice(&body), NULL);
}

void cluster_call(struct cluster *cluster, const struct assignment *assignment,
                  struct leader_call *call)
{
    cluster_call_node(cluster, assignment, cluster_leader(cluster, assignment).node, call);
}

void cluster_call_node(struct cluster *cluster, const struct assignment *assignment, int32_t node,
                       struct leader_call *call)
{
    const uint64_t group = assignment != NULL ? assignment->group : CONTROLLER_GROUP;
    call->request = (struct leader_request){cluster, group, call->body, .service = call->service,
                                            .origin = cluster->shard->index};
    const struct broker *callee = image_find_member(cluster->image, node);
    if (callee != NULL && node != cluster->node_id && !cluster->stopping) {
        call_peer(cluster, rpc_find_peer(cluster->rpc, callee->directory), call);
        return;
    }
    const uint32_t home = cluster->stopping || assignment == NULL
                              ? cluster->shard->index
                              : cluster_shard_of(cluster, assignment);
    call->request.cluster = cluster->node->shards[home];
    call->request.message.receive = receive_local_request;
    cluster->calls->local_count++;
    shard_send(cluster->shard, home, &call->request.message);
}

struct waited_call {
    struct leader_call call;
    struct semaphore *answers;
};

static void on_waited_answer(struct leader_call *call)
{
    semaphore_release(CONTAINER_OF(call, struct waited_call, call)->answers);
}

void cluster_call_and_wait(struct fiber *fiber, struct cluster *cluster,
                           const struct assignment *assignment, int32_t node,
                           struct leader_call *call)
{
    struct waited_call waited = {*call, &(struct semaphore){0}};
    waited.call.done = on_waited_answer;
    cluster_call_node(cluster, assignment, node, &waited.call);
    semaphore_acquire(fiber, waited.answers);
    call->answer = waited.call.answer;
}

void cluster_call_all(struct fiber *fiber, struct cluster *cluster,
                      const struct assignment *const *assignments, struct leader_call *calls,
                      size_t count)
{
    struct waited_call *waited = NEW_ARRAY(struct waited_call, MIN(count, CALLS_AT_ONCE));
    for (size_t first = 0; first < count; first += CALLS_AT_ONCE) {
        struct semaphore answers = {0};
        const size_t wave = MIN(count - first, CALLS_AT_ONCE);
        for (size_t number = 0; number < wave; number++) {
            waited[number] = (struct waited_call){calls[first + number], &answers};
            waited[number].call.done = on_waited_answer;
            cluster_call(cluster, assignments[first + number], &waited[number].call);
        }
        for (size_t number = 0; number < wave; number++)
            semaphore_acquire(fiber, &answers);
        for (size_t number = 0; number < wave; number++)
            calls[first + number].answer = waited[number].call.answer;
    }
    memory_free(waited);
}

static void serve_extent(struct leader_service *service, struct partition *partition,
                         struct leader_request *request)
{
    (void)service;
    int64_t *values = request->answer.values;
    values[EXTENT_HIGH_WATERMARK] = partition_high_watermark(partition);
    values[EXTENT_START_OFFSET] = partition_start_offset(partition);
    values[EXTENT_SIZE] = (int64_t)partition_size(partition);
    values[EXTENT_LAGGING_SIZE] = (int64_t)partition_lagging_size(partition);
    leader_request_answer(request);
}

void calls_start(struct cluster *cluster)
{
    struct calls *calls = cluster->calls = NEW(struct calls);
    *calls = (struct calls){cluster, .requests = {receive_request}, .answers = {receive_answer},
                            .observer = {on_peer_changed},
                            .next_number = shard_random(cluster->shard) / 2};
    calls->extent.serve = serve_extent;
    cluster_offer(cluster, SERVICE_EXTENT, &calls->extent);
    rpc_set_receiver(cluster->rpc, RPC_CALL, &calls->requests);
    rpc_set_receiver(cluster->rpc, RPC_ANSWER, &calls->answers);
    rpc_observe(cluster->rpc, &calls->observer);
}

void cluster_drain(struct fiber *fiber, struct cluster *cluster)
{
    while (!list_is_empty(&cluster->calls->away))
        on_timeout(&LIST_FIRST(&cluster->calls->away, struct leader_call, link)->timer);
    while (cluster->calls->local_count > 0)
        condition_wait(fiber, &cluster->changed);
}

void calls_free(struct cluster *cluster)
{
    CHECK(cluster->calls->local_count == 0);
    link_remove(&cluster->calls->observer.link);
    map_free(&cluster->calls->away_by_number);
    memory_free(cluster->calls);
}
