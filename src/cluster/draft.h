/* Changes an image that is not yet published. Topics and assignments are shared between images, so
 * a changed one is a new one. */
#pragma once

#include "src/base/arena.h"
#include "src/base/reader.h"
#include "src/base/writer.h"
#include "src/cluster/image.h"

/* An unpublished copy with one reference; an empty image for NULL. Keep the original meanwhile. */
struct image *image_draft(const struct image *image);

/* With no partitions yet. NULL when the name is illegal, or it or the id is taken. */
struct topic *draft_create_topic(struct image *image, struct slice name, struct uuid id);
/* The draft's own copy of one of its topics. */
struct topic *draft_edit_topic(struct image *image, const struct topic *topic);
/* `topic` is the draft's own, and the name is free. */
void draft_rename_topic(struct image *image, struct topic *topic, struct slice name);
void draft_remove_topic(struct image *image, const struct topic *topic);

/* Zeroed, with one reference and both counts set. */
struct assignment *assignment_create(uint32_t count, uint32_t founder_count);
/* Adds partitions, each of which then needs draft_assign. */
void topic_grow(struct topic *topic, int32_t partition_count);
/* Whether it is as assignment.h describes, and its nodes are distinct brokers. */
bool assignment_is_sound(const struct assignment *assignment, const struct image *image);
/* Takes the reference to a sound one. */
void draft_assign(struct image *image, struct topic *topic, int32_t index,
                  struct assignment *assignment);

static inline bool broker_is_sound(const struct broker *broker)
{
    return broker->id >= 0 && broker->shard_count > 0;
}

/* NULL when there is none. */
struct broker *draft_edit_broker(struct image *image, int32_t id);
/* No assignment names it. */
void draft_remove_broker(struct image *image, int32_t id);
/* Copies the broker, and replaces any with that id. */
void draft_put_broker(struct image *image, const struct broker *broker);

/* Copies the quota, and replaces any with that key. One that sets no rate removes it. */
void draft_put_quota(struct image *image, struct quota quota);
/* Takes the config, and replaces any of that group. An empty one removes it. */
void draft_put_group_config(struct image *image, struct slice id, struct config *config);

/* readers.c: as for a broker. */
void draft_put_reader(struct image *image, const struct broker *reader);
void draft_remove_reader(struct image *image, int32_t id);

/* shadowing.c */
struct topic_shadow topic_shadow_clone(const struct topic_shadow *shadow);
void topic_shadow_free(struct topic_shadow *shadow);
struct shadow_link *shadow_link_retain(struct shadow_link *link);
void shadow_link_release(struct shadow_link *link);
/* Copies the link, and replaces any of that name. Gives the copy. */
struct shadow_link *draft_put_link(struct image *image, const struct shadow_link *link);
void draft_remove_link(struct image *image, struct slice name);
/* The end of a snapshot, which has it only once there is something to say. */
void shadowing_encode(const struct image *image, struct writer *writer);
void shadowing_decode(struct reader *reader, struct image *image);

/* transforms.c. It borrows from the reader and the arena. */
void transform_decode(struct reader *reader, struct arena *arena, struct transform *transform);
struct transform_change transform_change_decode(struct reader *reader);
/* Their part of a snapshot. */
void transforms_encode(const struct image *image, struct writer *writer);
void transforms_decode(struct reader *reader, struct image *image);

/* snapshot.c */
/* What a node says of itself, without what the controller keeps. */
void broker_encode(const struct broker *broker, struct writer *writer);
/* The listeners lie in `arena`. */
struct broker broker_decode(struct reader *reader, struct arena *arena);
void image_encode(const struct image *image, struct writer *writer);
/* Fills an empty draft, which is only fit to be released after a failure. */
MUST_USE enum status image_decode(struct reader *reader, struct image *image, struct error *error);
