/* Calls from a fiber to another shard. */
#include "src/reactor/fiber.h"

struct call {
    struct message message;
    fiber_function *function;
    void *argument;
    uint32_t origin;
    struct fiber *caller;
    size_t *unanswered;
    /* The reply leaves at the end of the turn, when the fiber has already left this scope. */
    struct fiber_scope scope;
};

static void receive_reply(struct shard *shard, struct message *message)
{
    (void)shard;
    struct call *call = CONTAINER_OF(message, struct call, message);
    if (--*call->unanswered == 0)
        fiber_wake(call->caller);
}

static void run_call(struct fiber *fiber, void *argument)
{
    struct call *call = argument;
    call->function(fiber, call->argument);
    call->message.receive = receive_reply;
    shard_send(fiber_shard(fiber), call->origin, &call->message);
}

static void receive_call(struct shard *shard, struct message *message)
{
    struct call *call = CONTAINER_OF(message, struct call, message);
    call->scope = fiber_scope_make(shard, PRIORITY_FOREGROUND);
    fiber_spawn(&call->scope, run_call, call);
}

static void call_shards(struct fiber *fiber, uint32_t first, uint32_t count,
                        fiber_function *function, void *argument)
{
    struct shard *shard = fiber_shard(fiber);
    struct call *calls = NEW_ARRAY(struct call, count);
    size_t unanswered = count;
    for (uint32_t index = 0; index < count; index++) {
        calls[index] =
            (struct call){{receive_call}, function, argument, shard->index, fiber, &unanswered};
        shard_send(shard, first + index, &calls[index].message);
    }
    while (unanswered > 0)
        fiber_suspend(fiber);
    memory_free(calls);
}

void fiber_call(struct fiber *fiber, uint32_t target, fiber_function *function, void *argument)
{
    call_shards(fiber, target, 1, function, argument);
}

void fiber_call_all(struct fiber *fiber, fiber_function *function, void *argument)
{
    call_shards(fiber, 0, fiber_shard(fiber)->count, function, argument);
}
