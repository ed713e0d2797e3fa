#include "src/base/vector.h"
#include "src/config/text.h"
#include "src/layout/layout.h"

struct evolution {
    int32_t last_id;
    bool has_changed;
    struct arena *arena;
    struct error *error;
};

/* With room for `extra` children beyond the original's, and none of them yet. */
static struct column copy_alone(struct arena *arena, const struct column *original, size_t extra)
{
    struct column copy = *original;
    copy.name = arena_copy(arena, original->name);
    copy.doc = arena_copy(arena, original->doc);
    copy.foreign_type = arena_copy(arena, original->foreign_type);
    copy.children.items = ARENA_ARRAY(arena, struct column, original->children.count + extra);
    copy.children.count = 0;
    return copy;
}

static enum status copy_whole(struct evolution *evolution, const struct column *original,
                              bool is_new, struct column *copy)
{
    *copy = copy_alone(evolution->arena, original, 0);
    if (is_new && evolution->last_id == INT32_MAX)
        return FAIL(evolution->error, STATUS_UNSUPPORTED, "the table has no field id left");
    if (is_new)
        copy->id = ++evolution->last_id;
    VECTOR_FOR_EACH (child, &original->children)
        TRY(copy_whole(evolution, child, is_new, &copy->children.items[copy->children.count++]));
    return STATUS_OK;
}

static bool holds_identifier(const struct column *column)
{
    VECTOR_FOR_EACH (child, &column->children)
        if (holds_identifier(child))
            return true;
    return column->is_identifier;
}

static enum status allow_null(struct evolution *evolution, struct column *column)
{
    if (holds_identifier(column))
        return FAIL(evolution->error, STATUS_UNSUPPORTED,
                    "it identifies the table's rows, but records may lack it");
    evolution->has_changed |= column->is_required;
    column->is_required = false;
    return STATUS_OK;
}

static enum status merge(struct evolution *evolution, const struct column *current,
                         const struct column *wanted, struct column *evolved);

/* `wanted` is NULL where the records lack the column. */
static enum status keep_child(struct evolution *evolution, const struct column *current,
                              const struct column *wanted, struct column *evolved)
{
    TRY(wanted != NULL ? merge(evolution, current, wanted, evolved)
                       : copy_whole(evolution, current, false, evolved));
    return wanted != NULL && wanted->is_required ? STATUS_OK : allow_null(evolution, evolved);
}

static enum status merge_children(struct evolution *evolution, const struct column *current,
                                  const struct column *wanted, struct column *evolved)
{
    const struct column *previous = NULL;
    VECTOR_FOR_EACH (child, &current->children) {
        const struct column *match = column_child(wanted, child->name, previous);
        previous = match != NULL ? match : previous;
        const enum status status = keep_child(evolution, child, match,
                                              &evolved->children.items[evolved->children.count++]);
        if (status != STATUS_OK) {
            error_prefix(evolution->error, "column %s", text_excerpt(child->name).text);
            return status;
        }
    }
    previous = NULL;
    VECTOR_FOR_EACH (child, &wanted->children) {
        const struct column *match = column_child(current, child->name, previous);
        previous = match != NULL ? match : previous;
        if (match != NULL)
            continue;
        struct column *added = &evolved->children.items[evolved->children.count++];
        TRY(copy_whole(evolution, child, true, added));
        added->is_required = false;
        evolution->has_changed = true;
    }
    return STATUS_OK;
}

static enum status merge(struct evolution *evolution, const struct column *current,
                         const struct column *wanted, struct column *evolved)
{
    *evolved = copy_alone(evolution->arena, current, wanted->children.count);
    if (column_type_holds(current->type, wanted->type))
        return merge_children(evolution, current, wanted, evolved);
    if (!column_type_holds(wanted->type, current->type))
        return FAIL(evolution->error, STATUS_UNSUPPORTED, "Iceberg cannot change %s to %s",
                    column_type_name(current->type).text, column_type_name(wanted->type).text);
    evolved->type = wanted->type;
    evolution->has_changed = true;
    return STATUS_OK;
}

static enum status begin_table(struct evolution *evolution, const struct column *wanted,
                               struct column *root)
{
    *root = copy_alone(evolution->arena, wanted, 0);
    VECTOR_FOR_EACH (child, &wanted->children)
        TRY(copy_whole(evolution, child, true, &root->children.items[root->children.count++]));
    return STATUS_OK;
}

/* Whether `path`, with dots between its names, leads to a column below one of the children. */
static bool leads_down(const struct column *column, struct slice path)
{
    for (size_t dot = 0; dot < path.size; dot++) {
        const struct column *child =
            path.data[dot] == '.' ? column_child(column, slice_make(path.data, dot), NULL) : NULL;
        if (child == NULL)
            continue;
        const struct slice rest = slice_make(path.data + dot + 1, path.size - dot - 1);
        if (column_child(child, rest, NULL) != NULL || leads_down(child, rest))
            return true;
    }
    return false;
}

/* Engines index columns by their dotted paths, and cannot load a table in which two are alike. */
static enum status check_paths(const struct column *column, struct error *error)
{
    VECTOR_FOR_EACH (child, &column->children) {
        if (leads_down(column, child->name))
            return FAIL(error, STATUS_UNSUPPORTED,
                        "the name of the column %s is also the path of another",
                        text_excerpt(child->name).text);
        TRY(check_paths(child, error));
    }
    return STATUS_OK;
}

static size_t count_below(const struct column *column)
{
    size_t count = column->children.count;
    VECTOR_FOR_EACH (child, &column->children)
        count += count_below(child);
    return count;
}

static enum status check_growth(const struct column *root, struct error *error)
{
    if (count_below(root) > TABLE_COLUMNS_MAX)
        return FAIL(error, STATUS_UNSUPPORTED, "the table would have more than %d columns",
                    TABLE_COLUMNS_MAX);
    return check_paths(root, error);
}

enum status columns_evolve(const struct column *current, const struct column *wanted,
                           int32_t *last_id, struct arena *arena, struct column *evolved,
                           bool *has_changed, struct error *error)
{
    struct evolution evolution = {*last_id, current == NULL, arena, error};
    struct column root;
    TRY(current != NULL ? merge(&evolution, current, wanted, &root)
                        : begin_table(&evolution, wanted, &root));
    if (evolution.last_id != *last_id)
        TRY(check_growth(&root, error));
    *evolved = root;
    *last_id = evolution.last_id;
    *has_changed = evolution.has_changed;
    return STATUS_OK;
}
