/* A snapshot's list of manifests. Any bytes are safe, and a `fiber` may be NULL. */
#pragma once

#include "src/tables/container.h"

/* For the text of Avro schemas. */
#define AVRO_FIELD(id, name, type) "{\"name\":\"" name "\",\"type\":" type ",\"field-id\":" #id "}"
#define AVRO_OPTION(id, name, type)                                                                \
    "{\"name\":\"" name "\",\"type\":[\"null\"," type "],\"default\":null,\"field-id\":" #id "}"
#define AVRO_RECORD(name) "{\"type\":\"record\",\"name\":\"" name "\",\"fields\":["
#define AVRO_LIST(id, type) "{\"type\":\"array\",\"items\":" type ",\"element-id\":" #id "}"
#define AVRO_BOOLEAN "\"boolean\""
#define AVRO_INT "\"int\""
#define AVRO_LONG "\"long\""
#define AVRO_BYTES "\"bytes\""
#define AVRO_STRING "\"string\""

/* A manifest's entries have the statuses existing, added and deleted, which count from 0. */
enum entry_status {
    ENTRY_EXISTING,
    ENTRY_ADDED,
    ENTRY_DELETED,
    ENTRY_STATUS_COUNT,
};

struct listed_manifest {
    struct slice uri; /* followed by a zero byte */
    int64_t size;
    int64_t spec_id;
    int64_t content; /* 0 for data, 1 for deletes */
    int64_t sequence;
    int64_t least_sequence;
    int64_t snapshot_id; /* which added it */
    int64_t file_counts[ENTRY_STATUS_COUNT];
    int64_t row_counts[ENTRY_STATUS_COUNT];
    struct slice ranges; /* of its partition fields, in Avro and without the end of the array */
    struct slice key_metadata;
};

static inline int64_t manifest_live_count(const struct listed_manifest *manifest)
{
    return manifest->file_counts[ENTRY_EXISTING] + manifest->file_counts[ENTRY_ADDED];
}

/* Appends to what becomes a manifest's `ranges`. `has_nan` is -1 where it is unknown. */
void manifest_write_range(struct writer *ranges, bool has_null, int has_nan, struct slice lower,
                          struct slice upper);

/* Zeroed memory is an empty one. The arena holds what its manifests point to. */
struct manifest_list {
    struct arena arena;
    VECTOR(struct listed_manifest) manifests;
};

void manifest_list_free(struct manifest_list *list);
/* Appends the file's manifests. STATUS_TOO_LARGE once the list takes more than `memory_max`. */
MUST_USE enum status manifest_list_read(struct fiber *fiber, struct slice file, size_t memory_max,
                                        struct manifest_list *list, struct error *error);

struct snapshot_head {
    int64_t id;
    int64_t parent_id; /* NO_SNAPSHOT for none */
    int64_t sequence;
};

enum {
    NO_SNAPSHOT = -1
};

void manifest_list_write(const struct manifest_list *list, struct snapshot_head snapshot,
                         struct container_writer *writer);
