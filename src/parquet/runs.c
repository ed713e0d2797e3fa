#include "src/parquet/runs.h"

enum {
    /* Packed numbers come in groups of this many. */
    GROUP_COUNT = 8
};

void runs_spell_out(struct runs *runs, size_t *tally)
{
    uint8_t *numbers = tallied_extend(tally, &runs->numbers, 2 * (size_t)runs->count);
    for (size_t index = 0; index < runs->count; index++)
        store_le16(numbers + 2 * index, runs->first);
}

static void write_packed(const struct runs *runs, size_t first, size_t end, unsigned width,
                         struct writer *output)
{
    if (first == end)
        return;
    const size_t group_count = (end - first) / GROUP_COUNT;
    write_varint(output, group_count << 1 | 1);
    uint8_t *target = writer_extend(output, group_count * width);
    uint32_t bits = 0;
    unsigned bit_count = 0;
    for (size_t index = first; index < end; index++) {
        bits |= (uint32_t)(index < runs->count ? runs_get(runs, index) : 0) << bit_count;
        for (bit_count += width; bit_count >= 8; bit_count -= 8, bits >>= 8)
            *target++ = (uint8_t)bits;
    }
}

static size_t run_length(const struct runs *runs, size_t first)
{
    size_t end = runs->numbers.size > 0 ? first + 1 : runs->count;
    while (end < runs->count && runs_get(runs, end) == runs_get(runs, first))
        end++;
    return end - first;
}

void runs_encode(struct runs *runs, unsigned width, struct writer *output)
{
    size_t written = 0;
    size_t next = 0;
    while (next < runs->count) {
        const size_t length = run_length(runs, next);
        if (length < GROUP_COUNT && next + length < runs->count) {
            next += GROUP_COUNT;
            continue;
        }
        write_packed(runs, written, next, width, output);
        const uint16_t number = runs_get(runs, next);
        write_varint(output, length << 1);
        write_bytes(output, slice_make(&number, (width + 7) / 8));
        next += length;
        written = next;
    }
    write_packed(runs, written, next, width, output);
    runs_clear(runs);
}
