/* Runs a test's fiber on real shards, with real files and sockets. */
#pragma once

#include "src/base/testing.h"
#include "src/io/uring.h"
#include "src/reactor/fiber.h"

/* Runs `function` on shard 0, which is the calling thread and the only one where cmocka's
 * assertions work. Afterwards every shard must have returned all its memory. */
void run_on_shards(struct uring_options options, fiber_function *function, void *argument);

/* Defines a cmocka test whose body has a `fiber`. */
#define FIBER_TEST(name, shards)                                                                   \
    static void name##_fiber(struct fiber *fiber, void *argument);                                 \
    TEST(name)                                                                                     \
    {                                                                                              \
        run_on_shards((struct uring_options){.shard_count = (shards)}, name##_fiber, NULL);        \
    }                                                                                              \
    static void name##_fiber(struct fiber *fiber, void *argument __attribute__((unused)))

/* The result of one operation, given by its kind and fields. */
#define AWAIT(fiber, ...) fiber_io(fiber, (struct io_operation){__VA_ARGS__})

/* One IO_SEND or IO_RECEIVE. */
int64_t await_transfer(struct fiber *fiber, enum io_kind kind, int handle, const void *bytes,
                       size_t size);
