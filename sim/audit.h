/* Reads every committed entry of every replica, in a cluster at rest. Copies that differ end the
 * run. It tells no replica of the damage that it meets, so the scrub has to find that. */
#pragma once

#include "sim/nodes.h"

struct audit {
    struct nodes *nodes;
    VECTOR(struct audited_group) groups; /* by number */
    size_t reader_count;                 /* that have yet to end */
    bool met_damage;
    struct error damage;
};

/* Starts a reader for each replica. No node may stop until they have ended. */
void audit_begin(struct audit *audit);
void audit_free(struct audit *audit);
