/* The cluster's metadata as of one committed command.
 *
 * A published image never changes, and any shard may read it and hold a reference. All that it
 * points to lasts as long as the reference does. */
#pragma once

#include <stdatomic.h>

#include "src/base/uuid.h"
#include "src/base/vector.h"
#include "src/config/config.h"

#define OFFSETS_TOPIC "__consumer_offsets"

enum {
    CONTROLLER_GROUP = 0,
    TOPIC_NAME_MAX = 249,
};

struct topic {
    atomic_uint references;
    struct slice name;
    struct uuid id;
    struct config *config;
    int32_t partition_count;
    int32_t replication_factor;
    uint64_t *groups;  /* each partition's Raft group; a number is never used again */
    int32_t *replicas; /* replication_factor node ids for each partition */
};

struct broker {
    int32_t id;
    struct uuid directory;
    uint32_t shard_count;
    uint64_t max_replicas_per_shard;   /* that its memory allows */
    char rack[256];                    /* empty for none */
    VECTOR(struct endpoint) listeners; /* as advertised */
};

struct image {
    atomic_uint references;
    uint64_t index; /* of the last entry of the controller's log that it reflects */
    struct uuid cluster;
    struct config *config;
    VECTOR(struct broker) brokers;       /* by id */
    VECTOR(struct topic *) topics;       /* by name */
    VECTOR(struct topic *) topics_by_id; /* the same, holding no references */
    uint64_t replica_count;
    uint64_t next_group;
    int64_t next_producer_id;
};

const struct image *image_retain(const struct image *image);
/* Accepts NULL. */
void image_release(const struct image *image);

/* Each gives NULL when there is none. */
const struct topic *image_find_topic(const struct image *image, struct slice name);
const struct topic *image_find_topic_by_id(const struct image *image, struct uuid id);
const struct broker *image_find_broker(const struct image *image, int32_t id);

/* The id that clients see: the cluster_id property, or else the cluster's UUID. */
void image_format_cluster_id(const struct image *image, struct writer *text);

static inline bool topic_has_partition(const struct topic *topic, int32_t index)
{
    return topic != NULL && index >= 0 && index < topic->partition_count;
}

static inline const int32_t *topic_replicas(const struct topic *topic, int32_t index)
{
    return topic->replicas + (size_t)index * (size_t)topic->replication_factor;
}

/* Clients may read an internal topic, but neither write, trim nor delete it. */
static inline bool topic_name_is_internal(struct slice name)
{
    return slice_equal(name, SLICE_LITERAL(OFFSETS_TOPIC));
}

/* By Kafka's rules. */
MUST_USE enum status topic_name_check(struct slice name, struct error *error);

/* A topic property, through the topic's own value, the cluster's and the default. */
static inline int64_t topic_integer(const struct image *image, const struct topic *topic,
                                    enum property_id id)
{
    return config_topic_integer(topic->config, image->config, id);
}
