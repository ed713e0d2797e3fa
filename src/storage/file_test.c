/* Whole reads of files that answer in parts. */
#include "src/storage/file.h"

#include "src/base/testing.h"
#include "src/storage/test_rig.h"

#define PATH "/file"
#define GROWN_SIZE ((uint64_t)2 * IO_BLOCK_SIZE)

static void grow(struct fiber *fiber, void *handle)
{
    assert_int_equal(file_allocate(fiber, *(int *)handle, GROWN_SIZE), 0);
}

static void read_while_growing(struct fiber *fiber, void *argument)
{
    (void)argument;
    struct error error;
    assert_int_equal(file_save(fiber, PATH, SLICE_LITERAL("cut short"), &error), STATUS_OK);
    int handle = (int)file_open(fiber, PATH, IO_OPEN_DIRECT);
    assert_true(handle >= 0);
    struct fiber_scope scope = fiber_scope_make(fiber_shard(fiber), PRIORITY_FOREGROUND);
    fiber_spawn(&scope, grow, &handle);
    char *bytes = memory_allocate_aligned(GROWN_SIZE, IO_BLOCK_SIZE);
    const int64_t size = file_read(fiber, handle, 0, bytes, GROWN_SIZE);
    assert_true(size == 9 || size == (int64_t)GROWN_SIZE);
    assert_memory_equal(bytes, "cut short", 9);
    memory_free(bytes);
    fiber_scope_join(fiber, &scope);
    file_close(fiber, handle);
}

/* The seed decides where the growth falls. The disk ends the test at a read that is not aligned. */
TEST(a_direct_read_stays_aligned_when_a_file_that_ends_inside_a_block_grows)
{
    for (uint64_t seed = 1; seed <= 32; seed++) {
        struct rig *rig = rig_create(seed, false);
        assert_int_equal(rig_start(rig), STATUS_OK);
        sim_call(rig->machine, read_while_growing, NULL);
        rig_destroy(rig);
    }
}

RUN_TESTS(cmocka_unit_test(a_direct_read_stays_aligned_when_a_file_that_ends_inside_a_block_grows))
