/* The part of wasmtime's C API that weir uses, as version 48 has it. It is declared here since the
 * library is loaded only when transforms are on, and a build should not need it. */
#pragma once

#include "src/base/error.h"

#define WASMTIME_VERSION "48"

struct wt_caller;
struct wt_config;
struct wt_context;
struct wt_engine;
struct wt_error;
struct wt_function_type;
struct wt_future;
struct wt_linked;
struct wt_linker;
struct wt_module;
struct wt_store;
struct wt_trap;
struct wt_value_type;

enum {
    WT_I32 = 0,
    WT_I64 = 1,
};

/* Both a vector of bytes and one of types. */
struct wt_vector {
    size_t size;
    void *data;
};

/* An instance, a function or a memory, of which only the size matters here. */
struct wt_handle {
    uint64_t words[3];
};

struct wt_export {
    uint8_t kind;
    struct wt_handle handle;
};

struct wt_value {
    uint8_t kind;
    union {
        int32_t i32;
        uint64_t words[3];
    } of;
};

union wt_raw_value {
    int32_t i32;
    uint64_t words[2];
};

struct wt_continuation {
    bool (*is_done)(void *context);
    void *context;
    void (*finalize)(void *context);
};

typedef struct wt_trap *wt_plain_callback(void *context, struct wt_caller *caller,
                                          union wt_raw_value *values, size_t count);
typedef void wt_async_callback(void *context, struct wt_caller *caller,
                               const struct wt_value *arguments, size_t argument_count,
                               struct wt_value *results, size_t result_count, struct wt_trap **trap,
                               struct wt_continuation *continuation);

/* Result, name and parameters. */
#define WASMTIME_FUNCTIONS(X)                                                                      \
    X(struct wt_config *, wasm_config_new, void)                                                   \
    X(void, wasmtime_config_consume_fuel_set, struct wt_config *, bool)                            \
    X(void, wasmtime_config_gc_support_set, struct wt_config *, bool)                              \
    X(void, wasmtime_config_memory_init_cow_set, struct wt_config *, bool)                         \
    X(void, wasmtime_config_native_unwind_info_set, struct wt_config *, bool)                      \
    X(void, wasmtime_config_parallel_compilation_set, struct wt_config *, bool)                    \
    X(void, wasmtime_config_wasm_branch_hinting_set, struct wt_config *, bool)                     \
    X(void, wasmtime_config_wasm_exceptions_set, struct wt_config *, bool)                         \
    X(void, wasmtime_config_wasm_function_references_set, struct wt_config *, bool)                \
    X(void, wasmtime_config_wasm_gc_set, struct wt_config *, bool)                                 \
    X(void, wasmtime_config_wasm_threads_set, struct wt_config *, bool)                            \
    X(struct wt_engine *, wasm_engine_new_with_config, struct wt_config *)                         \
    X(struct wt_value_type *, wasm_valtype_new, uint8_t)                                           \
    X(void, wasm_valtype_vec_new, struct wt_vector *, size_t, struct wt_value_type *const *)       \
    X(struct wt_function_type *, wasm_functype_new, struct wt_vector *, struct wt_vector *)        \
    X(void, wasm_functype_delete, struct wt_function_type *)                                       \
    X(void, wasm_byte_vec_delete, struct wt_vector *)                                              \
    X(struct wt_linker *, wasmtime_linker_new, struct wt_engine *)                                 \
    X(struct wt_error *, wasmtime_linker_define_func_unchecked, struct wt_linker *, const char *,  \
      size_t, const char *, size_t, const struct wt_function_type *, wt_plain_callback *, void *,  \
      void (*)(void *))                                                                            \
    X(struct wt_error *, wasmtime_linker_define_async_func, struct wt_linker *, const char *,      \
      size_t, const char *, size_t, const struct wt_function_type *, wt_async_callback *, void *,  \
      void (*)(void *))                                                                            \
    X(struct wt_error *, wasmtime_linker_instantiate_pre, const struct wt_linker *,                \
      const struct wt_module *, struct wt_linked **)                                               \
    X(struct wt_error *, wasmtime_module_new, struct wt_engine *, const uint8_t *, size_t,         \
      struct wt_module **)                                                                         \
    X(struct wt_error *, wasmtime_module_serialize, struct wt_module *, struct wt_vector *)        \
    X(struct wt_error *, wasmtime_module_deserialize, struct wt_engine *, const uint8_t *, size_t, \
      struct wt_module **)                                                                         \
    X(void, wasmtime_module_delete, struct wt_module *)                                            \
    X(void, wasmtime_instance_pre_delete, struct wt_linked *)                                      \
    X(struct wt_future *, wasmtime_instance_pre_instantiate_async, const struct wt_linked *,       \
      struct wt_context *, struct wt_handle *, struct wt_trap **, struct wt_error **)              \
    X(bool, wasmtime_instance_export_get, struct wt_context *, const struct wt_handle *,           \
      const char *, size_t, struct wt_export *)                                                    \
    X(struct wt_store *, wasmtime_store_new, struct wt_engine *, void *, void (*)(void *))         \
    X(struct wt_context *, wasmtime_store_context, struct wt_store *)                              \
    X(void, wasmtime_store_limiter, struct wt_store *, int64_t, int64_t, int64_t, int64_t,         \
      int64_t)                                                                                     \
    X(void, wasmtime_store_delete, struct wt_store *)                                              \
    X(void *, wasmtime_context_get_data, const struct wt_context *)                                \
    X(struct wt_error *, wasmtime_context_set_fuel, struct wt_context *, uint64_t)                 \
    X(struct wt_error *, wasmtime_context_fuel_async_yield_interval, struct wt_context *,          \
      uint64_t)                                                                                    \
    X(struct wt_future *, wasmtime_func_call_async, struct wt_context *, const struct wt_handle *, \
      const struct wt_value *, size_t, struct wt_value *, size_t, struct wt_trap **,               \
      struct wt_error **)                                                                          \
    X(bool, wasmtime_call_future_poll, struct wt_future *)                                         \
    X(void, wasmtime_call_future_delete, struct wt_future *)                                       \
    X(struct wt_context *, wasmtime_caller_context, struct wt_caller *)                            \
    X(bool, wasmtime_caller_export_get, struct wt_caller *, const char *, size_t,                  \
      struct wt_export *)                                                                          \
    X(uint8_t *, wasmtime_memory_data, struct wt_context *, const struct wt_handle *)              \
    X(size_t, wasmtime_memory_data_size, const struct wt_context *, const struct wt_handle *)      \
    X(struct wt_trap *, wasmtime_trap_new, const char *, size_t)                                   \
    X(void, wasm_trap_message, const struct wt_trap *, struct wt_vector *)                         \
    X(void, wasm_trap_delete, struct wt_trap *)                                                    \
    X(void, wasmtime_error_message, const struct wt_error *, struct wt_vector *)                   \
    X(void, wasmtime_error_delete, struct wt_error *)

struct wasmtime_library {
// NOLINTNEXTLINE(bugprone-macro-parentheses): it forms a declaration
#define WASMTIME_MEMBER(result, name, ...) result (*name)(__VA_ARGS__);
    WASMTIME_FUNCTIONS(WASMTIME_MEMBER)
};

/* `path` is NULL for the usual places. The error says what to install. */
MUST_USE enum status wasmtime_load(const char *path, struct wasmtime_library *library,
                                   struct error *error);
/* The file that it was loaded from. */
MUST_USE enum status wasmtime_open_file(const struct wasmtime_library *library, int *handle,
                                        struct error *error);
/* Code runs only on an engine with the settings of the one that compiled it. */
struct wt_engine *wasmtime_create_engine(const struct wasmtime_library *library);
/* Frees the message, which has several lines and ends with the deepest cause. */
void wasmtime_explain(const struct wasmtime_library *library, struct wt_vector *message,
                      struct error *error);
/* STATUS_OK for NULL, and else STATUS_INVALID. It frees the failure. */
MUST_USE enum status wasmtime_take_error(const struct wasmtime_library *library,
                                         struct wt_error *failure, struct error *error);
