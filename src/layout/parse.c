#include <stdlib.h>

#include "src/base/vector.h"
#include "src/config/text.h"
#include "src/layout/transform.h"

enum {
    FIRST_PARTITION_FIELD_ID = 1000
};

struct parser {
    VECTOR(int32_t) ids;
    struct arena *arena;
    struct error *error;
};

static bool read_id(const json_t *value, int32_t *id)
{
    const json_int_t number = json_integer_value(value);
    *id = (int32_t)number;
    return json_is_integer(value) && number >= 0 && number <= INT32_MAX;
}

static bool read_optional_id(const json_t *value, int32_t *id)
{
    return value == NULL || read_id(value, id);
}

static bool read_number(struct slice text, int32_t low, int32_t high, int32_t *number)
{
    int64_t wide = 0;
    if (!text_parse_integer(text_trim(text), &wide) || wide < low || wide > high)
        return false;
    *number = (int32_t)wide;
    return true;
}

/* What lies between `opening` and the last character, or null. */
static struct slice enclosed(struct slice text, const char *opening, char closing)
{
    if (!text_remove_prefix(&text, opening) || text.size == 0 ||
        text.data[text.size - 1] != (uint8_t)closing)
        return SLICE_NULL;
    return slice_make(text.data, text.size - 1);
}

static struct column_type primitive_type(struct slice name)
{
    struct column_type type = {COLUMN_DECIMAL};
    struct slice arguments = enclosed(name, "decimal(", ')');
    if (!slice_is_null(arguments) &&
        read_number(text_split(&arguments, ','), 1, DECIMAL_PRECISION_MAX, &type.size) &&
        !slice_is_null(arguments) && read_number(arguments, 0, type.size, &type.scale))
        return type;
    type = (struct column_type){COLUMN_FIXED};
    arguments = enclosed(name, "fixed[", ']');
    if (!slice_is_null(arguments) && read_number(arguments, 1, INT32_MAX, &type.size))
        return type;
    for (type.kind = COLUMN_BOOLEAN; type.kind <= COLUMN_BINARY; type.kind++)
        if (type.kind != COLUMN_DECIMAL && type.kind != COLUMN_FIXED &&
            slice_equal_string(name, column_type_name(type).text))
            return type;
    return (struct column_type){COLUMN_FOREIGN};
}

static enum status read_type(struct parser *parser, const json_t *type, size_t depth,
                             struct column *column);

/* The column has its name. `required_key` is NULL for one that always is. */
static enum status read_column(struct parser *parser, const json_t *object, const char *id_key,
                               const char *type_key, const char *required_key, size_t depth,
                               struct column *column)
{
    const json_t *required =
        required_key != NULL ? json_object_get(object, required_key) : json_true();
    if (slice_is_null(column->name) || !json_is_boolean(required) ||
        !read_id(json_object_get(object, id_key), &column->id))
        return FAIL(parser->error, STATUS_INVALID,
                    "the column \"%s\" needs a name, an id, and whether it is required",
                    text_excerpt(column->name).text);
    column->is_required = json_is_true(required);
    VECTOR_PUSH(&parser->ids, column->id);
    return read_type(parser, json_object_get(object, type_key), depth + 1, column);
}

static struct column *make_nested(struct parser *parser, struct column *column,
                                  enum column_kind kind, size_t count)
{
    column->type.kind = kind;
    column->children.count = count;
    column->children.items = ARENA_ARRAY(parser->arena, struct column, count);
    return column->children.items;
}

static enum status read_struct(struct parser *parser, const json_t *fields, size_t depth,
                               struct column *column)
{
    if (!json_is_array(fields))
        return FAIL(parser->error, STATUS_INVALID, "a struct has no list of fields");
    struct column *children = make_nested(parser, column, COLUMN_STRUCT, json_array_size(fields));
    for (size_t index = 0; index < column->children.count; index++) {
        const json_t *field = json_array_get(fields, index);
        struct column *child = &children[index];
        child->name = arena_copy(parser->arena, json_slice_at(field, "name"));
        child->doc = arena_copy(parser->arena, json_slice_at(field, "doc"));
        TRY(read_column(parser, field, "id", "type", "required", depth, child));
    }
    return STATUS_OK;
}

static enum status read_type(struct parser *parser, const json_t *type, size_t depth,
                             struct column *column)
{
    if (depth > COLUMN_DEPTH_MAX)
        return FAIL(parser->error, STATUS_INVALID, "columns are nested more than %d deep",
                    COLUMN_DEPTH_MAX);
    if (json_is_string(type)) {
        column->type = primitive_type(json_slice(type));
        if (column->type.kind == COLUMN_FOREIGN)
            column->foreign_type = arena_copy(parser->arena, json_slice(type));
        return STATUS_OK;
    }
    const struct slice kind = json_slice_at(type, "type");
    if (slice_equal_string(kind, "struct"))
        return read_struct(parser, json_object_get(type, "fields"), depth, column);
    if (slice_equal_string(kind, "list")) {
        struct column *item = make_nested(parser, column, COLUMN_LIST, 1);
        item->name = SLICE_LITERAL("element");
        return read_column(parser, type, "element-id", "element", "element-required", depth, item);
    }
    if (!slice_equal_string(kind, "map"))
        return FAIL(parser->error, STATUS_INVALID, "the column \"%s\" has a malformed type",
                    text_excerpt(column->name).text);
    struct column *pair = make_nested(parser, column, COLUMN_MAP, 2);
    pair[0].name = SLICE_LITERAL("key");
    pair[1].name = SLICE_LITERAL("value");
    TRY(read_column(parser, type, "key-id", "key", NULL, depth, &pair[0]));
    return read_column(parser, type, "value-id", "value", "value-required", depth, &pair[1]);
}

static int compare_ids(const void *left, const void *right)
{
    return *(const int32_t *)left - *(const int32_t *)right;
}

static enum status read_schema(struct parser *parser, const json_t *schema, struct layout *layout)
{
    if (!read_optional_id(json_object_get(schema, "schema-id"), &layout->schema_id))
        return FAIL(parser->error, STATUS_INVALID, "the schema has a malformed id");
    TRY(read_struct(parser, json_object_get(schema, "fields"), 0, &layout->root));
    VECTOR_SORT(&parser->ids, compare_ids);
    for (size_t index = 1; index < parser->ids.count; index++)
        if (parser->ids.items[index] == parser->ids.items[index - 1])
            return FAIL(parser->error, STATUS_INVALID, "two columns have the id %d",
                        parser->ids.items[index]);
    const json_t *identifiers = json_object_get(schema, "identifier-field-ids");
    for (size_t index = 0; index < json_array_size(identifiers); index++) {
        int32_t id = 0;
        const struct column *column = read_id(json_array_get(identifiers, index), &id)
                                          ? column_with_id(&layout->root, id)
                                          : NULL;
        if (column == NULL)
            return FAIL(parser->error, STATUS_INVALID, "the identifier field %d is no column", id);
        ((struct column *)column)->is_identifier = true;
    }
    return STATUS_OK;
}

static bool read_transform(struct slice text, struct partition_field *field)
{
    const struct slice name = text_split(&text, '[');
    for (field->transform = TRANSFORM_IDENTITY; field->transform <= TRANSFORM_VOID;
         field->transform++) {
        if (!slice_equal_string(name, transform_name(field->transform)))
            continue;
        if (field->transform != TRANSFORM_BUCKET && field->transform != TRANSFORM_TRUNCATE)
            return slice_is_null(text);
        return text.size > 1 && text.data[text.size - 1] == ']' &&
               read_number(slice_make(text.data, text.size - 1), 1, INT32_MAX, &field->width);
    }
    return false;
}

static enum status read_partition_field(struct parser *parser, const json_t *object,
                                        const struct column *root, struct partition_field *field)
{
    const struct slice transform = json_slice_at(object, "transform");
    field->name = arena_copy(parser->arena, json_slice_at(object, "name"));
    if (slice_is_null(field->name) || slice_is_null(transform) ||
        !read_id(json_object_get(object, "source-id"), &field->source_id) ||
        !read_optional_id(json_object_get(object, "field-id"), &field->id))
        return FAIL(parser->error, STATUS_INVALID, "a partition field is malformed");
    if (!read_transform(transform, field))
        return FAIL(parser->error, STATUS_INVALID, "the partition transform %s is unknown",
                    text_excerpt(transform).text);
    const struct column *source = column_with_id(root, field->source_id);
    const struct column_type missing = {COLUMN_FOREIGN};
    if (!transform_result(field->transform, source != NULL ? source->type : missing,
                          &field->result))
        return FAIL(parser->error, STATUS_INVALID,
                    "the partition field %s has no column that its transform takes",
                    text_excerpt(field->name).text);
    return STATUS_OK;
}

static enum status read_spec(struct parser *parser, const json_t *object, struct layout *layout)
{
    struct partition_spec *spec = &layout->spec;
    const json_t *fields = json_object_get(object, "fields");
    if (!json_is_array(fields) || !read_optional_id(json_object_get(object, "spec-id"), &spec->id))
        return FAIL(parser->error, STATUS_INVALID, "the partition spec is malformed");
    spec->fields.count = json_array_size(fields);
    spec->fields.items = ARENA_ARRAY(parser->arena, struct partition_field, spec->fields.count);
    for (size_t index = 0; index < spec->fields.count; index++) {
        struct partition_field *field = &spec->fields.items[index];
        /* Tables that began in format 1 may lack the ids. */
        field->id = FIRST_PARTITION_FIELD_ID + (int32_t)index;
        TRY(read_partition_field(parser, json_array_get(fields, index), &layout->root, field));
    }
    return STATUS_OK;
}

enum status layout_parse(const json_t *schema, const json_t *spec, struct arena *arena,
                         struct layout *layout, struct error *error)
{
    struct parser parser = {.arena = arena, .error = error};
    *layout = (struct layout){0};
    const enum status status = read_schema(&parser, schema, layout);
    VECTOR_FREE(&parser.ids);
    return status == STATUS_OK ? read_spec(&parser, spec, layout) : status;
}
