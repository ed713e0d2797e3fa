/* A Kafka client that asks one thing at a time. */
#pragma once

#include "src/cli/remote/link.h"
#include "src/cli/remote/output.h"

enum {
    ANY_BROKER = -2,
    EARLIEST = -2,
    LATEST = -1,
    TOPIC_RESOURCE = 2,
};

struct kafka {
    struct invocation *invocation;
    /* Requests and responses lie here, until the caller resets it. */
    struct arena arena;
    struct metadata_response metadata; /* until the next refresh, which kafka_retries may make */
    struct slice only_topic;           /* that the metadata is about; null for all */

    /* The rest is private. */
    struct arena metadata_arena;
    struct own_login login;
    VECTOR(struct broker_link) links; /* the first that was reached has the id ANY_BROKER */
    int64_t retry_deadline;           /* 0 after a success */
    struct error trouble;
};

/* Connects, and asks for the metadata. It gives up when the topic does not exist. */
struct kafka *kafka_open(struct invocation *invocation, struct slice only_topic);
/* KAFKA_NETWORK_EXCEPTION when no response came, and otherwise KAFKA_NONE. */
MUST_USE int kafka_try(struct kafka *kafka, int32_t broker, int key, const void *request,
                       void *response);
/* Gives up when no response comes. */
void kafka_call(struct kafka *kafka, int32_t broker, int key, const void *request, void *response);
/* Takes the outcome of a try. When another is worthwhile, it pauses, refreshes, and gives true. */
bool kafka_retries(struct kafka *kafka, int outcome);
/* Gives up on an error. The message may be null. */
void kafka_expect(const struct kafka *kafka, int outcome, struct slice message);
/* "OK", or why not, which also fails the command. */
json_t *kafka_status(const struct kafka *kafka, int outcome, struct slice message);
int32_t kafka_timeout_ms(const struct kafka *kafka);

/* NULL for one that does not exist. */
const struct metadata_response_topic *kafka_find_topic(const struct kafka *kafka,
                                                       struct slice name);
/* These give up on one that does not exist. */
const struct metadata_response_topic *kafka_topic(struct kafka *kafka, struct slice name);
int32_t kafka_leader(struct kafka *kafka, struct slice topic, int32_t partition);
/* Those of --partitions, or else all. */
struct int32_array kafka_chosen_partitions(struct kafka *kafka, struct slice topic);
/* For each partition, the first offset from that time on, or -1 for none or no leader. It waits
 * for leaders only when told to. */
int64_t *kafka_offsets(struct kafka *kafka, struct slice topic, int64_t time_ms, bool waits);
json_t *numbers_json(struct int32_array numbers);
