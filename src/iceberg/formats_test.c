#include "src/base/testing.h"
#include "src/iceberg/delivery.h"

TEST(marks_read_back)
{
    AUTO(marks_free) struct marks marks = {0};
    AUTO(marks_free) struct marks read = {0};
    AUTO(writer_free) struct writer text = {0};
    marks_set(&marks, 3, (struct mark){INT64_MAX, EPOCH_INHERITED, 7});
    marks_set(&marks, 0, (struct mark){0, 4, 1});
    marks_format(&marks, &text);
    assert_string_equal(text.data, "1,0:0:4:1,3:9223372036854775807:-1:7");
    assert_int_equal(marks_parse(writer_slice(&text), &read, NULL), STATUS_OK);
    assert_int_equal(marks_get(&read, 3).offset, INT64_MAX);
    assert_int_equal(marks_get(&read, 0).epoch, 4);
    assert_int_equal(marks_get(&read, 1).stamp, 0);
    assert_int_equal(marks_get(&read, 9).stamp, 0);
}

/* Taking one for no progress would write every record again. */
TEST(damaged_marks_are_refused)
{
    static const char *const texts[] = {"",          "2,0:1:1:1",   "1,0:1:1",
                                        "1,0:1:1:0", "1,0:-1:1:1",  "1,1:1:1:1,1:2:1:1",
                                        "1,",        "1,0:1:1:1:1", "1,2000000:1:1:1"};
    for (size_t number = 0; number < ARRAY_COUNT(texts); number++) {
        AUTO(marks_free) struct marks marks = {0};
        struct error error;
        assert_int_not_equal(marks_parse(slice_from_string(texts[number]), &marks, &error),
                             STATUS_OK);
        assert_non_null(strstr(error.message, "weir.progress"));
    }
}

TEST(files_keep_null_apart_from_empty)
{
    struct slice values[] = {SLICE_NULL, SLICE_LITERAL("")};
    struct column_summary column = {5, 10, 3, 1, -1, SLICE_LITERAL(""), SLICE_NULL};
    const struct data_file file = {SLICE_LITERAL("s3://b/k"), 99, 3, 2, {values, 2}, {&column, 1}};
    AUTO(writer_free) struct writer bytes = {0};
    AUTO(arena_free) struct arena arena = {0};
    data_file_write(&bytes, &file);
    struct reader reader = reader_make(writer_slice(&bytes));
    const struct data_file read = data_file_read(&reader, &arena);
    assert_true(reader_is_done(&reader));
    assert_true(slice_is_null(read.partition.items[0]) && !slice_is_null(read.partition.items[1]));
    assert_true(!slice_is_null(read.columns.items[0].lower) &&
                slice_is_null(read.columns.items[0].upper));
    assert_int_equal(read.columns.items[0].nan_count, -1);
    assert_int_equal(read.spec_id, 2);
}

TEST(a_report_that_is_cut_within_a_delivery_is_refused)
{
    AUTO(writer_free) struct writer deliveries = {0};
    AUTO(writer_free) struct writer bytes = {0};
    delivery_write(&deliveries, &(struct delivery){4, {10, 2, 5}});
    report_write(&bytes, &(struct report){7, 2, true, writer_slice(&deliveries)});
    struct report report;
    uint64_t stamp = 0;
    assert_true(report_read(writer_slice(&bytes), &report, &stamp));
    assert_true(report.partition == 7 && report.is_urgent && stamp == 5);
    for (size_t cut = 1; cut < deliveries.size; cut++)
        assert_false(report_read(slice_make(bytes.data, bytes.size - cut), &report, &stamp));
}

RUN_TESTS(cmocka_unit_test(marks_read_back), cmocka_unit_test(damaged_marks_are_refused),
          cmocka_unit_test(files_keep_null_apart_from_empty),
          cmocka_unit_test(a_report_that_is_cut_within_a_delivery_is_refused))
