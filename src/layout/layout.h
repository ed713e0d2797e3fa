/* An Iceberg table's columns and partitioning, and how they evolve. Nothing here waits.
 *
 * A layout lies wholly in the arena that it was made in, and never changes. */
#pragma once

#include "src/base/arena.h"
#include "src/base/error.h"
#include "src/base/json.h"
#include "src/config/partition_spec.h"

enum {
    /* So that Parquet's levels fit a byte. */
    COLUMN_DEPTH_MAX = 100,
    /* No column is ever dropped, so without it schemas could widen a table for ever. */
    TABLE_COLUMNS_MAX = 12000,
};

/* The doc of a column that a topic's mode has shaped, and no schema, begins so. */
#define MODE_DOC "By redpanda.iceberg.mode: "

enum column_kind {
    COLUMN_BOOLEAN,
    COLUMN_INT,
    COLUMN_LONG,
    COLUMN_FLOAT,
    COLUMN_DOUBLE,
    COLUMN_DECIMAL,
    COLUMN_DATE,
    COLUMN_TIME,
    COLUMN_TIMESTAMP,
    COLUMN_TIMESTAMPTZ,
    COLUMN_STRING,
    COLUMN_UUID,
    COLUMN_FIXED,
    COLUMN_BINARY,
    COLUMN_STRUCT,
    COLUMN_LIST,
    COLUMN_MAP,
    COLUMN_FOREIGN, /* of a type that others added and we cannot write */
};

struct column_type {
    enum column_kind kind;
    int32_t size; /* a decimal's precision, or a fixed's bytes */
    int32_t scale;
};

struct column {
    int32_t id; /* 0 for a table's root, and among columns that are only wanted */
    struct slice name;
    struct column_type type;
    bool is_required;
    bool is_identifier;        /* among the schema's identifier fields, which only others set */
    struct slice doc;          /* null for none */
    struct slice foreign_type; /* its name, for COLUMN_FOREIGN */
    /* A struct's fields, a list's "element", or a map's "key" and "value". */
    struct {
        struct column *items;
        size_t count;
    } children;
};

struct partition_field {
    int32_t id;
    int32_t source_id;
    struct slice name;
    enum partition_transform transform;
    int32_t width;
    struct column_type result; /* the type of its values */
};

struct partition_spec {
    int32_t id;
    struct {
        struct partition_field *items;
        size_t count;
    } fields;
};

struct layout {
    int32_t schema_id;
    struct column root;
    struct partition_spec spec;
};

static inline bool column_is_nested(const struct column *column)
{
    return column->type.kind >= COLUMN_STRUCT && column->type.kind <= COLUMN_MAP;
}

/* NULL where there is none. */
const struct column *column_child(const struct column *parent, struct slice name);

/* For finding many children of one column. Zero all but the first field. */
struct child_finder {
    const struct column *parent;
    size_t next_place;
    const struct column **by_name; /* NULL while they have come in order */
};

const struct column *child_finder_find(struct child_finder *finder, struct slice name);
void child_finder_free(struct child_finder *finder);

/* Among the fields of `root` and of the structs in it, but not within lists or maps. */
const struct column *column_with_id(const struct column *root, int32_t id);
/* Whether a column of type `wide` takes values of type `narrow`, which may be the same. */
bool column_type_holds(struct column_type wide, struct column_type narrow);
/* The size of a decimal in Parquet's and Avro's fixed types. */
size_t decimal_size(int32_t precision);

struct type_name {
    char text[40];
};

/* As in a schema, such as "decimal(9, 2)". */
struct type_name column_type_name(struct column_type type);

/* Schemas and specs as the table's metadata has them. Bad ones give STATUS_INVALID. */
MUST_USE enum status layout_parse(const json_t *schema, const json_t *spec, struct arena *arena,
                                  struct layout *layout, struct error *error);
json_t *layout_schema_json(const struct layout *layout);
json_t *layout_spec_json(const struct layout *layout);

/* Makes `evolved` a root that holds all of `current`, with its ids, and can take rows of `wanted`.
 * Columns are matched by name, and new ones get the ids after `last_id`, which rises. A new table
 * has a NULL `current`. STATUS_UNSUPPORTED where Iceberg's rules allow no such change, but
 * STATUS_INVALID where the mode or an identifier is in the way, and so no other schema would do. */
MUST_USE enum status columns_evolve(const struct column *current, const struct column *wanted,
                                    int32_t *last_id, struct arena *arena, struct column *evolved,
                                    bool *has_changed, struct error *error);

/* Finds the columns of `terms` in `root`. It sets no id of the spec, and gives each field the id 0
 * and its usual name. A term whose column is missing is left out, and sets `error` and
 * `is_partial`. STATUS_UNSUPPORTED where a transform does not fit its column. */
MUST_USE enum status spec_bind(const struct spec_terms *terms, const struct column *root,
                               struct arena *arena, struct partition_spec *spec, bool *is_partial,
                               struct error *error);
