/* A decimal's unscaled value, and its bytes: big-endian, in two's complement. */
#pragma once

#include "src/base/slice.h"

enum {
    DECIMAL_PRECISION_MAX = 38,
    DECIMAL_SIZE_MAX = 16,
};

/* The least value with more digits than `precision`. */
static inline __int128 decimal_limit(int32_t precision)
{
    __int128 limit = 1;
    while (precision-- > 0)
        limit *= 10;
    return limit;
}

/* `bytes` are at most DECIMAL_SIZE_MAX. None at all are zero. */
static inline __int128 decimal_load(struct slice bytes)
{
    unsigned __int128 value = bytes.size > 0 && bytes.data[0] >= 0x80 ? ~(unsigned __int128)0 : 0;
    for (size_t place = 0; place < bytes.size; place++)
        value = value << 8 | bytes.data[place];
    return (__int128)value;
}

static inline struct slice decimal_store(uint8_t *target, size_t size, __int128 value)
{
    for (size_t place = size; place > 0; place--, value >>= 8)
        target[place - 1] = (uint8_t)value;
    return slice_make(target, size);
}

/* Without the leading bytes that only repeat the sign. */
static inline struct slice decimal_trim(struct slice bytes)
{
    while (bytes.size > 1 && bytes.data[0] == (bytes.data[1] >= 0x80 ? 0xFF : 0))
        bytes = slice_make(bytes.data + 1, bytes.size - 1);
    return bytes;
}
