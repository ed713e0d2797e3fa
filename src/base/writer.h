/* Builds bytes in a block that grows, on the current allocator. Zeroed memory is empty. */
#pragma once

#include "src/base/endian.h"
#include "src/base/slice.h"

struct writer {
    uint8_t *data;
    size_t size;
    size_t capacity;
};

void writer_free(struct writer *writer);
/* Makes room for `extra` more bytes. */
void writer_reserve(struct writer *writer, size_t extra);

/* Appends `size` unset bytes. The pointer lasts until the next append. */
static inline uint8_t *writer_extend(struct writer *writer, size_t size)
{
    if (writer->data == NULL || size > writer->capacity - writer->size)
        writer_reserve(writer, size);
    writer->size += size;
    return writer->data + writer->size - size;
}

static inline struct slice writer_slice(const struct writer *writer)
{
    return writer->data != NULL ? slice_make(writer->data, writer->size) : SLICE_LITERAL("");
}

static inline void write_bytes(struct writer *writer, struct slice bytes)
{
    if (bytes.size > 0)
        memcpy(writer_extend(writer, bytes.size), bytes.data, bytes.size);
}

static inline void write_u8(struct writer *writer, uint8_t value)
{
    *writer_extend(writer, 1) = value;
}

static inline void write_be16(struct writer *writer, uint16_t value)
{
    store_be16(writer_extend(writer, 2), value);
}

static inline void write_be32(struct writer *writer, uint32_t value)
{
    store_be32(writer_extend(writer, 4), value);
}

static inline void write_be64(struct writer *writer, uint64_t value)
{
    store_be64(writer_extend(writer, 8), value);
}

static inline void write_le32(struct writer *writer, uint32_t value)
{
    store_le32(writer_extend(writer, 4), value);
}

static inline void write_le64(struct writer *writer, uint64_t value)
{
    store_le64(writer_extend(writer, 8), value);
}

/* Seven bits to a byte, lowest first. */
static inline void write_varint(struct writer *writer, uint64_t value)
{
    uint8_t *next = writer_extend(writer, 10);
    for (; value >= 0x80; value >>= 7)
        *next++ = (uint8_t)(value | 0x80);
    *next++ = (uint8_t)value;
    writer->size = (size_t)(next - writer->data);
}

static inline void write_zigzag(struct writer *writer, int64_t value)
{
    write_varint(writer, ((uint64_t)value << 1) ^ (value < 0 ? UINT64_MAX : 0));
}

/* A varint length, then the bytes. */
static inline void write_sized(struct writer *writer, struct slice bytes)
{
    write_varint(writer, bytes.size);
    write_bytes(writer, bytes);
}

/* The same with a zigzag length, as Avro has it. */
static inline void write_zigzag_sized(struct writer *writer, struct slice bytes)
{
    write_zigzag(writer, (int64_t)bytes.size);
    write_bytes(writer, bytes);
}

/* Leaves a zero byte after the text, which `size` does not count. */
PRINTF_LIKE(2) void write_format(struct writer *writer, const char *format, ...);
