/* Iceberg tables, of format 2, in a catalog that lies in the bucket or speaks REST. Others may
 * write to the same tables at any time.
 *
 * Each shard has one `struct tables`, used on that shard alone, by any number of fibers. A call
 * ends soon once its fiber is cancelled.
 *
 * Any call gives STATUS_IO or STATUS_CANCELLED when the catalog or the bucket failed. A change may
 * then still land, even late. STATUS_INVALID, STATUS_CORRUPT, STATUS_UNSUPPORTED and
 * STATUS_TOO_LARGE say that the properties or the table must be mended first. A call that fails
 * gives no table. */
#pragma once

#include "src/base/uuid.h"
#include "src/layout/data_file.h"
#include "src/objstore/objstore.h"

/* Says whose rows a table has, in its writers' own terms. */
#define SOURCE_PROPERTY "weir.source"

struct tables;

struct tables *tables_create(struct shard *shard, struct objstore *store);
/* No call is in progress. */
void tables_destroy(struct tables *tables);
/* Copies what it needs of the cluster's properties. Calls may be in progress. */
void tables_configure(struct tables *tables, const struct config *config);
/* Whether the properties name a catalog that could work, as far as can be told without asking. */
MUST_USE enum status tables_check_config(const struct config *config, struct error *error);

/* A table as it stood at one moment. It never changes, and its caller owns it. */
struct table;

/* Both accept NULL. The second is for AUTO. */
void table_free(struct table *table);
void table_drop_reference(struct table **table);

struct uuid table_id(const struct table *table);
/* With the current schema and the default spec. What these give lasts as long as the table. */
const struct layout *table_layout(const struct table *table);
/* Null where it has none. */
struct slice table_property(const struct table *table, const char *name);

bool table_has_snapshot(const struct table *table);
/* Whether a removal has begun. Such a table has lost its rows and takes no append, and
 * table_prepare finishes its removal before it makes another. */
bool table_is_closed(const struct table *table);

/* The table's folder, which one that was renamed may have too. So its own data goes below
 * data/TABLE_ID/. Keys of up to 190 more bytes fit below it. Both texts end with a slash.
 */
struct table_place {
    struct bucket bucket;
    const char *key;
    const char *uri; /* of that key, as engines read it */
};

struct table_place table_place(const struct table *table);

/* `name` is a table's, within the cluster's namespace. STATUS_NOT_FOUND where there is none. The
 * table has every change that had succeeded before the call. It also mends the bucket's version
 * hint, which a late write can set back. */
MUST_USE enum status table_load(struct fiber *fiber, struct tables *tables, const char *name,
                                struct table **table, struct error *error);

struct table_wish {
    const struct column *columns;
    const struct spec_terms *spec;
    /* Otherwise, a term whose column the table lacks gives STATUS_UNSUPPORTED. */
    bool may_lack_spec_columns;
};

/* Loads the table, having made it, and its namespace, or evolved it where the wish needs that. It
 * tries again after a conflict. STATUS_EXISTS where the columns cannot go with the table's. */
MUST_USE enum status table_prepare(struct fiber *fiber, struct tables *tables, const char *name,
                                   const struct table_wish *wish, struct table **table,
                                   struct error *error);

struct table_setting {
    const char *name;
    struct slice value; /* UTF-8 */
};

struct table_addition {
    struct {
        const struct data_file *items;
        size_t count;
    } files; /* may be none, and may be of several specs */
    struct {
        const struct table_setting *items;
        size_t count;
    } properties;
};

/* Adds one snapshot and sets the properties, all or nothing, and only if `base` is still the same
 * table with the same current snapshot: else STATUS_EXISTS. So of all the calls from one base, at
 * most one ever lands. After STATUS_EXISTS this one never will, unless the table itself is gone.
 * It also merges manifests, and expires snapshots. */
MUST_USE enum status table_append(struct fiber *fiber, struct tables *tables,
                                  const struct table *base, const struct table_addition *addition,
                                  struct error *error);

/* Removes it from the catalog, and deletes its files, unless its SOURCE_PROPERTY has changed since
 * it was loaded. After a failure, load it and call again: the table can be loaded for as long as
 * any file under data/ or any manifest is left. A table that is gone counts as removed. The
 * bucket's catalog keeps one marker, metadata/vN.dropped. */
MUST_USE enum status table_remove(struct fiber *fiber, struct tables *tables,
                                  const struct table *table, struct error *error);
