#include "src/base/map.h"

#include <xxhash.h>

#include "src/base/check.h"
#include "src/base/memory.h"

/* Open addressing with linear probing. A slot without a value is free. */
struct map_slot {
    const uint8_t *key;
    uint32_t key_size;
    uint32_t hash;
    void *value;
};

static uint32_t hash_key(const struct map *map, struct slice key)
{
    return (uint32_t)XXH3_64bits_withSeed(key.data, key.size, map->seed);
}

/* The slot that holds `key`, or the free one where it belongs. */
static struct map_slot *probe(const struct map *map, struct slice key, uint32_t hash)
{
    const size_t mask = map->capacity - 1;
    for (size_t index = hash & mask;; index = (index + 1) & mask) {
        struct map_slot *slot = &map->slots[index];
        if (slot->value == NULL ||
            (slot->hash == hash && slice_equal(slice_make(slot->key, slot->key_size), key)))
            return slot;
    }
}

static void resize(struct map *map, size_t capacity)
{
    const struct map old = *map;
    map->capacity = capacity;
    map->slots = NEW_ARRAY(struct map_slot, map->capacity);
    for (size_t index = 0; index < old.capacity; index++) {
        const struct map_slot *slot = &old.slots[index];
        if (slot->value != NULL)
            *probe(map, slice_make(slot->key, slot->key_size), slot->hash) = *slot;
    }
    memory_free(old.slots);
}

void map_free(struct map *map)
{
    memory_free(map->slots);
    *map = (struct map){.seed = map->seed};
}

void *map_get(const struct map *map, struct slice key)
{
    return map->count == 0 ? NULL : probe(map, key, hash_key(map, key))->value;
}

void map_insert(struct map *map, struct slice key, void *value)
{
    CHECK(value != NULL && key.size <= UINT32_MAX);
    if (4 * (map->count + 1) > 3 * map->capacity)
        resize(map, MAX(2 * map->capacity, 4));
    const uint32_t hash = hash_key(map, key);
    struct map_slot *slot = probe(map, key, hash);
    CHECK(slot->value == NULL);
    *slot = (struct map_slot){key.data, (uint32_t)key.size, hash, value};
    map->count++;
}

void *map_remove(struct map *map, struct slice key)
{
    if (map->count == 0)
        return NULL;
    size_t hole = (size_t)(probe(map, key, hash_key(map, key)) - map->slots);
    void *value = map->slots[hole].value;
    if (value == NULL)
        return NULL;
    /* Move later slots of the run into the hole, unless that puts them before their home. */
    const size_t mask = map->capacity - 1;
    for (size_t next = (hole + 1) & mask; map->slots[next].value != NULL;
         next = (next + 1) & mask) {
        if (((next - map->slots[next].hash) & mask) >= ((next - hole) & mask)) {
            map->slots[hole] = map->slots[next];
            hole = next;
        }
    }
    map->slots[hole].value = NULL;
    map->count--;
    /* Owners budget for a map by its entries, so it must not stay as large as it once was. */
    if (map->capacity > 16 && 8 * map->count < map->capacity)
        resize(map, map->capacity / 2);
    return value;
}
