/* What the files of this package share. */
#pragma once

#include "src/objstore/signing.h"
#include "src/tables/metadata.h"

#define LOG_NAME "iceberg"

/* What a REST catalog has told us. The slices are owned, and null until it has. */
struct rest_knowledge {
    struct slice root;      /* the URL that "namespaces" follows */
    struct slice separator; /* of a namespace's levels, escaped */
    struct slice token;
    int64_t token_renewal; /* both are monotonic */
    int64_t token_expiry;
};

/* A change of the properties makes another, while calls in progress go on with theirs. */
struct table_catalog {
    size_t references;
    struct config *config;
    struct writer description; /* of those properties */
    struct rest_knowledge rest;
};

struct tables {
    struct shard *shard;
    struct objstore *store;
    struct table_catalog *catalog;
    /* One merge at a time, to bound their memory. */
    bool is_merging;
    struct condition merged;
};

/* One call of tables.h. */
struct table_call {
    struct fiber *fiber;
    struct tables *tables;
    const char *name;
    struct table_catalog *catalog;
    const struct config *config;
    const struct catalog_methods *methods;
    uint32_t identity; /* differs where the name means another table */
    size_t size_limit; /* of metadata, and of a manifest that we merge */
    struct arena arena;
    struct error error;
};

/* From the last three, STATUS_EXISTS means: load it and look, since it may or may not be done. */
struct catalog_methods {
    enum status (*load)(struct table_call *call, struct table **table);
    /* A catalog may give the columns other ids. */
    enum status (*create)(struct table_call *call, const struct layout *layout,
                          int32_t last_column_id, struct table **table);
    enum status (*commit)(struct table_call *call, const struct table *base,
                          const struct table_change *change, struct table **table);
    /* Of a table that is closed. It also deletes the files that `needs_file`. */
    enum status (*drop)(struct table_call *call, const struct table *table);
    /* Whether the table can be loaded only while that object is there. */
    bool (*needs_file)(const struct table_call *call, const struct table *table, struct slice key);
};

extern const struct catalog_methods bucket_catalog_methods;
extern const struct catalog_methods rest_catalog_methods;

enum {
    /* Of a change that keeps meeting others. */
    ATTEMPTS_MAX = 8,
    USUAL_VERSIONS_KEPT = 10,
};

#define VERSIONS_KEPT_PROPERTY "write.metadata.previous-versions-max"

/* tables.c */
MUST_USE enum status table_call_open(struct table_call *call, struct fiber *fiber,
                                     struct tables *tables, const char *name);
/* Gives `status` back, having said which table a failure is about. */
MUST_USE enum status table_call_close(struct table_call *call, enum status status,
                                      struct error *error);
/* Before each attempt. It waits a little after the first, and fails after the last. */
MUST_USE enum status table_call_attempt(struct table_call *call, size_t attempt);
/* The folder of the cluster's bucket that the properties give the table, with a final slash. */
MUST_USE enum status table_call_folder(struct table_call *call, struct table_place *place);
/* Makes a table of what the catalog holds. */
MUST_USE enum status table_call_adopt(struct table_call *call, json_t *metadata,
                                      struct slice metadata_uri, size_t metadata_size,
                                      struct table **table);

/* files.c. Iceberg's files have no checksums, and what we misread we would write on. So ours have
 * one in their names or their text, and others are read until two reads agree. */
enum verdict {
    VERDICT_UNKNOWN,
    VERDICT_SOUND,
    VERDICT_SUSPECT,
};

typedef enum verdict file_judge(const char *key, struct slice contents);

MUST_USE enum status file_load_judged(struct table_call *call, struct bucket bucket,
                                      const char *key, size_t max_size, file_judge *judge,
                                      struct writer *contents);
/* A manifest or a list of them. */
MUST_USE enum status file_load_avro(struct table_call *call, struct slice uri, size_t max_size,
                                    struct writer *contents);
MUST_USE enum status file_load_list(struct table_call *call, const struct snapshot *snapshot,
                                    struct manifest_list *list);
/* The table's place, with this shard's store. */
struct bucket file_bucket(const struct table_call *call, const struct table *table);
/* Borrows from `uri`. Null unless it lies in the table's folder. */
struct slice file_key(const struct table_call *call, const struct table *table, struct slice uri);

/* Within the table's folder. Some stores take only names like the Java library's, so a list is
 * snap-SNAPSHOT_ID-SEQUENCE-UUID.avro, and a manifest UUID-mSEQUENCE.avro. That UUID has version 8:
 * the end of the table's id (6 bytes), 0x80, the end of the snapshot's id (5), and a CRC-32C (4).
 */
struct object_key file_name(const struct table *table, struct snapshot_head snapshot, bool is_list,
                            uint32_t checksum);
/* Whether a key or a URI ends with such a name, and of this table. */
MUST_USE bool file_is_ours(const struct table *table, struct slice path, int64_t *sequence);

/* A snapshot in the making. */
struct snapshot_draft {
    struct table_call *call;
    const struct table *base;
    struct snapshot_head head;
    struct manifest_list list;
    struct writer keys; /* of all that it has written, as bucket_delete takes them */
};

/* The URI lies in the list's arena. */
MUST_USE enum status file_store(struct snapshot_draft *draft, bool is_list,
                                const struct container_writer *container, struct slice *uri);

/* merging.c: replaces some manifests of the list by one, if that is due. */
MUST_USE enum status merge_manifests(struct snapshot_draft *draft);

/* garbage.c: deletes the manifests and lists that `after`, which a commit of ours has led to, no
 * longer needs. A later call makes up for a failure. */
MUST_USE enum status collect_garbage(struct table_call *call, const struct table *before,
                                     const struct table *after);

/* removal.c. `judged` is as for table_remove, or NULL for a table that is closed. */
MUST_USE enum status remove_table(struct table_call *call, struct uuid id,
                                  const struct table *judged);
