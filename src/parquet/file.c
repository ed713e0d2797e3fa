/* A file is "PAR1", its row groups, its FileMetaData, the size of that in 4 bytes, and "PAR1". The
 * numbers of fields are those of parquet.thrift. */
#include "src/base/version.h"
#include "src/parquet/chunk.h"
#include "src/parquet/parquet.h"
#include "src/parquet/thrift.h"

#define MAGIC SLICE_LITERAL("PAR1")

enum {
    GROUP_ROWS_MAX = 1 << 20,
    GROUP_SIZE_MIN = 64 << 10,
    GROUP_SIZE_MAX = 64 << 20,
};

struct parquet_writer {
    struct parquet_schema schema;
    struct pager pager;
    uint64_t group_size;
};

struct parquet_file {
    struct parquet_writer *writer;
    size_t tally; /* its part of the pager's */
    uint64_t row_count;
    /* Of the open row group. */
    uint64_t group_row_count;
    uint64_t group_size;
    /* The row groups that have ended, and their RowGroups. */
    struct chain contents;
    VECTOR(uint64_t) positions;
    struct writer groups;
    struct chunk chunks[];
};

struct parquet_writer *parquet_writer_create(const struct column *root, size_t memory_limit)
{
    struct parquet_writer *writer = NEW(struct parquet_writer);
    parquet_schema_build(&writer->schema, root);
    pager_open(&writer->pager, writer->schema.leaves.count, memory_limit);
    writer->group_size = CLAMP(memory_limit / 2, GROUP_SIZE_MIN, GROUP_SIZE_MAX);
    return writer;
}

void parquet_writer_destroy(struct parquet_writer *writer)
{
    CHECK(writer->pager.tally == 0);
    pager_close(&writer->pager);
    parquet_schema_free(&writer->schema);
    memory_free(writer);
}

size_t parquet_writer_memory(const struct parquet_writer *writer)
{
    const struct parquet_schema *schema = &writer->schema;
    return sizeof *writer + schema->arena.used + schema->elements.capacity +
           schema->leaves.capacity * sizeof(void *) + pager_memory(&writer->pager);
}

struct parquet_file *parquet_file_create(struct parquet_writer *writer)
{
    const size_t count = writer->schema.leaves.count;
    const size_t size = sizeof(struct parquet_file) + count * sizeof(struct chunk);
    struct parquet_file *file = memory_allocate_zeroed(size);
    file->writer = writer;
    file->tally = size;
    writer->pager.tally += size;
    for (size_t index = 0; index < count; index++)
        file->chunks[index].node = writer->schema.leaves.items[index];
    return file;
}

void parquet_file_destroy(struct parquet_file *file)
{
    struct pager *pager = &file->writer->pager;
    const size_t remaining = pager->tally - file->tally;
    for (size_t index = 0; index < file->writer->schema.leaves.count; index++)
        chunk_free(&file->chunks[index], pager);
    pager->tally = remaining;
    chain_free(&file->contents);
    VECTOR_FREE(&file->positions);
    writer_free(&file->groups);
    memory_free(file);
}

static void add_nulls(struct parquet_file *file, const struct schema_node *node, uint8_t repetition,
                      uint8_t definition)
{
    for (size_t leaf = node->first_leaf; leaf < node->first_leaf + node->leaf_count; leaf++)
        chunk_add(&file->chunks[leaf], &file->writer->pager, repetition, definition, NULL);
}

/* Takes a value apart into its leaves' values and levels. */
static void shred(struct parquet_file *file, const struct schema_node *node,
                  const struct datum *value, uint8_t repetition)
{
    const struct column *column = node->column;
    if (node->leaf_count == 0)
        return;
    if (!value->is_set) {
        CHECK(!column->is_required);
        add_nulls(file, node, repetition, node->definition - 1);
        return;
    }
    if (!column_is_nested(column)) {
        chunk_add(&file->chunks[node->first_leaf], &file->writer->pager, repetition,
                  node->definition, value);
        return;
    }
    const size_t count = column->type.kind == COLUMN_STRUCT ? 1 : value->count;
    if (count == 0)
        add_nulls(file, node, repetition, node->definition);
    const struct datum *item = value->items;
    for (size_t entry = 0; entry < count; entry++, repetition = node->repetition + 1)
        for (size_t index = 0; index < column->children.count; index++)
            shred(file, &node->children[index], item++, repetition);
}

static void end_group(struct parquet_file *file)
{
    struct parquet_writer *writer = file->writer;
    const size_t capacity = file->groups.capacity;
    if (file->contents.size == 0)
        chain_append_copy(&file->contents, MAGIC);
    const uint64_t position = file->contents.size;
    VECTOR_PUSH(&file->positions, position);
    struct thrift group = {&file->groups};
    thrift_list(&group, 1, THRIFT_STRUCT, writer->schema.leaves.count);
    uint64_t size = 0;
    for (size_t index = 0; index < writer->schema.leaves.count; index++)
        size += chunk_finish(&file->chunks[index], &writer->pager, &file->contents, &file->groups);
    thrift_i64(&group, 2, size);
    thrift_i64(&group, 3, file->group_row_count);
    thrift_i64(&group, 5, position);
    thrift_i64(&group, 6, file->contents.size - position);
    thrift_end(&group);
    writer->pager.tally += file->groups.capacity - capacity;
    file->group_row_count = file->group_size = 0;
}

void parquet_file_add(struct parquet_file *file, const struct datum *row, struct effort *effort)
{
    struct pager *pager = &file->writer->pager;
    const size_t tally = pager->tally;
    const uint64_t written_size = pager->written_size;
    pager->effort = effort;
    shred(file, &file->writer->schema.root, row, 0);
    file->row_count++;
    file->group_size += pager->written_size - written_size;
    if (++file->group_row_count == GROUP_ROWS_MAX || file->group_size >= file->writer->group_size)
        end_group(file);
    file->tally += pager->tally - tally;
}

static void write_footer(const struct parquet_file *file, struct writer *footer)
{
    const struct parquet_schema *schema = &file->writer->schema;
    struct thrift metadata = {footer};
    thrift_i32(&metadata, 1, 1);
    thrift_list(&metadata, 2, THRIFT_STRUCT, schema->element_count);
    write_bytes(footer, writer_slice(&schema->elements));
    thrift_i64(&metadata, 3, file->row_count);
    thrift_list(&metadata, 4, THRIFT_STRUCT, file->positions.count);
    write_bytes(footer, writer_slice(&file->groups));
    /* Java's reader trusts the bounds of strings only if it can parse this. */
    thrift_binary(&metadata, 6, SLICE_LITERAL("weir version " WEIR_VERSION " (build release)"));
    thrift_list(&metadata, 7, THRIFT_STRUCT, schema->leaves.count);
    for (size_t index = 0; index < schema->leaves.count; index++) {
        struct thrift order = {footer};
        thrift_empty_struct(&order, 1); /* that of the column's type */
        thrift_end(&order);
    }
    thrift_end(&metadata);
    write_le32(footer, (uint32_t)footer->size);
    write_bytes(footer, MAGIC);
}

static void summarize(const struct parquet_file *file, struct arena *arena,
                      struct data_file *summary)
{
    summary->size = file->contents.size;
    summary->row_count = file->row_count;
    summary->columns.count = file->writer->schema.leaves.count;
    summary->columns.items = ARENA_ARRAY(arena, struct column_summary, summary->columns.count);
    for (size_t index = 0; index < summary->columns.count; index++)
        summary->columns.items[index] = chunk_summary(&file->chunks[index], arena);
    const size_t size = file->positions.count * sizeof(uint64_t);
    summary->row_group_positions.count = file->positions.count;
    summary->row_group_positions.items =
        memcpy(arena_allocate(arena, size), file->positions.items, size);
}

void parquet_file_finish(struct parquet_file *file, struct effort *effort, struct arena *arena,
                         struct chain *contents, struct data_file *summary)
{
    struct pager *pager = &file->writer->pager;
    const size_t tally = pager->tally;
    CHECK(file->row_count > 0 && contents->size == 0);
    pager->effort = effort;
    if (file->group_row_count > 0)
        end_group(file);
    file->tally += pager->tally - tally;
    AUTO(writer_free) struct writer footer = {0};
    write_footer(file, &footer);
    chain_append_copy(&file->contents, writer_slice(&footer));
    summarize(file, arena, summary);
    chain_free(contents);
    *contents = file->contents;
    file->contents = (struct chain){0};
}
