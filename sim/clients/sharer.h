/* A member of a share group, with its sessions and the records that it holds. */
#pragma once

#include "sim/clients/client.h"

#define QUEUE_GROUP "queue"
#define PILOT_GROUP "pilot"

/* A bit for each partition. */
struct partition_bits {
    uint8_t topics[TOPICS_MAX];
};

struct sharer_session {
    int32_t epoch;
    struct partition_bits partitions;
    VECTOR(struct lease) leases;
};

struct sharer {
    struct client *client;
    const char *group;
    struct queues *queues; /* NULL for a group that it does not check */
    bool is_fickle;        /* it releases, rejects, renews and forgets records too */
    char id[36];
    int32_t epoch;
    size_t topic_count; /* that it has subscribed to */
    int64_t next_beat;
    struct partition_bits assigned;
    struct sharer_session sessions[NODES_MAX];
    int64_t least_offsets[TOPICS_MAX][PARTITIONS_MAX]; /* that may be delivered */
};

/* Takes a new member id, and drops its connections and all that it holds. */
void sharer_start_over(struct sharer *sharer);
void sharer_free(struct sharer *sharer);
/* A heartbeat if one is due, and one request to each of its leaders. True when it is a member, and
 * all were answered. */
bool sharer_step(struct sharer *sharer);
/* Tries once to close its sessions, and to leave. */
void sharer_leave(struct sharer *sharer);
