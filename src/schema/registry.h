/* The schema registry. Every node follows SCHEMAS_TOPIC on shard 0 and answers from what it has
 * read. A change is appended only if the log still ends where its node had read to, so two nodes
 * never decide from the same state. */
#pragma once

#include "src/cluster/cluster.h"
#include "src/schema/records.h"

enum {
    SCHEMA_TEXT_MAX = 900 << 10,
    REFERENCE_DEPTH_MAX = 32,
    /* Of all that a schema refers to, directly or not. */
    REFERENCES_MAX = 500,
    REFERENCED_TEXT_MAX = 4 << 20,
};

/* Confluent's codes. The first three digits are the HTTP status. */
enum registry_error {
    REGISTRY_INCOMPATIBLE = 409,
    REGISTRY_FORBIDDEN = 40301,
    REGISTRY_NO_SUBJECT = 40401,
    REGISTRY_NO_VERSION = 40402,
    REGISTRY_NO_SCHEMA = 40403,
    REGISTRY_SUBJECT_DELETED = 40404,
    REGISTRY_SUBJECT_NOT_DELETED = 40405,
    REGISTRY_VERSION_DELETED = 40406,
    REGISTRY_VERSION_NOT_DELETED = 40407,
    REGISTRY_NO_CONFIG = 40408,
    REGISTRY_NO_MODE = 40409,
    REGISTRY_BAD_SCHEMA = 42201,
    REGISTRY_BAD_VERSION = 42202,
    REGISTRY_BAD_CONFIG = 42203,
    REGISTRY_BAD_MODE = 42204,
    REGISTRY_NOT_PERMITTED = 42205,
    REGISTRY_REFERENCED = 42206,
    REGISTRY_BAD_SUBJECT = 42208,
    REGISTRY_SCHEMA_TOO_LARGE = 42209,
    REGISTRY_CONTEXT_NOT_EMPTY = 42211,
    REGISTRY_STORE_FAILED = 50001,
    REGISTRY_TIMED_OUT = 50002,
};

struct registry;

/* On every shard, before the cluster starts. `shards` has a place for each shard's. */
struct registry *registry_create(struct cluster *cluster, struct registry *const *shards);
/* On shard 0, once the node has joined: reads the topic, if there is one. */
void registry_start(struct registry *registry);
/* After cluster_stop and cluster_drain. */
void registry_stop(struct fiber *fiber, struct registry *registry);
/* No errand is left on any shard. */
void registry_destroy(struct registry *registry);
/* For an errand that another shard sends there. */
struct registry *registry_of_first_shard(const struct registry *registry);
/* On shard 0: whether it has read the topic to its end once, or found none. */
bool registry_is_loaded(const struct registry *registry);

/* One request to the registry, on shard 0. What gives false has set `error` and `message`. */
struct registry_errand {
    struct fiber *fiber;
    struct registry *registry;
    struct arena *arena;
    int error; /* an enum registry_error, or a server's own */
    struct slice message;

    /* The rest is this package's. */
    struct effort effort;
    bool holds_shelf;
};

struct registry_errand registry_errand_make(struct fiber *fiber, struct registry *registry,
                                            struct arena *arena);
/* Lets go of the shelf. */
void registry_errand_end(struct registry_errand *errand);
PRINTF_LIKE(3) bool errand_fail(struct registry_errand *errand, int error, const char *format, ...);

/* Waits until the shelf has every change that was answered before this call, by any node. From then
 * until the errand ends, the shelf stays as it is. NULL on failure. */
const struct schema_shelf *registry_read(struct registry_errand *errand);
/* For a look-up by id, which must be quick and should outlast the topic's leader. It lasts until
 * the next wait, and may lack what is new. With a leader, it has nothing whose removal was
 * answered. */
const struct schema_shelf *registry_glance(struct registry_errand *errand);

/* Adds to `changes` what should be written, or nothing. It may wait, and runs again if another node
 * wrote first. */
typedef bool registry_decision(struct registry_errand *errand, const struct schema_shelf *shelf,
                               struct changes *changes, void *context);
MUST_USE bool registry_change(struct registry_errand *errand, registry_decision *decide,
                              void *context);
/* After a change that removed a schema for good: waits until no node's glance can show it. */
void registry_outwait_glances(struct registry_errand *errand);
