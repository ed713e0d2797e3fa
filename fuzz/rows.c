/* Records as the rows of a table. An input's parts are its lines: a partition spec, a schema,
 * another, and then all the rest as a key and a value. A schema begins with A, P or J for its
 * format. Both go into one table where they can, and each is given the record. */
#include "src/avro/avro.h"
#include "src/base/check.h"
#include "src/base/utf8.h"
#include "src/config/text.h"
#include "src/jsonschema/jsonschema.h"
#include "src/protobuf/protobuf.h"
#include "src/rows/plan.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Few enough that an input which spends them all is quick. */
#define FEW_STEPS (&(struct effort){.steps = MODEL_STEPS_MAX - 50000})
#define ALL_STEPS (&(struct effort){0})

static const char *const modes[] = {
    "value_schema_latest",
    "key:mode=string;value:mode=schema_latest,layout=nested",
    "key:mode=schema_latest;value:mode=schema_latest",
};

struct table {
    struct arena arena;
    struct layout layout;
    int32_t last_id;
    struct row_source sources[2];
    size_t source_count;
};

static bool parse(struct slice text, struct arena *arena, struct field_schema *schema)
{
    const struct schema_format *format = text_remove_prefix(&text, "A")   ? &avro_format
                                         : text_remove_prefix(&text, "P") ? &protobuf_format
                                         : text_remove_prefix(&text, "J") ? &json_schema_format
                                                                          : NULL;
    const struct model *model = NULL;
    return format != NULL &&
           format->parse(&(struct schema_input){text}, arena, FEW_STEPS, &model, NULL) ==
               STATUS_OK &&
           field_schema_of_name(model, SLICE_NULL, schema, NULL) == STATUS_OK;
}

static void add_source(struct table *table, struct slice text, const char *mode)
{
    struct row_source source = {0};
    CHECK(row_mode_parse(slice_from_string(mode), &source.mode));
    if (!parse(text, &table->arena, &source.value))
        return;
    source.key = source.value;
    struct column wanted;
    struct column *root = &table->layout.root;
    struct error error = {0};
    enum status status = row_columns(&source, ALL_STEPS, &table->arena, &wanted, &error);
    if (status == STATUS_OK)
        status = columns_evolve(table->source_count > 0 ? root : NULL, &wanted, &table->last_id,
                                &table->arena, root, &(bool){0}, &error);
    CHECK(status == STATUS_OK ||
          ((status == STATUS_UNSUPPORTED || status == STATUS_INVALID) && error.message[0] != '\0'));
    if (status == STATUS_OK)
        table->sources[table->source_count++] = source;
}

/* Through its text, as a catalog keeps it. */
static void store_and_load(struct table *table)
{
    AUTO(writer_free) struct writer text = {0};
    json_write(&text, layout_schema_json(&table->layout), JSON_COMPACT);
    AUTO(json_drop) json_t *schema = json_parse(writer_slice(&text), 0, NULL);
    AUTO(json_drop) json_t *spec = layout_spec_json(&table->layout);
    CHECK(layout_parse(schema, spec, &table->arena, &table->layout, NULL) == STATUS_OK);
}

static void check_text(struct slice text)
{
    AUTO(writer_free) struct writer mended = {0};
    utf8_write_mended(&mended, text);
    CHECK(slice_equal(text, writer_slice(&mended)));
}

static void check_value(const struct column *column, const struct datum *value)
{
    const struct column_type type = column->type;
    CHECK(value->is_set || !column->is_required);
    if (!value->is_set)
        return;
    if (type.kind == COLUMN_STRING)
        check_text(datum_slice(value));
    if (type.kind == COLUMN_INT || type.kind == COLUMN_DATE)
        CHECK(value->integer == (int32_t)value->integer);
    if (type.kind == COLUMN_UUID || type.kind == COLUMN_FIXED)
        CHECK(value->count == (type.kind == COLUMN_UUID ? 16 : (uint32_t)type.size));
    if (type.kind == COLUMN_DECIMAL)
        CHECK(value->count > 0 && value->count <= decimal_size(type.size));
    const size_t width = column->children.count;
    for (size_t index = 0; index < width * (type.kind == COLUMN_STRUCT ? 1 : value->count); index++)
        check_value(&column->children.items[index % width], &value->items[index]);
}

/* Whether it became a row. */
static bool add_record(struct table *table, const struct row_source *source,
                       const struct record *record, struct row_files *files)
{
    const struct row_plan *plan = NULL;
    CHECK(row_plan_make(source, &table->layout, ALL_STEPS, &table->arena, &plan, NULL) ==
          STATUS_OK);
    struct error error = {0};
    struct datum row;
    enum status status =
        row_fill(plan, record, 0, false, &(struct filling){&table->arena, FEW_STEPS, &error}, &row);
    if (status == STATUS_OK) {
        check_value(&table->layout.root, &row);
        status = row_files_add(files, plan, record, false, ALL_STEPS, &error);
    }
    CHECK(status == STATUS_OK ||
          ((status == STATUS_INVALID || status == STATUS_TOO_LARGE) && error.message[0] != '\0'));
    return status == STATUS_OK;
}

static void translate(struct table *table, struct slice payload)
{
    struct row_files *files = row_files_create(&table->layout, 0, 0);
    const struct record record = {.key = payload, .value = payload};
    uint64_t row_count = 0;
    for (size_t index = 0; index < table->source_count; index++)
        row_count += add_record(table, &table->sources[index], &record, files);
    while (row_files_count(files) > 0) {
        AUTO(chain_free) struct chain contents = {0};
        struct data_file file;
        row_files_take(files, ALL_STEPS, &table->arena, &contents, &file);
        CHECK(file.size == contents.size);
        row_count -= file.row_count;
    }
    CHECK(row_count == 0);
    row_files_destroy(files);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    json_prepare();
    struct table table = {0};
    struct slice rest = slice_make(data, size);
    const struct slice spec = text_split(&rest, '\n');
    /* Spaces around the spec choose the mode. */
    const char *mode = modes[(spec.size - text_trim(spec).size) % ARRAY_COUNT(modes)];
    for (size_t index = 0; index < ARRAY_COUNT(table.sources); index++)
        add_source(&table, text_split(&rest, '\n'), mode);
    struct spec_terms terms;
    if (!partition_spec_parse(spec, &terms))
        terms.count = 0;
    if (table.source_count > 0 && spec_bind(&terms, &table.layout.root, &table.arena,
                                            &table.layout.spec, &(bool){0}, NULL) == STATUS_OK) {
        store_and_load(&table);
        translate(&table, rest);
    }
    arena_free(&table.arena);
    return 0;
}
