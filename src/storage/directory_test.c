/* Which data directories are accepted, and what a refusal says. */
#include "src/base/testing.h"
#include "src/storage/test_rig.h"

#define IDENTITY "/var/data/identity"

static struct rig *stopped_rig_of_node(int32_t node_id)
{
    struct rig *rig = rig_create(1, false);
    rig->node_id = node_id;
    assert_int_equal(rig_start(rig), STATUS_OK);
    assert_true(rig_fill(rig, 1, 3, 100));
    rig_stop(rig);
    return rig;
}

static struct rig *rig_with_file(const char *path)
{
    struct rig *rig = rig_create(1, false);
    assert_true(sim_disk_make_directory(rig->machine, "/var"));
    assert_true(sim_disk_make_directory(rig->machine, "/var/data"));
    assert_true(sim_disk_overwrite(rig->machine, path, 0, SLICE_LITERAL("text")));
    return rig;
}

static void assert_refused(struct rig *rig, enum status status, const char *text)
{
    assert_int_equal(rig_start(rig), status);
    if (strstr(rig->error.message, text) == NULL)
        fail_msg("\"%s\" does not say \"%s\"", rig->error.message, text);
}

static void open_again(struct fiber *fiber, void *argument)
{
    struct rig *rig = argument;
    struct data_directory second;
    REQUIRE(rig, data_directory_open(fiber, &second, "/var/data", -1, &rig->error) != STATUS_OK);
}

TEST(a_locked_directory_is_refused)
{
    struct rig *rig = stopped_rig_of_node(0);
    assert_int_equal(rig_start(rig), STATUS_OK);
    sim_call(rig->machine, open_again, rig);
    assert_non_null(strstr(rig->error.message, "--data-dir"));
    assert_true(rig_fill(rig, 1, 3, 100));
    rig_stop(rig);
    rig_destroy(rig);
}

TEST(a_foreign_directory_is_refused_and_left_alone)
{
    struct rig *rig = rig_with_file("/var/data/thesis.txt");
    assert_refused(rig, STATUS_INVALID, "thesis.txt");
    assert_null(rig_file(rig, "/var/data", "", 1));
    rig_destroy(rig);
}

TEST(a_hidden_file_does_not_make_a_directory_foreign)
{
    struct rig *rig = rig_with_file("/var/data/.keep");
    assert_int_equal(rig_start(rig), STATUS_OK);
    rig_destroy(rig);
}

TEST(a_directory_keeps_its_identity_and_refuses_another_node)
{
    struct rig *rig = stopped_rig_of_node(7);
    const struct uuid uuid = rig->directory.identity.directory;
    assert_false(uuid_is_zero(uuid));
    rig->node_id = 8;
    assert_refused(rig, STATUS_INVALID, "belongs to node 7");
    rig->node_id = -1;
    assert_int_equal(rig_start(rig), STATUS_OK);
    assert_int_equal(rig->directory.identity.node_id, 7);
    assert_true(uuid_equal(rig->directory.identity.directory, uuid));
    rig_destroy(rig);
}

TEST(a_newer_format_is_refused)
{
    struct rig *rig = stopped_rig_of_node(0);
    assert_true(sim_disk_overwrite(rig->machine, IDENTITY, 0,
                                   SLICE_LITERAL("weir data directory\nformat 9")));
    assert_refused(rig, STATUS_UNSUPPORTED, "format 9");
    rig_destroy(rig);
}

TEST(a_damaged_or_missing_identity_is_refused)
{
    struct rig *rig = stopped_rig_of_node(0);
    assert_true(sim_disk_flip_bit(rig->machine, IDENTITY, 45, 0));
    assert_refused(rig, STATUS_CORRUPT, "damaged");
    assert_true(sim_disk_remove(rig->machine, IDENTITY));
    assert_refused(rig, STATUS_INVALID, "no identity file");
    rig_destroy(rig);
}

TEST(direct_io_is_used_only_where_it_is_allowed)
{
    struct rig *rig = stopped_rig_of_node(0);
    for (int run = 0; run < 3; run++) {
        sim_disk_settings(rig->machine)->refuses_direct = run == 1;
        assert_int_equal(rig_start(rig), STATUS_OK);
        assert_int_equal(rig->directory.direct_io, run != 1);
        assert_true(rig_fill(rig, 2, 3, 100) && rig_fill(rig, 2, 3, 100000));
        rig_crash(rig, true);
    }
    rig_destroy(rig);
}

TEST(a_failed_flush_of_any_directory_refuses_the_first_start)
{
    for (uint64_t seed = 0; seed < 60; seed++) {
        struct rig *rig = rig_create(seed, false);
        sim_disk_settings(rig->machine)->sync_error_odds = 15;
        const bool started = rig_start(rig) == STATUS_OK && rig->failures == 0;
        assert_int_equal(started, sim_disk_counters(rig->machine).injected_errors == 0);
        rig_destroy(rig);
    }
}

RUN_TESTS(cmocka_unit_test(a_failed_flush_of_any_directory_refuses_the_first_start),
          cmocka_unit_test(a_locked_directory_is_refused),
          cmocka_unit_test(a_foreign_directory_is_refused_and_left_alone),
          cmocka_unit_test(a_hidden_file_does_not_make_a_directory_foreign),
          cmocka_unit_test(a_directory_keeps_its_identity_and_refuses_another_node),
          cmocka_unit_test(a_newer_format_is_refused),
          cmocka_unit_test(a_damaged_or_missing_identity_is_refused),
          cmocka_unit_test(direct_io_is_used_only_where_it_is_allowed))
