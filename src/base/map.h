/* A hash map from bytes to pointers. Zeroed memory is an empty map.
 *
 * It cannot be iterated, so hash order never decides behaviour: keep a list beside it. Keys are
 * borrowed, usually from the value, and stay unchanged while they are in the map. */
#pragma once

#include "src/base/slice.h"

struct map {
    /* Set it from shard_random while the map is empty, wherever clients choose the keys. */
    uint64_t seed;
    struct map_slot *slots;
    size_t capacity;
    size_t count;
};

/* Frees neither keys nor values. */
void map_free(struct map *map);
void *map_get(const struct map *map, struct slice key);
/* `key` is absent, and `value` is not NULL. */
void map_insert(struct map *map, struct slice key, void *value);
/* Returns the value, or NULL when there was none. */
void *map_remove(struct map *map, struct slice key);
