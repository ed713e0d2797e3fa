#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "src/reactor/testing.h"

/* Runs on the best ring that the kernel has, on a tiny one with none of the newer modes, and on
 * epoll. */
#define RING_TEST(name)                                                                            \
    static void name##_fiber(struct fiber *fiber, void *argument);                                 \
    TEST(name)                                                                                     \
    {                                                                                              \
        const char *scratch = getenv("TEST_TMPDIR");                                               \
        CHECK(scratch != NULL && chdir(scratch) == 0);                                             \
        run_on_shards((struct uring_options){1}, name##_fiber, NULL);                              \
        run_on_shards((struct uring_options){1, .queue_size = 2}, name##_fiber, NULL);             \
        run_on_shards((struct uring_options){1, .queue_size = 2, .plain_ring = true},              \
                      name##_fiber, NULL);                                                         \
        run_on_shards((struct uring_options){1, .uses_epoll = true}, name##_fiber, NULL);          \
    }                                                                                              \
    static void name##_fiber(struct fiber *fiber, void *argument __attribute__((unused)))

static int open_file(struct fiber *fiber, const char *path, unsigned flags)
{
    const int64_t handle = AWAIT(fiber, IO_OPEN, .path = path, .open_flags = flags);
    assert_true(handle >= 0);
    return (int)handle;
}

static void close_handle(struct fiber *fiber, int handle)
{
    assert_int_equal(AWAIT(fiber, IO_CLOSE, .handle = handle), 0);
}

RING_TEST(a_file_keeps_what_was_written)
{
    const size_t block = IO_BLOCK_SIZE;
    const unsigned flags = IO_OPEN_CREATE | IO_OPEN_TRUNCATE;
    int handle = (int)AWAIT(fiber, IO_OPEN, .path = "data", .open_flags = flags | IO_OPEN_DIRECT);
    if (handle == -EINVAL)
        handle = open_file(fiber, "data", flags);
    assert_int_equal(AWAIT(fiber, IO_ALLOCATE, .handle = handle, .size = 4 * block), 0);
    assert_int_equal(AWAIT(fiber, IO_ALLOCATE, .handle = handle, .size = block), 0);
    assert_int_equal(AWAIT(fiber, IO_FILE_SIZE, .handle = handle), 4 * block);

    char *bytes = memory_allocate_aligned(4 * block, block);
    memset(bytes, 'a', block);
    memset(bytes + block, 'b', 3 * block);
    const struct iovec swapped[] = {{bytes + block, block}, {bytes, block}};
    assert_int_equal(AWAIT(fiber, IO_WRITE, .handle = handle, .position = block, .vectors = swapped,
                           .vector_count = 2, .durable = true),
                     2 * block);
    assert_int_equal(AWAIT(fiber, IO_TRUNCATE, .handle = handle, .size = 3 * block), 0);
    assert_int_equal(AWAIT(fiber, IO_SYNC, .handle = handle), 0);

    const struct iovec whole = {bytes, 4 * block};
    assert_int_equal(AWAIT(fiber, IO_READ, .handle = handle, .vectors = &whole, .vector_count = 1),
                     3 * block);
    assert_memory_equal(bytes + block - 1, "\0b", 2);
    assert_memory_equal(bytes + 2 * block - 1, "ba", 2);
    assert_int_equal(AWAIT(fiber, IO_READ, .handle = handle, .position = 3 * block,
                           .vectors = &whole, .vector_count = 1),
                     0);
    memory_free(bytes);
    close_handle(fiber, handle);
}

RING_TEST(names_are_made_listed_locked_and_removed)
{
    assert_int_equal(AWAIT(fiber, IO_MAKE_DIRECTORY, .path = "d"), 0);
    assert_int_equal(AWAIT(fiber, IO_MAKE_DIRECTORY, .path = "d"), -EEXIST);
    assert_int_equal(AWAIT(fiber, IO_OPEN, .path = "d/a"), -ENOENT);
    const int first = open_file(fiber, "d/a", IO_OPEN_CREATE);
    const int second = open_file(fiber, "d/a", 0);
    assert_int_equal(AWAIT(fiber, IO_LOCK, .handle = first), 0);
    assert_int_equal(AWAIT(fiber, IO_LOCK, .handle = second), -EWOULDBLOCK);
    close_handle(fiber, first);
    assert_int_equal(AWAIT(fiber, IO_LOCK, .handle = second), 0);
    close_handle(fiber, second);

    close_handle(fiber, open_file(fiber, "d/b", IO_OPEN_CREATE));
    assert_int_equal(AWAIT(fiber, IO_RENAME, .path = "d/a", .new_path = "d/c"), 0);
    const int directory = open_file(fiber, "d", IO_OPEN_DIRECTORY);
    assert_int_equal(AWAIT(fiber, IO_SYNC, .handle = directory), 0);
    close_handle(fiber, directory);
    AUTO(writer_free) struct writer names = {0};
    assert_int_equal(AWAIT(fiber, IO_LIST_DIRECTORY, .path = "d", .names = &names), 0);
    assert_true(slice_equal(writer_slice(&names), SLICE_LITERAL("b\0c\0")));
    struct io_space space = {0};
    assert_int_equal(AWAIT(fiber, IO_SPACE, .path = "d", .space = &space), 0);
    assert_in_range(space.free_bytes, 1, space.total_bytes);

    assert_int_equal(AWAIT(fiber, IO_REMOVE, .path = "d"), -ENOTEMPTY);
    assert_int_equal(AWAIT(fiber, IO_REMOVE, .path = "d/b"), 0);
    assert_int_equal(AWAIT(fiber, IO_REMOVE, .path = "d/c"), 0);
    assert_int_equal(AWAIT(fiber, IO_REMOVE, .path = "d"), 0);
    assert_int_equal(AWAIT(fiber, IO_LIST_DIRECTORY, .path = "d", .names = &names), -ENOENT);
}

struct socket_pair {
    int client;
    int server;
};

static struct socket_pair connect_pair(struct fiber *fiber)
{
    struct io_address address = {0};
    assert_int_equal(AWAIT(fiber, IO_RESOLVE, .path = "127.0.0.1", .address = &address), 0);
    const int listener = (int)AWAIT(fiber, IO_LISTEN, .address = &address);
    assert_int_not_equal(address.port, 0);
    struct io_address peer = {0};
    struct socket_pair pair;
    pair.client = (int)AWAIT(fiber, IO_CONNECT, .address = &address);
    pair.server = (int)AWAIT(fiber, IO_ACCEPT, .handle = listener, .address = &peer);
    assert_true(pair.client >= 0 && pair.server >= 0);
    assert_memory_equal(peer.bytes, "\x7f\0\0\1", 4);
    close_handle(fiber, listener);
    return pair;
}

RING_TEST(sockets_carry_bytes_and_report_a_closed_peer)
{
    const struct socket_pair pair = connect_pair(fiber);
    int no_delay = 0;
    socklen_t size = sizeof no_delay;
    assert_int_equal(getsockopt(pair.server, IPPROTO_TCP, TCP_NODELAY, &no_delay, &size), 0);
    assert_true(no_delay);

    const struct iovec parts[] = {{"ab", 2}, {"cd", 2}};
    assert_int_equal(
        AWAIT(fiber, IO_SEND, .handle = pair.client, .vectors = parts, .vector_count = 2), 4);
    char received[8];
    assert_int_equal(await_transfer(fiber, IO_RECEIVE, pair.server, received, 8), 4);
    assert_memory_equal(received, "abcd", 4);
    close_handle(fiber, pair.client);
    assert_int_equal(await_transfer(fiber, IO_RECEIVE, pair.server, received, 8), 0);
    /* SIGPIPE would end the test here. */
    while (await_transfer(fiber, IO_SEND, pair.server, "x", 1) > 0)
        continue;
    assert_int_equal(await_transfer(fiber, IO_SEND, pair.server, "x", 1), -EPIPE);
    close_handle(fiber, pair.server);
}

struct tracked {
    struct io_operation operation;
    struct iovec vector;
    uint8_t byte;
    int completions;
};

static void count_completion(struct io_operation *operation)
{
    CONTAINER_OF(operation, struct tracked, operation)->completions++;
}

static void submit(struct fiber *fiber, struct tracked *tracked, struct io_operation operation)
{
    *tracked = (struct tracked){operation, {&tracked->byte, 1}};
    tracked->operation.done = count_completion;
    tracked->operation.vectors = &tracked->vector;
    tracked->operation.vector_count = 1;
    io_submit(fiber_shard(fiber)->io, &tracked->operation);
}

static int64_t finish(struct fiber *fiber, struct tracked *tracked)
{
    while (tracked->completions == 0)
        fiber_yield(fiber);
    assert_int_equal(tracked->completions, 1);
    return tracked->operation.result;
}

RING_TEST(a_cancel_hits_only_its_own_operation)
{
    struct io *io = fiber_shard(fiber)->io;
    const struct socket_pair pair = connect_pair(fiber);
    const struct io_operation receive = {IO_RECEIVE, .handle = pair.server};
    struct tracked tracked;
    for (int turns = 0; turns < 3; turns++) {
        submit(fiber, &tracked, receive);
        for (int turn = 0; turn < turns; turn++)
            fiber_yield(fiber);
        io_cancel(io, &tracked.operation);
        io_cancel(io, &tracked.operation);
        assert_int_equal(tracked.completions, 0);
        assert_int_equal(finish(fiber, &tracked), -ECANCELED);
    }
    /* Whether the byte or the cancel wins, the byte is received exactly once. */
    for (uint8_t byte = 1; byte < 200; byte++) {
        submit(fiber, &tracked, receive);
        fiber_yield(fiber);
        assert_int_equal(write(pair.client, &byte, 1), 1);
        io_cancel(io, &tracked.operation);
        if (finish(fiber, &tracked) == -ECANCELED)
            submit(fiber, &tracked, receive);
        assert_int_equal(finish(fiber, &tracked), 1);
        assert_int_equal(tracked.byte, byte);
    }
    close_handle(fiber, pair.client);
    close_handle(fiber, pair.server);
}

static int64_t return_position(struct io_operation *operation)
{
    return (int64_t)operation->position;
}

RING_TEST(full_queues_drop_nothing)
{
    const size_t count = 12000;
    const int handle = open_file(fiber, "many", IO_OPEN_CREATE | IO_OPEN_TRUNCATE);
    assert_int_equal(AWAIT(fiber, IO_TRUNCATE, .handle = handle, .size = count), 0);
    struct tracked *all = NEW_ARRAY(struct tracked, count);
    for (size_t index = 0; index < count; index++)
        submit(fiber, &all[index],
               (struct io_operation){index % 4 == 0 ? IO_JOB : IO_READ, .handle = handle,
                                     .position = index, .job = return_position});
    for (size_t index = 0; index < count; index++)
        assert_int_equal(finish(fiber, &all[index]), index % 4 == 0 ? index : 1);
    memory_free(all);
    close_handle(fiber, handle);
}

FIBER_TEST(a_taken_port_is_refused, 1)
{
    struct io_address address = {.bytes = {127, 0, 0, 1}};
    const int listener = (int)AWAIT(fiber, IO_LISTEN, .address = &address);
    assert_int_equal(AWAIT(fiber, IO_LISTEN, .address = &address), -EADDRINUSE);
    close_handle(fiber, listener);
}

FIBER_TEST(a_refused_connect_leaves_no_descriptor, 1)
{
    /* Bound, so the port is ours, but not listening. */
    const int bound = socket(AF_INET, SOCK_STREAM, 0);
    struct sockaddr_in own = {AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof own;
    CHECK(bound >= 0);
    assert_int_equal(bind(bound, (struct sockaddr *)&own, size), 0);
    assert_int_equal(getsockname(bound, (struct sockaddr *)&own, &size), 0);
    struct io_address address = {.bytes = {127, 0, 0, 1}, .port = ntohs(own.sin_port)};
    const int next = dup(bound);
    close_handle(fiber, next);
    assert_int_equal(AWAIT(fiber, IO_CONNECT, .address = &address), -ECONNREFUSED);
    assert_int_equal(dup(bound), next);
    close_handle(fiber, next);
    close_handle(fiber, bound);
}

TEST(a_ring_that_cannot_be_set_up_names_the_cure)
{
    struct rlimit usual;
    assert_int_equal(getrlimit(RLIMIT_NOFILE, &usual), 0);
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &(struct rlimit){16, usual.rlim_max}), 0);
    struct uring_backend *backend = NULL;
    struct error error;
    const enum status status = uring_backend_create(&(struct uring_options){16}, &backend, &error);
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &usual), 0);
    assert_int_equal(status, STATUS_IO);
    assert_non_null(strstr(error.message, "ulimit -n"));
}

RUN_TESTS(cmocka_unit_test(a_file_keeps_what_was_written),
          cmocka_unit_test(names_are_made_listed_locked_and_removed),
          cmocka_unit_test(sockets_carry_bytes_and_report_a_closed_peer),
          cmocka_unit_test(a_cancel_hits_only_its_own_operation),
          cmocka_unit_test(full_queues_drop_nothing), cmocka_unit_test(a_taken_port_is_refused),
          cmocka_unit_test(a_refused_connect_leaves_no_descriptor),
          cmocka_unit_test(a_ring_that_cannot_be_set_up_names_the_cure))
