/* The cluster's metadata as of one committed command.
 *
 * A published image never changes, and any shard may read it and hold a reference. All that it
 * points to lasts as long as the reference does. */
#pragma once

#include <stdatomic.h>

#include "src/base/uuid.h"
#include "src/base/vector.h"
#include "src/cluster/assignment.h"
#include "src/cluster/quota.h"
#include "src/cluster/shadowing.h"
#include "src/cluster/transforms.h"
#include "src/config/config.h"
#include "src/security/access.h"

#define OFFSETS_TOPIC "__consumer_offsets"
#define TRANSACTIONS_TOPIC "__transaction_state"
/* It is not internal: another registry may use it, and a migration may write to it. */
#define SCHEMAS_TOPIC "_schemas"
#define AUDIT_TOPIC "_redpanda.audit_log"

enum {
    CONTROLLER_GROUP = 0,
    CONTROLLER_VOTERS_MAX = 5,
    READERS_MAX = 256,
    TOPIC_NAME_MAX = 249,
    CONFIGURED_GROUPS_MAX = 4096,
    CONFIGURED_GROUP_ID_MAX = 256,
};

struct topic {
    atomic_uint references;
    struct slice name;
    struct uuid id;
    struct config *config;
    int32_t partition_count;
    struct assignment **assignments; /* one for each partition */
    /* Whatever its mode is now, it has once had one that uploads, or one that writes bundles. */
    bool has_archive;
    bool has_bundles;
    struct topic_shadow shadow;
};

/* A deleted topic whose objects have yet to be deleted. */
struct purge {
    struct uuid topic;
    struct uuid archive;
    char name[TOPIC_NAME_MAX + 1];
};

struct purges {
    struct purge *items;
    size_t count;
    size_t capacity;
};

struct broker {
    int32_t id;
    struct uuid directory;
    uint32_t shard_count;
    uint64_t max_replicas_per_shard; /* that its memory allows */
    char rack[256];                  /* empty for none */
    char version[32];
    uint32_t feature_version; /* the newest that its build has */
    bool in_recovery_mode;
    bool is_reader;
    struct endpoint rpc_address;       /* as advertised */
    VECTOR(struct endpoint) listeners; /* as advertised */

    /* The controller keeps the rest. */
    uint64_t directory_index; /* of the entry that registered this directory */
    uint64_t placed_count;    /* replicas ever placed on it, which deals them out to its shards */
    uint64_t replica_count;
    uint64_t preferred_count; /* partitions whose first replica it is */
    bool in_maintenance;      /* it should lead nothing */
    bool is_leaving;          /* it is removed once it holds nothing */
    bool is_absent;           /* it has been down for long */
};

/* A data directory whose node now has another, or was removed. */
struct retired_directory {
    struct uuid directory;
    int32_t node;
};

struct group_assignment {
    uint64_t group;
    const struct assignment *assignment;
};

/* A consumer group's id that has properties of its own. The group need not exist. */
struct configured_group {
    struct slice id;
    struct config *config;
};

/* Drawn when the cluster is founded, and never shown. */
struct cluster_secret {
    uint8_t bytes[16];
};

struct image {
    atomic_uint references;
    uint64_t index; /* of the last command that it reflects, in the controller's log */
    struct uuid cluster;
    struct cluster_secret secret;
    struct config *config;
    VECTOR(struct broker) brokers; /* by id */
    uint64_t brokers_index;        /* of the last entry that changed one */
    VECTOR(struct broker) readers; /* by id */
    uint64_t readers_index;
    uint64_t reader_count; /* of all that ever came */
    VECTOR(struct retired_directory) retired;
    VECTOR(struct topic *) topics;               /* by name */
    VECTOR(struct topic *) topics_by_id;         /* the same, holding no references */
    VECTOR(struct group_assignment) assignments; /* the topics', by group, holding none either */
    VECTOR(struct quota) quotas;                 /* by key */
    VECTOR(struct configured_group) configured_groups; /* by id */
    struct purges purges;
    struct purges table_drops;                   /* the same for Iceberg tables */
    VECTOR(struct shadow_link *) links;          /* by name */
    VECTOR(const struct transform *) transforms; /* by name */
    int64_t module_fence;                        /* no deploy names a module below this offset */
    const struct access *access;
    bool has_reached_bucket; /* kept for a directory, which a node would otherwise make anew */
    int64_t bundle_fence;    /* no new bundle has a lower stamp; 0 until a topic writes bundles */
    uint64_t removed_count;  /* of brokers */
    bool is_rebalancing;
    uint64_t config_index;    /* of the last entry that changed a cluster property */
    uint32_t feature_version; /* that has been finalized */
    uint64_t next_group;
    int64_t next_producer_id;
};

const struct image *image_retain(const struct image *image);
/* Accepts NULL. */
void image_release(const struct image *published);

/* Each gives NULL when there is none. */
const struct topic *image_find_topic(const struct image *image, struct slice name);
const struct topic *image_find_topic_by_id(const struct image *image, struct uuid id);
const struct broker *image_find_broker(const struct image *image, int32_t id);
const struct broker *image_find_broker_by_directory(const struct image *image,
                                                    struct uuid directory);
/* A broker or a reader. */
const struct broker *image_find_member(const struct image *image, int32_t id);
const struct broker *image_find_member_by_directory(const struct image *image,
                                                    struct uuid directory);
const struct retired_directory *image_find_retired(const struct image *image,
                                                   struct uuid directory);
const struct quota *image_find_quota(const struct image *image, struct slice key);
const struct config *image_find_group_config(const struct image *image, struct slice id);
const struct assignment *image_find_assignment(const struct image *image, uint64_t group);

const struct shadow_link *image_find_link(const struct image *image, struct slice name);
const struct shadow_link *image_find_link_by_id(const struct image *image, struct uuid id);

static inline enum phase_mode topic_mode(const struct topic *topic)
{
    return mode_of_phase(topic->shadow.phase);
}

/* Whether a committed command has deleted the group. One that is newer than the image has not. */
static inline bool image_has_deleted(const struct image *image, uint64_t group)
{
    return group != CONTROLLER_GROUP && group < image->next_group &&
           image_find_assignment(image, group) == NULL;
}

/* Of the brokers that are not leaving. */
size_t image_staying_count(const struct image *image);
/* The newest that every broker has. */
uint32_t image_common_feature_version(const struct image *image);
/* How many replicas the broker may hold. */
uint64_t image_capacity_of(const struct image *image, const struct broker *broker);
/* The one that holds for a topic with these properties, for preference_rank. */
const char *image_leaders_preference(const struct image *image, const struct config *topic);

/* The id that clients see: the cluster_id property, or else the cluster's UUID. */
void image_format_cluster_id(const struct image *image, struct writer *text);

static inline bool topic_has_partition(const struct topic *topic, int32_t index)
{
    return topic != NULL && index >= 0 && index < topic->partition_count;
}

/* An internal topic whose records expire. The others hold state, and are compacted. */
static inline bool topic_name_is_of_log(struct slice name)
{
    return slice_equal(name, SLICE_LITERAL(AUDIT_TOPIC)) ||
           slice_equal(name, SLICE_LITERAL(TRANSFORM_LOGS_TOPIC));
}

/* Clients may read an internal topic, but neither write, trim nor delete it. */
static inline bool topic_name_is_internal(struct slice name)
{
    return slice_equal(name, SLICE_LITERAL(OFFSETS_TOPIC)) ||
           slice_equal(name, SLICE_LITERAL(TRANSACTIONS_TOPIC)) ||
           slice_equal(name, SLICE_LITERAL(MODULES_TOPIC)) || topic_name_is_of_log(name);
}

/* The cluster gives it its shape, and keeps it on as many brokers as it should be. */
static inline bool topic_name_is_of_cluster(struct slice name)
{
    return topic_name_is_internal(name) || slice_equal(name, SLICE_LITERAL(SCHEMAS_TOPIC));
}

/* By Kafka's rules. */
MUST_USE enum status topic_name_check(struct slice name, struct error *error);

/* A topic property, through the topic's own value, the cluster's and the default. */
static inline int64_t topic_integer(const struct image *image, const struct topic *topic,
                                    enum property_id id)
{
    return config_topic_integer(topic->config, image->config, id);
}
