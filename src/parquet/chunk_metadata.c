/* What the footer and the manifest say of a column. The numbers are those of parquet.thrift. */
#include "src/parquet/chunk.h"
#include "src/parquet/thrift.h"

enum {
    CODEC_ZSTD = 6,
    /* Every scan reads the manifests. */
    MANIFEST_BOUND_SIZE_MAX = 32,
};

static void write_bounds(struct thrift *statistics, const struct schema_node *node,
                         const struct bounds *bounds)
{
    const enum column_kind kind = node->column->type.kind;
    struct bound_room lower_room;
    struct bound_room upper_room;
    const struct datum lower = bounds_get(bounds, kind, false, BOUND_SIZE_MAX, &lower_room);
    const struct datum upper = bounds_get(bounds, kind, true, BOUND_SIZE_MAX, &upper_room);
    /* Engines that order NaN above all numbers would skip it by these. */
    if (!lower.is_set || !upper.is_set || bounds->nan_count > 0)
        return;
    struct value_room room;
    thrift_binary(statistics, 5, plain_value(node, &upper, &room));
    thrift_binary(statistics, 6, plain_value(node, &lower, &room));
    thrift_bool(statistics, 7, bounds->upper.size <= BOUND_SIZE_MAX);
    thrift_bool(statistics, 8, bounds->lower.size <= BOUND_SIZE_MAX);
}

static void write_statistics(struct thrift *metadata, const struct chunk *chunk)
{
    const struct chunk_values *values = chunk->values;
    struct thrift statistics = thrift_struct(metadata, 12);
    thrift_i64(&statistics, 3, chunk->value_count - (values != NULL ? values->count : 0));
    if (values != NULL)
        write_bounds(&statistics, chunk->node, &values->bounds);
    thrift_end(&statistics);
}

static void write_page_count(struct writer *footer, enum page_type type, enum encoding encoding,
                             uint32_t count)
{
    if (count == 0)
        return;
    struct thrift item = {footer};
    thrift_i32(&item, 1, type);
    thrift_i32(&item, 2, encoding);
    thrift_i32(&item, 3, count);
    thrift_end(&item);
}

/* Where all data pages are indexed, a reader can skip the chunk by its dictionary. */
static void write_page_counts(struct thrift *metadata, uint32_t indexed, uint32_t plain)
{
    thrift_list(metadata, 13, THRIFT_STRUCT, (indexed > 0 ? 2U : 0U) + (plain > 0));
    write_page_count(metadata->bytes, PAGE_DICTIONARY, ENCODING_PLAIN, indexed > 0);
    write_page_count(metadata->bytes, PAGE_DATA, ENCODING_DICTIONARY, indexed);
    write_page_count(metadata->bytes, PAGE_DATA, ENCODING_PLAIN, plain);
}

void chunk_write_metadata(const struct chunk *chunk, uint64_t position, struct writer *footer)
{
    const struct chunk_values *values = chunk->values;
    const uint32_t indexed = values != NULL ? values->indexed_page_count : 0;
    const uint64_t dictionary_size = values != NULL ? values->dictionary_page.size : 0;
    struct thrift column = {footer};
    thrift_i64(&column, 2, 0);
    struct thrift metadata = thrift_struct(&column, 3);
    thrift_i32(&metadata, 1, chunk->node->physical);
    thrift_list(&metadata, 2, THRIFT_I32, indexed > 0 ? 3 : 2);
    write_zigzag(footer, ENCODING_PLAIN);
    write_zigzag(footer, ENCODING_RLE);
    if (indexed > 0)
        write_zigzag(footer, ENCODING_DICTIONARY);
    thrift_list(&metadata, 3, THRIFT_BINARY, schema_path_length(chunk->node));
    schema_path_write(chunk->node, footer);
    thrift_i32(&metadata, 4, CODEC_ZSTD);
    thrift_i64(&metadata, 5, chunk->value_count);
    thrift_i64(&metadata, 6, chunk->uncompressed_size);
    thrift_i64(&metadata, 7, dictionary_size + chunk->pages.size);
    thrift_i64(&metadata, 9, position + dictionary_size);
    if (indexed > 0)
        thrift_i64(&metadata, 11, position);
    write_statistics(&metadata, chunk);
    write_page_counts(&metadata, indexed, chunk->page_count - indexed);
    thrift_end(&metadata);
    thrift_end(&column);
}

static struct slice manifest_bound(const struct bounds *bounds, enum column_kind kind,
                                   bool is_upper, struct arena *arena)
{
    struct bound_room bound_room;
    struct value_room room;
    const struct datum bound =
        bounds_get(bounds, kind, is_upper, MANIFEST_BOUND_SIZE_MAX, &bound_room);
    return arena_copy(arena, datum_single(&bound, kind, &room));
}

struct column_summary chunk_summary(const struct chunk *chunk, struct arena *arena)
{
    const struct column *column = chunk->node->column;
    const enum column_kind kind = column->type.kind;
    const struct bounds *bounds = chunk->total.bounds;
    struct column_summary summary = {column->id, chunk->total.size, chunk->total.value_count,
                                     chunk->total.null_count, -1};
    if (kind == COLUMN_FLOAT || kind == COLUMN_DOUBLE)
        summary.nan_count = bounds != NULL ? (int64_t)bounds->nan_count : 0;
    /* No filter can use the bounds of what lies in a list or a map. */
    if (bounds != NULL && chunk->node->repetition == 0) {
        summary.lower = manifest_bound(bounds, kind, false, arena);
        summary.upper = manifest_bound(bounds, kind, true, arena);
    }
    return summary;
}
