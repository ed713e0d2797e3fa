/* Which data directories are accepted, and what a refusal says. */
#include "src/base/testing.h"
#include "src/storage/test_rig.h"

#define IDENTITY "/var/data/identity"

static void join_cluster(struct fiber *fiber, void *argument)
{
    struct rig *rig = argument;
    struct directory_identity *identity = &rig->directory.identity;
    REQUIRE(rig, identity->node_id == -1 && uuid_is_zero(identity->cluster));
    identity->node_id = rig->node_id;
    identity->cluster = uuid_generate(&rig->random);
    while (identity->founder_count < DIRECTORY_FOUNDERS_MAX)
        identity->founders[identity->founder_count++] = uuid_generate(&rig->random);
    REQUIRE(rig, data_directory_save(fiber, &rig->directory, &rig->error) == STATUS_OK);
}

static struct rig *stopped_rig_of_node(int32_t node_id)
{
    struct rig *rig = rig_create(1, false);
    rig->node_id = node_id;
    assert_int_equal(rig_start(rig), STATUS_OK);
    sim_call(rig->machine, join_cluster, rig);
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
    const struct directory_identity identity = rig->directory.identity;
    assert_false(uuid_is_zero(identity.directory));
    rig->node_id = 8;
    assert_refused(rig, STATUS_INVALID, "belongs to node 7");
    rig->node_id = -1;
    assert_int_equal(rig_start(rig), STATUS_OK);
    assert_int_equal(rig->directory.identity.node_id, 7);
    assert_memory_equal(&rig->directory.identity, &identity, sizeof identity);
    rig_destroy(rig);
}

static void set_aside(struct fiber *fiber, void *argument)
{
    struct rig *rig = argument;
    struct data_directory directory;
    REQUIRE(rig, data_directory_open(fiber, &directory, "/var/data", -1, &rig->error) == STATUS_OK);
    REQUIRE(rig, data_directory_set_aside(fiber, &directory, &rig->error) == STATUS_OK);
    data_directory_close(fiber, &directory);
}

TEST(a_directory_that_is_set_aside_never_starts_empty_under_its_old_uuid)
{
    bool was_cut_short = true;
    for (uint64_t steps = 1; was_cut_short; steps++) {
        struct rig *rig = stopped_rig_of_node(7);
        const struct directory_identity old = rig->directory.identity;
        assert_true(sim_disk_remove(rig->machine, "/var/data/journals/0/checkpoint.1"));
        assert_true(sim_disk_remove(rig->machine, "/var/data/journals/0/checkpoint.2"));
        rig->logs[0].existence = ABSENT;
        was_cut_short = !sim_call_bounded(rig->machine, set_aside, rig, TIME_NEVER, steps);
        rig_crash(rig, true);
        if (rig_start(rig) != STATUS_OK) {
            assert_true(was_cut_short);
            sim_call(rig->machine, set_aside, rig);
            assert_int_equal(rig_start(rig), STATUS_OK);
        }
        assert_false(uuid_equal(rig->directory.identity.directory, old.directory));
        assert_true(uuid_equal(rig->directory.identity.cluster, old.cluster));
        assert_int_equal(rig->directory.identity.node_id, 7);
        char journals[128];
        (void)snprintf(journals, sizeof journals, "/var/data/damaged-%s/journals",
                       uuid_format(old.directory).text);
        assert_non_null(rig_file(rig, journals, "", 0));
        rig_destroy(rig);
    }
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

TEST(a_shortage_of_descriptors_is_not_taken_for_direct_io)
{
    struct rig *rig = stopped_rig_of_node(0);
    sim_disk_settings(rig->machine)->refuses_direct = true;
    sim_process_settings(rig->machine)->handle_limit = 1;
    assert_refused(rig, STATUS_IO, "ulimit");
    assert_false(rig->directory.direct_io);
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
          cmocka_unit_test(a_directory_that_is_set_aside_never_starts_empty_under_its_old_uuid),
          cmocka_unit_test(a_newer_format_is_refused),
          cmocka_unit_test(a_damaged_or_missing_identity_is_refused),
          cmocka_unit_test(a_shortage_of_descriptors_is_not_taken_for_direct_io),
          cmocka_unit_test(direct_io_is_used_only_where_it_is_allowed))
