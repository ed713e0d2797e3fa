#include "sim/run.h"

#include <inttypes.h>
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

#if __has_feature(address_sanitizer)
#include <sanitizer/common_interface_defs.h>
#endif

/* For each stage after the healing. */
#define PROGRESS_BOUND (60 * SECOND)
/* Outlasts the timers that tidy up after clients. */
#define QUIET_TIME (660 * SECOND)

enum {
    /* Ends a loop that never gives the turn back. */
    CPU_SECONDS_MAX = 300
};

struct run {
    struct sim_world *world;
    struct workload workload;
    struct nodes nodes;
    struct faults faults;
};

static char replay_advice[128];

static void advise_and_exit(void)
{
    (void)!write(STDERR_FILENO, replay_advice, strlen(replay_advice));
    _exit(1);
}

static void on_fatal_signal(int number)
{
    static const char crashed[] = "the run crashed or never ended\n";
    if (number != SIGABRT)
        (void)!write(STDERR_FILENO, crashed, sizeof crashed - 1);
    advise_and_exit();
}

static void prepare_for_failure(struct run_options options)
{
    (void)snprintf(replay_advice, sizeof replay_advice,
                   "replay with: weir-sim --seed %" PRIu64 " --workload %s --trace\n", options.seed,
                   run_workload(options)->name);
    const struct sigaction action = {.sa_handler = on_fatal_signal, .sa_flags = SA_ONSTACK};
    (void)sigaction(SIGABRT, &action, NULL);
    (void)sigaction(SIGXCPU, &action, NULL);
    (void)setrlimit(RLIMIT_CPU, &(struct rlimit){CPU_SECONDS_MAX, CPU_SECONDS_MAX + 1});
#if __has_feature(address_sanitizer)
    __sanitizer_set_death_callback(advise_and_exit);
#else
    static char stack[64 * KIB];
    (void)sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL};
    for (size_t number = 0; number < ARRAY_COUNT(faults); number++)
        (void)sigaction(faults[number], &action, NULL);
#endif
}

const struct workload_kind *run_workload(struct run_options options)
{
    size_t count = 1;
    while (workload_kinds[count].name != NULL)
        count++;
    return options.workload != NULL ? options.workload : &workload_kinds[options.seed % count];
}

static bool never(const struct run *run)
{
    (void)run;
    return false;
}

static bool clients_have_ended(const struct run *run)
{
    return workload_unfinished(&run->workload) == NULL;
}

static bool nodes_have_settled(const struct run *run)
{
    return nodes_are_settled(&run->nodes);
}

static bool run_until(struct run *run, int64_t duration, bool (*is_done)(const struct run *run))
{
    const int64_t deadline = sim_now(run->world) + duration;
    while (!is_done(run) && sim_now(run->world) < deadline && sim_step(run->world))
        nodes_watch(&run->nodes);
    return is_done(run);
}

static void await_clients(struct run *run, const char *stage)
{
    if (!run_until(run, PROGRESS_BOUND, clients_have_ended))
        sim_fail(run->world, "no progress %s: %s", stage, workload_unfinished(&run->workload));
}

static void await_nodes(struct run *run)
{
    if (!run_until(run, PROGRESS_BOUND, nodes_have_settled))
        sim_fail(run->world, "a node does not %s", run->nodes.stays_down ? "stop" : "get ready");
}

static void start(struct run *run, struct run_options options)
{
    run->world = sim_world_create(
        (struct sim_options){.seed = options.seed, .trace = options.trace, .fault_sites = true});
    struct model *model = model_create(run->world);
    run->faults = (struct faults){.nodes = &run->nodes, .workload = &run->workload};
    run->nodes =
        (struct nodes){.model = model, .started = faults_note_start, .context = &run->faults};
    run->workload = (struct workload){
        .kind = run_workload(options),
        .model = model,
        .duration = PICK(sim_random(run->world), 2, 5, 12) * SECOND,
        .promised = faults_note_promise,
        .context = &run->faults,
    };
    faults_start(&run->faults);
    nodes_start(&run->nodes);
    run->workload.node_count = run->nodes.count;
    for (size_t id = 0; id < run->nodes.count; id++)
        run->workload.bootstrap_hosts[id] = sim_machine_name(run->nodes.items[id].machine);
    workload_start(&run->workload);
}

/* Mostly after a last power loss, so that what is read comes from the disk. */
static void read_back(struct run *run)
{
    const struct model *model = run->nodes.model;
    if (run->faults.mean_gap > 0 && !random_one_in(sim_random(run->world), 4))
        for (size_t id = 0; id < run->nodes.count; id++)
            node_crash(&run->nodes.items[id], true);
    await_nodes(run);
    workload_read_back(&run->workload);
    await_clients(run, "in reading back");
    for (size_t topic = 0; topic < model->topic_count; topic++)
        for (size_t index = 0; index < PARTITIONS_MAX; index++)
            check_order(model, &model->topics[topic].partitions[index]);
}

static void stop(struct run *run)
{
    run->nodes.stays_down = true;
    for (size_t id = 0; id < run->nodes.count; id++)
        node_ask_to_stop(&run->nodes.items[id]);
    await_nodes(run);
}

static void report(const struct run *run, struct run_result *result)
{
    *result =
        (struct run_result){sim_hash(run->world), sim_step_count(run->world), sim_now(run->world)};
    memcpy(result->operations, run->workload.operations, sizeof result->operations);
    memcpy(result->faults, run->faults.counts, sizeof result->faults);
    size_t count = 0;
    const struct sim_mark *probes = sim_marks(run->world, SIM_PROBE, &count);
    CHECK(count <= PROBES_MAX);
    for (size_t number = 0; number < count; number++)
        result->probes[number] = probes[number].count;
}

void run_seed(struct run_options options, struct run_result *result)
{
    prepare_for_failure(options);
    struct run run = {0};
    start(&run, options);
    run_until(&run, run.workload.duration, never);
    sim_trace(run.world, "all faults end");
    faults_heal(&run.faults);
    await_clients(&run, "after the faults ended");
    if (random_one_in(sim_random(run.world), 20))
        run_until(&run, QUIET_TIME, never);
    read_back(&run);
    stop(&run);
    report(&run, result);
    sim_world_destroy(run.world);
    nodes_free(&run.nodes);
    model_destroy(run.nodes.model);
}

uint64_t sum_of(const uint64_t *counts, size_t count)
{
    uint64_t sum = 0;
    while (count > 0)
        sum += counts[--count];
    return sum;
}

static void print_counts(const char *title, const uint64_t *counts, const char *const *names,
                         size_t count)
{
    printf("%" PRIu64 " %s", sum_of(counts, count), title);
    const char *separator = ":";
    for (size_t number = 0; number < count; number++) {
        if (counts[number] > 0) {
            printf("%s %" PRIu64 " %s", separator, counts[number], names[number]);
            separator = ",";
        }
    }
    printf("\n");
}

void run_print_counts(const struct run_result *result)
{
    print_counts("acknowledged operations", result->operations, operation_names, OPERATION_COUNT);
    print_counts("faults", result->faults, fault_names, FAULT_COUNT);
}
