#include "src/regex/regex.h"

#include "src/base/testing.h"

static bool matches(const char *pattern, const char *text)
{
    AUTO(regex_free) struct regex *regex = NULL;
    assert_int_equal(regex_compile(slice_from_string(pattern), &regex, NULL), STATUS_OK);
    return regex_matches(regex, slice_from_string(text));
}

TEST(the_whole_text_must_match)
{
    assert_true(matches("orders-.*", "orders-eu"));
    assert_false(matches("orders", "orders-eu"));
    assert_false(matches("eu", "orders-eu"));
    assert_true(matches("a|ab", "ab"));
    assert_true(matches("a+?", "aaa"));
    assert_true(matches("(^a.*)|(^b.*)", "bc"));
    assert_true(matches("(?i)(?P<name>A){2,3}\\d[[:alpha:]+]+\\pL", "aa1x+\xc3\xa9"));
    assert_true(matches("\\Q(?=\\E[(*]\\++x{,", "(?=*++x{,"));
    assert_true(matches("", ""));
    assert_false(matches(".", "\xff"));
}

TEST(what_re2_lacks_is_refused)
{
    const char *const patterns[] = {
        "(",     "[a",      "*a",     "a\\",  "(a)\\1",   "(?=a)",    "(?<!a)b",
        "(?>a)", "a*+",     "a{2}+",  "(?R)", "(?-1)(a)", "(*UCP)a",  "a\\Z",
        "\\Ca",  "a{1001}", "(?x) a", "\xff", "(?C1)a",   "[[:<:]]a", "((a{1000}){1000}){1000}",
    };
    for (size_t index = 0; index < ARRAY_COUNT(patterns); index++) {
        struct regex *regex = NULL;
        if (regex_compile(slice_from_string(patterns[index]), &regex, NULL) != STATUS_INVALID)
            fail_msg("%s was accepted", patterns[index]);
    }
}

TEST(a_match_takes_a_bounded_number_of_steps)
{
    char text[250] = "";
    memset(text, 'a', sizeof text - 1);
    assert_true(matches("(a*)*(a|aa)+", text));
    assert_false(matches("(a*)*(a|aa)+b", text));
    AUTO(regex_free) struct regex *regex = NULL;
    assert_int_equal(regex_compile(SLICE_LITERAL("(.*a?){200}"), &regex, NULL), STATUS_OK);
    assert_false(regex_matches(regex, slice_from_string(text)));
    assert_in_range(regex_steps(regex), 1, REGEX_MATCH_STEPS_MAX + 2);
}

RUN_TESTS(cmocka_unit_test(the_whole_text_must_match), cmocka_unit_test(what_re2_lacks_is_refused),
          cmocka_unit_test(a_match_takes_a_bounded_number_of_steps))
