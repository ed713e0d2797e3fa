/* The clients of a run. Each is a fiber on a client machine, which is never crashed. */
#pragma once

#include "sim/checkers/model.h"
#include "sim/machine/machine.h"

enum {
    NODES_MAX = 8,
    CLIENT_MACHINE_COUNT = 2,
    KAFKA_PORT = 9092,
};

/* One of the values, each as likely as the next. */
#define PICK(random, ...)                                                                          \
    ({                                                                                             \
        const int64_t choices[] = {__VA_ARGS__};                                                   \
        choices[random_below(random, ARRAY_COUNT(choices))];                                       \
    })

struct workload_kind {
    const char *name;
    const char *description;
    bool has_records;
    bool has_retention;
    bool has_groups;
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
    OPERATION_COUNT,
};

extern const char *const operation_names[OPERATION_COUNT];

struct workload {
    /* Whoever runs it sets these first. */
    const struct workload_kind *kind;
    struct model *model;
    const char *bootstrap_hosts[NODES_MAX];
    size_t node_count;
    int64_t duration; /* that the clients spread their work over */
    /* Told as a client hears that something is durable: a good moment for a crash. */
    void (*promised)(void *context);
    void *context;

    /* Once the faults have ended, each client must succeed again, and then ends. */
    bool is_healed;
    bool disk_was_short;

    struct sim_machine *machines[CLIENT_MACHINE_COUNT];
    uint64_t operations[OPERATION_COUNT]; /* that were acknowledged */
    struct list clients;
    size_t client_count; /* ever started */
    size_t writer_count; /* of those running, the ones that consumers must outlast */
    bool has_topics;
    bool uses_zstd;
    int64_t large_bytes_left;
    int64_t next_unique;
};

void workload_start(struct workload *workload);
/* Starts fresh clients, which read back all that the model knows of. */
void workload_read_back(struct workload *workload);
/* What one of the clients that still run is doing; NULL when all have ended. */
const char *workload_unfinished(const struct workload *workload);
