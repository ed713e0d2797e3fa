/* A table's columns as Parquet has them. Lists and maps have three levels. */
#pragma once

#include "src/base/vector.h"
#include "src/layout/layout.h"

/* With Parquet's numbers. */
enum physical_type {
    PHYSICAL_BOOLEAN = 0,
    PHYSICAL_INT32 = 1,
    PHYSICAL_INT64 = 2,
    PHYSICAL_FLOAT = 4,
    PHYSICAL_DOUBLE = 5,
    PHYSICAL_BYTES = 6,
    PHYSICAL_FIXED = 7,
};

/* One for each column, with the same children. */
struct schema_node {
    const struct column *column;
    const struct schema_node *parent;
    struct schema_node *children;
    /* None for a column that the files leave out. */
    uint32_t leaf_count;
    uint32_t first_leaf;
    /* The levels of a value that is there, and the lists and maps around it. */
    uint8_t definition;
    uint8_t repetition;

    /* Of a leaf. */
    enum column_kind kind;
    enum physical_type physical;
    uint32_t value_size; /* 0 where values have their length before them */
};

/* Zeroed memory is empty. */
struct parquet_schema {
    struct schema_node root;
    VECTOR(const struct schema_node *) leaves;
    /* The footer's SchemaElements. */
    struct writer elements;
    size_t element_count;
    struct arena arena;
};

/* The schema does not move afterwards. */
void parquet_schema_build(struct parquet_schema *schema, const struct column *root);
void parquet_schema_free(struct parquet_schema *schema);
/* The names that lead to it, as items of a Thrift list. */
size_t schema_path_length(const struct schema_node *node);
void schema_path_write(const struct schema_node *node, struct writer *bytes);
