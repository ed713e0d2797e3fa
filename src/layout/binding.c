#include "src/base/vector.h"
#include "src/config/text.h"
#include "src/layout/transform.h"

/* Appends the names, with underscores between them, to `path`. */
static const struct column *find_source(const struct column *column, struct slice names,
                                        struct writer *path)
{
    while (column != NULL && !slice_is_null(names)) {
        const struct slice name = spec_next_name(&names);
        column = column->type.kind == COLUMN_STRUCT ? column_child(column, name) : NULL;
        write_format(path, "%s%.*s", path->size > 0 ? "_" : "", SLICE_PRINT(name));
    }
    return column;
}

/* Only a column's own identity may bear its name. */
static bool is_taken(struct slice name, const struct partition_field *field,
                     const struct partition_spec *spec, const struct column *root)
{
    VECTOR_FOR_EACH (other, &spec->fields)
        if (slice_equal(other->name, name))
            return true;
    const struct column *namesake = column_child(root, name);
    return namesake != NULL &&
           (field->transform != TRANSFORM_IDENTITY || namesake->id != field->source_id);
}

static void write_suffix(struct writer *name, const struct partition_field *field)
{
    if (field->transform == TRANSFORM_BUCKET)
        write_format(name, "_bucket_%d", field->width);
    else if (field->transform == TRANSFORM_TRUNCATE)
        write_format(name, "_trunc_%d", field->width);
    else if (field->transform != TRANSFORM_IDENTITY)
        write_format(name, "_%s", transform_name(field->transform));
}

static bool is_repeated(const struct partition_field *field, const struct partition_spec *spec)
{
    VECTOR_FOR_EACH (other, &spec->fields)
        if (other->source_id == field->source_id && other->transform == field->transform &&
            other->width == field->width)
            return true;
    return false;
}

static enum status bind_term(const struct spec_term *term, const struct column *root,
                             struct arena *arena, struct partition_spec *spec, struct error *error)
{
    AUTO(writer_free) struct writer name = {0};
    const struct column *source = find_source(root, term->column, &name);
    if (source == NULL)
        return FAIL(error, STATUS_NOT_FOUND, "the table has no column %s to partition by",
                    text_excerpt(term->column).text);
    struct partition_field field = {
        .source_id = source->id, .transform = term->transform, .width = term->width};
    if (!transform_result(term->transform, source->type, &field.result))
        return FAIL(error, STATUS_UNSUPPORTED,
                    "the partition transform %s does not take the column %s, whose type is %s",
                    transform_name(term->transform), text_excerpt(term->column).text,
                    column_type_name(source->type).text);
    if (is_repeated(&field, spec))
        return STATUS_OK;
    write_suffix(&name, &field);
    while (is_taken(writer_slice(&name), &field, spec, root))
        write_u8(&name, '_');
    field.name = arena_copy(arena, writer_slice(&name));
    spec->fields.items[spec->fields.count++] = field;
    return STATUS_OK;
}

enum status spec_bind(const struct spec_terms *terms, const struct column *root,
                      struct arena *arena, struct partition_spec *spec, bool *is_partial,
                      struct error *error)
{
    spec->fields.items = ARENA_ARRAY(arena, struct partition_field, terms->count);
    spec->fields.count = 0;
    *is_partial = false;
    for (size_t index = 0; index < terms->count; index++) {
        const enum status status = bind_term(&terms->items[index], root, arena, spec, error);
        if (status == STATUS_NOT_FOUND)
            *is_partial = true;
        else
            TRY(status);
    }
    return STATUS_OK;
}
