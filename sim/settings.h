/* The shape and the settings that a seed gives a cluster. */
#pragma once

#include "sim/clients/workload.h"
#include "src/config/config.h"

struct shape {
    size_t node_count;
    size_t seed_count; /* the first nodes found the cluster, and the others join it */
    size_t rack_count;
    enum {
        IDS_AUTOMATIC,
        IDS_COUNTED,
        IDS_MIXED,
    } ids;
    struct config *config; /* the caller's to destroy */
};

/* Also sets the model's nodes, and the workload's rules for replicas. */
struct shape draw_shape(struct workload *workload);
/* The caller destroys it. */
struct config *draw_node_config(struct model *model, const struct shape *shape, size_t node);
/* What an operator may change between two runs. */
void draw_restart_settings(struct sim_machine *machine, struct config *config);
