/* What the files of this package need of one another. */
#pragma once

#include "src/cluster/calls.h"
#include "src/cluster/table_mode.h"
#include "src/iceberg/delivery.h"
#include "src/iceberg/iceberg.h"
#include "src/rows/rows.h"
#include "src/tables/tables.h"

#define RETRY_MIN_DELAY (100 * MILLISECOND)
#define RETRY_MAX_DELAY (5 * SECOND)

enum table_kind {
    TABLE_OF_ROWS,
    TABLE_OF_DEAD_LETTERS,
    TABLE_KIND_COUNT,
};

struct iceberg {
    struct shard *shard;
    struct cluster *cluster;
    struct registry *registry;
    struct tables *tables;
    struct cluster_observer observer;
    struct leader_service delivery_service;
    struct leader_service status_service;
    struct fiber_scope scope;
    struct condition changed; /* the image has */
    bool has_tables;
    struct iceberg_counts counts;

    struct map feeds_by_group;
    struct list resting;
    struct list due_to_report;
    struct list due_to_translate;
    struct list reporting;
    struct list translating;
    struct semaphore large_record;
    size_t pending_size; /* of the feeds' deliveries */
    struct map outlets_by_topic;

    struct map keepers_by_group;
    size_t held_size; /* of the keepers' deliveries */
    struct semaphore committing;

    struct list schemas; /* the least recently used first */
    size_t schemas_size;
};

/* What a shard needs to write files for a table, as of some moment. It never changes. */
struct target {
    unsigned references;
    struct arena arena;
    struct uuid table;
    struct layout layout;
    struct table_place place;
    struct slice spec; /* the text that it was prepared for */
    uint64_t config_index;
};

/* What the feeds of one topic on a shard share. */
struct outlet {
    unsigned references;
    struct uuid topic;
    struct semaphore preparing;
    int64_t next_warning;
    int64_t next_rejection_warning;
    struct target *targets[TABLE_KIND_COUNT]; /* each may be NULL */
    /* The last that were seen as the latest, for keys and values. */
    struct latest_schema {
        struct cached_schema *schema;
        struct slice subject;
    } latest[2];
};

struct pending_delivery {
    struct mark mark;
    size_t size;
    int64_t waiting_since;
};

/* One leadership of a partition whose topic has a table. One fiber at a time works for it. */
struct feed {
    struct iceberg *iceberg;
    struct partition *partition;
    uint64_t group;
    int32_t epoch;
    struct outlet *outlet;
    struct link link;
    struct fiber_scope steps;
    bool is_dismissed;

    /* A chain is the deliveries that follow one another from a mark that a keeper gave. */
    uint64_t chain; /* its number; 0 while there is none */
    uint64_t chain_config_index;
    struct mark root; /* as the table had it */
    struct mark landed;
    struct mark tip;
    VECTOR(struct pending_delivery) pending;
    struct writer deliveries; /* those, encoded */
    bool is_held;             /* by the keeper, all of them */
    bool owes_report;
    bool has_swept;

    int64_t waiting_since; /* of the first record after the tip; TIME_NEVER with none */
    bool is_behind;        /* those records are due at once */
    uint64_t produced_bytes;
    int64_t next_report;
    int64_t unanswered_since; /* TIME_NEVER while the keeper answers */
    int64_t next_burst;
    int64_t retry_delay;
    struct slice own_trouble;
    struct slice keeper_trouble;
};

/* One run of work on a topic's tables. The image keeps the topic alive. */
struct chore {
    struct fiber *fiber;
    struct iceberg *iceberg;
    const struct image *image;
    const struct topic *topic;
    struct error error;
};

/* iceberg.c */
/* NULL unless the topic has a table now. */
const struct topic *fed_topic(const struct iceberg *iceberg, struct uuid id);
/* The topic is NULL unless it has a table that may be written now. Always end it. */
struct chore chore_begin(struct fiber *fiber, struct iceberg *iceberg, struct uuid topic);
void chore_end(struct chore *chore);
struct table_name chore_table_name(const struct chore *chore, enum table_kind kind);
int64_t target_lag_of(const struct image *image, const struct topic *topic);
/* Keeps the message, or with NULL nothing. True when trouble has begun or changed. */
bool trouble_set(struct slice *trouble, const char *message);

/* feed.c */
struct feed *feed_create(struct iceberg *iceberg, struct partition *partition, struct uuid topic);
void feed_destroy(struct feed *feed);
/* Looks at the partition, and gives the list that the feed belongs in. */
struct list *feed_review(struct feed *feed, const struct topic *topic);
uint64_t feed_new_stamp(const struct feed *feed);
void feed_work(struct fiber *fiber, void *argument);
/* `waiting_since` is that of its first record. */
void feed_add_delivery(struct feed *feed, const struct delivery *delivery, int64_t waiting_since);

/* burst.c: translates from the feed's tip on, as far as memory allows, into one delivery. */
MUST_USE enum status burst_run(struct chore *chore, struct feed *feed);
size_t burst_memory_limit(const struct shard *shard);

/* targets.c */
struct outlet *outlet_join(struct iceberg *iceberg, struct uuid topic);
void outlet_leave(struct iceberg *iceberg, struct outlet *outlet);
/* The tables may have been replaced. */
void outlet_forget_targets(struct outlet *outlet);
/* Gives a reference to a target whose table can take rows of `columns`. STATUS_EXISTS where the
 * table cannot have them. */
MUST_USE enum status target_find(struct chore *chore, struct outlet *outlet, enum table_kind kind,
                                 const struct column *columns, bool has_every_column,
                                 struct target **target);
/* Accepts NULL. */
void target_release(struct target *target);
/* Where one leader's files go: the end of a key or a URI. */
struct object_key folder_of_epoch(const struct target *target, const struct feed *feed,
                                  int32_t epoch);

/* orphans.c: deletes the files that were written for the chain's offsets before it was. */
void orphans_delete(struct chore *chore, const struct feed *feed);

/* keeper.c */
/* For the feed of partition 0, which it lasts as long as. It begins by paying what is owed. */
struct keeper *keepers_appoint(const struct feed *feed);
void keepers_serve(struct leader_service *service, struct partition *partition,
                   struct leader_request *request);
void keepers_dismiss(struct iceberg *iceberg, uint64_t group);

/* dropping.c */
/* What the topic's commit leaves as the table's SOURCE_PROPERTY. It lies in `arena`. */
struct slice source_after_commit(const struct table *table, const struct topic *topic,
                                 struct arena *arena);
/* For shard 0. */
void dropping_keep_watch(struct fiber *fiber, void *argument);

/* status.c */
void status_serve(struct leader_service *service, struct partition *partition,
                  struct leader_request *request);
