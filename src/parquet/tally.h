/* Writers whose capacity is counted in `*tally`. It grows by powers of two, as pages are sized. */
#pragma once

#include "src/base/memory.h"
#include "src/base/writer.h"

static inline uint8_t *tallied_extend(size_t *tally, struct writer *writer, size_t size)
{
    if (__builtin_expect(writer->data == NULL || size > writer->capacity - writer->size, 0)) {
        const size_t needed = MAX(writer->size + size, 32);
        const size_t capacity = (size_t)1 << (64 - __builtin_clzll(needed - 1));
        *tally += capacity - writer->capacity;
        writer->data = memory_resize(writer->data, writer->size, capacity);
        writer->capacity = capacity;
    }
    writer->size += size;
    return writer->data + writer->size - size;
}

static inline void tallied_free(size_t *tally, struct writer *writer)
{
    *tally -= writer->capacity;
    writer_free(writer);
}

/* In the plain encoding. `value_size` is 0 for a value with its length before it. */
static inline void tallied_write_plain(size_t *tally, struct writer *writer, struct slice value,
                                       uint32_t value_size)
{
    const size_t prefix = value_size == 0 ? 4 : 0;
    uint8_t *target = tallied_extend(tally, writer, prefix + value.size);
    if (value_size == 0)
        store_le32(target, (uint32_t)value.size);
    /* The usual sizes are copied without a call. */
    if (value_size == 8)
        memcpy(target, value.data, 8);
    else if (value_size == 4)
        memcpy(target, value.data, 4);
    else
        memcpy(target + prefix, value.data, value.size);
}
