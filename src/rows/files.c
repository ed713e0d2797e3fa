#include "src/base/list.h"
#include "src/base/map.h"
#include "src/config/text.h"
#include "src/layout/transform.h"
#include "src/parquet/parquet.h"
#include "src/rows/plan.h"

enum {
    /* A page's size has 31 bits, and mending or quoting text makes it several times as long. */
    RECORD_SIZE_MAX = 256 << 20,
    /* Lists of manifests have partition values whole, as bounds. */
    KEY_SIZE_MAX = 1024,
    /* What the map of files takes for each. */
    SLOT_SIZE = 64,
};

/* Where a partition field's source lies in a row. */
struct source_path {
    struct column_type type;
    size_t length; /* 0 for a field that is always null */
    uint32_t *places;
};

struct open_file {
    struct link link;
    /* For each partition field: 0 for null, or 1 and the value with its size before it. */
    struct slice key;
    struct parquet_file *parquet;
};

struct row_files {
    const struct layout *layout;
    int32_t partition;
    struct parquet_writer *writer;
    struct source_path *paths;
    struct arena arena;

    struct list files; /* the oldest first */
    struct map files_by_key;
    struct open_file *last_used;
    size_t memory; /* of those */

    /* For the record at hand. */
    struct arena scratch;
    struct writer key;
};

static bool find_path(const struct column *column, int32_t id, size_t depth, struct arena *arena,
                      struct source_path *path)
{
    if (depth > 0 && column->id == id) {
        *path = (struct source_path){column->type, depth, ARENA_ARRAY(arena, uint32_t, depth)};
        return true;
    }
    for (uint32_t place = 0; column->type.kind == COLUMN_STRUCT && place < column->children.count;
         place++) {
        if (find_path(&column->children.items[place], id, depth + 1, arena, path)) {
            path->places[depth] = place;
            return true;
        }
    }
    return false;
}

struct row_files *row_files_create(const struct layout *layout, int32_t partition,
                                   size_t memory_limit)
{
    struct row_files *files = NEW(struct row_files);
    files->layout = layout;
    files->partition = partition;
    files->writer = parquet_writer_create(&layout->root, memory_limit);
    files->paths = ARENA_ARRAY(&files->arena, struct source_path, layout->spec.fields.count);
    for (size_t index = 0; index < layout->spec.fields.count; index++) {
        const struct partition_field *field = &layout->spec.fields.items[index];
        if (field->transform != TRANSFORM_VOID)
            CHECK(
                find_path(&layout->root, field->source_id, 0, &files->arena, &files->paths[index]));
    }
    return files;
}

static size_t file_memory(const struct open_file *file)
{
    return sizeof *file + file->key.size + SLOT_SIZE;
}

static void close_file(struct row_files *files, struct open_file *file)
{
    link_remove(&file->link);
    map_remove(&files->files_by_key, file->key);
    files->last_used = NULL;
    files->memory -= file_memory(file);
    parquet_file_destroy(file->parquet);
    slice_free(&file->key);
    memory_free(file);
}

void row_files_destroy(struct row_files *files)
{
    if (files == NULL)
        return;
    LIST_FOR_EACH (file, &files->files, struct open_file, link)
        close_file(files, file);
    map_free(&files->files_by_key);
    parquet_writer_destroy(files->writer);
    arena_free(&files->arena);
    arena_free(&files->scratch);
    writer_free(&files->key);
    memory_free(files);
}

static struct slice source_value(const struct source_path *path, const struct datum *value,
                                 struct value_room *room)
{
    for (size_t depth = 0; depth < path->length && value->is_set; depth++)
        value = &value->items[path->places[depth]];
    return path->length > 0 ? datum_single(value, path->type.kind, room) : SLICE_NULL;
}

static enum status write_key(struct row_files *files, const struct datum *row, struct error *error)
{
    files->key.size = 0;
    for (size_t index = 0; index < files->layout->spec.fields.count; index++) {
        const struct partition_field *field = &files->layout->spec.fields.items[index];
        const struct source_path *path = &files->paths[index];
        struct value_room source_room;
        struct value_room room;
        struct slice result;
        if (!transform_apply(field, path->type, source_value(path, row, &source_room), &room,
                             &result))
            return FAIL(error, STATUS_INVALID, "the partition field %s would be out of range",
                        text_excerpt(field->name).text);
        if (files->key.size + result.size > KEY_SIZE_MAX)
            return FAIL(error, STATUS_TOO_LARGE, "with %s, its partition values pass %d bytes",
                        text_excerpt(field->name).text, KEY_SIZE_MAX);
        write_u8(&files->key, !slice_is_null(result));
        if (!slice_is_null(result))
            write_sized(&files->key, result);
    }
    return STATUS_OK;
}

static struct open_file *file_for_key(struct row_files *files)
{
    const struct slice key = writer_slice(&files->key);
    if (files->last_used != NULL && slice_equal(files->last_used->key, key))
        return files->last_used;
    struct open_file *file = map_get(&files->files_by_key, key);
    if (file == NULL) {
        file = NEW(struct open_file);
        file->key = slice_clone(key);
        file->parquet = parquet_file_create(files->writer);
        list_push(&files->files, &file->link);
        map_insert(&files->files_by_key, file->key, file);
        files->memory += file_memory(file);
    }
    files->last_used = file;
    return file;
}

enum status row_check(const struct row_plan *plan, const struct record *record,
                      struct effort *effort, struct error *error)
{
    AUTO(arena_free) struct arena scratch = {0};
    struct datum row;
    effort_renew(effort);
    const enum status status =
        row_fill(plan, record, 0, false, &(struct filling){&scratch, effort, error}, &row);
    effort_renew(effort);
    return status;
}

enum status row_files_add(struct row_files *files, const struct row_plan *plan,
                          const struct record *record, bool has_append_time, struct effort *effort,
                          struct error *error)
{
    if (record->key.size + record->value.size + record->headers.bytes.size > RECORD_SIZE_MAX)
        return FAIL(error, STATUS_TOO_LARGE, "the record has more than %d bytes", RECORD_SIZE_MAX);
    effort_renew(effort);
    struct filling filling = {&files->scratch, effort, error};
    struct datum row;
    enum status status = row_fill(plan, record, files->partition, has_append_time, &filling, &row);
    if (status == STATUS_OK)
        status = write_key(files, &row, error);
    if (status == STATUS_OK)
        parquet_file_add(file_for_key(files)->parquet, &row, effort);
    arena_reset(&files->scratch);
    effort_renew(effort);
    return status;
}

size_t row_files_memory(const struct row_files *files)
{
    return sizeof *files + files->arena.used + files->arena.left + files->scratch.left +
           files->key.capacity + files->memory + parquet_writer_memory(files->writer);
}

size_t row_files_count(const struct row_files *files)
{
    return files->files.count;
}

void row_files_take(struct row_files *files, struct effort *effort, struct arena *arena,
                    struct chain *contents, struct data_file *file)
{
    struct open_file *oldest = LIST_FIRST(&files->files, struct open_file, link);
    CHECK(oldest != NULL);
    const struct partition_spec *spec = &files->layout->spec;
    *file = (struct data_file){
        .spec_id = spec->id,
        .partition = {ARENA_ARRAY(arena, struct slice, spec->fields.count), spec->fields.count},
    };
    struct reader key = reader_make(arena_copy(arena, oldest->key));
    VECTOR_FOR_EACH (value, &file->partition)
        *value = read_u8(&key) != 0 ? read_sized(&key) : SLICE_NULL;
    parquet_file_finish(oldest->parquet, effort, arena, contents, file);
    close_file(files, oldest);
    effort_renew(effort);
}
