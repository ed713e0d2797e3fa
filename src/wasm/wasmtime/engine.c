/* A guest runs on a stack of wasmtime's, inside a future that `run` polls. Host functions run on
 * that stack too, and never switch fibers: one that waits leaves the future pending.
 *
 * wasmtime catches its guests' faults with signal handlers, which pass all others on to ours. */
#include "src/wasm/wasmtime/engine.h"

#include <stdlib.h>

#include "src/base/check.h"
#include "src/config/text.h"
#include "src/wasm/outline.h"
#include "src/wasm/wasmtime/compiler.h"
#include "src/wasm/wasmtime/library.h"
#include "src/wasm/wasmtime/memory_file.h"

enum {
    /* A unit is about an instruction, or a byte that a bulk instruction moves. */
    FUEL_PER_RUN = 100000,
    TABLE_SIZE_MAX = 1 << 18,
};

struct module {
    struct wasm_module outline;
    struct wt_linked *linked;
};

struct wasm_instance {
    struct wt_store *store;
    struct wt_future *future; /* of its instantiation, and then of _start */
    struct wt_handle handle;
    struct wt_export start;
    struct wt_export memory;
    bool has_started;
    bool has_memory;
    struct wt_trap *trap;
    struct wt_error *error;

    /* The host call in progress. */
    struct guest_call call;
    const struct host_function *function;
    struct wt_value *result;
    struct wt_trap **call_trap;
};

static struct wasmtime_library library;
static int library_handle;
static struct wt_engine *engine;
static struct wt_linker *linker;

static struct wasm_instance *begin_call(struct wt_caller *caller)
{
    struct wt_context *context = library.wasmtime_caller_context(caller);
    struct wasm_instance *instance = library.wasmtime_context_get_data(context);
    if (!instance->has_memory)
        instance->has_memory = library.wasmtime_caller_export_get(
            caller, "memory", strlen("memory"), &instance->memory);
    if (instance->has_memory) {
        instance->call.memory = library.wasmtime_memory_data(context, &instance->memory.handle);
        instance->call.memory_size =
            library.wasmtime_memory_data_size(context, &instance->memory.handle);
    }
    return instance;
}

static struct wt_trap *make_trap(void)
{
    return library.wasmtime_trap_new("refused", strlen("refused"));
}

static struct wt_trap *serve_briefly(void *function, struct wt_caller *caller,
                                     union wt_raw_value *values, size_t count)
{
    struct guest_call *call = &begin_call(caller)->call;
    for (size_t number = 0; number < count; number++)
        call->arguments[number] = (uint32_t)values[number].i32;
    if (host_function_call(function, call) != CALL_RETURNS)
        return make_trap();
    if (count > 0)
        values[0].i32 = call->result;
    return NULL;
}

static bool try_call(void *context)
{
    struct wasm_instance *instance = context;
    const enum call_outcome outcome = host_function_call(instance->function, &instance->call);
    if (outcome == CALL_FAILS)
        *instance->call_trap = make_trap();
    if (outcome == CALL_RETURNS && instance->result != NULL)
        *instance->result = (struct wt_value){WT_I32, {instance->call.result}};
    return outcome != CALL_WAITS;
}

static void serve(void *function, struct wt_caller *caller, const struct wt_value *arguments,
                  size_t argument_count, struct wt_value *results, size_t result_count,
                  struct wt_trap **trap, struct wt_continuation *continuation)
{
    struct wasm_instance *instance = begin_call(caller);
    for (size_t number = 0; number < argument_count; number++)
        instance->call.arguments[number] = (uint32_t)arguments[number].of.i32;
    instance->function = function;
    instance->result = result_count > 0 ? results : NULL;
    instance->call_trap = trap;
    *continuation = (struct wt_continuation){try_call, instance};
}

static struct wt_vector make_types(struct slice letters)
{
    struct wt_value_type *types[GUEST_ARGUMENTS_MAX];
    for (size_t number = 0; number < letters.size; number++)
        types[number] = library.wasm_valtype_new(letters.data[number] == 'I' ? WT_I64 : WT_I32);
    struct wt_vector vector;
    library.wasm_valtype_vec_new(&vector, letters.size, types);
    return vector;
}

static void define(const char *module, const struct host_function *function)
{
    struct slice signature = slice_from_string(function->signature);
    struct wt_vector parameters = make_types(text_split(&signature, ':'));
    struct wt_vector results = make_types(signature);
    struct wt_function_type *type = library.wasm_functype_new(&parameters, &results);
    const char *name = function->name;
    CHECK((function->is_brief
               ? library.wasmtime_linker_define_func_unchecked(linker, module, strlen(module), name,
                                                               strlen(name), type, serve_briefly,
                                                               (void *)function, NULL)
               : library.wasmtime_linker_define_async_func(linker, module, strlen(module), name,
                                                           strlen(name), type, serve,
                                                           (void *)function, NULL)) == NULL);
    library.wasm_functype_delete(type);
}

static enum status open_engine(const char *path, struct error *error)
{
    if (engine != NULL)
        return STATUS_OK;
    TRY(wasmtime_load(path, &library, error));
    TRY(wasmtime_open_file(&library, &library_handle, error));
    engine = wasmtime_create_engine(&library);
    linker = library.wasmtime_linker_new(engine);
    for (const struct host_module *const *module = host_modules; *module != NULL; module++)
        VECTOR_FOR_EACH (function, *module)
            define((*module)->name, function);
    return STATUS_OK;
}

static enum status translate(struct slice bytes, const struct compile_limits *limits,
                             struct wt_module **code, struct error *error)
{
    AUTO(memory_file_unmap) struct slice serialized = SLICE_NULL;
    TRY(compiler_run(library_handle, bytes, limits, &serialized, error));
    struct wt_error *failure =
        library.wasmtime_module_deserialize(engine, serialized.data, serialized.size, code);
    if (wasmtime_take_error(&library, failure, error) == STATUS_OK)
        return STATUS_OK;
    error_prefix(error, "cannot load the compiled code");
    return STATUS_IO;
}

static enum status compile(struct slice bytes, const struct compile_limits *limits,
                           struct wasm_module **compiled, struct error *error)
{
    struct module module = {0};
    struct wt_module *code = NULL;
    TRY(module_read_outline(bytes, &module.outline, error));
    TRY(translate(bytes, limits, &code, error));
    struct wt_error *failure =
        library.wasmtime_linker_instantiate_pre(linker, code, &module.linked);
    library.wasmtime_module_delete(code);
    TRY(wasmtime_take_error(&library, failure, error));
    struct module *kept = malloc(sizeof *kept);
    CHECK(kept != NULL);
    *kept = module;
    *compiled = &kept->outline;
    return STATUS_OK;
}

static void module_destroy(struct wasm_module *outline)
{
    struct module *module = CONTAINER_OF(outline, struct module, outline);
    library.wasmtime_instance_pre_delete(module->linked);
    free(module);
}

static struct wasm_instance *instance_create(struct wasm_module *module, struct guest *guest,
                                             size_t memory_limit)
{
    struct wasm_instance *instance = NEW(struct wasm_instance);
    instance->call.guest = guest;
    instance->store = library.wasmtime_store_new(engine, instance, NULL);
    library.wasmtime_store_limiter(instance->store, (int64_t)memory_limit, TABLE_SIZE_MAX, 1, 1, 1);
    struct wt_context *context = library.wasmtime_store_context(instance->store);
    CHECK(library.wasmtime_context_set_fuel(context, UINT64_MAX) == NULL);
    CHECK(library.wasmtime_context_fuel_async_yield_interval(context, FUEL_PER_RUN) == NULL);
    instance->future = library.wasmtime_instance_pre_instantiate_async(
        CONTAINER_OF(module, struct module, outline)->linked, context, &instance->handle,
        &instance->trap, &instance->error);
    return instance;
}

static void start(struct wasm_instance *instance)
{
    struct wt_context *context = library.wasmtime_store_context(instance->store);
    CHECK(library.wasmtime_instance_export_get(context, &instance->handle, "_start",
                                               strlen("_start"), &instance->start));
    instance->has_started = true;
    instance->future = library.wasmtime_func_call_async(context, &instance->start.handle, NULL, 0,
                                                        NULL, 0, &instance->trap, &instance->error);
}

static void note_end(struct wasm_instance *instance)
{
    struct error cause = {"it returned from _start, which a transform never does"};
    if (instance->trap != NULL) {
        struct wt_vector message;
        library.wasm_trap_message(instance->trap, &message);
        library.wasm_trap_delete(instance->trap);
        wasmtime_explain(&library, &message, &cause);
    }
    (void)wasmtime_take_error(&library, instance->error, &cause);
    /* A host function that ended it has said why. */
    if (instance->call.guest->failure.message[0] == '\0')
        instance->call.guest->failure = cause;
}

static bool run(struct wasm_instance *instance)
{
    instance->call.guest->need = NEEDS_TURN;
    if (!library.wasmtime_call_future_poll(instance->future))
        return true;
    library.wasmtime_call_future_delete(instance->future);
    instance->future = NULL;
    if (instance->has_started || instance->trap != NULL || instance->error != NULL)
        note_end(instance);
    else
        start(instance);
    return instance->future != NULL;
}

/* A pending future has the store to itself, so this is as the last call saw it. */
static size_t memory_size(const struct wasm_instance *instance)
{
    if (instance->future != NULL || !instance->has_memory)
        return instance->call.memory_size;
    return library.wasmtime_memory_data_size(library.wasmtime_store_context(instance->store),
                                             &instance->memory.handle);
}

static void instance_destroy(struct wasm_instance *instance)
{
    if (instance->future != NULL)
        library.wasmtime_call_future_delete(instance->future);
    library.wasmtime_store_delete(instance->store);
    memory_free(instance);
}

const struct wasm_engine wasmtime_engine = {
    open_engine, compile, module_destroy, instance_create, run, memory_size, instance_destroy,
};
