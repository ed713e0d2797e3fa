/* A copy of a data directory, and damage to it. */
#pragma once

#include "fuzz/script/edit.h"
#include "sim/machine/machine.h"
#include "src/base/vector.h"

struct disk_file {
    struct slice path;
    struct writer bytes;
    bool is_lost;
};

struct disk_image {
    VECTOR(struct disk_file) files;
};

/* From DAMAGE_IDENTITY on, the checksums are mended, so that the parsers behind them are reached.
 */
enum damage {
    DAMAGE_BYTES,
    DAMAGE_BLOCK, /* zeros or another block take its place */
    DAMAGE_LOSS,  /* of a file */
    DAMAGE_IDENTITY,
    DAMAGE_CHECKPOINT, /* both copies */
    DAMAGE_INDEX,
    DAMAGE_ROUND, /* its table of contents */
    DAMAGE_ENTRY_HEADER,
    DAMAGE_ENTRY_PAYLOAD,
    DAMAGE_COUNT,
};

struct disk_image disk_image_take(struct sim_machine *machine, const char *directory);
struct disk_image disk_image_clone(const struct disk_image *image);
void disk_image_free(struct disk_image *image);
void disk_image_put(const struct disk_image *image, struct sim_machine *machine);
void disk_image_damage(struct disk_image *image, enum damage damage, const struct edit *edit);
