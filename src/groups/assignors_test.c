#include "src/groups/assignors.h"

#include "src/base/random.h"
#include "src/base/testing.h"
#include "src/base/vector.h"
#include "src/base/writer.h"

/* Members and cohorts are digits. A topic is "cohorts:owners", with a dot for no owner. */
static void check(enum assignor assignor, const char *cohorts, const char *topics,
                  const char *expected)
{
    AUTO(arena_free) struct arena arena = {0};
    uint32_t cohort_of[10];
    struct assignor_input input = {{ARENA_ARRAY(&arena, struct assignor_topic, 10)}, cohort_of};
    for (; *cohorts != '\0'; cohorts++) {
        cohort_of[input.member_count++] = (uint32_t)(*cohorts - '0');
        input.cohort_count = MAX(input.cohort_count, (size_t)(*cohorts - '0') + 1);
    }
    for (const char *next = topics; *next != '\0'; next += *next == ' ') {
        struct assignor_topic *topic = &input.topics.items[input.topics.count++];
        topic->cohorts.items = ARENA_ARRAY(&arena, uint32_t, 10);
        topic->owners.items = ARENA_ARRAY(&arena, int32_t, 20);
        for (; *next != ':'; next++)
            topic->cohorts.items[topic->cohorts.count++] = (uint32_t)(*next - '0');
        for (next++; *next != ' ' && *next != '\0'; next++)
            topic->owners.items[topic->owners.count++] = *next == '.' ? NO_OWNER : *next - '0';
    }
    assignor_run(assignor, &input, &arena);
    AUTO(writer_free) struct writer text = {0};
    VECTOR_FOR_EACH (topic, &input.topics) {
        write_format(&text, "%s", text.size > 0 ? " " : "");
        VECTOR_FOR_EACH (owner, &topic->owners)
            write_format(&text, "%d", *owner);
    }
    assert_string_equal((const char *)text.data, expected);
}

TEST(ranges_split_each_topic_among_its_subscribers)
{
    check(ASSIGNOR_RANGE, "000", "0:....... 0:2222222 0:..", "0001122 0001122 01");
    check(ASSIGNOR_RANGE, "010", "0:.... 01:... 1:..", "0022 012 11");
}

TEST(uniform_shares_follow_the_subscriptions)
{
    check(ASSIGNOR_UNIFORM, "01", "01:.... 0:....", "1111 0000");
    check(ASSIGNOR_UNIFORM, "01", "0:11 1:......", "00 111111");
    check(ASSIGNOR_UNIFORM, "012", "01:000000 12:111111", "000001 111222");
}

static void check_random_group(struct random *random)
{
    AUTO(arena_free) struct arena arena = {0};
    uint32_t cohort_of[12] = {0};
    int32_t before[60];
    int32_t after[60];
    size_t old_loads[12] = {0};
    size_t loads[12] = {0};
    const size_t members = 1 + random_below(random, ARRAY_COUNT(loads));
    const size_t count = random_below(random, ARRAY_COUNT(before));
    const size_t owner_count = random_below(random, members + 1);
    for (size_t place = 0; place < count; place++) {
        before[place] = after[place] = (int32_t)random_below(random, owner_count + 1) - 1;
        if (before[place] != NO_OWNER)
            old_loads[before[place]]++;
    }
    struct assignor_topic topics[] = {{{after, count / 3}, {cohort_of, 1}},
                                      {{after + count / 3, count - count / 3}, {cohort_of, 1}}};
    assignor_run(ASSIGNOR_UNIFORM, &(struct assignor_input){{topics, 2}, cohort_of, members, 1},
                 &arena);
    size_t kept = 0;
    for (size_t place = 0; place < count; place++) {
        loads[after[place]]++;
        kept += before[place] == after[place];
    }
    size_t keepable = 0;
    size_t wanting_extra = 0;
    for (size_t member = 0; member < members; member++) {
        assert_in_range(loads[member], count / members, count / members + 1);
        keepable += MIN(old_loads[member], count / members);
        wanting_extra += old_loads[member] > count / members;
    }
    assert_int_equal(kept, keepable + MIN(wanting_extra, count % members));
}

TEST(members_that_subscribe_alike_get_even_shares_by_the_fewest_moves)
{
    struct random random = {1};
    for (int round = 0; round < 5000; round++)
        check_random_group(&random);
}

RUN_TESTS(cmocka_unit_test(ranges_split_each_topic_among_its_subscribers),
          cmocka_unit_test(uniform_shares_follow_the_subscriptions),
          cmocka_unit_test(members_that_subscribe_alike_get_even_shares_by_the_fewest_moves))
