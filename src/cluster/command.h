/* A change to the cluster's metadata. It borrows all that it points to.
 *
 * Its submitter says what it wants. The controller's leader checks that, and fills in every choice
 * (ids, defaults, placement) before the command enters the log, so applying one decides nothing. */
#pragma once

#include "src/base/arena.h"
#include "src/cluster/image.h"
#include "src/protocol/errors.h"

/* They are stored, so their numbers are fixed. Each line names the fields that the kind uses. */
enum command_kind {
    COMMAND_FOUND_CLUSTER = 1,   /* id, settings, changes, broker: the founder that brings them */
    COMMAND_REGISTER_BROKER = 2, /* broker, whose id may be -1 for any */
    COMMAND_CREATE_TOPIC = 3,    /* name, partition_count, replication_factor, replicas, settings */
    COMMAND_ADD_PARTITIONS = 4,  /* name, partition_count (the new total), replicas (of the new) */
    COMMAND_DELETE_TOPIC = 5,    /* name, or with a null name, id */
    COMMAND_CONFIGURE_TOPIC = 6, /* name, settings, replaces_settings */
    COMMAND_CONFIGURE_CLUSTER = 7,    /* settings, replaces_settings */
    COMMAND_RESERVE_PRODUCER_IDS = 8, /* producer_id_count */
    /* name, partition, replicas: where it should be. It replaces a move in progress. */
    COMMAND_MOVE = 9,
    COMMAND_CANCEL_MOVE = 10,   /* name, partition: moves it back */
    COMMAND_FINISH_MOVE = 11,   /* id, partition, revision: the one that its Raft group reached */
    COMMAND_MOVE_TO_SHARD = 12, /* name, partition, node, shard */
    COMMAND_SET_QUOTA = 13, /* name: its key; settings: rates by their names, where 0 removes one */
    COMMAND_CONFIGURE_GROUP = 14, /* name: a consumer group's id; settings, replaces_settings */
    COMMAND_SET_MAINTENANCE = 15, /* node, turns_on */
    COMMAND_SET_LEAVING = 16,     /* node, turns_on */
    COMMAND_SET_ABSENT = 17,      /* node, turns_on */
    COMMAND_REMOVE_BROKER = 18,   /* node, which may be a reader */
    COMMAND_SET_REBALANCING = 19, /* turns_on */
    COMMAND_FINALIZE_UPGRADE = 20,
    COMMAND_SET_DISABLED = 21,     /* id, partition or -1 for all, turns_on */
    COMMAND_RETIRE_DIRECTORY = 22, /* node, id: its directory, which may then never return */
    /* id, partition, node: the survivor, term, revision: the one that it was chosen for */
    COMMAND_FORCE_RECOVERY = 23,
    COMMAND_FINISH_PURGE = 24, /* id: the deleted topic's */
    /* Changes nothing. The leader sets revision: an image of that index has every earlier command.
     */
    COMMAND_BARRIER = 25,
    COMMAND_FENCE_BUNDLES = 26, /* term: the stamp. The leader sets revision as for a barrier. */
    COMMAND_NOTE_BUCKET = 27,   /* revision: the config_index by which the bucket was reached */
    /* changes. A refusal is KAFKA_DUPLICATE_RESOURCE, KAFKA_RESOURCE_NOT_FOUND,
     * KAFKA_POLICY_VIOLATION or KAFKA_INVALID_REQUEST, by the status of access_apply. */
    COMMAND_CHANGE_ACCESS = 28,
    COMMAND_CHANGE_SHADOWING = 29,  /* shadow_changes */
    COMMAND_FINISH_TABLE_DROP = 30, /* id: the deleted topic's */
    /* changes, as transform_encode writes them. After KAFKA_OFFSET_OUT_OF_RANGE, a deploy that
     * starts over may succeed. */
    COMMAND_DEPLOY_TRANSFORM = 31,
    COMMAND_ALTER_TRANSFORM = 32,  /* name; changes, as transform_change_encode writes them */
    COMMAND_DELETE_TRANSFORM = 33, /* name */
};

struct setting {
    struct slice name;
    struct slice value; /* null takes it back to its default */
};

struct command {
    enum command_kind kind;
    bool validate_only;

    struct slice name;
    struct uuid id; /* the leader sets it for every command about a topic */
    /* At creation, -1 takes the cluster's default, or the shape of `replicas`. */
    int32_t partition_count;
    int32_t replication_factor;
    /* Node ids, replication_factor for each partition in turn. With none, the leader places. */
    struct {
        const int32_t *items;
        size_t count;
    } replicas;
    struct {
        const struct setting *items;
        size_t count;
    } settings;
    struct slice changes; /* as access_write_change writes them */
    /* As shadow_write_change writes them. A link's commands about a topic have one too. */
    struct slice shadow_changes;
    int32_t partition;
    uint64_t revision;
    uint64_t term;
    uint32_t feature_version; /* the leader sets it, to found a cluster or finalize an upgrade */
    int32_t node;
    uint32_t shard;
    /* For COMMAND_MOVE: refuse a list of another length than the partition has now. */
    bool keeps_replication_factor;
    bool replaces_settings; /* those that it does not name go back to their defaults */
    bool turns_on;
    struct broker broker;
    struct cluster_secret secret; /* the leader sets it, to found a cluster */
    int64_t first_producer_id;    /* the leader sets it */
    int64_t producer_id_count;
};

void command_encode(const struct command *command, struct writer *writer);
/* Borrows from `bytes` and `arena`. */
MUST_USE enum status command_decode(struct slice bytes, struct arena *arena,
                                    struct command *command, struct error *error);
