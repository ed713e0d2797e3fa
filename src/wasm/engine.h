/* What weir needs of a Wasm runtime. The daemon has wasmtime, and the simulator scripts. */
#pragma once

#include <stdatomic.h>

#include "src/wasm/guest.h"

/* Compiled code. It never changes, and any threads may share it. An engine's own begins with it. */
struct wasm_module {
    uint64_t initial_memory;
    bool uses_schemas; /* it imports a call to the registry */
    bool registers_schemas;
};

struct compile_limits {
    int64_t memory_size;
    int64_t seconds;                 /* of a core */
    const atomic_bool *is_cancelled; /* any thread may set it */
};

/* A guest at work, for one thread. */
struct wasm_instance;

struct wasm_engine {
    /* These two are slow, and use no allocator: they are for an IO_JOB, one at a time. */
    /* Does nothing once it has succeeded. `library` is NULL for the usual places. The error says
     * what to install. */
    enum status (*open)(const char *library, struct error *error);
    /* After `open`. STATUS_INVALID also for what is no transform, or exceeds the limits. */
    enum status (*compile)(struct slice bytes, const struct compile_limits *limits,
                           struct wasm_module **module, struct error *error);
    /* It has no instance left. */
    void (*module_destroy)(struct wasm_module *module);

    /* Runs nothing yet. The module and the guest outlive the instance. */
    struct wasm_instance *(*instance_create)(struct wasm_module *module, struct guest *guest,
                                             size_t memory_limit);
    /* Goes on until a call waits, as the guest's `need` then tells, or for well under a
     * millisecond. False once it has ended for good, with the cause in the guest's `failure`. */
    bool (*run)(struct wasm_instance *instance);
    size_t (*memory_size)(const struct wasm_instance *instance);
    void (*instance_destroy)(struct wasm_instance *instance);
};
