/* Reads partitions through the relay, in a caller's name and on its fiber. */
#pragma once

#include "src/client/relay.h"
#include "src/record/records.h"

#define RELAY_PATIENCE (10 * SECOND)
#define RELAY_RETRY_DELAY (50 * MILLISECOND)

enum {
    OFFSET_LATEST = -1,
    OFFSET_EARLIEST = -2,
    OFFSET_UNKNOWN = -3,
};

struct position {
    char topic[TOPIC_NAME_MAX + 1];
    struct uuid topic_id; /* where a group assigned it */
    int32_t partition;
    int64_t offset;         /* of the next record, or one of the three above */
    bool has_moved;         /* since it was last committed */
    enum kafka_error error; /* of the last fetch */
};

struct positions {
    struct position *items;
    size_t count;
    size_t capacity;
};

/* Records on their way into a reply. */
struct harvest {
    int format; /* for `take` */
    bool reads_committed;
    int64_t min_size; /* of keys and values, that it waits for */
    /* It may wait. False leaves the record for later, and it has then set `is_full` or `fault`. */
    bool (*take)(struct harvest *harvest, const struct position *position,
                 const struct record *record);

    struct writer *text; /* gets the items of an array */
    int64_t deadline;
    int64_t room; /* for keys and values; the first record may exceed it */
    size_t text_size_max;
    size_t count;
    bool is_full;
    bool has_advanced; /* the last fetch moved a position, if only past markers */
    /* A record that cannot be given ends the harvest. It counts once nothing comes before it. */
    struct error fault;
    int32_t throttle_ms;
};

static inline int64_t relay_deadline(const struct relay *relay)
{
    return relay->cluster->shard->now + RELAY_PATIENCE;
}

/* Whether to try again: it has then waited a moment. */
bool relay_may_retry(const struct relay *relay, enum kafka_error error, int64_t deadline);
/* Holds the reply back, since a quota cannot hold back a connection that carries one request. */
void relay_throttle(const struct relay *relay, int32_t throttle_ms);
/* -1 when none is known. */
int32_t leader_of(const struct cluster *cluster, struct slice name, int32_t partition);

/* One topic's, or with a null name every one's. */
MUST_USE enum kafka_error ask_metadata(const struct relay *relay, struct slice topic,
                                       bool may_create, struct metadata_response *response);
/* Replaces OFFSET_LATEST or OFFSET_EARLIEST with the offset. */
MUST_USE enum kafka_error position_resolve(const struct relay *relay, struct position *position,
                                           bool reads_committed, int64_t deadline);
/* Fetches once from each leader, with a short wait, and moves the positions past what it takes. */
void positions_fetch(const struct relay *relay, struct positions *positions,
                     struct harvest *harvest);
bool harvest_is_over(const struct harvest *harvest);
