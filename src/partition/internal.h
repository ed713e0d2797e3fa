/* What the files of this package need of one another. */
#pragma once

#include "src/partition/partition.h"

enum {
    LOG_START_VERSION = 1
};

static inline struct partition *partition_of(struct replica *replica)
{
    return CONTAINER_OF(replica, struct partition, replica);
}

/* state.c: the replica's methods */
void partition_save_state(struct replica *replica, struct writer *state);
MUST_USE enum status partition_restore(struct replica *replica, struct slice state,
                                       uint64_t last_index, struct error *error);
void partition_note_entry(struct replica *replica, const struct log_entry *entry,
                          struct slice front);
void partition_roll_back(struct replica *replica, uint64_t last_index);
/* For the leader too, which has the header at hand. */
void partition_note_batch(struct partition *partition, const struct batch_header *header,
                          uint64_t index);

/* retention.c */
void partition_commit_starts(struct partition *partition);
/* Frees the segments that lie wholly before the start. */
void partition_trim(struct partition *partition);
