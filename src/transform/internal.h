/* A runner is one transform on one shard, with one instance of its guest. It has a processor for
 * each input partition that the shard leads. A processor works in rounds: it reads, takes its turn
 * with the guest, and delivers what that wrote. Only a round has a fiber. */
#pragma once

#include "src/client/relay.h"
#include "src/record/builder.h"
#include "src/transform/transform.h"
#include "src/wasm/engine.h"

#define TRANSFORM_CALLER                                                                           \
    (&(const struct relay_caller){RELAY_OF_BROKER, .client_id = SLICE_LITERAL("weir-transform")})

enum {
    WORKERS_PER_RUNNER = 16
};

/* A module that is ready to run. Any shard may hold a reference. */
struct compiled {
    atomic_uint references;
    const struct wasm_engine *engine;
    struct wasm_module *module; /* NULL in the library's note of one that was refused */
    /* The rest is shard 0's. */
    struct error refusal;
    struct compile_limits limits; /* that it was refused under */
    struct uuid id;
    bool is_being_deployed;
    struct link link;
};

struct transforms {
    struct cluster *cluster;
    struct shard *shard;
    struct registry *const *registries;
    struct transforms *const *shards;
    struct cluster_observer observer;
    struct leader_service appends;
    struct leader_service barriers;
    struct leader_service statuses;
    struct fiber_scope scope;
    atomic_bool is_finishing; /* the worker that compiles reads it too */

    struct list runners;
    uint64_t reserved_memory; /* by their instances */

    struct batch_builder lines;
    bool is_writing_lines;
    struct condition finishing;

    bool leads_modules;
    bool is_sweeping;
    bool is_sweep_due;

    /* On shard 0. */
    struct list library;
    struct semaphore compiling;
    struct semaphore deploying;
    bool was_enabled;
};

struct instance {
    const struct transform *transform;
    struct compiled *compiled;
    struct writer environment;
    size_t memory_limit;
    struct guest guest;
    struct wasm_instance *running;
};

struct runner {
    struct transforms *transforms;
    const struct transform *transform; /* the newest; it holds a reference */
    bool is_retired;
    VECTOR(struct processor *) processors; /* by partition, with NULL where it has none */
    size_t processor_count;                /* the retired too */
    size_t failing_count;
    struct list ready;
    size_t worker_count;
    struct instance *instance; /* NULL for none. It needs a batch, unless the turn is taken. */
    struct semaphore turn;
    /* What its rounds hold: batches that wait for the guest, and output that waits for delivery. */
    size_t unfed_size;
    size_t undelivered_size;
    size_t last_read_size;
    struct condition freed;
    struct transform_readings readings;
    struct link link;
};

/* Where one of a processor's outputs goes, for as long as its producer's id and epoch last. */
struct lane {
    bool is_chosen;
    int32_t index;
    int32_t sequence;
};

struct transform_producer {
    int64_t id; /* -1 for none */
    int16_t epoch;
    bool has_transaction;
    uint64_t revision; /* of the transform whose outputs the lanes are */
    struct lane lanes[TRANSFORM_OUTPUTS_MAX];
};

struct processor {
    struct runner *runner;
    int32_t index;
    uint64_t group;
    bool is_retired;
    bool is_working;
    bool has_run; /* a round, since its transform last changed */
    bool is_due;  /* for a round, even with nothing to read */
    struct link ready;
    struct partition_watcher watcher;
    struct timer timer;

    /* All before it has been delivered. It is -1 until the progress is loaded. */
    int64_t offset;
    int64_t saved_offset;
    int64_t next_save;
    int64_t careful_offset; /* below it a round takes one batch, to get close to a refused one */
    struct transform_producer producer;

    struct slice failure; /* null while all is well */
    int64_t restart_delay;
    int64_t restart_time;
};

/* A step of it that gives STATUS_CANCELLED was no longer wanted. Any other failure sets `error`. */
struct round {
    struct fiber *fiber;
    struct processor *processor;
    struct cluster *cluster;
    const struct transform *transform; /* as the round began */
    struct guest_output output;
    /* Output of a batch that the guest has not finished has been delivered. */
    bool has_spilled;
    bool is_refused; /* by an output, for what the records are */
    bool is_blamed;  /* the guest has failed */
    bool has_waited_for_room;
    int64_t guest_time;
    size_t unsaved_size; /* of what it has written beyond its progress, and a retry would repeat */
    struct error error;
};

struct retry {
    int64_t deadline;
    int64_t delay;
};

/* service.c */
bool transforms_are_on(const struct transforms *transforms);
/* Frees what it no longer needs, which may be the runner itself. */
void runner_settle(struct runner *runner);
struct retry retry_make(const struct shard *shard, int64_t patience);
/* Whether to try again after that outcome. It has then waited a moment. */
bool retry_after(struct fiber *fiber, struct retry *retry, enum kafka_error outcome);

/* processor.c */
struct processor *processor_create(struct runner *runner, const struct partition *partition);
/* Its transform has changed, so an error may be over. */
void processor_restart(struct processor *processor);
/* It frees itself later, and then settles its runner. */
void processor_retire(struct processor *processor);
/* NULL unless it leads, and serves. */
struct partition *processor_partition(const struct processor *processor);
/* Where the records end that are committed, both by Raft and by their transactions. */
int64_t readable_end(const struct partition *partition);
/* The same as retry_after, while the processor is wanted. */
bool round_retries(const struct round *round, struct fiber *fiber, struct retry *retry,
                   enum kafka_error outcome);

/* round.c */
/* Moves the processor's offset past what it has delivered, even when it fails. */
MUST_USE enum status round_run(struct round *round);
/* Of the shard's memory: what a runner may have read, and again what it may have yet to deliver. */
size_t runner_share(const struct runner *runner);

/* instance.c. The first two need the runner's turn, and leave it no instance when they fail. */
MUST_USE enum status instance_prepare(struct round *round);
/* Runs the guest until it has finished the batch. */
MUST_USE enum status instance_feed(struct round *round, const struct guest_batch *batch);
void instance_drop(struct runner *runner);

/* delivery.c */
/* Writes the round's output, and empties it. */
MUST_USE enum status delivery_flush(struct round *round);
/* Of a payload that is worth an attempt. */
size_t delivery_record_max_size(const struct round *round);

/* backoff.c: how long a processor rests after that failed round. */
int64_t backoff_delay(const struct round *round);

/* progress.c */
int64_t progress_start(const struct image *image, const struct transform *transform, int32_t index);
/* Null unless it runs exactly once. */
struct slice transactional_id_of(const struct round *round, struct arena *arena);
MUST_USE enum status progress_load(struct round *round);
/* All before `offset` has been delivered. */
MUST_USE enum status progress_advance(struct round *round, int64_t offset);
/* Tries once to save the progress of a processor that runs at least once. */
void progress_save(struct round *round);
/* After a failure to deliver or to advance: the next round starts with a new producer. */
void progress_abandon(struct round *round);
void progress_serve_barrier(struct leader_service *service, struct partition *partition,
                            struct leader_request *request);

/* appending.c: to the first partition of MODULES_TOPIC or TRANSFORM_LOGS_TOPIC. It tries once. */
MUST_USE enum kafka_error append_own(struct fiber *fiber, struct cluster *cluster,
                                     struct slice topic, struct slice batch, int64_t *offset);
void appending_serve(struct leader_service *service, struct partition *partition,
                     struct leader_request *request);

/* modules.c */
/* Tries once, under a new id. */
MUST_USE enum kafka_error module_store(struct fiber *fiber, struct cluster *cluster,
                                       struct slice bytes, struct stored_module *stored);
MUST_USE enum status module_fetch(struct fiber *fiber, struct cluster *cluster,
                                  const struct stored_module *stored, struct writer *bytes,
                                  struct error *error);
/* Has unused modules removed, if this shard leads their topic. */
void modules_sweep(struct transforms *transforms);

/* library.c. Each `compiled` comes with a reference. */
/* On any shard. */
MUST_USE enum status library_obtain(struct fiber *fiber, struct transforms *transforms,
                                    const struct stored_module *stored, struct compiled **compiled,
                                    struct error *error);
/* Accepts NULL. */
void compiled_release(struct compiled *compiled);
/* The rest is for shard 0. The library keeps this one while it `is_being_deployed`. */
MUST_USE enum status library_compile(struct fiber *fiber, struct transforms *transforms,
                                     struct slice bytes, struct compiled **compiled,
                                     struct error *error);
/* Forgets the modules that the image does not use. */
void library_prune(struct transforms *transforms);
/* Loads the runtime, and warns if it is missing. The argument is the `struct transforms`. */
void library_warm_up(struct fiber *fiber, void *argument);

/* logs.c */
/* Drops the line when too many are waiting. */
void logs_add(struct runner *runner, bool is_warning, struct slice line);
/* To the broker's log too, where the transform's name begins the sentence. */
void logs_warn(struct runner *runner, struct slice line);

/* schemas.c: fails only where the registry cannot answer now. */
MUST_USE enum status schemas_answer(struct fiber *fiber, const struct transforms *transforms,
                                    struct schema_query *query, struct error *error);

/* status.c */
void processors_serve_status(struct leader_service *service, struct partition *partition,
                             struct leader_request *request);
