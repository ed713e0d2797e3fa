/* What this process may use of the machine, and how the broker divides it. */
#pragma once

#include <sched.h>

#include "src/config/config.h"

struct machine {
    cpu_set_t cores;
    /* From the control group; each is INT64_MAX where there is no limit. */
    int64_t core_quota;
    int64_t memory_limit;
    int64_t ram;
    bool has_swap;
};

struct resource_plan {
    uint32_t shard_count;
    size_t shard_memory;
    /* Shard n then runs on the nth of the machine's cores. */
    bool pinned;
};

struct machine machine_inspect(void);
/* A step of that. `root` is where proc and sys are. */
void machine_apply_control_groups(struct machine *machine, const char *root);
/* Appends a line to `warnings` when the configuration asks for more than the machine has. */
MUST_USE enum status resources_plan(const struct config *config, const struct machine *machine,
                                    struct resource_plan *plan, struct writer *warnings,
                                    struct error *error);
