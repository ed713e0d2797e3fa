/* The Kafka server of one shard: its connections, and the requests that they carry. */
#pragma once

#include "src/kafka/gate.h"
#include "src/kafka/request.h"
#include "src/metrics/traffic.h"

struct server;

/* `services` outlives the server. */
struct server *server_create(const struct services *services);
/* Called on any shard. Hands an accepted socket to `server`'s. `listener` outlives the server. */
void server_hand_over(struct shard *shard, struct server *server, int handle,
                      const struct io_address *peer, const char *listener, struct gate_pass *pass);
struct traffic server_traffic(const struct server *server);
/* Closes every connection. Requests that have begun go on. */
void server_stop(struct server *server);
/* After every shard's services have stopped: waits for those requests, then frees the server. */
void server_destroy(struct fiber *fiber, struct server *server);
