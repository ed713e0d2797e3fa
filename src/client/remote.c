#include "src/client/remote.h"

#include <errno.h>

#include "src/base/version.h"
#include "src/config/endpoint.h"
#include "src/config/text.h"
#include "src/net/tls_engine.h"
#include "src/security/job.h"
#include "src/security/sasl_client.h"

#define STALL_TIMEOUT (8 * SECOND)

enum {
    FIRST_RECEIVE_SIZE = 16 << 10,
    VERSIONS_VERSION = 3,
};

struct awaited {
    struct io_operation operation;
    struct condition ended;
    bool is_done;
};

static void on_done(struct io_operation *operation)
{
    struct awaited *awaited = CONTAINER_OF(operation, struct awaited, operation);
    awaited->is_done = true;
    condition_broadcast(&awaited->ended);
}

static int64_t await_io(struct fiber *fiber, struct channel *channel, struct io_operation operation,
                        int64_t patience)
{
    struct shard *shard = fiber_shard(fiber);
    if (fiber_is_cancelled(fiber))
        return -ECANCELED;
    const int64_t deadline = shard->now + patience;
    struct awaited awaited = {operation};
    awaited.operation.done = on_done;
    channel_submit(shard, channel, &awaited.operation);
    while (!awaited.is_done && !fiber_is_cancelled(fiber) && shard->now < deadline)
        condition_wait_until(fiber, &awaited.ended, deadline);
    if (!awaited.is_done)
        channel_cancel(shard, channel, &awaited.operation);
    while (!awaited.is_done)
        condition_wait(fiber, &awaited.ended);
    const int64_t result = awaited.operation.result;
    return result == -ECANCELED && !fiber_is_cancelled(fiber) ? -ETIMEDOUT : result;
}

static enum status explain(const struct remote *remote, int64_t result, struct error *error)
{
    if (result == -ECANCELED)
        return FAIL(error, STATUS_CANCELLED, "the request was given up");
    if (channel_failure(&remote->channel) != NULL)
        return FAIL(error, STATUS_INVALID, "TLS failed: %s", channel_failure(&remote->channel));
    if (result == -ETIMEDOUT)
        return FAIL(error, STATUS_WOULD_WAIT, "it does not answer");
    return FAIL(error, STATUS_IO, "it closed the connection%s",
                remote->offered.count == 0 && remote->tls == NULL ? ", and may want TLS"
                : remote->options->method == LOGIN_NONE           ? ", and may want a login"
                                                                  : "");
}

static enum status send_all(struct fiber *fiber, struct remote *remote, struct slice bytes,
                            struct error *error)
{
    while (bytes.size > 0) {
        const struct iovec vector = {(void *)bytes.data, bytes.size};
        const int64_t result =
            await_io(fiber, &remote->channel,
                     (struct io_operation){IO_SEND, .vectors = &vector, .vector_count = 1},
                     remote->patience);
        if (result <= 0)
            return explain(remote, result, error);
        bytes = slice_make(bytes.data + result, bytes.size - (size_t)result);
    }
    return STATUS_OK;
}

static enum status find_frame_size(const struct shard *shard, const struct remote *remote,
                                   struct slice begun, size_t *size, struct error *error)
{
    const size_t limit = shard_memory_budget(shard) / 8;
    *size = PROTOCOL_SIZE_PREFIX + (size_t)load_be32(begun.data);
    if (remote->offered.count == 0 && (tls_is_spoken(begun) || *size > limit))
        return FAIL(error, STATUS_INVALID, "it %s",
                    tls_is_spoken(begun) ? "wants TLS" : "does not speak Kafka's protocol");
    return *size <= limit
               ? STATUS_OK
               : FAIL(error, STATUS_TOO_LARGE,
                      "its reply has %zu bytes, and this node's --memory allows %zu", *size, limit);
}

/* Only one reply is ever on its way, so whatever comes belongs to it. */
static enum status receive_frame(struct fiber *fiber, struct remote *remote, int64_t wait,
                                 struct writer *frame, struct error *error)
{
    frame->size = 0;
    for (size_t size = SIZE_MAX; frame->size < size;) {
        const size_t missing = size == SIZE_MAX ? FIRST_RECEIVE_SIZE : size - frame->size;
        const struct iovec vector = {writer_extend(frame, missing), missing};
        frame->size -= missing;
        const int64_t result =
            await_io(fiber, &remote->channel,
                     (struct io_operation){IO_RECEIVE, .vectors = &vector, .vector_count = 1},
                     remote->patience + (frame->size == 0 ? wait : 0));
        if (result <= 0)
            return explain(remote, result, error);
        frame->size += (size_t)result;
        if (size == SIZE_MAX && frame->size >= PROTOCOL_SIZE_PREFIX)
            TRY(find_frame_size(fiber_shard(fiber), remote, writer_slice(frame), &size, error));
    }
    return STATUS_OK;
}

static enum status decode(const struct shard *shard, const struct remote *remote,
                          const struct exchange *exchange, int16_t version, struct slice frame,
                          struct error *error)
{
    const struct protocol_api *api = protocol_api_find(exchange->key);
    const struct protocol_memory memory = {
        exchange->arena,
        exchange->arena->used + MIN(MIB + 32 * frame.size, shard_memory_budget(shard) / 4)};
    int32_t correlation_id = 0;
    struct slice body;
    frame = slice_make(frame.data + PROTOCOL_SIZE_PREFIX, frame.size - PROTOCOL_SIZE_PREFIX);
    TRY(protocol_decode_response_header(api, version, frame, &correlation_id, &body, error));
    if (correlation_id != remote->correlation_id)
        return FAIL(error, STATUS_INVALID, "it answers another request than was made");
    if (exchange->key == API_API_VERSIONS && body.size >= 2 &&
        load_be16(body.data) == KAFKA_UNSUPPORTED_VERSION)
        return FAIL(error, STATUS_UNSUPPORTED, "it is too old");
    return protocol_decode(api->response, exchange->response, version, body, memory, error);
}

static enum status converse(struct fiber *fiber, struct remote *remote,
                            const struct exchange *exchange, int16_t version, struct error *error)
{
    AUTO(chain_free) struct chain request = {0};
    AUTO(writer_free) struct writer own_frame = {0};
    struct writer *frame = exchange->frame != NULL ? exchange->frame : &own_frame;
    remote->correlation_id = remote->correlation_id % INT32_MAX + 1;
    protocol_frame_request(protocol_api_find(exchange->key), version, remote->correlation_id,
                           remote->options->client_id, exchange->request, &request);
    TRY(send_all(fiber, remote, chain_flatten(&request), error));
    TRY(receive_frame(fiber, remote, exchange->wait, frame, error));
    return decode(fiber_shard(fiber), remote, exchange, version,
                  frame == &own_frame ? arena_copy(exchange->arena, writer_slice(frame))
                                      : writer_slice(frame),
                  error);
}

/* -1 when there is none. */
static int16_t common_version(const struct remote *remote, enum api_key key, int16_t min_version,
                              int16_t max_version)
{
    VECTOR_FOR_EACH (api, &remote->offered)
        if (api->api_key == (int16_t)key && api->max_version >= min_version &&
            api->min_version <= max_version)
            return (int16_t)MIN(api->max_version, max_version);
    return -1;
}

bool remote_offers(const struct remote *remote, enum api_key key, int16_t min_version)
{
    return common_version(remote, key, min_version, INT16_MAX) >= 0;
}

static enum status ask_open(struct fiber *fiber, struct remote *remote, struct exchange exchange,
                            struct error *error)
{
    const int16_t version =
        common_version(remote, exchange.key, exchange.min_version, exchange.max_version);
    if (version < 0)
        return FAIL(error, STATUS_UNSUPPORTED, "it offers no %s of versions %d to %d",
                    protocol_api_find(exchange.key)->name, exchange.min_version,
                    exchange.max_version);
    return converse(fiber, remote, &exchange, version, error);
}

static enum status learn_versions(struct fiber *fiber, struct remote *remote, struct arena *arena,
                                  struct error *error)
{
    struct api_versions_request request = api_versions_request_defaults;
    struct api_versions_response response;
    request.client_software_name = remote->options->software;
    request.client_software_version = SLICE_LITERAL(WEIR_VERSION);
    const struct exchange exchange = {API_API_VERSIONS, 0, 0, &request, &response, arena};
    TRY(converse(fiber, remote, &exchange, VERSIONS_VERSION, error));
    VECTOR_FOR_EACH (api, &response.api_keys)
        VECTOR_PUSH(&remote->offered, *api);
    return STATUS_OK;
}

static void run_on_worker(void *fiber, void (*job)(void *argument), void *argument)
{
    job_run(fiber, job, argument);
}

static enum status choose_mechanism(struct fiber *fiber, struct remote *remote, struct arena *arena,
                                    struct error *error)
{
    const char *name = login_method_name(remote->options->method);
    const struct sasl_handshake_request request = {slice_from_string(name)};
    struct sasl_handshake_response response;
    TRY(ask_open(fiber, remote,
                 (struct exchange){API_SASL_HANDSHAKE, 1, 1, &request, &response, arena}, error));
    return response.error_code == KAFKA_NONE
               ? STATUS_OK
               : FAIL(error, STATUS_INVALID, "it takes no login by %s: %s", name,
                      kafka_error_name(response.error_code));
}

static enum status log_in(struct fiber *fiber, struct remote *remote, struct arena *arena,
                          struct error *error)
{
    const struct remote_options *options = remote->options;
    struct shard *shard = fiber_shard(fiber);
    TRY(choose_mechanism(fiber, remote, arena, error));
    struct sasl_client client = {options->method, options->user, options->password,
                                 .run = run_on_worker, .context = fiber};
    shard->io->methods->entropy(shard->io, client.entropy, sizeof client.entropy);
    for (struct sasl_authenticate_response response = {0};;) {
        AUTO(writer_free) struct writer message = {0};
        TRY(sasl_client_step(&client, response.auth_bytes, &message, error));
        if (client.is_done)
            return STATUS_OK;
        const struct sasl_authenticate_request request = {writer_slice(&message)};
        TRY(ask_open(fiber, remote,
                     (struct exchange){API_SASL_AUTHENTICATE, 1, 2, &request, &response, arena},
                     error));
        if (response.error_code != KAFKA_NONE)
            return FAIL(error, STATUS_INVALID, "it refuses the login of %s: %s",
                        text_excerpt(options->user).text,
                        text_excerpt(text_split(&response.error_message, '.')).text);
        if (response.session_lifetime_ms > 0)
            remote->login_lasts_until =
                shard->now + MIN(response.session_lifetime_ms, INT32_MAX) * MILLISECOND / 4 * 3;
    }
}

static enum status dial(struct fiber *fiber, struct remote *remote, struct error *error)
{
    const struct remote_options *options = remote->options;
    struct io_address address = {0};
    const int64_t resolved =
        fiber_io(fiber, (struct io_operation){IO_RESOLVE, .path = remote->address.host,
                                              .address = &address});
    if (resolved < 0)
        return FAIL(error, STATUS_NOT_FOUND, "its name cannot be resolved");
    address.port = remote->address.port;
    if (options->tls.enabled)
        TRY(tls_client_create(fiber, &options->tls, remote->address.host, &remote->tls, error));
    const int64_t handle =
        await_io(fiber, &(struct channel){0},
                 (struct io_operation){IO_CONNECT, .address = &address}, options->connect_timeout);
    if (handle < 0)
        return FAIL(error, STATUS_NOT_FOUND, "cannot connect: %s", errno_text(handle));
    remote->channel = channel_connect((int)handle, remote->tls);
    remote->is_open = true;
    remote->open_count++;
    return STATUS_OK;
}

static enum status open_anew(struct fiber *fiber, struct remote *remote, int64_t greeting_timeout,
                             struct error *error)
{
    AUTO(arena_free) struct arena arena = {0};
    remote_close(fiber, remote);
    remote->login_lasts_until = TIME_NEVER;
    TRY(dial(fiber, remote, error));
    remote->patience = greeting_timeout;
    TRY(learn_versions(fiber, remote, &arena, error));
    remote->patience = STALL_TIMEOUT;
    return remote->options->method != LOGIN_NONE ? log_in(fiber, remote, &arena, error) : STATUS_OK;
}

static enum status settle(struct fiber *fiber, struct remote *remote, enum status status,
                          struct error *error)
{
    if (status == STATUS_OK)
        return STATUS_OK;
    error_prefix(error, "%s", endpoint_address(&remote->address).text);
    remote_close(fiber, remote);
    return status == STATUS_UNSUPPORTED ? status : STATUS_IO;
}

static bool is_usable(const struct shard *shard, const struct remote *remote)
{
    return remote->is_open && shard->now < remote->login_lasts_until;
}

enum status remote_open(struct fiber *fiber, struct remote *remote, struct error *error)
{
    return is_usable(fiber_shard(fiber), remote)
               ? STATUS_OK
               : settle(fiber, remote, open_anew(fiber, remote, STALL_TIMEOUT, error), error);
}

enum status remote_open_in_haste(struct fiber *fiber, struct remote *remote, struct error *error)
{
    if (is_usable(fiber_shard(fiber), remote))
        return STATUS_OK;
    const enum status status = open_anew(fiber, remote, remote->options->connect_timeout, error);
    const bool is_silent = status == STATUS_WOULD_WAIT && remote->offered.count == 0;
    const enum status settled = settle(fiber, remote, status, error);
    return is_silent ? STATUS_WOULD_WAIT : settled;
}

enum status remote_ask(struct fiber *fiber, struct remote *remote, struct exchange exchange,
                       struct error *error)
{
    if (is_usable(fiber_shard(fiber), remote)) {
        const enum status status = ask_open(fiber, remote, exchange, error);
        /* Brokers close idle connections. */
        if (status != STATUS_IO || exchange.wait > 0)
            return settle(fiber, remote, status, error);
    }
    TRY(settle(fiber, remote, open_anew(fiber, remote, STALL_TIMEOUT, error), error));
    return settle(fiber, remote, ask_open(fiber, remote, exchange, error), error);
}

void remote_close(struct fiber *fiber, struct remote *remote)
{
    if (remote->is_open)
        channel_close(fiber, &remote->channel);
    remote->is_open = false;
    tls_client_destroy(fiber_shard(fiber), remote->tls);
    remote->tls = NULL;
    VECTOR_FREE(&remote->offered);
}
