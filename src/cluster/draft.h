/* Changes an image that is not yet published. Topics are shared between images, so a changed one
 * is a new one. */
#pragma once

#include "src/cluster/image.h"

/* An unpublished copy with one reference; an empty image for NULL. */
struct image *image_draft(const struct image *image);

/* With one reference, and room for that many partitions. */
struct topic *topic_create(struct slice name, struct uuid id, int32_t partition_count,
                           int32_t replication_factor);
/* The same with the old one's configuration and partitions, and room for more. */
struct topic *topic_copy(const struct topic *topic, int32_t partition_count);

/* Takes the reference, and replaces any topic of that name. */
void image_put_topic(struct image *image, struct topic *topic);
void image_remove_topic(struct image *image, const struct topic *topic);
/* Copies the broker, and replaces any with that id. */
void image_put_broker(struct image *image, const struct broker *broker);
