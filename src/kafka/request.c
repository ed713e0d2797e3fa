/* A request's way from its frame to its handler, and from there to its reply. */
#include <stdarg.h>
#include <stdio.h>

#include "src/kafka/internal.h"
#include "src/kafka/throttle.h"

/* What decoding may take, beside this many times the frame's size. */
#define DECODE_BASE_SIZE (64 * KIB)
/* A response under this size is built even while memory is short. */
#define RESPONSE_FREE_SIZE (64 * KIB)

enum {
    DECODE_GROWTH_MAX = 32,
    SPARE_REQUESTS_MAX = 256,
    WORKERS_MAX = 128,
    LOGIN_WORKERS_MAX = 32,
};

static void charge(struct request *request, size_t size)
{
    request->charged_size += size;
    server_charge(request->connection->server, size);
}

static struct request *request_create(struct connection *connection, struct slice frame)
{
    struct server *server = connection->server;
    struct request *request = LIST_POP(&server->spare_requests, struct request, link);
    if (request == NULL)
        request = NEW(struct request);
    *request = (struct request){
        .services = server->services,
        .image = image_retain(server->services->cluster->image),
        .peer = &connection->report.peer,
        .listener = connection->report.listener,
        .arena = request->arena,
        .connection = connection,
        .began = server->shard->now,
        .frame = buffer_retain(connection->input),
        .frame_size = PROTOCOL_SIZE_PREFIX + frame.size,
    };
    list_push(&connection->requests, &request->link);
    charge(request, sizeof *request + frame.size);
    return request;
}

static void count_latency(struct server *server, const struct request *request)
{
    const int64_t duration = server->shard->now - request->began;
    latencies_add(&server->traffic.requests, duration);
    if (request->handler != NULL && request->handler->key == API_PRODUCE)
        latencies_add(&server->traffic.produces, duration);
    else if (request->handler != NULL && request->handler->key == API_FETCH)
        latencies_add(&server->traffic.fetches, duration);
    else if (request->handler != NULL && request->handler->key == API_OFFSET_COMMIT)
        latencies_add(&server->traffic.commits, duration);
}

void request_retire(struct request *request)
{
    struct server *server = request->connection->server;
    count_latency(server, request);
    chain_append_chain(&request->connection->output, &request->reply);
    chain_free(&request->reply);
    link_remove(&request->link);
    buffer_release(request->frame);
    image_release(request->image);
    server_credit(server, request->charged_size);
    arena_reset(&request->arena);
    if (server->spare_requests.count < SPARE_REQUESTS_MAX) {
        list_push(&server->spare_requests, &request->link);
        return;
    }
    arena_free(&request->arena);
    memory_free(request);
}

void requests_free_spares(struct server *server)
{
    while (!list_is_empty(&server->spare_requests)) {
        struct request *request = LIST_POP(&server->spare_requests, struct request, link);
        arena_free(&request->arena);
        memory_free(request);
    }
}

void request_finish_silently(struct request *request)
{
    CHECK(request->stage != REQUEST_FINISHED);
    request->stage = REQUEST_FINISHED;
    request->abandon = NULL;
    connection_wake(request->connection);
}

void request_finish(struct request *request)
{
    struct connection *connection = request->connection;
    const bool is_next = connection->requests.first == &request->link;
    if (!connection->closing && !request->is_rejected)
        protocol_frame_response(protocol_api_find(request->handler->key), request->version,
                                request->correlation_id, request->response,
                                is_next ? &connection->output : &request->reply);
    request_finish_silently(request);
}

void request_reject_connection(struct request *request, const char *format, ...)
{
    struct error cause;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(cause.message, sizeof cause.message, format, arguments);
    va_end(arguments);
    request->is_rejected = true;
    connection_reject(request->connection, cause.message);
}

void request_overlap(struct request *request)
{
    request->stage = REQUEST_OVERLAPS;
    if (request->work != NULL)
        connection_wake(request->connection);
}

int64_t request_charge(struct request *request, enum quota_kind kind, double amount)
{
    if (relayed_trust(request->connection) == RELAY_OF_BROKER)
        return 0;
    const struct slice user = identity_name(&request->connection->login.identity);
    return throttle_charge(request->services->throttle, kind, user, request->client_id, amount);
}

int32_t request_delay(struct request *request, enum quota_kind kind, int64_t delay)
{
    _Static_assert((int)QUOTA_KIND_COUNT == THROTTLE_KINDS, "each kind of quota is counted");
    if (delay >= MILLISECOND) {
        connection_mute(request->connection, delay);
        latencies_add(&request->connection->server->traffic.throttles[kind], delay);
    }
    return (int32_t)(delay / MILLISECOND);
}

int32_t request_throttle(struct request *request, enum quota_kind kind, double amount)
{
    return request_delay(request, kind, request_charge(request, kind, amount));
}

void request_refresh_image(struct request *request)
{
    image_release(request->image);
    request->image = image_retain(request->services->cluster->image);
    login_follow_image(request->connection);
}

bool request_may_use(struct request *request, size_t size)
{
    const struct server *server = request->connection->server;
    if (request->is_rejected)
        return false;
    /* It may overdraw a busy pool a little, since refusing costs the client its connection. */
    const size_t total = request->charged_size + size;
    if (total > RESPONSE_FREE_SIZE &&
        (total > server->pool.limit || server->pool.used + size > server->pool.limit / 4 * 5)) {
        request_reject_connection(request,
                                  "a %s request needs %zu bytes, more than the broker has free",
                                  protocol_api_find(request->handler->key)->name, total);
        return false;
    }
    charge(request, size);
    return true;
}

static struct crew *crew_of(const struct request *request)
{
    struct server *server = request->connection->server;
    return request->handler->key == API_SASL_AUTHENTICATE ? &server->login_crew : &server->crew;
}

static void run_worker(struct fiber *fiber, void *argument)
{
    struct request *request = argument;
    struct crew *crew = crew_of(request);
    for (; request != NULL; request = LIST_POP(&crew->waiting, struct request, waiting)) {
        request->work(fiber, request);
        fiber_yield_if_due(fiber);
    }
    crew->count--;
}

void request_continue(struct request *request, void (*work)(struct fiber *, struct request *))
{
    struct server *server = request->connection->server;
    struct crew *crew = crew_of(request);
    request->work = work;
    if (crew->count == (crew == &server->crew ? WORKERS_MAX : LOGIN_WORKERS_MAX)) {
        list_push(&crew->waiting, &request->waiting);
        return;
    }
    crew->count++;
    fiber_spawn(&server->workers, run_worker, request);
}

static void work_and_finish(struct fiber *fiber, struct request *request)
{
    request->handler->work(fiber, request);
    request_finish(request);
}

static enum status decode_body(struct request *request, struct slice body, struct error *error)
{
    const struct protocol_api *api = protocol_api_find(request->handler->key);
    const struct memory_pool *pool = &request->connection->server->pool;
    const size_t free_size = pool->limit - MIN(pool->used, pool->limit);
    const size_t affordable = MAX(free_size / 2, MIN(body.size, pool->limit / 16));
    const struct protocol_memory memory = {
        &request->arena, DECODE_BASE_SIZE + MIN(DECODE_GROWTH_MAX * body.size, affordable)};
    request->body = protocol_new(&request->arena, api->request, 1);
    const enum status status =
        protocol_decode(api->request, request->body, request->version, body, memory, error);
    if (status != STATUS_OK)
        error_prefix(error, "a %s request of version %d is malformed", api->name, request->version);
    charge(request, request->arena.used);
    return status;
}

static enum status decode(struct request *request, struct slice frame, struct error *error)
{
    if (request->connection->login.stage == LOGIN_AWAITS_BARE_MESSAGE) {
        login_begin_bare_message(request, frame);
        return login_admit(request, API_SASL_AUTHENTICATE, error);
    }
    struct request_header header = request_header_defaults;
    struct slice body = SLICE_NULL;
    const enum status status = protocol_decode_request_header(frame, &header, &body, error);
    if (status != STATUS_OK && status != STATUS_UNSUPPORTED)
        return status;
    request->version = header.request_api_version;
    request->correlation_id = header.correlation_id;
    request->client_id = header.client_id;
    TRY(login_admit(request, header.request_api_key, error));
    request->handler = handler_find(header.request_api_key, request->version);
    if (request->handler != NULL)
        return decode_body(request, body, error);
    if (header.request_api_key != API_API_VERSIONS)
        return FAIL(error, STATUS_UNSUPPORTED, "this broker does not offer API %d at version %d",
                    header.request_api_key, request->version);
    request->handler = &too_new_api_versions;
    request->version = 0;
    return STATUS_OK;
}

void request_begin(struct connection *connection, struct slice frame)
{
    struct request *request = request_create(connection, frame);
    struct error error;
    if (decode(request, frame, &error) != STATUS_OK) {
        request_reject_connection(request, "%s", error.message);
        request_finish_silently(request);
        return;
    }
    struct connection_report *report = &connection->report;
    report->total.requests++;
    if (report->client_id[0] == '\0' && request->client_id.size > 0)
        memcpy(report->client_id, request->client_id.data,
               MIN(request->client_id.size, sizeof report->client_id - 1));
    const struct handler *handler = request->handler;
    request->response = protocol_new(&request->arena, protocol_api_find(handler->key)->response, 1);
    if (handler->start != NULL)
        handler->start(request);
    else
        request_continue(request, work_and_finish);
}
