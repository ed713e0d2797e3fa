/* How much is written and flushed, and what happens when the disk refuses. */
#include "src/base/testing.h"
#include "src/storage/test_rig.h"

static struct rig *started_rig(uint64_t seed)
{
    struct rig *rig = rig_create(seed, false);
    sim_disk_settings(rig->machine)->short_odds = 0;
    assert_int_equal(rig_start(rig), STATUS_OK);
    return rig;
}

static uint64_t flush_count(const struct rig *rig)
{
    const struct sim_disk_counters counters = sim_disk_counters(rig->machine);
    return counters.durable_writes + counters.syncs;
}

TEST(large_appends_are_written_about_once)
{
    struct rig *rig = started_rig(1);
    assert_true(rig_fill(rig, 2, 20, 500000));
    rig_checkpoint(rig);
    const uint64_t appended = (uint64_t)2 * 20 * 500000;
    assert_in_range(sim_disk_counters(rig->machine).bytes_written, appended, appended / 100 * 103);
    rig_destroy(rig);
}

TEST(small_appends_to_many_logs_share_a_flush)
{
    struct rig *rig = started_rig(1);
    const uint64_t before = flush_count(rig);
    for (int round = 0; round < 10; round++)
        assert_true(rig_fill(rig, RIG_LOGS_MAX, 1, 200));
    assert_in_range(flush_count(rig) - before, 10, 20);
    rig_destroy(rig);
}

TEST(an_idle_store_stops_writing)
{
    struct rig *rig = rig_create(1, false);
    rig->settings.checkpoint_interval = SECOND;
    assert_int_equal(rig_start(rig), STATUS_OK);
    assert_true(rig_fill(rig, 4, 5, 1000));
    sim_run_for(rig->world, 10 * SECOND);
    const uint64_t before = flush_count(rig);
    sim_run_for(rig->world, 60 * SECOND);
    assert_int_equal(flush_count(rig), before);
    rig_destroy(rig);
}

static void append_small(struct fiber *fiber, void *model)
{
    (void)fiber;
    model_append(model, 1000);
}

static void flush_soon(struct fiber *fiber, void *argument)
{
    (void)fiber;
    const struct model_log *model = argument;
    log_flush_soon(model->log);
}

static void limit_flushes(struct fiber *fiber, void *argument)
{
    (void)fiber;
    const struct model_log *model = argument;
    log_set_flush_limits(model->log, 60 * SECOND, 2500);
}

/* Appends `count` entries, lets time pass, and gives how many of all are not durable. */
static uint64_t unflushed_after(struct rig *rig, int count, int64_t duration)
{
    for (; count > 0; count--)
        sim_call(rig->machine, append_small, &rig->logs[0]);
    sim_run_for(rig->world, duration);
    return rig->logs[0].entries.count - rig->logs[0].durable_index;
}

TEST(flush_limits_hold_appends_back_until_either_is_reached)
{
    struct rig *rig = started_rig(1);
    assert_true(rig_fill(rig, 1, 1, 100));
    sim_run_for(rig->world, 5 * SECOND);
    sim_call(rig->machine, limit_flushes, &rig->logs[0]);
    const uint64_t before = flush_count(rig);
    assert_int_equal(unflushed_after(rig, 1, 30 * SECOND), 1);
    assert_int_equal(unflushed_after(rig, 1, 29 * SECOND), 2);
    assert_int_equal(flush_count(rig), before);
    /* The delay runs from the first of them. */
    assert_int_equal(unflushed_after(rig, 0, 2 * SECOND), 0);

    assert_int_equal(unflushed_after(rig, 2, SECOND), 2);
    assert_int_equal(unflushed_after(rig, 1, SECOND), 0);

    assert_int_equal(unflushed_after(rig, 1, SECOND), 1);
    sim_call(rig->machine, flush_soon, &rig->logs[0]);
    assert_int_equal(unflushed_after(rig, 0, SECOND), 0);

    /* A clean stop keeps what still waits. */
    assert_int_equal(unflushed_after(rig, 1, SECOND), 1);
    rig_stop(rig);
    assert_int_equal(rig_start(rig), STATUS_OK);
    assert_int_equal(rig->logs[0].entries.count, 8);
    rig_destroy(rig);
}

static void replace_log(struct fiber *fiber, void *model)
{
    model_replace(fiber, model, 1000);
}

TEST(a_replaced_log_gives_its_files_back)
{
    struct rig *rig = started_rig(1);
    rig->segment_size = 200 * KIB;
    assert_true(rig_fill(rig, 1, 20, 50000));
    assert_non_null(rig_file(rig, "/var/data/segments", ".log", 3));
    sim_call(rig->machine, replace_log, &rig->logs[0]);
    sim_run_for(rig->world, SECOND);
    assert_null(rig_file(rig, "/var/data/segments", "", 0));
    rig_destroy(rig);
}

static void try_to_replace(struct fiber *fiber, void *argument)
{
    struct model_log *model = argument;
    struct rig *rig = model->rig;
    log_attach_behind(model->log, &model->owner);
    sim_disk_settings(rig->machine)->write_error_odds = 2;
    rig->status = log_replace(fiber, model->log, (struct log_point){1000, 5000}, model->term,
                              SLICE_LITERAL("state"), NULL);
}

TEST(a_log_whose_replacement_failed_does_not_promise_the_new_one)
{
    size_t undecided_count = 0;
    for (uint64_t seed = 0; seed < 20; seed++) {
        struct rig *rig = started_rig(seed);
        assert_true(rig_fill(rig, 1, 20, 1000));
        sim_call(rig->machine, try_to_replace, &rig->logs[0]);
        const struct log *log = rig->logs[0].log;
        const bool is_new = log_start(log).index == 1000;
        assert_int_equal(log_durable_index(log), rig->status == STATUS_OK ? 999 : is_new ? 0 : 20);
        undecided_count += is_new && rig->status != STATUS_OK;
        rig_destroy(rig);
    }
    assert_true(undecided_count > 0);
}

static void cut_last_entry(struct fiber *fiber, void *argument)
{
    struct model_log *model = argument;
    model_truncate(fiber, model, model->entries.count);
}

/* After a crash, blocks that the journal still holds are written again; crash_test destroys some.
 */
TEST(no_block_of_a_segment_is_written_twice)
{
    struct rig *rig = started_rig(1);
    for (int step = 0; step < 200; step++) {
        const size_t limit = step % 5 == 0 ? 100000 : 3000;
        assert_true(rig_fill(rig, 3, 2, random_below(&rig->random, limit)));
        if (step % 3 == 0)
            rig_checkpoint(rig);
        if (step % 7 == 0)
            sim_call(rig->machine, cut_last_entry, &rig->logs[0]);
        if (step % 40 == 0) {
            rig_stop(rig);
            assert_int_equal(rig_start(rig), STATUS_OK);
        }
    }
    assert_true(rig->written_blocks.count > 1000);
    assert_int_equal(rig->rewritten.count, 0);
    rig_destroy(rig);
}

TEST(the_journal_stays_bounded_through_appends_and_restarts)
{
    struct rig *rig = started_rig(1);
    for (int step = 0; step < 125; step++) {
        assert_true(rig_fill(rig, 32, step < 100 ? 8 : 0, 1000));
        assert_in_range(rig_directory_size(rig, "/var/data/journals"), 1,
                        rig->settings.journal_size * 5 / 2);
        if (step >= 100) {
            sim_run_for(rig->world, 2 * SECOND);
            rig_crash(rig, false);
            assert_int_equal(rig_start(rig), STATUS_OK);
        }
    }
    rig_destroy(rig);
}

TEST(a_failed_write_or_flush_fails_the_store)
{
    for (uint64_t seed = 0; seed < 40; seed++) {
        struct rig *rig = started_rig(seed);
        struct sim_disk_settings *disk = sim_disk_settings(rig->machine);
        rig->segment_size = 200 * KIB;
        assert_true(rig_fill(rig, 2, 5, 1000));
        *(seed % 2 == 0 ? &disk->write_error_odds : &disk->sync_error_odds) = 5;
        while (sim_disk_counters(rig->machine).injected_errors == 0)
            rig_fill(rig, 2, 2, random_one_in(&rig->random, 2) ? 1000 : 60000);
        disk->write_error_odds = disk->sync_error_odds = 0;
        sim_run_for(rig->world, SECOND);
        assert_int_equal(rig->failures, 1);
        assert_non_null(strstr(rig->error.message, "/var/data/"));
        rig_stop(rig);
        assert_int_equal(rig->failures, 1);
        rig_crash(rig, true);
        assert_int_equal(rig_start(rig), STATUS_OK);
        rig_destroy(rig);
    }
}

static void append_large(struct fiber *fiber, void *model)
{
    (void)fiber;
    model_append(model, 900000);
}

TEST(a_stop_gives_up_only_for_a_shortage_that_lasts_and_says_so)
{
    for (int lasts = 0; lasts < 2; lasts++) {
        struct rig *rig = started_rig(1);
        struct sim_disk_settings *disk = sim_disk_settings(rig->machine);
        assert_true(rig_fill(rig, 1, 1, 100));
        const uint64_t capacity = disk->capacity;
        disk->capacity = sim_disk_counters(rig->machine).used_bytes;
        sim_call(rig->machine, append_large, &rig->logs[0]);
        sim_run_for(rig->world, 100 * MILLISECOND);
        if (!lasts)
            disk->capacity = capacity;
        rig_stop(rig);
        assert_int_equal(rig->failures, lasts);
        disk->capacity = capacity;
        assert_int_equal(rig_start(rig), STATUS_OK);
        assert_int_equal(rig->logs[0].entries.count, 2 - lasts);
        rig_destroy(rig);
    }
}

/* The seed decides whether the spare file is refused before the start's flush ends. */
TEST(a_start_and_a_stop_need_no_room_for_a_spare_journal_file)
{
    for (uint64_t seed = 1; seed <= 16; seed++) {
        struct rig *rig = started_rig(seed);
        struct sim_disk_settings *disk = sim_disk_settings(rig->machine);
        assert_true(rig_fill(rig, 1, 1, 100));
        rig_stop(rig);
        disk->capacity = sim_disk_counters(rig->machine).used_bytes;
        while (rig_start(rig) != STATUS_OK) {
            assert_int_equal(rig->status, STATUS_NO_SPACE);
            disk->capacity += 128 * KIB;
        }
        rig_stop(rig);
        assert_int_equal(rig->failures, 0);
        rig_destroy(rig);
    }
}

static void trim_until_open(struct fiber *fiber, void *argument)
{
    struct rig *rig = argument;
    model_read_some(fiber, &rig->logs[0]);
    while (store_admission(rig->stores[0]) != STORE_OPEN) {
        for (size_t group = 0; group < rig->log_count; group++)
            model_trim(&rig->logs[group], rig->logs[group].entries.count);
        fiber_sleep(fiber, SECOND);
    }
}

TEST(a_full_disk_refuses_records_until_logs_are_trimmed)
{
    for (int run = 0; run < 4; run++) {
        struct rig *rig = started_rig(run);
        sim_disk_settings(rig->machine)->capacity = 12 * MIB;
        rig->segment_size = 512 * KIB;
        sim_run_for(rig->world, 2 * SECOND);
        assert_false(rig_fill(rig, 8, 10000, run % 2 == 0 ? 2000 : 100000));
        assert_int_equal(store_admission(rig->stores[0]), STORE_FULL);
        assert_true(rig_fill(rig, 8, 0, 0));
        rig_checkpoint(rig);
        if (run >= 2) {
            rig_crash(rig, true);
            assert_int_equal(rig_start(rig), STATUS_OK);
        }
        while (rig_fill(rig, 8, 10, 2000))
            continue;
        assert_true(sim_call_bounded(rig->machine, trim_until_open, rig, 30 * SECOND, UINT64_MAX));
        sim_run_for(rig->world, 2 * SECOND);
        assert_true(rig_fill(rig, 8, 5, 2000));
        assert_int_equal(rig->failures, 0);
        rig_stop(rig);
        rig_destroy(rig);
    }
}

static void delete_log(struct fiber *fiber, void *model)
{
    (void)fiber;
    model_delete(model);
}

/* Deletes two full segments on a disk that writes 1 MiB a second, and gives the MiB left. */
static uint64_t size_left_after(int64_t duration, uint64_t capacity)
{
    struct rig *rig = rig_create(1, false);
    rig->settings.write_rate = MIB;
    sim_disk_settings(rig->machine)->capacity = capacity;
    assert_int_equal(rig_start(rig), STATUS_OK);
    assert_true(rig_fill(rig, 1, 330, 100000));
    rig_checkpoint(rig);
    sim_call(rig->machine, delete_log, &rig->logs[0]);
    sim_run_for(rig->world, duration);
    const uint64_t size = rig_directory_size(rig, "/var/data/segments");
    rig_stop(rig);
    assert_int_equal(rig_directory_size(rig, "/var/data/segments"), 0);
    rig_destroy(rig);
    return size / MIB;
}

TEST(removals_are_spread_out_unless_room_is_short)
{
    assert_in_range(size_left_after(5 * SECOND, 10 * GIB), 26, 29);
    assert_int_equal(size_left_after(12 * SECOND, 10 * GIB), 0);
    assert_int_equal(size_left_after(2 * SECOND, 100 * MIB), 0);
}

RUN_TESTS(cmocka_unit_test(large_appends_are_written_about_once),
          cmocka_unit_test(small_appends_to_many_logs_share_a_flush),
          cmocka_unit_test(flush_limits_hold_appends_back_until_either_is_reached),
          cmocka_unit_test(a_replaced_log_gives_its_files_back),
          cmocka_unit_test(a_log_whose_replacement_failed_does_not_promise_the_new_one),
          cmocka_unit_test(an_idle_store_stops_writing),
          cmocka_unit_test(no_block_of_a_segment_is_written_twice),
          cmocka_unit_test(the_journal_stays_bounded_through_appends_and_restarts),
          cmocka_unit_test(a_failed_write_or_flush_fails_the_store),
          cmocka_unit_test(a_stop_gives_up_only_for_a_shortage_that_lasts_and_says_so),
          cmocka_unit_test(a_start_and_a_stop_need_no_room_for_a_spare_journal_file),
          cmocka_unit_test(a_full_disk_refuses_records_until_logs_are_trimmed),
          cmocka_unit_test(removals_are_spread_out_unless_room_is_short))
