/* One broker, assembled on a reactor. The daemon and the simulator both start here.
 *
 * The driver creates the reactor and the node, runs turns on every shard until the node has
 * stopped, and then destroys the node and the reactor. The node is created and destroyed while no
 * shard is running, with shard 0's allocator current. */
#pragma once

#include "src/base/version.h"
#include "src/config/config.h"
#include "src/reactor/shard.h"

enum node_state {
    NODE_STARTING,
    NODE_READY,
    NODE_STOPPING,
    /* No operation, timer or message is outstanding on any shard. */
    NODE_STOPPED,
};

struct cluster;
struct node;

/* Starts in shard 0's first turn. `config` stays unchanged until the node is destroyed. Outside
 * tests of upgrades, `feature_version` is WEIR_FEATURE_VERSION. */
struct node *node_create(struct reactor *reactor, const struct config *config,
                         uint32_t feature_version);
void node_destroy(struct node *node);

/* The rest is for shard 0, during or between its turns. The state changes only during a turn. */

/* Asks for a clean stop. Run a turn afterwards. */
void node_stop(struct node *node);
enum node_state node_state(const struct node *node);
/* For a driver that runs every shard on one thread, to inspect. NULL while the node has none. */
const struct cluster *node_cluster(const struct node *node, uint32_t shard);
/* True only on the controller's leader. */
bool node_balancer_is_at_rest(const struct node *node);
/* Why a stopped node could not start or go on, as one line with cause and cure; NULL otherwise. */
const char *node_failure(const struct node *node);
