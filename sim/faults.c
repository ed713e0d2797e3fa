#include "sim/faults.h"

#include "sim/links.h"
#include "sim/machine/disk.h"
#include "sim/machine/network.h"

#define ROOMY_DISK_SIZE (64 * GIB)

const char *const fault_names[FAULT_COUNT] = {
    [FAULT_KILL] = "kills",
    [FAULT_POWER_LOSS] = "power losses",
    [FAULT_BLACKOUT] = "crashes of several nodes",
    [FAULT_RESTART] = "restarts",
    [FAULT_PAUSE] = "pauses",
    [FAULT_RESET] = "resets",
    [FAULT_STALL] = "stalls",
    [FAULT_DELAY] = "delays",
    [FAULT_PARTITION] = "partitions",
    [FAULT_ONE_WAY_PARTITION] = "one-way partitions",
    [FAULT_BRIDGE] = "bridges",
    [FAULT_CLOCK_JUMP] = "clock jumps",
    [FAULT_CLOCK_DRIFT] = "clock drifts",
    [FAULT_HUNG_DISK] = "hung disks",
    [FAULT_FULL_DISK] = "full disks",
    [FAULT_NO_HANDLES] = "shortages of descriptors",
    [FAULT_WRITE_ERRORS] = "failing writes",
    [FAULT_READ_ERRORS] = "failing reads",
    [FAULT_BIT_FLIP] = "bit flips and bad sectors",
    [FAULT_MISDIRECTED_WRITE] = "misdirected writes",
    [FAULT_LOST_SEGMENT] = "lost segments",
    [FAULT_SCATTERED_DAMAGE] = "flips on every replica",
    [FAULT_SPARE_FILE] = "damaged indexes and checkpoints",
    [FAULT_JOURNAL_FLIP] = "damaged rounds",
    [FAULT_RUINED_STORE] = "lost stores",
    [FAULT_WIPE] = "wipes",
    [FAULT_BUCKET_OUTAGE] = "outages of the bucket",
    [FAULT_BUCKET_CUT_OFF] = "nodes cut off from the bucket",
    [FAULT_OUTCAST] = "outcasts",
    [FAULT_BETWEEN_CLUSTERS] = "faults between the clusters",
};

static struct sim_world *world_of(const struct faults *faults)
{
    return faults->nodes->model->world;
}

static struct random *random_of(const struct faults *faults)
{
    return sim_random(world_of(faults));
}

static void count_fault(struct faults *faults, const struct simulated_node *node, enum fault fault)
{
    sim_trace(world_of(faults), "FAULT on %s: %s", sim_machine_name(node->machine),
              fault_names[fault]);
    faults->counts[fault]++;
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
    if (node->stays_full)
        return;
    sim_disk_settings(node->machine)->capacity = ROOMY_DISK_SIZE;
    node->is_disk_full = false;
}

static void free_handles(void *argument)
{
    const struct simulated_node *node = argument;
    sim_process_settings(node->machine)->handle_limit = SIZE_MAX;
}

static void mend_disk(void *argument)
{
    const struct simulated_node *node = argument;
    struct sim_disk_settings *disk = sim_disk_settings(node->machine);
    disk->write_error_odds = disk->sync_error_odds = disk->read_error_odds = 0;
}

static void end_delays(void *argument)
{
    const struct simulated_node *node = argument;
    VECTOR_FOR_EACH (other, node->nodes)
        sim_network_delay(node->machine, other->machine, 0);
}

void faults_fill_disk(struct faults *faults, struct simulated_node *node, uint64_t room)
{
    sim_disk_settings(node->machine)->capacity = sim_disk_counters(node->machine).used_bytes + room;
    node->is_disk_full = faults->workload->disk_was_short = true;
    node_note_shortage(node);
}

static int64_t draw_duration(const struct faults *faults)
{
    struct random *random = random_of(faults);
    return random_between(random, 1, PICK(random, 20, 300, 2000, 2000, 8000)) * MILLISECOND;
}

static void harm_disk(struct faults *faults, struct simulated_node *node, enum fault fault)
{
    struct sim_world *world = world_of(faults);
    struct random *random = sim_random(world);
    struct sim_disk_settings *disk = sim_disk_settings(node->machine);
    const int64_t duration = draw_duration(faults);
    if (fault == FAULT_HUNG_DISK) {
        disk->hung_until = sim_now(world) + duration;
    } else if (fault == FAULT_FULL_DISK) {
        faults_fill_disk(faults, node, PICK(random, 0, 64, 3000) * KIB);
        sim_alarm(world, duration, make_room, node);
    } else if (fault == FAULT_NO_HANDLES) {
        sim_process_settings(node->machine)->handle_limit = PICK(random, 0, 0, 20, 40);
        faults->workload->disk_was_unreadable = faults->workload->lacked_handles = true;
        node_note_shortage(node);
        sim_alarm(world, duration, free_handles, node);
    } else if (fault == FAULT_READ_ERRORS) {
        disk->read_error_odds = (uint32_t)PICK(random, 1, 3, 10);
        faults->workload->disk_was_unreadable = true;
        faults->nodes->consensus.failed_readers |= 1U << node->number;
        sim_alarm(world, duration, mend_disk, node);
    } else {
        *(random_one_in(random, 2) ? &disk->write_error_odds : &disk->sync_error_odds) =
            (uint32_t)PICK(random, 1, 5, 30);
        sim_alarm(world, MIN(duration, 500 * MILLISECOND), mend_disk, node);
    }
}

static void stall(struct faults *faults, const struct simulated_node *node)
{
    struct random *random = random_of(faults);
    const size_t number = random_below(random, faults->nodes->count);
    struct sim_machine *other =
        number == (size_t)node->number || random_one_in(random, 4)
            ? faults->workload->machines[random_below(random, CLIENT_MACHINE_COUNT)]
            : faults->nodes->items[number].machine;
    if (random_one_in(random, 2))
        sim_network_stall(node->machine, other, draw_duration(faults));
    else
        sim_network_stall(other, node->machine, draw_duration(faults));
}

static void delay(struct faults *faults, struct simulated_node *node)
{
    struct random *random = random_of(faults);
    VECTOR_FOR_EACH (other, faults->nodes)
        if (other != node && !random_one_in(random, 3))
            sim_network_delay(node->machine, other->machine,
                              random_between(random, 1, PICK(random, 20, 200, 1500)) * MILLISECOND);
    sim_alarm(world_of(faults), draw_duration(faults), end_delays, node);
}

static void harm_network(struct faults *faults, struct simulated_node *node, enum fault fault)
{
    struct random *random = random_of(faults);
    if (fault == FAULT_RESET) {
        sim_network_reset(node->machine, NULL, (uint32_t)PICK(random, 1, 3, 10));
    } else if (fault == FAULT_STALL) {
        stall(faults, node);
    } else if (fault == FAULT_DELAY) {
        delay(faults, node);
    } else if (fault == FAULT_BRIDGE) {
        links_bridge(node, draw_duration(faults));
    } else {
        const enum direction direction =
            fault == FAULT_PARTITION ? BOTH_WAYS : PICK(random, INWARD, OUTWARD);
        links_split(node, direction, draw_duration(faults));
    }
}

static void harm_bucket(struct faults *faults, const struct simulated_node *node, enum fault fault)
{
    const enum outage_kind kind = random_below(random_of(faults), OUTAGE_KIND_COUNT);
    const struct outage outage = {fault == FAULT_BUCKET_CUT_OFF ? node->machine : NULL, kind,
                                  sim_now(world_of(faults)) + draw_duration(faults)};
    struct sim_catalog *catalog = faults->workload->catalog;
    if (catalog != NULL && catalog->is_rest && random_one_in(random_of(faults), 2))
        sim_catalog_begin_outage(catalog, outage);
    else
        s3_begin_outage(faults->bucket, outage);
}

static void black_out(struct faults *faults, struct simulated_node *node)
{
    struct random *random = random_of(faults);
    const bool takes_all = random_one_in(random, 2);
    const bool power_loss = !random_one_in(random, 4);
    VECTOR_FOR_EACH (other, faults->nodes)
        if (other == node || takes_all || random_one_in(random, 2))
            node_crash(other, power_loss);
}

static void harm_process(struct faults *faults, struct simulated_node *node, enum fault fault)
{
    struct random *random = random_of(faults);
    if (fault == FAULT_BLACKOUT) {
        black_out(faults, node);
    } else if (fault == FAULT_RESTART) {
        node_ask_to_stop(node);
    } else if (fault == FAULT_PAUSE) {
        sim_process_pause(node->machine);
        sim_alarm(world_of(faults), draw_duration(faults), resume, node);
    } else if (fault == FAULT_CLOCK_JUMP) {
        const int64_t change_ms = random_between(random, -3000, 3000);
        sim_wall_clock_jump(node->machine, change_ms * PICK(random, 1, 10));
    } else if (fault == FAULT_CLOCK_DRIFT) {
        sim_clock_drift(node->machine, PICK(random, -500, -100, -1, 0, 1, 100, 1000));
    } else {
        node_crash(node, fault == FAULT_POWER_LOSS);
    }
}

static bool wipe(struct vandal *vandal, struct simulated_node *node)
{
    if (!node->has_started || !(is_reader(node->nodes->model, node->number) ||
                                survives_loss(vandal->survival, 1U << node->number)))
        return false;
    node_wipe(node);
    return true;
}

/* These may find nothing to harm. */
static bool (*const damagers[FAULT_COUNT])(struct vandal *vandal, struct simulated_node *node) = {
    [FAULT_BIT_FLIP] = flip_segment_bit,    [FAULT_MISDIRECTED_WRITE] = misdirect_write,
    [FAULT_LOST_SEGMENT] = lose_segment,    [FAULT_SCATTERED_DAMAGE] = scatter_damage,
    [FAULT_SPARE_FILE] = damage_spare_file, [FAULT_JOURNAL_FLIP] = flip_journal_bit,
    [FAULT_RUINED_STORE] = ruin_store,      [FAULT_WIPE] = wipe,
};

static void damage(struct faults *faults, struct simulated_node *node, enum fault fault)
{
    if (is_reader(faults->nodes->model, node->number) && fault != FAULT_WIPE)
        return;
    const bool has_hit = damagers[fault](&faults->vandal, node);
    faults->workload->disk_was_unreadable |= faults->survival.damages.count > 0;
    if (!has_hit)
        return;
    count_fault(faults, node, fault);
    /* Memory hides damage, and only a start reads the journal and the checkpoint. */
    if (random_one_in(random_of(faults), fault == FAULT_JOURNAL_FLIP ? 1 : 3))
        (fault == FAULT_SCATTERED_DAMAGE ? black_out(faults, node) : node_crash(node, false));
}

static void inject(struct faults *faults, enum fault fault, struct simulated_node *node)
{
    if (faults->workload->is_healed || !faults->enabled[fault])
        return;
    if (damagers[fault] != NULL) {
        damage(faults, node, fault);
        return;
    }
    if (node->broker == NULL)
        return;
    count_fault(faults, node, fault);
    if (fault >= FAULT_RESET && fault <= FAULT_BRIDGE)
        harm_network(faults, node, fault);
    else if (fault >= FAULT_BUCKET_OUTAGE)
        harm_bucket(faults, node, fault);
    else if (fault >= FAULT_HUNG_DISK)
        harm_disk(faults, node, fault);
    else
        harm_process(faults, node, fault);
}

/* Half of the time, one that leads some group. */
static struct simulated_node *pick_victim(const struct faults *faults)
{
    struct nodes *nodes = faults->nodes;
    struct random *random = random_of(faults);
    const struct member_state *leader = NULL;
    if (nodes->consensus.groups.count > 0 && random_one_in(random, 2))
        leader = nodes->consensus.groups.items[random_below(random, nodes->consensus.groups.count)]
                     ->server.member;
    const size_t count = nodes->count + nodes->model->reader_count;
    return &nodes->items[leader != NULL ? (size_t)leader->node : random_below(random, count)];
}

static enum fault draw_fault(const struct faults *faults)
{
    for (;;) {
        const enum fault fault = random_below(random_of(faults), FAULT_COUNT);
        if (faults->enabled[fault])
            return fault;
    }
}

static void keep_injecting(void *argument)
{
    struct faults *faults = argument;
    if (faults->workload->is_healed)
        return;
    const enum fault fault = draw_fault(faults);
    inject(faults, fault, pick_victim(faults));
    /* Faults come in bursts, so that one lands in the recovery from another. */
    struct random *random = random_of(faults);
    const int64_t longest =
        random_one_in(random, 3) ? PICK(random, 50, 1000) * MILLISECOND : 2 * faults->mean_gap;
    sim_alarm(world_of(faults), random_between(random, 0, longest), keep_injecting, faults);
}

static void keep_parting_clusters(void *argument)
{
    struct faults *faults = argument;
    if (faults->workload->is_healed)
        return;
    struct simulated_node *node = pick_victim(faults);
    count_fault(faults, node, FAULT_BETWEEN_CLUSTERS);
    links_harm_crossing(node, faults->peers, draw_duration(faults));
    sim_alarm(world_of(faults), random_between(random_of(faults), 0, 4 * faults->mean_gap),
              keep_parting_clusters, faults);
}

static void spring(void *argument)
{
    const struct ambush *ambush = argument;
    struct faults *faults = ambush->faults;
    const enum fault fault = PICK(random_of(faults), FAULT_KILL, FAULT_POWER_LOSS, FAULT_POWER_LOSS,
                                  FAULT_BLACKOUT, FAULT_PARTITION, FAULT_PAUSE);
    const bool is_other = !faults->enabled[fault] || random_one_in(random_of(faults), 5);
    struct simulated_node *node = ambush->node != NULL ? ambush->node : pick_victim(faults);
    inject(faults, is_other ? draw_fault(faults) : fault, node);
}

static void spring_at_founder(void *argument)
{
    const struct ambush *ambush = argument;
    inject(ambush->faults, FAULT_WIPE, ambush->node);
}

static void lie_in_wait(struct faults *faults, size_t node, uint32_t odds, int64_t longest)
{
    if (faults->ambushes_left == 0 || odds == 0 || !random_one_in(random_of(faults), odds))
        return;
    faults->ambushes_left--;
    sim_alarm(world_of(faults), random_between(random_of(faults), 0, longest), spring,
              &faults->ambushes[node]);
}

void faults_note_start(void *context, struct simulated_node *node)
{
    struct faults *faults = context;
    struct random *random = random_of(faults);
    const int64_t longest = PICK(random, 5, 30, 200, 1000) * MILLISECOND;
    struct ambush *ambush = &faults->ambushes[node->number];
    if (faults->nodes->model->joined_count == 0 && random_one_in(random, 3))
        sim_alarm(world_of(faults), random_between(random, 0, longest), spring_at_founder, ambush);
    else
        lie_in_wait(faults, (size_t)node->number, faults->start_odds, longest);
}

static void bring_disaster(void *argument)
{
    const struct faults *faults = argument;
    sim_trace(world_of(faults), "FAULT: the source dies");
    VECTOR_FOR_EACH (node, faults->nodes) {
        node->stays_down = true;
        node_crash(node, true);
    }
}

static void end_disaster(void *argument)
{
    const struct faults *faults = argument;
    VECTOR_FOR_EACH (node, faults->nodes)
        node_revive(node);
}

void faults_strike(void *context, enum strike strike)
{
    struct faults *faults = context;
    if (strike == STRIKE_AMBUSH)
        lie_in_wait(faults, NODES_MAX, 2, PICK(random_of(faults), 5, 30, 200) * MILLISECOND);
    else
        sim_alarm(world_of(faults), 0, strike == STRIKE_DISASTER ? bring_disaster : end_disaster,
                  faults);
}

void faults_note_promise(void *context)
{
    struct faults *faults = context;
    lie_in_wait(faults, NODES_MAX, faults->promise_odds, 0);
}

void faults_note_moment(void *context, int32_t node, enum moment moment)
{
    struct faults *faults = context;
    lie_in_wait(faults, (size_t)node, faults->moment_odds[moment],
                PICK(random_of(faults), 0, 1, 10) * MILLISECOND);
}

/* Ambushes are earned over time, so that they neither bunch at the start nor stop all progress. */
static void earn_ambush(void *argument)
{
    struct faults *faults = argument;
    faults->ambushes_left = MIN(faults->ambushes_left + 1, 4);
    if (!faults->workload->is_healed)
        sim_alarm(world_of(faults), 2 * faults->mean_gap, earn_ambush, faults);
}

static void enable_some(struct faults *faults)
{
    struct random *random = random_of(faults);
    const size_t node_count = faults->nodes->count;
    const size_t count = faults->bucket != NULL ? FAULT_OUTCAST : FAULT_BUCKET_OUTAGE;
    for (size_t fault = 0; fault < count; fault++)
        faults->enabled[fault] = random_one_in(random, 2);
    faults->enabled[PICK(random, FAULT_KILL, FAULT_POWER_LOSS, FAULT_POWER_LOSS, FAULT_RESET)] =
        true;
    for (size_t fault = FAULT_DELAY; fault <= FAULT_BRIDGE; fault++)
        faults->enabled[fault] &= node_count > (fault == FAULT_BRIDGE ? 2 : 1);
}

/* A broker refuses to keep a catalog in a store that ignores conditions. */
static void start_catalog(struct faults *faults, bool has_faults)
{
    struct sim_catalog *catalog = faults->workload->catalog;
    if (!catalog->is_rest && faults->bucket->conditions == CONDITIONS_IGNORED)
        faults->bucket->conditions = CONDITIONS_HONOURED;
    sim_catalog_start(catalog, faults->bucket, has_faults);
}

void faults_start(struct faults *faults)
{
    struct random *random = random_of(faults);
    faults->survival = (struct survival){faults->nodes, faults->workload};
    faults->vandal.survival = &faults->survival;
    for (size_t node = 0; node <= NODES_MAX; node++)
        faults->ambushes[node] =
            (struct ambush){faults, node < NODES_MAX ? &faults->nodes->items[node] : NULL};
    const bool has_faults = !random_one_in(random, 20);
    if (faults->bucket != NULL)
        s3_start(faults->bucket, world_of(faults), has_faults);
    if (faults->workload->catalog != NULL)
        start_catalog(faults, has_faults);
    if (!has_faults)
        return;
    enable_some(faults);
    faults->mean_gap = PICK(random, 1, 2, 3, 6) * SECOND;
    faults->start_odds = (uint32_t)PICK(random, 3, 8);
    faults->promise_odds = (uint32_t)PICK(random, 0, 200, 1000);
    for (size_t moment = 0; moment < MOMENT_COUNT; moment++)
        faults->moment_odds[moment] = (uint32_t)PICK(random, 0, 4, 20);
    faults_resume(faults);
}

void faults_resume(struct faults *faults)
{
    faults->workload->is_healed = faults->nodes->restarts_promptly = false;
    if (faults->mean_gap == 0)
        return;
    struct random *random = random_of(faults);
    earn_ambush(faults);
    sim_alarm(world_of(faults), random_between(random, 0, faults->mean_gap), keep_injecting,
              faults);
    if (faults->peers != NULL)
        sim_alarm(world_of(faults), random_between(random, 0, 4 * faults->mean_gap),
                  keep_parting_clusters, faults);
}

void faults_free(struct faults *faults)
{
    VECTOR_FREE(&faults->survival.damages);
}

void faults_heal(struct faults *faults)
{
    faults->workload->is_healed = faults->nodes->restarts_promptly = true;
    if (faults->bucket != NULL)
        s3_heal(faults->bucket);
    if (faults->workload->catalog != NULL)
        sim_catalog_heal(faults->workload->catalog);
    for (size_t number = 0; number < CLIENT_MACHINE_COUNT; number++)
        links_mend(faults->nodes, faults->workload->machines[number]);
    MEMBER_FOR_EACH (node, faults->nodes) {
        resume(node);
        make_room(node);
        free_handles(node);
        mend_disk(node);
        sim_disk_settings(node->machine)->hung_until = 0;
        sim_clock_drift(node->machine, 0);
        links_mend(faults->nodes, node->machine);
        if (faults->peers != NULL)
            links_mend(faults->peers, node->machine);
        node_revive(node);
    }
}
