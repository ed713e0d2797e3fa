/* What serializers never write, and what other readers cannot show. The ordinary values of each
 * type are in tests/test_iceberg_types.py. */
#include <inttypes.h>

#include "src/avro/avro.h"
#include "src/base/testing.h"
#include "src/jsonschema/jsonschema.h"
#include "src/protobuf/protobuf.h"
#include "src/rows/plan.h"

#define B(text) SLICE_LITERAL(text)
#define RECORD(fields) "{'type':'record','name':'R','fields':[" fields "]}"
#define FIELD(name, type) "{'name':'" name "','type':" type "}"
#define LOGICAL(type, name) "{'type':'" type "','logicalType':'" name "'}"
#define NESTED "value:mode=schema_latest,layout=nested"

/* One table, which evolves with each source that it is given. */
static struct {
    struct arena arena;
    struct effort effort;
    struct error error;
    struct row_source source;
    struct layout layout;
    int32_t last_id;
    const struct row_plan *plan;
} table;

__attribute__((destructor)) static void drop_table(void)
{
    arena_free(&table.arena);
    memset(&table, 0, sizeof table);
}

/* With ' for ". */
static struct slice quoted(const char *text)
{
    char *copy = arena_allocate(&table.arena, strlen(text) + 1);
    for (size_t place = 0; text[place] != '\0'; place++)
        copy[place] = text[place] == '\'' ? '"' : text[place];
    return slice_from_string(copy);
}

static struct field_schema schema_of(const struct schema_format *format, const char *text)
{
    const struct model *model = NULL;
    struct field_schema schema = {0};
    if (format->parse(&(struct schema_input){quoted(text)}, &table.arena, &(struct effort){0},
                      &model, &table.error) != STATUS_OK ||
        field_schema_of_name(model, SLICE_NULL, &schema, &table.error) != STATUS_OK)
        fail_msg("%s", table.error.message);
    return schema;
}

static enum status evolve(const char *mode)
{
    assert_true(row_mode_parse(slice_from_string(mode), &table.source.mode));
    struct column wanted;
    struct column *root = &table.layout.root;
    TRY(row_columns(&table.source, &table.effort, &table.arena, &wanted, &table.error));
    TRY(columns_evolve(table.last_id > 0 ? root : NULL, &wanted, &table.last_id, &table.arena, root,
                       &(bool){0}, &table.error));
    return row_plan_make(&table.source, &table.layout, &table.effort, &table.arena, &table.plan,
                         &table.error);
}

static enum status begin(const struct schema_format *format, const char *text)
{
    drop_table();
    table.source.value = schema_of(format, text);
    return evolve(NESTED);
}

static void write_value(struct writer *text, const struct column *column, const struct datum *value)
{
    const enum column_kind kind = column->type.kind;
    const size_t width = column->children.count;
    if (!value->is_set) {
        write_format(text, "null");
    } else if (column_is_nested(column)) {
        write_u8(text, kind == COLUMN_STRUCT ? '{' : '[');
        for (size_t index = 0; index < width * (kind == COLUMN_STRUCT ? 1 : value->count);
             index++) {
            const struct column *child = &column->children.items[index % width];
            write_format(text, "%s", index > 0 ? " " : "");
            if (kind == COLUMN_STRUCT)
                write_format(text, "%.*s=", SLICE_PRINT(child->name));
            write_value(text, child, &value->items[index]);
        }
        write_u8(text, kind == COLUMN_STRUCT ? '}' : ']');
    } else if (kind >= COLUMN_STRING) {
        write_format(text, "<%.*s>", SLICE_PRINT(datum_slice(value)));
    } else if (kind == COLUMN_FLOAT || kind == COLUMN_DOUBLE) {
        write_format(text, "%g", value->real);
    } else {
        write_format(text, "%" PRId64,
                     kind == COLUMN_DECIMAL ? (int64_t)decimal_load(datum_slice(value))
                                            : value->integer);
    }
}

/* The row, or the failure's message, holds `expected`. */
static void assert_row(struct record record, const char *expected)
{
    AUTO(writer_free) struct writer text = {0};
    struct datum row;
    struct filling filling = {&table.arena, &(struct effort){0}, &table.error};
    if (row_fill(table.plan, &record, 7, true, &filling, &row) == STATUS_OK)
        write_value(&text, &table.layout.root, &row);
    else
        write_format(&text, "%s", table.error.message);
    write_u8(&text, 0);
    if (strstr((const char *)text.data, expected) == NULL)
        fail_msg("expected %s in %s", expected, text.data);
}

struct example {
    const char *schema;
    struct slice payload;
    const char *expected;
};

static void assert_examples(const struct schema_format *format, const struct example *examples,
                            size_t count)
{
    for (const struct example *example = examples; example < examples + count; example++) {
        assert_int_equal(begin(format, example->schema), STATUS_OK);
        const struct slice payload = format == &json_schema_format
                                         ? quoted((const char *)example->payload.data)
                                         : example->payload;
        assert_row((struct record){.value = payload}, example->expected);
    }
}

TEST(any_record_is_a_row_of_keys_and_values)
{
    drop_table();
    assert_int_equal(evolve("key_value"), STATUS_OK);
    assert_row((struct record){5, -1, .key = B(""), .headers = {B("\2\xff\1\2k\2\xfe"), 2}},
               "{redpanda={partition=7 offset=5 timestamp=-1000 headers=[{key=<\uFFFD> value=null} "
               "{key=<k> value=<\xfe>}] key=<> timestamp_type=1} value=null}");
    assert_row((struct record){.timestamp = INT64_MAX}, "=253402300799999000 headers=null");
    assert_row((struct record){.timestamp = INT64_MIN}, "=-62135596800000000 ");
    const struct column *system = &table.layout.root.children.items[0];
    assert_true(system->id == 1 && column_child(system, B("key"))->id == 9);

    drop_table();
    assert_int_equal(evolve("key:mode=string;value:mode=string;headers:value_type=string"), 0);
    assert_row(
        (struct record){
            .key = B("12345678\xc3"), .value = B("\xed\xa0\x80é"), .headers = {B("\2k\2\xfe"), 1}},
        "value=<\uFFFD>}] key=<12345678\uFFFD> timestamp_type=1} value=<\uFFFD\uFFFD\uFFFDé>}");
}

TEST(a_flat_value_stands_beside_the_system_struct)
{
    drop_table();
    const char *mode = "key:mode=schema_id_prefix;value:mode=schema_id_prefix";
    assert_int_equal(evolve(mode), STATUS_OK);
    assert_row((struct record){0}, "headers=null timestamp_type=1}}");
    const struct field_schema first =
        schema_of(&avro_format, RECORD(FIELD("a", "'int'") "," FIELD("n", "'null'") "," FIELD(
                                    "redpanda", "{'type':'array','items':'int'}")));
    table.source = (struct row_source){.key = schema_of(&avro_format, "'string'"), .value = first};
    assert_int_equal(evolve(mode), STATUS_OK);
    const struct record record = {.key = B("\2k"), .value = B("\2\2\4\0")};
    assert_row(record, "timestamp_type=1 key=<k> data=[2]} a=1}");
    assert_row((struct record){0}, "key=null data=null} a=null}");
    assert_row((struct record){.key = B("\4k")}, "the key: byte 0");

    table.source.value =
        schema_of(&avro_format, RECORD(FIELD("n", "'float'") "," FIELD("a", "'long'")));
    assert_int_equal(evolve(mode), STATUS_OK);
    assert_row((struct record){.value = B("\0\0\xc0\x3f\6")}, "data=null} a=3 n=1.5}");
    table.source.value = first;
    assert_int_equal(evolve(mode), STATUS_OK);
    assert_row(record, "data=[2]} a=1 n=null}");

    table.source.value = schema_of(&avro_format, RECORD(FIELD("other", "'int'")));
    assert_int_equal(row_plan_make(&table.source, &table.layout, &table.effort, &table.arena,
                                   &table.plan, &table.error),
                     STATUS_UNSUPPORTED);
}

TEST(reads_odd_avro)
{
#define DECIMAL "{'type':'bytes','logicalType':'decimal','precision':2}"
    const struct example examples[] = {
        {"'bytes'", B("raw"), "value=<raw>"},
        {"'string'", B("\2\xff"), "not UTF-8"},
        {"'int'", B("\2\2"), "ends after 1"},
        {RECORD(""), B(""), "value={_present=1}"},
        {"['int']", B("\0\2"), "value=1}"},
        {"['null','int','string']", B("\0"), "value=null}"},
        {"['int',{'type':'fixed','name':'a.F','size':1},{'type':'fixed','name':'b.F','size':0}]",
         B("\4"), "value={int=null a.F=null b.F=<>}"},
        {"{'type':'array','items':'null'}", B("\3\0\0"), "value=[null null]"},
        {"{'type':'map','values':'int'}", B("\6\2a\2\2b\4\2a\6\0"), "value=[<a> 3 <b> 2]"},
        {DECIMAL, B("\xff\xff\x9d"), "value=-99}"},
        {DECIMAL, B("\x64"), "no decimal of up to 2 digits"},
        {DECIMAL, B(""), "no decimal"},
        {LOGICAL("string", "uuid"),
         B("\x48"
           "4A4A4A4A-4a4a-4A4A-4A4A-4A4A4A4A4A4A"),
         "<JJJJJJJJJJJJJJJJ>"},
        {LOGICAL("string", "uuid"), B("\2a"), "is no UUID"},
        {LOGICAL("int", "time-millis"), B("\1"), "out of range"},
        {LOGICAL("long", "timestamp-nanos"), B("\1"), "value=-1}"},
        {LOGICAL("long", "timestamp-millis"), B("\xfe\xff\xff\xff\xff\xff\xff\x7f"),
         "out of range"},
    };
    assert_examples(&avro_format, examples, ARRAY_COUNT(examples));
}

TEST(reads_odd_protobuf)
{
#define PROTO(version, fields)                                                                     \
    "syntax='proto" #version "'; import 'google/protobuf/timestamp.proto'; message M {" fields     \
    "} enum E {Z=0;} message P {optional int32 x=1; optional int32 y=2;}"
    const struct example examples[] = {
        {PROTO(3, "string s=1;"), B("\n\1\xff"), "the field 's' is not UTF-8"},
        {PROTO(2, "optional string s=1;"), B("\n\1\xff"), "{s=<\uFFFD>}"},
        {PROTO(2, "optional int32 n=1 [default=4];"), B(""), "{n=null}"},
        {PROTO(2, "required int32 n=1;"), B(""), "is missing"},
        {PROTO(2, "repeated group G=1 {optional int32 n=2;}"), B("\13\20\5\14"), "{g=[{n=5}]}"},
        {PROTO(3, "E e=1;"), B("\10\7"), "{e=<7>}"},
        {PROTO(2, "map<int32,E> m=1;"), B("\n\4\10\1\20\7\n\2\10\2"), "{m=[2 <Z>]}"},
        {PROTO(3, "map<int32,P> m=1;"), B("\n\4\22\2\10\1\n\0"), "{m=[0 {x=null y=null}]}"},
        {PROTO(3, "P p=1;"), B("\n\2\10\1\n\2\20\2"), "{p={x=1 y=2}}"},
        {PROTO(3, "oneof o {int32 a=1; int32 b=2;}"), B("\10\1\20\0\30\1"), "{a=null b=0}"},
        {PROTO(3, "P p=1;"), B("\n\1\10"), "cut short"},
        {PROTO(3, "google.protobuf.Timestamp t=1;"), B("\n\7\10\x80\x80\x80\x80\x80\x10"),
         "out of range"},
    };
    assert_examples(&protobuf_format, examples, ARRAY_COUNT(examples));
}

TEST(reads_odd_json)
{
#define FORMAT(name) "{'type':'string','format':'" name "'}"
    const struct example examples[] = {
        {"{'type':'integer'}", B("1.5e1"), "value=15}"},
        {"{'type':'integer'}", B("1.5"), "has a number that is no long"},
        {"{'type':'integer'}", B("9223372036854775808"), "no long"},
        {"{'type':'number'}", B("1e999"), "no double"},
        {"{'type':'boolean'}", B("0"), "no boolean"},
        {"{'type':'string'}", B("'\\ud800'"), "surrogate"},
        {"{'type':'array'}", B("{}"), "no list"},
        {"{'type':'array'}", B("[1, 'a', null]"), "value=[<1> <\"a\"> null]"},
        {"{'enum':[1,2,null]}", B("2"), "value=2}"},
        {"{'type':'object','additionalProperties':false}", B("{}"), "value={_present=1}"},
        {"{'allOf':[{'properties':{'b':{'type':'integer'}}},{'properties':{'a':{},'b':{}}}]}",
         B("{'a':[],'b':1,'c':2}"), "value={b=1 a=<[]>}"},
        {"{'allOf':[{'properties':{'p':{'properties':{'a':{}}}}},"
         "{'properties':{'p':{'properties':{'b':{'type':'integer'}}}}}]}",
         B("{'p':{'a':1,'b':2}}"), "value={p={a=<1> b=2}}"},
        {"{'type':'array','items':{'properties':{'a':{}}},"
         "'allOf':[{'items':{'properties':{'b':{}}}}]}",
         B("[{'a':1,'b':2}]"), "value=[{a=<1> b=<2>}]"},
        {"{'type':'integer'}", B("4503599627370497.5"), "no long"},
        {FORMAT("date"), B("'1900-02-29'"), "no date"},
        {FORMAT("date-time"), B("'1970-01-01T00:00:00'"), "no timestamptz"},
        {FORMAT("date-time"), B("'1969-12-31t23:59:60.9999999z'"), "value=-1}"},
        {FORMAT("time"), B("'00:00:00+00:01'"), "value=86340000000}"},
        {FORMAT("time"), B("'00:00:00.'"), "no time"},
    };
    assert_examples(&json_schema_format, examples, ARRAY_COUNT(examples));
}

TEST(refuses_schemas_that_hold_themselves)
{
    assert_int_equal(begin(&avro_format, RECORD(FIELD("next", "['null','R']"))),
                     STATUS_UNSUPPORTED);
    assert_int_equal(begin(&protobuf_format, PROTO(3, "map<int32,M> m=1;")), STATUS_UNSUPPORTED);
    assert_int_equal(begin(&json_schema_format, "{'properties':{'a':{'$ref':'#'}}}"),
                     STATUS_UNSUPPORTED);
    assert_non_null(strstr(table.error.message, "holds itself"));
}

TEST(keeps_texts_out_that_would_break_the_metadata)
{
    assert_int_equal(begin(&json_schema_format, "{'properties':{'\\u0000':{}}}"),
                     STATUS_UNSUPPORTED);
    assert_int_equal(begin(&json_schema_format, "{'properties':{'a':{'description':'\\u0000'}}}"),
                     STATUS_OK);
    assert_true(slice_is_null(table.layout.root.children.items[1].children.items[0].doc));
    AUTO(writer_free) struct writer schema = {0};
    write_format(&schema, "{'properties':{'%0400000d':{'properties':{'a':{},'b':{}}}}}", 0);
    assert_int_equal(begin(&json_schema_format, (const char *)schema.data), STATUS_UNSUPPORTED);
    assert_non_null(strstr(table.error.message, "full names"));
}

TEST(a_large_map_keeps_the_last_value_of_each_key)
{
    assert_int_equal(begin(&avro_format, "{'type':'map','values':'int'}"), STATUS_OK);
    AUTO(writer_free) struct writer payload = {0};
    write_zigzag(&payload, 100);
    for (int number = 0; number < 100; number++) {
        write_format(&payload, "\2%d", number % 3);
        write_zigzag(&payload, number);
    }
    write_zigzag(&payload, 0);
    assert_row((struct record){.value = writer_slice(&payload)}, "[<0> 99 <1> 97 <2> 98]");
}

/* Takes the files of the payloads that are rows, and describes each. */
static void translate(const struct slice *payloads, size_t count, struct writer *summary,
                      struct chain *all)
{
    struct row_files *files = row_files_create(&table.layout, 0, MIB);
    for (size_t index = 0; index < count; index++) {
        const struct record record = {.value = payloads[index]};
        const enum status status =
            row_files_add(files, table.plan, &record, false, &table.effort, &table.error);
        write_format(summary, "%s",
                     status == STATUS_OK        ? "+"
                     : status == STATUS_INVALID ? "-"
                                                : "!");
    }
    while (row_files_count(files) > 0) {
        AUTO(chain_free) struct chain contents = {0};
        struct data_file file;
        row_files_take(files, &table.effort, &table.arena, &contents, &file);
        const struct slice value = file.partition.items[0];
        write_format(summary, " %d*%d", (int)file.row_count,
                     slice_is_null(value) ? -1 : (int)load_le32(value.data));
        chain_append_chain(all, &contents);
    }
    row_files_destroy(files);
}

TEST(rows_go_to_their_partitions_and_bad_records_leave_no_trace)
{
    /* Each of the inner records takes no bytes, and has a hundred columns. */
    AUTO(writer_free) struct writer fields = {0};
    for (int number = 0; number < 100; number++)
        write_format(&fields, "%s" FIELD("f%d", "{'type':'fixed','name':'F%d','size':0}"),
                     number > 0 ? "," : "", number, number);
    const struct slice schema = arena_format(
        &table.arena,
        RECORD(FIELD("n", "'int'") "," FIELD(
            "l", "{'type':'array','items':{'type':'record','name':'I','fields':[%s]}}")),
        fields.data);
    fields.size = 0;
    write_format(&fields, "%s", schema.data);
    assert_int_equal(begin(&avro_format, (const char *)fields.data), STATUS_OK);
    struct spec_terms terms;
    assert_true(partition_spec_parse(B("(truncate(10, value.n))"), &terms));
    assert_int_equal(spec_bind(&terms, &table.layout.root, &table.arena, &table.layout.spec,
                               &(bool){0}, &table.error),
                     STATUS_OK);

    const struct slice good[] = {B("\2\2\0"), B("\x18\0"), SLICE_NULL, B("\4\0")};
    const struct slice mixed[] = {
        good[0], B("\x40\2"),         good[1], B("\xff\xff\xff\xff\x0f\0"),
        good[2], B("\2\xfe\xff\7\0"), good[3],
    };
    AUTO(writer_free) struct writer summary = {0};
    AUTO(chain_free) struct chain expected = {0};
    AUTO(chain_free) struct chain actual = {0};
    translate(good, ARRAY_COUNT(good), &summary, &expected);
    summary.size = 0;
    translate(mixed, ARRAY_COUNT(mixed), &summary, &actual);
    assert_string_equal(summary.data, "+-+-+!+ 2*0 1*10 1*-1");
    assert_true(slice_equal(chain_flatten(&actual), chain_flatten(&expected)));
}

RUN_TESTS(cmocka_unit_test(any_record_is_a_row_of_keys_and_values),
          cmocka_unit_test(a_flat_value_stands_beside_the_system_struct),
          cmocka_unit_test(reads_odd_avro), cmocka_unit_test(reads_odd_protobuf),
          cmocka_unit_test(reads_odd_json), cmocka_unit_test(refuses_schemas_that_hold_themselves),
          cmocka_unit_test(keeps_texts_out_that_would_break_the_metadata),
          cmocka_unit_test(a_large_map_keeps_the_last_value_of_each_key),
          cmocka_unit_test(rows_go_to_their_partitions_and_bad_records_leave_no_trace))
