/* One column of an open file: its chunk in the current row group, and its totals over the others.
 * Zeroed memory but for the node is empty. */
#pragma once

#include "src/layout/data_file.h"
#include "src/parquet/bounds.h"
#include "src/parquet/dictionary.h"
#include "src/parquet/pages.h"
#include "src/parquet/runs.h"
#include "src/parquet/schema.h"

/* What a chunk needs only once it has a value. */
struct chunk_values {
    bool is_plain;
    uint64_t count;
    /* Of the open page. */
    struct writer plain;
    size_t bit_count; /* for booleans */

    struct dictionary dictionary;
    /* The part of it that pages refer to. */
    struct {
        uint32_t count;
        size_t size;
    } used;
    struct chain dictionary_page;
    uint32_t indexed_page_count;
    struct bounds bounds;
};

struct chunk {
    const struct schema_node *node;
    /* The open page. */
    uint32_t level_count;
    struct runs repetitions;
    struct runs definitions;
    struct chunk_values *values; /* NULL while all are null */

    struct chain pages;
    uint32_t page_count;
    uint64_t value_count; /* of those pages, with the nulls */
    uint64_t uncompressed_size;

    struct {
        uint64_t size;
        uint64_t value_count;
        uint64_t null_count;
        struct bounds *bounds; /* NULL while all are null */
    } total;
};

/* `value` is NULL where `definition` is below the node's. */
void chunk_add(struct chunk *chunk, struct pager *pager, uint8_t repetition, uint8_t definition,
               const struct datum *value);
/* Moves its pages to the end of `contents`, appends its ColumnChunk to `footer`, and begins the
 * next row group's. Gives its uncompressed size. */
uint64_t chunk_finish(struct chunk *chunk, struct pager *pager, struct chain *contents,
                      struct writer *footer);
/* Of the finished chunks. */
struct column_summary chunk_summary(const struct chunk *chunk, struct arena *arena);
void chunk_free(struct chunk *chunk, struct pager *pager);

/* For a chunk whose pages are all written, and which begins at `position` in the file. */
void chunk_write_metadata(const struct chunk *chunk, uint64_t position, struct writer *footer);

/* In the plain encoding, but without a length. It borrows from the value or from `room`. */
static inline struct slice plain_value(const struct schema_node *node, const struct datum *value,
                                       struct value_room *room)
{
    if (node->kind != COLUMN_DECIMAL)
        return datum_single(value, node->kind, room);
    const __int128 unscaled = decimal_load(datum_slice(value));
    if (node->physical == PHYSICAL_FIXED)
        return decimal_store(room->bytes, node->value_size, unscaled);
    store_le64(room->bytes, (uint64_t)unscaled);
    return slice_make(room->bytes, node->value_size);
}
