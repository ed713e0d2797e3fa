#include "src/base/dates.h"
#include "src/base/testing.h"
#include "src/layout/transform.h"

#define FIELD(id, name, type) "{'id':" #id ",'name':'" name "','required':false,'type':" type "}"
#define REQUIRED(id, name, type) "{'id':" #id ",'name':'" name "','required':true,'type':" type "}"
#define STRUCT(fields) "{'type':'struct','fields':[" fields "]}"
#define LIST(id, type)                                                                             \
    "{'type':'list','element-id':" #id ",'element':" type ",'element-required':false}"
#define SCHEMA(fields) "{'type':'struct','schema-id':0,'fields':[" fields "]}"
#define NO_SPEC "{'spec-id':0,'fields':[]}"

static struct arena arena;
static struct error error;

__attribute__((destructor)) static void free_arena(void)
{
    arena_free(&arena);
}

/* With ' for ". */
static json_t *json_of(const char *text)
{
    json_prepare();
    AUTO(writer_free) struct writer json = {0};
    for (; *text != '\0'; text++)
        write_u8(&json, *text == '\'' ? '"' : (uint8_t)*text);
    json_t *value = json_parse(writer_slice(&json), 0, &error);
    assert_non_null(value);
    return value;
}

static enum status parse(const char *schema_text, const char *spec_text, struct layout *layout)
{
    AUTO(json_drop) json_t *schema = json_of(schema_text);
    AUTO(json_drop) json_t *spec = json_of(spec_text);
    return layout_parse(schema, spec, &arena, layout, &error);
}

static struct layout layout_of(const char *schema)
{
    struct layout layout;
    assert_int_equal(parse(schema, NO_SPEC, &layout), STATUS_OK);
    return layout;
}

static void assert_json(json_t *actual, const char *text)
{
    AUTO(json_drop) json_t *expected = json_of(text);
    const bool is_equal = json_equal(actual, expected);
    AUTO(writer_free) struct writer printed = {0};
    json_write(&printed, actual, JSON_COMPACT);
    if (!is_equal)
        fail_msg("got %.*s", SLICE_PRINT(writer_slice(&printed)));
}

TEST(prints_what_it_parsed)
{
    const char *schema =
        "{'type':'struct','schema-id':3,'identifier-field-ids':[1],'fields':["
        "{'id':1,'name':'id','required':true,'type':'uuid','doc':'Who'},"
        "{'id':2,'name':'m','required':false,'type':{'type':'map','key-id':7,'key':'fixed[3]',"
        "'value-id':8,'value':" LIST(
            9, "'decimal(9, 2)'") ",'value-required':true}},"
                                  "{'id':3,'name':'v','required':false,'type':'variant'},"
                                  "{'id':4,'name':'s','required':false,'type':" STRUCT(
                                      FIELD(5, "t", "'timestamptz'")) "}]}";
    const char *spec = "{'spec-id':2,'fields':["
                       "{'name':'a','transform':'bucket[16]','source-id':1,'field-id':1003},"
                       "{'name':'b','transform':'day','source-id':5,'field-id':1004},"
                       "{'name':'c','transform':'void','source-id':6,'field-id':1000}]}";
    struct layout layout;
    assert_int_equal(parse(schema, spec, &layout), STATUS_OK);
    assert_json(layout_schema_json(&layout), schema);
    assert_json(layout_spec_json(&layout), spec);
    assert_int_equal(layout.root.children.items[2].type.kind, COLUMN_FOREIGN);
    assert_int_equal(layout.spec.fields.items[1].result.kind, COLUMN_DATE);
}

TEST(refuses_malformed_metadata)
{
    static const char *const cases[][3] = {
        {"{}", NO_SPEC, "no list of fields"},
        {SCHEMA("{'id':1,'name':'a','type':'int'}"), NO_SPEC, "whether it is required"},
        {SCHEMA(FIELD(1, "a", "7")), NO_SPEC, "malformed type"},
        {SCHEMA(FIELD(1, "a", LIST(1, "'int'"))), NO_SPEC, "two columns have the id 1"},
        {SCHEMA(FIELD(1, "a", "'int'")), "{}", "spec is malformed"},
        {SCHEMA(FIELD(1, "a", "'int'")),
         "{'fields':[{'name':'p','transform':'bucket[0]','source-id':1}]}", "is unknown"},
        {SCHEMA(FIELD(1, "a", "'int'")),
         "{'fields':[{'name':'p','transform':'day','source-id':1}]}",
         "no column that its transform takes"},
        {SCHEMA(FIELD(1, "a", LIST(2, "'int'"))),
         "{'fields':[{'name':'p','transform':'identity','source-id':2}]}", "no column"},
    };
    for (size_t index = 0; index < ARRAY_COUNT(cases); index++) {
        struct layout layout;
        assert_int_equal(parse(cases[index][0], cases[index][1], &layout), STATUS_INVALID);
        assert_non_null(strstr(error.message, cases[index][2]));
    }
}

/* The ids in `wanted` do not count. The table has had ids up to 20. */
static enum status evolve(const char *current, const char *wanted, const char *expected)
{
    const struct layout before = layout_of(current);
    const struct layout wish = layout_of(wanted);
    struct layout after = {0};
    int32_t last_id = 20;
    bool has_changed = false;
    TRY(columns_evolve(&before.root, &wish.root, &last_id, &arena, &after.root, &has_changed,
                       &error));
    assert_json(layout_schema_json(&after), expected);
    assert_int_equal(has_changed, strcmp(current, expected) != 0);
    return STATUS_OK;
}

#define TYPED(type) SCHEMA(FIELD(1, "a", LIST(2, "'" type "'")))

TEST(widens_and_takes_narrower_records)
{
    static const char *const pairs[][2] = {{TYPED("int"), TYPED("long")},
                                           {TYPED("float"), TYPED("double")},
                                           {TYPED("decimal(9, 2)"), TYPED("decimal(20, 2)")}};
    for (size_t index = 0; index < ARRAY_COUNT(pairs); index++) {
        assert_int_equal(evolve(pairs[index][0], pairs[index][1], pairs[index][1]), STATUS_OK);
        assert_int_equal(evolve(pairs[index][1], pairs[index][0], pairs[index][1]), STATUS_OK);
    }
}

TEST(keeps_ids_as_fields_come_go_and_move)
{
    const char *current = SCHEMA(REQUIRED(1, "gone", "'int'") "," REQUIRED(
        2, "s",
        STRUCT(REQUIRED(3, "x", "'int'") "," REQUIRED(4, "y", "'int'"))) "," FIELD(5, "foreign",
                                                                                   "'geometry'"));
    const char *wanted = SCHEMA(REQUIRED(1, "new", STRUCT(REQUIRED(2, "n", "'date'"))) "," REQUIRED(
        3, "s",
        STRUCT(FIELD(4, "z", "'int'") "," FIELD(5, "y", "'int'") "," REQUIRED(6, "x", "'int'"))));
    const char *expected = SCHEMA(FIELD(1, "gone", "'int'") "," REQUIRED(
        2, "s",
        STRUCT(REQUIRED(3, "x", "'int'") "," FIELD(4, "y", "'int'") "," FIELD(
            21, "z", "'int'"))) "," FIELD(5, "foreign",
                                          "'geometry'") "," FIELD(22, "new",
                                                                  STRUCT(REQUIRED(23, "n",
                                                                                  "'date'"))));
    assert_int_equal(evolve(current, wanted, expected), STATUS_OK);
}

TEST(refuses_what_iceberg_does_not_allow)
{
    static const char *const cases[][3] = {
        {TYPED("int"), TYPED("string"), "column a: column element: Iceberg cannot change int to"},
        {TYPED("long"), TYPED("double"), "long to double"},
        {TYPED("timestamp"), TYPED("timestamptz"), "timestamp to timestamptz"},
        {TYPED("decimal(9, 2)"), TYPED("decimal(10, 3)"), "decimal(9, 2) to decimal(10, 3)"},
        {TYPED("fixed[2]"), TYPED("fixed[3]"), "fixed[2] to fixed[3]"},
        {TYPED("variant"), TYPED("string"), "an unknown type to string"},
        {TYPED("int"), SCHEMA(FIELD(1, "a", "'int'")), "list to int"},
        {TYPED("int"), SCHEMA(FIELD(1, "a.element", "'int'")), "also the path of another"},
    };
    for (size_t index = 0; index < ARRAY_COUNT(cases); index++) {
        assert_int_equal(evolve(cases[index][0], cases[index][1], "{}"), STATUS_UNSUPPORTED);
        assert_non_null(strstr(error.message, cases[index][2]));
    }
}

TEST(tells_what_no_other_schema_would_mend)
{
    const char *identified =
        "{'identifier-field-ids':[1],'fields':[" REQUIRED(1, "id", "'int'") "]}";
    const char *bytes =
        SCHEMA("{'id':1,'name':'a','required':false,'type':'binary','doc':'" MODE_DOC "bytes'}");
    assert_int_equal(evolve(identified, TYPED("int"), "{}"), STATUS_INVALID);
    assert_non_null(strstr(error.message, "identifies the table's rows"));
    assert_int_equal(evolve(bytes, TYPED("int"), "{}"), STATUS_INVALID);
    assert_int_equal(evolve(TYPED("int"), bytes, "{}"), STATUS_INVALID);
    assert_non_null(strstr(error.message, "the mode that made the table"));
}

TEST(stops_growing_at_the_most_columns)
{
    struct column wide = {.type = {COLUMN_STRUCT}};
    wide.children.items = ARENA_ARRAY(&arena, struct column, TABLE_COLUMNS_MAX);
    for (int32_t id = 1; id <= TABLE_COLUMNS_MAX; id++)
        wide.children.items[wide.children.count++] =
            (struct column){id, arena_format(&arena, "c%d", id), {COLUMN_INT}};
    const struct layout known = layout_of(SCHEMA(FIELD(1, "c7", "'long'")));
    const struct layout added = layout_of(SCHEMA(FIELD(1, "new", "'int'")));
    struct column evolved;
    int32_t last_id = TABLE_COLUMNS_MAX;
    bool has_changed = false;
    assert_int_equal(
        columns_evolve(&wide, &known.root, &last_id, &arena, &evolved, &has_changed, &error),
        STATUS_OK);
    assert_int_equal(
        columns_evolve(&wide, &added.root, &last_id, &arena, &evolved, &has_changed, &error),
        STATUS_UNSUPPORTED);
    assert_non_null(strstr(error.message, "more than 12000 columns"));
}

static enum status bind(const char *text, struct layout *layout, bool *is_partial)
{
    struct spec_terms terms;
    assert_true(partition_spec_parse(slice_from_string(text), &terms));
    *layout = layout_of(SCHEMA(FIELD(1, "s", STRUCT(FIELD(2, "t", "'timestamp'"))) "," FIELD(
        3, "n", "'int'") "," FIELD(4, "s_t_day", LIST(5, "'int'"))));
    return spec_bind(&terms, &layout->root, &arena, &layout->spec, is_partial, &error);
}

TEST(binds_specs)
{
    struct layout layout;
    bool is_partial = true;
    assert_int_equal(bind("(day(s.t), n, bucket(4, n), n)", &layout, &is_partial), STATUS_OK);
    assert_false(is_partial);
    assert_json(layout_spec_json(&layout),
                "{'spec-id':0,'fields':["
                "{'name':'s_t_day_','transform':'day','source-id':2,'field-id':0},"
                "{'name':'n','transform':'identity','source-id':3,'field-id':0},"
                "{'name':'n_bucket_4','transform':'bucket[4]','source-id':3,'field-id':0}]}");
    assert_int_equal(bind("(s_t_day.element, n, n.x)", &layout, &is_partial), STATUS_OK);
    assert_true(is_partial && layout.spec.fields.count == 1);
    assert_non_null(strstr(error.message, "no column n.x"));
    assert_int_equal(bind("(hour(n))", &layout, &is_partial), STATUS_UNSUPPORTED);
    assert_int_equal(bind("(s)", &layout, &is_partial), STATUS_UNSUPPORTED);
}

static int32_t hash(enum column_kind kind, struct datum value)
{
    return transform_hash((struct column_type){kind},
                          datum_single(&value, kind, &(struct value_room){0}));
}

#define BYTES(text) datum_bytes(SLICE_LITERAL(text))

TEST(hashes_as_the_specification_does)
{
    assert_int_equal(hash(COLUMN_INT, datum_integer(34)), 2017239379);
    assert_int_equal(hash(COLUMN_LONG, datum_integer(34)), 2017239379);
    assert_int_equal(hash(COLUMN_DECIMAL, BYTES("\x05\x8c")), -500754589);
    assert_int_equal(hash(COLUMN_DATE, datum_integer(17486)), -653330422);
    assert_int_equal(hash(COLUMN_TIME, datum_integer(81068000000)), -662762989);
    assert_int_equal(hash(COLUMN_TIMESTAMP, datum_integer(1510871468000000)), -2047944441);
    assert_int_equal(hash(COLUMN_TIMESTAMPTZ, datum_integer(1510871468000001)), -1207196810);
    assert_int_equal(hash(COLUMN_STRING, BYTES("iceberg")), 1210000089);
    assert_int_equal(
        hash(COLUMN_UUID,
             BYTES("\xf7\x9c\x3e\x09\x67\x7c\x4b\xbd\xa4\x79\x3f\x34\x9c\xb7\x85\xe7")),
        1488055340);
    assert_int_equal(hash(COLUMN_BINARY, BYTES("\0\1\2\3")), -188683207);
}

/* Whether the result is in range, and as expected. */
static bool gives(enum partition_transform transform, int32_t width, enum column_kind kind,
                  struct datum value, struct datum expected)
{
    const struct column_type type = {kind, 4};
    struct partition_field field = {.transform = transform, .width = width};
    struct value_room rooms[3];
    struct slice result;
    assert_true(transform_result(transform, type, &field.result));
    if (!transform_apply(&field, type, datum_single(&value, kind, &rooms[0]), &rooms[1], &result))
        return false;
    assert_int_equal(slice_is_null(result), !expected.is_set);
    assert_true(slice_equal(result, datum_single(&expected, field.result.kind, &rooms[2])));
    return true;
}

TEST(rounds_down_before_1970_and_below_zero)
{
    static const struct {
        enum partition_transform transform;
        int32_t width;
        enum column_kind kind;
        int64_t value;
        int64_t result;
    } cases[] = {
        {TRANSFORM_HOUR, 0, COLUMN_TIMESTAMP, -1, -1},
        {TRANSFORM_HOUR, 0, COLUMN_TIMESTAMP, -HOUR_MICROSECONDS, -1},
        {TRANSFORM_DAY, 0, COLUMN_TIMESTAMPTZ, -DAY_MICROSECONDS - 1, -2},
        {TRANSFORM_MONTH, 0, COLUMN_TIMESTAMP, 1510871468000000, 574},
        {TRANSFORM_MONTH, 0, COLUMN_DATE, -32, -2},
        {TRANSFORM_YEAR, 0, COLUMN_DATE, -365, -1},
        {TRANSFORM_YEAR, 0, COLUMN_DATE, -366, -2},
        {TRANSFORM_YEAR, 0, COLUMN_TIMESTAMP, INT64_MAX, 292277},
        {TRANSFORM_BUCKET, 100, COLUMN_DATE, 17486, 26},
        {TRANSFORM_TRUNCATE, 10, COLUMN_INT, -1, -10},
        {TRANSFORM_TRUNCATE, 10, COLUMN_LONG, INT64_MAX, INT64_MAX - 7},
    };
    for (size_t index = 0; index < ARRAY_COUNT(cases); index++)
        assert_true(gives(cases[index].transform, cases[index].width, cases[index].kind,
                          datum_integer(cases[index].value), datum_integer(cases[index].result)));
    const struct datum null = {0};
    assert_true(gives(TRANSFORM_BUCKET, 2, COLUMN_INT, null, null));
    assert_true(gives(TRANSFORM_VOID, 0, COLUMN_INT, datum_integer(1), null));
    assert_false(gives(TRANSFORM_HOUR, 0, COLUMN_TIMESTAMP, datum_integer(INT64_MAX), null));
    assert_false(gives(TRANSFORM_TRUNCATE, 10, COLUMN_INT, datum_integer(INT32_MIN), null));
}

TEST(truncates_text_bytes_and_decimals)
{
    assert_true(gives(TRANSFORM_TRUNCATE, 2, COLUMN_STRING, BYTES("é𝄞x"), BYTES("é𝄞")));
    assert_true(gives(TRANSFORM_TRUNCATE, 9, COLUMN_STRING, BYTES(""), BYTES("")));
    assert_true(gives(TRANSFORM_TRUNCATE, 1, COLUMN_BINARY, BYTES("é"), BYTES("\xc3")));
    /* 1065 to 1050, -101 to -150, and -9999 to what has five digits. */
    assert_true(
        gives(TRANSFORM_TRUNCATE, 50, COLUMN_DECIMAL, BYTES("\x04\x29"), BYTES("\x04\x1a")));
    assert_true(gives(TRANSFORM_TRUNCATE, 50, COLUMN_DECIMAL, BYTES("\x9b"), BYTES("\xff\x6a")));
    assert_false(gives(TRANSFORM_TRUNCATE, 50, COLUMN_DECIMAL, BYTES("\xd8\xf1"), BYTES("")));
    assert_true(decimal_size(2) == 1 && decimal_size(3) == 2 && decimal_size(19) == 9 &&
                decimal_size(38) == 16);
}

RUN_TESTS(cmocka_unit_test(prints_what_it_parsed), cmocka_unit_test(refuses_malformed_metadata),
          cmocka_unit_test(widens_and_takes_narrower_records),
          cmocka_unit_test(keeps_ids_as_fields_come_go_and_move),
          cmocka_unit_test(refuses_what_iceberg_does_not_allow),
          cmocka_unit_test(tells_what_no_other_schema_would_mend),
          cmocka_unit_test(stops_growing_at_the_most_columns), cmocka_unit_test(binds_specs),
          cmocka_unit_test(hashes_as_the_specification_does),
          cmocka_unit_test(rounds_down_before_1970_and_below_zero),
          cmocka_unit_test(truncates_text_bytes_and_decimals))
