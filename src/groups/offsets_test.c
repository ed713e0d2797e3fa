#include "src/groups/offsets.h"

#include "src/base/testing.h"
#include "src/cluster/internal_topics.h"

#define ORDERS SLICE_LITERAL("orders")

TEST(a_value_shows_only_once_it_is_settled)
{
    struct offsets offsets = {0};
    offsets_expect(&offsets, ORDERS, 3, OFFSET_PLAIN);
    assert_false(offsets_find(&offsets, ORDERS, 3)->has_value);
    offsets_settle(&offsets, ORDERS, 3, &(struct offset_value){7, 1, SLICE_LITERAL("note")});
    offsets_expect(&offsets, ORDERS, 3, OFFSET_PLAIN);
    assert_int_equal(offsets_find(&offsets, ORDERS, 3)->value.offset, 7);
    assert_true(slice_equal_string(offsets_find(&offsets, ORDERS, 3)->value.metadata, "note"));
    assert_null(offsets_find(&offsets, ORDERS, 2));
    assert_null(offsets_find(&offsets, SLICE_LITERAL("order"), 3));
    offsets_free(&offsets);
}

TEST(a_commit_behind_a_tombstone_survives_it)
{
    struct offsets offsets = {0};
    offsets_expect(&offsets, ORDERS, 0, OFFSET_PLAIN);
    offsets_expect(&offsets, ORDERS, 0, OFFSET_PLAIN);
    offsets_settle(&offsets, ORDERS, 0, NULL);
    offsets_settle(&offsets, ORDERS, 0, &(struct offset_value){9, 1, SLICE_LITERAL("note")});
    assert_int_equal(offsets_find(&offsets, ORDERS, 0)->value.offset, 9);
    offsets_expect(&offsets, ORDERS, 0, OFFSET_PLAIN);
    offsets_settle(&offsets, ORDERS, 0, NULL);
    assert_int_equal(offsets.topics.count + offsets.count + offsets.size, 0);
    offsets_free(&offsets);
}

static void write_pending(struct offsets *offsets, int64_t producer_id, int64_t position)
{
    offsets_expect(offsets, ORDERS, 0, OFFSET_TRANSACTIONAL);
    assert_true(offset_entry_is_unstable(offsets_find(offsets, ORDERS, 0)));
    const struct offset_value value = {position, 0, SLICE_LITERAL("note"), .position = position};
    offsets_settle_pending(offsets, ORDERS, 0, producer_id, &value);
}

TEST(the_later_record_wins_whenever_its_marker_comes)
{
    struct offsets offsets = {0};
    write_pending(&offsets, 1, 10);
    write_pending(&offsets, 2, 11);
    write_pending(&offsets, 3, 12);
    assert_false(offsets_find(&offsets, ORDERS, 0)->has_value);
    offsets_end_transaction(&offsets, 2, true);
    offsets_end_transaction(&offsets, 1, true);
    offsets_end_transaction(&offsets, 3, false);
    assert_int_equal(offsets_find(&offsets, ORDERS, 0)->value.offset, 11);
    assert_false(offset_entry_is_unstable(offsets_find(&offsets, ORDERS, 0)));
    write_pending(&offsets, 1, 13);
    offsets_expect(&offsets, ORDERS, 0, OFFSET_PLAIN);
    offsets_settle(&offsets, ORDERS, 0, &(struct offset_value){14, .position = 14});
    offsets_end_transaction(&offsets, 1, true);
    assert_int_equal(offsets_find(&offsets, ORDERS, 0)->value.offset, 14);
    offsets_free(&offsets);
}

TEST(a_tombstone_or_an_abort_leaves_nothing_of_a_transaction)
{
    struct offsets offsets = {0};
    write_pending(&offsets, 1, 10);
    offsets_expect(&offsets, ORDERS, 0, OFFSET_TOMBSTONE);
    offsets_settle(&offsets, ORDERS, 0, NULL);
    write_pending(&offsets, 2, 12);
    offsets_end_transaction(&offsets, 1, true);
    offsets_end_transaction(&offsets, 2, false);
    assert_int_equal(offsets.topics.count + offsets.count + offsets.pending_count + offsets.size,
                     0);
    offsets_free(&offsets);
}

TEST(groups_are_placed_by_the_hash_of_java)
{
    const struct {
        const char *id;
        int32_t magnitude;
    } cases[] = {
        {"", 0},
        {"hello", 99162322},
        {"polygenelubricants", 0}, /* hashes to INT32_MIN */
        {"consumer", 567770122},   /* hashes to a negative number */
        {"\xc3\xa9", 0xe9},
        {"\xe2\x82\xac", 0x20ac},
        {"\xf0\x9f\x98\x80", 0xd83d * 31 + 0xde00},
        {"\xff", 0xfffd},
        {"\xe2\x82", 0xfffd},
    };
    for (size_t index = 0; index < ARRAY_COUNT(cases); index++)
        assert_int_equal(internal_topic_partition_of(slice_from_string(cases[index].id), INT32_MAX),
                         cases[index].magnitude);
}

RUN_TESTS(cmocka_unit_test(a_value_shows_only_once_it_is_settled),
          cmocka_unit_test(a_commit_behind_a_tombstone_survives_it),
          cmocka_unit_test(the_later_record_wins_whenever_its_marker_comes),
          cmocka_unit_test(a_tombstone_or_an_abort_leaves_nothing_of_a_transaction),
          cmocka_unit_test(groups_are_placed_by_the_hash_of_java))
