#include "src/rows/mold.h"

#include "src/base/check.h"

enum status molding_spend(struct molding *molding, size_t steps)
{
    return effort_spend(molding->effort, steps)
               ? STATUS_OK
               : FAIL(molding->error, STATUS_UNSUPPORTED, "the schema is too large for a table");
}

enum status mold_enter(struct molding *molding, struct mold *mold, enum column_kind kind,
                       size_t count)
{
    count = kind == COLUMN_STRUCT ? count : kind == COLUMN_LIST ? 1 : 2;
    if (++molding->depth > MOLD_DEPTH_MAX)
        return FAIL(molding->error, STATUS_UNSUPPORTED,
                    "the schema holds itself, or is nested more than %d deep", MOLD_DEPTH_MAX);
    molding->count += count;
    if (molding->count > MOLDS_MAX)
        return FAIL(molding->error, STATUS_UNSUPPORTED,
                    "the schema holds itself, or has more than %d columns", MOLDS_MAX);
    TRY(molding_spend(molding, 4 * count));
    /* With room for a marker. */
    struct mold *children = ARENA_ARRAY(molding->arena, struct mold, count + 1);
    mold->type = (struct column_type){kind};
    mold->children.items = children;
    mold->children.count = count;
    if (kind == COLUMN_LIST)
        children[0].name = SLICE_LITERAL("element");
    if (kind == COLUMN_MAP) {
        children[0] = (struct mold){SLICE_LITERAL("key"), .type = {COLUMN_STRING}, true};
        children[1].name = SLICE_LITERAL("value");
    }
    return STATUS_OK;
}

void mold_leave(struct molding *molding, struct mold *mold)
{
    molding->depth--;
    VECTOR_FOR_EACH (child, &mold->children)
        if (!child->is_omitted)
            return;
    mold->is_marker = true;
    mold->children.items[mold->children.count++] =
        (struct mold){SLICE_LITERAL("_present"), .type = {COLUMN_BOOLEAN}};
}

static bool has_zero_byte(struct slice text)
{
    return text.size > 0 && memchr(text.data, 0, text.size) != NULL;
}

enum status mold_check_texts(struct molding *molding, struct mold *mold, size_t parent_size)
{
    molding->path_size += parent_size + mold->name.size;
    if (molding->path_size > MOLD_TEXT_SIZE_MAX)
        return FAIL(molding->error, STATUS_UNSUPPORTED,
                    "the full names of the schema's columns have more than %d bytes together",
                    MOLD_TEXT_SIZE_MAX);
    if (has_zero_byte(mold->name))
        return FAIL(molding->error, STATUS_UNSUPPORTED, "a field's name has a zero byte");
    molding->doc_size += mold->doc.size;
    if (molding->doc_size > MOLD_TEXT_SIZE_MAX || has_zero_byte(mold->doc))
        mold->doc = SLICE_NULL;
    VECTOR_FOR_EACH (child, &mold->children)
        TRY(mold_check_texts(molding, child, parent_size + mold->name.size));
    return STATUS_OK;
}

struct column mold_column(const struct mold *mold, struct arena *arena)
{
    struct column column = {
        .name = mold->name, .type = mold->type, .is_required = mold->is_required, .doc = mold->doc};
    column.children.items = ARENA_ARRAY(arena, struct column, mold->children.count);
    VECTOR_FOR_EACH (child, &mold->children)
        if (!child->is_omitted)
            column.children.items[column.children.count++] = mold_column(child, arena);
    return column;
}

static uint32_t weight_of(const struct column *column)
{
    uint32_t weight = 0;
    VECTOR_FOR_EACH (child, &column->children)
        weight += 1 + weight_of(child);
    return weight;
}

void mold_bind(struct mold *mold, const struct column *column)
{
    mold->width = (uint32_t)column->children.count;
    mold->weight = weight_of(column);
    AUTO(child_finder_free) struct child_finder finder = {column};
    VECTOR_FOR_EACH (child, &mold->children) {
        if (child->is_omitted)
            continue;
        const struct column *match = child_finder_find(&finder, child->name);
        CHECK(match != NULL);
        child->place = (uint32_t)(match - column->children.items);
        mold_bind(child, match);
    }
}
