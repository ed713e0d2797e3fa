#include "sim/run.h"

#include <inttypes.h>
#include <signal.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "sim/drills.h"

#if __has_feature(address_sanitizer)
#include <sanitizer/common_interface_defs.h>
#endif

enum {
    /* Ends a loop that never gives the turn back. */
    CPU_SECONDS_MAX = __has_feature(address_sanitizer) ? 300 : 20
};

static char replay_advice[128];

static void advise_and_exit(void)
{
    (void)!write(STDERR_FILENO, replay_advice, strlen(replay_advice));
    _exit(1);
}

static void on_fatal_signal(int number)
{
    const char *cause = number == SIGXCPU ? "the run never ended\n" : "the run crashed\n";
    if (number != SIGABRT)
        (void)!write(STDERR_FILENO, cause, strlen(cause));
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
    const struct workload_kind *choices[32] = {workload_kinds};
    size_t count = 0;
    for (size_t number = 0; workload_kinds[number].name != NULL; number++)
        if (options.workloads == 0 || (options.workloads >> number & 1))
            choices[count++] = &workload_kinds[number];
    return choices[options.seed % MAX(count, 1)];
}

static void report(struct sim_world *world, struct run_result *result)
{
    *result = (struct run_result){sim_hash(world), sim_step_count(world), sim_now(world)};
    size_t count = 0;
    const struct sim_mark *probes = sim_marks(world, SIM_PROBE, &count);
    CHECK(count <= PROBES_MAX);
    for (size_t number = 0; number < count; number++)
        result->probes[number] = probes[number].count;
}

static void run_alone(struct site *site)
{
    site_start(site);
    site_run_for(site, site->workload.duration);
    site_heal(site);
    site_work_with_quorum(site);
    site_read_back(site);
    site_converge(site);
    site_stop(site);
}

void run_seed(struct run_options options, struct run_result *result)
{
    prepare_for_failure(options);
    const struct workload_kind *kind = run_workload(options);
    struct sim_world *world =
        sim_world_create((struct sim_options){.seed = options.seed,
                                              .trace = options.trace,
                                              .fault_sites = true,
                                              .trace_omits_io = !options.traces_io});
    struct site *sites = NEW_ARRAY(struct site, 2);
    const size_t count = kind->standby != NULL ? 2 : 1;
    for (size_t number = 0; number < count; number++)
        site_init(&sites[number], world, number == 0 ? kind : kind->standby);
    if (count == 1)
        run_alone(sites);
    else
        run_drills(&sites[0], &sites[1]);
    report(world, result);
    sim_world_destroy(world);
    for (struct site *site = sites; site < sites + count; site++) {
        add_counts(result->operations, site->workload.operations, OPERATION_COUNT);
        add_counts(result->faults, site->faults.counts, FAULT_COUNT);
        site_free(site);
    }
    memory_free(sites);
    result->processor_time = (int64_t)clock() * (SECOND / CLOCKS_PER_SEC);
}

void add_counts(uint64_t *totals, const uint64_t *counts, size_t count)
{
    for (size_t number = 0; number < count; number++)
        totals[number] += counts[number];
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
