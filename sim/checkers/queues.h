/* What the members of one share group were given, and what they made of it. It lies in the
 * simulator's own memory. */
#pragma once

#include "sim/checkers/table.h"

struct queued_record {
    int32_t delivery_count; /* of those that arrived */
    int32_t highest_count;  /* that a delivery has named */
    bool may_be_finished;   /* an acceptance or a rejection was sent */
    int64_t finished_at;    /* when one was first confirmed; 0 until then, as is the next */
    int64_t released_at;
    int32_t released_count; /* that the delivery had, whose release was then confirmed */
};

struct queued_partition {
    VECTOR(struct queued_record) records; /* by offset */
    /* Fetches that got no answer, and how many records they may have acquired. */
    int64_t lost_fetch_count;
    int64_t lost_record_count;
};

struct queues {
    struct model *model;
    int32_t delivery_limit;
    struct queued_partition partitions[TOPICS_MAX][PARTITIONS_MAX];
};

/* One record, as one fetch gave it. */
struct lease {
    struct model_partition *partition;
    int64_t offset;
    int32_t count;
};

void queues_free(struct queues *queues);
void queues_note_lost_fetch(struct queues *queues, const struct model_partition *partition,
                            int64_t most_records);
/* By a fetch that left at `asked`. */
void check_lease(struct queues *queues, struct lease lease, int64_t asked);
void queues_note_finishing(struct queues *queues, struct lease lease);
/* The broker has confirmed these two. */
void queues_note_finished(struct queues *queues, struct lease lease);
void queues_note_released(struct queues *queues, struct lease lease);
/* With no fetch on its way, the group has passed all below `end`. The partition's start was asked
 * for afterwards. */
void check_queue_passed(struct queues *queues, const struct table *table,
                        const struct model_partition *partition, int64_t end);
