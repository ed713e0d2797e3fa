/* The brokers of a run, each on a machine of its own, and an operator who restarts them.
 * Everything here is called from outside every process. */
#pragma once

#include "sim/checkers/archives.h"
#include "sim/settings.h"
#include "src/node/node.h"

struct simulated_node {
    struct nodes *nodes;
    int32_t number;
    struct sim_machine *machine;
    struct config *config;
    struct node *broker;      /* NULL while no process runs */
    bool has_started;         /* ever */
    uint32_t feature_version; /* of the build that it runs */
    bool needs_newer_build;
    bool start_is_due;
    bool stays_down;
    bool is_stopping; /* it was asked to */
    bool was_ready;
    bool is_disk_full;
    bool stays_full;
    bool may_fail_for_space;
    uint64_t errors_at_start; /* that the disk had injected as the process began */
    bool was_wiped;
    /* Its data is beyond repair, and it has yet to come back with a new directory. */
    struct uuid ruined_directory;
};

struct nodes {
    struct model *model;
    struct consensus consensus;
    struct archives *archives; /* NULL without a bucket */
    struct simulated_node items[NODES_MAX];
    size_t count;
    size_t seed_count;
    struct simulated_node *stopped; /* in the last turn */
    const struct workload *workload;
    bool restarts_promptly;
    /* Told of each start. */
    void (*started)(void *context, struct simulated_node *node);
    void *context;
};

/* VECTOR_FOR_EACH leaves out the readers, which lie after the others. */
// NOLINTBEGIN(bugprone-macro-parentheses): `node` is declared
#define MEMBER_FOR_EACH(node, nodes)                                                               \
    for (struct simulated_node *node = (nodes)->items;                                             \
         node < (nodes)->items + (nodes)->count + (nodes)->model->reader_count; node++)
// NOLINTEND(bugprone-macro-parentheses)

/* Draws the cluster's shape and settings, and starts it. Set `started` first. */
void nodes_start(struct nodes *nodes, struct workload *workload);
void nodes_free(struct nodes *nodes);
/* After each event: sees to a node that has stopped. */
void nodes_watch(struct nodes *nodes);
bool node_is_ready(const struct simulated_node *node);
/* NULL where the node has no such shard, or does not run one just now. */
const struct cluster *node_view(const struct simulated_node *node, uint32_t shard);

/* Each does nothing to a node that is down. The node starts again a little later. */
void node_crash(struct simulated_node *node, bool power_loss);
void node_ask_to_stop(struct simulated_node *node);
/* Starts a node that is down at once, also one that was to stay down. */
void node_revive(struct simulated_node *node);
/* Cuts the power and removes the data directory. */
void node_wipe(struct simulated_node *node);
/* The caller has destroyed files that the node, which is down, cannot do without. */
void node_note_ruin(struct simulated_node *node);
/* Of space or descriptors, for which only a start and a stop may give up. One may come and go
 * between two of the node's turns, and still fail an operation. */
void node_note_shortage(struct simulated_node *node);
