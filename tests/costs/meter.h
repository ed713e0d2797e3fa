/* Counts what the process of one simulated machine does. One meter runs at a time. */
#pragma once

#include "sim/machine/machine.h"

struct costs {
    double allocations;
    /* On io_uring, each turn is at most one system call, which submits all its operations. */
    double turns;
    double operations;
    double flushes;
    /* By memcpy and memmove, which leaves out the small copies that the compiler does inline. */
    double bytes_copied;
    double bytes_written;
};

/* `reactor` is that of the machine's running process. */
void meter_start(struct sim_machine *machine, struct reactor *reactor);
struct costs meter_stop(void);
