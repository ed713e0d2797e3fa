#include "src/objstore/rest.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

#include "src/config/text.h"
#include "src/objstore/calendar.h"
#include "src/reactor/probe.h"

#define PATIENCE (10 * SECOND)
#define FIRST_DELAY (25 * MILLISECOND)
#define LONGEST_DELAY SECOND
/* The first try soon leaves a dead connection, and later ones give a slow store longer. */
#define FIRST_STALL_TIMEOUT (4 * SECOND)
#define LATER_STALL_TIMEOUT (7 * SECOND)
/* A store takes longer to answer for a large object. */
#define STORED_BYTES_PER_SECOND (16 * MIB)
#define SLOWEST_BYTES_PER_SECOND (128 * KIB)
#define SHORTEST_TIMEOUT (30 * SECOND)
/* Stores allow 15 minutes, some only 5. */
#define SKEW_MAX_MS ((int64_t)4 * 60 * 1000)
#define AZURE_VERSION "2023-11-03"

struct gate_waiter {
    struct link link;
    struct condition admitted;
};

static struct gate *gate_of(const struct bucket_call *call)
{
    return call->location == NULL ? &call->store->own_gate : &call->store->foreign_gate;
}

static void admit(struct gate *gate, size_t limit)
{
    for (; gate->inside < limit && !list_is_empty(&gate->waiters); gate->inside++)
        condition_signal(&LIST_POP(&gate->waiters, struct gate_waiter, link)->admitted);
}

/* A queue behind a busy store is no failure, but one behind a failing store is. */
static enum status enter_gate(struct bucket_call *call, int64_t deadline)
{
    const struct shard *shard = call->store->shard;
    struct gate_waiter waiter = {0};
    list_push(&gate_of(call)->waiters, &waiter.link);
    admit(gate_of(call), call->store->request_limit);
    while (link_is_linked(&waiter.link)) {
        const char *trouble = bucket_trouble((struct bucket){call->store, call->location});
        if (fiber_is_cancelled(call->fiber)) {
            link_remove(&waiter.link);
            return STATUS_CANCELLED;
        }
        if (trouble != NULL && shard->now >= deadline) {
            link_remove(&waiter.link);
            return FAIL(&call->error, STATUS_IO, "%s", trouble);
        }
        condition_wait_until(call->fiber, &waiter.admitted, MAX(deadline, shard->now + SECOND));
    }
    return STATUS_OK;
}

static void leave_gate(struct bucket_call *call)
{
    gate_of(call)->inside--;
    admit(gate_of(call), call->store->request_limit);
}

PRINTF_LIKE(3)
static void describe(struct bucket_call *call, const struct rest_request *request,
                     const char *format, ...)
{
    struct error cause;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(cause.message, sizeof cause.message, format, arguments);
    va_end(arguments);
    error_set(&call->error, "bucket %s at %s: %s (%s %s)", call->settings->name,
              connection_address(call->settings, request->is_for_folders).host, cause.message,
              request->method, request->key != NULL ? request->key : "/");
}

bool rest_has_code(const struct rest_request *request, const char *code)
{
    return strcmp(request->refusal.code, code) == 0;
}

static bool may_pass(const struct rest_request *request)
{
    static const char *const codes[] = {"RequestTimeout",          "BadDigest",
                                        "IncompleteBody",          "Md5Mismatch",
                                        "KMS.ThrottlingException", NULL};
    const int64_t status = request->status;
    return status == 408 || status == 409 || status == 429 || (status >= 500 && status != 501) ||
           text_find_any_case(slice_from_string(request->refusal.code), codes) >= 0;
}

enum status rest_unexpected(struct bucket_call *call, const struct rest_request *request)
{
    const struct refusal *refusal = &request->refusal;
    const struct slice region = reply_header(request->reply_headers, "x-amz-bucket-region");
    if (request->status < 300)
        return rest_malformed(call, request, request->status < 0 ? "too long" : "unexpected");
    if (region.size > 0 && !slice_equal_string(region, call->settings->region))
        describe(call, request, "HTTP %d; it is in the region %s, not %s", (int)request->status,
                 text_excerpt(region).text, call->settings->region);
    else
        describe(call, request, "HTTP %d%s%s%s%s", (int)request->status,
                 refusal->code[0] != '\0' ? " " : "", refusal->code,
                 refusal->message[0] != '\0' ? ": " : "", refusal->message);
    return may_pass(request) ? STATUS_WOULD_WAIT : STATUS_IO;
}

enum status rest_malformed(struct bucket_call *call, const struct rest_request *request,
                           const char *flaw)
{
    describe(call, request, "the reply is %s", flaw);
    return STATUS_WOULD_WAIT;
}

/* What lasts over the tries of one request. */
struct exchange {
    struct bucket_call *call;
    struct rest_request *request;
    VECTOR(struct iovec) vectors;
    size_t body_size;
    size_t room_size; /* for the reply's body */
    size_t failure_count;
    bool has_corrected_clock;
    int64_t signed_at_ms;
    uint8_t reply_headers[4096];
    uint8_t refusal[4096];
    uint8_t unwanted[1024];
};

static void sign(const struct exchange *exchange, struct request_head *head, struct arena *arena)
{
    const struct connection_settings *settings = exchange->call->settings;
    const struct credentials *credentials = &exchange->call->store->credentials.held;
    const struct rest_request *request = exchange->request;
    if (settings->kind == STORE_AZURE) {
        fields_add(&head->headers, "x-ms-version", AZURE_VERSION);
        fields_add(&head->headers, "x-ms-date",
                   FORMAT(arena, "%s", calendar_format_http(exchange->signed_at_ms).text));
    }
    if (slice_is_null(credentials->secret_key)) {
        sign_as_bearer(head, credentials->token, arena);
    } else if (settings->kind == STORE_AZURE) {
        struct shared_key key;
        CHECK(shared_key_decode(credentials->secret_key, &key));
        sign_for_azure(head, settings->account, &key, exchange->body_size, arena);
    } else {
        sign_for_aws(head, credentials, settings->region, "s3",
                     request->body != NULL ? request->body_hash
                                           : sha256_hex_of(arena, SLICE_LITERAL("")),
                     exchange->signed_at_ms, arena);
    }
}

static void write_head(const struct exchange *exchange, struct writer *url, struct writer *headers)
{
    const struct rest_request *request = exchange->request;
    const struct connection_settings *settings = exchange->call->settings;
    const struct bucket_address address = connection_address(settings, request->is_for_folders);
    AUTO(arena_free) struct arena arena = {0};
    struct request_head head = {request->method, address.path, request->query, request->headers};
    AUTO(writer_free) struct writer path = {0};
    if (request->key != NULL || address.path[0] == '\0') {
        write_format(&path, "%s/", address.path);
        text_write_escaped(&path, slice_from_string(request->key != NULL ? request->key : ""), "/");
        head.path = (const char *)path.data;
    }
    fields_add(&head.headers, "host", address.host);
    sign(exchange, &head, &arena);
    fields_write_headers(headers, &head.headers);
    write_format(url, "%s://%s%s%s", settings->uses_tls ? "https" : "http", address.host, head.path,
                 head.query.count > 0 ? "?" : "");
    fields_write_escaped(url, &head.query);
    write_u8(url, 0);
}

static struct io_room room_for_body(struct exchange *exchange)
{
    struct rest_request *request = exchange->request;
    if (request->target != NULL)
        return (struct io_room){request->target, request->max_size};
    if (request->contents == NULL)
        return (struct io_room){exchange->unwanted, sizeof exchange->unwanted};
    request->contents->size = 0;
    writer_reserve(request->contents, MAX(exchange->room_size, 1));
    return (struct io_room){request->contents->data, exchange->room_size};
}

static void send_request(struct exchange *exchange, struct io_http *http)
{
    const struct bucket_call *call = exchange->call;
    struct rest_request *request = exchange->request;
    AUTO(writer_free) struct writer url = {0};
    AUTO(writer_free) struct writer headers = {0};
    exchange->signed_at_ms =
        shard_wall_time_ms(call->store->shard) + call->store->findings.clock_lead_ms;
    write_head(exchange, &url, &headers);
    const struct io_room body = room_for_body(exchange);
    const size_t moved = exchange->body_size + body.capacity;
    *http = (struct io_http){
        .method = request->method,
        .url = (const char *)url.data,
        .headers = writer_slice(&headers),
        .trust_file = call->settings->trust_file[0] != '\0' ? call->settings->trust_file : NULL,
        .stall_timeout =
            (exchange->failure_count == 0 ? FIRST_STALL_TIMEOUT : LATER_STALL_TIMEOUT) +
            (int64_t)(exchange->body_size / STORED_BYTES_PER_SECOND) * SECOND,
        .timeout = SHORTEST_TIMEOUT + (int64_t)(moved / SLOWEST_BYTES_PER_SECOND) * SECOND,
        .reply_headers = {exchange->reply_headers, sizeof exchange->reply_headers},
        .body = body,
        .refusal = {exchange->refusal, sizeof exchange->refusal},
    };
    request->status =
        fiber_io(call->fiber, (struct io_operation){.kind = IO_HTTP,
                                                    .vectors = exchange->vectors.items,
                                                    .vector_count = exchange->vectors.count,
                                                    .http = http});
    request->reply_headers = slice_make(http->reply_headers.data, http->reply_headers.size);
    request->reply_body = slice_make(http->body.data, http->body.size);
    request->refusal = (struct refusal){0};
    if (request->status >= 300)
        request->refusal = reply_refusal(request->reply_headers,
                                         slice_make(http->refusal.data, http->refusal.size));
}

static bool grow_room(struct exchange *exchange)
{
    const struct rest_request *request = exchange->request;
    if (request->status != -EMSGSIZE || request->contents == NULL ||
        exchange->room_size >= request->max_size)
        return false;
    const int64_t length = reply_length(request->reply_headers);
    if (length >= 0 && (uint64_t)length > request->max_size)
        return false;
    exchange->room_size = length > (int64_t)exchange->room_size
                              ? (size_t)length
                              : MIN(8 * exchange->room_size + KIB, request->max_size);
    return true;
}

/* Stores have several codes for a skewed clock, but each gives its own time. */
static bool correct_clock(struct exchange *exchange)
{
    struct objstore *store = exchange->call->store;
    int64_t theirs_ms = 0;
    if (exchange->has_corrected_clock ||
        !calendar_parse_http(reply_header(exchange->request->reply_headers, "date"), &theirs_ms) ||
        (theirs_ms > exchange->signed_at_ms - SKEW_MAX_MS &&
         theirs_ms < exchange->signed_at_ms + SKEW_MAX_MS))
        return false;
    PROBE(store->shard, true, "clock is corrected from the store's");
    exchange->has_corrected_clock = true;
    store->findings.clock_lead_ms = theirs_ms - shard_wall_time_ms(store->shard);
    return true;
}

static bool renew_credentials(struct exchange *exchange)
{
    static const char *const codes[] = {"ExpiredToken",         "InvalidToken",
                                        "TokenRefreshRequired", "InvalidAccessKeyId",
                                        "AuthenticationFailed", NULL};
    const struct rest_request *request = exchange->request;
    const bool are_refused =
        request->status == 401 ||
        text_find_any_case(slice_from_string(request->refusal.code), codes) >= 0;
    return are_refused && credentials_doubt(exchange->call->store);
}

static enum status interpret(struct exchange *exchange, const struct io_http *http)
{
    struct bucket_call *call = exchange->call;
    struct rest_request *request = exchange->request;
    const int64_t status = request->status;
    if (status == -ECANCELED && fiber_is_cancelled(call->fiber))
        return STATUS_CANCELLED;
    if (status < 0 && status != -EMSGSIZE) {
        describe(call, request, "%s",
                 http->failure[0] != '\0' ? http->failure : errno_text(status));
        return status == -EKEYREJECTED || status == -ELIBACC ? STATUS_IO : STATUS_WOULD_WAIT;
    }
    if (status / 100 == 2 && status != 204 &&
        reply_length(request->reply_headers) > (int64_t)request->reply_body.size)
        return rest_malformed(call, request, "cut short");
    if ((status == 400 || status == 401 || status == 403) &&
        (correct_clock(exchange) || renew_credentials(exchange))) {
        (void)rest_unexpected(call, request);
        return STATUS_WOULD_WAIT;
    }
    if (status / 100 == 2 && request->contents != NULL)
        request->contents->size = request->reply_body.size;
    return request->judge(call, request);
}

static enum status prepare(struct bucket_call *call)
{
    const enum status status = credentials_ensure(call);
    if (fiber_is_cancelled(call->fiber))
        return STATUS_CANCELLED;
    if (call->generation != call->store->generation)
        return FAIL(&call->error, STATUS_IO, "the bucket's properties have just changed");
    if (status != STATUS_OK)
        call_note_trouble(call);
    return status;
}

static enum status try_once(struct exchange *exchange)
{
    struct bucket_call *call = exchange->call;
    struct rest_request *request = exchange->request;
    for (;;) {
        TRY(prepare(call));
        struct io_http http;
        send_request(exchange, &http);
        const bool needs_room = grow_room(exchange);
        const enum status status = needs_room ? STATUS_TOO_LARGE : interpret(exchange, &http);
        call_note_try(call, request->kind, status, exchange->body_size + http.body.size);
        if (!needs_room)
            return status;
    }
}

static enum status keep_trying(struct exchange *exchange)
{
    struct bucket_call *call = exchange->call;
    struct shard *shard = call->store->shard;
    int64_t deadline = shard->now + PATIENCE;
    for (int64_t delay = FIRST_DELAY;; delay = MIN(2 * delay, LONGEST_DELAY)) {
        TRY(enter_gate(call, deadline));
        const enum status status = try_once(exchange);
        leave_gate(call);
        if (status != STATUS_WOULD_WAIT)
            return status;
        /* What went slowly but well before its first failure deserves more tries too. */
        if (exchange->failure_count++ == 0)
            deadline = MAX(deadline, shard->now + PATIENCE - FIRST_STALL_TIMEOUT);
        const int64_t pause = random_between(&shard->random, delay / 2, delay);
        if (shard->now + pause >= deadline)
            return STATUS_IO;
        if (!fiber_sleep(call->fiber, pause))
            return STATUS_CANCELLED;
    }
}

enum status rest_perform(struct bucket_call *call, struct rest_request *request)
{
    struct exchange exchange = {call, request,
                                .room_size = MIN(request->expected_size, request->max_size)};
    if (request->body != NULL) {
        exchange.body_size = request->body->size;
        VECTOR_FOR_EACH (piece, &request->body->pieces)
            VECTOR_PUSH(&exchange.vectors,
                        (struct iovec){(void *)piece->bytes.data, piece->bytes.size});
    }
    const enum status status = keep_trying(&exchange);
    VECTOR_FREE(&exchange.vectors);
    return status;
}
