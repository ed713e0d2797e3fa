#include "src/cli/remote/http.h"

#include <llhttp.h>
#include <stdio.h>

#include "src/cli/remote/login.h"
#include "src/cli/remote/stream.h"

enum {
    UNAVAILABLE = 503
};

static const struct {
    const char *name;
    const char *prefix; /* of its options */
} services[SERVICE_COUNT] = {
    [SERVICE_ADMIN] = {"admin API", "admin"},
    [SERVICE_REGISTRY] = {"schema registry", "registry"},
};

struct call {
    enum service service;
    const char *start_line;
    struct slice body;
    int64_t deadline;
};

static int add_to_body(llhttp_t *parser, const char *bytes, size_t size)
{
    write_bytes(&((struct http_reply *)parser->data)->body, slice_make(bytes, size));
    return HPE_OK;
}

static int end_reply(llhttp_t *parser)
{
    struct http_reply *reply = parser->data;
    reply->status = parser->status_code;
    reply->is_whole = true;
    return HPE_OK;
}

static enum status exchange(struct wire *wire, struct slice request, int64_t deadline,
                            struct http_reply *reply, struct error *error)
{
    static const llhttp_settings_t settings = {.on_body = add_to_body,
                                               .on_message_complete = end_reply};
    llhttp_t parser;
    llhttp_init(&parser, HTTP_RESPONSE, &settings);
    parser.data = reply;
    TRY(stream_send(wire, request, deadline, error));
    while (!reply->is_whole) {
        AUTO(writer_free) struct writer piece = {0};
        TRY(stream_receive(wire, &piece, 64 * KIB, deadline, error));
        if (llhttp_execute(&parser, (const char *)piece.data, piece.size) != HPE_OK)
            return FAIL(error, STATUS_INVALID, "its reply is not HTTP");
    }
    return STATUS_OK;
}

static void write_request(struct invocation *invocation, const struct call *call,
                          const struct endpoint *host, struct writer *request)
{
    write_format(request,
                 "%s HTTP/1.1\r\nHost: %s\r\nContent-Type: application/json\r\n"
                 "Content-Length: %zu\r\n",
                 call->start_line, endpoint_address(host).text, call->body.size);
    login_write_authorization(invocation, request);
    write_format(request, "\r\n");
    write_bytes(request, call->body);
}

/* Once a change has been sent, its outcome is unknown, and no other host is asked. */
static bool try_host(struct invocation *invocation, const struct call *call,
                     const struct endpoint *host, struct http_reply *reply, struct error *error)
{
    struct wire wire;
    const struct wire_tls *tls = stream_service_tls(invocation, call->service, host);
    if (wire_open(&wire, slice_from_string(host->host), host->port, tls, CONNECT_TIMEOUT, error) !=
        STATUS_OK)
        return false;
    AUTO(writer_free) struct writer request = {0};
    write_request(invocation, call, host, &request);
    const enum status status =
        exchange(&wire, writer_slice(&request), call->deadline, reply, error);
    wire_close(&wire);
    if (status == STATUS_OK)
        return true;
    if (status != STATUS_INVALID && tls == NULL && monotonic_now() < call->deadline)
        error_set(error, "it closed the connection; if it speaks TLS, set -X %s.tls.enabled=true",
                  services[call->service].prefix);
    error_prefix(error, "%s is no %s that works", endpoint_address(host).text,
                 services[call->service].name);
    if (strncmp(call->start_line, "GET", 3) != 0)
        give_up("%s", error->message);
    return false;
}

bool http_try_host(struct invocation *invocation, enum service service, const struct endpoint *host,
                   const char *start_line, struct http_reply *reply, struct error *error)
{
    const struct call call = {service, start_line,
                              .deadline = monotonic_now() + invocation->timeout};
    return try_host(invocation, &call, host, reply, error);
}

static const char *explain_refusal(struct invocation *invocation)
{
    const struct own_login login = find_login(invocation);
    if (login.method == LOGIN_NONE)
        return "asks for a login; " LOGIN_ADVICE;
    if (login.method == LOGIN_OAUTHBEARER)
        return "refuses the token, which may have expired; the broker's log has the cause";
    return (const char *)arena_format(&invocation->arena,
                                      "refuses the login of %s: the name or the password is wrong, "
                                      "or http_authentication lacks BASIC",
                                      login_describe(invocation, &login))
        .data;
}

const char *http_explain_refused_login(struct invocation *invocation, enum service service)
{
    const char *cause = explain_refusal(invocation);
    return (const char *)arena_format(&invocation->arena, "the %s %s", services[service].name,
                                      cause)
        .data;
}

struct start_line http_start_line(const char *method, const char *path_format, va_list arguments)
{
    struct start_line line;
    const size_t used = (size_t)snprintf(line.text, sizeof line.text, "%s ", method);
    const size_t room = sizeof line.text - used;
    if ((size_t)vsnprintf(line.text + used, room, path_format, arguments) >= room)
        give_up("a name is too long");
    return line;
}

static struct http_reply try_hosts(struct invocation *invocation, const struct call *call,
                                   const struct endpoint_vector *hosts)
{
    for (;; stream_pause()) {
        struct error error;
        bool some_answer = false;
        VECTOR_FOR_EACH (host, hosts) {
            struct http_reply reply = {0};
            const bool answers = try_host(invocation, call, host, &reply, &error);
            if (answers &&
                (reply.status != UNAVAILABLE || monotonic_now() + SECOND >= call->deadline))
                return reply;
            some_answer |= answers;
            writer_free(&reply.body);
        }
        if (!some_answer)
            give_up("%s; -X %s.hosts=HOST:PORT says where the %s is", error.message,
                    services[call->service].prefix, services[call->service].name);
    }
}

struct http_reply http_call(struct invocation *invocation, enum service service,
                            const char *start_line, json_t *body)
{
    AUTO(writer_free) struct writer text = {0};
    if (body != NULL)
        json_write(&text, body, JSON_COMPACT);
    return http_send(invocation, service, start_line, writer_slice(&text));
}

struct http_reply http_send(struct invocation *invocation, enum service service,
                            const char *start_line, struct slice body)
{
    struct endpoint_vector hosts = find_hosts(invocation, service);
    const struct call call = {service, start_line, body, monotonic_now() + invocation->timeout};
    const struct http_reply reply = try_hosts(invocation, &call, &hosts);
    VECTOR_FREE(&hosts);
    if (reply.status == HTTP_UNAUTHORIZED)
        give_up("%s", http_explain_refused_login(invocation, service));
    return reply;
}

const char *url_escape(struct invocation *invocation, struct slice text)
{
    AUTO(writer_free) struct writer escaped = {0};
    text_write_escaped(&escaped, text, "");
    return (const char *)arena_format(&invocation->arena, "%.*s",
                                      SLICE_PRINT(writer_slice(&escaped)))
        .data;
}
