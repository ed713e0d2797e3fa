/* Runs data transforms beside the leaders of their input. Each shard has its own
 * `struct transforms`, used on that shard alone. */
#pragma once

#include "src/cluster/cluster.h"
#include "src/metrics/traffic.h"

struct registry;
struct transforms;

/* On every shard, before the cluster starts. The arrays have a place for each shard's. */
struct transforms *transforms_create(struct cluster *cluster, struct registry *const *registries,
                                     struct transforms *const *shards);
/* While the Kafka server still runs: takes no more records, and waits a moment for its progress and
 * its logs to be saved. */
void transforms_finish(struct fiber *fiber, struct transforms *transforms);
/* After cluster_stop and cluster_drain. */
void transforms_stop(struct fiber *fiber, struct transforms *transforms);
/* No deploy is left, and every shard has stopped. */
void transforms_destroy(struct transforms *transforms);

enum start_kind {
    START_FROM_END, /* so many offsets before it */
    START_FROM_START,
    START_AT_TIME,
};

/* It borrows all that it points to. */
struct deployment {
    struct transform transform; /* up to `is_exactly_once` */
    struct slice module;
    enum start_kind start; /* counts only for the first deploy under its name */
    int64_t start_value;
};

/* What a module can do with the schema registry, by its imports. */
enum schema_use {
    USES_NO_SCHEMAS, /* also for one that no deploy would accept */
    READS_SCHEMAS,
    REGISTERS_SCHEMAS,
};

enum schema_use module_schema_use(struct slice module);

/* On shard 0. Once it has succeeded, no record after the start is skipped. `error` gets a sentence.
 * After KAFKA_REQUEST_TIMED_OUT it may still take effect, and after any other error it never does.
 * KAFKA_NOT_CONTROLLER means that some leader was missing. */
MUST_USE enum kafka_error transforms_deploy(struct fiber *fiber, struct transforms *transforms,
                                            const struct deployment *deployment,
                                            struct error *error);

/* They are sent, so their numbers are fixed. */
enum processor_state {
    PROCESSOR_UNKNOWN = 0,
    PROCESSOR_RUNNING = 1,
    PROCESSOR_INACTIVE = 2,
    PROCESSOR_ERRORED = 3,
    PROCESSOR_STATE_COUNT,
};

struct processor_status {
    int32_t node; /* -1 without a leader */
    enum processor_state state;
    int64_t lag;
    struct slice reason; /* of an error */
    int64_t end;         /* of what a transform may read there; -1 when it is not known */
};

/* Asks the leader of each partition of `input`. The array lies in `arena`. */
struct processor_status *transforms_survey(struct fiber *fiber, struct cluster *cluster,
                                           const struct transform *transform,
                                           const struct topic *input, struct arena *arena);

/* Of one transform, since this node first ran it. */
struct transform_readings {
    uint64_t read_bytes;
    uint64_t written_bytes;
    uint64_t failures;     /* of any kind */
    uint64_t guest_errors; /* among those */
    uint64_t dropped_lines;
    struct latencies batches;
    /* As they are now. */
    uint64_t lag;
    uint64_t states[PROCESSOR_STATE_COUNT];
    uint64_t memory_size;
};

/* Adds this shard's to `sum`. */
void transforms_add_readings(const struct transforms *transforms, struct uuid id,
                             struct transform_readings *sum);
