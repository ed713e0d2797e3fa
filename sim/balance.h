/* What the balancers must have reached in a cluster that has converged. */
#pragma once

#include "sim/nodes.h"

/* Fails, and says why, while they have work left. */
MUST_USE enum status check_balance(const struct nodes *nodes, struct error *error);
/* Grows with every election and every change to the metadata. */
uint64_t count_changes(const struct nodes *nodes);
/* Grows whenever a node finds another to be down, or up. */
uint64_t count_sessions(const struct nodes *nodes);
/* `controller` is its leader. */
enum status check_voters(const struct image *image, const struct replica *controller,
                         struct error *error);
