/* The admin HTTP API and the metrics, on shard 0. docs/admin-api.yaml describes the routes. */
#pragma once

#include "src/balancer/balancer.h"
#include "src/config/config.h"
#include "src/kafka/server.h"
#include "src/net/tls_context.h"

struct admin;

/* The arrays have one element for each shard. */
struct admin_services {
    struct services *const *shards;
    struct server *const *servers;
    const struct balancer *balancer;
    const char *data_directory;
    const struct tls_contexts *tls;
    struct gateway *gateway;
};

/* Listens on every address, such as those of PROPERTY_ADMIN, and logs them. On failure nothing is
 * left open, and the error names the cause and the cure. */
MUST_USE enum status admin_create(struct fiber *fiber, struct endpoints listeners,
                                  const struct tls_contexts *tls, struct admin **admin,
                                  struct error *error);
/* The node is ready. Until then, and after admin_withdraw, every route answers 503. */
void admin_offer(struct admin *admin, struct admin_services services);
void admin_withdraw(struct admin *admin);
/* After that and cluster_stop: waits for the requests that had begun. */
void admin_drain(struct fiber *fiber, struct admin *admin);
/* Closes its connections, then frees it. Accepts NULL. */
void admin_close(struct fiber *fiber, struct admin *admin);
