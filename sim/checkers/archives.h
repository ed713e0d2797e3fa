/* Holds the bucket to the partitions' ledgers, at each commit and each change to an object. */
#pragma once

#include "sim/checkers/ledger.h"

struct known_manifest {
    const struct stored_manifest *manifest;
    const struct ledger *ledger; /* that committed it */
};

struct watched_archive {
    struct archive_name name;
    struct ledger *owner;
    VECTOR(struct known_manifest) manifests; /* all that its owners have committed */
    const struct stored_manifest *head;      /* the newest, or NULL */
};

struct bundle_use {
    const struct ledger *ledger;
    int64_t end;
    struct bundle_use *next;
};

struct object_note {
    /* The newest manifests that reach it. */
    const struct stored_manifest *committed_in;
    const struct stored_manifest *published_in;
    bool was_checked;
    listed_parts parts;       /* of a page */
    ARRAY_OF(size_t) records; /* of a compacted topic's segment: their places in the ledger */
    struct bundle_use *uses;
};

struct archives {
    struct object_watcher watcher;
    struct model *model;
    struct consensus *consensus;
    struct objects *objects;
    VECTOR(struct ledger *) ledgers; /* by group; may be NULL */
    VECTOR(struct watched_archive *) items;
    struct uuid schemas_topic;
};

/* archives.c */
/* A process has one for each cluster. `objects` is NULL for a cluster without a bucket. */
void archives_start(struct archives *archives, struct consensus *consensus,
                    struct objects *objects);
/* Also for a zeroed one. */
void archives_free(struct archives *archives);
/* After consensus_observe. */
void archives_observe(struct archives *archives, int32_t node, const struct cluster *cluster);
/* NULL for a group that is no client's partition, or has no entry yet. */
struct ledger *archives_ledger(const struct archives *archives, uint64_t group);
struct watched_archive *archives_find(const struct archives *archives, struct archive_name name);
bool archive_is_doomed(const struct watched_archive *archive);

/* objects.c */
extern const struct object_watcher object_rules;
struct object_note *note_of(const struct archives *archives, struct stored_object *object);
/* Fails, and says why, until all is uploaded and published, and no orphan is left. */
MUST_USE enum status check_archives_at_rest(const struct archives *archives, struct error *error);

/* manifests.c */
void take_committed_manifest(struct archives *archives, struct ledger *ledger,
                             const struct stored_manifest *manifest);
void take_head(struct archives *archives, struct watched_archive *archive,
               const struct stored_object *object);
/* Gives each batch that the ledger's manifest holds below `end` and that consumers may see. */
void visit_archived_batches(const struct archives *archives, const struct ledger *ledger,
                            int64_t end, void (*visit)(void *context, struct slice batch),
                            void *context);

/* segments.c */
void check_segment(const struct archives *archives, const struct ledger *ledger,
                   const struct listed_part *part, struct stored_object *object);
/* For a compacted topic, once every record knows whether the manifest holds it. */
void check_archived_table(const struct ledger *ledger);
/* The replicas have agreed that those below `end` may go in time. */
void check_removable_tombstones(const struct ledger *ledger, int64_t end);
/* The offsets before the partitions' starts, all together. */
int64_t archives_count_dropped(const struct archives *archives);
