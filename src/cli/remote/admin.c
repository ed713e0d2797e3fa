#include "src/cli/remote/admin.h"

#include <stdio.h>

static json_t *take_reply(struct http_reply reply)
{
    json_t *value = json_loadb((const char *)reply.body.data, reply.body.size, 0, NULL);
    const char *message = json_string_value(json_object_get(value, "message"));
    if (reply.status != HTTP_OK && message != NULL)
        give_up("%s", message);
    if (reply.status != HTTP_OK || (value == NULL && reply.body.size > 0))
        give_up("the admin API answered with the status %d, and not with JSON", reply.status);
    writer_free(&reply.body);
    return value;
}

json_t *admin_call(struct invocation *invocation, const char *method, json_t *body,
                   const char *path_format, ...)
{
    va_list arguments;
    va_start(arguments, path_format);
    const struct start_line line = http_start_line(method, path_format, arguments);
    va_end(arguments);
    return take_reply(http_call(invocation, SERVICE_ADMIN, line.text, body));
}

void admin_post_bytes(struct invocation *invocation, const char *path, struct slice body)
{
    const struct slice line = arena_format(&invocation->arena, "POST %s", path);
    json_decref(take_reply(http_send(invocation, SERVICE_ADMIN, (const char *)line.data, body)));
}

enum status admin_fetch(struct invocation *invocation, const struct endpoint *host,
                        const char *path, struct writer *body, struct error *error)
{
    char line[2048];
    (void)snprintf(line, sizeof line, "GET %s", path);
    struct http_reply reply = {0};
    const bool answers = http_try_host(invocation, SERVICE_ADMIN, host, line, &reply, error);
    write_bytes(body, writer_slice(&reply.body));
    writer_free(&reply.body);
    if (!answers || reply.status == HTTP_OK)
        return answers ? STATUS_OK : STATUS_IO;
    if (reply.status == HTTP_UNAUTHORIZED)
        return FAIL(error, STATUS_CANCELLED, "%s",
                    http_explain_refused_login(invocation, SERVICE_ADMIN));
    json_t *refusal = json_loadb((const char *)body->data, body->size, 0, NULL);
    const char *message = json_string_value(json_object_get(refusal, "message"));
    error_set(error, "%s answers %s with the status %d: %s", endpoint_address(host).text, path,
              reply.status, message != NULL ? message : text_excerpt(writer_slice(body)).text);
    json_decref(refusal);
    return STATUS_INVALID;
}
