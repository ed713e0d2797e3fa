/* The properties of data transforms. */
#include "src/config/table.h"

const struct property transform_properties[PROPERTY_COUNT] = {
    [PROPERTY_EMERGENCY_DISABLE_DATA_TRANSFORMS] =
        {
            NODE("emergency_disable_data_transforms", TYPE_BOOLEAN),
            .help = "This node loads no Wasm runtime, and runs no transform.",
        },
    [PROPERTY_WEIR_WASM_LIBRARY] =
        {
            NODE("weir_wasm_library", TYPE_STRING),
            .when_unset = "[the usual places](transforms.md#the-runtime)",
            PATH,
            .help = "The file of wasmtime's C library.",
        },
    [PROPERTY_DATA_TRANSFORMS_ENABLED] =
        {
            CLUSTER("data_transforms_enabled", TYPE_BOOLEAN),
            .help = "[Transforms](transforms.md) can be deployed, and run.",
        },
    [PROPERTY_DATA_TRANSFORMS_BINARY_MAX_SIZE] =
        {
            CLUSTER("data_transforms_binary_max_size", TYPE_SIZE),
            DEFAULT(32 * MIB),
            RANGE(KIB, WASM_MODULE_SIZE_MAX),
            .help = "The largest module that can be deployed.",
        },
    [PROPERTY_DATA_TRANSFORMS_PER_FUNCTION_MEMORY_LIMIT] =
        {
            CLUSTER("data_transforms_per_function_memory_limit", TYPE_SIZE),
            DEFAULT(64 * MIB),
            RANGE(64 * KIB, 4 * GIB),
            .help = "What a transform's memory may grow to, on each core that runs it.",
        },
    [PROPERTY_DATA_TRANSFORMS_PER_CORE_MEMORY_RESERVATION] =
        {
            CLUSTER("data_transforms_per_core_memory_reservation", TYPE_SIZE),
            DEFAULT(640 * MIB),
            RANGE(64 * KIB, 1024 * GIB),
            .help = "The sum of those limits, which bounds the number of transforms. It comes on "
                    "top of `--memory`, as it is used.",
        },
    [PROPERTY_DATA_TRANSFORMS_RUNTIME_LIMIT_MS] =
        {
            CLUSTER("data_transforms_runtime_limit_ms", TYPE_INTEGER),
            DEFAULT(3000),
            RANGE(1, HOUR_MS),
            .help = "How long a transform may compute to start, and for each record.",
        },
    [PROPERTY_DATA_TRANSFORMS_COMMIT_INTERVAL_MS] =
        {
            CLUSTER("data_transforms_commit_interval_ms", TYPE_INTEGER),
            DEFAULT(3000),
            RANGE(1, HOUR_MS),
            .help = "How often progress is saved, and so about how much a crash repeats.",
        },
    [PROPERTY_DATA_TRANSFORMS_LOGGING_LINE_MAX_BYTES] =
        {
            CLUSTER("data_transforms_logging_line_max_bytes", TYPE_SIZE),
            DEFAULT(KIB),
            RANGE(1, 16 * KIB),
            .help = "A longer line of a transform's output is cut.",
        },
    [PROPERTY_DATA_TRANSFORMS_LOGGING_FLUSH_INTERVAL_MS] =
        {
            CLUSTER("data_transforms_logging_flush_interval_ms", TYPE_INTEGER),
            DEFAULT(500),
            RANGE(1, HOUR_MS),
            .help = "How long such lines gather before they are written.",
        },
    [PROPERTY_WEIR_WASM_COMPILE_MEMORY_LIMIT] =
        {
            CLUSTER("weir_wasm_compile_memory_limit", TYPE_SIZE),
            DEFAULT(GIB),
            RANGE(16 * MIB, 1024 * GIB),
            .help = "What the process that compiles a module may take, on top of `--memory`.",
        },
    [PROPERTY_WEIR_WASM_COMPILE_TIME_LIMIT_SEC] =
        {
            CLUSTER("weir_wasm_compile_time_limit_sec", TYPE_INTEGER),
            DEFAULT(300),
            RANGE(1, 3600),
            .help = "How much of a core's time it may take.",
        },
};
