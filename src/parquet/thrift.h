/* Writes Thrift's compact protocol. The fields of a struct come in the order of their ids, at most
 * 15 apart. */
#pragma once

#include "src/base/check.h"
#include "src/base/writer.h"

enum thrift_type {
    THRIFT_TRUE = 1,
    THRIFT_FALSE = 2,
    THRIFT_I32 = 5,
    THRIFT_I64 = 6,
    THRIFT_BINARY = 8,
    THRIFT_LIST = 9,
    THRIFT_STRUCT = 12,
};

/* One struct. A new one with the same bytes begins an item of a list of structs. */
struct thrift {
    struct writer *bytes;
    int last_id;
};

static inline void thrift_field(struct thrift *thrift, int id, enum thrift_type type)
{
    CHECK(id > thrift->last_id && id <= thrift->last_id + 15);
    write_u8(thrift->bytes, (uint8_t)((id - thrift->last_id) << 4 | (int)type));
    thrift->last_id = id;
}

static inline void thrift_bool(struct thrift *thrift, int id, bool value)
{
    thrift_field(thrift, id, value ? THRIFT_TRUE : THRIFT_FALSE);
}

static inline void thrift_i32(struct thrift *thrift, int id, int64_t value)
{
    CHECK(value == (int32_t)value);
    thrift_field(thrift, id, THRIFT_I32);
    write_zigzag(thrift->bytes, value);
}

static inline void thrift_i64(struct thrift *thrift, int id, uint64_t value)
{
    thrift_field(thrift, id, THRIFT_I64);
    write_zigzag(thrift->bytes, (int64_t)value);
}

static inline void thrift_binary(struct thrift *thrift, int id, struct slice value)
{
    thrift_field(thrift, id, THRIFT_BINARY);
    write_sized(thrift->bytes, value);
}

/* The items follow: integers as write_zigzag has them, and binaries as write_sized does. */
static inline void thrift_list(struct thrift *thrift, int id, enum thrift_type type, size_t count)
{
    thrift_field(thrift, id, THRIFT_LIST);
    write_u8(thrift->bytes, (uint8_t)(MIN(count, 15) << 4 | type));
    if (count >= 15)
        write_varint(thrift->bytes, count);
}

static inline struct thrift thrift_struct(struct thrift *thrift, int id)
{
    thrift_field(thrift, id, THRIFT_STRUCT);
    return (struct thrift){thrift->bytes};
}

static inline void thrift_end(struct thrift *thrift)
{
    write_u8(thrift->bytes, 0);
}

static inline void thrift_empty_struct(struct thrift *thrift, int id)
{
    struct thrift empty = thrift_struct(thrift, id);
    thrift_end(&empty);
}
