/* Unaligned integers. Kafka's formats are big-endian; our own are little-endian. */
#pragma once

#include <stdint.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "weir runs on little-endian machines");

/* Defines load_le32, store_le32, load_be32, store_be32 and their like. */
#define DEFINE_ENDIAN(bits)                                                                        \
    static inline uint##bits##_t load_le##bits(const void *source)                                 \
    {                                                                                              \
        uint##bits##_t value;                                                                      \
        memcpy(&value, source, sizeof value);                                                      \
        return value;                                                                              \
    }                                                                                              \
    static inline void store_le##bits(void *target, uint##bits##_t value)                          \
    {                                                                                              \
        memcpy(target, &value, sizeof value);                                                      \
    }                                                                                              \
    static inline uint##bits##_t load_be##bits(const void *source)                                 \
    {                                                                                              \
        return __builtin_bswap##bits(load_le##bits(source));                                       \
    }                                                                                              \
    static inline void store_be##bits(void *target, uint##bits##_t value)                          \
    {                                                                                              \
        store_le##bits(target, __builtin_bswap##bits(value));                                      \
    }

DEFINE_ENDIAN(16)
DEFINE_ENDIAN(32)
DEFINE_ENDIAN(64)
