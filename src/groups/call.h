/* One question for a group's coordinator, and its answer.
 *
 * Its maker keeps it alive until `done` runs. Until then the coordinator's shard owns it, with its
 * request, its response and its arena. */
#pragma once

#include "src/protocol/protocol.h"
#include "src/reactor/shard.h"

/* Each line names the types of `request` and `response`. */
enum group_call_kind {
    GROUP_CALL_JOIN,      /* join_group_request, join_group_response */
    GROUP_CALL_SYNC,      /* sync_group_request, sync_group_response */
    GROUP_CALL_HEARTBEAT, /* heartbeat_request, none */
    GROUP_CALL_LEAVE,     /* leave_group_request, leave_group_response with as many members */
    GROUP_CALL_COMMIT,    /* offset_commit_request, offset_commit_response of the same shape */
    GROUP_CALL_FETCH,     /* offset_fetch_request_group, offset_fetch_response_group */
    GROUP_CALL_DESCRIBE,  /* none, describe_groups_response_group */
    GROUP_CALL_DELETE,    /* none, none */
    GROUP_CALL_LIST,      /* none, list_groups_response with the groups of one shard */
    /* offset_delete_request, offset_delete_response with the partitions; one with an error stays */
    GROUP_CALL_DELETE_OFFSETS,
    /* consumer_group_heartbeat_request, consumer_group_heartbeat_response */
    GROUP_CALL_CONSUMER_HEARTBEAT,
    GROUP_CALL_CONSUMER_DESCRIBE, /* none, consumer_group_describe_response_group */
    /* share_group_heartbeat_request, share_group_heartbeat_response */
    GROUP_CALL_SHARE_HEARTBEAT,
    GROUP_CALL_SHARE_DESCRIBE, /* none, share_group_describe_response_group */
    GROUP_CALL_SHARE_OFFSETS,  /* none, share_offsets in order and without their ranges */
    /* share_offsets with their topics' groups and their start offsets, none */
    GROUP_CALL_ALTER_SHARE_OFFSETS,
    /* none, delete_share_group_offsets_response with the topics; one with an error stays */
    GROUP_CALL_DELETE_SHARE_OFFSETS,
};

/* The transaction that a commit is part of. */
struct commit_transaction {
    struct slice id;
    int64_t producer_id;
    int16_t epoch;
    bool adds_partition; /* as KIP-890 has it; else the producer has added it */

    /* The rest is this package's. */
    uint64_t marker_memory;
    bool is_enlisted;
    int64_t serial;
};

struct group_call {
    enum group_call_kind kind;
    struct slice group_id;
    uint32_t listed_shard;
    int16_t version; /* of the Kafka API */
    struct slice client_id;
    struct slice client_host;
    const struct grants *grants; /* which bound what its pattern matches; NULL for no bound */
    struct commit_transaction *transaction; /* NULL for a plain commit */
    bool names_topics_by_id;
    bool requires_stable;
    const void *request;
    void *response;
    struct arena *arena;
    /* A fetch, a description or a list that needs more of the arena than `allowed_size` builds
     * nothing, and tells its `needed_size`. */
    size_t allowed_size;
    size_t needed_size;
    /* With any error but MEMBER_ID_REQUIRED, ignore what the coordinator put in the response. */
    enum kafka_error error;
    struct slice error_message; /* null where the code says it all */
    void (*done)(struct group_call *call);
    void *context; /* the maker's */

    /* The rest is this package's. */
    const struct cluster_node *node;
    uint32_t origin;
    uint32_t target;
    uint64_t raft_group;
    struct message message;
    struct message abandonment;
    unsigned messages_away; /* the origin's */
    bool is_abandoned;      /* the origin's */
    struct member *parked_at;
    struct link link;
};
