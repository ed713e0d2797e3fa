/* Shard 0 compiles each module once for the node, on a worker thread. It does one at a time, which
 * leaves the other workers to logins and look-ups, and bounds the memory of compiling. */
#include "src/transform/internal.h"

struct compilation {
    struct io_operation operation;
    const struct wasm_engine *engine;
    const char *library;
    struct slice bytes; /* null only to load the runtime */
    struct compile_limits limits;
    struct wasm_module *module;
    struct error *error;
    struct semaphore ended;
};

struct request {
    struct transforms *transforms;
    const struct stored_module *stored;
    struct compiled *compiled;
    enum status status;
    struct error *error;
};

void compiled_release(struct compiled *compiled)
{
    if (compiled == NULL || atomic_fetch_sub(&compiled->references, 1) > 1)
        return;
    if (compiled->module != NULL)
        compiled->engine->module_destroy(compiled->module);
    memory_free(compiled);
}

static int64_t compile_on_worker(struct io_operation *operation)
{
    struct compilation *job = CONTAINER_OF(operation, struct compilation, operation);
    TRY(job->engine->open(job->library, job->error));
    return slice_is_null(job->bytes)
               ? STATUS_OK
               : job->engine->compile(job->bytes, &job->limits, &job->module, job->error);
}

static void on_compiled(struct io_operation *operation)
{
    semaphore_release(&CONTAINER_OF(operation, struct compilation, operation)->ended);
}

static struct compile_limits limits_of(const struct transforms *transforms)
{
    const struct config *config = transforms->cluster->image->config;
    return (struct compile_limits){
        config_integer(config, PROPERTY_WEIR_WASM_COMPILE_MEMORY_LIMIT),
        config_integer(config, PROPERTY_WEIR_WASM_COMPILE_TIME_LIMIT_SEC),
        &transforms->is_finishing};
}

/* The caller holds `compiling`. */
static enum status run_job(struct fiber *fiber, struct transforms *transforms, struct slice bytes,
                           struct compiled **compiled, struct error *error)
{
    struct io *io = transforms->shard->io;
    if (io->wasm == NULL || !transforms_are_on(transforms))
        return FAIL(error, STATUS_UNSUPPORTED, "This node runs no transforms");
    struct compilation job = {
        {IO_JOB, on_compiled, .job = compile_on_worker},
        io->wasm,
        config_string(transforms->cluster->node->config, PROPERTY_WEIR_WASM_LIBRARY),
        bytes,
        limits_of(transforms),
        .error = error};
    io_submit(io, &job.operation);
    semaphore_acquire(fiber, &job.ended);
    if (job.module != NULL) {
        *compiled = NEW(struct compiled);
        **compiled = (struct compiled){2, io->wasm, job.module};
        list_push(&transforms->library, &(*compiled)->link);
    }
    return (enum status)job.operation.result;
}

enum status library_compile(struct fiber *fiber, struct transforms *transforms, struct slice bytes,
                            struct compiled **compiled, struct error *error)
{
    semaphore_acquire(fiber, &transforms->compiling);
    const enum status status = run_job(fiber, transforms, bytes, compiled, error);
    semaphore_release(&transforms->compiling);
    if (*compiled != NULL)
        (*compiled)->is_being_deployed = true;
    return status;
}

void library_warm_up(struct fiber *fiber, void *argument)
{
    struct transforms *transforms = argument;
    struct compiled *none = NULL;
    struct error error;
    if (library_compile(fiber, transforms, SLICE_NULL, &none, &error) != STATUS_OK &&
        transforms_are_on(transforms))
        shard_log(transforms->shard, LOG_WARN, "transform", "%s", error.message);
}

/* Or each retry of each partition would use up the limits again, ahead of every deploy. */
static void note_refusal(const struct request *request, struct compile_limits limits)
{
    struct compiled *note = NEW(struct compiled);
    *note = (struct compiled){1, .refusal = *request->error, limits, request->stored->id};
    list_push(&request->transforms->library, &note->link);
}

static bool is_outdated(const struct transforms *transforms, const struct compiled *compiled)
{
    if (compiled->module != NULL)
        return false;
    const struct compile_limits limits = limits_of(transforms);
    return limits.memory_size != compiled->limits.memory_size ||
           limits.seconds != compiled->limits.seconds;
}

static bool find(struct request *request)
{
    LIST_FOR_EACH (compiled, &request->transforms->library, struct compiled, link) {
        if (!uuid_equal(compiled->id, request->stored->id) ||
            is_outdated(request->transforms, compiled))
            continue;
        if (compiled->module == NULL) {
            request->status = FAIL(request->error, STATUS_INVALID, "%s", compiled->refusal.message);
        } else {
            atomic_fetch_add(&compiled->references, 1);
            request->compiled = compiled;
        }
        return true;
    }
    return false;
}

static enum status fetch_and_compile(struct fiber *fiber, struct request *request)
{
    struct transforms *transforms = request->transforms;
    AUTO(writer_free) struct writer bytes = {0};
    /* Without a runtime, there is no use in fetching. */
    TRY(run_job(fiber, transforms, SLICE_NULL, &request->compiled, request->error));
    TRY(module_fetch(fiber, transforms->cluster, request->stored, &bytes, request->error));
    const struct compile_limits limits = limits_of(transforms);
    const enum status status =
        run_job(fiber, transforms, writer_slice(&bytes), &request->compiled, request->error);
    if (status == STATUS_OK)
        request->compiled->id = request->stored->id;
    if (status == STATUS_INVALID)
        note_refusal(request, limits);
    return status;
}

static void serve(struct fiber *fiber, void *argument)
{
    struct request *request = argument;
    if (find(request))
        return;
    semaphore_acquire(fiber, &request->transforms->compiling);
    if (!find(request))
        request->status = fetch_and_compile(fiber, request);
    semaphore_release(&request->transforms->compiling);
}

enum status library_obtain(struct fiber *fiber, struct transforms *transforms,
                           const struct stored_module *stored, struct compiled **compiled,
                           struct error *error)
{
    struct request request = {transforms->shards[0], stored, .error = error};
    fiber_call(fiber, 0, serve, &request);
    *compiled = request.compiled;
    return request.status;
}

void library_prune(struct transforms *transforms)
{
    LIST_FOR_EACH (compiled, &transforms->library, struct compiled, link) {
        if (compiled->is_being_deployed ||
            (image_uses_module(transforms->cluster->image, compiled->id) &&
             !is_outdated(transforms, compiled)))
            continue;
        link_remove(&compiled->link);
        compiled_release(compiled);
    }
}
