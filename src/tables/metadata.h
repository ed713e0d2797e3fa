/* A table's metadata. The JSON is the truth, so that what we do not know of it stays. Tables share
 * parts of it, so none is ever changed. A `fiber` may be NULL. */
#pragma once

#include "src/tables/documents.h"
#include "src/tables/manifest_list.h"
#include "src/tables/tables.h"

#define MAIN_BRANCH "main"
/* Set, with every snapshot removed, before a table's files are deleted. */
#define CLOSED_PROPERTY "weir.dropped"

enum {
    FIRST_PARTITION_ID = 1000,
    /* In an update: the schema or the spec that was added just before. */
    LAST_ADDED = -1,
};

struct snapshot {
    struct snapshot_head head;
    int64_t time_ms;
    struct slice list_uri; /* null in the oldest form of format 1 */
    const json_t *summary;
};

struct table {
    struct arena arena;
    json_t *metadata;
    struct uuid id;
    struct layout layout;
    int64_t snapshot_id; /* the main branch's */
    int64_t last_sequence;
    struct {
        struct snapshot *items; /* by id */
        size_t count;
    } snapshots;

    /* The catalog sets the rest. */
    const char *name;
    uint32_t catalog_identity;
    struct table_place place;
    struct slice metadata_uri;
    size_t metadata_size;
    int64_t version; /* in the bucket's catalog */
};

/* Any value is safe. The table takes a reference to it. */
MUST_USE enum status table_from_metadata(struct fiber *fiber, json_t *metadata,
                                         struct table **table, struct error *error);

static inline json_t *table_part(const struct table *table, const char *name)
{
    return json_object_get(table->metadata, name);
}

/* NULL where it has none. */
const struct snapshot *table_snapshot(const struct table *table, int64_t id);
/* Whether a snapshot with that sequence number is retained. */
bool table_has_sequence(const struct table *table, int64_t sequence);
/* Of a property. A value of the wrong form counts as absent, and so does a number below 0. */
int64_t table_number(const struct table *table, const char *name, int64_t absent);
bool table_flag(const struct table *table, const char *name, bool absent);
/* Whether its files are its alone, and so may be deleted. */
bool table_owns_files(const struct table *table);
/* With the latest schema that the spec fits. */
MUST_USE enum status table_layout_of_spec(const struct table *table, int64_t spec_id,
                                          struct arena *arena, struct layout *layout,
                                          struct error *error);

/* A commit, in the words of the REST catalog. */
struct table_change {
    json_t *requirements;
    json_t *updates;
};

/* It requires that the table is still this one. */
struct table_change table_change_make(const struct table *table);
void table_change_free(struct table_change *change);
void table_change_require_ref(struct table_change *change, const char *ref, int64_t snapshot_id);
void table_change_remove_ref(struct table_change *change, const char *ref, int64_t snapshot_id);
void table_change_remove_snapshot(struct table_change *change, int64_t snapshot_id);

#define REQUIRE(change, type, format, ...)                                                         \
    json_array_append_new((change)->requirements,                                                  \
                          json_pack("{ss" format "}", "type", type, __VA_ARGS__))
#define UPDATE(change, action, format, ...)                                                        \
    json_array_append_new((change)->updates,                                                       \
                          json_pack("{ss" format "}", "action", action, __VA_ARGS__))

/* updates.c: what a REST catalog does, for the one in the bucket. */
json_t *metadata_create(const struct layout *layout, int32_t last_column_id, struct uuid id,
                        struct slice location, int64_t now_ms);
/* The next version, which names up to `logged_count` of the earlier ones. */
json_t *metadata_update(struct fiber *fiber, const struct table *table, json_t *updates,
                        size_t logged_count, int64_t now_ms);

/* expiry.c */
struct retention {
    int64_t now_ms;
    int64_t age_ms;    /* unless the table sets its own */
    int64_t count_max; /* on one branch */
};

/* Adds the removals that are due once one more snapshot heads the main branch. */
void expire_snapshots(struct fiber *fiber, const struct table *table, struct retention retention,
                      struct table_change *change);
