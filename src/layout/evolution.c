#include <stdlib.h>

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
        return FAIL(evolution->error, STATUS_INVALID,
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
    AUTO(child_finder_free) struct child_finder in_wanted = {wanted};
    AUTO(child_finder_free) struct child_finder in_current = {current};
    VECTOR_FOR_EACH (child, &current->children) {
        const struct column *match = child_finder_find(&in_wanted, child->name);
        const enum status status = keep_child(evolution, child, match,
                                              &evolved->children.items[evolved->children.count++]);
        if (status != STATUS_OK) {
            error_prefix(evolution->error, "column %s", text_excerpt(child->name).text);
            return status;
        }
    }
    VECTOR_FOR_EACH (child, &wanted->children) {
        if (child_finder_find(&in_current, child->name) != NULL)
            continue;
        struct column *added = &evolved->children.items[evolved->children.count++];
        TRY(copy_whole(evolution, child, true, added));
        added->is_required = false;
        evolution->has_changed = true;
    }
    return STATUS_OK;
}

static struct slice shaping_mode(const struct column *column)
{
    struct slice doc = column->doc;
    return text_remove_prefix(&doc, MODE_DOC) ? doc : SLICE_LITERAL("");
}

static enum status refuse_change(const struct column *current, const struct column *wanted,
                                 struct error *error)
{
    const bool is_of_mode = !slice_equal(shaping_mode(current), shaping_mode(wanted));
    return FAIL(error, is_of_mode ? STATUS_INVALID : STATUS_UNSUPPORTED,
                "Iceberg cannot change %s to %s%s", column_type_name(current->type).text,
                column_type_name(wanted->type).text,
                is_of_mode ? "; go back to the mode that made the table, or drop the table" : "");
}

static enum status merge(struct evolution *evolution, const struct column *current,
                         const struct column *wanted, struct column *evolved)
{
    *evolved = copy_alone(evolution->arena, current, wanted->children.count);
    if (column_type_holds(current->type, wanted->type))
        return merge_children(evolution, current, wanted, evolved);
    if (!column_type_holds(wanted->type, current->type))
        return refuse_change(current, wanted, evolution->error);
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

struct hashed_path {
    uint64_t hash;
    const struct column *column;
};

struct hashed_paths {
    struct hashed_path *items;
    size_t count;
    size_t capacity;
};

/* FNV-1a, which can go on from a parent's. */
static uint64_t extend_hash(uint64_t hash, struct slice text)
{
    for (size_t place = 0; place < text.size; place++)
        hash = (hash ^ text.data[place]) * 0x100000001b3;
    return hash;
}

static void gather_paths(const struct column *parent, uint64_t hash, struct hashed_paths *paths)
{
    VECTOR_FOR_EACH (child, &parent->children) {
        const uint64_t own = extend_hash(hash, child->name);
        VECTOR_PUSH(paths, (struct hashed_path){own, child});
        gather_paths(child, extend_hash(own, SLICE_LITERAL(".")), paths);
    }
}

/* Of two that are alike, the one with the longer name comes last. */
static int compare_paths(const void *left, const void *right)
{
    const struct hashed_path *a = left;
    const struct hashed_path *b = right;
    if (a->hash != b->hash)
        return a->hash > b->hash ? 1 : -1;
    return (a->column->name.size > b->column->name.size) -
           (a->column->name.size < b->column->name.size);
}

/* Engines index columns by their dotted paths, and cannot load a table in which two are alike. */
static enum status check_growth(const struct column *root, struct error *error)
{
    struct hashed_paths paths = {0};
    gather_paths(root, 0xcbf29ce484222325, &paths);
    enum status status = STATUS_OK;
    if (paths.count > TABLE_COLUMNS_MAX)
        status = FAIL(error, STATUS_UNSUPPORTED, "the table would have more than %d columns",
                      TABLE_COLUMNS_MAX);
    VECTOR_SORT(&paths, compare_paths);
    for (size_t place = 1; status == STATUS_OK && place < paths.count; place++)
        if (paths.items[place].hash == paths.items[place - 1].hash)
            status = FAIL(error, STATUS_UNSUPPORTED,
                          "the name of the column %s is also the path of another",
                          text_excerpt(paths.items[place].column->name).text);
    VECTOR_FREE(&paths);
    return status;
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
