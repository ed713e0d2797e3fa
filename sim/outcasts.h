/* Nodes whose fault outlasts the healing. The others must make progress without them. */
#pragma once

#include "sim/faults.h"

enum fate {
    FATE_NONE,
    FATE_DOWN,
    FATE_DEAF,
    FATE_MUTE,
    FATE_CUT_OFF,
    FATE_HUNG_DISK,
    FATE_FULL_DISK,
    FATE_COUNT,
};

struct outcasts {
    struct faults *faults;
    enum fate fates[NODES_MAX];
};

/* After faults_heal: picks nodes that the cluster can do without, if any, and harms them. */
void outcasts_choose(struct outcasts *outcasts);
/* A group that an outcast should have given up and still leads; NULL when there is none. */
const struct group_state *outcasts_find_led_group(const struct outcasts *outcasts);
/* Takes away the room that retention and compaction have made on those that are full. */
void outcasts_refill_disks(struct outcasts *outcasts);
void outcasts_readmit(struct outcasts *outcasts);
