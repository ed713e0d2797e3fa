/* A value of a column, or a whole row. Zeroed memory is null. It borrows all that it points to. */
#pragma once

#include "src/layout/decimal.h"
#include "src/layout/layout.h"

struct datum {
    bool is_set;
    /* Of the bytes, of a list's items, or of a map's entries. */
    uint32_t count;
    union {
        int64_t integer; /* also a boolean, a date in days, or a time in microseconds */
        double real;
        const uint8_t *bytes; /* for a decimal, what decimal_trim leaves */
        /* One for each child of a struct, or a list's items, or a map's keys and values in turn. */
        struct datum *items;
    };
};

static inline struct datum datum_integer(int64_t integer)
{
    return (struct datum){true, .integer = integer};
}

static inline struct datum datum_real(double real)
{
    return (struct datum){true, .real = real};
}

static inline struct datum datum_bytes(struct slice bytes)
{
    return (struct datum){!slice_is_null(bytes), (uint32_t)bytes.size, .bytes = bytes.data};
}

static inline struct slice datum_slice(const struct datum *datum)
{
    return slice_make(datum->bytes, datum->count);
}

struct value_room {
    uint8_t bytes[DECIMAL_SIZE_MAX];
};

/* In Iceberg's binary form for single values, which borrows from the datum or from `room`. */
static inline struct slice datum_single(const struct datum *datum, enum column_kind kind,
                                        struct value_room *room)
{
    if (!datum->is_set)
        return SLICE_NULL;
    if (kind == COLUMN_DECIMAL || kind >= COLUMN_STRING)
        return datum_slice(datum);
    if (kind == COLUMN_FLOAT)
        store_le64(room->bytes, __builtin_bit_cast(uint32_t, (float)datum->real));
    else
        store_le64(room->bytes, (uint64_t)datum->integer);
    const bool is_narrow = kind == COLUMN_INT || kind == COLUMN_DATE || kind == COLUMN_FLOAT;
    return slice_make(room->bytes, kind == COLUMN_BOOLEAN ? 1 : is_narrow ? 4 : 8);
}

/* From that form, of 4 or 8 bytes. */
static inline int64_t single_integer(struct slice value)
{
    return value.size == 4 ? (int32_t)load_le32(value.data) : (int64_t)load_le64(value.data);
}
