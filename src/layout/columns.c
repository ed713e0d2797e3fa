#include <stdio.h>
#include <stdlib.h>

#include "src/base/vector.h"
#include "src/layout/decimal.h"
#include "src/layout/layout.h"

enum {
    FEW_CHILDREN = 16
};

const struct column *column_child(const struct column *parent, struct slice name)
{
    VECTOR_FOR_EACH (child, &parent->children)
        if (slice_equal(child->name, name))
            return child;
    return NULL;
}

static int compare_names(const void *a, const void *b)
{
    return slice_compare((*(const struct column *const *)a)->name,
                         (*(const struct column *const *)b)->name);
}

static const struct column *find_by_name(struct child_finder *finder, struct slice name)
{
    const size_t count = finder->parent->children.count;
    if (finder->by_name == NULL) {
        finder->by_name = (const struct column **)memory_allocate(count * sizeof(struct column *));
        for (size_t place = 0; place < count; place++)
            finder->by_name[place] = &finder->parent->children.items[place];
        qsort((void *)finder->by_name, count, sizeof(struct column *), compare_names);
    }
    const struct column *wanted = &(struct column){.name = name};
    const struct column *const *found =
        (const struct column *const *)bsearch((const void *)&wanted, (const void *)finder->by_name,
                                              count, sizeof(struct column *), compare_names);
    return found != NULL ? *found : NULL;
}

const struct column *child_finder_find(struct child_finder *finder, struct slice name)
{
    const struct column *parent = finder->parent;
    if (parent->children.count <= FEW_CHILDREN)
        return column_child(parent, name);
    const struct column *found = &parent->children.items[finder->next_place];
    if (!slice_equal(found->name, name))
        found = find_by_name(finder, name);
    if (found != NULL)
        finder->next_place = (size_t)(found - parent->children.items + 1) % parent->children.count;
    return found;
}

void child_finder_free(struct child_finder *finder)
{
    memory_free((void *)finder->by_name);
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
