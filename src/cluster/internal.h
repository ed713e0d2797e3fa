/* What the files of this package need of one another. */
#pragma once

#include "src/cluster/cluster.h"

/* controller.c, on shard 0 */
struct controller *controller_create(struct cluster *cluster);
/* Waits until this node leads and has applied its whole log. */
MUST_USE enum status controller_wait_until_ready(struct fiber *fiber, struct controller *controller,
                                                 struct error *error);
MUST_USE enum kafka_error controller_submit(struct fiber *fiber, struct controller *controller,
                                            struct command *command, struct arena *arena,
                                            struct error *error);
void controller_stop(struct fiber *fiber, struct controller *controller);
void controller_destroy(struct controller *controller);

/* replicas.c */
/* Makes `image` the shard's, and brings the shard's replicas in line with it. */
void replicas_adopt_image(struct fiber *fiber, struct cluster *cluster, const struct image *image);
void replicas_keep_tidy(struct fiber *fiber, void *cluster);
void replicas_close_all(struct fiber *fiber, struct cluster *cluster);

/* leaders.c */
void leaders_note(struct partition_listener *listener, struct partition *partition);
/* Waits until every replica that needs nobody else leads, and every shard knows it. */
void leaders_settle(struct fiber *fiber, struct cluster *cluster);

static inline void cluster_fail(const struct cluster *cluster, const struct error *cause)
{
    cluster->node->failed(cluster->node->context, cluster->shard, cause->message);
}
