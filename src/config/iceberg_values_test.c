#include "src/base/testing.h"
#include "src/config/partition_spec.h"
#include "src/config/row_mode.h"

#define assert_text(slice, text) assert_true(slice_equal_string(slice, text))

static struct row_mode mode_of(const char *text)
{
    struct row_mode mode;
    assert_true(row_mode_parse(slice_from_string(text), &mode));
    return mode;
}

TEST(reads_the_named_modes)
{
    assert_false(mode_of("disabled").is_enabled);
    struct row_mode mode = mode_of(" key_value ");
    assert_true(mode.is_enabled);
    assert_true(mode.key.coding == CODING_BINARY && mode.value.coding == CODING_BINARY);
    assert_int_equal(mode_of("value_schema_id_prefix").value.coding, CODING_SCHEMA_ID_PREFIX);
    mode = mode_of("value_schema_latest");
    assert_int_equal(mode.value.coding, CODING_SCHEMA_LATEST);
    assert_true(slice_is_null(mode.value.subject) && slice_is_null(mode.value.protobuf_name));
    mode = mode_of("value_schema_latest:subject=:.a:b, protobuf_name=shop.Order");
    assert_text(mode.value.subject, ":.a:b");
    assert_text(mode.value.protobuf_name, "shop.Order");
}

TEST(reads_sections)
{
    const struct row_mode mode = mode_of("headers:value_type=string;key:mode=schema_latest,"
                                         "subject=k;value:mode=schema_id_prefix,layout=nested");
    assert_true(mode.is_enabled && mode.is_nested && mode.has_text_headers);
    assert_int_equal(mode.key.coding, CODING_SCHEMA_LATEST);
    assert_text(mode.key.subject, "k");
    assert_int_equal(mode.value.coding, CODING_SCHEMA_ID_PREFIX);
    assert_int_equal(mode_of("key:mode=string").value.coding, CODING_BINARY);
}

TEST(refuses_malformed_modes)
{
    static const char *const texts[] = {
        "",
        "key",
        "key:",
        "key_value:subject=s",
        "value_schema_latest:subject=",
        "value_schema_latest:mode=string",
        "value_schema_latest:colour=red",
        "key:mode=text",
        "key:mode=string;",
        "key:mode=string;key:mode=binary",
        "key:mode=string,subject=s",
        "key:mode=schema_latest,layout=nested",
        "value:mode=string,layout=nested",
        "headers:mode=string",
    };
    for (size_t index = 0; index < ARRAY_COUNT(texts); index++)
        if (row_mode_is_valid(slice_from_string(texts[index])))
            fail_msg("accepted '%s'", texts[index]);
}

TEST(reads_partition_specs)
{
    struct spec_terms terms;
    assert_true(partition_spec_parse(SLICE_LITERAL("( )"), &terms));
    assert_int_equal(terms.count, 0);
    assert_true(partition_spec_parse(
        SLICE_LITERAL("(a, HOURS(b.c), bucket(16, d), truncate(e, 4), year(`f, (g).`.h))"),
        &terms));
    static const struct {
        enum partition_transform transform;
        int32_t width;
        const char *column;
    } expected[] = {{TRANSFORM_IDENTITY, 0, "a"},
                    {TRANSFORM_HOUR, 0, "b.c"},
                    {TRANSFORM_BUCKET, 16, "d"},
                    {TRANSFORM_TRUNCATE, 4, "e"},
                    {TRANSFORM_YEAR, 0, "`f, (g).`.h"}};
    assert_int_equal(terms.count, ARRAY_COUNT(expected));
    for (size_t index = 0; index < terms.count; index++) {
        assert_int_equal(terms.items[index].transform, expected[index].transform);
        assert_int_equal(terms.items[index].width, expected[index].width);
        assert_text(terms.items[index].column, expected[index].column);
    }
    struct slice column = terms.items[4].column;
    assert_text(spec_next_name(&column), "f, (g).");
    assert_text(spec_next_name(&column), "h");
    assert_true(slice_is_null(column));
}

TEST(refuses_malformed_specs)
{
    static const char *const texts[] = {
        "",
        "a",
        "(a",
        "(a,)",
        "(a..b)",
        "(a b)",
        "(``)",
        "(`a)",
        "(void(a))",
        "(day(a, 1))",
        "(day(hour(a)))",
        "(bucket(a))",
        "(bucket(0, a))",
        "(bucket(2147483648, a))",
        "(truncate(a, b))",
        "(a,b,c,d,e,f,g,h,i,j,k,l,m,n,o,p,q)",
    };
    for (size_t index = 0; index < ARRAY_COUNT(texts); index++)
        if (partition_spec_is_valid(slice_from_string(texts[index])))
            fail_msg("accepted '%s'", texts[index]);
}

RUN_TESTS(cmocka_unit_test(reads_the_named_modes), cmocka_unit_test(reads_sections),
          cmocka_unit_test(refuses_malformed_modes), cmocka_unit_test(reads_partition_specs),
          cmocka_unit_test(refuses_malformed_specs))
