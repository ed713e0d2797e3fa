/* A short question to the leader of a partition, on whichever node and shard that is. */
#pragma once

#include "src/cluster/cluster.h"

/* They are sent, so their numbers are fixed. */
enum leader_service_kind {
    SERVICE_TRANSACTIONS = 1,
    SERVICE_MARKERS = 2,
    SERVICE_EXTENT = 3, /* this package's own, with no body */
    /* Any replica answers these, the controller's too. src/cluster/standing.h describes them. */
    SERVICE_STANDING = 4,
    SERVICE_SEIZE = 5,
    SERVICE_DAMAGE = 6,
    SERVICE_FENCE = 7,
    SERVICE_HISTORY = 8,
    SERVICE_RELAY = 11,
    SERVICE_SCHEMAS = 12,
    /* src/shadow offers these. */
    SERVICE_SHADOW_PROGRESS = 13,
    SERVICE_SHADOW_REPORT = 14,
    /* src/catalog offers these. */
    SERVICE_STORAGE_STATUS = 16,
    SERVICE_RESTORED_OFFSETS = 17,
    SERVICE_BUCKET_TROUBLE = 18,
    SERVICE_RESTORE_NEWS = 19,
    SERVICE_AUDIT = 20, /* src/audit */
    /* src/admin offers these. */
    SERVICE_TRAFFIC = 15,
    SERVICE_REFRESH_KEYS = 21,
    /* src/iceberg offers these. */
    SERVICE_TABLE_DELIVERY = 22,
    SERVICE_TABLE_STATUS = 23,
    /* src/transform offers these. */
    SERVICE_TRANSFORM_APPEND = 24,
    SERVICE_TRANSFORM_BARRIER = 25,
    SERVICE_TRANSFORM_STATUS = 26,
    SERVICE_SHARE_STATE = 27, /* src/groups */
    SERVICE_END,
};

/* The places of its answer's values. */
enum {
    EXTENT_HIGH_WATERMARK,
    EXTENT_SIZE,
    EXTENT_LAGGING_SIZE,
    EXTENT_START_OFFSET,
};

enum {
    LEADER_ANSWER_VALUES = 4
};

struct leader_answer {
    enum kafka_error error;
    int64_t values[LEADER_ANSWER_VALUES];
};

/* The leader's side of a call. It belongs to the service from `serve` until leader_request_answer,
 * which must come even when leadership ends. */
struct leader_request {
    struct cluster *cluster;
    uint64_t group;
    struct slice body;
    /* For the service. */
    struct leader_answer answer;
    struct commit_waiter waiter;
    struct link link;

    /* The rest is this package's. */
    struct message message;
    enum leader_service_kind service;
    uint32_t origin;   /* the caller's shard */
    struct peer *peer; /* NULL for a caller on this node */
    struct buffer *buffer;
    uint64_t number;
};

/* Its caller keeps it, and its body, until `done` has run on the caller's shard. */
struct leader_call {
    enum leader_service_kind service;
    struct slice body;
    void (*done)(struct leader_call *call);
    /* KAFKA_NOT_LEADER_OR_FOLLOWER where no leader was reached, and KAFKA_REQUEST_TIMED_OUT where
     * one may have been. Else the service's. */
    struct leader_answer answer;
    struct writer *detail; /* may be NULL; it gets the bytes that come with the answer */

    /* The rest is this package's. */
    struct leader_request request;
    struct timer timer;
    struct link link;
};

struct leader_service {
    /* `partition` leads. It never waits. */
    void (*serve)(struct leader_service *service, struct partition *partition,
                  struct leader_request *request);
    bool is_of_node; /* any node answers cluster_call_node, and `partition` is NULL */
};

/* On every shard, before the start. */
void cluster_offer(struct cluster *cluster, enum leader_service_kind kind,
                   struct leader_service *service);
/* `done` never runs inside this call. */
void cluster_call(struct cluster *cluster, const struct assignment *assignment,
                  struct leader_call *call);
/* The same to that node, leader or not. A NULL assignment stands for the controller's group. */
void cluster_call_node(struct cluster *cluster, const struct assignment *assignment, int32_t node,
                       struct leader_call *call);
/* The same, and the wait for its answer, even when cancelled. It needs no `done`. */
void cluster_call_and_wait(struct fiber *fiber, struct cluster *cluster,
                           const struct assignment *assignment, int32_t node,
                           struct leader_call *call);
/* The same to the leader of each assignment, many at a time. */
void cluster_call_all(struct fiber *fiber, struct cluster *cluster,
                      const struct assignment *const *assignments, struct leader_call *calls,
                      size_t count);
/* Sends the request's `answer`. */
void leader_request_answer(struct leader_request *request);
/* The same, with a few bytes for the caller's `detail`. */
void leader_request_answer_with(struct leader_request *request, struct slice detail);
/* The same once `index` is committed, or with KAFKA_REQUEST_TIMED_OUT if leadership ends first. */
void leader_request_answer_after(struct leader_request *request, struct partition *partition,
                                 uint64_t index);
