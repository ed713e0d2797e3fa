#include <stdio.h>

#include "src/layout/decimal.h"
#include "src/layout/layout.h"

const struct column *column_child(const struct column *parent, struct slice name,
                                  const struct column *previous)
{
    const size_t count = parent->children.count;
    const size_t first = previous != NULL ? (size_t)(previous - parent->children.items) + 1 : 0;
    for (size_t index = first; index < first + count; index++) {
        const struct column *child = &parent->children.items[index < count ? index : index - count];
        if (slice_equal(child->name, name))
            return child;
    }
    return NULL;
}

const struct column *column_with_id(const struct column *root, int32_t id)
{
    for (size_t index = 0; root->type.kind == COLUMN_STRUCT && index < root->children.count;
         index++) {
        const struct column *child = &root->children.items[index];
        const struct column *found = child->id == id ? child : column_with_id(child, id);
        if (found != NULL)
            return found;
    }
    return NULL;
}

bool column_type_holds(struct column_type wide, struct column_type narrow)
{
    if (wide.kind != narrow.kind)
        return (wide.kind == COLUMN_LONG && narrow.kind == COLUMN_INT) ||
               (wide.kind == COLUMN_DOUBLE && narrow.kind == COLUMN_FLOAT);
    if (wide.kind == COLUMN_DECIMAL)
        return wide.scale == narrow.scale && wide.size >= narrow.size;
    return wide.size == narrow.size;
}

size_t decimal_size(int32_t precision)
{
    size_t size = 1;
    for (__int128 rest = decimal_limit(precision) >> 7; rest > 0; rest >>= 8)
        size++;
    return size;
}

struct type_name column_type_name(struct column_type type)
{
    static const struct type_name names[] = {
        {"boolean"}, {"int"},    {"long"},      {"float"},       {"double"}, {"decimal"},
        {"date"},    {"time"},   {"timestamp"}, {"timestamptz"}, {"string"}, {"uuid"},
        {"fixed"},   {"binary"}, {"struct"},    {"list"},        {"map"},    {"an unknown type"}};
    struct type_name name = names[type.kind];
    if (type.kind == COLUMN_DECIMAL)
        (void)snprintf(name.text, sizeof name.text, "decimal(%d, %d)", type.size, type.scale);
    if (type.kind == COLUMN_FIXED)
        (void)snprintf(name.text, sizeof name.text, "fixed[%d]", type.size);
    return name;
}
