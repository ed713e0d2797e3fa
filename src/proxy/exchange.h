/* One request to the registry or the proxy, as its handler sees it. It runs in a fiber on shard 0.
 */
#pragma once

#include "src/audit/audit.h"
#include "src/base/json.h"
#include "src/client/relay.h"
#include "src/net/http_server.h"
#include "src/proxy/gateway.h"
#include "src/schema/registry.h"
#include "src/security/authorizer.h"

/* What a route's caller needs, beside a login where the listener asks for one. */
enum route_guard {
    GUARD_UNDECLARED,
    GUARD_PUBLIC, /* not even that */
    GUARD_LOGIN,
    GUARD_SUBJECT, /* the route's operation, on the subject in its path */
    GUARD_REGISTRY,
    /* Its handler shows only subjects on which the caller has that operation. */
    GUARD_EACH_SUBJECT,
    GUARD_CLUSTER,
    /* It makes Kafka requests in the caller's name, which need what those need. */
    GUARD_RELAYED,
};

struct exchange;
struct proxy_consumer;

/* A node with a route that lacks its guard does not start. */
struct gateway_route {
    const char *method;
    const char *path;
    void (*serve)(struct exchange *exchange);
    enum route_guard guard;
    enum acl_operation operation;
    const char *name; /* for the audit log */
    void (*serve_consumer)(struct exchange *exchange, struct proxy_consumer *consumer);
};

struct gateway_routes {
    const struct gateway_route *items;
    size_t count;
};

extern const struct gateway_routes schema_routes;
extern const struct gateway_routes subject_routes;
extern const struct gateway_routes setting_routes;
extern const struct gateway_routes subject_acl_routes;
extern const struct gateway_routes topic_routes;
extern const struct gateway_routes consumer_routes;

struct exchange {
    struct fiber *fiber;
    const struct gateway_services *services;
    enum gateway_door door;
    const struct gateway_route *route;
    const struct http_request *request;
    const struct slice *parameters; /* the route's own, not decoded */
    struct http_response *response;
    struct arena arena;
    json_t *body; /* NULL until exchange_read_body */

    const struct identity *admitted; /* by another server, or NULL */
    struct relay_caller caller;      /* which owns its identity here */
    bool is_enforced;                /* ACLs bind it on subjects */
    struct grants grants;
    struct audit_tally tally;

    /* For the registry. */
    struct slice context;
    struct slice subject; /* as it is stored; the context's own where the path has none */
    bool wants_deleted;
    bool wants_only_deleted;
    struct registry_errand errand;

    /* For the proxy. */
    struct consumers *consumers;
};

/* Returns false, as every function below does once it has refused. The first three digits of `code`
 * are the status. */
PRINTF_LIKE(3) bool exchange_refuse(struct exchange *exchange, int code, const char *format, ...);
/* With the error of the exchange's errand. */
void exchange_refuse_as_errand(struct exchange *exchange);

static inline bool exchange_expect(struct exchange *exchange, bool is_done)
{
    if (!is_done)
        exchange_refuse_as_errand(exchange);
    return is_done;
}

void response_describe_error(struct http_response *response, int code, struct slice message);
/* Takes the value. */
void exchange_reply(struct exchange *exchange, json_t *value);
void exchange_reply_nothing(struct exchange *exchange);

/* An empty body counts as an empty object. `flags` are jansson's. */
MUST_USE bool exchange_read_body(struct exchange *exchange, json_type type, size_t flags);
struct slice exchange_parameter(struct exchange *exchange, size_t number);
/* Null when the query lacks it. `skipped` earlier ones of that name are passed over. */
struct slice exchange_query_again(struct exchange *exchange, const char *name, size_t skipped);

static inline struct slice exchange_query(struct exchange *exchange, const char *name)
{
    return exchange_query_again(exchange, name, 0);
}

bool exchange_flag(struct exchange *exchange, const char *name);
/* Leaves `number` as it is when the query lacks it. */
MUST_USE bool exchange_number(struct exchange *exchange, const char *name, int64_t *number);

/* guard.c */
/* Logs the caller in, and checks the route's guard. */
MUST_USE bool exchange_admit(struct exchange *exchange);
/* An empty name stands for the registry. The first tells nobody; the second tells the audit log,
 * and refuses the exchange. */
bool exchange_holds(const struct exchange *exchange, enum acl_operation operation,
                    struct slice subject);
MUST_USE bool exchange_authorize(struct exchange *exchange, enum acl_operation operation,
                                 struct slice subject);
