#include "sim/faults.h"

#include "sim/machine/disk.h"
#include "sim/machine/network.h"

#define ROOMY_DISK_SIZE (64 * GIB)

const char *const fault_names[FAULT_COUNT] = {
    [FAULT_KILL] = "kills",
    [FAULT_POWER_LOSS] = "power losses",
    [FAULT_RESTART] = "restarts",
    [FAULT_PAUSE] = "pauses",
    [FAULT_RESET] = "resets",
    [FAULT_STALL] = "stalls",
    [FAULT_CLOCK_JUMP] = "clock jumps",
    [FAULT_HUNG_DISK] = "hung disks",
    [FAULT_FULL_DISK] = "full disks",
    [FAULT_DISK_ERRORS] = "failing disks",
};

static struct sim_world *world_of(const struct faults *faults)
{
    return faults->nodes->model->world;
}

static void resume(void *argument)
{
    const struct simulated_node *node = argument;
    if (node->broker != NULL)
        sim_process_resume(node->machine);
}

static void make_room(void *argument)
{
    struct simulated_node *node = argument;
    sim_disk_settings(node->machine)->capacity = ROOMY_DISK_SIZE;
    node->is_disk_full = false;
}

static void mend_disk(void *argument)
{
    const struct simulated_node *node = argument;
    sim_disk_settings(node->machine)->write_error_odds = 0;
    sim_disk_settings(node->machine)->sync_error_odds = 0;
}

static void harm_disk(struct faults *faults, struct simulated_node *node, enum fault fault,
                      int64_t duration)
{
    struct sim_world *world = world_of(faults);
    struct random *random = sim_random(world);
    struct sim_disk_settings *disk = sim_disk_settings(node->machine);
    if (fault == FAULT_HUNG_DISK) {
        disk->hung_until = sim_now(world) + duration;
    } else if (fault == FAULT_FULL_DISK) {
        disk->capacity =
            sim_disk_counters(node->machine).used_bytes + PICK(random, 0, 64, 3000) * KIB;
        node->is_disk_full = faults->workload->disk_was_short = true;
        sim_alarm(world, duration, make_room, node);
    } else {
        *(random_one_in(random, 2) ? &disk->write_error_odds : &disk->sync_error_odds) =
            (uint32_t)PICK(random, 1, 5, 30);
        sim_alarm(world, MIN(duration, 500 * MILLISECOND), mend_disk, node);
    }
}

static void inject(struct faults *faults, enum fault fault)
{
    struct sim_world *world = world_of(faults);
    struct random *random = sim_random(world);
    struct simulated_node *node = &faults->nodes->items[random_below(random, faults->nodes->count)];
    if (faults->workload->is_healed || !faults->enabled[fault] || node->broker == NULL)
        return;
    struct sim_machine *clients =
        faults->workload->machines[random_below(random, CLIENT_MACHINE_COUNT)];
    const int64_t duration =
        random_between(random, 1, PICK(random, 20, 300, 300, 2000, 5000)) * MILLISECOND;
    sim_trace(world, "fault on %s: %s", sim_machine_name(node->machine), fault_names[fault]);
    faults->counts[fault]++;
    switch (fault) {
    case FAULT_KILL:
    case FAULT_POWER_LOSS:
        node_crash(node, fault == FAULT_POWER_LOSS);
        break;
    case FAULT_RESTART:
        node_ask_to_stop(node);
        break;
    case FAULT_PAUSE:
        sim_process_pause(node->machine);
        sim_alarm(world, duration, resume, node);
        break;
    case FAULT_RESET:
        sim_network_reset(node->machine, NULL, (uint32_t)PICK(random, 1, 3));
        break;
    case FAULT_STALL:
        if (random_one_in(random, 2))
            sim_network_stall(node->machine, clients, duration);
        else
            sim_network_stall(clients, node->machine, duration);
        break;
    case FAULT_CLOCK_JUMP:
        sim_wall_clock_jump(node->machine,
                            random_between(random, -3000, 3000) * PICK(random, 1, 10));
        break;
    default:
        harm_disk(faults, node, fault, duration);
    }
}

static enum fault draw_fault(const struct faults *faults)
{
    for (;;) {
        const enum fault fault = random_below(sim_random(world_of(faults)), FAULT_COUNT);
        if (faults->enabled[fault])
            return fault;
    }
}

static void keep_injecting(void *argument)
{
    struct faults *faults = argument;
    if (faults->workload->is_healed)
        return;
    inject(faults, draw_fault(faults));
    /* Faults come in bursts, so that one lands in the recovery from another. */
    struct random *random = sim_random(world_of(faults));
    const int64_t longest = random_one_in(random, 4) ? 50 * MILLISECOND : 2 * faults->mean_gap;
    sim_alarm(world_of(faults), random_between(random, 0, longest), keep_injecting, faults);
}

static void crash(void *argument)
{
    struct faults *faults = argument;
    inject(faults, random_one_in(sim_random(world_of(faults)), 3) ? FAULT_KILL : FAULT_POWER_LOSS);
}

static void inject_any(void *faults)
{
    inject(faults, draw_fault(faults));
}

void faults_note_start(void *context, struct simulated_node *node)
{
    (void)node;
    struct faults *faults = context;
    struct random *random = sim_random(world_of(faults));
    if (faults->start_odds != 0 && random_one_in(random, faults->start_odds))
        sim_alarm(world_of(faults),
                  random_between(random, 0, PICK(random, 5, 30, 200) * MILLISECOND),
                  random_one_in(random, 3) ? inject_any : crash, faults);
}

void faults_note_promise(void *context)
{
    struct faults *faults = context;
    if (faults->ambushes_left > 0 &&
        random_one_in(sim_random(world_of(faults)), faults->promise_odds)) {
        faults->ambushes_left--;
        sim_alarm(world_of(faults), 0, crash, faults);
    }
}

void faults_start(struct faults *faults)
{
    struct random *random = sim_random(world_of(faults));
    if (random_one_in(random, 10))
        return;
    for (size_t fault = 0; fault < FAULT_COUNT; fault++)
        faults->enabled[fault] = random_one_in(random, 2);
    faults->enabled[PICK(random, FAULT_KILL, FAULT_POWER_LOSS, FAULT_POWER_LOSS, FAULT_RESET)] =
        true;
    faults->mean_gap = faults->workload->duration / PICK(random, 3, 6, 15);
    faults->start_odds = (uint32_t)PICK(random, 2, 5);
    faults->promise_odds = (uint32_t)PICK(random, 20, 200);
    faults->ambushes_left = (unsigned)PICK(random, 0, 2, 5);
    sim_alarm(world_of(faults), random_between(random, 0, faults->mean_gap), keep_injecting,
              faults);
}

void faults_heal(struct faults *faults)
{
    faults->workload->is_healed = true;
    for (size_t id = 0; id < faults->nodes->count; id++) {
        struct simulated_node *node = &faults->nodes->items[id];
        resume(node);
        make_room(node);
        mend_disk(node);
        sim_disk_settings(node->machine)->hung_until = 0;
        for (size_t number = 0; number < CLIENT_MACHINE_COUNT; number++) {
            sim_network_stall(node->machine, faults->workload->machines[number], 0);
            sim_network_stall(faults->workload->machines[number], node->machine, 0);
        }
    }
}
