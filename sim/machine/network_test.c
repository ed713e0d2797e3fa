#include <errno.h>

#include "sim/machine/testing.h"

enum {
    PORT = 9092,
    STREAM_SIZE = 300000,
};

struct pair {
    struct sim_world *world;
    struct sim_machine *server;
    struct sim_machine *client;
    int listener;
    int server_socket;
    int client_socket;
};

static int64_t connect_to_server(const struct pair *pair, uint16_t port)
{
    struct io_address address = {.port = port};
    assert_int_equal(PERFORM(pair->client, IO_RESOLVE, .path = "a", .address = &address), 0);
    return PERFORM(pair->client, IO_CONNECT, .address = &address);
}

static struct pair connect_pair(uint64_t seed)
{
    struct pair pair = {.server = machine_with_seed(seed)};
    pair.world = sim_machine_world(pair.server);
    pair.client = sim_machine_create(pair.world, "b");
    struct io_address address = {.port = PORT};
    pair.listener = (int)PERFORM(pair.server, IO_LISTEN, .address = &address);
    pair.client_socket = (int)connect_to_server(&pair, PORT);
    pair.server_socket =
        (int)PERFORM(pair.server, IO_ACCEPT, .handle = pair.listener, .address = &address);
    assert_memory_equal(address.bytes, sim_machine_address(pair.client, 0).bytes, 4);
    return pair;
}

static struct io_operation client_send(const struct pair *pair)
{
    return (struct io_operation){IO_SEND, .handle = pair->client_socket};
}

static struct io_operation server_receive(const struct pair *pair)
{
    return (struct io_operation){IO_RECEIVE, .handle = pair->server_socket};
}

static uint8_t sent[STREAM_SIZE];
static uint8_t received[STREAM_SIZE + 1];

static void send_all_and_close(struct fiber *fiber, void *argument)
{
    struct io_operation operation = client_send(argument);
    for (size_t done = 0; done < STREAM_SIZE;) {
        const size_t head = MIN(100, STREAM_SIZE - done);
        const struct iovec vectors[] = {
            {sent + done, head}, {sent, 0}, {sent + done + head, STREAM_SIZE - done - head}};
        operation.vectors = vectors;
        operation.vector_count = ARRAY_COUNT(vectors);
        const int64_t size = fiber_io(fiber, operation);
        assert_true(size > 0);
        done += (size_t)size;
    }
    fiber_io(fiber, (struct io_operation){IO_CLOSE, .handle = operation.handle});
}

TEST(a_stream_arrives_whole_and_in_order_before_its_end)
{
    for (uint64_t seed = 0; seed < 20; seed++) {
        struct pair pair = connect_pair(seed);
        sim_network_settings(pair.world)->short_odds = 2;
        for (size_t index = 0; index < STREAM_SIZE; index++)
            sent[index] = (uint8_t)random_next(sim_random(pair.world));
        sim_spawn(pair.client, send_all_and_close, &pair);
        size_t done = 0;
        for (int64_t size = 1; size > 0; done += (size_t)size) {
            size = transfer(pair.server, server_receive(&pair), received + done,
                            sizeof received - done);
            assert_true(size >= 0);
        }
        assert_int_equal(done, STREAM_SIZE);
        assert_memory_equal(received, sent, STREAM_SIZE);
        sim_world_destroy(pair.world);
    }
}

TEST(a_peer_that_does_not_read_blocks_the_sender)
{
    const struct pair pair = connect_pair(1);
    sim_network_settings(pair.world)->buffer_size = 1000;
    assert_int_equal(transfer(pair.client, client_send(&pair), sent, 5000), 1000);
    struct pending pending;
    begin(pair.client, &pending, client_send(&pair), sent, 5000);
    sim_run_for(pair.world, 60 * SECOND);
    assert_false(pending.done);
    assert_int_equal(transfer(pair.server, server_receive(&pair), received, 300), 300);
    assert_int_equal(finish(pair.client, &pending), 300);

    /* The server dies with bytes unread. */
    begin(pair.client, &pending, client_send(&pair), sent, 5000);
    sim_run_for(pair.world, SECOND);
    sim_process_kill(pair.server);
    assert_int_equal(finish(pair.client, &pending), -ECONNRESET);
    sim_world_destroy(pair.world);
}

TEST(a_kill_closes_at_once_and_a_power_loss_resets_after_a_silence)
{
    struct pair pair = connect_pair(1);
    sim_process_kill(pair.client);
    assert_int_equal(transfer(pair.server, server_receive(&pair), received, 1), 0);
    sim_world_destroy(pair.world);

    pair = connect_pair(1);
    sim_power_loss(pair.client);
    const int64_t lost = sim_now(pair.world);
    assert_int_equal(transfer(pair.server, server_receive(&pair), received, 1), -ECONNRESET);
    assert_true(sim_now(pair.world) - lost >= 100 * MILLISECOND);
    sim_world_destroy(pair.world);
}

TEST(listening_and_connecting_fail_as_on_linux)
{
    const struct pair pair = connect_pair(1);
    struct io_address address = sim_machine_address(pair.server, PORT);
    assert_int_equal(PERFORM(pair.server, IO_LISTEN, .address = &address), -EADDRINUSE);
    assert_int_equal(PERFORM(pair.client, IO_LISTEN, .address = &address), -EADDRNOTAVAIL);
    assert_int_equal(PERFORM(pair.server, IO_RESOLVE, .path = "c", .address = &address), -ENOENT);
    address.port = 0;
    assert_int_equal(PERFORM(pair.server, IO_RESOLVE, .path = "127.0.0.1", .address = &address), 0);
    assert_true(PERFORM(pair.server, IO_LISTEN, .address = &address) > 0);
    assert_true(PERFORM(pair.server, IO_CONNECT, .address = &address) > 0);
    assert_int_equal(connect_to_server(&pair, address.port), -ECONNREFUSED);
    sim_power_loss(pair.server);
    assert_int_equal(connect_to_server(&pair, PORT), -ETIMEDOUT);
    sim_process_start(pair.server);
    assert_int_equal(connect_to_server(&pair, PORT), -ECONNREFUSED);
    sim_world_destroy(pair.world);
}

TEST(a_stall_delays_and_a_reset_breaks)
{
    const struct pair pair = connect_pair(1);
    sim_network_stall(pair.client, pair.server, TIME_NEVER);
    assert_int_equal(transfer(pair.client, client_send(&pair), sent, 10), 10);
    struct pending pending;
    begin(pair.server, &pending, server_receive(&pair), received, 100);
    sim_run_for(pair.world, 60 * SECOND);
    assert_false(pending.done);
    sim_network_stall(pair.client, pair.server, 0);
    assert_int_equal(finish(pair.server, &pending), 10);

    assert_int_equal(sim_network_reset(pair.server, NULL, 1), 1);
    assert_int_equal(transfer(pair.server, server_receive(&pair), received, 1), -ECONNRESET);
    sim_run_for(pair.world, SECOND);
    assert_int_equal(transfer(pair.client, client_send(&pair), sent, 1), -ECONNRESET);
    sim_world_destroy(pair.world);
}

TEST(a_delay_holds_bytes_back_for_its_length)
{
    const struct pair pair = connect_pair(1);
    sim_network_delay(pair.client, pair.server, 5 * SECOND);
    assert_int_equal(transfer(pair.client, client_send(&pair), sent, 1), 1);
    assert_int_equal(transfer(pair.server, server_receive(&pair), received, 1), 1);
    assert_int_equal(sim_now(pair.world) / SECOND, 5);
    sim_world_destroy(pair.world);
}

TEST(a_cancel_races_with_the_result_and_loses_no_byte)
{
    size_t cancelled = 0;
    for (uint64_t seed = 0; seed < 50; seed++) {
        const struct pair pair = connect_pair(seed);
        struct pending pending;
        begin(pair.server, &pending, server_receive(&pair), received, 100);
        assert_int_equal(transfer(pair.client, client_send(&pair), sent, 10), 10);
        sim_spawned_cancel(pair.server);
        const int64_t result = finish(pair.server, &pending);
        assert_true(result == 10 || result == -ECANCELED);
        cancelled += result == -ECANCELED;
        /* Unread bytes turn the close into a reset. */
        sim_run_for(pair.world, SECOND);
        sim_process_kill(pair.server);
        const struct io_operation receive = {IO_RECEIVE, .handle = pair.client_socket};
        assert_int_equal(transfer(pair.client, receive, received, 1),
                         result == 10 ? 0 : -ECONNRESET);
        sim_world_destroy(pair.world);
    }
    assert_in_range(cancelled, 1, 49);
}

RUN_TESTS(cmocka_unit_test(a_stream_arrives_whole_and_in_order_before_its_end),
          cmocka_unit_test(a_peer_that_does_not_read_blocks_the_sender),
          cmocka_unit_test(a_kill_closes_at_once_and_a_power_loss_resets_after_a_silence),
          cmocka_unit_test(listening_and_connecting_fail_as_on_linux),
          cmocka_unit_test(a_stall_delays_and_a_reset_breaks),
          cmocka_unit_test(a_delay_holds_bytes_back_for_its_length),
          cmocka_unit_test(a_cancel_races_with_the_result_and_loses_no_byte))
