#include "src/reactor/testing.h"

#include <pthread.h>

enum {
    SHARDS_MAX = 8
};

struct follower {
    struct shard *shard;
    pthread_t thread;
    atomic_bool stopped;
};

static void *follow(void *argument)
{
    struct follower *follower = argument;
    uring_attach(follower->shard->io);
    for (;;) {
        const int64_t deadline = shard_turn(follower->shard);
        if (atomic_load(&follower->stopped))
            return NULL;
        uring_wait(follower->shard->io, deadline);
    }
}

static void lead(struct shard *shard, fiber_function *function, void *argument)
{
    struct allocator *before = memory_use(shard->io->allocator);
    struct fiber_scope scope = fiber_scope_make(shard, PRIORITY_FOREGROUND);
    uring_attach(shard->io);
    fiber_spawn(&scope, function, argument);
    for (int64_t deadline = 0; !list_is_empty(&scope.fibers); deadline = shard_turn(shard))
        uring_wait(shard->io, deadline);
    memory_use(before);
}

void run_on_shards(struct uring_options options, fiber_function *function, void *argument)
{
    CHECK(options.shard_count <= SHARDS_MAX);
    options.shard_memory_budget = 256 * MIB;
    options.log_level = LOG_INFO;
    struct uring_backend *backend = NULL;
    struct error error;
    if (uring_backend_create(&options, &backend, &error) != STATUS_OK)
        fail_msg("%s", error.message);
    struct io *const *ios = uring_backend_ios(backend);
    struct reactor *reactor = reactor_create(ios, options.shard_count);

    /* Static, because a failed assertion leaves this frame while the threads go on. */
    static struct follower followers[SHARDS_MAX];
    for (uint32_t index = 1; index < options.shard_count; index++) {
        followers[index] = (struct follower){reactor_shard(reactor, index)};
        CHECK(pthread_create(&followers[index].thread, NULL, follow, &followers[index]) == 0);
    }
    lead(reactor_shard(reactor, 0), function, argument);
    for (uint32_t index = 1; index < options.shard_count; index++) {
        atomic_store(&followers[index].stopped, true);
        ios[index]->methods->wake(ios[index]);
        pthread_join(followers[index].thread, NULL);
    }

    reactor_destroy(reactor);
    for (uint32_t index = 0; index < options.shard_count; index++)
        assert_int_equal(ios[index]->allocator->used(ios[index]->allocator), 0);
    uring_backend_destroy(backend);
}

int64_t await_transfer(struct fiber *fiber, enum io_kind kind, int handle, const void *bytes,
                       size_t size)
{
    const struct iovec vector = {(void *)bytes, size};
    return AWAIT(fiber, kind, .handle = handle, .vectors = &vector, .vector_count = 1);
}
