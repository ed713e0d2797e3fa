#include "src/base/vector.h"
#include "src/layout/transform.h"

static json_t *type_json(const struct column *column);

static json_t *fields_json(const struct column *column)
{
    json_t *fields = json_array();
    VECTOR_FOR_EACH (child, &column->children) {
        json_t *field =
            json_pack("{s:i,s:o,s:b,s:o}", "id", child->id, "name", json_text(child->name),
                      "required", child->is_required, "type", type_json(child));
        if (!slice_is_null(child->doc))
            json_object_set_new(field, "doc", json_text(child->doc));
        json_array_append_new(fields, field);
    }
    return fields;
}

static json_t *type_json(const struct column *column)
{
    const struct column *children = column->children.items;
    switch (column->type.kind) {
    case COLUMN_STRUCT:
        return json_pack("{s:s,s:o}", "type", "struct", "fields", fields_json(column));
    case COLUMN_LIST:
        return json_pack("{s:s,s:i,s:o,s:b}", "type", "list", "element-id", children[0].id,
                         "element", type_json(&children[0]), "element-required",
                         children[0].is_required);
    case COLUMN_MAP:
        return json_pack("{s:s,s:i,s:o,s:i,s:o,s:b}", "type", "map", "key-id", children[0].id,
                         "key", type_json(&children[0]), "value-id", children[1].id, "value",
                         type_json(&children[1]), "value-required", children[1].is_required);
    case COLUMN_FOREIGN:
        return json_text(column->foreign_type);
    default:
        return json_string(column_type_name(column->type).text);
    }
}

static void list_identifiers(const struct column *column, json_t *ids)
{
    if (column->is_identifier)
        json_array_append_new(ids, json_integer(column->id));
    VECTOR_FOR_EACH (child, &column->children)
        list_identifiers(child, ids);
}

json_t *layout_schema_json(const struct layout *layout)
{
    json_t *schema = json_pack("{s:s,s:i,s:o}", "type", "struct", "schema-id", layout->schema_id,
                               "fields", fields_json(&layout->root));
    AUTO(json_drop) json_t *identifiers = json_array();
    list_identifiers(&layout->root, identifiers);
    if (json_array_size(identifiers) > 0)
        json_object_set(schema, "identifier-field-ids", identifiers);
    return schema;
}

json_t *layout_spec_json(const struct layout *layout)
{
    json_t *fields = json_array();
    VECTOR_FOR_EACH (field, &layout->spec.fields) {
        const char *name = transform_name(field->transform);
        json_t *transform =
            field->width > 0 ? json_sprintf("%s[%d]", name, field->width) : json_string(name);
        json_array_append_new(fields, json_pack("{s:o,s:o,s:i,s:i}", "name", json_text(field->name),
                                                "transform", transform, "source-id",
                                                field->source_id, "field-id", field->id));
    }
    return json_pack("{s:i,s:o}", "spec-id", layout->spec.id, "fields", fields);
}
