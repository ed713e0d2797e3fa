/* A question without a body that one node's admin API puts to all nodes. All on shard 0. */
#pragma once

#include "src/admin/call.h"
#include "src/cluster/calls.h"

/* It may wait, and answers the request. */
typedef void node_answerer(struct fiber *fiber, const struct admin_services *services,
                           struct leader_request *request);

/* Zeroed memory has not been offered. */
struct node_service {
    struct leader_service service;
    node_answerer *answer;
    struct admin_services services;
    struct fiber_scope scope;
};

void node_service_offer(struct node_service *offered, enum leader_service_kind kind,
                        node_answerer *answer, struct admin_services services);
/* After cluster_stop. */
void node_service_drain(struct fiber *fiber, struct node_service *offered);

struct node_answer {
    int32_t node;
    enum kafka_error error;
    struct slice detail;
};

struct node_answers {
    struct node_answer *items;
    size_t count;
};

/* Asks the brokers and readers that are up, all at once. The answers lie in the call's arena. */
struct node_answers nodes_ask(struct call *call, enum leader_service_kind kind);

/* traffic.c */
node_answerer traffic_answer;
