/* Lets this package's tests act as a process from outside it, one operation at a time. */
#pragma once

#include "sim/machine/disk.h"
#include "sim/machine/network.h"
#include "src/base/testing.h"

/* The only machine of a new world, named "a". Nothing it reads, writes or sends is short. */
struct sim_machine *machine_with_seed(uint64_t seed);
void destroy_world_of(struct sim_machine *machine);

struct pending {
    struct io_operation operation;
    struct iovec vector;
    bool done;
    int64_t result;
};

/* `bytes` and `size` become the operation's one vector. */
void begin(struct sim_machine *machine, struct pending *pending, struct io_operation operation,
           const void *bytes, size_t size);
int64_t finish(struct sim_machine *machine, struct pending *pending);
int64_t transfer(struct sim_machine *machine, struct io_operation operation, const void *bytes,
                 size_t size);
#define PERFORM(machine, ...) transfer(machine, (struct io_operation){__VA_ARGS__}, NULL, 0)

/* Runs `misuse` in a child process, which must abort after printing `text`. */
void assert_fails_loudly(void (*misuse)(struct sim_machine *machine), const char *text);
