/* A simulated world: one thread, a virtual clock, and a seed that decides everything.
 *
 * The world owns its machines. Everything in this package may be called between runs, or from a
 * simulated process or an alarm, except that runs do not nest and no process ends itself. Misuse
 * of this package or of the seam ends the program through sim_fail. */
#pragma once

#include <stdio.h>

#include "src/base/plain_allocator.h"
#include "src/base/random.h"
#include "src/io/io.h"

static inline void restore_allocator(struct allocator **before)
{
    memory_use(*before);
}

/* Until the end of the scope, in which no fiber waits. The simulator's own memory never belongs to
 * a process. */
#define USE_ALLOCATOR(wanted)                                                                      \
    AUTO(restore_allocator)                                                                        \
    __attribute__((unused)) struct allocator *allocator_before = memory_use(wanted)
#define USE_HOST_MEMORY() USE_ALLOCATOR(plain_allocator())

/* The true wall time at which every world begins. */
#define WORLD_EPOCH_MS INT64_C(1767225600000)

struct sim_world;

struct sim_options {
    uint64_t seed;
    /* Gets a line for each event and each log line. It changes neither the run nor its hash. */
    FILE *trace;
    /* Enables about a quarter of the fault sites, picked by the seed. */
    bool fault_sites;
    bool trace_omits_io;
};

struct sim_world *sim_world_create(struct sim_options options);
/* Kills whatever still runs. */
void sim_world_destroy(struct sim_world *world);

/* Time since the world began. Each machine's monotonic clock has an origin of its own. */
int64_t sim_now(const struct sim_world *world);
struct random *sim_random(struct sim_world *world);

/* Runs one event: a shard's turn, a stage of an operation or an alarm. False when none is left. */
bool sim_step(struct sim_world *world);
/* The same for an event up to `deadline`. With none, time moves there. */
bool sim_step_before(struct sim_world *world, int64_t deadline);
uint64_t sim_step_count(const struct sim_world *world);
void sim_run_for(struct sim_world *world, int64_t duration);
/* Asks `is_done` after each event. False when `duration` passed first. */
bool sim_run_until(struct sim_world *world, int64_t duration, bool (*is_done)(void *argument),
                   void *argument);
/* Calls `ring` once, outside every process, with the plain allocator current. */
void sim_alarm(struct sim_world *world, int64_t delay, void (*ring)(void *argument),
               void *argument);

/* Covers every event so far, its time, and the bytes that it moved. */
uint64_t sim_hash(const struct sim_world *world);
void sim_hash_add(struct sim_world *world, uint64_t value);
/* Adds a line to the readable trace alone. */
PRINTF_LIKE(2) void sim_trace(const struct sim_world *world, const char *format, ...);

/* The last 256 log lines of all machines. Age 0 is the newest; NULL past the oldest. */
const char *sim_log_line(const struct sim_world *world, size_t age);
bool sim_log_contains(const struct sim_world *world, const char *text);
void sim_log_print(const struct sim_world *world, FILE *file, size_t line_count);
/* Prints the last log lines, the seed and the message, and aborts. */
PRINTF_LIKE(2) _Noreturn void sim_fail(const struct sim_world *world, const char *format, ...);

enum sim_mark_kind {
    SIM_PROBE,
    SIM_FAULT_SITE,
    SIM_MARK_KIND_COUNT,
};

struct sim_mark {
    const char *name; /* lasts as long as the program */
    uint64_t count;   /* times that the probe was reached, or that the fault site fired */
};

/* Every mark linked into the program, sorted by name, each name once. The world owns them. */
const struct sim_mark *sim_marks(const struct sim_world *world, enum sim_mark_kind kind,
                                 size_t *count);
/* Each fails when the program has no such mark. */
uint64_t sim_mark_count(const struct sim_world *world, enum sim_mark_kind kind, const char *name);
/* The site fires one time in `odds`; never when that is 0. */
void sim_fault_site_set(struct sim_world *world, const char *name, uint32_t odds);
