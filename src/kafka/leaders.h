/* What replies tell of a partition's leader and replicas, and of the brokers that they are on. */
#pragma once

#include "src/kafka/request.h"
#include "src/topics/topics.h"

struct partition_view {
    int32_t leader; /* -1 for none */
    int32_t epoch;
    struct int32_array replicas;
    struct int32_array in_sync;
    struct int32_array offline;
};

/* What partition_view_make takes from the arena, at most. */
static inline size_t partition_view_size(const struct assignment *assignment)
{
    return align_up(3 * sizeof(int32_t) * assignment->count, 16);
}

struct partition_view partition_view_make(struct request *request,
                                          const struct assignment *assignment);

/* A broker as clients of the request's listener reach it. */
struct broker_address {
    int32_t node; /* -1 when there is no such broker, or it lacks the listener */
    struct slice host;
    int32_t port;
    struct slice rack;
};

struct broker_address broker_address_find(const struct request *request, int32_t node);

/* For a consumer in `rack`: a replica there that is in sync and fit to serve it, or -1. The leader
 * comes first. */
int32_t nearby_replica(const struct request *request, const struct assignment *assignment,
                       struct slice rack);

/* The brokers that a reply sends its client to, each once. Starts as zeros. */
struct redirects {
    struct broker_address *items;
    size_t count;
};

/* For a partition that has refused the client. Where the error says that it came to the wrong
 * leader, gives the right one and lists its broker. Otherwise gives -1 twice. */
struct leader redirect(struct request *request, const struct partition_address *address,
                       struct redirects *redirects);

/* Fills the `node_endpoints` of a Produce or Fetch response. */
#define LIST_REDIRECTS(request, redirects, endpoints)                                              \
    do {                                                                                           \
        __auto_type listed = PROTOCOL_ARRAY(&(request)->arena, endpoints, (redirects)->count);     \
        VECTOR_FOR_EACH (found, redirects)                                                         \
            *listed++ = (__typeof__(*listed)){found->node, found->host, found->port, found->rack}; \
    } while (0)
