/* Numbers of fields and of enums are those of parquet.thrift. */
#include "sim/checkers/parquet_rows.h"

#include <zstd.h>

#include "src/base/reader.h"

enum {
    FIELDS_MAX = 20,
    TYPE_INT32 = 1,
    TYPE_INT64 = 2,
    TYPE_BYTES = 6,
    REPETITION_OPTIONAL = 1,
    CODEC_ZSTD = 6,
    PAGE_OF_DATA = 0,
    PAGE_OF_DICTIONARY = 2,
    ENCODED_PLAIN = 0,
};

struct parquet_reading {
    struct sim_world *world;
    const struct stored_object *object;
    struct arena *arena;
    struct arena scratch;
};

#define EXPECT(reading, condition, what)                                                           \
    ((condition) ? (void)0 : sim_fail((reading)->world, "%s %s", (reading)->object->key.data, what))

/* A value of Thrift's compact protocol. A struct's items are by the numbers of its fields. */
struct tree {
    int64_t number;
    struct slice bytes;
    struct tree *items;
    size_t count;
};

// NOLINTNEXTLINE(misc-no-recursion): as deep as the footer
static struct tree read_tree(struct parquet_reading *reading, struct reader *input, unsigned type)
{
    enum {
        TRUTH = 1,
        FALSEHOOD,
        I16 = 4,
        I64 = 6,
        BINARY = 8,
        LIST,
        STRUCT = 12
    };
    struct tree tree = {type == TRUTH};
    if (type >= I16 && type <= I64) {
        tree.number = read_zigzag(input);
    } else if (type == BINARY) {
        tree.bytes = read_sized(input);
    } else if (type == LIST) {
        const uint8_t head = read_u8(input);
        tree.count = head >> 4 == 15 ? read_count(input) : head >> 4;
        tree.items = ARENA_ARRAY(&reading->scratch, struct tree, tree.count);
        for (size_t place = 0; place < tree.count; place++)
            tree.items[place] = read_tree(reading, input, head & 15);
    } else if (type == STRUCT) {
        tree.items = ARENA_ARRAY(&reading->scratch, struct tree, FIELDS_MAX);
        int64_t field = 0;
        for (uint8_t head; (head = read_u8(input)) != 0;) {
            field = head >> 4 != 0 ? field + (head >> 4) : read_zigzag(input);
            EXPECT(reading, field > 0 && field < FIELDS_MAX, "has an unknown Thrift field");
            tree.items[field] = read_tree(reading, input, head & 15);
        }
    } else {
        EXPECT(reading, type == TRUTH || type == FALSEHOOD, "has an unknown Thrift type");
    }
    EXPECT(reading, !input->failed, "has Thrift that is cut short");
    return tree;
}

static struct tree read_struct(struct parquet_reading *reading, struct reader *input)
{
    return read_tree(reading, input, 12);
}

/* The hybrid of run lengths and packed bits. */
static uint32_t *read_runs(struct parquet_reading *reading, struct reader input, unsigned width,
                           size_t count)
{
    uint32_t *numbers = ARENA_ARRAY(&reading->scratch, uint32_t, count);
    for (size_t done = 0; done < count;) {
        const uint64_t head = read_varint(&input);
        const bool is_packed = (head & 1) != 0;
        const size_t length = is_packed ? (head >> 1) * 8 : head >> 1;
        const struct slice bytes =
            read_bytes(&input, is_packed ? length / 8 * width : (width + 7) / 8);
        EXPECT(reading, !input.failed && length > 0 && width <= 32, "has a bad run");
        for (size_t place = 0; place < length && done < count; place++, done++) {
            for (size_t bit = 0, at = is_packed ? place * width : 0; bit < width; bit++, at++)
                numbers[done] |= (uint32_t)(bytes.data[at / 8] >> at % 8 & 1) << bit;
        }
    }
    return numbers;
}

/* One column's chunk of one row group. */
struct chunk_reading {
    int64_t type;
    uint32_t level; /* of definition, at which a value is set */
    struct parquet_cell *dictionary;
    size_t dictionary_count;
    struct parquet_cell *next;
    size_t left;
};

static struct parquet_cell read_plain(const struct chunk_reading *chunk, struct reader *input)
{
    if (chunk->type == TYPE_BYTES)
        return (struct parquet_cell){true, .bytes = read_bytes(input, read_le32(input))};
    return (struct parquet_cell){true, chunk->type == TYPE_INT32 ? (int32_t)read_le32(input)
                                                                 : (int64_t)read_le64(input)};
}

static void read_values(struct parquet_reading *reading, struct chunk_reading *chunk,
                        const struct tree *details, struct reader *input)
{
    const size_t count = (size_t)details[1].number;
    EXPECT(reading, count <= chunk->left, "has more values than rows");
    const uint32_t *levels = NULL;
    if (chunk->level > 0)
        levels = read_runs(reading, reader_make(read_bytes(input, read_le32(input))),
                           32 - (unsigned)__builtin_clz(chunk->level), count);
    size_t set_count = 0;
    for (size_t place = 0; place < count; place++)
        set_count += chunk->next[place].is_set = levels == NULL || levels[place] == chunk->level;
    const uint32_t *index = NULL;
    if (details[2].number != ENCODED_PLAIN && set_count > 0) {
        const unsigned width = read_u8(input);
        index = read_runs(reading, *input, width, set_count);
    }
    for (size_t place = 0; place < count; place++) {
        if (!chunk->next[place].is_set)
            continue;
        EXPECT(reading, index == NULL || *index < chunk->dictionary_count, "has a bad index");
        chunk->next[place] = index != NULL ? chunk->dictionary[*index++] : read_plain(chunk, input);
    }
    chunk->next += count;
    chunk->left -= count;
}

static void read_page(struct parquet_reading *reading, struct chunk_reading *chunk,
                      struct reader *pages)
{
    const struct tree *header = read_struct(reading, pages).items;
    const struct slice packed = read_bytes(pages, (uint64_t)header[3].number);
    const size_t size = (size_t)header[2].number;
    uint8_t *bytes = arena_allocate(reading->arena, size);
    EXPECT(reading, ZSTD_decompress(bytes, size, packed.data, packed.size) == size,
           "has a page that does not decompress");
    struct reader input = reader_make(slice_make(bytes, size));
    if (header[1].number == PAGE_OF_DICTIONARY) {
        chunk->dictionary_count = (size_t)header[7].items[1].number;
        chunk->dictionary =
            ARENA_ARRAY(&reading->scratch, struct parquet_cell, chunk->dictionary_count);
        for (size_t place = 0; place < chunk->dictionary_count; place++)
            chunk->dictionary[place] = read_plain(chunk, &input);
    } else {
        EXPECT(reading, header[1].number == PAGE_OF_DATA, "has a page of an unknown kind");
        read_values(reading, chunk, header[5].items, &input);
    }
    EXPECT(reading, !input.failed, "has a page that is cut short");
}

static void read_chunk(struct parquet_reading *reading, struct chunk_reading *chunk,
                       const struct tree *metadata)
{
    struct reader file = reader_make(reading->object->bytes);
    chunk->type = metadata[1].number;
    EXPECT(reading,
           chunk->type == TYPE_INT32 || chunk->type == TYPE_INT64 || chunk->type == TYPE_BYTES,
           "has a column of another type than expected");
    EXPECT(reading, metadata[4].number == CODEC_ZSTD, "has an unknown codec");
    read_bytes(&file, (uint64_t)(metadata[11].number ?: metadata[9].number));
    struct reader pages = reader_make(read_bytes(&file, (uint64_t)metadata[7].number));
    while (pages.left > 0)
        read_page(reading, chunk, &pages);
    EXPECT(reading, !file.failed && chunk->left == 0, "has fewer values than rows");
}

struct leaf {
    size_t number;
    uint32_t level;
};

/* The schema is a tree in pre-order. `parent` is NULL for a column at the top level. */
static bool find_leaf(const struct tree *schema, const char *parent, const char *name,
                      struct leaf *leaf)
{
    const char *wanted = parent ?: name;
    int64_t skipped = 0;
    for (size_t place = 1; place < schema->count; place++) {
        const struct tree *element = schema->items[place].items;
        if (skipped > 0 || !slice_equal_string(element[4].bytes, wanted)) {
            skipped += element[5].number - (skipped > 0);
            leaf->number += element[5].number == 0;
            continue;
        }
        leaf->level += element[3].number == REPETITION_OPTIONAL;
        if (wanted == name)
            return element[5].number == 0;
        wanted = name;
    }
    return false;
}

static const struct parquet_cell *read_column(struct parquet_reading *reading,
                                              const struct tree *footer, const char *parent,
                                              const char *name)
{
    size_t left = (size_t)footer[3].number;
    struct parquet_cell *cells = ARENA_ARRAY(&reading->scratch, struct parquet_cell, left);
    struct leaf leaf = {0};
    if (!find_leaf(&footer[2], parent, name, &leaf))
        return cells;
    VECTOR_FOR_EACH (group, &footer[4]) {
        const size_t count = (size_t)group->items[3].number;
        EXPECT(reading, count <= left && leaf.number < group->items[1].count,
               "has a bad row group");
        struct chunk_reading chunk = {
            .level = leaf.level, .next = cells + footer[3].number - left, .left = count};
        read_chunk(reading, &chunk, group->items[1].items[leaf.number].items[3].items);
        left -= count;
    }
    EXPECT(reading, left == 0, "has fewer rows in its groups than it says");
    return cells;
}

static const struct tree *read_footer(struct parquet_reading *reading)
{
    const struct slice file = reading->object->bytes;
    const uint8_t *end = file.data + file.size;
    EXPECT(reading,
           file.size >= 12 && memcmp(file.data, "PAR1", 4) == 0 &&
               memcmp(end - 4, "PAR1", 4) == 0 && load_le32(end - 8) <= file.size - 12,
           "is no Parquet file");
    struct reader input = reader_make(slice_make(end - 8 - load_le32(end - 8), load_le32(end - 8)));
    return read_struct(reading, &input).items;
}

struct parquet_rows parquet_rows_read(struct sim_world *world, const struct table_data_file *file,
                                      const char *column, struct arena *arena)
{
    struct parquet_reading reading = {world, file->object, arena};
    const struct tree *footer = read_footer(&reading);
    EXPECT(&reading, footer[3].number == file->row_count,
           "has not the rows that its manifest says");
    const struct parquet_cell *partitions = read_column(&reading, footer, "redpanda", "partition");
    const struct parquet_cell *offsets = read_column(&reading, footer, "redpanda", "offset");
    const struct parquet_cell *keys = read_column(&reading, footer, "redpanda", "key");
    const struct parquet_cell *cells = read_column(&reading, footer, NULL, column);
    const struct parquet_rows rows = {ARENA_ARRAY(arena, struct parquet_row, file->row_count),
                                      (size_t)file->row_count};
    for (size_t place = 0; place < rows.count; place++) {
        EXPECT(&reading, partitions[place].is_set && offsets[place].is_set,
               "has a row from nowhere");
        rows.items[place] =
            (struct parquet_row){(int32_t)partitions[place].number, offsets[place].number,
                                 keys[place].bytes, cells[place]};
    }
    arena_free(&reading.scratch);
    return rows;
}
