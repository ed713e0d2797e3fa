#include "src/record/records.h"

#include "src/base/random.h"
#include "src/base/testing.h"
#include "src/record/builder.h"

static struct writer output;

static int clean_up(void **state __attribute__((unused)))
{
    writer_free(&output);
    return 0;
}

static void assert_same(struct slice a, struct slice b)
{
    assert_int_equal(slice_is_null(a), slice_is_null(b));
    assert_true(slice_equal(a, b));
}

/* Null, empty, short, or longer than the iterator's window. */
static struct slice pick_bytes(struct random *random)
{
    static uint8_t pool[150000];
    if (pool[1] == 0) {
        for (size_t i = 0; i < sizeof pool; i++)
            pool[i] = (uint8_t)(i * i % 251);
    }
    if (random_one_in(random, 5))
        return random_one_in(random, 2) ? SLICE_NULL : SLICE_LITERAL("");
    const size_t size = random_below(random, random_one_in(random, 100) ? 140000 : 200);
    return slice_make(pool + random_below(random, 1000), size);
}

static void check_round_trip(enum compression compression)
{
    enum {
        COUNT = 1000
    };
    struct batch_builder builder = batch_builder_make(compression);
    builder.header.base_offset = 500;
    struct random random = {1};
    for (int i = 0; i < COUNT; i++) {
        const struct slice key = pick_bytes(&random);
        const struct slice value = pick_bytes(&random);
        const struct record_header headers[] = {{SLICE_LITERAL("a"), key},
                                                {SLICE_LITERAL(""), value}};
        batch_builder_add_with_headers(&builder, (int64_t)random_next(&random), key, value, headers,
                                       (size_t)i % 3);
    }
    output.size = 0;
    batch_builder_finish(&builder, &output);
    batch_builder_free(&builder);
    assert_true(batch_checksum_matches(writer_slice(&output)));

    AUTO(record_iterator_close) struct record_iterator iterator;
    record_iterator_open(&iterator, writer_slice(&output), NULL, NULL);
    struct record record;
    random = (struct random){1};
    for (int i = 0; i < COUNT; i++) {
        assert_true(record_iterator_next(&iterator, &record));
        assert_int_equal(record.offset, 500 + i);
        assert_same(record.key, pick_bytes(&random));
        assert_same(record.value, pick_bytes(&random));
        assert_int_equal(record.timestamp, random_next(&random));
        int seen = 0;
        for (struct record_header header; record_headers_next(&record.headers, &header); seen++) {
            assert_same(header.key, seen == 0 ? SLICE_LITERAL("a") : SLICE_LITERAL(""));
            assert_same(header.value, seen == 0 ? record.key : record.value);
        }
        assert_int_equal(seen, i % 3);
    }
    assert_false(record_iterator_next(&iterator, &record));
    assert_int_equal(iterator.status, STATUS_OK);
}

TEST(records_come_back_through_every_codec)
{
    for (enum compression compression = 0; compression < COMPRESSION_COUNT; compression++)
        check_round_trip(compression);
}

static struct slice append_times(enum compression compression)
{
    static const int64_t times[] = {30, 10, 50, 40, 50, 20};
    struct batch_builder builder = batch_builder_make(compression);
    for (size_t i = 0; i < ARRAY_COUNT(times); i++)
        batch_builder_add(&builder, times[i], SLICE_NULL, SLICE_LITERAL("value"));
    const size_t start = output.size;
    batch_builder_finish(&builder, &output);
    batch_builder_free(&builder);
    batch_stamp_position(output.data + start, 100, 7);
    return slice_make(output.data + start, output.size - start);
}

TEST(time_lookups_assume_no_order)
{
    for (enum compression compression = 0; compression < COMPRESSION_COUNT; compression++) {
        const struct slice batch = append_times(compression);
        struct record_time found;
        assert_int_equal(batch_find_time(batch, 35, 0, NULL, &found, NULL), STATUS_OK);
        assert_int_equal(found.offset, 102);
        assert_int_equal(found.timestamp, 50);
        assert_int_equal(batch_find_time(batch, 40, 103, NULL, &found, NULL), STATUS_OK);
        assert_int_equal(found.offset, 103);
        assert_int_equal(batch_find_time(batch, 51, 0, NULL, &found, NULL), STATUS_NOT_FOUND);
        assert_int_equal(batch_find_max_time(batch, 0, NULL, &found, NULL), STATUS_OK);
        assert_int_equal(found.offset, 102);
        assert_int_equal(batch_find_max_time(batch, 103, NULL, &found, NULL), STATUS_OK);
        assert_int_equal(found.offset, 104);
        assert_int_equal(batch_find_max_time(batch, 106, NULL, &found, NULL), STATUS_NOT_FOUND);
    }
}

TEST(stamps_keep_the_checksum_true)
{
    const struct slice batch = append_times(COMPRESSION_LZ4);
    assert_true(batch_checksum_matches(batch));
    batch_stamp_time(output.data, batch_body(batch), true, 999);
    assert_true(batch_checksum_matches(batch));
    const struct batch_header header = batch_header_load(batch.data);
    assert_int_equal(header.leader_epoch, 7);
    assert_int_equal(batch_last_offset(&header), 105);
    struct record_time found;
    assert_int_equal(batch_find_time(batch, 60, 0, NULL, &found, NULL), STATUS_OK);
    assert_int_equal(found.offset, 100);
    assert_int_equal(found.timestamp, 999);
}

TEST(sequences_wrap_to_zero)
{
    struct batch_header header = {.base_sequence = INT32_MAX - 1, .last_offset_delta = 3};
    assert_int_equal(batch_last_sequence(&header), 1);
    header.base_sequence = -1;
    assert_int_equal(batch_last_sequence(&header), -1);
}

TEST(a_cut_last_batch_ends_a_reply)
{
    const size_t first = append_times(COMPRESSION_NONE).size;
    append_times(COMPRESSION_GZIP);
    for (size_t size = first; size <= output.size; size++) {
        struct slice rest = slice_make(output.data, size);
        struct slice batch;
        assert_int_equal(batch_next(&rest, &batch, NULL), STATUS_OK);
        assert_int_equal(batch.size, first);
        assert_int_equal(batch_next(&rest, &batch, NULL),
                         size == output.size ? STATUS_OK : STATUS_NOT_FOUND);
    }
}

TEST(snappy_framing_is_big_endian)
{
    compression_apply(COMPRESSION_SNAPPY, SLICE_LITERAL("x"), &output);
    assert_same(writer_slice(&output), SLICE_LITERAL("\x82SNAPPY\0\0\0\0\1\0\0\0\1\0\0\0\3\1\0x"));
}

#define CASE(name) cmocka_unit_test_teardown(name, clean_up)

RUN_TESTS(CASE(records_come_back_through_every_codec), CASE(time_lookups_assume_no_order),
          CASE(stamps_keep_the_checksum_true), CASE(sequences_wrap_to_zero),
          CASE(a_cut_last_batch_ends_a_reply), CASE(snappy_framing_is_big_endian))
