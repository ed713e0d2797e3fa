/* Requests and responses over a client's connections, each within a time limit. */
#include <stdlib.h>

#include "sim/clients/client.h"

#define REQUEST_TIMEOUT (4 * SECOND)
#define CONNECT_TIMEOUT (500 * MILLISECOND)

struct timed_operation {
    struct io_operation operation;
    struct condition ended;
    bool is_done;
};

/* As real clients do, it prefers the others until Metadata lists this one again. */
static void avoid(struct client *client, int32_t node)
{
    client->live_nodes &= ~(1U << node);
    if (client->live_nodes == 0)
        client->live_nodes = ~(1U << node);
}

static void note_done(struct io_operation *operation)
{
    struct timed_operation *timed = CONTAINER_OF(operation, struct timed_operation, operation);
    timed->is_done = true;
    condition_broadcast(&timed->ended);
}

static int64_t perform(struct client *client, struct io_operation operation, int64_t timeout)
{
    const struct shard *shard = fiber_shard(client->fiber);
    const int64_t deadline = shard->now + timeout;
    struct timed_operation timed = {operation};
    timed.operation.done = note_done;
    io_submit(shard->io, &timed.operation);
    while (!timed.is_done && shard->now < deadline)
        condition_wait_until(client->fiber, &timed.ended, deadline);
    if (!timed.is_done)
        io_cancel(shard->io, &timed.operation);
    while (!timed.is_done)
        condition_wait(client->fiber, &timed.ended);
    return timed.operation.result;
}

void client_disconnect(struct client *client, int32_t node)
{
    const int handle = client->connections[node].handle;
    client->connections[node].handle = -1;
    if (handle >= 0)
        fiber_io(client->fiber, (struct io_operation){.kind = IO_CLOSE, .handle = handle});
}

static bool transfer(struct client *client, int32_t node, enum io_kind kind, struct slice bytes)
{
    for (size_t done = 0; done < bytes.size;) {
        const struct iovec vector = {(void *)(bytes.data + done), bytes.size - done};
        const struct io_operation operation = {.kind = kind,
                                               .handle = client->connections[node].handle,
                                               .vectors = &vector,
                                               .vector_count = 1};
        const int64_t result = perform(client, operation, REQUEST_TIMEOUT);
        if (result <= 0) {
            client_note_trouble(client, kind == IO_SEND ? "send" : "receive",
                                result < 0 ? errno_text(result) : "closed by the broker");
            avoid(client, node);
            client_disconnect(client, node);
            return false;
        }
        done += (size_t)result;
    }
    return true;
}

bool client_send(struct client *client, int32_t node, enum api_key key, int version,
                 const void *request)
{
    AUTO(chain_free) struct chain frame = {0};
    sim_trace(client->model->world, "%s sends %s v%d to node%d", client->name,
              protocol_apis[key].name, version, node);
    protocol_frame_request(&protocol_apis[key], version, client->connections[node].sent_count++,
                           slice_from_string(client->name), request, &frame);
    return transfer(client, node, IO_SEND, chain_flatten(&frame));
}

bool client_receive(struct client *client, int32_t node, enum api_key key, int version,
                    void *response)
{
    const struct protocol_api *api = &protocol_apis[key];
    uint8_t prefix[PROTOCOL_SIZE_PREFIX] = {0};
    if (!transfer(client, node, IO_RECEIVE, SLICE_OF(prefix)))
        return false;
    const size_t size = load_be32(prefix);
    EXPECT(client, size < 64 * MIB, "a %s response claims %zu bytes", api->name, size);
    const struct slice frame = {arena_allocate(&client->arena, size), size};
    if (!transfer(client, node, IO_RECEIVE, frame))
        return false;
    struct error error = {0};
    struct slice body = SLICE_NULL;
    int32_t number = 0;
    const struct protocol_memory memory = {&client->arena, SIZE_MAX};
    const bool decoded =
        protocol_decode_response_header(api, version, frame, &number, &body, &error) == STATUS_OK &&
        protocol_decode_next(api->response, response, version, &body, memory, &error) == STATUS_OK;
    EXPECT(client, decoded && body.size == 0, "%s got a malformed %s v%d response: %s",
           client->name, api->name, version, error.message);
    EXPECT(client, number == client->connections[node].received_count++,
           "%s got its responses out of order", client->name);
    return true;
}

static bool learn_versions(struct client *client, int32_t node)
{
    const int version = (int)random_below(&client->random, 4);
    struct api_versions_request request = api_versions_request_defaults;
    request.client_software_name = SLICE_LITERAL("weir-sim");
    request.client_software_version = SLICE_LITERAL("1");
    struct api_versions_response response;
    if (!client_send(client, node, API_API_VERSIONS, version, &request) ||
        !client_receive(client, node, API_API_VERSIONS, version, &response))
        return false;
    VECTOR_FOR_EACH (api, &response.api_keys) {
        if (protocol_api_find(api->api_key) != NULL) {
            client->versions[api->api_key].min = api->min_version;
            client->versions[api->api_key].max = api->max_version;
        }
    }
    return true;
}

static void resolve(struct client *client, int32_t node)
{
    struct io_address *address = &client->connections[node].address;
    const struct io_operation operation = {
        .kind = IO_RESOLVE, .path = client->model->hosts[node], .address = address};
    CHECK(fiber_io(client->fiber, operation) >= 0);
    address->port = KAFKA_PORT;
}

bool client_connect(struct client *client, int32_t node)
{
    struct client_connection *connection = &client->connections[node];
    if (connection->handle >= 0)
        return true;
    if (connection->address.port == 0)
        resolve(client, node);
    const int64_t handle =
        perform(client, (struct io_operation){.kind = IO_CONNECT, .address = &connection->address},
                CONNECT_TIMEOUT);
    if (handle < 0) {
        client_note_trouble(client, "connect", errno_text(handle));
        avoid(client, node);
        return false;
    }
    *connection = (struct client_connection){connection->address, (int)handle,
                                             .stream = ++client->model->stream_count};
    return client->versions[API_METADATA].max > 0 || learn_versions(client, node);
}

#define NO_HTTP_ANSWER ((struct http_answer){0, "no answer"})

static struct http_answer parse_http(const char *response)
{
    const char *length = strstr(response, "Content-Length: ");
    const char *body = strstr(response, "\r\n\r\n");
    if (body == NULL ||
        (length != NULL && strtol(strchr(length, ' '), NULL, 10) != (long)strlen(body + 4)))
        return NO_HTTP_ANSWER;
    return (struct http_answer){(int)strtol(response + strlen("HTTP/1.1 "), NULL, 10), body + 4};
}

static struct http_answer exchange_http(struct client *client, int handle, struct slice request)
{
    struct iovec vector = {(void *)request.data, request.size};
    struct io_operation operation = {
        .kind = IO_SEND, .handle = handle, .vectors = &vector, .vector_count = 1};
    while (vector.iov_len > 0) {
        const int64_t count = perform(client, operation, REQUEST_TIMEOUT);
        if (count <= 0)
            return NO_HTTP_ANSWER;
        vector = (struct iovec){(char *)vector.iov_base + count, vector.iov_len - (size_t)count};
    }
    AUTO(writer_free) struct writer response = {0};
    uint8_t piece[4 * KIB];
    vector = (struct iovec){piece, sizeof piece};
    operation.kind = IO_RECEIVE;
    for (int64_t count = 0; (count = perform(client, operation, REQUEST_TIMEOUT)) > 0;)
        write_bytes(&response, slice_make(piece, (size_t)count));
    return parse_http((const char *)arena_copy(&client->arena, writer_slice(&response)).data);
}

static struct http_answer ask_http(struct client *client, int32_t node, uint16_t port,
                                   const char *method, struct slice path, struct slice body)
{
    sim_trace(client->model->world, "%s sends %s %.*s to node%d", client->name, method,
              SLICE_PRINT(path), node);
    if (client->connections[node].address.port == 0)
        resolve(client, node);
    struct io_address address = client->connections[node].address;
    address.port = port;
    const int handle = (int)perform(
        client, (struct io_operation){.kind = IO_CONNECT, .address = &address}, CONNECT_TIMEOUT);
    if (handle < 0)
        return NO_HTTP_ANSWER;
    const struct http_answer answer =
        exchange_http(client, handle,
                      arena_format(&client->arena,
                                   "%s %.*s HTTP/1.1\r\nHost: weir\r\nConnection: close\r\n"
                                   "Content-Type: application/json\r\n"
                                   "Content-Length: %zu\r\n\r\n%.*s",
                                   method, SLICE_PRINT(path), body.size, SLICE_PRINT(body)));
    fiber_io(client->fiber, (struct io_operation){.kind = IO_CLOSE, .handle = handle});
    return answer;
}

struct http_answer client_ask_http(struct client *client, int32_t node, uint16_t port,
                                   const char *method, struct slice path, struct slice body)
{
    const struct http_answer answer = ask_http(client, node, port, method, path, body);
    client->silent_nodes &= ~(1U << node);
    if (answer.status == 0 && client->workload->is_healed)
        client->silent_nodes |= 1U << node;
    return answer;
}

int client_version(const struct client *client, enum api_key key, int minimum)
{
    const int lowest = MAX(minimum, client->versions[key].min);
    const int highest = client->versions[key].max;
    EXPECT(client, lowest <= highest, "the broker lacks %s v%d", protocol_apis[key].name, lowest);
    struct random random = {client->version_seed + key};
    return client->uses_newest_versions ? highest : (int)random_between(&random, lowest, highest);
}

bool client_call(struct client *client, int32_t node, enum api_key key, int minimum_version,
                 const void *request, void *response)
{
    if (node == NO_NODE || !client_connect(client, node))
        return false;
    const int version = client_version(client, key, minimum_version);
    return client_send(client, node, key, version, request) && !client->skips_answers &&
           client_receive(client, node, key, version, response);
}
