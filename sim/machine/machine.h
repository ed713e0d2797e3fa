/* A simulated machine: an address, a disk, clocks, and at most one process.
 *
 * A unit test needs little of this:
 *
 *     struct sim_world *world = sim_world_create((struct sim_options){.seed = seed});
 *     struct sim_machine *machine = sim_machine_create(world, "node");
 *     sim_call_bounded(machine, write_things, &model, TIME_NEVER, steps);
 *     sim_power_loss(machine);
 *     sim_call(machine, recover_and_compare, &model);
 *     assert_int_equal(sim_process_exit(machine, NULL), STATUS_OK);
 *     sim_world_destroy(world);
 *
 * What a process allocates ends with it, and only it may free that. To keep something longer,
 * make plain_allocator() current around the allocation. */
#pragma once

#include "sim/machine/world.h"
#include "src/reactor/fiber.h"

struct sim_machine;

/* Read as a process starts. */
struct sim_process_settings {
    uint32_t shard_count;     /* 1 */
    size_t shard_budget;      /* 256 MiB. Allocation beyond it succeeds, and shows in the peak. */
    enum log_level log_level; /* LOG_INFO */
    /* No limit. Files and sockets beyond it get -EMFILE. A change applies at once. */
    size_t handle_limit;
    /* Told after each turn of a shard, outside the process. It must not end the process. */
    void (*watch_turn)(void *watcher, uint32_t shard);
    void *watcher;
    const struct wasm_engine *wasm; /* none */
};

/* `name` is its host name. Its disk is empty, and its wall clock is off by up to a second. */
struct sim_machine *sim_machine_create(struct sim_world *world, const char *name);
struct sim_world *sim_machine_world(const struct sim_machine *machine);
/* The one whose process has the turn; NULL between turns. */
struct sim_machine *sim_running_machine(const struct sim_world *world);
const char *sim_machine_name(const struct sim_machine *machine);
struct io_address sim_machine_address(const struct sim_machine *machine, uint16_t port);
int64_t sim_wall_time_ms(const struct sim_machine *machine);
void sim_wall_clock_jump(struct sim_machine *machine, int64_t change_ms);
/* From now on both clocks gain so many parts per thousand, or lose them. */
void sim_clock_drift(struct sim_machine *machine, int64_t per_mille);

struct sim_process_settings *sim_process_settings(struct sim_machine *machine);
/* Also restores power. The machine owns the reactor. Every shard gets a first turn. */
struct reactor *sim_process_start(struct sim_machine *machine);
bool sim_process_is_running(const struct sim_machine *machine);
/* Gives every shard a turn: for after work was queued on one from outside its turns. */
void sim_process_wake(struct sim_machine *machine);
/* A paused process gets no turns, while its operations and its clocks go on. */
void sim_process_pause(struct sim_machine *machine);
void sim_process_resume(struct sim_machine *machine);

/* Discards the process's memory and stacks, running no cleanup. Operations in flight land, partly
 * land or vanish, and unsynced changes stay visible and unsynced. Does nothing with no process. */
void sim_process_kill(struct sim_machine *machine);
/* A kill, after which each unsynced change lands or vanishes. Peers hear nothing for a while. */
void sim_power_loss(struct sim_machine *machine);
/* Destroys the reactor and ends the process. Fails, naming them, when it left operations, handles,
 * timers, tasks, fibers or memory behind. With no `error` to fill, it prints that. */
MUST_USE enum status sim_process_exit(struct sim_machine *machine, struct error *error);

/* Of shard 0, for work that is done on it between its turns. */
struct allocator *sim_process_allocator(const struct sim_machine *machine);
struct allocator *sim_shard_allocator(const struct sim_machine *machine, uint32_t shard);
/* Bytes, for the running process. */
size_t sim_memory_used(const struct sim_machine *machine, uint32_t shard);
size_t sim_memory_peak(const struct sim_machine *machine, uint32_t shard);

/* Each runs `function` in a fiber on shard 0, and starts a process first when there is none. */
void sim_spawn(struct sim_machine *machine, fiber_function *function, void *argument);
/* Runs the world until the function returns. Fails when that takes a simulated day. */
void sim_call(struct sim_machine *machine, fiber_function *function, void *argument);
/* False when `duration` or `steps` ran out, or the process ended. The fiber may still be there. */
bool sim_call_bounded(struct sim_machine *machine, fiber_function *function, void *argument,
                      int64_t duration, uint64_t steps);
/* These two concern the fibers that the three above began. */
size_t sim_spawned_count(const struct sim_machine *machine);
void sim_spawned_cancel(struct sim_machine *machine);
