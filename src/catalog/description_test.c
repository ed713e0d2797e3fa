#include "src/catalog/description.h"

#include "src/base/testing.h"

/* How many of the two a creation gets. The least is always among them. */
static size_t count_restored_lags(const char *least, const char *most)
{
    AUTO(arena_free) struct arena arena = {0};
    const struct setting lags[] = {
        {SLICE_LITERAL("min.compaction.lag.ms"), slice_from_string(least)},
        {SLICE_LITERAL("max.compaction.lag.ms"), slice_from_string(most)},
    };
    const struct description description = {.own = {lags, ARRAY_COUNT(lags)}};
    struct command command = {COMMAND_CREATE_TOPIC};
    creation_add_stored(&command, &(struct image){0}, &description, &arena);
    assert_true(command.settings.count > 0 &&
                slice_equal(command.settings.items[0].name, lags[0].name));
    return command.settings.count;
}

TEST(crossed_compaction_lags_do_not_keep_a_topic_from_coming_back)
{
    assert_int_equal(count_restored_lags("50", "50"), 2);
    assert_int_equal(count_restored_lags("51", "50"), 1);
}

RUN_TESTS(cmocka_unit_test(crossed_compaction_lags_do_not_keep_a_topic_from_coming_back))
