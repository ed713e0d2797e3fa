#include "src/parquet/dictionary.h"

#include <xxhash.h>

enum {
    PROBES_MAX = 64,
    /* A probe that meets another value costs a cache miss, and slots are small. */
    SLOTS_PER_VALUE = 4,
};

struct slice dictionary_value(const struct dictionary *dictionary, size_t index)
{
    const uint8_t *plain = dictionary->plain.data;
    if (dictionary->value_size > 0)
        return slice_make(plain + index * dictionary->value_size, dictionary->value_size);
    plain += load_le32(dictionary->positions.data + 4 * index);
    return slice_make(plain + 4, load_le32(plain));
}

static bool is_word(struct slice value)
{
    return value.size == 4 || value.size == 8;
}

static uint64_t word_of(struct slice value)
{
    return value.size == 4 ? load_le32(value.data) : load_le64(value.data);
}

static uint64_t hash_of(struct slice value)
{
    if (!is_word(value))
        return XXH3_64bits(value.data, value.size);
    const uint64_t mixed = word_of(value) * 0x9e3779b97f4a7c15;
    return (mixed ^ mixed >> 32) * 0xd6e8feb86659fd93 >> 32;
}

static bool is_same(struct slice a, struct slice b)
{
    return a.size == b.size && is_word(a) ? word_of(a) == word_of(b) : slice_equal(a, b);
}

/* The slot that has the value, or the free one where it belongs, or NULL. */
__attribute__((always_inline)) static inline uint8_t *find_slot(const struct dictionary *dictionary,
                                                                struct slice value)
{
    const size_t mask = dictionary->slots.size / 2 - 1;
    const uint64_t hash = hash_of(value);
    for (size_t probe = 0; probe < PROBES_MAX; probe++) {
        uint8_t *slot = dictionary->slots.data + 2 * ((hash + probe) & mask);
        const uint16_t held = load_le16(slot);
        if (held == 0 || is_same(dictionary_value(dictionary, held - 1U), value))
            return slot;
    }
    return NULL;
}

/* A value that finds no slot stays in the dictionary, and would at worst be added twice. */
static void grow_slots(struct dictionary *dictionary, size_t *tally)
{
    const size_t size = MAX(2 * dictionary->slots.size, 32);
    tallied_free(tally, &dictionary->slots);
    memset(tallied_extend(tally, &dictionary->slots, size), 0, size);
    for (uint32_t index = 0; index < dictionary->count; index++) {
        uint8_t *slot = find_slot(dictionary, dictionary_value(dictionary, index));
        if (slot != NULL)
            store_le16(slot, (uint16_t)(index + 1));
    }
}

int32_t dictionary_index(struct dictionary *dictionary, size_t *tally, struct slice value,
                         size_t size_limit)
{
    if (value.size > size_limit)
        return -1;
    if (SLOTS_PER_VALUE * (size_t)dictionary->count >= dictionary->slots.size / 2)
        grow_slots(dictionary, tally);
    uint8_t *slot = find_slot(dictionary, value);
    if (slot != NULL && load_le16(slot) != 0)
        return load_le16(slot) - 1;
    if (slot == NULL || dictionary->count == UINT16_MAX ||
        dictionary->plain.size + 4 + value.size > size_limit)
        return -1;
    if (dictionary->value_size == 0)
        store_le32(tallied_extend(tally, &dictionary->positions, 4),
                   (uint32_t)dictionary->plain.size);
    tallied_write_plain(tally, &dictionary->plain, value, dictionary->value_size);
    store_le16(slot, (uint16_t)++dictionary->count);
    return (int32_t)dictionary->count - 1;
}

void dictionary_free(struct dictionary *dictionary, size_t *tally)
{
    tallied_free(tally, &dictionary->plain);
    tallied_free(tally, &dictionary->positions);
    tallied_free(tally, &dictionary->slots);
    dictionary->count = 0;
}
