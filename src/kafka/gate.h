/* The limits on a broker's Kafka connections, on shard 0. Destroy it a step after the last
 * connection has gone. */
#pragma once

#include "src/cluster/cluster.h"

struct gate;
struct gate_pass;

struct gate *gate_create(const struct cluster *cluster);
void gate_destroy(struct gate *gate);

/* Waits as long as the rate limit asks. Gives NULL, and logs why, when the connection is one too
 * many. */
struct gate_pass *gate_admit(struct fiber *fiber, struct gate *gate, const struct io_address *peer);
/* On any shard: the connection has gone. */
void gate_leave(struct shard *shard, struct gate_pass *pass);
