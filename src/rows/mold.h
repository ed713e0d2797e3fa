/* A mold is a column as a schema wants it, with what its format needs to fill it. Once bound, it
 * also knows where that column lies in a table. */
#pragma once

#include "src/layout/datum.h"
#include "src/rows/rows.h"

enum {
    /* A table's metadata takes three levels of JSON for each struct. */
    MOLD_DEPTH_MAX = 32,
    MOLDS_MAX = 10000,
    MOLD_TEXT_SIZE_MAX = 1 << 20,
};

struct mold {
    struct slice name;
    struct slice doc;
    struct column_type type;
    bool is_required;
    bool is_omitted;   /* it has no column, and is never filled */
    bool is_json_text; /* a string that holds a value of no fixed type */
    /* A struct without fields, whose only child is true. Parquet has no empty group. */
    bool is_marker;
    const void *origin; /* the format's */
    struct {
        struct mold *items;
        size_t count;
    } children;

    /* These are the table's: its place among its parent's children, the number of its own, and
     * the number of all the columns within it. */
    uint32_t place;
    uint32_t width;
    uint32_t weight;
};

/* The making of one source's molds. */
struct molding {
    struct arena *arena;
    struct effort *effort;
    struct error *error;
    size_t depth;
    size_t count;
    size_t path_size; /* of all the columns, as each file's footer has them */
    size_t doc_size;
};

/* Makes `mold` a struct with `count` fields, a list or a map, with zeroed children that have the
 * names which Iceberg gives them. mold_leave follows once they are made. */
MUST_USE enum status mold_enter(struct molding *molding, struct mold *mold, enum column_kind kind,
                                size_t count);
void mold_leave(struct molding *molding, struct mold *mold);
MUST_USE enum status molding_spend(struct molding *molding, size_t steps);
/* Refuses names that a table's metadata cannot hold, and drops such docs. A schema may refer to one
 * long text many times. `parent_size` is that of the path to the mold. */
MUST_USE enum status mold_check_texts(struct molding *molding, struct mold *mold,
                                      size_t parent_size);

/* It borrows the molds' names. */
struct column mold_column(const struct mold *mold, struct arena *arena);
/* `column` holds all that the mold wants. */
void mold_bind(struct mold *mold, const struct column *column);

/* The making of one row. Its values lie in the arena, or borrow from the record and the schema. */
struct filling {
    struct arena *arena;
    struct effort *effort;
    struct error *error;
};

MUST_USE static inline enum status filling_spend(struct filling *filling, size_t steps)
{
    return effort_spend(filling->effort, steps)
               ? STATUS_OK
               : FAIL(filling->error, STATUS_TOO_LARGE, "the record has too many values for a row");
}

/* STATUS_INVALID, with the column's name before the message. */
PRINTF_LIKE(3)
enum status filling_refuse(struct filling *filling, const struct mold *mold, const char *format,
                           ...);

/* Makes `target` a struct of nulls, and gives them. */
struct datum *fill_struct(struct filling *filling, const struct mold *mold, struct datum *target);
/* Adds a null item to a list, or a null key and value to a map. Earlier ones may move. */
MUST_USE enum status fill_entry(struct filling *filling, const struct mold *mold,
                                struct datum *target, struct datum **entry);
/* Of a map's entries with one key, keeps the last value in the first's place. */
MUST_USE enum status drop_repeated_keys(struct filling *filling, const struct mold *mold,
                                        struct datum *map);
bool text_is_utf8(struct filling *filling, struct slice text);
/* With U+FFFD for each byte that is no part of a character. */
struct datum mended_text(struct filling *filling, struct slice text);

struct row_format {
    enum status (*mold)(struct molding *molding, const struct field_schema *schema,
                        struct mold *mold);
    /* `payload` is not null, and `target` is. */
    enum status (*fill)(struct filling *filling, const struct field_schema *schema,
                        const struct mold *mold, struct slice payload, struct datum *target);
};

extern const struct row_format avro_rows;
extern const struct row_format protobuf_rows;
extern const struct row_format json_rows;
