/* Injects the faults that the seed has turned on, at moments that it picks, until healed. */
#pragma once

#include "sim/nodes.h"

enum fault {
    FAULT_KILL,
    FAULT_POWER_LOSS,
    FAULT_RESTART,
    FAULT_PAUSE,
    FAULT_RESET,
    FAULT_STALL,
    FAULT_CLOCK_JUMP,
    FAULT_HUNG_DISK,
    FAULT_FULL_DISK,
    FAULT_DISK_ERRORS,
    FAULT_COUNT,
};

extern const char *const fault_names[FAULT_COUNT];

struct faults {
    struct nodes *nodes;
    struct workload *workload;
    bool enabled[FAULT_COUNT];
    uint64_t counts[FAULT_COUNT];
    int64_t mean_gap;
    /* Of a crash just after a start, and just after a client was promised something. */
    uint32_t start_odds;
    uint32_t promise_odds;
    unsigned ambushes_left;
};

/* Set `nodes` and `workload` first. */
void faults_start(struct faults *faults);
/* Ends every fault, and injects no more. */
void faults_heal(struct faults *faults);
/* `context` is the faults. */
void faults_note_start(void *context, struct simulated_node *node);
void faults_note_promise(void *context);
