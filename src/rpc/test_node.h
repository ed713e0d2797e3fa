/* Nodes on simulated machines that run nothing but their rpc, and keep count of what it does. */
#pragma once

#include "sim/machine/network.h"
#include "src/rpc/greeting.h"
#include "src/rpc/rpc.h"

enum {
    TEST_PORT = 33145,
    TEST_SHARDS_MAX = 3,
};

struct test_shard {
    struct test_node *node;
    struct rpc_receiver receiver;
    struct rpc_observer observer;
    uint64_t changes;
    uint64_t sent_count;
};

struct test_node {
    struct sim_machine *machine;
    struct rpc_node settings;
    struct test_node *other;
    struct rpc *rpcs[TEST_SHARDS_MAX];
    struct test_shard shards[TEST_SHARDS_MAX];
    struct fiber_scope scope;
    int listener;
    struct shard_health health;
    bool is_expelled;
    struct error greeting_error; /* of the last connection that did not greet properly */

    /* By the sender's shard. A message that comes out of order, or changed, ends the program. */
    uint64_t last_numbers[TEST_SHARDS_MAX];
    uint64_t received_count;
};

struct test_pair {
    struct sim_world *world;
    struct test_node a;
    struct test_node b;
};

/* Neither is started. Only `a` is told of the other. */
struct test_pair *pair_create(uint64_t seed, uint32_t a_shard_count, uint32_t b_shard_count);
/* Stops those that run, and requires that they leave nothing behind. */
void pair_destroy(struct test_pair *pair);
void node_start(struct test_node *node);
/* From each of its shards, `count` numbered messages with `size` further bytes each. */
void node_send(struct test_node *node, unsigned count, size_t size);
/* The other node, as one of its shards sees it. NULL when it has not heard of it. */
const struct peer *node_peer(const struct test_node *node, uint32_t shard);
uint32_t node_shard_count(const struct test_node *node);
