/* JSON Schema records as columns. Only types are checked, and no other constraint. */
#include <math.h>
#include <stdlib.h>

#include "src/jsonschema/jsonschema.h"
#include "src/rows/mold.h"
#include "src/rows/times.h"

enum {
    VIEW_SHAPES_MAX = 64,
    BYTES_PER_STEP = 64,
};

/* All the shapes that apply to one value. The first to have a keyword decides. */
struct view {
    const struct shape *items[VIEW_SHAPES_MAX];
    size_t count;
    unsigned types;
};

/* The one alternative that is not just null, or NULL. */
static const struct shape *sole_alternative(const struct shapes *alternatives)
{
    const struct shape *sole = NULL;
    VECTOR_FOR_EACH (alternative, alternatives) {
        if ((*alternative)->types == TYPE_OF_NULL)
            continue;
        if (sole != NULL)
            return NULL;
        sole = *alternative;
    }
    return sole;
}

static unsigned types_of_value(const struct json_node *value)
{
    static const unsigned types[] = {
        [NODE_NULL] = TYPE_OF_NULL,     [NODE_FALSE] = TYPE_OF_BOOLEAN,
        [NODE_TRUE] = TYPE_OF_BOOLEAN,  [NODE_NUMBER] = TYPES_OF_NUMBERS,
        [NODE_STRING] = TYPE_OF_STRING, [NODE_ARRAY] = TYPE_OF_ARRAY,
        [NODE_OBJECT] = TYPE_OF_OBJECT,
    };
    return json_tree_integer(value, &(int64_t){0}) ? TYPE_OF_INTEGER : types[value->kind];
}

/* A declared type stands, so that a longer list of values does not change the column. */
static unsigned types_of_shape(const struct shape *shape)
{
    if (shape->types != TYPES_OF_ALL || (shape->choices == NULL && shape->constant == NULL))
        return shape->types;
    if (shape->constant != NULL)
        return types_of_value(shape->constant);
    unsigned types = 0;
    VECTOR_FOR_EACH (choice, shape->choices)
        types |= types_of_value(choice);
    return types;
}

static enum status view_add(struct molding *molding, struct view *view, const struct shape *shape)
{
    if (shape == NULL)
        return STATUS_OK;
    if (view->count == VIEW_SHAPES_MAX)
        return FAIL(molding->error, STATUS_UNSUPPORTED, "more than %d schemas apply to one value",
                    VIEW_SHAPES_MAX);
    TRY(molding_spend(molding, 1 + (shape->choices != NULL ? shape->choices->count / 8 : 0)));
    view->items[view->count++] = shape;
    view->types &= types_of_shape(shape);
    VECTOR_FOR_EACH (part, &shape->all_of)
        TRY(view_add(molding, view, *part));
    TRY(view_add(molding, view, sole_alternative(&shape->any_of)));
    return view_add(molding, view, sole_alternative(&shape->one_of));
}

static struct slice annotation(const struct view *view, const char *keyword)
{
    struct slice text = SLICE_NULL;
    for (size_t index = 0; index < view->count && slice_is_null(text); index++)
        text = json_tree_string(json_tree_get(view->items[index]->source, keyword));
    return text;
}

static enum column_kind string_kind(struct slice format)
{
    if (slice_equal_string(format, "date-time"))
        return COLUMN_TIMESTAMPTZ;
    if (slice_equal_string(format, "date"))
        return COLUMN_DATE;
    return slice_equal_string(format, "time") ? COLUMN_TIME : COLUMN_STRING;
}

static bool is_named_earlier(const struct view *view, size_t index, struct slice name)
{
    while (index-- > 0)
        if (named_shapes_find(&view->items[index]->properties, name) != NULL)
            return true;
    return false;
}

static size_t property_count(const struct view *view)
{
    size_t count = 0;
    for (size_t index = 0; index < view->count; index++)
        count += view->items[index]->properties.count;
    return count;
}

static enum status mold_view(struct molding *molding, const struct view *view, struct mold *mold);

static enum status mold_property(struct molding *molding, const struct view *view,
                                 struct slice name, struct mold *mold)
{
    struct view inner = {.types = TYPES_OF_ALL};
    VECTOR_FOR_EACH (shape, view) {
        const struct named_shape *property = named_shapes_find(&(*shape)->properties, name);
        TRY(view_add(molding, &inner, property != NULL ? property->shape : NULL));
    }
    mold->name = name;
    return mold_view(molding, &inner, mold);
}

static enum status mold_struct(struct molding *molding, const struct view *view, struct mold *mold)
{
    TRY(mold_enter(molding, mold, COLUMN_STRUCT, property_count(view)));
    mold->children.count = 0;
    for (size_t index = 0; index < view->count; index++) {
        VECTOR_FOR_EACH (property, &view->items[index]->properties)
            if (!is_named_earlier(view, index, property->name))
                TRY(mold_property(molding, view, property->name,
                                  &mold->children.items[mold->children.count++]));
    }
    mold_leave(molding, mold);
    return STATUS_OK;
}

/* Adds the shapes of all the items or members, and none where those may differ. */
static enum status view_add_entries(struct molding *molding, struct view *inner,
                                    const struct view *view, bool is_map)
{
    VECTOR_FOR_EACH (shape, view)
        if ((is_map ? (*shape)->pattern_properties.count : (*shape)->first_items.count) > 0)
            return STATUS_OK;
    VECTOR_FOR_EACH (shape, view)
        TRY(view_add(molding, inner, is_map ? (*shape)->other_properties : (*shape)->other_items));
    return STATUS_OK;
}

static enum status mold_entries(struct molding *molding, const struct view *view, bool is_map,
                                struct mold *mold)
{
    struct view inner = {.types = TYPES_OF_ALL};
    TRY(view_add_entries(molding, &inner, view, is_map));
    if (is_map && inner.types == 0)
        return mold_struct(molding, view, mold);
    TRY(mold_enter(molding, mold, is_map ? COLUMN_MAP : COLUMN_LIST, 0));
    TRY(mold_view(molding, &inner, &VECTOR_LAST(&mold->children)));
    VECTOR_LAST(&mold->children).doc = SLICE_NULL;
    mold_leave(molding, mold);
    return STATUS_OK;
}

/* An empty view admits everything. */
static enum status mold_view(struct molding *molding, const struct view *view, struct mold *mold)
{
    mold->doc = annotation(view, "description");
    const unsigned types = view->types & ~(unsigned)TYPE_OF_NULL;
    if ((types == TYPE_OF_OBJECT || view->types == TYPES_OF_ALL) && property_count(view) > 0)
        return mold_struct(molding, view, mold);
    if (types == TYPE_OF_OBJECT || types == TYPE_OF_ARRAY)
        return mold_entries(molding, view, types == TYPE_OF_OBJECT, mold);
    if (types == TYPE_OF_BOOLEAN) {
        mold->type.kind = COLUMN_BOOLEAN;
    } else if (types == TYPE_OF_INTEGER || types == TYPES_OF_NUMBERS) {
        mold->type.kind = types == TYPE_OF_INTEGER ? COLUMN_LONG : COLUMN_DOUBLE;
    } else {
        mold->is_json_text = types != TYPE_OF_STRING;
        mold->type.kind =
            mold->is_json_text ? COLUMN_STRING : string_kind(annotation(view, "format"));
    }
    return STATUS_OK;
}

static enum status mold_root(struct molding *molding, const struct field_schema *schema,
                             struct mold *mold)
{
    struct view view = {.types = TYPES_OF_ALL};
    TRY(view_add(molding, &view,
                 CONTAINER_OF(schema->model, const struct json_schema, model)->root));
    return mold_view(molding, &view, mold);
}

static bool read_number(const struct json_node *node, enum column_kind kind, struct datum *target)
{
    *target = datum_integer(0);
    if (kind == COLUMN_LONG && json_tree_integer(node, &target->integer))
        return true;
    const double real = strtod((const char *)node->text.data, NULL);
    if (kind == COLUMN_DOUBLE) {
        target->real = real;
        return isfinite(real);
    }
    /* 1.0 and 1e3 are integers too, as far as a double has them exactly. */
    if (!(real > -0x1p53 && real < 0x1p53))
        return false;
    target->integer = (int64_t)real;
    return (long double)target->integer == strtold((const char *)node->text.data, NULL);
}

static bool read_primitive(const struct json_node *node, enum column_kind kind,
                           struct datum *target)
{
    if (kind == COLUMN_LONG || kind == COLUMN_DOUBLE)
        return node->kind == NODE_NUMBER && read_number(node, kind, target);
    *target =
        kind == COLUMN_STRING ? datum_bytes(node->text) : datum_integer(node->kind == NODE_TRUE);
    if (kind == COLUMN_BOOLEAN)
        return node->kind == NODE_TRUE || node->kind == NODE_FALSE;
    return node->kind == NODE_STRING &&
           (kind == COLUMN_STRING || time_parse(node->text, kind, &target->integer));
}

static enum status fill_node(struct filling *filling, const struct mold *mold,
                             const struct json_node *node, struct datum *target);

static enum status fill_members(struct filling *filling, const struct mold *mold,
                                const struct json_node *node, struct datum *target)
{
    struct datum *fields = fill_struct(filling, mold, target);
    for (size_t index = 0; index < mold->children.count - mold->is_marker; index++) {
        const struct mold *field = &mold->children.items[index];
        TRY(fill_node(filling, field, json_tree_find(node, field->name), &fields[field->place]));
    }
    return STATUS_OK;
}

static enum status fill_entries(struct filling *filling, const struct mold *mold,
                                const struct json_node *node, struct datum *target)
{
    target->is_set = true;
    VECTOR_FOR_EACH (item, node) {
        struct datum *entry = NULL;
        TRY(fill_entry(filling, mold, target, &entry));
        if (mold->type.kind == COLUMN_MAP)
            *entry++ = datum_bytes(item->key);
        TRY(fill_node(filling, &VECTOR_LAST(&mold->children), item, entry));
    }
    return STATUS_OK;
}

static enum status fill_text(struct filling *filling, const struct json_node *node,
                             struct datum *target)
{
    AUTO(writer_free) struct writer text = {0};
    json_tree_write(&text, node, false);
    *target = datum_bytes(arena_copy(filling->arena, writer_slice(&text)));
    return filling_spend(filling, text.size / BYTES_PER_STEP);
}

static enum status fill_node(struct filling *filling, const struct mold *mold,
                             const struct json_node *node, struct datum *target)
{
    const enum column_kind kind = mold->type.kind;
    if (node == NULL || node->kind == NODE_NULL)
        return STATUS_OK;
    if (mold->is_json_text)
        return fill_text(filling, node, target);
    if (kind == COLUMN_STRUCT && node->kind == NODE_OBJECT)
        return fill_members(filling, mold, node, target);
    if ((kind == COLUMN_MAP && node->kind == NODE_OBJECT) ||
        (kind == COLUMN_LIST && node->kind == NODE_ARRAY))
        return fill_entries(filling, mold, node, target);
    if (kind < COLUMN_STRUCT && read_primitive(node, kind, target))
        return STATUS_OK;
    return filling_refuse(filling, mold, "has %s that is no %s", json_kind_name(node->kind),
                          column_type_name(mold->type).text);
}

static enum status fill_root(struct filling *filling,
                             const struct field_schema *schema __attribute__((unused)),
                             const struct mold *mold, struct slice payload, struct datum *target)
{
    const struct json_node *tree = NULL;
    TRY(json_tree_parse(payload, MODEL_DEPTH_MAX, filling->arena, filling->effort, &tree,
                        filling->error));
    return fill_node(filling, mold, tree, target);
}

const struct row_format json_rows = {mold_root, fill_root};
