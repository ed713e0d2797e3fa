/* The latest offset of each key, in a fixed amount of memory. A key is known by a seeded hash of
 * 128 bits, so a client cannot make two collide. */
#pragma once

#include "src/base/slice.h"

struct key_map {
    uint64_t seed;
    size_t slot_count;
    size_t count;
    struct key_slot **pages; /* each is allocated when it is first written */
};

/* For up to `key_count` keys, as far as `max_size` bytes allow. */
struct key_map key_map_make(uint64_t seed, uint64_t key_count, size_t max_size);
void key_map_free(struct key_map *map);

/* False when the key is new and the map is full. */
MUST_USE bool key_map_put(struct key_map *map, struct slice key, int64_t offset);
/* -1 for an unknown key. */
int64_t key_map_get(const struct key_map *map, struct slice key);
