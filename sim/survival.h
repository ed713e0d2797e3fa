/* Decides which lasting losses a cluster must survive: those after which every group keeps a
 * majority, and every committed entry a good copy. In doubt it says no. */
#pragma once

#include "sim/nodes.h"

/* Entries that a member may be unable to read. Healing never takes a record back. */
struct damage {
    const struct group_state *group;
    struct member_state *member;
    uint64_t first_index;
    uint64_t last_index;
};

struct survival {
    const struct nodes *nodes;
    const struct workload *workload;
    VECTOR(struct damage) damages;
};

/* Of a set of nodes, wiped or gone for good. */
bool survives_loss(const struct survival *survival, uint32_t nodes);
/* Records all of the damages and gives true, if the cluster must survive them. */
bool survival_admit(struct survival *survival, const struct damage *damages, size_t count);
/* The node's member of the group's committed configuration; NULL when it has none. */
struct member_state *survival_member(const struct survival *survival,
                                     const struct group_state *group, int32_t node);
