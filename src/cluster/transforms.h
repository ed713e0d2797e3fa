/* Data transforms as the cluster's metadata has them. src/transform runs them. */
#pragma once

#include <stdatomic.h>

#include "src/base/arena.h"
#include "src/base/uuid.h"
#include "src/base/writer.h"

#define MODULES_TOPIC "_weir.transform_modules"
#define TRANSFORM_LOGS_TOPIC "_redpanda.transform_logs"
/* Begins the ids of the transforms' groups and transactions, which clients may only look at. */
#define TRANSFORM_ID_PREFIX "_weir.transform."

enum {
    TRANSFORMS_MAX = 256,
    TRANSFORM_NAME_MAX = 128,
    TRANSFORM_OUTPUTS_MAX = 8,
    TRANSFORM_VARIABLES_MAX = 128,
    VARIABLE_NAME_MAX = 127,
    VARIABLE_VALUE_MAX = 1999,
};

struct image;

/* Its chunks lie between those offsets of MODULES_TOPIC. */
struct stored_module {
    struct uuid id;
    int64_t first_offset;
    int64_t end_offset;
    uint64_t size;
    uint32_t checksum;
};

struct transform {
    struct slice name;
    struct slice input;
    struct slice outputs[TRANSFORM_OUTPUTS_MAX];
    size_t output_count;
    struct slice environment; /* NAME=VALUE strings, each with its zero byte */
    uint8_t compression;      /* enum compression */
    bool is_exactly_once;
    bool is_paused;
    struct stored_module module;

    /* The first deploy sets these for good. */
    struct uuid id;
    struct uuid input_id;
    struct {
        int64_t *items;
        size_t count;
    } start_offsets; /* a partition that came later starts at 0 */

    /* The rest is set in an image, where it never changes and any shard may hold a reference. */
    uint64_t first_index; /* of its first deploy, in the controller's log */
    uint64_t revision;    /* rises with each change */
    struct slice group_id;
    atomic_uint references;
    struct arena arena;
};

/* What COMMAND_ALTER_TRANSFORM changes. */
struct transform_change {
    bool sets_paused;
    bool is_paused;
    bool sets_compression;
    uint8_t compression;
    struct slice environment; /* null leaves it as it is */
};

const struct transform *transform_retain(const struct transform *transform);
/* Accepts NULL. */
void transform_release(const struct transform *published);

/* NULL when there is none. */
const struct transform *image_find_transform(const struct image *image, struct slice name);
bool image_uses_module(const struct image *image, struct uuid id);
/* Whether a committed command has deleted the transform whose group that is. One that is newer
 * than the image has not. */
bool image_has_deleted_transform(const struct image *image, struct slice group_id);

static inline bool id_is_of_transform(struct slice id)
{
    return slice_has_prefix(id, SLICE_LITERAL(TRANSFORM_ID_PREFIX));
}

/* For the `changes` of a command. */
void transform_encode(const struct transform *transform, struct writer *writer);
void transform_change_encode(const struct transform_change *change, struct writer *writer);
