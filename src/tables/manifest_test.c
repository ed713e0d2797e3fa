#include "src/tables/manifest.h"

#include <math.h>

#include "src/record/compression.h"
#include "src/tables/test_bench.h"

static void expect_bytes(struct slice found, struct slice expected)
{
    assert_int_equal(found.size, expected.size);
    assert_memory_equal(found.data, expected.data, expected.size);
}

#define LONG(number) SLICE_OF((int64_t){number})
#define INT(number) SLICE_OF((int32_t){number})
#define DOUBLE(number) SLICE_OF((double){number})

TEST(ranges_follow_the_order_of_the_type)
{
    const struct {
        struct column_type type;
        struct slice values[3];
        struct slice lower;
        struct slice upper;
        struct slice avro;
    } cases[] = {
        {{COLUMN_LONG},
         {INT(-1), LONG(256), {0}},
         LONG(-1),
         LONG(256),
         SLICE_LITERAL("\2\1\2\x80\4\0")},
        {{COLUMN_DOUBLE},
         {DOUBLE(0.0), DOUBLE(NAN), SLICE_OF((float){-0.0F})},
         DOUBLE(-0.0),
         DOUBLE(0.0)},
        {{COLUMN_DOUBLE}, {DOUBLE(-1.0), DOUBLE(-2.0), DOUBLE(-1.5)}, DOUBLE(-2.0), DOUBLE(-1.0)},
        {{COLUMN_DECIMAL, 5, 2},
         {SLICE_LITERAL("\xff\xfe"), SLICE_LITERAL("\0\x80"), SLICE_LITERAL("\1")},
         SLICE_LITERAL("\xfe"),
         SLICE_LITERAL("\0\x80"),
         SLICE_LITERAL("\2\xff\xff\xfe\2\0\0\x80\2\0\0\1")},
        {{COLUMN_STRING},
         {SLICE_LITERAL("z"), SLICE_LITERAL("ä"), SLICE_LITERAL("")},
         SLICE_LITERAL(""),
         SLICE_LITERAL("ä"),
         SLICE_LITERAL("\2\2z\2\4ä\2\0")},
    };
    for (size_t number = 0; number < ARRAY_COUNT(cases); number++) {
        AUTO(value_range_free) struct value_range range = {0};
        AUTO(writer_free) struct writer record = {0};
        for (size_t place = 0; place < 3; place++)
            assert_true(partition_write_value(&record, cases[number].type,
                                              cases[number].values[place], &range));
        expect_bytes(range.lower, cases[number].lower);
        expect_bytes(range.upper, cases[number].upper);
        assert_int_equal(range.has_null, number == 0);
        assert_int_equal(range.has_nan, number == 1);
        if (!slice_is_null(cases[number].avro))
            expect_bytes(writer_slice(&record), cases[number].avro);
    }
    AUTO(writer_free) struct writer record = {0};
    assert_false(partition_write_value(&record, (struct column_type){COLUMN_INT}, LONG(1),
                                       &(struct value_range){0}));
}

/* Of format 1, with its fields in another order, and one that we do not know. */
static const char foreign_schema[] =
    "{'type':'record','name':'e','fields':["
    "{'name':'f','field-id':2,'type':{'type':'record','name':'f','fields':["
    "{'name':'x','field-id':9999,'type':{'type':'map','values':'boolean'}},"
    "{'name':'p','field-id':102,'type':{'type':'record','name':'p','fields':["
    "{'name':'v','field-id':1000,'type':['int','null']}]}},"
    "{'name':'s','field-id':104,'type':'long'},{'name':'r','field-id':103,'type':'long'},"
    "{'name':'u','field-id':100,'type':'string'},{'name':'t','field-id':101,'type':'string'}]}},"
    "{'name':'s','field-id':0,'type':'int'}]}";
/* One that is added, of 5 rows in partition -3, and one that is deleted. */
#define FOREIGN_ENTRIES                                                                            \
    SLICE_LITERAL("\1\6\2k\1\0"                                                                    \
                  "\0\5"                                                                           \
                  "\x10\x0a\2a\6ORC\2"                                                             \
                  "\0\2\x10\x0a\2b\6ORC\4")

static void write_foreign(struct writer *file, const char *codec, struct slice block)
{
    AUTO(arena_free) struct arena arena = {0};
    write_bytes(file, SLICE_LITERAL("Obj\1\4"));
    write_zigzag_sized(file, SLICE_LITERAL("avro.codec"));
    write_zigzag_sized(file, slice_from_string(codec));
    write_zigzag_sized(file, SLICE_LITERAL("avro.schema"));
    write_zigzag_sized(file, slice_from_string(requoted(&arena, foreign_schema)));
    write_bytes(file, SLICE_LITERAL("\0sixteen  letters\4"));
    write_zigzag_sized(file, block);
    write_bytes(file, SLICE_LITERAL("sixteen  letters"));
}

static enum status rewrite(struct slice file, size_t limit, struct writer *result)
{
    struct partition_field field = {1000, 1, SLICE_LITERAL("1.a"), .result = {COLUMN_LONG}};
    const struct layout layout = {.root.type = {COLUMN_STRUCT}, .spec.fields = {&field, 1}};
    const struct listed_manifest source = {
        .sequence = 4, .snapshot_id = 40, .file_counts = {0, 1, 1}};
    AUTO(arena_free) struct arena arena = {0};
    AUTO(manifest_writer_free) struct manifest_writer writer = {0};
    TRY(manifest_begin(&writer, &layout, (struct snapshot_head){90, 80, 9}, NULL));
    TRY(manifest_add_existing(&writer, &source, file, limit, NULL));
    const struct listed_manifest merged = manifest_finish(&writer, &arena);
    assert_int_equal(merged.least_sequence, 4);
    assert_int_equal(merged.row_counts[ENTRY_EXISTING], 5);
    assert_non_null(memmem(merged.ranges.data, merged.ranges.size, &(int64_t){-3}, 8));
    write_bytes(result, chain_flatten(&writer.container.file));
    return STATUS_OK;
}

static void expect_rewritten(const char *codec, struct slice block)
{
    AUTO(writer_free) struct writer file = {0};
    AUTO(writer_free) struct writer result = {0};
    AUTO(container_free) struct container container = {NULL, MIB};
    struct encoded entry;
    write_foreign(&file, codec, block);
    assert_int_equal(rewrite(writer_slice(&file), MIB, &result), STATUS_OK);
    assert_non_null(memmem(result.data, result.size, "\"_1_x2Ea\"", 9));
    assert_int_equal(container_open(&container, writer_slice(&result), NULL), STATUS_OK);
    assert_int_equal(container_next(&container, &entry, NULL), STATUS_OK);
    /* It is now an existing one, and says the snapshot and the sequence numbers that it inherited.
     */
    expect_bytes(entry.bytes, SLICE_LITERAL("\0\2\x50\2\x08\2\x08"
                                            "\0\2a\6ORC\2\5\x0a\x10"
                                            "\0\0\0\0\0\0\0\0\0\0"));
    assert_int_equal(container_next(&container, &entry, NULL), STATUS_OK);
    assert_null(entry.shape);
    for (size_t size = 0; size < file.size; size++)
        assert_int_equal(rewrite(slice_make(file.data, size), MIB, &result), STATUS_CORRUPT);
}

TEST(foreign_manifests_are_read_by_ids_in_every_codec)
{
    const struct slice entries = FOREIGN_ENTRIES;
    AUTO(writer_free) struct writer block = {0};
    json_prepare();
    expect_rewritten("null", entries);
    compression_apply(COMPRESSION_ZSTD, entries, &block);
    expect_rewritten("zstandard", writer_slice(&block));
    /* Each of these two is taken out of its frame. */
    block.size = 0;
    compression_apply(COMPRESSION_GZIP, entries, &block);
    expect_rewritten("deflate", slice_make(block.data + 10, block.size - 18));
    block.size = 0;
    compression_apply(COMPRESSION_SNAPPY, entries, &block);
    write_be32(&block, 0);
    expect_rewritten("snappy", slice_make(block.data + 20, block.size - 20));
}

TEST(odd_codecs_and_huge_blocks_are_refused)
{
    AUTO(writer_free) struct writer zeros = {0};
    AUTO(writer_free) struct writer block = {0};
    AUTO(writer_free) struct writer file = {0};
    json_prepare();
    write_foreign(&file, "xz", FOREIGN_ENTRIES);
    assert_int_equal(rewrite(writer_slice(&file), MIB, NULL), STATUS_UNSUPPORTED);
    memset(writer_extend(&zeros, MIB), 0, MIB);
    compression_apply(COMPRESSION_GZIP, writer_slice(&zeros), &block);
    file.size = 0;
    write_foreign(&file, "deflate", slice_make(block.data + 10, block.size - 18));
    assert_int_equal(rewrite(writer_slice(&file), 100 * KIB, NULL), STATUS_TOO_LARGE);
}

TEST(a_list_carries_delete_manifests_on_unchanged)
{
    AUTO(writer_free) struct writer ranges = {0};
    AUTO(manifest_list_free) struct manifest_list list = {0};
    AUTO(container_writer_free) struct container_writer writer = {0};
    json_prepare();
    manifest_write_range(&ranges, true, -1, SLICE_LITERAL(""), SLICE_NULL);
    const struct listed_manifest given = {
        SLICE_LITERAL("s3://b/m"), 1, 2, 1, 4, 3, 5, {6, 7, 8}, {9, 10, 11}, writer_slice(&ranges),
        SLICE_LITERAL("key")};
    VECTOR_PUSH(&list.manifests, given);
    manifest_list_write(&list, (struct snapshot_head){1, NO_SNAPSHOT, 1}, &writer);
    assert_int_equal(manifest_list_read(NULL, chain_flatten(&writer.file), MIB, &list, NULL),
                     STATUS_OK);
    assert_int_equal(list.manifests.count, 2);
    const struct listed_manifest *read = &list.manifests.items[1];
    assert_memory_equal(&read->size, &given.size,
                        offsetof(struct listed_manifest, ranges) -
                            offsetof(struct listed_manifest, size));
    expect_bytes(read->uri, given.uri);
    expect_bytes(read->ranges, given.ranges);
    expect_bytes(read->key_metadata, given.key_metadata);
}

RUN_TESTS(cmocka_unit_test(ranges_follow_the_order_of_the_type),
          cmocka_unit_test(foreign_manifests_are_read_by_ids_in_every_codec),
          cmocka_unit_test(odd_codecs_and_huge_blocks_are_refused),
          cmocka_unit_test(a_list_carries_delete_manifests_on_unchanged))
