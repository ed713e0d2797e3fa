#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#include "src/net/http_server.h"
#include "src/reactor/testing.h"

static const struct endpoint any_port = {.host = "127.0.0.1"};

static int connect_to(struct fiber *fiber, struct io_address address)
{
    const int64_t handle = AWAIT(fiber, IO_CONNECT, .address = &address);
    assert_true(handle >= 0);
    return (int)handle;
}

TEST(addresses_are_formatted_in_their_shortest_form)
{
    assert_string_equal(address_format(&(struct io_address){false, {10, 0, 0, 255}, 1}).text,
                        "10.0.0.255:1");
    assert_string_equal(address_format(&(struct io_address){true, {[15] = 1}, 2}).text, "[::1]:2");
    assert_string_equal(address_format_host(&(struct io_address){true}).text, "::");
    assert_string_equal(
        address_format_host(&(struct io_address){true, {0xfe, 0x80, [5] = 1, [13] = 2}}).text,
        "fe80:0:1::2:0");
}

FIBER_TEST(a_taken_port_names_the_cause_and_the_cure, 1)
{
    struct listener *first = NULL;
    struct listener *second = NULL;
    struct error error;
    assert_int_equal(listener_open(fiber, &any_port, "--flag", &first, &error), STATUS_OK);
    struct endpoint same = any_port;
    same.port = listener_address(first)->port;
    assert_int_equal(listener_open(fiber, &same, "--flag", &second, &error), STATUS_IO);
    assert_non_null(strstr(error.message, "the port is already in use"));
    assert_non_null(strstr(error.message, "another port with --flag"));
    listener_close(fiber, first);
}

static void keep_handle(struct fiber *fiber, void *context, int handle,
                        const struct io_address *peer)
{
    (void)fiber;
    assert_string_equal(address_format_host(peer).text, "127.0.0.1");
    *(int *)context = handle;
}

FIBER_TEST(accepting_goes_on_after_descriptors_ran_out, 1)
{
    struct listener *listener = NULL;
    assert_int_equal(listener_open(fiber, &any_port, "", &listener, NULL), STATUS_OK);
    const int client = connect_to(fiber, *listener_address(listener));
    struct rlimit usual;
    assert_int_equal(getrlimit(RLIMIT_NOFILE, &usual), 0);
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &(struct rlimit){(rlim_t)client, usual.rlim_max}), 0);
    int accepted = -1;
    listener_start(listener, keep_handle, &accepted);
    fiber_sleep(fiber, 30 * MILLISECOND);
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &usual), 0);
    assert_int_equal(accepted, -1);
    while (accepted < 0)
        fiber_sleep(fiber, MILLISECOND);
    listener_close(fiber, listener);
    close(accepted);
    close(client);
}

static void echo(struct fiber *fiber, void *context, const struct http_request *request,
                 struct http_response *response)
{
    (void)context;
    assert_false(fiber_is_cancelled(fiber));
    write_format(&response->body, "<%.*s|%.*s>", SLICE_PRINT(request->query),
                 SLICE_PRINT(request->body));
}

static void describe_error(struct http_response *response, const char *message)
{
    write_format(&response->body, "<%s>", message);
}

static struct http_server *serve(struct fiber *fiber, int64_t idle_timeout,
                                 struct io_address *address)
{
    static const struct http_route routes[] = {{"GET", "/e", echo}, {"PUT", "/e", echo}};
    const struct http_options options = {
        .routes = routes,
        .route_count = ARRAY_COUNT(routes),
        .describe_error = describe_error,
        .connections_max = 2,
        .header_bytes_max = 256,
        .body_bytes_max = 8,
        .idle_timeout = idle_timeout,
    };
    struct http_server *server = http_server_create(fiber_shard(fiber), &options);
    assert_int_equal(http_server_listen(fiber, server, &any_port, "", address, NULL), STATUS_OK);
    return server;
}

/* Sends `request` in pieces of `step` bytes, and reads until `expected` has arrived. */
static void exchange(struct fiber *fiber, int handle, const char *request, size_t step,
                     const char *expected)
{
    for (size_t size = 0; *request != '\0'; request += size) {
        size = strnlen(request, step);
        assert_int_equal(await_transfer(fiber, IO_SEND, handle, request, size), size);
    }
    char reply[1024] = {0};
    for (size_t size = 0; strstr(reply, expected) == NULL;) {
        const int64_t result =
            await_transfer(fiber, IO_RECEIVE, handle, reply + size, sizeof reply - 1 - size);
        if (result <= 0)
            fail_msg("expected %s in %s", expected, reply);
        size += (size_t)result;
    }
}

static void await_closed(struct fiber *fiber, int handle)
{
    char rest[256];
    while (await_transfer(fiber, IO_RECEIVE, handle, rest, sizeof rest) > 0)
        continue;
    close(handle);
}

FIBER_TEST(one_connection_serves_many_requests, 1)
{
    static const char *const cases[][2] = {
        {"GET /e?a=1 HTTP/1.1\r\n\r\n", "HTTP/1.1 200 OK\r\nContent-Length: 6\r\n\r\n<a=1|>"},
        {"PUT /e HTTP/1.1\r\nContent-Length: 8\r\n\r\n12345678", "<|12345678>"},
        {"PUT /e HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n1\r\na\r\n1\r\nb\r\n0\r\n\r\n",
         "<|ab>"},
        {"PUT /e HTTP/1.1\r\nExpect: 100-Continue\r\nContent-Length: 1\r\n\r\n",
         "100 Continue\r\n\r\n"},
        {"x", "<|x>"},
        {"GET /e?up HTTP/1.1\r\nConnection: Upgrade\r\nUpgrade: h2c\r\n\r\n", "<up|>"},
        {"HEAD /e HTTP/1.1\r\n\r\nGET /e?2 HTTP/1.1\r\n\r\n",
         "Content-Length: 3\r\n\r\nHTTP/1.1 200 OK\r\nContent-Length: 4\r\n\r\n<2|>"},
        {"GET /other HTTP/1.1\r\n\r\n", "404 Not Found\r\nContent-Length: 11\r\n\r\n<Not found>"},
        {"DELETE /e HTTP/1.1\r\n\r\n", "Allow: GET, PUT\r\n\r\n<Method not allowed>"},
    };
    struct io_address address;
    struct http_server *server = serve(fiber, 3600 * SECOND, &address);
    const int client = connect_to(fiber, address);
    for (size_t step = 1; step <= 1000; step *= 10)
        for (size_t index = 0; index < ARRAY_COUNT(cases); index++)
            exchange(fiber, client, cases[index][0], step, cases[index][1]);
    exchange(fiber, client, "GET /e HTTP/1.0\r\n\r\n", 100, "Connection: close");
    await_closed(fiber, client);
    http_server_close(fiber, server);
}

FIBER_TEST(a_bad_request_is_refused, 1)
{
    char long_header[512];
    (void)snprintf(long_header, sizeof long_header, "GET /e HTTP/1.1\r\nA: %0300d\r\n\r\n", 0);
    const char *const cases[][2] = {
        {"\x16\x03\x01 hello", "HTTP/1.1 400"},
        {"PUT /e HTTP/1.1\r\nContent-Length: 1\r\nContent-Length: 2\r\n\r\n", "HTTP/1.1 400"},
        {"PUT /e HTTP/1.1\r\nContent-Length: 9\r\n\r\n", "HTTP/1.1 413"},
        {"PUT /e HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n9\r\n123456789", "HTTP/1.1 413"},
        {long_header, "HTTP/1.1 431"},
    };
    struct io_address address;
    struct http_server *server = serve(fiber, 3600 * SECOND, &address);
    for (size_t index = 0; index < ARRAY_COUNT(cases); index++) {
        const int client = connect_to(fiber, address);
        exchange(fiber, client, cases[index][0], 1000, cases[index][1]);
        close(client);
    }
    http_server_close(fiber, server);
}

FIBER_TEST(idle_clients_lock_nobody_out, 1)
{
    struct io_address address;
    struct http_server *server = serve(fiber, 3600 * SECOND, &address);
    int clients[4];
    for (size_t index = 0; index < ARRAY_COUNT(clients); index++)
        clients[index] = connect_to(fiber, address);
    exchange(fiber, clients[3], "GET /e HTTP/1.1\r\n\r\n", 100, "<|>");
    await_closed(fiber, clients[0]);
    await_closed(fiber, clients[1]);
    exchange(fiber, clients[2], "GET /e HTTP/1.1\r\n\r\n", 100, "<|>");
    http_server_close(fiber, server);
    await_closed(fiber, clients[2]);
    await_closed(fiber, clients[3]);
}

FIBER_TEST(a_silent_client_is_dropped, 1)
{
    struct io_address address;
    struct http_server *server = serve(fiber, 20 * MILLISECOND, &address);
    const int64_t start = fiber_shard(fiber)->now;
    await_closed(fiber, connect_to(fiber, address));
    assert_true(fiber_shard(fiber)->now - start >= 20 * MILLISECOND);
    http_server_close(fiber, server);
}

FIBER_TEST(a_request_that_comes_with_the_timeout_is_not_served, 1)
{
    static const char request[] = "PUT /e HTTP/1.1\r\n\r\n";
    struct io_address address;
    struct http_server *server = serve(fiber, 50 * MILLISECOND, &address);
    const int client = connect_to(fiber, address);
    fiber_sleep(fiber, 5 * MILLISECOND);
    assert_int_equal(write(client, request, strlen(request)), strlen(request));
    /* Blocks the shard, so that its next turn finds both. */
    usleep(60 * 1000);
    await_closed(fiber, client);
    http_server_close(fiber, server);
}

FIBER_TEST(a_stranger_gets_little_time_and_no_large_body, 1)
{
    static const struct http_route route = {"PUT", "/e", echo};
    const struct http_options options = {
        .routes = &route,
        .route_count = 1,
        .describe_error = describe_error,
        .connections_max = 2,
        .header_bytes_max = 256,
        .body_bytes_max = 8,
        .idle_timeout = 3600 * SECOND,
        .stranger_body_bytes_max = 2,
        .stranger_timeout = 500 * MILLISECOND,
    };
    struct io_address address;
    struct http_server *server = http_server_create(fiber_shard(fiber), &options);
    assert_int_equal(http_server_listen(fiber, server, &any_port, "", &address, NULL), STATUS_OK);
    const int client = connect_to(fiber, address);
    exchange(fiber, client, "PUT /e HTTP/1.1\r\nContent-Length: 8\r\n\r\n123", 100,
             "Connection: close\r\n\r\n<|123>");
    close(client);
    await_closed(fiber, connect_to(fiber, address));
    http_server_close(fiber, server);
}

RUN_TESTS(cmocka_unit_test(addresses_are_formatted_in_their_shortest_form),
          cmocka_unit_test(a_taken_port_names_the_cause_and_the_cure),
          cmocka_unit_test(accepting_goes_on_after_descriptors_ran_out),
          cmocka_unit_test(one_connection_serves_many_requests),
          cmocka_unit_test(a_bad_request_is_refused),
          cmocka_unit_test(idle_clients_lock_nobody_out),
          cmocka_unit_test(a_silent_client_is_dropped),
          cmocka_unit_test(a_request_that_comes_with_the_timeout_is_not_served),
          cmocka_unit_test(a_stranger_gets_little_time_and_no_large_body))
