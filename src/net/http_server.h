/* A small HTTP/1.1 server with a route table, on one shard.
 *
 * Each connection has a fiber, which is affordable because they are few. A request that is
 * malformed, too large or too slow ends only its own connection. */
#pragma once

#include "src/base/arena.h"
#include "src/net/listener.h"
#include "src/net/tls_context.h"

enum {
    HTTP_PARAMETERS_MAX = 4
};

/* Its slices last until the handler returns. */
struct http_request {
    const struct http_route *route;
    struct slice parameters[HTTP_PARAMETERS_MAX]; /* not decoded; null beyond the route's own */
    struct slice path;                            /* as sent, not decoded */
    struct slice query;                           /* after the '?' */
    struct slice body;
    /* Each is empty without that header. */
    struct slice authorization;
    struct slice user_agent;
    struct slice content_type;
    struct slice accept;
    struct slice host;
    struct slice other_headers; /* for http_header */
    const struct io_address *peer;
    const struct endpoint *listener;
    size_t connection_count; /* of its server, this one included */
    bool is_encrypted;
    bool is_head; /* the response's body will not be sent */
    /* The body is outgrowing stranger_body_bytes_max. A handler that sets `trusts_client` is called
     * again with all of it. Otherwise its response is sent, and ends the connection. */
    bool is_incomplete;
};

struct http_response {
    int status; /* starts as 200 */
    const char *content_type;
    const char *challenges; /* whole WWW-Authenticate lines for a 401, or NULL */
    struct writer headers;  /* further whole lines */
    struct writer body;
    bool trusts_client; /* it is no stranger, for this request and the wait for its next */
};

/* A part of its path in braces takes any text as a parameter, and {...} all the rest of the path.
 * The first route that fits counts. A GET route also answers HEAD. The handler may wait; closing
 * the server cancels its fiber. */
struct http_route {
    const char *method;
    const char *path;
    void (*handle)(struct fiber *fiber, void *context, const struct http_request *request,
                   struct http_response *response);
    const void *detail; /* for the handler */
};

struct http_options {
    const struct http_route *routes; /* outlives the server */
    size_t route_count;
    void *context;
    /* Writes the body for a refusal of the server's own, such as 404. `status` is already set. */
    void (*describe_error)(struct http_response *response, const char *message);

    /* With this many open, a new connection displaces the one that has waited longest for its
     * client. */
    size_t connections_max;
    size_t header_bytes_max;
    size_t body_bytes_max;
    /* One path may have a bound of its own. NULL for none. */
    const char *roomy_path;
    size_t roomy_body_bytes_max;
    /* Bounds the wait for a whole request, a handshake included, and for a whole response to be
     * taken. */
    int64_t idle_timeout;
    /* Has the listeners that speak TLS, and outlives the server. May be NULL. */
    const struct tls_contexts *tls;
    /* Tighter bounds for a client that no handler trusts yet; 0 for none. */
    size_t stranger_body_bytes_max;
    int64_t stranger_timeout;
    /* Of all bodies beyond a stranger's; 0 for no bound. One that does not fit waits, unless it is
     * alone. */
    size_t all_bodies_bytes_max;
    bool ignores_last_slash;
};

struct http_server;

/* Decodes the percent escapes of a parameter, or of a value in a query. */
struct slice http_unescape(struct arena *arena, struct slice text);

/* The first of that name, in any case, that has no member of its own. Null when there is none. */
struct slice http_header(const struct http_request *request, const char *name);
/* Whether the request's path is the route's. It sets the request's route and parameters. */
bool http_route_fits(const struct http_route *route, struct http_request *request);

struct http_server *http_server_create(struct shard *shard, const struct http_options *options);
/* May be called for several addresses. `endpoint` outlives the server. See listener_open for
 * `flag`. */
MUST_USE enum status http_server_listen(struct fiber *fiber, struct http_server *server,
                                        const struct endpoint *endpoint, const char *flag,
                                        struct io_address *bound, struct error *error);
/* Closes its listeners and connections, then frees it. */
void http_server_close(struct fiber *fiber, struct http_server *server);
