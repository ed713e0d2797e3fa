/* Random damage to logs of many shapes, and its repair, which crashes cut short. */
#include <stdlib.h>

#include "src/base/testing.h"
#include "src/storage/log_reader.h"
#include "src/storage/log_repair.h"
#include "src/storage/test_rig.h"

#define SEGMENTS "/var/data/segments"

enum {
    SEED_COUNT = 150
};

/* Two checkpoints in a row pad an idle tail, so copies need less room than their originals. */
static struct rig *rig_with_padded_segments(uint64_t seed)
{
    struct rig *rig = rig_create(seed, true);
    rig->segment_size = seed % 2 == 0 ? 200 * KIB : 16 * MIB;
    assert_int_equal(rig_start(rig), STATUS_OK);
    for (int step = 0; step < 20; step++) {
        const size_t limit = step % 4 == 0 ? 40000 : 2000;
        assert_true(
            rig_fill(rig, 1, 1 + random_below(&rig->random, 4), random_below(&rig->random, limit)));
        for (uint64_t count = random_below(&rig->random, 3); count > 0; count--)
            rig_checkpoint(rig);
    }
    return rig;
}

static void damage_a_segment(struct rig *rig)
{
    size_t count = 0;
    while (rig_file(rig, SEGMENTS, ".log", count) != NULL)
        count++;
    const char *path = rig_file(rig, SEGMENTS, ".log", random_below(&rig->random, count));
    if (path == NULL)
        return;
    const uint64_t size = MIN((uint64_t)sim_disk_size(rig->machine, path), 300 * KIB);
    const uint64_t position = random_below(&rig->random, size);
    const uint64_t block = align_down(position, IO_BLOCK_SIZE);
    uint8_t junk[3 * IO_BLOCK_SIZE];
    memset(junk, random_one_in(&rig->random, 2) ? 0 : 0xee, sizeof junk);
    const uint64_t kind = size > 0 ? random_below(&rig->random, 4) : 0;
    if (kind == 0)
        assert_true(sim_disk_remove(rig->machine, path));
    else if (kind == 1)
        assert_true(sim_disk_truncate(rig->machine, path, block));
    else if (kind == 2)
        assert_true(sim_disk_overwrite(rig->machine, path, block, SLICE_OF(junk)));
    else
        assert_true(sim_disk_flip_bit(rig->machine, path, position, 5));
}

static void heal(struct fiber *fiber, void *argument)
{
    struct rig *rig = argument;
    REQUIRE(rig, model_heal(fiber, &rig->logs[0]) == rig->damaged_count);
}

static void read_at_random(struct fiber *fiber, void *argument)
{
    struct rig *rig = argument;
    for (int count = 0; count < 60; count++)
        model_read_some(count % 4 == 0 ? NULL : fiber, &rig->logs[0]);
}

static void cut_somewhere(struct fiber *fiber, void *argument)
{
    struct model_log *model = argument;
    model_truncate(fiber, model, 1 + random_below(&model->rig->random, model->entries.count));
}

/* Gives the number of entries that were lost. */
static uint64_t damage_and_repair(struct rig *rig)
{
    rig_checkpoint(rig);
    rig_stop(rig);
    for (uint64_t count = 1 + random_below(&rig->random, 3); count > 0; count--)
        damage_a_segment(rig);
    assert_int_equal(rig_start(rig), STATUS_OK);
    const uint64_t damaged_count = rig->damaged_count;
    for (uint64_t steps = 50; !sim_call_bounded(rig->machine, heal, rig, TIME_NEVER, steps);
         steps = 2 * steps + random_below(&rig->random, steps)) {
        REQUIRE(rig, steps < 10000000);
        rig_crash(rig, true);
        assert_int_equal(rig_start(rig), STATUS_OK);
    }
    sim_call(rig->machine, read_at_random, rig);
    return damaged_count;
}

TEST(a_repaired_log_is_as_good_as_one_that_was_never_damaged)
{
    uint64_t damaged_count = 0;
    for (uint64_t seed = 1; seed <= SEED_COUNT; seed++) {
        struct rig *rig = rig_with_padded_segments(seed);
        rig->expects_damage = true;
        for (int round = 0; round < 2; round++) {
            damaged_count += damage_and_repair(rig);
            if (random_one_in(&rig->random, 2))
                sim_call(rig->machine, cut_somewhere, &rig->logs[0]);
            assert_true(rig_fill(rig, 1, 3, 3000));
            rig_crash(rig, true);
            assert_int_equal(rig_start(rig), STATUS_OK);
            REQUIRE(rig, rig->damaged_count == 0);
            sim_call(rig->machine, read_at_random, rig);
        }
        rig_stop(rig);
        rig_destroy(rig);
    }
    assert_true(damaged_count > (uint64_t)SEED_COUNT * 10);
}

static struct rig *stopped_rig_with_two_segments(void)
{
    struct rig *rig = rig_create(1, false);
    rig->segment_size = 120 * KIB;
    rig->expects_damage = true;
    assert_int_equal(rig_start(rig), STATUS_OK);
    assert_true(rig_fill(rig, 1, 4, 50000));
    rig_checkpoint(rig);
    rig_stop(rig);
    return rig;
}

static void offer_wrong_copies(struct fiber *fiber, void *argument)
{
    static const uint8_t payload[200000] = {0};
    struct rig *rig = argument;
    struct model_log *model = &rig->logs[0];
    struct log_gap gap;
    REQUIRE(rig, log_inspect(fiber, model->log, 2, &gap, NULL) == STATUS_CORRUPT);
    REQUIRE(rig, gap.start.index == 1 && gap.end.index == 3);
    struct log_entry entries[3] = {{.index = 1, .size = sizeof payload}};
    REQUIRE(rig, log_repair(fiber, model->log, &gap, entries, 1, SLICE_OF(payload), NULL) ==
                     STATUS_NOT_FOUND);
    REQUIRE(rig, log_inspect(fiber, model->log, 2, &gap, NULL) == STATUS_CORRUPT);
    REQUIRE(rig, gap.start.index == 1 && gap.end.index == 3);
    REQUIRE(rig, gap.end.position - gap.start.position > sizeof payload);
    entries[2].index = 3;
    entries[0].size = 0;
    const struct slice nothing = SLICE_LITERAL("");
    REQUIRE(rig, log_repair(fiber, model->log, &gap, entries, 3, nothing, NULL) == STATUS_INVALID);
    model_truncate(fiber, model, 1);
    REQUIRE(rig,
            log_repair(fiber, model->log, &gap, entries, 1, nothing, NULL) == STATUS_NOT_FOUND);
    REQUIRE(rig, log_inspect(fiber, model->log, 1, &gap, NULL) == STATUS_NOT_FOUND);
}

TEST(large_copies_get_room_and_surplus_or_late_ones_are_refused)
{
    struct rig *rig = stopped_rig_with_two_segments();
    assert_true(sim_disk_remove(rig->machine, rig_file(rig, SEGMENTS, ".log", 0)));
    assert_int_equal(rig_start(rig), STATUS_OK);
    sim_call(rig->machine, offer_wrong_copies, rig);
    rig_stop(rig);
    rig_destroy(rig);
}

static void seek_into_widened_gap(struct fiber *fiber, void *argument)
{
    static const uint8_t payload[200000] = {0};
    struct rig *rig = argument;
    struct log *log = rig->logs[0].log;
    struct log_gap gap;
    REQUIRE(rig, log_inspect(fiber, log, 1, &gap, NULL) == STATUS_CORRUPT);
    const struct log_entry copy = {.index = 1, .size = sizeof payload};
    REQUIRE(rig,
            log_repair(fiber, log, &gap, &copy, 1, SLICE_OF(payload), NULL) == STATUS_NOT_FOUND);
    AUTO(log_reader_close) struct log_reader reader = log_reader_make(fiber, log, 0);
    /* This loads the index. */
    REQUIRE(rig, log_reader_seek_index(&reader, 2, NULL) == STATUS_OK);
    REQUIRE(rig, log_reader_seek_offset(&reader, 0, NULL) == STATUS_CORRUPT);
}

TEST(the_index_does_not_lead_past_the_room_for_larger_copies)
{
    struct rig *rig = stopped_rig_with_two_segments();
    assert_true(sim_disk_flip_bit(rig->machine, rig_file(rig, SEGMENTS, ".log", 0), 1000, 5));
    assert_int_equal(rig_start(rig), STATUS_OK);
    sim_call(rig->machine, seek_into_widened_gap, rig);
    rig_stop(rig);
    rig_destroy(rig);
}

/* A sector that could not be read may be readable again when the copies are written. */
static void repair_what_is_readable(struct fiber *fiber, void *argument)
{
    struct rig *rig = argument;
    struct log *log = rig->logs[0].log;
    AUTO(log_reader_close) struct log_reader reader = log_reader_make(fiber, log, 0);
    REQUIRE(rig, log_reader_seek_index(&reader, 1, NULL) == STATUS_OK);
    const char *id = strrchr(rig_file(rig, SEGMENTS, ".log", 0), '-') + 1;
    struct log_gap gap = {strtoull(id, NULL, 16), reader.before};
    REQUIRE(rig, log_reader_seek_index(&reader, 4, NULL) == STATUS_OK);
    gap.end = reader.before;
    REQUIRE(rig, log_discard(fiber, log, &gap, 3, NULL) == STATUS_OK);
    REQUIRE(rig, log_reader_seek_index(&reader, 1, NULL) == STATUS_OK);
    REQUIRE(rig, log_reader_next(&reader, NULL) == STATUS_OK && reader.entry.index == 4);
}

TEST(entries_that_a_repair_has_replaced_are_passed_over)
{
    struct rig *rig = rig_create(1, false);
    assert_int_equal(rig_start(rig), STATUS_OK);
    assert_true(rig_fill(rig, 1, 4, 5000));
    rig_checkpoint(rig);
    sim_call(rig->machine, repair_what_is_readable, rig);
    rig_stop(rig);
    rig_destroy(rig);
}

RUN_TESTS(cmocka_unit_test(a_repaired_log_is_as_good_as_one_that_was_never_damaged),
          cmocka_unit_test(large_copies_get_room_and_surplus_or_late_ones_are_refused),
          cmocka_unit_test(the_index_does_not_lead_past_the_room_for_larger_copies),
          cmocka_unit_test(entries_that_a_repair_has_replaced_are_passed_over))
