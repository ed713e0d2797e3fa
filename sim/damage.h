/* Damages a node's files, where the cluster must survive that. Each gives false when it found no
 * such place. It reads the formats that docs/storage.md names, and shares no code with storage. */
#pragma once

#include "sim/survival.h"

struct vandal {
    struct survival *survival;
    /* For each node's stores, the last round that was hit. Two hits could lose a whole round. */
    uint64_t hit_rounds[NODES_MAX][SHARDS_MAX];
};

bool flip_segment_bit(struct vandal *vandal, struct simulated_node *node);
/* A block is missing where it belongs, and has replaced another. */
bool misdirect_write(struct vandal *vandal, struct simulated_node *node);
/* Removes a segment file, or cuts it short. */
bool lose_segment(struct vandal *vandal, struct simulated_node *node);
/* Flips a bit on every replica of one group, each in another place. */
bool scatter_damage(struct vandal *vandal, struct simulated_node *node);
/* An index file, or one copy of a checkpoint. */
bool damage_spare_file(struct vandal *vandal, struct simulated_node *node);
/* In a sealed round. */
bool flip_journal_bit(struct vandal *vandal, struct simulated_node *node);
/* Cuts the power, and takes the first store's journal or both of its checkpoints. */
bool ruin_store(struct vandal *vandal, struct simulated_node *node);
