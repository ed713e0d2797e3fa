/* The different values of one column chunk. Zeroed memory but for `value_size` is empty. */
#pragma once

#include "src/parquet/tally.h"

struct dictionary {
    uint32_t value_size; /* as in the schema's node */
    uint32_t count;
    struct writer plain;
    struct writer positions; /* in `plain`, of 32 bits, where the values' sizes differ */
    struct writer slots;     /* of 16 bits: an index plus one, or zero */
};

/* The value's index, which is new if the count rises. -1 where the dictionary takes no more: it
 * would exceed `size_limit`, or its values collide as only chosen ones do. */
int32_t dictionary_index(struct dictionary *dictionary, size_t *tally, struct slice value,
                         size_t size_limit);
struct slice dictionary_value(const struct dictionary *dictionary, size_t index);
void dictionary_free(struct dictionary *dictionary, size_t *tally);
