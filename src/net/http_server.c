#include "src/net/http_server.h"

#include "src/config/text.h"
#include "src/net/channel.h"
#include "src/net/http_parser.h"

#define DRAIN_TIMEOUT SECOND
#define WARNING_INTERVAL (10 * SECOND)

enum {
    RECEIVE_BYTES = 4096
};

struct http_server {
    struct shard *shard;
    struct http_options options;
    VECTOR(struct entrance *) entrances;
    struct list connections;
    /* Those that wait for their client, the longest wait first. */
    struct list waiting;
    /* A connection ended, or began to wait and so may be displaced. */
    struct condition room_changed;
    struct condition body_ended;
    size_t reserved_size; /* for large bodies */
    int64_t next_warning;
};

struct entrance {
    struct http_server *server;
    const struct endpoint *endpoint;
    struct listener *listener;
};

struct connection {
    struct http_server *server;
    const struct endpoint *listener;
    struct io_address peer;
    struct link member;
    struct link waiting;
    struct channel channel;
    /* Holds the one fiber, so that cancelling it ends this connection alone. */
    struct fiber_scope scope;
    struct timer timeout;
    struct task release;
    size_t reserved_size;
    struct http_parser parser;
    struct slice unparsed;
    bool is_trusted;    /* by the last response */
    bool may_send_body; /* of any size, in this request */
    uint8_t received[RECEIVE_BYTES];
};

static const char *status_reason(int status)
{
    switch (status) {
    case 200:
        return "OK";
    case 201:
        return "Created";
    case 204:
        return "No Content";
    case 302:
        return "Found";
    case 400:
        return "Bad Request";
    case 401:
        return "Unauthorized";
    case 403:
        return "Forbidden";
    case 404:
        return "Not Found";
    case 405:
        return "Method Not Allowed";
    case 409:
        return "Conflict";
    case 413:
        return "Content Too Large";
    case 415:
        return "Unsupported Media Type";
    case 422:
        return "Unprocessable Content";
    case 431:
        return "Request Header Fields Too Large";
    case 503:
        return "Service Unavailable";
    case 504:
        return "Gateway Timeout";
    case 505:
        return "HTTP Version Not Supported";
    default:
        return "";
    }
}

static void time_out(struct timer *timer)
{
    fiber_scope_cancel(&CONTAINER_OF(timer, struct connection, timeout)->scope);
}

static void begin_waiting(struct connection *connection, int64_t duration)
{
    struct http_server *server = connection->server;
    timer_set(server->shard, &connection->timeout, server->shard->now + duration);
    list_move_to_end(&server->waiting, &connection->waiting);
    condition_broadcast(&server->room_changed);
}

static void end_waiting(struct connection *connection)
{
    timer_cancel(connection->server->shard, &connection->timeout);
    link_remove(&connection->waiting);
}

/* Gives the bytes moved, or 0 once the connection is over. */
static size_t transfer(struct fiber *fiber, struct connection *connection, enum io_kind kind,
                       struct slice bytes)
{
    if (fiber_is_cancelled(fiber))
        return 0;
    const struct iovec vector = {(void *)bytes.data, bytes.size};
    const int64_t result =
        channel_io(fiber, &connection->channel,
                   (struct io_operation){.kind = kind, .vectors = &vector, .vector_count = 1});
    return result > 0 ? (size_t)result : 0;
}

static bool receive_more(struct fiber *fiber, struct connection *connection)
{
    connection->unparsed = slice_make(connection->received, sizeof connection->received);
    connection->unparsed.size = transfer(fiber, connection, IO_RECEIVE, connection->unparsed);
    return connection->unparsed.size > 0;
}

static bool send_all(struct fiber *fiber, struct connection *connection, struct slice bytes)
{
    while (bytes.size > 0) {
        const size_t sent = transfer(fiber, connection, IO_SEND, bytes);
        if (sent == 0)
            return false;
        bytes = slice_make(bytes.data + sent, bytes.size - sent);
    }
    return true;
}

static int64_t patience_for(const struct connection *connection)
{
    const struct http_options *options = &connection->server->options;
    return connection->is_trusted || options->stranger_timeout == 0 ? options->idle_timeout
                                                                    : options->stranger_timeout;
}

static bool needs_trust(const struct connection *connection)
{
    const size_t most = connection->server->options.stranger_body_bytes_max;
    return most > 0 && !connection->may_send_body &&
           connection->parser.progress == HTTP_NEEDS_MORE && connection->parser.body.size > most;
}

/* True with a request that is complete or refused, or needs trust. One that came as the connection
 * was cancelled is dropped: it could get no response, and its client may send it again. */
static bool receive_request(struct fiber *fiber, struct connection *connection)
{
    begin_waiting(connection, patience_for(connection));
    for (;;) {
        const enum http_progress progress =
            http_parser_feed(&connection->parser, &connection->unparsed);
        if (progress == HTTP_COMPLETE || progress == HTTP_REFUSED || needs_trust(connection))
            return !fiber_is_cancelled(fiber);
        if (progress == HTTP_NEEDS_CONTINUE
                ? !send_all(fiber, connection, SLICE_LITERAL("HTTP/1.1 100 Continue\r\n\r\n"))
                : !receive_more(fiber, connection))
            return false;
    }
}

static void refuse(const struct http_options *options, struct http_response *response, int status,
                   const char *message)
{
    response->status = status;
    options->describe_error(response, message);
}

static bool is_head(const struct http_parser *parser)
{
    return parser->method != NULL && strcmp(parser->method, "HEAD") == 0;
}

struct slice http_unescape(struct arena *arena, struct slice text)
{
    uint8_t *bytes = arena_allocate(arena, text.size + 1);
    size_t size = 0;
    for (size_t place = 0; place < text.size; place++) {
        const bool has_room = text.data[place] == '%' && place + 2 < text.size;
        const int high = has_room ? text_hex_value(text.data[place + 1]) : -1;
        const int low = high >= 0 ? text_hex_value(text.data[place + 2]) : -1;
        bytes[size++] = low >= 0 ? (uint8_t)(high << 4 | low) : text.data[place];
        place += low >= 0 ? 2 : 0;
    }
    return slice_make(bytes, size);
}

struct slice http_header(const struct http_request *request, const char *name)
{
    for (struct slice rest = request->other_headers; rest.size > 0;) {
        struct slice value = text_split(&rest, '\n');
        if (text_equal_any_case(text_split(&value, ':'), name))
            return text_trim(value);
    }
    return SLICE_NULL;
}

bool http_route_fits(const struct http_route *route, struct http_request *request)
{
    struct slice pattern = slice_from_string(route->path);
    struct slice path = request->path;
    memset(request->parameters, 0, sizeof request->parameters);
    request->route = route;
    for (size_t count = 0; !slice_is_null(pattern) && !slice_is_null(path);) {
        const struct slice wanted = text_split(&pattern, '/');
        if (wanted.size == 5 && slice_equal_string(wanted, "{...}")) {
            request->parameters[count] = path;
            return true;
        }
        const struct slice given = text_split(&path, '/');
        if (wanted.size > 0 && wanted.data[0] == '{' && given.size > 0)
            request->parameters[count++] = given;
        else if (!slice_equal(wanted, given))
            return false;
    }
    return slice_is_null(pattern) && slice_is_null(path);
}

/* On a 405, `allowed` has the methods that the path takes. */
static void dispatch(struct fiber *fiber, struct connection *connection,
                     struct http_response *response, struct writer *allowed)
{
    const struct http_options *options = &connection->server->options;
    const struct http_parser *parser = &connection->parser;
    struct http_request request = {.query = writer_slice(&parser->target),
                                   .body = writer_slice(&parser->body),
                                   .authorization = writer_slice(&parser->authorization),
                                   .user_agent = writer_slice(&parser->user_agent),
                                   .content_type = writer_slice(&parser->content_type),
                                   .accept = writer_slice(&parser->accept),
                                   .host = writer_slice(&parser->host),
                                   .other_headers = writer_slice(&parser->other_headers),
                                   .peer = &connection->peer,
                                   .listener = connection->listener,
                                   .is_encrypted = connection->channel.tls != NULL};
    request.connection_count = connection->server->connections.count;
    request.is_head = is_head(parser);
    request.is_incomplete = needs_trust(connection);
    request.path = text_split(&request.query, '?');
    if (options->ignores_last_slash && request.path.size > 1 &&
        request.path.data[request.path.size - 1] == '/')
        request.path.size--;
    const char *method = is_head(parser) ? "GET" : parser->method;
    for (size_t index = 0; index < options->route_count; index++) {
        const struct http_route *route = &options->routes[index];
        if (!http_route_fits(route, &request))
            continue;
        if (strcmp(route->method, method) == 0) {
            route->handle(fiber, options->context, &request, response);
            return;
        }
        write_format(allowed, "%s%s", allowed->size > 0 ? ", " : "", route->method);
    }
    if (allowed->size > 0)
        refuse(options, response, 405, "Method not allowed");
    else
        refuse(options, response, 404, "Not found");
}

static bool reserve_body(struct fiber *fiber, struct connection *connection)
{
    struct http_server *server = connection->server;
    const size_t size = http_parser_body_bound(&connection->parser);
    begin_waiting(connection, server->options.idle_timeout);
    while (server->options.all_bodies_bytes_max > 0 && server->reserved_size > 0 &&
           server->reserved_size + size > server->options.all_bodies_bytes_max) {
        if (fiber_is_cancelled(fiber))
            return false;
        condition_wait(fiber, &server->body_ended);
    }
    server->reserved_size += connection->reserved_size = size;
    return true;
}

static void release_body(struct connection *connection)
{
    if (connection->reserved_size == 0)
        return;
    writer_free(&connection->parser.body);
    connection->server->reserved_size -= connection->reserved_size;
    connection->reserved_size = 0;
    condition_broadcast(&connection->server->body_ended);
}

/* printf would be a good part of a small request's time. */
static void write_decimal(struct writer *message, size_t number)
{
    if (number >= 10)
        write_decimal(message, number / 10);
    write_u8(message, (uint8_t)('0' + number % 10));
}

static void write_head(struct writer *message, const struct http_response *response,
                       struct slice allowed, bool keeps_alive)
{
    write_bytes(message, SLICE_LITERAL("HTTP/1.1 "));
    write_decimal(message, (size_t)response->status);
    write_u8(message, ' ');
    write_bytes(message, slice_from_string(status_reason(response->status)));
    if (response->status != 204) {
        write_bytes(message, SLICE_LITERAL("\r\nContent-Length: "));
        write_decimal(message, response->body.size);
    }
    if (response->content_type != NULL) {
        write_bytes(message, SLICE_LITERAL("\r\nContent-Type: "));
        write_bytes(message, slice_from_string(response->content_type));
    }
    write_bytes(message, SLICE_LITERAL("\r\n"));
    write_bytes(message, slice_from_string(response->challenges));
    write_bytes(message, writer_slice(&response->headers));
    if (response->status == 405)
        write_format(message, "Allow: %.*s\r\n", SLICE_PRINT(allowed));
    write_bytes(message,
                keeps_alive ? SLICE_LITERAL("\r\n") : SLICE_LITERAL("Connection: close\r\n\r\n"));
}

static bool respond(struct fiber *fiber, struct connection *connection)
{
    const struct http_options *options = &connection->server->options;
    const struct http_parser *parser = &connection->parser;
    struct http_response response = {.status = 200};
    AUTO(writer_free) struct writer allowed = {0};
    end_waiting(connection);
    if (parser->refusal != NULL)
        refuse(options, &response, parser->refusal_status, parser->refusal);
    else
        dispatch(fiber, connection, &response, &allowed);
    connection->is_trusted = response.trusts_client;
    connection->may_send_body = response.trusts_client && needs_trust(connection);
    if (connection->may_send_body) {
        writer_free(&response.headers);
        writer_free(&response.body);
        return reserve_body(fiber, connection);
    }
    release_body(connection);

    AUTO(writer_free) struct writer message = {0};
    writer_reserve(&message, 256 + response.body.size);
    write_head(&message, &response, writer_slice(&allowed), parser->keep_alive);
    if (!is_head(parser))
        write_bytes(&message, writer_slice(&response.body));
    writer_free(&response.headers);
    writer_free(&response.body);
    begin_waiting(connection, patience_for(connection));
    return send_all(fiber, connection, writer_slice(&message));
}

/* Closing a socket with unread bytes resets it, and the client might never see the refusal. */
static void drain(struct fiber *fiber, struct connection *connection)
{
    begin_waiting(connection, MIN(DRAIN_TIMEOUT, connection->server->options.idle_timeout));
    while (receive_more(fiber, connection))
        continue;
}

/* A task of its own, since a fiber uses its scope until it has returned. */
static void release_connection(struct task *task)
{
    struct connection *connection = CONTAINER_OF(task, struct connection, release);
    link_remove(&connection->member);
    condition_broadcast(&connection->server->room_changed);
    http_parser_free(&connection->parser);
    memory_free(connection);
}

static void warn_of_tls_failure(const struct connection *connection)
{
    struct http_server *server = connection->server;
    const char *failure = channel_failure(&connection->channel);
    if (failure == NULL)
        return;
    const bool is_due = server->shard->now >= server->next_warning;
    if (is_due)
        server->next_warning = server->shard->now + WARNING_INTERVAL;
    shard_log(server->shard, is_due ? LOG_WARN : LOG_DEBUG, "net",
              "closing the HTTP connection from %s: %s", address_format(&connection->peer).text,
              failure);
}

static void serve_connection(struct fiber *fiber, void *argument)
{
    struct connection *connection = argument;
    while (receive_request(fiber, connection) && respond(fiber, connection) &&
           (connection->parser.keep_alive || connection->may_send_body))
        continue;
    if (connection->parser.refusal != NULL || needs_trust(connection))
        drain(fiber, connection);
    end_waiting(connection);
    release_body(connection);
    warn_of_tls_failure(connection);
    channel_close(fiber, &connection->channel);
    task_schedule(fiber_shard(fiber), &connection->release, PRIORITY_FOREGROUND);
}

static bool has_ending_connection(const struct http_server *server)
{
    LIST_FOR_EACH (connection, &server->connections, struct connection, member)
        if (connection->scope.cancelled)
            return true;
    return false;
}

/* Idle clients must not be able to lock out a health check. */
static bool make_room(struct fiber *fiber, struct http_server *server)
{
    while (server->connections.count >= server->options.connections_max) {
        if (fiber_is_cancelled(fiber))
            return false;
        struct connection *oldest = LIST_FIRST(&server->waiting, struct connection, waiting);
        if (oldest != NULL && !has_ending_connection(server))
            fiber_scope_cancel(&oldest->scope);
        condition_wait(fiber, &server->room_changed);
    }
    return true;
}

static void accept_connection(struct fiber *fiber, void *context, int handle,
                              const struct io_address *peer)
{
    const struct entrance *entrance = context;
    struct http_server *server = entrance->server;
    if (!make_room(fiber, server)) {
        fiber_io(fiber, (struct io_operation){.kind = IO_CLOSE, .handle = handle});
        return;
    }
    struct connection *connection = NEW(struct connection);
    connection->server = server;
    connection->listener = entrance->endpoint;
    connection->peer = *peer;
    connection->channel =
        channel_accept(handle, tls_contexts_find(server->options.tls, entrance->endpoint));
    connection->scope = fiber_scope_make(server->shard, PRIORITY_FOREGROUND);
    connection->timeout.fire = time_out;
    connection->release.run = release_connection;
    http_parser_init(&connection->parser, server->options.header_bytes_max,
                     server->options.body_bytes_max);
    connection->parser.roomy_target = server->options.roomy_path;
    connection->parser.roomy_bytes_max = server->options.roomy_body_bytes_max;
    list_push(&server->connections, &connection->member);
    fiber_spawn(&connection->scope, serve_connection, connection);
}

struct http_server *http_server_create(struct shard *shard, const struct http_options *options)
{
    struct http_server *server = NEW(struct http_server);
    server->shard = shard;
    server->options = *options;
    return server;
}

enum status http_server_listen(struct fiber *fiber, struct http_server *server,
                               const struct endpoint *endpoint, const char *flag,
                               struct io_address *bound, struct error *error)
{
    struct listener *listener = NULL;
    TRY(listener_open(fiber, endpoint, flag, &listener, error));
    struct entrance *entrance = NEW(struct entrance);
    *entrance = (struct entrance){server, endpoint, listener};
    VECTOR_PUSH(&server->entrances, entrance);
    listener_start(listener, accept_connection, entrance);
    *bound = *listener_address(listener);
    return STATUS_OK;
}

void http_server_close(struct fiber *fiber, struct http_server *server)
{
    VECTOR_FOR_EACH (entrance, &server->entrances) {
        listener_close(fiber, (*entrance)->listener);
        memory_free(*entrance);
    }
    VECTOR_FREE(&server->entrances);
    LIST_FOR_EACH (connection, &server->connections, struct connection, member)
        fiber_scope_cancel(&connection->scope);
    while (!list_is_empty(&server->connections))
        condition_wait(fiber, &server->room_changed);
    memory_free(server);
}
