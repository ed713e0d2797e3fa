/* OffsetFetch at a coordinator whose image is older than its offsets. */
#include "src/base/testing.h"
#include "src/groups/coordinator.h"

#define ORDERS SLICE_LITERAL("orders")

static void commit(struct hosted_group *hosted, int32_t partition, uint8_t topic_group)
{
    offsets_expect(&hosted->offsets, ORDERS, partition, OFFSET_PLAIN);
    offsets_settle(&hosted->offsets, ORDERS, partition,
                   &(struct offset_value){.offset = 7, .topic_id = {{topic_group}}, topic_group});
}

TEST(all_offsets_by_id_are_those_of_the_newest_topic_of_a_name)
{
    struct image image = {.next_group = CONTROLLER_GROUP + 1};
    struct cluster cluster = {.image = &image};
    struct groups groups = {&cluster};
    struct coordinator coordinator = {&groups};
    struct io io = {&(struct io_methods){0}};
    struct shard shard = {.io = &io};
    struct hosted_group hosted = {.coordinator = &coordinator, .group.shard = &shard};
    commit(&hosted, 0, 5);
    commit(&hosted, 1, 9);
    commit(&hosted, 2, 5);

    AUTO(arena_free) struct arena arena = {0};
    const struct offset_fetch_request_group asked = {.topics.is_null = true};
    struct offset_fetch_response_group answer = {0};
    struct group_call call = {GROUP_CALL_FETCH, .request = &asked,   .response = &answer,
                              .arena = &arena,  .allowed_size = MIB, .names_topics_by_id = true};
    serve_fetch(&hosted, &call);
    assert_int_equal(answer.topics.count, 1);
    assert_true(uuid_equal(answer.topics.items->topic_id, (struct uuid){{9}}));
    assert_int_equal(answer.topics.items->partitions.count, 1);
    assert_int_equal(answer.topics.items->partitions.items->partition_index, 1);
    assert_int_equal(answer.topics.items->partitions.items->committed_offset, 7);
    offsets_free(&hosted.offsets);
}

RUN_TESTS(cmocka_unit_test(all_offsets_by_id_are_those_of_the_newest_topic_of_a_name))
