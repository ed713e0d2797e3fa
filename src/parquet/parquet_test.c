/* Other readers judge whole files, in tests/test_iceberg_types.py. */
#include "src/parquet/parquet.h"

#include <math.h>

#include "src/base/check.h"
#include "src/base/random.h"
#include "src/base/reader.h"
#include "src/base/testing.h"
#include "src/parquet/bounds.h"
#include "src/parquet/dictionary.h"
#include "src/parquet/runs.h"

#define BYTES(text) datum_bytes(SLICE_LITERAL(text))
#define assert_bytes(slice, text) assert_true(slice_equal(slice, SLICE_LITERAL(text)))

static void assert_decodes(struct slice bytes, unsigned width, const uint16_t *numbers,
                           size_t count)
{
    struct reader reader = reader_make(bytes);
    size_t next = 0;
    while (next < count && !reader.failed) {
        const uint64_t header = read_varint(&reader);
        const bool is_packed = header & 1;
        const size_t length = (header >> 1) * (is_packed ? 8 : 1);
        const struct slice run = read_bytes(&reader, (is_packed ? length * width : width + 7) / 8);
        CHECK(!reader.failed && run.data != NULL);
        assert_true(length > 0 && next + length < count + (is_packed ? 8 : 1));
        for (size_t index = 0; index < length && next < count; index++, next++) {
            unsigned number = 0;
            for (size_t bit = 0, first = is_packed ? index * width : 0; bit < width; bit++)
                number |= (run.data[(first + bit) / 8] >> (first + bit) % 8 & 1U) << bit;
            assert_int_equal(number, numbers[next]);
        }
    }
    assert_true(reader_is_done(&reader));
}

TEST(runs_read_back)
{
    struct random random = {1};
    struct runs runs = {0};
    size_t tally = 0;
    for (unsigned round = 0; round < 2000; round++) {
        const unsigned width = 1 + round % 16;
        const size_t count = random_below(&random, 100);
        const uint64_t stay = 1 + random_below(&random, 20);
        uint16_t numbers[100];
        for (size_t index = 0; index < count; index++) {
            const bool stays = index > 0 && random_below(&random, stay) > 0;
            numbers[index] =
                stays ? numbers[index - 1] : (uint16_t)random_below(&random, 1U << width);
            runs_add(&runs, &tally, numbers[index]);
        }
        AUTO(writer_free) struct writer bytes = {0};
        runs_encode(&runs, width, &bytes);
        assert_decodes(writer_slice(&bytes), width, numbers, count);
    }
    tallied_free(&tally, &runs.numbers);
    assert_int_equal(tally, 0);
}

TEST(a_dictionary_numbers_values_until_it_is_full)
{
    for (uint32_t value_size = 0; value_size <= 8; value_size += 8) {
        struct dictionary dictionary = {value_size};
        size_t tally = 0;
        for (int pass = 0; pass < 2; pass++)
            for (uint64_t value = 0; value <= UINT16_MAX; value++)
                assert_int_equal(dictionary_index(&dictionary, &tally, SLICE_OF(value), MIB),
                                 value < UINT16_MAX ? (int32_t)value : -1);
        assert_int_equal(load_le64(dictionary_value(&dictionary, 777).data), 777);
        dictionary_free(&dictionary, &tally);
        assert_int_equal(dictionary_index(&dictionary, &tally, SLICE_LITERAL("12345678"), 16), 0);
        assert_int_equal(dictionary_index(&dictionary, &tally, SLICE_LITERAL("abcdefgh"), 16), -1);
        dictionary_free(&dictionary, &tally);
        assert_int_equal(tally, 0);
    }
}

TEST(long_values_are_cut_and_still_bounded)
{
    static const struct {
        enum column_kind kind;
        const char *value;
        const char *lower;
        const char *upper;
    } cases[] = {
        {COLUMN_STRING, "abcde", "abcde", "abcde"},
        {COLUMN_STRING, "abcdef", "abcde", "abcdf"},
        {COLUMN_STRING, "abcdé", "abcd", "abce"},
        {COLUMN_STRING, "abcd\x7fx", "abcd\x7f", "abcd\xc2\x80"},
        {COLUMN_STRING, "ab\uD7FFx", "ab\uD7FF", "ab\uE000"},
        {COLUMN_STRING, "a\U0010FFFFx", "a\U0010FFFF", "b"},
        {COLUMN_STRING, "\U0010FFFF\U0010FFFF", "\U0010FFFF", NULL},
        {COLUMN_BINARY, "abc\xff\xff\1", "abc\xff\xff", "abd"},
        {COLUMN_BINARY, "\xff\xff\xff\xff\xff\xff", "\xff\xff\xff\xff\xff", NULL},
        {COLUMN_FIXED, "abcdef", NULL, NULL},
    };
    for (size_t index = 0; index < ARRAY_COUNT(cases); index++) {
        struct bounds bounds = {0};
        const struct datum value = datum_bytes(slice_from_string(cases[index].value));
        bounds_add(&bounds, cases[index].kind, &value);
        for (int is_upper = 0; is_upper < 2; is_upper++) {
            struct bound_room room;
            const struct datum bound = bounds_get(&bounds, cases[index].kind, is_upper, 5, &room);
            const char *expected = is_upper ? cases[index].upper : cases[index].lower;
            assert_int_equal(bound.is_set, expected != NULL);
            assert_true(slice_equal_string(datum_slice(&bound), expected));
        }
    }
}

static struct column item = {6, .type = {COLUMN_LONG}};
static struct column foreign_item = {8, .type = {COLUMN_FOREIGN}};
static struct column columns[] = {
    {1, .type = {COLUMN_LONG}},
    {2, .type = {COLUMN_DOUBLE}},
    {3, .type = {COLUMN_DECIMAL, 20, 2}},
    {4, .type = {COLUMN_BINARY}},
    {5, .type = {COLUMN_LIST}, .children = {&item, 1}},
    {7, .type = {COLUMN_LIST}, .children = {&foreign_item, 1}},
};
static const struct column root = {.type = {COLUMN_STRUCT},
                                   .children = {columns, ARRAY_COUNT(columns)}};

TEST(a_summary_counts_and_bounds_each_column)
{
    struct datum items[] = {datum_integer(1), {0}, datum_integer(3)};
    struct datum rows[][ARRAY_COUNT(columns)] = {
        {datum_integer(-2), datum_real(NAN), BYTES("\x01\x00"), {0}, {true, 3, .items = items}},
        {datum_integer(1), datum_real(0.0), BYTES("\xff"), {0}, {true}},
        {{0}, datum_real(NAN), BYTES("\x7f")},
    };
    struct parquet_writer *writer = parquet_writer_create(&root, MIB);
    struct parquet_file *file = parquet_file_create(writer);
    for (size_t index = 0; index < ARRAY_COUNT(rows); index++)
        parquet_file_add(file, &(struct datum){true, .items = rows[index]}, &(struct effort){0});
    AUTO(arena_free) struct arena arena = {0};
    AUTO(chain_free) struct chain contents = {0};
    struct data_file summary = {0};
    parquet_file_finish(file, &(struct effort){0}, &arena, &contents, &summary);
    parquet_file_destroy(file);
    parquet_writer_destroy(writer);

    const struct slice bytes = chain_flatten(&contents);
    assert_true(summary.size == bytes.size && summary.row_count == 3 && summary.columns.count == 5);
    assert_memory_equal(bytes.data, "PAR1", 4);
    assert_memory_equal(bytes.data + bytes.size - 4, "PAR1", 4);
    const struct column_summary *each = summary.columns.items;
    uint64_t size = 12 + load_le32(bytes.data + bytes.size - 8);
    VECTOR_FOR_EACH (column, &summary.columns)
        size += column->size;
    assert_int_equal(size, bytes.size);
    assert_true(each[0].value_count == 3 && each[0].null_count == 1 && each[0].nan_count == -1);
    assert_bytes(each[0].lower, "\xfe\xff\xff\xff\xff\xff\xff\xff");
    assert_bytes(each[0].upper, "\1\0\0\0\0\0\0\0");
    assert_int_equal(each[1].nan_count, 2);
    assert_bytes(each[1].lower, "\0\0\0\0\0\0\0\x80");
    assert_bytes(each[1].upper, "\0\0\0\0\0\0\0\0");
    assert_bytes(each[2].lower, "\xff");
    assert_bytes(each[2].upper, "\x01\x00");
    assert_true(each[3].null_count == 3 && slice_is_null(each[3].lower));
    assert_true(each[4].id == 6 && each[4].value_count == 5 && each[4].null_count == 3);
    assert_true(slice_is_null(each[4].upper));
}

static size_t memory_used(void)
{
    return memory_current()->used(memory_current());
}

static void count_pause(void *count)
{
    ++*(size_t *)count;
}

TEST(files_know_their_memory_and_need_little_beside_their_bytes)
{
    const size_t limit = 256 * KIB;
    const size_t before = memory_used();
    size_t pause_count = 0;
    struct effort effort = {count_pause, &pause_count};
    struct random random = {2};
    struct parquet_writer *writer = parquet_writer_create(&root, limit);
    struct parquet_file *file = parquet_file_create(writer);
    assert_true(parquet_writer_memory(writer) < 16 * KIB);
    int64_t count = 0;
    for (; parquet_writer_memory(writer) < 2 * limit; count++) {
        const uint64_t noise[] = {random_next(&random), random_next(&random)};
        struct datum row[ARRAY_COUNT(columns)] = {
            datum_integer(count), [3] = datum_bytes(SLICE_OF(noise))};
        parquet_file_add(file, &(struct datum){true, .items = row}, &effort);
        assert_in_range(memory_used() - before, parquet_writer_memory(writer) * 3 / 4,
                        parquet_writer_memory(writer) * 5 / 4);
    }
    AUTO(arena_free) struct arena arena = {0};
    AUTO(chain_free) struct chain contents = {0};
    struct data_file summary = {0};
    parquet_file_finish(file, &effort, &arena, &contents, &summary);
    parquet_file_destroy(file);
    parquet_writer_destroy(writer);
    assert_true(contents.size > limit && pause_count > (size_t)count / 256);
    assert_true(summary.row_group_positions.count > 1 && summary.row_group_positions.items[0] == 4);
    assert_int_equal(load_le64(summary.columns.items[0].lower.data), 0);
    assert_int_equal(load_le64(summary.columns.items[0].upper.data), count - 1);
}

RUN_TESTS(cmocka_unit_test(runs_read_back),
          cmocka_unit_test(a_dictionary_numbers_values_until_it_is_full),
          cmocka_unit_test(long_values_are_cut_and_still_bounded),
          cmocka_unit_test(a_summary_counts_and_bounds_each_column),
          cmocka_unit_test(files_know_their_memory_and_need_little_beside_their_bytes))
