/* A client of the HTTP services, which all take the same login. */
#pragma once

#include <stdarg.h>

#include "src/cli/remote/invocation.h"

enum {
    HTTP_OK = 200,
    HTTP_UNAUTHORIZED = 401,
};

/* The caller frees the body. */
struct http_reply {
    int status;
    struct writer body;
    bool is_whole;
};

/* Such as "GET /path". It gives up on one that is too long, which cut short would name another. */
struct start_line {
    char text[4096];
};
__attribute__((format(printf, 2, 0))) struct start_line
http_start_line(const char *method, const char *path_format, va_list arguments);

/* Takes `body`, which may be NULL. It tries each host, and waits while they are unavailable. It
 * gives up if none answers, or if the login is refused. */
struct http_reply http_call(struct invocation *invocation, enum service service,
                            const char *start_line, json_t *body);
/* The same with any bytes as the body. */
struct http_reply http_send(struct invocation *invocation, enum service service,
                            const char *start_line, struct slice body);
/* Asks one host, once. False if it gave no reply. */
MUST_USE bool http_try_host(struct invocation *invocation, enum service service,
                            const struct endpoint *host, const char *start_line,
                            struct http_reply *reply, struct error *error);
const char *http_explain_refused_login(struct invocation *invocation, enum service service);
/* As a part of a path or a query. */
const char *url_escape(struct invocation *invocation, struct slice text);
