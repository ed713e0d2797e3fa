#include "src/parquet/schema.h"

#include "src/layout/decimal.h"
#include "src/parquet/thrift.h"

/* The numbers in this file are those of parquet.thrift. */
enum {
    REQUIRED,
    OPTIONAL,
    REPEATED,
};

enum {
    CONVERTED_NONE = -1,
    LOGICAL_NONE = 0,
};

static const struct {
    enum physical_type physical;
    uint32_t size;
    int converted;
    int logical;
} types[] = {
    [COLUMN_BOOLEAN] = {PHYSICAL_BOOLEAN, 1, CONVERTED_NONE},
    [COLUMN_INT] = {PHYSICAL_INT32, 4, CONVERTED_NONE},
    [COLUMN_LONG] = {PHYSICAL_INT64, 8, CONVERTED_NONE},
    [COLUMN_FLOAT] = {PHYSICAL_FLOAT, 4, CONVERTED_NONE},
    [COLUMN_DOUBLE] = {PHYSICAL_DOUBLE, 8, CONVERTED_NONE},
    [COLUMN_DECIMAL] = {PHYSICAL_FIXED, 0, 5, 5},
    [COLUMN_DATE] = {PHYSICAL_INT32, 4, 6, 6},
    /* The older annotations of times imply UTC. */
    [COLUMN_TIME] = {PHYSICAL_INT64, 8, CONVERTED_NONE, 7},
    [COLUMN_TIMESTAMP] = {PHYSICAL_INT64, 8, CONVERTED_NONE, 8},
    [COLUMN_TIMESTAMPTZ] = {PHYSICAL_INT64, 8, 10, 8},
    [COLUMN_STRING] = {PHYSICAL_BYTES, 0, 0, 1},
    [COLUMN_UUID] = {PHYSICAL_FIXED, 16, CONVERTED_NONE, 14},
    [COLUMN_FIXED] = {PHYSICAL_FIXED, 0, CONVERTED_NONE},
    [COLUMN_BINARY] = {PHYSICAL_BYTES, 0, CONVERTED_NONE},
    [COLUMN_STRUCT] = {.converted = CONVERTED_NONE},
    [COLUMN_LIST] = {.converted = 3, 3},
    [COLUMN_MAP] = {.converted = 1, 2},
};

/* The name of the repeated group within it, or null where it has none. */
static struct slice repeated_name(const struct schema_node *node)
{
    const enum column_kind kind = node->column->type.kind;
    return slice_from_string(kind == COLUMN_LIST  ? "list"
                             : kind == COLUMN_MAP ? "key_value"
                                                  : NULL);
}

static void add_leaf(struct parquet_schema *schema, struct schema_node *node)
{
    const struct column_type type = node->column->type;
    node->kind = type.kind;
    node->physical = types[type.kind].physical;
    node->value_size = type.kind == COLUMN_FIXED ? (uint32_t)type.size : types[type.kind].size;
    if (type.kind == COLUMN_DECIMAL && type.size <= 18) {
        node->physical = type.size <= 9 ? PHYSICAL_INT32 : PHYSICAL_INT64;
        node->value_size = type.size <= 9 ? 4 : 8;
    } else if (type.kind == COLUMN_DECIMAL) {
        node->value_size = (uint32_t)decimal_size(type.size);
    }
    VECTOR_PUSH(&schema->leaves, node);
}

static void build_node(struct parquet_schema *schema, struct schema_node *node)
{
    const struct column *column = node->column;
    const bool repeats = !slice_is_null(repeated_name(node));
    node->first_leaf = (uint32_t)schema->leaves.count;
    if (column->type.kind <= COLUMN_BINARY)
        add_leaf(schema, node);
    node->children = ARENA_ARRAY(&schema->arena, struct schema_node, column->children.count);
    for (size_t index = 0; index < column->children.count; index++) {
        struct schema_node *child = &node->children[index];
        *child = (struct schema_node){&column->children.items[index], node};
        child->definition = node->definition + repeats + !child->column->is_required;
        child->repetition = node->repetition + repeats;
        build_node(schema, child);
        if (repeats && child->leaf_count == 0) {
            schema->leaves.count = node->first_leaf;
            break;
        }
    }
    node->leaf_count = (uint32_t)schema->leaves.count - node->first_leaf;
}

static void write_logical_type(struct thrift *element, struct column_type type)
{
    struct thrift choice = thrift_struct(element, 10);
    struct thrift details = thrift_struct(&choice, types[type.kind].logical);
    if (type.kind == COLUMN_DECIMAL) {
        thrift_i32(&details, 1, type.scale);
        thrift_i32(&details, 2, type.size);
    } else if (type.kind >= COLUMN_TIME && type.kind <= COLUMN_TIMESTAMPTZ) {
        thrift_bool(&details, 1, type.kind == COLUMN_TIMESTAMPTZ);
        struct thrift unit = thrift_struct(&details, 2);
        thrift_empty_struct(&unit, 2); /* microseconds */
        thrift_end(&unit);
    }
    thrift_end(&details);
    thrift_end(&choice);
}

static int64_t written_child_count(const struct schema_node *node)
{
    int64_t count = 0;
    for (size_t index = 0; index < node->column->children.count; index++)
        count += node->children[index].leaf_count > 0;
    return count;
}

/* The root, or the repeated group within a list or a map. */
static void write_bare_group(struct parquet_schema *schema, const struct schema_node *node)
{
    struct thrift element = {&schema->elements};
    if (node->parent != NULL)
        thrift_i32(&element, 3, REPEATED);
    thrift_binary(&element, 4, node->parent != NULL ? repeated_name(node) : SLICE_LITERAL("table"));
    thrift_i32(&element, 5, written_child_count(node));
    thrift_end(&element);
    schema->element_count++;
}

static void write_element(struct parquet_schema *schema, const struct schema_node *node)
{
    const struct column *column = node->column;
    const struct column_type type = column->type;
    struct thrift element = {&schema->elements};
    if (!column_is_nested(column))
        thrift_i32(&element, 1, node->physical);
    if (node->physical == PHYSICAL_FIXED)
        thrift_i32(&element, 2, node->value_size);
    thrift_i32(&element, 3, column->is_required ? REQUIRED : OPTIONAL);
    thrift_binary(&element, 4, column->name);
    if (column_is_nested(column))
        thrift_i32(&element, 5, type.kind == COLUMN_STRUCT ? written_child_count(node) : 1);
    if (types[type.kind].converted != CONVERTED_NONE)
        thrift_i32(&element, 6, types[type.kind].converted);
    if (type.kind == COLUMN_DECIMAL) {
        thrift_i32(&element, 7, type.scale);
        thrift_i32(&element, 8, type.size);
    }
    thrift_i32(&element, 9, column->id);
    if (types[type.kind].logical != LOGICAL_NONE)
        write_logical_type(&element, type);
    thrift_end(&element);
    schema->element_count++;
}

static void write_elements(struct parquet_schema *schema, const struct schema_node *node)
{
    if (node->parent != NULL)
        write_element(schema, node);
    if (node->parent == NULL || !slice_is_null(repeated_name(node)))
        write_bare_group(schema, node);
    for (size_t index = 0; index < node->column->children.count; index++)
        if (node->children[index].leaf_count > 0)
            write_elements(schema, &node->children[index]);
}

void parquet_schema_build(struct parquet_schema *schema, const struct column *root)
{
    schema->root.column = root;
    build_node(schema, &schema->root);
    write_elements(schema, &schema->root);
}

void parquet_schema_free(struct parquet_schema *schema)
{
    VECTOR_FREE(&schema->leaves);
    writer_free(&schema->elements);
    arena_free(&schema->arena);
}

size_t schema_path_length(const struct schema_node *node)
{
    size_t length = node->repetition;
    for (; node->parent != NULL; node = node->parent)
        length++;
    return length;
}

void schema_path_write(const struct schema_node *node, struct writer *bytes)
{
    if (node->parent == NULL)
        return;
    schema_path_write(node->parent, bytes);
    if (!slice_is_null(repeated_name(node->parent)))
        write_sized(bytes, repeated_name(node->parent));
    write_sized(bytes, node->column->name);
}
