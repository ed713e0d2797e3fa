#include "src/admin/admin.h"

#include <stdio.h>

#include "src/reactor/testing.h"

static bool read_flag(void *context)
{
    return *(bool *)context;
}

static void expect(struct fiber *fiber, struct io_address *address, const char *request_line,
                   const char *status, const char *body)
{
    char text[512] = {0};
    const int handle = (int)AWAIT(fiber, IO_CONNECT, .address = address);
    const int size = snprintf(text, sizeof text, "%s HTTP/1.0\r\n\r\n", request_line);
    assert_int_equal(await_transfer(fiber, IO_SEND, handle, text, (size_t)size), size);
    memset(text, 0, sizeof text);
    while (await_transfer(fiber, IO_RECEIVE, handle, text + strlen(text),
                          sizeof text - 1 - strlen(text)) > 0)
        continue;
    AWAIT(fiber, IO_CLOSE, .handle = handle);
    assert_memory_equal(text + strlen("HTTP/1.1 "), status, 3);
    assert_non_null(strstr(text, "Content-Type: application/json\r\n"));
    assert_string_equal(text + strlen(text) - strlen(body), body);
}

FIBER_TEST(readiness_follows_the_node, 1)
{
    struct io_address address = {.bytes = {127, 0, 0, 1}};
    const int holder = (int)AWAIT(fiber, IO_LISTEN, .address = &address);
    const struct endpoint endpoints[] = {{"a", "127.0.0.1"}, {"b", "127.0.0.1", address.port}};
    const struct endpoints listeners = {endpoints, ARRAY_COUNT(endpoints)};
    bool ready = false;
    struct admin *admin = NULL;
    struct error error;
    assert_int_equal(admin_create(fiber, listeners, read_flag, &ready, &admin, &error), STATUS_IO);
    assert_non_null(strstr(error.message, "--admin-addr"));
    AWAIT(fiber, IO_CLOSE, .handle = holder);
    assert_int_equal(admin_create(fiber, listeners, read_flag, &ready, &admin, &error), STATUS_OK);

    expect(fiber, &address, "GET /v1/status/ready", "503", "{\"status\":\"booting\"}");
    ready = true;
    expect(fiber, &address, "GET /v1/status/ready", "200", "{\"status\":\"ready\"}");
    expect(fiber, &address, "GET /", "404", "{\"message\":\"Not found\",\"code\":404}");
    expect(fiber, &address, "POST /v1/status/ready", "405",
           "{\"message\":\"Method not allowed\",\"code\":405}");
    admin_close(fiber, admin);
}

RUN_TESTS(cmocka_unit_test(readiness_follows_the_node))
