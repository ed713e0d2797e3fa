#include "sim/machine/testing.h"
#include "src/base/plain_allocator.h"
#include "src/reactor/probe.h"

static void allocate_and_sleep(struct fiber *fiber, void *argument)
{
    uint8_t *block = memory_allocate_aligned(5000, IO_BLOCK_SIZE);
    assert_int_equal((uintptr_t)block % IO_BLOCK_SIZE, 0);
    assert_int_not_equal(block[4999], 0);
    fiber_sleep(fiber, 10 * SECOND);
    memory_free(block);
    if (argument != NULL)
        ++*(int *)argument;
}

static void sleep_everywhere(struct fiber *fiber, void *argument)
{
    fiber_call_all(fiber, allocate_and_sleep, argument);
}

TEST(a_kill_discards_memory_and_fibers_without_running_them)
{
    const size_t before = plain_allocator()->used(plain_allocator());
    struct sim_machine *machine = machine_with_seed(1);
    sim_process_settings(machine)->shard_count = 3;
    int finished = 0;
    assert_false(sim_call_bounded(machine, sleep_everywhere, &finished, SECOND, UINT64_MAX));
    assert_true(sim_memory_used(machine, 2) >= 5000);
    sim_process_kill(machine);
    assert_false(sim_process_is_running(machine));
    sim_call(machine, sleep_everywhere, &finished);
    assert_int_equal(finished, 3);
    assert_true(sim_memory_peak(machine, 2) >= sim_memory_used(machine, 2) + 5000);
    assert_int_equal(sim_process_exit(machine, NULL), STATUS_OK);
    destroy_world_of(machine);
    assert_int_equal(plain_allocator()->used(plain_allocator()), before);
}

static void leak(struct fiber *fiber, void *argument)
{
    (void)fiber;
    *(void **)argument = memory_allocate(77);
}

static void assert_exit_names(struct sim_machine *machine, const char *text)
{
    struct error error;
    assert_int_equal(sim_process_exit(machine, &error), STATUS_INVALID);
    assert_non_null(strstr(error.message, text));
}

TEST(an_exit_names_what_was_left_behind)
{
    struct sim_machine *machine = machine_with_seed(1);
    void *block = NULL;
    sim_call(machine, leak, (void *)&block);
    assert_exit_names(machine, "77 bytes in 1 blocks");
    PERFORM(machine, IO_OPEN, .path = "f", .open_flags = IO_OPEN_CREATE);
    assert_exit_names(machine, "1 handles");
    assert_false(sim_call_bounded(machine, allocate_and_sleep, NULL, TIME_NEVER, 1));
    assert_exit_names(machine, "1 timers");
    destroy_world_of(machine);
}

static void resume(void *machine)
{
    sim_process_resume(machine);
}

TEST(a_paused_process_waits_while_its_clocks_go_on)
{
    struct sim_machine *machine = machine_with_seed(1);
    struct sim_world *world = sim_machine_world(machine);
    const int64_t started_ms = sim_wall_time_ms(machine);
    sim_spawn(machine, allocate_and_sleep, NULL);
    sim_run_for(world, SECOND);
    sim_process_pause(machine);
    sim_alarm(world, 60 * SECOND, resume, machine);
    sim_wall_clock_jump(machine, -5000);
    sim_run_for(world, 59 * SECOND);
    assert_int_equal(sim_spawned_count(machine), 1);
    assert_int_equal(sim_wall_time_ms(machine) - started_ms, 55000);
    sim_run_for(world, 2 * SECOND);
    assert_int_equal(sim_spawned_count(machine), 0);
    destroy_world_of(machine);
}

TEST(a_drifting_clock_ends_a_sleep_early_or_late)
{
    static const struct {
        int64_t per_mille;
        int64_t sleep_seconds;
    } cases[] = {{1000, 5}, {-500, 20}};
    for (size_t number = 0; number < ARRAY_COUNT(cases); number++) {
        struct sim_machine *machine = machine_with_seed(1);
        struct sim_world *world = sim_machine_world(machine);
        const int64_t started_ms = sim_wall_time_ms(machine);
        sim_clock_drift(machine, cases[number].per_mille);
        sim_call(machine, allocate_and_sleep, NULL);
        assert_int_equal(sim_now(world) / SECOND, cases[number].sleep_seconds);
        assert_int_equal((sim_wall_time_ms(machine) - started_ms) / 1000, 10);
        destroy_world_of(machine);
    }
}

static int64_t answer(struct io_operation *operation)
{
    return memory_current() == NULL ? (int64_t)operation->size : -1;
}

TEST(a_job_runs_without_an_allocator)
{
    struct sim_machine *machine = machine_with_seed(1);
    assert_int_equal(PERFORM(machine, IO_JOB, .size = 42, .job = answer), 42);
    destroy_world_of(machine);
}

static void pass_marks(struct fiber *fiber, void *argument)
{
    const struct shard *shard = fiber_shard(fiber);
    for (int round = 0; round < 1000; round++) {
        PROBE(shard, round < 3, "early");
        PROBE(shard, round == 9, "early");
        PROBE(shard, argument != NULL, "argument");
        (void)FAULT_SITE(shard, "site");
    }
}

TEST(probes_are_counted_by_name_and_some_seeds_enable_a_site)
{
    size_t enabled = 0;
    for (uint64_t seed = 0; seed < 40; seed++) {
        struct sim_world *world =
            sim_world_create((struct sim_options){.seed = seed, .fault_sites = true});
        struct sim_machine *machine = sim_machine_create(world, "a");
        sim_call(machine, pass_marks, NULL);
        size_t count = 0;
        const struct sim_mark *probes = sim_marks(world, SIM_PROBE, &count);
        assert_int_equal(count, 2);
        assert_string_equal(probes[0].name, "argument");
        assert_int_equal(probes[0].count, 0);
        assert_int_equal(probes[1].count, 4);
        const uint64_t fired = sim_mark_count(world, SIM_FAULT_SITE, "site");
        enabled += fired > 0;
        sim_fault_site_set(world, "site", 1);
        sim_call(machine, pass_marks, NULL);
        sim_fault_site_set(world, "site", 0);
        sim_call(machine, pass_marks, NULL);
        assert_int_equal(sim_mark_count(world, SIM_FAULT_SITE, "site"), fired + 1000);
        sim_world_destroy(world);
    }
    assert_in_range(enabled, 1, 20);
}

static void append_forever(struct fiber *fiber, void *argument)
{
    struct shard *shard = fiber_shard(fiber);
    shard_log(shard, LOG_INFO, "test", "appending");
    const char path[] = {(char)('a' + shard->index), '\0'};
    struct io_operation operation = {IO_OPEN, .path = path, .open_flags = IO_OPEN_CREATE};
    const int handle = (int)fiber_io(fiber, operation);
    const struct iovec vector = {argument, strlen(argument)};
    operation =
        (struct io_operation){IO_WRITE, .handle = handle, .vectors = &vector, .vector_count = 1};
    for (;;) {
        operation.durable = shard_random(shard) % 4 == 0;
        operation.position += (uint64_t)fiber_io(fiber, operation);
        fiber_yield_if_due(fiber);
    }
}

static void append_everywhere(struct fiber *fiber, void *argument)
{
    fiber_call_all(fiber, append_forever, argument);
}

static uint64_t hash_of_run(uint64_t seed, const char *text, FILE *trace)
{
    struct sim_world *world = sim_world_create((struct sim_options){.seed = seed, .trace = trace});
    struct sim_machine *machine = sim_machine_create(world, "a");
    sim_process_settings(machine)->shard_count = 3;
    for (int round = 0; round < 4; round++) {
        assert_false(sim_call_bounded(machine, append_everywhere, (void *)text, TIME_NEVER, 1000));
        (round % 2 == 0 ? sim_power_loss : sim_process_kill)(machine);
    }
    assert_true(sim_log_contains(world, "a/2 INFO test: appending"));
    const uint64_t hash = sim_hash(world);
    sim_world_destroy(world);
    return hash;
}

TEST(the_hash_follows_the_seed_and_the_bytes_and_not_the_trace)
{
    FILE *trace = tmpfile();
    CHECK(trace != NULL);
    const uint64_t hash = hash_of_run(1, "some bytes", trace);
    assert_true(ftell(trace) > 0);
    assert_int_equal(fclose(trace), 0);
    assert_int_equal(hash_of_run(1, "some bytes", NULL), hash);
    assert_int_not_equal(hash_of_run(2, "some bytes", NULL), hash);
    assert_int_not_equal(hash_of_run(1, "same bytes", NULL), hash);
    print_message("hash %016llx\n", (unsigned long long)hash);
}

static void wait_forever(struct fiber *fiber, void *argument)
{
    (void)argument;
    for (;;)
        fiber_suspend(fiber);
}

static void call_and_hang(struct sim_machine *machine)
{
    sim_call(machine, wait_forever, NULL);
}

TEST(a_call_that_hangs_fails_loudly)
{
    assert_fails_loudly(call_and_hang, "never returned");
}

RUN_TESTS(cmocka_unit_test(a_kill_discards_memory_and_fibers_without_running_them),
          cmocka_unit_test(an_exit_names_what_was_left_behind),
          cmocka_unit_test(a_paused_process_waits_while_its_clocks_go_on),
          cmocka_unit_test(a_drifting_clock_ends_a_sleep_early_or_late),
          cmocka_unit_test(a_job_runs_without_an_allocator),
          cmocka_unit_test(probes_are_counted_by_name_and_some_seeds_enable_a_site),
          cmocka_unit_test(the_hash_follows_the_seed_and_the_bytes_and_not_the_trace),
          cmocka_unit_test(a_call_that_hangs_fails_loudly))
