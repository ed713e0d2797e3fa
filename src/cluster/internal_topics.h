/* The topics in which coordinators keep their state, and the cluster's other own ones. */
#pragma once

#include "src/cluster/cluster.h"

/* The partition that holds a group or a transactional id, as Kafka chooses it. */
int32_t internal_topic_partition_of(struct slice key, int32_t partition_count);
/* That partition of the named topic; NULL while the topic does not exist. */
const struct assignment *internal_topic_find(const struct image *image, struct slice name,
                                             struct slice key);
/* Creates it unless it exists. */
MUST_USE enum kafka_error internal_topic_create(struct fiber *fiber, struct cluster *cluster,
                                                struct slice name, struct error *error);
/* What creates SCHEMAS_TOPIC. */
struct command schemas_command(const struct cluster *cluster);
