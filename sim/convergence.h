/* The state that a healed cluster must reach and rest in. */
#pragma once

#include "sim/nodes.h"

/* Fails, saying what is missing, unless every node has the same image, no move is left, every
 * replica is where the image says and nowhere else, and every group is complete and asleep. */
MUST_USE enum status check_convergence(const struct nodes *nodes, struct error *error);
/* One line for each replica that runs. */
void print_replicas(const struct nodes *nodes, FILE *file);
