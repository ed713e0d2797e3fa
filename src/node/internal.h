/* A node from the inside. Shard 0 runs its life; each array has one element per shard. */
#pragma once

#include "src/kafka/server.h"
#include "src/net/listener.h"
#include "src/node/node.h"
#include "src/storage/data_directory.h"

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
    enum node_state state;
    bool stop_requested;
    bool failed;
    struct error failure;
    struct condition changed;
    struct fiber_scope life;
    struct fiber_scope starting;

    struct data_directory directory;
    struct cluster_node identity;
    struct admin *admin;
    VECTOR(struct kafka_listener) listeners;
    uint32_t next_server;

    struct distress *distresses;
    struct store **stores;
    struct cluster **clusters;
    struct topics **topics;
    struct services **services;
    struct server **servers;
};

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
void services_destroy(struct fiber *fiber, void *argument);
