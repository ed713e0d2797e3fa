#include "bench/histogram.h"

#include "src/base/memory.h"
#include "src/base/testing.h"

TEST(small_values_are_exact_and_ranks_round_up)
{
    struct histogram *histogram = NEW(struct histogram);
    assert_int_equal(histogram_quantile(histogram, 500), 0);
    for (int value = 1; value <= 101; value++)
        histogram_add(histogram, value);
    assert_int_equal(histogram_quantile(histogram, 0), 1);
    assert_int_equal(histogram_quantile(histogram, 500), 51);
    assert_int_equal(histogram_quantile(histogram, 990), 100);
    assert_int_equal(histogram_quantile(histogram, 1000), 101);
    memory_free(histogram);
}

TEST(a_quantile_is_never_low_and_under_one_percent_high)
{
    for (int64_t value = 1; value < INT64_MAX / 2; value += value / 7 + 1) {
        struct histogram *histogram = NEW(struct histogram);
        histogram_add(histogram, -5);
        histogram_add(histogram, value);
        histogram_add(histogram, INT64_MAX);
        assert_int_equal(histogram_quantile(histogram, 1), 0);
        assert_in_range(histogram_quantile(histogram, 500), value, value + value / 100);
        assert_int_equal(histogram_quantile(histogram, 999), INT64_MAX);
        memory_free(histogram);
    }
}

RUN_TESTS(cmocka_unit_test(small_values_are_exact_and_ranks_round_up),
          cmocka_unit_test(a_quantile_is_never_low_and_under_one_percent_high))
