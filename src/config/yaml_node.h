/* Reading the nodes of a libyaml document. */
#pragma once

#include <yaml.h>

#include "src/base/slice.h"

struct yaml_tree {
    yaml_document_t document;
    /* Aliases can make a document cyclic or exponential, so every walk spends from this. */
    size_t visits_left;
};

enum {
    YAML_DEPTH_MAX = 32
};

static inline const yaml_node_t *node_at(struct yaml_tree *tree, int index)
{
    return yaml_document_get_node(&tree->document, index);
}

static inline bool tree_may_visit(struct yaml_tree *tree, int depth)
{
    tree->visits_left = depth > YAML_DEPTH_MAX ? 0 : tree->visits_left - (tree->visits_left > 0);
    return tree->visits_left > 0;
}

/* Empty for a list or a mapping. */
static inline struct slice node_text(const yaml_node_t *node)
{
    if (node->type != YAML_SCALAR_NODE)
        return SLICE_LITERAL("");
    return slice_make(node->data.scalar.value, node->data.scalar.length);
}

static inline bool node_is_null(const yaml_node_t *node)
{
    const struct slice text = node_text(node);
    return node->type == YAML_SCALAR_NODE && node->data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
           (text.size == 0 || slice_equal_string(text, "~") || slice_equal_string(text, "null") ||
            slice_equal_string(text, "Null") || slice_equal_string(text, "NULL"));
}

// NOLINTBEGIN(bugprone-macro-parentheses): the first argument is declared
#define YAML_PAIRS_FOR_EACH(pair, node)                                                            \
    for (const yaml_node_pair_t *pair = (node)->data.mapping.pairs.start;                          \
         (pair) < (node)->data.mapping.pairs.top; (pair)++)
#define YAML_ITEMS_FOR_EACH(item, node)                                                            \
    for (const yaml_node_item_t *item = (node)->data.sequence.items.start;                         \
         (item) < (node)->data.sequence.items.top; (item)++)
// NOLINTEND(bugprone-macro-parentheses)
