#include "src/tables/rest_client.h"

#include <errno.h>

#include "src/config/text.h"
#include "src/reactor/probe.h"
#include "src/tables/rest_replies.h"

#define PATIENCE (10 * SECOND)
#define FIRST_DELAY (25 * MILLISECOND)
#define LONGEST_DELAY SECOND
/* A catalog writes to the bucket before it answers. */
#define FIRST_STALL_TIMEOUT (5 * SECOND)
#define LATER_STALL_TIMEOUT (20 * SECOND)
#define TIMEOUT (60 * SECOND)
#define LEAST_ROOM (32 * KIB)
#define REFUSAL_ROOM (8 * KIB)
#define HEADERS_ROOM (4 * KIB)
#define RENEWAL_PAUSE (5 * SECOND)

#define SETTING(call, name) config_string((call)->config, PROPERTY_ICEBERG_REST_CATALOG_##name)

void catalog_request_free(struct catalog_request *request)
{
    json_decref(request->reply);
    request->reply = NULL;
}

static enum catalog_login login_of(const struct table_call *call)
{
    return (enum catalog_login)config_integer(call->config,
                                              PROPERTY_ICEBERG_REST_CATALOG_AUTHENTICATION_MODE);
}

/* One try. */
struct attempt {
    struct table_call *call;
    struct arena arena;
    const char *url;
    struct request_head head;
    struct slice token; /* that it carries */
    struct writer room;
    struct io_http http;
    int64_t status;
};

static void attempt_free(struct attempt *attempt)
{
    arena_free(&attempt->arena);
    writer_free(&attempt->room);
}

static void address(struct attempt *attempt, const char *method, const char *url,
                    const char *content_type)
{
    const struct url_parts parts = url_split(slice_from_string(url));
    attempt->url = url;
    attempt->head =
        (struct request_head){method, FORMAT(&attempt->arena, "%.*s", SLICE_PRINT(parts.path))};
    fields_add(&attempt->head.headers, "host",
               FORMAT(&attempt->arena, "%.*s", SLICE_PRINT(parts.host)));
    if (content_type != NULL)
        fields_add(&attempt->head.headers, "content-type", content_type);
}

static void send_request(struct attempt *attempt, struct slice body, size_t room, bool is_first)
{
    AUTO(writer_free) struct writer url = {0};
    AUTO(writer_free) struct writer headers = {0};
    write_format(&url, "%s%s", attempt->url, attempt->head.query.count > 0 ? "?" : "");
    fields_write_escaped(&url, &attempt->head.query);
    fields_add(&attempt->head.headers, "accept", "application/json");
    fields_write_headers(&headers, &attempt->head.headers);
    attempt->http = (struct io_http){
        .method = attempt->head.method,
        .url = (const char *)url.data,
        .headers = writer_slice(&headers),
        .trust_file = SETTING(attempt->call, TRUST_FILE),
        .stall_timeout = is_first ? FIRST_STALL_TIMEOUT : LATER_STALL_TIMEOUT,
        .timeout = TIMEOUT,
        .reply_headers = {arena_allocate(&attempt->arena, HEADERS_ROOM), HEADERS_ROOM},
        .body = {writer_extend(&attempt->room, room), room},
        .refusal = {arena_allocate(&attempt->arena, REFUSAL_ROOM), REFUSAL_ROOM},
    };
    const struct iovec vector = {(void *)body.data, body.size};
    attempt->status =
        fiber_io(attempt->call->fiber, (struct io_operation){.kind = IO_HTTP,
                                                             .vectors = &vector,
                                                             .vector_count = body.size > 0,
                                                             .http = &attempt->http});
}

static struct slice slice_of_room(struct io_room room)
{
    return slice_make(room.data, room.size);
}

/* A parser's message may quote the reply, which may hold credentials. */
static json_t *parse_reply(const struct attempt *attempt)
{
    return document_read(attempt->call->fiber, slice_of_room(attempt->http.body), NULL);
}

static enum status report(const struct attempt *attempt, enum status status, const char *cause)
{
    return FAIL(&attempt->call->error, status, "%.*s answers %s %s with %s",
                SLICE_PRINT(url_split(slice_from_string(attempt->url)).host), attempt->head.method,
                text_excerpt(slice_from_string(attempt->head.path)).text, cause);
}

static enum status meaning_of(int64_t status, bool is_catalogs)
{
    if (status == 408 || status == 429 || (status >= 500 && status != 501))
        return STATUS_WOULD_WAIT;
    if (status == 404 && is_catalogs)
        return STATUS_NOT_FOUND;
    if (status == 400 || status == 406 || status == 422)
        return STATUS_INVALID;
    return status == 409 ? STATUS_EXISTS : STATUS_IO;
}

/* Of anything but a 2xx. STATUS_WOULD_WAIT where it may pass. */
static enum status explain(struct attempt *attempt, bool is_login)
{
    struct table_call *call = attempt->call;
    const int64_t status = attempt->status;
    if (fiber_is_cancelled(call->fiber))
        return STATUS_CANCELLED;
    if (status < 0)
        return FAIL(&call->error,
                    status == -EKEYREJECTED || status == -ELIBACC ? STATUS_IO : STATUS_WOULD_WAIT,
                    "%.*s: %s", SLICE_PRINT(url_split(slice_from_string(attempt->url)).host),
                    attempt->http.failure[0] != '\0' ? attempt->http.failure : errno_text(status));
    /* The refusal of a login may quote it, in any form. */
    const bool wants_message = !is_login && status != 401 && status != 419 &&
                               !(status == 403 && login_of(call) == CATALOG_LOGIN_SIGV4);
    const struct slice secrets[] = {attempt->token,
                                    slice_from_string(SETTING(call, CLIENT_SECRET))};
    const struct catalog_refusal refusal = catalog_read_refusal(
        slice_of_room(attempt->http.refusal), wants_message, secrets, ARRAY_COUNT(secrets));
    const enum status meaning = meaning_of(status, refusal.is_catalogs);
    return report(attempt, is_login && meaning != STATUS_WOULD_WAIT ? STATUS_IO : meaning,
                  FORMAT(&attempt->arena, "HTTP %d%s%s", (int)status,
                         refusal.text[0] != '\0' ? " " : "", refusal.text));
}

static const char *endpoint_url(struct table_call *call, const char *path)
{
    struct slice endpoint = slice_from_string(SETTING(call, ENDPOINT));
    while (endpoint.size > 0 && endpoint.data[endpoint.size - 1] == '/')
        endpoint.size--;
    return FORMAT(&call->arena, "%.*s%s", SLICE_PRINT(endpoint), path);
}

static enum status fetch_token(struct table_call *call)
{
    struct rest_knowledge *known = &call->catalog->rest;
    const struct fields form = {
        {
            {"client_id", SETTING(call, CLIENT_ID)},
            {"client_secret", SETTING(call, CLIENT_SECRET)},
            {"grant_type", "client_credentials"},
            {"scope", SETTING(call, OAUTH2_SCOPE)},
        },
        4,
    };
    AUTO(writer_free) struct writer body = {0};
    AUTO(attempt_free) struct attempt attempt = {call};
    const int64_t start = call->tables->shard->now;
    fields_write_escaped(&body, &form);
    address(&attempt, "POST",
            SETTING(call, OAUTH2_SERVER_URI) ?: endpoint_url(call, "/v1/oauth/tokens"),
            "application/x-www-form-urlencoded");
    send_request(&attempt, writer_slice(&body), LEAST_ROOM, true);
    if (attempt.status / 100 != 2)
        return explain(&attempt, true);
    AUTO(json_drop) json_t *reply = parse_reply(&attempt);
    struct slice token;
    int64_t lifetime = 0;
    if (!catalog_read_token(reply, &token, &lifetime))
        return report(&attempt, STATUS_WOULD_WAIT, "no token");
    slice_free(&known->token);
    known->token = slice_clone(token);
    known->token_expiry = lifetime == TIME_NEVER ? TIME_NEVER : start + lifetime;
    known->token_renewal = lifetime == TIME_NEVER ? TIME_NEVER : start + lifetime / 4 * 3;
    return STATUS_OK;
}

/* The call that notices that it is due renews it, while others go on with the old one. */
static enum status ensure_token(struct table_call *call)
{
    struct rest_knowledge *known = &call->catalog->rest;
    const struct shard *shard = call->tables->shard;
    if (shard->now < known->token_renewal)
        return STATUS_OK;
    PROBE(shard, shard->now < known->token_expiry, "catalog's token is renewed in time");
    known->token_renewal = MIN(shard->now + RENEWAL_PAUSE, known->token_expiry);
    const enum status status = fetch_token(call);
    return status != STATUS_CANCELLED && shard->now < known->token_expiry ? STATUS_OK : status;
}

static enum status sign(struct attempt *attempt, struct slice body)
{
    struct table_call *call = attempt->call;
    TRY(objstore_sign(
        call->fiber, call->tables->store,
        (struct other_service){SETTING(call, AWS_SERVICE_NAME), SETTING(call, AWS_REGION)},
        &attempt->head, body, &attempt->arena, &call->error));
    VECTOR_FOR_EACH (header, &attempt->head.headers)
        if (strcmp(header->name, "x-amz-security-token") == 0)
            attempt->token = slice_from_string(header->value);
    return STATUS_OK;
}

static enum status log_in(struct attempt *attempt, struct slice body)
{
    struct table_call *call = attempt->call;
    switch (login_of(call)) {
    case CATALOG_LOGIN_NONE:
        return STATUS_OK;
    case CATALOG_LOGIN_SIGV4:
        return sign(attempt, body);
    case CATALOG_LOGIN_BEARER:
        attempt->token = slice_from_string(SETTING(call, TOKEN));
        break;
    case CATALOG_LOGIN_OAUTH2:
        TRY(ensure_token(call));
        attempt->token = arena_copy(&attempt->arena, call->catalog->rest.token);
        break;
    }
    sign_as_bearer(&attempt->head, attempt->token, &attempt->arena);
    return STATUS_OK;
}

/* Whether the next try may have a login other than the one that was refused. */
static bool doubt_login(const struct attempt *attempt)
{
    struct table_call *call = attempt->call;
    struct rest_knowledge *known = &call->catalog->rest;
    const bool is_refused = attempt->status == 401 || attempt->status == 419;
    if (login_of(call) == CATALOG_LOGIN_SIGV4)
        return (is_refused || attempt->status == 403) && credentials_doubt(call->tables->store);
    if (!is_refused || login_of(call) != CATALOG_LOGIN_OAUTH2)
        return false;
    PROBE(call->tables->shard, true, "catalog refuses a token");
    if (slice_equal(attempt->token, known->token))
        known->token_renewal = known->token_expiry = 0;
    return true;
}

/* What lasts over the tries of one request. */
struct exchange {
    struct table_call *call;
    struct catalog_request *request;
    const char *url;
    struct writer body;
    size_t room;
    size_t failure_count;
    bool has_doubted_login;
};

static enum status grow_room(struct exchange *exchange, const struct attempt *attempt)
{
    const size_t limit = exchange->call->size_limit;
    const int64_t length = reply_length(slice_of_room(attempt->http.reply_headers));
    if (exchange->room >= limit || length > (int64_t)limit)
        return FAIL(&exchange->call->error, STATUS_TOO_LARGE,
                    "the catalog's reply has more than %zu bytes", limit);
    exchange->room = MIN(MAX(4 * exchange->room, (size_t)MAX(length, 0)), limit);
    return report(attempt, STATUS_WOULD_WAIT, "a long reply");
}

static enum status try_once(struct exchange *exchange)
{
    struct catalog_request *request = exchange->request;
    AUTO(attempt_free) struct attempt attempt = {exchange->call};
    address(&attempt, request->method, exchange->url,
            request->body != NULL ? "application/json" : NULL);
    attempt.head.query = request->query;
    TRY(log_in(&attempt, writer_slice(&exchange->body)));
    send_request(&attempt, writer_slice(&exchange->body), exchange->room,
                 exchange->failure_count == 0 && !request->is_sent_once);
    request->status = attempt.status;
    request->reply_size = attempt.http.body.size;
    const bool is_read = strcmp(request->method, "GET") == 0;
    if (attempt.status == -EMSGSIZE)
        return is_read ? grow_room(exchange, &attempt) : STATUS_OK;
    if (attempt.status / 100 == 2) {
        request->reply = parse_reply(&attempt);
        return request->reply != NULL || !is_read ? STATUS_OK
                                                  : report(&attempt, STATUS_WOULD_WAIT, "no JSON");
    }
    const enum status status = explain(&attempt, false);
    if (status != STATUS_IO || !doubt_login(&attempt) || exchange->has_doubted_login)
        return status;
    exchange->has_doubted_login = true;
    return STATUS_WOULD_WAIT;
}

static enum status keep_trying(struct exchange *exchange)
{
    struct shard *shard = exchange->call->tables->shard;
    const int64_t deadline = shard->now + PATIENCE;
    for (int64_t delay = FIRST_DELAY;; delay = MIN(2 * delay, LONGEST_DELAY)) {
        const enum status status =
            fiber_is_cancelled(exchange->call->fiber) ? STATUS_CANCELLED : try_once(exchange);
        if (status != STATUS_WOULD_WAIT)
            return status;
        const int64_t pause = random_between(&shard->random, delay / 2, delay);
        const bool may_have_acted = exchange->request->status / 100 != 4;
        if ((exchange->request->is_sent_once && may_have_acted) ||
            (exchange->failure_count++ > 0 && shard->now + pause >= deadline))
            return STATUS_IO;
        (void)fiber_sleep(exchange->call->fiber, pause);
    }
}

static enum status perform(struct table_call *call, const char *url,
                           struct catalog_request *request)
{
    struct exchange exchange = {call, request, url,
                                .room = MIN(request->expected_size + LEAST_ROOM, call->size_limit)};
    catalog_request_free(request);
    if (request->body != NULL)
        document_write(call->fiber, request->body, &exchange.body);
    const enum status status = keep_trying(&exchange);
    writer_free(&exchange.body);
    return status;
}

enum status catalog_connect(struct table_call *call)
{
    struct rest_knowledge *known = &call->catalog->rest;
    if (!slice_is_null(known->root))
        return STATUS_OK;
    AUTO(catalog_request_free) struct catalog_request request = {"GET"};
    if (SETTING(call, WAREHOUSE) != NULL)
        fields_add(&request.query, "warehouse", SETTING(call, WAREHOUSE));
    const enum status status = perform(call, endpoint_url(call, "/v1/config"), &request);
    /* These two would be taken to be about a table. */
    TRY(status == STATUS_NOT_FOUND || status == STATUS_EXISTS ? STATUS_IO : status);
    AUTO(writer_free) struct writer root = {0};
    AUTO(writer_free) struct writer separator = {0};
    if (!catalog_read_config(request.reply, slice_from_string(SETTING(call, ENDPOINT)), &root,
                             &separator))
        return FAIL(&call->error, STATUS_UNSUPPORTED, "the catalog's /v1/config cannot be used");
    slice_free(&known->root);
    slice_free(&known->separator);
    known->root = slice_clone(writer_slice(&root));
    known->separator = slice_clone(writer_slice(&separator));
    return STATUS_OK;
}

enum status catalog_ask(struct table_call *call, struct catalog_request *request)
{
    struct rest_knowledge *known = &call->catalog->rest;
    TRY(catalog_connect(call));
    const enum status status =
        perform(call, FORMAT(&call->arena, "%s%s", known->root.data, request->path), request);
    /* It may come back with another prefix. */
    if (status == STATUS_IO || status == STATUS_NOT_FOUND)
        slice_free(&known->root);
    return status;
}
