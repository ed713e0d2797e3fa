/* Reads untrusted bytes. A read past the end sets `failed` for good and gives zeros, so a parser
 * may read a whole structure and check once. */
#pragma once

#include "src/base/endian.h"
#include "src/base/slice.h"

struct reader {
    const uint8_t *next;
    size_t left;
    bool failed;
};

static inline struct reader reader_make(struct slice bytes)
{
    return (struct reader){bytes.data != NULL ? bytes.data : (const uint8_t *)"", bytes.size};
}

static inline void reader_fail(struct reader *reader)
{
    reader->failed = true;
    reader->left = 0;
}

/* True when every byte was read, and no more. */
static inline bool reader_is_done(const struct reader *reader)
{
    return !reader->failed && reader->left == 0;
}

/* Borrows from the input. Gives null on failure. */
static inline struct slice read_bytes(struct reader *reader, uint64_t size)
{
    if (size > reader->left) {
        reader_fail(reader);
        return SLICE_NULL;
    }
    reader->next += size;
    reader->left -= size;
    return slice_make(reader->next - size, size);
}

static inline const uint8_t *read_fixed(struct reader *reader, size_t size)
{
    static const uint8_t zeros[16] = {0};
    const struct slice bytes = read_bytes(reader, size);
    return bytes.data != NULL ? bytes.data : zeros;
}

static inline uint8_t read_u8(struct reader *reader)
{
    return *read_fixed(reader, 1);
}

static inline uint16_t read_be16(struct reader *reader)
{
    return load_be16(read_fixed(reader, 2));
}

static inline uint32_t read_be32(struct reader *reader)
{
    return load_be32(read_fixed(reader, 4));
}

static inline uint64_t read_be64(struct reader *reader)
{
    return load_be64(read_fixed(reader, 8));
}

static inline uint32_t read_le32(struct reader *reader)
{
    return load_le32(read_fixed(reader, 4));
}

static inline uint64_t read_le64(struct reader *reader)
{
    return load_le64(read_fixed(reader, 8));
}

static inline uint64_t read_varint(struct reader *reader)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        const uint8_t byte = read_u8(reader);
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    reader_fail(reader);
    return 0;
}

static inline int64_t read_zigzag(struct reader *reader)
{
    const uint64_t value = read_varint(reader);
    return (int64_t)((value >> 1) ^ (0 - (value & 1)));
}

/* A varint length, then the bytes. */
static inline struct slice read_sized(struct reader *reader)
{
    return read_bytes(reader, read_varint(reader));
}

/* A varint count of items that take a byte or more each, so that it is safe to allocate for. */
static inline size_t read_count(struct reader *reader)
{
    const uint64_t count = read_varint(reader);
    if (count <= reader->left)
        return count;
    reader_fail(reader);
    return 0;
}

/* A sized string into `text`, with a zero byte after it. */
static inline void read_text(struct reader *reader, char *text, size_t capacity)
{
    struct slice bytes = read_sized(reader);
    if (bytes.size >= capacity)
        reader_fail(reader);
    if (reader->failed)
        bytes = SLICE_LITERAL("");
    memcpy(text, bytes.data, bytes.size);
    text[bytes.size] = '\0';
}
