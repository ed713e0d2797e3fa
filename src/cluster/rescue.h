/* What an operator may do when data is lost for good. All of it runs on shard 0.
 *
 * A group that has lost its majority goes on from the longest log that survives. That replica makes
 * itself the only voter, and the others join it anew. The dead must never speak again, so their
 * directories are retired first. A NULL assignment stands for the controller's group. */
#pragma once

#include "src/cluster/cluster.h"

struct rescue {
    struct fiber *fiber;
    struct cluster *cluster;
    const struct image *image; /* as it began */
    struct {
        const int32_t *items;
        size_t count;
    } dead;
    struct error error; /* after a failure */
};

struct loss {
    bool is_lost;
    int32_t damaged_survivor; /* it has the longest log and cannot lead; -1 for none */
};

bool rescue_takes_for_dead(const struct rescue *rescue, int32_t node);
/* That the dead are brokers, and are exactly those that are down. */
MUST_USE enum kafka_error rescue_check_dead(struct rescue *rescue);
MUST_USE enum kafka_error rescue_assess(struct rescue *rescue, const struct assignment *assignment,
                                        struct loss *loss);

/* These three come in this order. The first and the last pass over a group that is not lost,
 * or is disabled. */
MUST_USE enum kafka_error rescue_controller(struct rescue *rescue);
MUST_USE enum kafka_error rescue_retire_dead(struct rescue *rescue);
MUST_USE enum kafka_error rescue_partition(struct rescue *rescue, const struct topic *topic,
                                           int32_t index);

/* How many unreadable ranges that node's replica knows of, or -1 when it does not answer. It
 * discards them in the background, if asked to. */
int64_t rescue_ask_for_damage(struct rescue *rescue, const struct assignment *assignment,
                              int32_t node, enum discarding discarding);
