/* Machines, and the life of their processes. */
#include "sim/machine/internal.h"

#define CALL_DURATION_MAX (SECOND * 24 * 3600)

int64_t machine_time(const struct sim_machine *machine)
{
    const int64_t now = machine->world->now;
    return now + machine->gain + (now - machine->drift_start) * machine->drift_per_mille / 1000;
}

/* When the machine's monotonic clock will show `time`. */
static int64_t world_time_of(const struct sim_machine *machine, int64_t time)
{
    const int64_t left = MAX(time - machine->monotonic_origin - machine_time(machine), 0);
    const int64_t rate = 1000 + machine->drift_per_mille;
    return machine->world->now + left / rate * 1000 + left % rate * 1000 / rate;
}

void sim_clock_drift(struct sim_machine *machine, int64_t per_mille)
{
    record(machine, "has its clocks drift", per_mille);
    machine->gain = machine_time(machine) - machine->world->now;
    machine->drift_start = machine->world->now;
    machine->drift_per_mille = per_mille;
    if (machine->process != NULL)
        sim_process_wake(machine);
}

static void power_on(struct sim_machine *machine)
{
    struct sim_world *world = machine->world;
    machine->powered = true;
    machine->monotonic_origin =
        random_between(&world->random, SECOND, 1000 * SECOND) - machine_time(machine);
}

struct sim_machine *sim_machine_create(struct sim_world *world, const char *name)
{
    USE_HOST_MEMORY();
    struct sim_machine *machine = NEW(struct sim_machine);
    machine->world = world;
    machine->index = (uint32_t)world->machines.count;
    machine->name = slice_clone(slice_from_string(name));
    machine->wall_origin_ms = WORLD_EPOCH_MS + random_between(&world->random, -1000, 1000);
    machine->settings = (struct sim_process_settings){1, 256 * MIB, LOG_INFO, SIZE_MAX};
    machine->disk = disk_create(world);
    power_on(machine);
    VECTOR_PUSH(&world->machines, machine);
    return machine;
}

void machine_destroy(struct sim_machine *machine)
{
    disk_destroy(machine->disk);
    slice_free(&machine->name);
    VECTOR_FREE(&machine->paths);
    memory_free(machine);
}

struct sim_world *sim_machine_world(const struct sim_machine *machine)
{
    return machine->world;
}

const char *sim_machine_name(const struct sim_machine *machine)
{
    return (const char *)machine->name.data;
}

int64_t sim_wall_time_ms(const struct sim_machine *machine)
{
    return machine->wall_origin_ms + machine_time(machine) / MILLISECOND;
}

void sim_wall_clock_jump(struct sim_machine *machine, int64_t change_ms)
{
    record(machine, "wall clock jumps", change_ms);
    machine->wall_origin_ms += change_ms;
}

struct sim_process_settings *sim_process_settings(struct sim_machine *machine)
{
    return &machine->settings;
}

struct sim_machine *sim_running_machine(const struct sim_world *world)
{
    return world->running_shard != NULL ? world->running_shard->machine : NULL;
}

bool sim_process_is_running(const struct sim_machine *machine)
{
    return machine->process != NULL;
}

static struct process *process_of(const struct sim_machine *machine)
{
    if (machine->process == NULL)
        sim_fail(machine->world, "%s runs no process", sim_machine_name(machine));
    return machine->process;
}

/* The delay is what interleaves the shards. */
static void schedule_turn(struct sim_shard *shard, int64_t earliest)
{
    struct sim_world *world = shard->machine->world;
    if (shard->machine->process->paused || (shard->turn.slot != 0 && shard->turn.time <= earliest))
        return;
    const int64_t time = earliest + draw_latency(world, world->turn_delay, 1000);
    if (shard->turn.slot == 0 || time < shard->turn.time)
        event_schedule(world, &shard->turn, time);
}

void shard_wake(struct sim_shard *shard)
{
    schedule_turn(shard, shard->machine->world->now);
}

static void run_turn(struct event *event)
{
    struct sim_shard *shard = CONTAINER_OF(event, struct sim_shard, turn);
    struct sim_machine *machine = shard->machine;
    struct sim_world *world = machine->world;
    world->running_shard = shard;
    const int64_t next = shard_turn(reactor_shard(machine->process->reactor, shard->index));
    world->running_shard = NULL;
    if (next == 0 || !list_is_empty(&shard->completions))
        shard_wake(shard);
    else if (next < TIME_NEVER / 2)
        schedule_turn(shard, world_time_of(machine, next));
    USE_HOST_MEMORY();
    if (machine->settings.watch_turn != NULL)
        machine->settings.watch_turn(machine->settings.watcher, shard->index);
}

struct reactor *sim_process_start(struct sim_machine *machine)
{
    USE_HOST_MEMORY();
    const uint32_t count = machine->settings.shard_count;
    CHECK(machine->process == NULL && count > 0);
    record(machine, "starts", count);
    if (!machine->powered)
        power_on(machine);
    struct process *process =
        memory_allocate_zeroed(sizeof *process + count * sizeof(struct sim_shard));
    machine->process = process;
    process->shard_count = count;
    VECTOR(struct io *) ios = {0};
    for (uint32_t index = 0; index < count; index++) {
        struct sim_shard *shard = &process->shards[index];
        shard->io = (struct io){&simulated_methods, &shard->heap.allocator,
                                machine->settings.log_level, machine->settings.handle_limit};
        shard->io.wasm = machine->settings.wasm;
        shard->machine = machine;
        shard->index = index;
        shard->turn.fire = run_turn;
        heap_init(&shard->heap, machine, machine->settings.shard_budget);
        VECTOR_PUSH(&ios, &shard->io);
    }
    process->reactor = reactor_create(ios.items, count);
    VECTOR_FREE(&ios);
    process->spawned = fiber_scope_make(reactor_shard(process->reactor, 0), PRIORITY_FOREGROUND);
    sim_process_wake(machine);
    return process->reactor;
}

void sim_process_wake(struct sim_machine *machine)
{
    struct process *process = process_of(machine);
    for (uint32_t index = 0; index < process->shard_count; index++)
        shard_wake(&process->shards[index]);
}

static void stop_turns(struct sim_machine *machine)
{
    struct process *process = process_of(machine);
    process->paused = true;
    for (uint32_t index = 0; index < process->shard_count; index++)
        event_cancel(machine->world, &process->shards[index].turn);
}

void sim_process_pause(struct sim_machine *machine)
{
    record(machine, "pauses", 0);
    stop_turns(machine);
}

void sim_process_resume(struct sim_machine *machine)
{
    record(machine, "resumes", 0);
    process_of(machine)->paused = false;
    sim_process_wake(machine);
}

static void check_not_inside(const struct sim_machine *machine)
{
    const struct sim_shard *running = machine->world->running_shard;
    if (running != NULL && running->machine == machine)
        sim_fail(machine->world, "%s tried to end its own process", sim_machine_name(machine));
}

static void discard_process(struct sim_machine *machine)
{
    struct process *process = machine->process;
    check_not_inside(machine);
    stop_turns(machine);
    LIST_FOR_EACH (request, &process->requests, struct request, member) {
        disk_abandon(request);
        request_free(request);
    }
    for (size_t number = 0; number < process->handles.count; number++)
        if (process->handles.items[number] != NULL)
            handle_close(machine, (int)number);
    stacks_discard(machine);
    for (uint32_t index = 0; index < process->shard_count; index++)
        heap_discard(&process->shards[index].heap);
    VECTOR_FREE(&process->handles);
    memory_free(process);
    machine->process = NULL;
}

void sim_process_kill(struct sim_machine *machine)
{
    USE_HOST_MEMORY();
    if (machine->process == NULL)
        return;
    record(machine, "is killed", 0);
    discard_process(machine);
    disk_settle(machine->disk);
}

void sim_power_loss(struct sim_machine *machine)
{
    USE_HOST_MEMORY();
    record(machine, "loses power", 0);
    machine->powered = false;
    if (machine->process != NULL)
        discard_process(machine);
    disk_lose_power(machine->disk);
}

static void describe_work(const struct process *process, struct writer *text)
{
    const struct request *oldest = LIST_FIRST(&process->requests, struct request, member);
    if (oldest != NULL)
        write_format(text, "; %zu operations, the oldest a %s", process->requests.count,
                     kind_name(oldest->operation->kind));
    if (process->handle_count > 0)
        write_format(text, "; %zu handles", process->handle_count);
    for (uint32_t index = 0; index < process->shard_count; index++) {
        const struct shard *shard = reactor_shard(process->reactor, index);
        size_t tasks = 0;
        for (int priority = 0; priority < PRIORITY_COUNT; priority++)
            tasks += shard->tasks[priority].count;
        if (tasks > 0 || shard->timers.count > 0)
            write_format(text, "; %zu tasks and %zu timers on shard %u", tasks, shard->timers.count,
                         index);
    }
}

static void describe_memory(const struct process *process, struct writer *text)
{
    if (process->stacks.count > 0)
        write_format(text, "; %zu fibers", process->stacks.count);
    for (uint32_t index = 0; index < process->shard_count; index++) {
        if (list_is_empty(&process->shards[index].heap.blocks))
            continue;
        write_format(text, "; on shard %u, ", index);
        heap_describe(&process->shards[index].heap, text);
    }
}

enum status sim_process_exit(struct sim_machine *machine, struct error *error)
{
    USE_HOST_MEMORY();
    struct process *process = process_of(machine);
    check_not_inside(machine);
    record(machine, "exits", 0);
    AUTO(writer_free) struct writer text = {0};
    describe_work(process, &text);
    /* Work that is left may point into the reactor. */
    if (text.size == 0) {
        reactor_destroy(process->reactor);
        describe_memory(process, &text);
    }
    discard_process(machine);
    disk_settle(machine->disk);
    if (text.size == 0)
        return STATUS_OK;
    const char *leaks = (const char *)text.data + strlen("; ");
    if (error == NULL)
        (void)fprintf(stderr, "%s left behind %s\n", sim_machine_name(machine), leaks);
    return FAIL(error, STATUS_INVALID, "%s left behind %s", sim_machine_name(machine), leaks);
}

static const struct heap *heap_of(const struct sim_machine *machine, uint32_t shard)
{
    CHECK(shard < process_of(machine)->shard_count);
    return &machine->process->shards[shard].heap;
}

struct allocator *sim_process_allocator(const struct sim_machine *machine)
{
    return process_of(machine)->shards[0].io.allocator;
}

struct allocator *sim_shard_allocator(const struct sim_machine *machine, uint32_t shard)
{
    return process_of(machine)->shards[shard].io.allocator;
}

size_t sim_memory_used(const struct sim_machine *machine, uint32_t shard)
{
    return heap_of(machine, shard)->used;
}

size_t sim_memory_peak(const struct sim_machine *machine, uint32_t shard)
{
    return heap_of(machine, shard)->peak;
}

static struct process *ensure_process(struct sim_machine *machine)
{
    if (machine->process == NULL)
        sim_process_start(machine);
    return machine->process;
}

void sim_spawn(struct sim_machine *machine, fiber_function *function, void *argument)
{
    struct process *process = ensure_process(machine);
    USE_ALLOCATOR(process->shards[0].io.allocator);
    fiber_spawn(&process->spawned, function, argument);
    shard_wake(&process->shards[0]);
}

size_t sim_spawned_count(const struct sim_machine *machine)
{
    return machine->process != NULL ? machine->process->spawned.fibers.count : 0;
}

void sim_spawned_cancel(struct sim_machine *machine)
{
    fiber_scope_cancel(&process_of(machine)->spawned);
    shard_wake(&machine->process->shards[0]);
}

/* It lies in the process's memory, since the fiber may outlast the caller's wait. */
struct call {
    struct sim_machine *machine;
    uint64_t number;
    fiber_function *function;
    void *argument;
};

static void run_call(struct fiber *fiber, void *argument)
{
    const struct call call = *(struct call *)argument;
    memory_free(argument);
    call.function(fiber, call.argument);
    call.machine->newest_returned_call = MAX(call.machine->newest_returned_call, call.number);
}

bool sim_call_bounded(struct sim_machine *machine, fiber_function *function, void *argument,
                      int64_t duration, uint64_t steps)
{
    struct sim_world *world = machine->world;
    const uint64_t number = ++world->sequence;
    struct allocator *allocator = ensure_process(machine)->shards[0].io.allocator;
    struct call *call = allocator->allocate(allocator, sizeof *call, _Alignof(max_align_t));
    *call = (struct call){machine, number, function, argument};
    sim_spawn(machine, run_call, call);
    const int64_t deadline = time_after(world, duration);
    for (; machine->newest_returned_call != number; steps--)
        if (steps == 0 || machine->process == NULL || !sim_step_before(world, deadline))
            return false;
    return true;
}

void sim_call(struct sim_machine *machine, fiber_function *function, void *argument)
{
    if (!sim_call_bounded(machine, function, argument, CALL_DURATION_MAX, UINT64_MAX))
        sim_fail(machine->world, "a function called on %s never returned",
                 sim_machine_name(machine));
}
