#include "src/admin/nodes.h"

enum {
    QUESTIONS_MAX = 8
};

struct question {
    const struct node_service *offered;
    struct leader_request *request;
};

struct waited_call {
    struct leader_call call;
    struct semaphore *ended;
    struct writer detail;
};

static void answer_here(struct fiber *fiber, void *argument)
{
    struct question *question = argument;
    question->offered->answer(fiber, &question->offered->services, question->request);
    memory_free(question);
}

static void serve(struct leader_service *service, struct partition *partition,
                  struct leader_request *request)
{
    (void)partition;
    struct node_service *offered = CONTAINER_OF(service, struct node_service, service);
    if (offered->scope.cancelled || offered->scope.fibers.count >= QUESTIONS_MAX) {
        request->answer.error = KAFKA_REQUEST_TIMED_OUT;
        leader_request_answer(request);
        return;
    }
    struct question *question = NEW(struct question);
    *question = (struct question){offered, request};
    fiber_spawn(&offered->scope, answer_here, question);
}

void node_service_offer(struct node_service *offered, enum leader_service_kind kind,
                        node_answerer *answer, struct admin_services services)
{
    const struct services *own = services.shards[0];
    *offered = (struct node_service){
        {serve, true}, answer, services, fiber_scope_make(own->shard, PRIORITY_FOREGROUND)};
    cluster_offer(own->cluster, kind, &offered->service);
}

void node_service_drain(struct fiber *fiber, struct node_service *offered)
{
    if (offered->answer != NULL)
        fiber_scope_close(fiber, &offered->scope);
}

static void on_answer(struct leader_call *call)
{
    semaphore_release(CONTAINER_OF(call, struct waited_call, call)->ended);
}

struct node_answers nodes_ask(struct call *call, enum leader_service_kind kind)
{
    const struct image *image = call->image;
    const size_t most = image->brokers.count + image->readers.count;
    struct waited_call *calls = ARENA_ARRAY(&call->arena, struct waited_call, most);
    struct node_answers answers = {ARENA_ARRAY(&call->arena, struct node_answer, most)};
    struct semaphore ended = {0};
    for (size_t number = 0; number < most; number++) {
        const int32_t node = number < image->brokers.count
                                 ? image->brokers.items[number].id
                                 : image->readers.items[number - image->brokers.count].id;
        if (!cluster_node_is_up(call->cluster, node))
            continue;
        struct waited_call *waited = &calls[answers.count];
        answers.items[answers.count++].node = node;
        *waited =
            (struct waited_call){{kind, .done = on_answer, .detail = &waited->detail}, &ended};
        cluster_call_node(call->cluster, NULL, node, &waited->call);
    }
    for (size_t number = 0; number < answers.count; number++)
        semaphore_acquire(call->fiber, &ended);
    for (size_t number = 0; number < answers.count; number++) {
        answers.items[number].error = calls[number].call.answer.error;
        answers.items[number].detail =
            arena_copy(&call->arena, writer_slice(&calls[number].detail));
        writer_free(&calls[number].detail);
    }
    return answers;
}
