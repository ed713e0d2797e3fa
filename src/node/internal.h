/* A node from the inside. Shard 0 runs its life; each array has one element per shard. */
#pragma once

#include "src/kafka/server.h"
#include "src/kafka/throttle.h"
#include "src/net/listener.h"
#include "src/net/tls_context.h"
#include "src/node/node.h"
#include "src/rpc/greeting.h"
#include "src/storage/data_directory.h"
#include "src/storage/file.h"
#include "src/txn/txn.h"

struct kafka_listener {
    struct node *node;
    const struct endpoint *endpoint;
    struct listener *listener;
};

/* One shard's way to tell shard 0 that the node cannot go on. */
struct distress {
    struct message message;
    struct node *node;
    bool sent;
    struct error cause;
};

struct node {
    struct shard *shard;
    const struct config *config;
    uint32_t feature_version;
    enum node_state state;
    bool stop_requested;
    bool failed;
    struct error failure;
    struct condition changed;
    struct fiber_scope life;
    struct fiber_scope starting;

    struct data_directory directory;
    struct path cache_directory;
    struct cluster_node identity;
    struct broker broker;
    struct admin *admin;
    struct gateway *gateway;
    struct balancer *balancer;
    VECTOR(struct kafka_listener) listeners;
    uint32_t next_server;
    struct gate *gate;
    struct tls_contexts *tls;
    struct cluster_observer tls_observer;

    struct rpc_node rpc;
    struct listener *peer_listener;
    struct fiber_scope greeters;
    bool is_adopting;  /* the identity names a cluster, and is not yet saved */
    bool is_connected; /* the services run */
    uint64_t founding_inquiries;
    struct endpoint caller; /* a node that took this one for a member; no port until then */
    int64_t next_visitor_warning;

    struct distress *distresses;
    struct rpc **rpcs;
    struct store **stores;
    struct archive_cache **caches;
    struct cluster **clusters;
    struct tiered **tiered;
    struct catalog **catalogs;
    struct topics **topics;
    struct txn **txns;
    struct throttle **throttles;
    struct logins **logins;
    struct registry **registries;
    struct transforms **transforms;
    struct shares **shares;
    struct services **services;
    struct server **servers;
};

/* node.c: on any shard, with the node as `context`. */
void node_report_distress(void *context, struct shard *shard, const char *cause);

/* disk.c */
MUST_USE enum status disk_open(struct fiber *fiber, struct node *node, struct error *error);
void disk_close(struct fiber *fiber, struct node *node);

/* exposure.c */
MUST_USE enum status exposure_check_settings(const struct node *node, struct error *error);
/* These two need the cluster's image. */
MUST_USE enum status exposure_check_cluster(const struct node *node, struct error *error);
void exposure_warn(const struct node *node);

/* encryption.c */
MUST_USE enum status encryption_open(struct fiber *fiber, struct node *node, struct error *error);
/* Once the services exist, and before the cluster starts. */
void encryption_follow_cluster(struct node *node);

/* peers.c */
MUST_USE enum status peers_open(struct fiber *fiber, struct node *node, struct error *error);
void peers_start(struct node *node);
void peers_close(struct fiber *fiber, struct node *node);

/* discovery.c */
struct greeting discovery_greeting(const struct node *node, enum greeting_kind kind);
/* Leaves a cluster in the directory's identity. It waits for the seeds until it is cancelled. */
MUST_USE enum status discovery_find_cluster(struct fiber *fiber, struct node *node,
                                            struct error *error);
/* Learns the other nodes' addresses from the seeds, whenever the controller has no leader. */
void discovery_keep_meeting(struct fiber *fiber, void *argument);
/* Whether enough other nodes of its cluster are running. */
bool discovery_peers_can_heal(struct fiber *fiber, const struct node *node);

/* listeners.c */
MUST_USE enum status listeners_open(struct fiber *fiber, struct node *node, struct error *error);
/* Appends each listener as clients reach it. */
void listeners_advertise(const struct node *node, struct broker *broker);
void listeners_start(struct node *node);
void listeners_close(struct fiber *fiber, struct node *node);

/* services.c: each runs on every shard, in this order, and takes the node. */
void services_create(struct fiber *fiber, void *argument);
void services_stop_serving(struct fiber *fiber, void *argument);
void services_stop(struct fiber *fiber, void *argument);
void services_drain(struct fiber *fiber, void *argument);
void services_settle(struct fiber *fiber, void *argument);
void services_destroy(struct fiber *fiber, void *argument);
