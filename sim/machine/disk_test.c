#include <errno.h>

#include "sim/machine/testing.h"

enum {
    SEEDS = 100,
    BLOCK = IO_BLOCK_SIZE,
    SECTOR = 512,
};

/* What became of a block, as bits, so that the outcomes of many seeds add up. */
enum outcome {
    ALL_NEW = 1,
    ALL_OLD = 2,
    TORN = 4,
    GARBLED = 8,
};

static _Alignas(BLOCK) uint8_t buffer[4 * BLOCK];

static int open_path(struct sim_machine *machine, const char *path, unsigned flags)
{
    return (int)PERFORM(machine, IO_OPEN, .path = path, .open_flags = flags);
}

static void sync_directory(struct sim_machine *machine, const char *path)
{
    const int handle = open_path(machine, path, IO_OPEN_DIRECTORY);
    assert_int_equal(PERFORM(machine, IO_SYNC, .handle = handle), 0);
    assert_int_equal(PERFORM(machine, IO_CLOSE, .handle = handle), 0);
}

/* Opens "f", which durably holds four blocks of 'o'. */
static int open_old_file(struct sim_machine *machine)
{
    memset(buffer, 'o', sizeof buffer);
    assert_true(sim_disk_overwrite(machine, "f", 0, SLICE_OF(buffer)));
    return open_path(machine, "f", IO_OPEN_DIRECT);
}

static void begin_write(struct sim_machine *machine, struct pending *pending, int handle,
                        uint64_t block, int letter, bool durable)
{
    memset(buffer, letter, BLOCK);
    const struct io_operation operation = {IO_WRITE, .handle = handle, .durable = durable,
                                           .position = block * BLOCK};
    begin(machine, pending, operation, buffer, BLOCK);
}

static int64_t write_block(struct sim_machine *machine, int handle, uint64_t block, int letter,
                           bool durable)
{
    struct pending pending;
    begin_write(machine, &pending, handle, block, letter, durable);
    return finish(machine, &pending);
}

static unsigned outcome_of(struct sim_machine *machine, size_t block)
{
    AUTO(writer_free) struct writer bytes = {0};
    assert_true(sim_disk_read(machine, "f", &bytes));
    assert_true(bytes.size >= (block + 1) * BLOCK);
    unsigned seen = 0;
    for (size_t offset = 0; offset < BLOCK; offset += SECTOR) {
        const uint8_t *sector = bytes.data + block * BLOCK + offset;
        if (memcmp(sector, sector + 1, SECTOR - 1) != 0)
            return GARBLED;
        seen |= *sector == 'n' ? ALL_NEW : ALL_OLD;
    }
    return seen == (ALL_NEW | ALL_OLD) ? TORN : seen;
}

static void run_steps(struct sim_machine *machine, uint64_t steps)
{
    for (; steps > 0; steps--)
        (void)sim_step(sim_machine_world(machine));
}

TEST(a_power_loss_keeps_synced_sectors_and_any_of_the_others)
{
    unsigned outcomes = 0;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        struct sim_machine *machine = machine_with_seed(seed);
        const int handle = open_old_file(machine);
        assert_int_equal(write_block(machine, handle, 0, 'n', false), BLOCK);
        assert_int_equal(PERFORM(machine, IO_SYNC, .handle = handle), 0);
        assert_int_equal(write_block(machine, handle, 1, 'n', false), BLOCK);
        sim_process_kill(machine);
        assert_int_equal(outcome_of(machine, 1), ALL_NEW);
        sim_power_loss(machine);
        assert_int_equal(outcome_of(machine, 0), ALL_NEW);
        assert_int_equal(outcome_of(machine, 2), ALL_OLD);
        outcomes |= outcome_of(machine, 1);
        destroy_world_of(machine);
    }
    assert_int_equal(outcomes, ALL_NEW | ALL_OLD | TORN);
}

TEST(a_write_in_flight_is_garbled_by_a_power_loss_and_never_by_a_kill)
{
    unsigned outcomes[2] = {0};
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        struct sim_machine *machine = machine_with_seed(seed);
        struct pending pending;
        begin_write(machine, &pending, open_old_file(machine), 0, 'n', true);
        run_steps(machine, 1);
        (seed % 2 == 0 ? sim_process_kill : sim_power_loss)(machine);
        outcomes[seed % 2] |= outcome_of(machine, 0);
        destroy_world_of(machine);
    }
    assert_int_equal(outcomes[0], ALL_NEW | ALL_OLD);
    assert_int_equal(outcomes[1], ALL_NEW | ALL_OLD | TORN | GARBLED);
}

TEST(a_sync_does_not_cover_a_write_that_overlaps_it_in_time)
{
    unsigned outcomes = 0;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        struct sim_machine *machine = machine_with_seed(seed);
        const int handle = open_old_file(machine);
        struct pending pending;
        begin_write(machine, &pending, handle, 0, 'n', false);
        assert_int_equal(PERFORM(machine, IO_SYNC, .handle = handle), 0);
        const bool finished_first = pending.done;
        sim_power_loss(machine);
        outcomes |= finished_first ? outcome_of(machine, 0) : 0;
        destroy_world_of(machine);
    }
    assert_int_equal(outcomes, ALL_NEW | ALL_OLD | TORN);
}

TEST(a_durable_write_flushes_itself_alone_and_outlasts_older_changes)
{
    unsigned outcomes = 0;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        struct sim_machine *machine = machine_with_seed(seed);
        const int handle = open_old_file(machine);
        if (seed % 2 == 0)
            assert_int_equal(PERFORM(machine, IO_TRUNCATE, .handle = handle, .size = BLOCK), 0);
        write_block(machine, handle, 0, 'n', false);
        write_block(machine, handle, 1, 'x', false);
        write_block(machine, handle, 1, 'n', true);
        write_block(machine, handle, 7, 'n', true);
        sim_power_loss(machine);
        assert_int_equal(outcome_of(machine, 1), ALL_NEW);
        assert_int_equal(outcome_of(machine, 7), ALL_NEW);
        outcomes |= outcome_of(machine, 0);
        destroy_world_of(machine);
    }
    assert_int_equal(outcomes, ALL_NEW | ALL_OLD | TORN);
}

TEST(a_second_sync_does_not_make_up_for_a_failed_one)
{
    unsigned outcomes = 0;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        struct sim_machine *machine = machine_with_seed(seed);
        const int handle = open_old_file(machine);
        write_block(machine, handle, 0, 'n', false);
        sim_disk_settings(machine)->sync_error_odds = 1;
        assert_int_equal(PERFORM(machine, IO_SYNC, .handle = handle), -EIO);
        sim_disk_settings(machine)->sync_error_odds = 0;
        assert_int_equal(PERFORM(machine, IO_SYNC, .handle = handle), 0);
        assert_int_equal(outcome_of(machine, 0), ALL_NEW);
        sim_power_loss(machine);
        outcomes |= outcome_of(machine, 0);
        destroy_world_of(machine);
    }
    assert_int_equal(outcomes, ALL_NEW | ALL_OLD);
}

TEST(a_rename_is_atomic_and_durable_only_with_its_directory)
{
    unsigned outcomes[2] = {0};
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        struct sim_machine *machine = machine_with_seed(seed);
        (void)open_old_file(machine);
        write_block(machine, open_path(machine, "new", IO_OPEN_CREATE), 0, 'n', true);
        assert_int_equal(PERFORM(machine, IO_RENAME, .path = "new", .new_path = "/f"), 0);
        if (seed % 2 == 1)
            sync_directory(machine, "/");
        sim_power_loss(machine);
        outcomes[seed % 2] |= outcome_of(machine, 0);
        assert_true(outcome_of(machine, 0) == ALL_OLD || sim_disk_size(machine, "new") == -1);
        destroy_world_of(machine);
    }
    assert_int_equal(outcomes[0], ALL_NEW | ALL_OLD);
    assert_int_equal(outcomes[1], ALL_NEW);
}

TEST(an_unsynced_directory_may_vanish_with_all_it_holds)
{
    size_t kept = 0;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        struct sim_machine *machine = machine_with_seed(seed);
        assert_int_equal(PERFORM(machine, IO_MAKE_DIRECTORY, .path = "d"), 0);
        write_block(machine, open_path(machine, "d/f", IO_OPEN_CREATE), 0, 'n', true);
        sync_directory(machine, "d");
        sim_power_loss(machine);
        const bool is_kept = sim_disk_size(machine, "d/f") == BLOCK;
        assert_int_equal(sim_disk_counters(machine).used_bytes, is_kept ? BLOCK : 0);
        kept += is_kept;
        destroy_world_of(machine);
    }
    assert_in_range(kept, 1, SEEDS - 1);
}

TEST(space_runs_out_and_comes_back_when_a_removed_file_closes)
{
    struct sim_machine *machine = machine_with_seed(1);
    sim_disk_settings(machine)->capacity = 12 * KIB;
    const int handle = open_path(machine, "f", IO_OPEN_CREATE);
    assert_int_equal(PERFORM(machine, IO_ALLOCATE, .handle = handle, .size = 16 * KIB), -ENOSPC);
    assert_int_equal(PERFORM(machine, IO_ALLOCATE, .handle = handle, .size = 8 * KIB), 0);
    assert_int_equal(PERFORM(machine, IO_FILE_SIZE, .handle = handle), 8 * KIB);
    const struct io_operation write = {IO_WRITE, .handle = handle};
    assert_int_equal(transfer(machine, write, buffer, sizeof buffer), 12 * KIB);
    assert_int_equal(write_block(machine, handle, 3, 'n', false), -ENOSPC);
    assert_int_equal(PERFORM(machine, IO_REMOVE, .path = "f"), 0);
    struct io_space space;
    assert_int_equal(PERFORM(machine, IO_SPACE, .path = ".", .space = &space), 0);
    assert_int_equal(space.free_bytes, 0);
    assert_int_equal(PERFORM(machine, IO_CLOSE, .handle = handle), 0);
    assert_int_equal(PERFORM(machine, IO_SPACE, .path = ".", .space = &space), 0);
    assert_int_equal(space.free_bytes, 12 * KIB);
    assert_int_equal(sim_process_exit(machine, NULL), STATUS_OK);
    destroy_world_of(machine);
}

TEST(refusals_carry_the_numbers_that_linux_gives)
{
    struct sim_machine *machine = machine_with_seed(1);
    assert_int_equal(open_path(machine, "d/f", IO_OPEN_CREATE), -ENOENT);
    assert_int_equal(PERFORM(machine, IO_MAKE_DIRECTORY, .path = "d"), 0);
    assert_int_equal(PERFORM(machine, IO_MAKE_DIRECTORY, .path = "/d/"), -EEXIST);
    assert_int_equal(open_path(machine, "d", 0), -EISDIR);
    const int first = open_path(machine, "d/f", IO_OPEN_CREATE);
    const int second = open_path(machine, "d/f", 0);
    assert_int_equal(open_path(machine, "d/f/g", 0), -ENOTDIR);
    assert_int_equal(PERFORM(machine, IO_REMOVE, .path = "d"), -ENOTEMPTY);
    assert_int_equal(PERFORM(machine, IO_RENAME, .path = "d", .new_path = "d/e"), -EINVAL);
    assert_int_equal(PERFORM(machine, IO_LOCK, .handle = first), 0);
    assert_int_equal(PERFORM(machine, IO_LOCK, .handle = second), -EWOULDBLOCK);
    assert_int_equal(PERFORM(machine, IO_CLOSE, .handle = first), 0);
    assert_int_equal(PERFORM(machine, IO_LOCK, .handle = second), 0);
    sim_disk_settings(machine)->refuses_direct = true;
    assert_int_equal(open_path(machine, "d/f", IO_OPEN_DIRECT), -EINVAL);
    sim_process_settings(machine)->handle_limit = 1;
    assert_int_equal(open_path(machine, "d/f", 0), -EMFILE);
    sim_disk_settings(machine)->read_error_odds = 1;
    sim_disk_settings(machine)->write_error_odds = 1;
    assert_int_equal(write_block(machine, second, 0, 'n', false), -EIO);
    assert_int_equal(PERFORM(machine, IO_READ, .handle = second), -EIO);
    destroy_world_of(machine);
}

TEST(short_direct_transfers_are_whole_blocks)
{
    struct sim_machine *machine = machine_with_seed(1);
    const int handle = open_old_file(machine);
    sim_disk_settings(machine)->short_odds = 1;
    for (int round = 0; round < 20; round++) {
        const struct io_operation operation = {round % 2 == 0 ? IO_READ : IO_WRITE,
                                               .handle = handle};
        const int64_t size = transfer(machine, operation, buffer, sizeof buffer);
        assert_in_range(size, BLOCK, 3 * BLOCK);
        assert_int_equal(size % BLOCK, 0);
    }
    destroy_world_of(machine);
}

TEST(a_hung_disk_holds_operations_until_its_hang_is_over)
{
    struct sim_machine *machine = machine_with_seed(1);
    sim_disk_settings(machine)->hung_until = 30 * SECOND;
    assert_int_equal(PERFORM(machine, IO_MAKE_DIRECTORY, .path = "d"), 0);
    assert_in_range(sim_now(sim_machine_world(machine)), 30 * SECOND, 31 * SECOND);
    destroy_world_of(machine);
}

TEST(direct_access_is_durable_at_once)
{
    struct sim_machine *machine = machine_with_seed(1);
    assert_true(sim_disk_make_directory(machine, "d"));
    assert_true(sim_disk_overwrite(machine, "d/b", 2, SLICE_LITERAL("abcd")));
    assert_true(sim_disk_overwrite(machine, "d/a", 0, SLICE_LITERAL("")));
    assert_true(sim_disk_flip_bit(machine, "d/b", 2, 5));
    assert_false(sim_disk_flip_bit(machine, "d/b", 6, 0));
    assert_true(sim_disk_truncate(machine, "d/b", 4));
    assert_true(sim_disk_truncate(machine, "d/b", 5));
    sim_power_loss(machine);
    AUTO(writer_free) struct writer seen = {0};
    assert_true(sim_disk_read(machine, "d/b", &seen));
    assert_true(sim_disk_list(machine, "d", &seen));
    assert_true(sim_disk_list_files(machine, "/", &seen));
    assert_true(slice_equal(writer_slice(&seen), SLICE_LITERAL("\0\0Ab\0a\0b\0/d/a\0/d/b\0")));
    assert_true(sim_disk_remove(machine, "d"));
    sim_power_loss(machine);
    assert_false(sim_disk_list(machine, "d", &seen));
    assert_int_equal(sim_disk_counters(machine).used_bytes, 0);
    destroy_world_of(machine);
}

static void write_unaligned(struct sim_machine *machine)
{
    transfer(machine, (struct io_operation){IO_WRITE, .handle = open_old_file(machine)}, buffer, 1);
}

static void change_bytes_in_flight(struct sim_machine *machine)
{
    struct pending pending;
    begin_write(machine, &pending, open_old_file(machine), 0, 'n', false);
    run_steps(machine, 2);
    buffer[7]++;
    finish(machine, &pending);
}

static void close_twice(struct sim_machine *machine)
{
    const int handle = open_old_file(machine);
    PERFORM(machine, IO_CLOSE, .handle = handle);
    PERFORM(machine, IO_CLOSE, .handle = handle);
}

static void close_while_writing(struct sim_machine *machine)
{
    const int handle = open_old_file(machine);
    struct pending pending;
    begin_write(machine, &pending, handle, 0, 'n', false);
    PERFORM(machine, IO_CLOSE, .handle = handle);
}

TEST(misuse_fails_loudly)
{
    assert_fails_loudly(write_unaligned, "is not aligned");
    assert_fails_loudly(change_bytes_in_flight, "changed while in flight");
    assert_fails_loudly(close_twice, "is closed");
    assert_fails_loudly(close_while_writing, "has operations in flight");
}

RUN_TESTS(cmocka_unit_test(a_power_loss_keeps_synced_sectors_and_any_of_the_others),
          cmocka_unit_test(a_write_in_flight_is_garbled_by_a_power_loss_and_never_by_a_kill),
          cmocka_unit_test(a_sync_does_not_cover_a_write_that_overlaps_it_in_time),
          cmocka_unit_test(a_durable_write_flushes_itself_alone_and_outlasts_older_changes),
          cmocka_unit_test(a_second_sync_does_not_make_up_for_a_failed_one),
          cmocka_unit_test(a_rename_is_atomic_and_durable_only_with_its_directory),
          cmocka_unit_test(an_unsynced_directory_may_vanish_with_all_it_holds),
          cmocka_unit_test(space_runs_out_and_comes_back_when_a_removed_file_closes),
          cmocka_unit_test(refusals_carry_the_numbers_that_linux_gives),
          cmocka_unit_test(short_direct_transfers_are_whole_blocks),
          cmocka_unit_test(a_hung_disk_holds_operations_until_its_hang_is_over),
          cmocka_unit_test(direct_access_is_durable_at_once), cmocka_unit_test(misuse_fails_loudly))
