/* Reads that fill the cache while their segment changes. */
#include "src/base/testing.h"
#include "src/storage/internal.h"
#include "src/storage/test_rig.h"

static void read_behind_a_lost_claim(struct fiber *fiber, void *argument)
{
    struct rig *rig = argument;
    struct segment *segment = rig->logs[0].log->segments.items[0];
    chunks_free(segment);
    chunks_read_ahead(segment, 0, IO_BLOCK_SIZE);
    REQUIRE(rig, segment->store->cache.read_aheads == 1);
    /* As a rewrite does to the segment that it replaces, which stays readable. */
    chunks_free(segment);
    struct buffer *loaded = NULL;
    REQUIRE(rig, chunks_load(fiber, segment, 0, MIB, &loaded, &rig->error) == STATUS_OK);
    fiber_sleep(fiber, SECOND);
    const struct chunk *chunk = chunks_find(segment, 0);
    REQUIRE(rig, chunk != NULL && chunk->buffer == loaded);
    buffer_release(loaded);
}

TEST(a_read_leaves_alone_the_chunk_that_took_its_place)
{
    struct rig *rig = rig_create(1, false);
    rig->segment_size = 400 * KIB;
    assert_int_equal(rig_start(rig), STATUS_OK);
    assert_true(rig_fill(rig, 1, 100, 10000));
    rig_checkpoint(rig);
    sim_run_for(rig->world, SECOND);
    sim_call(rig->machine, read_behind_a_lost_claim, rig);
    rig_stop(rig);
    rig_destroy(rig);
}

RUN_TESTS(cmocka_unit_test(a_read_leaves_alone_the_chunk_that_took_its_place))
