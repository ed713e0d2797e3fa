/* Moves leaders and replicas to where they should be, and sees leaving brokers out. Every node has
 * one on shard 0, and that of the controller's leader acts. Its progress is all in the image. */
#pragma once

#include "src/cluster/cluster.h"

struct balancer;

struct balancer_status {
    bool is_idle;       /* nothing has changed since a look found nothing to do */
    bool is_at_rest;    /* nor would evening the leaders do anything */
    size_t stuck_count; /* replicas that must move, and have nowhere to go or no leader */
    int64_t last_look;  /* monotonic; 0 before the first */
};

struct balancer *balancer_create(struct cluster *cluster);
/* After cluster_stop. */
void balancer_destroy(struct fiber *fiber, struct balancer *balancer);
/* Only that of the controller's leader is ever idle. */
struct balancer_status balancer_status(const struct balancer *balancer);

/* While a broker is up in recovery mode. */
bool balancer_is_paused(const struct cluster *cluster);
/* By partition_autobalancing_max_disk_usage_percent, as this node has last heard. */
bool balancer_finds_disk_over_limit(const struct cluster *cluster, const struct broker *broker);
