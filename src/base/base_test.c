#include "src/base/arena.h"
#include "src/base/buffer.h"
#include "src/base/crc32c.h"
#include "src/base/dates.h"
#include "src/base/list.h"
#include "src/base/map.h"
#include "src/base/reader.h"
#include "src/base/testing.h"
#include "src/base/utf8.h"
#include "src/base/uuid.h"
#include "src/base/writer.h"

TEST(crc32c_matches_the_standard_check_value)
{
    assert_int_equal(crc32c(SLICE_LITERAL("123456789")), 0xe3069283);
    assert_int_equal(crc32c_extend(crc32c(SLICE_LITERAL("1234")), SLICE_LITERAL("56789")),
                     0xe3069283);
}

TEST(varints_round_trip_and_a_short_read_fails)
{
    const int64_t values[] = {0, -1, 63, 64, -65, INT64_MAX, INT64_MIN};
    AUTO(writer_free) struct writer writer = {0};
    for (size_t index = 0; index < ARRAY_COUNT(values); index++)
        write_zigzag(&writer, values[index]);
    struct reader reader = reader_make(writer_slice(&writer));
    for (size_t index = 0; index < ARRAY_COUNT(values); index++)
        assert_int_equal(read_zigzag(&reader), values[index]);
    assert_true(reader_is_done(&reader));
    assert_int_equal(read_be32(&reader), 0);
    assert_true(reader.failed);
}

TEST(map_agrees_with_an_array)
{
    uint32_t keys[500];
    bool present[ARRAY_COUNT(keys)] = {0};
    struct random random = {1};
    AUTO(map_free) struct map map = {0};
    for (int step = 0; step < 50000; step++) {
        const uint32_t key = (uint32_t)random_below(&random, ARRAY_COUNT(keys));
        keys[key] = key;
        assert_ptr_equal(map_get(&map, SLICE_OF(key)), present[key] ? &keys[key] : NULL);
        if (present[key])
            assert_ptr_equal(map_remove(&map, SLICE_OF(key)), &keys[key]);
        else
            map_insert(&map, SLICE_OF(keys[key]), &keys[key]);
        present[key] = !present[key];
    }
}

TEST(map_shrinks_and_keeps_the_rest)
{
    uint32_t keys[1000];
    AUTO(map_free) struct map map = {0};
    for (uint32_t key = 0; key < ARRAY_COUNT(keys); key++) {
        keys[key] = key;
        map_insert(&map, SLICE_OF(keys[key]), &keys[key]);
    }
    for (uint32_t key = 0; key < ARRAY_COUNT(keys); key++) {
        assert_ptr_equal(map_remove(&map, SLICE_OF(key)), &keys[key]);
        assert_true(map.capacity <= MAX(16, 8 * map.count));
    }
}

TEST(chain_keeps_copied_and_shared_bytes_in_order)
{
    struct random random = {2};
    struct buffer *source = buffer_create(20000);
    for (size_t index = 0; index < source->capacity; index++)
        source->data[index] = (uint8_t)random_next(&random);
    AUTO(chain_free) struct chain chain = {0};
    AUTO(writer_free) struct writer expected = {0};
    for (int step = 0; step < 200; step++) {
        const struct slice bytes = {source->data + step, random_below(&random, 5000)};
        chain_append_shared(&chain, source, bytes);
        write_bytes(&expected, bytes);
    }
    buffer_release(source);
    assert_true(slice_equal(chain_flatten(&chain), writer_slice(&expected)));
}

TEST(list_iteration_survives_removal)
{
    struct item {
        struct link link;
    } items[3] = {0};
    struct list list = {0};
    for (size_t index = 0; index < ARRAY_COUNT(items); index++)
        list_push(&list, &items[index].link);
    LIST_FOR_EACH (item, &list, struct item, link)
        if (item != &items[1])
            link_remove(&item->link);
    assert_ptr_equal(LIST_POP(&list, struct item, link), &items[1]);
    assert_true(list_is_empty(&list));
}

TEST(uuid_text_round_trips)
{
    struct random random = {3};
    AUTO(arena_free) struct arena arena = {0};
    const struct uuid uuid = uuid_generate(&random);
    struct uuid parsed;
    assert_true(uuid_parse(arena_format(&arena, "%s", uuid_format(uuid).text), &parsed));
    assert_true(uuid_equal(uuid, parsed));
    assert_false(uuid_parse(SLICE_LITERAL("not a uuid"), &parsed));
}

TEST(utf8_is_written_counted_and_checked)
{
    AUTO(writer_free) struct writer text = {0};
    const uint32_t codes[] = {'a', 0x80, 0x7FF, 0x800, 0xFFFF, 0x10000, 0x10FFFF};
    for (size_t index = 0; index < ARRAY_COUNT(codes); index++)
        utf8_write_character(&text, codes[index]);
    assert_int_equal(text.size, 19);
    assert_int_equal(utf8_count_characters(writer_slice(&text)), ARRAY_COUNT(codes));
    assert_true(utf8_is_printable(writer_slice(&text)));
    assert_false(utf8_is_printable(slice_make(text.data, text.size - 1)));
    assert_true(utf8_is_valid(SLICE_LITERAL("a\x7F")));
    assert_false(utf8_is_printable(SLICE_LITERAL("a\x7F")));
}

TEST(counts_months_both_ways)
{
    assert_int_equal(first_day_of_month(0), 0);
    assert_int_equal(first_day_of_month(30 * 12 + 2), 11017);
    for (int64_t month = -30000; month < 30000; month++) {
        assert_int_equal(month_of_day(first_day_of_month(month)), month);
        assert_int_equal(month_of_day(first_day_of_month(month) - 1), month - 1);
    }
}

TEST(dates_and_days_round_trip)
{
    assert_int_equal(day_of_date((struct date){2000, 2, 29}), 11016);
    assert_int_equal(day_of_date((struct date){1, 1, 1}), -719162);
    for (int64_t day = -800000; day < 800000; day += 13)
        assert_int_equal(day_of_date(date_of_day(day)), day);
}

RUN_TESTS(cmocka_unit_test(crc32c_matches_the_standard_check_value),
          cmocka_unit_test(varints_round_trip_and_a_short_read_fails),
          cmocka_unit_test(map_agrees_with_an_array),
          cmocka_unit_test(map_shrinks_and_keeps_the_rest),
          cmocka_unit_test(chain_keeps_copied_and_shared_bytes_in_order),
          cmocka_unit_test(list_iteration_survives_removal),
          cmocka_unit_test(uuid_text_round_trips),
          cmocka_unit_test(utf8_is_written_counted_and_checked),
          cmocka_unit_test(counts_months_both_ways), cmocka_unit_test(dates_and_days_round_trip))
