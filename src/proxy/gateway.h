/* The HTTP servers for applications, on shard 0: the schema registry's and the proxy's. */
#pragma once

#include "src/cluster/cluster.h"
#include "src/metrics/traffic.h"
#include "src/net/http_server.h"
#include "src/security/identity.h"

enum gateway_door {
    DOOR_REGISTRY,
    DOOR_PROXY,
    DOOR_COUNT,
};

struct gateway_services {
    struct cluster *cluster;
    struct logins *logins;
    struct audit *audit;
    struct registry *registry;
};

struct door_traffic {
    struct latencies requests;
    uint64_t client_errors;
    uint64_t server_errors;
};

struct gateway;

/* Listens, and answers 503 for now. `config` is the node's. After a failure, close it all the same.
 */
MUST_USE enum status gateway_create(struct fiber *fiber, const struct config *config,
                                    const struct tls_contexts *tls, struct gateway **gateway,
                                    struct error *error);
void gateway_offer(struct gateway *gateway, struct gateway_services services);
/* While the cluster still runs: takes no more requests, and has the consumers leave their groups,
 * for a bounded time. */
void gateway_withdraw(struct fiber *fiber, struct gateway *gateway);
/* After cluster_stop: waits for the requests that had begun. */
void gateway_drain(struct fiber *fiber, struct gateway *gateway);
/* Accepts NULL. */
void gateway_close(struct fiber *fiber, struct gateway *gateway);

/* Serves one of the registry's routes, by the request's path, to a caller whom another server has
 * admitted. It may wait. */
void gateway_ask_registry(struct fiber *fiber, struct gateway *gateway, const char *method,
                          struct http_request request, const struct identity *identity,
                          struct http_response *response);

const struct door_traffic *gateway_traffic(const struct gateway *gateway, enum gateway_door door);
/* Under the cluster's properties. One that names no method asks as soon as any Kafka listener does.
 */
bool gateway_asks_for_login(const struct endpoint *listener, const struct config *node,
                            const struct config *cluster);
/* Whether ACLs bind the callers of a listener that does, or does not, ask for a login. */
bool gateway_enforces(enum gateway_door door, bool has_login, const struct config *node,
                      const struct config *cluster);
