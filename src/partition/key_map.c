#include "src/partition/key_map.h"

#include <xxhash.h>

#include "src/base/memory.h"

enum {
    PAGE_SLOTS = 2048,
    SLOTS_MIN = 16,
};

struct key_slot {
    XXH128_hash_t hash;
    int64_t end_offset; /* after the key's; 0 in an empty slot */
};

static size_t page_count(const struct key_map *map)
{
    return (map->slot_count + PAGE_SLOTS - 1) / PAGE_SLOTS;
}

struct key_map key_map_make(uint64_t seed, uint64_t key_count, size_t max_size)
{
    const uint64_t wanted = MIN(key_count, max_size) * 2;
    struct key_map map = {seed, MAX(MIN(wanted, max_size / sizeof(struct key_slot)), SLOTS_MIN)};
    map.pages = NEW_ARRAY(struct key_slot *, page_count(&map));
    return map;
}

void key_map_free(struct key_map *map)
{
    for (size_t number = 0; number < page_count(map); number++)
        memory_free(map->pages[number]);
    memory_free((void *)map->pages);
    *map = (struct key_map){0};
}

/* The slot that holds the hash, or the empty one where it belongs. */
static size_t find(const struct key_map *map, XXH128_hash_t hash)
{
    for (size_t place = (size_t)(((unsigned __int128)hash.low64 * map->slot_count) >> 64);;
         place = place + 1 == map->slot_count ? 0 : place + 1) {
        const struct key_slot *page = map->pages[place / PAGE_SLOTS];
        if (page == NULL || page[place % PAGE_SLOTS].end_offset == 0 ||
            (page[place % PAGE_SLOTS].hash.low64 == hash.low64 &&
             page[place % PAGE_SLOTS].hash.high64 == hash.high64))
            return place;
    }
}

bool key_map_put(struct key_map *map, struct slice key, int64_t offset)
{
    const XXH128_hash_t hash = XXH3_128bits_withSeed(key.data, key.size, map->seed);
    const size_t place = find(map, hash);
    struct key_slot **page = &map->pages[place / PAGE_SLOTS];
    if (*page == NULL)
        *page = NEW_ARRAY(struct key_slot, MIN(PAGE_SLOTS, map->slot_count));
    struct key_slot *slot = &(*page)[place % PAGE_SLOTS];
    if (slot->end_offset == 0 && 4 * map->count >= 3 * map->slot_count)
        return false;
    map->count += slot->end_offset == 0;
    *slot = (struct key_slot){hash, offset + 1};
    return true;
}

int64_t key_map_get(const struct key_map *map, struct slice key)
{
    const size_t place = find(map, XXH3_128bits_withSeed(key.data, key.size, map->seed));
    const struct key_slot *page = map->pages[place / PAGE_SLOTS];
    return page != NULL ? page[place % PAGE_SLOTS].end_offset - 1 : -1;
}
