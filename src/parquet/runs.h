/* A page's levels or dictionary indexes. They take no memory while all are the same. Zeroed memory
 * is empty. */
#pragma once

#include "src/parquet/tally.h"

struct runs {
    struct writer numbers; /* of 16 bits; empty while each is `first` */
    uint32_t count;
    uint16_t first;
};

void runs_spell_out(struct runs *runs, size_t *tally);

static inline void runs_add(struct runs *runs, size_t *tally, uint16_t number)
{
    if (runs->count == 0)
        runs->first = number;
    if (runs->numbers.size == 0 && number != runs->first)
        runs_spell_out(runs, tally);
    if (runs->numbers.size > 0)
        store_le16(tallied_extend(tally, &runs->numbers, 2), number);
    runs->count++;
}

static inline uint16_t runs_get(const struct runs *runs, size_t index)
{
    return runs->numbers.size > 0 ? load_le16(runs->numbers.data + 2 * index) : runs->first;
}

static inline void runs_clear(struct runs *runs)
{
    runs->count = 0;
    runs->numbers.size = 0;
}

/* At least 1. */
static inline unsigned bit_width(uint32_t highest)
{
    return 32 - (unsigned)__builtin_clz(highest | 1);
}

/* Appends them in the hybrid of run lengths and packed bits, and leaves `runs` empty. */
void runs_encode(struct runs *runs, unsigned width, struct writer *output);
