/* The network: streams like TCP's between the machines of a world.
 *
 * A host name resolves to its machine, and "localhost" to loopback. A connect to a machine without
 * power, or to an address that no machine has, times out. */
#pragma once

#include "sim/machine/machine.h"

/* The seed draws them, and all may change at any time. */
struct sim_network_settings {
    int64_t latency;
    /* One time in so many; never when 0. */
    uint32_t slow_odds; /* of taking up to a hundred times as long */
    uint32_t short_odds;
    /* The unread bytes that one direction of a connection holds before its sender waits. */
    size_t buffer_size;
};

struct sim_network_settings *sim_network_settings(struct sim_world *world);

/* Resets each connection between the two machines one time in `odds`, and returns how many. A NULL
 * `other` means any machine. */
size_t sim_network_reset(struct sim_machine *machine, struct sim_machine *other, uint32_t odds);
/* Holds back all that `from` sends to `to`, and connects either way, and loses nothing. It replaces
 * an earlier stall, so a duration of 0 ends one. TIME_NEVER is allowed. */
void sim_network_stall(struct sim_machine *from, struct sim_machine *to, int64_t duration);
/* Adds to the latency of the bytes that `from` sends to `to`, in place of an earlier delay. */
void sim_network_delay(struct sim_machine *from, struct sim_machine *to, int64_t delay);
