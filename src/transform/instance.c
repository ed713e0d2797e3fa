/* Starts a runner's guest, and runs it within its limits. */
#include <inttypes.h>

#include "src/reactor/probe.h"
#include "src/transform/internal.h"

/* A run counts for at least the first, so that waits add up, and at most the second: any more was
 * a pause of the whole process. */
#define RUN_MIN_TIME (10 * MICROSECOND)
#define RUN_MAX_TIME (20 * MILLISECOND)
#define SCHEMA_QUERY_TIME MILLISECOND

static int64_t setting(const struct round *round, enum property_id id)
{
    return config_integer(round->cluster->image->config, id);
}

void instance_drop(struct runner *runner)
{
    struct instance *instance = runner->instance;
    instance->compiled->engine->instance_destroy(instance->running);
    guest_free(&instance->guest);
    compiled_release(instance->compiled);
    transform_release(instance->transform);
    writer_free(&instance->environment);
    runner->transforms->reserved_memory -= instance->memory_limit;
    runner->instance = NULL;
    memory_free(instance);
}

static bool is_superseded(const struct round *round)
{
    const struct runner *runner = round->processor->runner;
    return runner->is_retired || runner->transform != round->transform;
}

static enum status blame_guest(struct round *round, const struct instance *instance)
{
    const size_t size = instance->compiled->engine->memory_size(instance->running);
    round->processor->runner->readings.guest_errors++;
    round->is_blamed = true;
    if (size < instance->memory_limit / 2)
        return FAIL(&round->error, STATUS_INVALID, "%s", instance->guest.failure.message);
    return FAIL(&round->error, STATUS_INVALID,
                "%s; its memory had grown to %zu of %zu bytes "
                "(data_transforms_per_function_memory_limit)",
                instance->guest.failure.message, size, instance->memory_limit);
}

static enum status meet_need(struct round *round, struct guest *guest)
{
    if (guest->need == NEEDS_SCHEMA)
        return schemas_answer(round->fiber, round->processor->runner->transforms, &guest->query,
                              &round->error);
    if (guest->need == NEEDS_ROOM) {
        PROBE(round->cluster->shard, true, "transform waited for room in its output");
        round->has_spilled = round->has_waited_for_room = true;
        return delivery_flush(round);
    }
    fiber_yield_if_due(round->fiber);
    return STATUS_OK;
}

static enum status run_until_idle(struct round *round, struct instance *instance)
{
    struct io *io = round->cluster->shard->io;
    struct guest *guest = &instance->guest;
    const int64_t limit_ms = setting(round, PROPERTY_DATA_TRANSFORMS_RUNTIME_LIMIT_MS);
    for (int64_t spent = 0; !is_superseded(round);) {
        const uint64_t step_count = guest->step_count;
        const int64_t began = io->methods->monotonic_time(io);
        const bool is_alive = instance->compiled->engine->run(instance->running);
        const int64_t taken = MIN(io->methods->monotonic_time(io) - began, RUN_MAX_TIME);
        round->guest_time += taken;
        if (!is_alive)
            return blame_guest(round, instance);
        if (guest->need == NEEDS_BATCH)
            return STATUS_OK;
        const int64_t least = guest->need == NEEDS_SCHEMA ? SCHEMA_QUERY_TIME : RUN_MIN_TIME;
        spent = guest->step_count == step_count ? spent + MAX(taken, least) : 0;
        if (spent > limit_ms * MILLISECOND) {
            error_set(&guest->failure,
                      "it ran for over %" PRId64 " ms without reading a record "
                      "(data_transforms_runtime_limit_ms)",
                      limit_ms);
            return blame_guest(round, instance);
        }
        TRY(meet_need(round, guest));
    }
    return STATUS_CANCELLED;
}

static enum status run(struct round *round)
{
    struct runner *runner = round->processor->runner;
    const enum status status = run_until_idle(round, runner->instance);
    if (status != STATUS_OK)
        instance_drop(runner);
    return status;
}

static void write_environment(const struct transform *transform, struct writer *text)
{
    write_bytes(text, transform->environment);
    write_format(text, "REDPANDA_INPUT_TOPIC=%.*s", SLICE_PRINT(transform->input));
    write_u8(text, '\0');
    for (size_t number = 0; number < transform->output_count; number++) {
        write_format(text, "REDPANDA_OUTPUT_TOPIC_%zu=%.*s", number,
                     SLICE_PRINT(transform->outputs[number]));
        write_u8(text, '\0');
    }
}

static void log_line(void *runner, bool is_warning, struct slice line)
{
    logs_add(runner, is_warning, line);
}

static void follow_properties(const struct round *round, struct guest *guest)
{
    guest->settings.record_max_size = delivery_record_max_size(round);
    guest->settings.line_max_size =
        (size_t)setting(round, PROPERTY_DATA_TRANSFORMS_LOGGING_LINE_MAX_BYTES);
}

static void create(struct round *round, struct compiled *compiled, size_t memory_limit)
{
    struct runner *runner = round->processor->runner;
    struct shard *shard = round->cluster->shard;
    const struct transform *transform = round->transform;
    struct instance *instance = runner->instance = NEW(struct instance);
    *instance =
        (struct instance){transform_retain(transform), compiled, .memory_limit = memory_limit};
    write_environment(transform, &instance->environment);
    /* The guest can read its generator's state, so that must tell nothing of the shard's. */
    struct random random;
    shard->io->methods->entropy(shard->io, &random, sizeof random);
    instance->guest = guest_make((struct guest_settings){
        transform->name, writer_slice(&instance->environment), transform->outputs,
        transform->output_count, .log = log_line, runner, random, shard_wall_time_ms(shard)});
    follow_properties(round, &instance->guest);
    instance->running =
        compiled->engine->instance_create(compiled->module, &instance->guest, memory_limit);
    runner->transforms->reserved_memory += memory_limit;
}

static enum status start(struct round *round, size_t memory_limit)
{
    struct transforms *transforms = round->processor->runner->transforms;
    struct compiled *compiled = NULL;
    TRY(library_obtain(round->fiber, transforms, &round->transform->module, &compiled,
                       &round->error));
    if (transforms->reserved_memory + memory_limit >
        (uint64_t)setting(round, PROPERTY_DATA_TRANSFORMS_PER_CORE_MEMORY_RESERVATION)) {
        compiled_release(compiled);
        return FAIL(&round->error, STATUS_NO_SPACE,
                    "other transforms have all of data_transforms_per_core_memory_reservation");
    }
    create(round, compiled, memory_limit);
    return run(round);
}

enum status instance_prepare(struct round *round)
{
    struct runner *runner = round->processor->runner;
    const size_t memory_limit =
        (size_t)setting(round, PROPERTY_DATA_TRANSFORMS_PER_FUNCTION_MEMORY_LIMIT);
    if (is_superseded(round) || round->processor->is_retired)
        return STATUS_CANCELLED;
    if (runner->instance != NULL && (runner->instance->transform != round->transform ||
                                     runner->instance->memory_limit != memory_limit))
        instance_drop(runner);
    if (runner->instance != NULL)
        follow_properties(round, &runner->instance->guest);
    const enum status status = runner->instance == NULL ? start(round, memory_limit) : STATUS_OK;
    if (status != STATUS_OK)
        error_prefix(&round->error, "cannot start");
    return status;
}

enum status instance_feed(struct round *round, const struct guest_batch *batch)
{
    struct runner *runner = round->processor->runner;
    struct io *io = round->cluster->shard->io;
    const int64_t began = io->methods->monotonic_time(io);
    guest_give(&runner->instance->guest, batch, &round->output);
    TRY(run(round));
    latencies_add(&runner->readings.batches, io->methods->monotonic_time(io) - began);
    return STATUS_OK;
}
