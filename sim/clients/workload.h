/* The clients of a run. Each is a fiber on a client machine, which is never crashed. */
#pragma once

#include "sim/bucket/s3.h"
#include "sim/catalog/catalog.h"
#include "sim/checkers/queues.h"
#include "sim/checkers/rights.h"
#include "sim/checkers/schemas.h"
#include "sim/checkers/table.h"
#include "sim/machine/machine.h"

enum {
    CLIENT_MACHINE_COUNT = 2,
    KAFKA_PORT = 9092,
    GUARDED_PORT = 9093, /* with SASL, in the security workload */
    ADMIN_PORT = 9644,
    REGISTRY_PORT = 8081,
    CONSUMER_SESSION_TIMEOUT_MS = 1500,
    SHARE_SESSION_TIMEOUT_MS = 3000,
    BATCH_RECORDS_MAX = 40, /* no client writes more in one */
};

#define TOMBSTONE_MIN_RETENTION SECOND
#define DATA_DIRECTORY "/var/weir"

/* One of the values, each as likely as the next. */
#define PICK(random, ...)                                                                          \
    ({                                                                                             \
        const int64_t choices[] = {__VA_ARGS__};                                                   \
        choices[random_below(random, ARRAY_COUNT(choices))];                                       \
    })

struct workload_kind {
    const char *name;
    const char *description;
    bool has_records; /* without it, one producer keeps the cluster busy */
    bool has_retention;
    bool has_groups;
    bool has_moves;
    bool has_transactions;
    bool has_compaction;
    bool has_operations;
    unsigned modes; /* a bit for each that topics may have; 0 where there is no bucket */
    bool has_mode_changes;
    bool has_readers;
    bool has_heirs; /* topics that are restored, and read replicas */
    bool has_security;
    bool has_schemas;
    bool has_lake; /* topics are Iceberg tables too */
    bool has_transforms;
    bool has_queues;
    const struct workload_kind *standby; /* of a second cluster, or NULL */
};

/* Ends with one that has no name. */
extern const struct workload_kind workload_kinds[];

enum operation {
    OPERATION_PRODUCE,
    OPERATION_FETCH,
    OPERATION_LOOKUP,
    OPERATION_PRODUCER_ID,
    OPERATION_TOPIC_CHANGE,
    OPERATION_DELETE_RECORDS,
    OPERATION_ASSIGNMENT,
    OPERATION_COMMIT,
    OPERATION_OFFSET_FETCH,
    OPERATION_MOVE,
    OPERATION_CANCELLED_MOVE,
    OPERATION_SHARD_MOVE,
    OPERATION_ELECTION,
    OPERATION_TRANSACTION,
    OPERATION_ABORT,
    OPERATION_ADMIN,
    OPERATION_MODE_CHANGE,
    OPERATION_RESTORE,
    OPERATION_REFERRAL,
    OPERATION_READ_REPLICA,
    OPERATION_RIGHTS_CHANGE,
    OPERATION_REGISTRATION,
    OPERATION_SCHEMA_DELETION,
    OPERATION_FAILOVER,
    OPERATION_PROMOTION,
    OPERATION_DISCARD,
    OPERATION_TABLE_CHANGE,
    OPERATION_ACKNOWLEDGEMENT,
    OPERATION_COUNT,
};

extern const char *const operation_names[OPERATION_COUNT];

/* One link, from its creation to its end. */
struct drill {
    bool is_reverse; /* a failback, with the first cluster as the standby */
    bool promotes;   /* or else it fails over */
    bool is_late;    /* it switches only once both clusters are at rest */
    bool kills_source;
    bool unfences;
    int64_t duration;

    bool is_source_dead;
    bool has_switched;
};

/* A reverse link leaves out the scratch topic, whose two histories may be unrelated. */
static inline const char *drill_topic_prefix(const struct drill *drill)
{
    return drill->is_reverse ? "topic" : "";
}

/* Faults that a drill times. */
enum strike {
    STRIKE_AMBUSH,
    STRIKE_DISASTER, /* every node loses power, and stays down */
    STRIKE_RECOVERY,
};

struct workload {
    /* Whoever runs it sets these first. */
    const struct workload_kind *kind;
    struct model *model;
    /* No partition may ever have fewer replicas, so that nodes can be lost. */
    int32_t min_replication_factor;
    /* No move may drop a replica without adding one, since it may hold the last good copy. */
    bool keeps_replication_factors;
    bool caches_writes_by_default;
    const struct s3 *bucket; /* NULL for none */
    int64_t duration;        /* that the clients spread their work over */
    /* Told as a client hears that something is durable: a good moment for a crash. */
    void (*promised)(void *context);
    void (*strike)(void *context, enum strike strike);
    void *context;
    /* Each is NULL in a run of one cluster. */
    struct workload *peer;
    struct drill *drill;

    /* Once the faults have ended, each client must succeed again, and then ends. */
    bool is_healed;
    bool disk_was_short;
    bool disk_was_unreadable;
    bool lacked_handles;

    struct sim_machine *machines[CLIENT_MACHINE_COUNT];
    uint64_t operations[OPERATION_COUNT]; /* that were acknowledged */
    struct list clients;
    struct table table; /* it has no topic without transactions or compaction */
    struct rights rights;
    struct schemas schemas;
    struct queues queues;
    size_t client_count; /* ever started */
    size_t writer_count; /* of those running, the ones that consumers must outlast */
    bool has_topics;
    bool lake_has_schemas;
    struct sim_catalog *catalog; /* NULL without tables */
    bool has_deployed;           /* both transforms that are checked */
    bool uses_zstd;
    bool uses_write_caching;
    int64_t steps_per_producer;
    int64_t large_bytes_left;
    int64_t next_unique;
};

static inline bool workload_has_table(const struct workload *workload)
{
    return workload->kind->has_transactions || workload->kind->has_compaction;
}

static inline bool workload_has_coordinators(const struct workload *workload)
{
    return workload->kind->has_groups || workload->kind->has_transactions ||
           workload->kind->has_transforms || workload->kind->has_queues;
}

static inline bool workload_bucket_has_failed(const struct workload *workload)
{
    return workload->bucket != NULL &&
           (workload->bucket->quirk_count > 0 || workload->lacked_handles);
}

void workload_start(struct workload *workload);
/* Starts fresh clients, which read back all that the model knows of. */
void workload_read_back(struct workload *workload);
/* Starts a client that ends once the audit log has all that the other nodes owe. */
void workload_read_audit_log(struct workload *workload, uint32_t excused_nodes);
/* Starts a client that speeds up catching up and scrubbing. */
void workload_tune(struct workload *workload);
/* Starts a client that ends once every node tells the true leaders and replicas. */
void workload_survey(struct workload *workload);
/* These take a drill's standby. The first starts the clients of both sides. */
void workload_start_drill(struct workload *standby);
/* Starts a client that ends once the groups' offsets are those of the source. */
void workload_await_offsets(struct workload *standby);
/* Starts a client that ends the link, and one that writes to the source meanwhile. */
void workload_switch(struct workload *standby);
/* Starts clients that read every partition in full, and write to each. */
void workload_take_over(struct workload *standby);
/* What one of the clients that still run is doing; NULL when all have ended. */
const char *workload_unfinished(const struct workload *workload);
