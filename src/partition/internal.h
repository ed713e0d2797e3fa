/* What the files of this package need of one another. */
#pragma once

#include "src/partition/partition.h"

enum {
    LOG_START_VERSION = 1
};

/* state.c */
void partition_save_state(const struct partition *partition, struct writer *state);
MUST_USE enum status partition_recover(struct fiber *fiber, struct partition *partition,
                                       struct log *log, struct error *error);

/* retention.c */
void partition_commit_starts(struct partition *partition);
/* Frees the segments that lie wholly before the start. */
void partition_trim(struct partition *partition);

/* reading.c */
void partition_report_damage(struct partition *partition, const struct error *error);
