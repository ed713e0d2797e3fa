/* The brokers of a run, each on a machine of its own, and an operator who restarts them.
 * Everything here is called from outside every process. */
#pragma once

#include "sim/clients/workload.h"
#include "src/node/node.h"

struct simulated_node {
    struct nodes *nodes;
    struct sim_machine *machine;
    struct config *config;
    struct node *broker; /* NULL while no process runs */
    bool is_stopping;    /* it was asked to */
    bool was_ready;
    bool is_disk_full;
    bool may_fail_for_space;
    uint64_t errors_at_start; /* that the disk had injected as the process began */
};

struct nodes {
    struct model *model;
    struct simulated_node items[NODES_MAX];
    size_t count;
    bool stays_down;
    /* Told of each start. */
    void (*started)(void *context, struct simulated_node *node);
    void *context;
};

/* Draws the cluster's shape and settings, and starts it. Set `model` and `started` first. */
void nodes_start(struct nodes *nodes);
void nodes_free(struct nodes *nodes);
/* After each event: checks memory, and sees to nodes that have stopped. */
void nodes_watch(struct nodes *nodes);
/* Every node is ready, or with `stays_down`, none runs. */
bool nodes_are_settled(const struct nodes *nodes);

/* Each does nothing to a node that is down. The node starts again a little later. */
void node_crash(struct simulated_node *node, bool power_loss);
void node_ask_to_stop(struct simulated_node *node);
