/* Merging, expiry, and the deletion of what those leave. */
#include "src/tables/test_bench.h"

static int64_t live_count(const struct manifest_list *list)
{
    int64_t count = 0;
    VECTOR_FOR_EACH (manifest, &list->manifests)
        count += manifest_live_count(manifest);
    return count;
}

FIBER_TEST(metadata_stays_bounded, 1)
{
    OPEN_BENCH(bench);
    struct manifest_list list = {0};
    bench_set(&bench, "weir_iceberg_snapshots_max", "5");
    assert_int_equal(bench_prepare(&bench, COLUMN_INT, "(id)"), STATUS_OK);
    bench_advance(&bench, 30);
    assert_int_equal(bench_prepare(&bench, COLUMN_LONG, "(id)"), STATUS_OK);
    bench_advance(&bench, 45);
    assert_int_equal(bench.table->snapshots.count, 5);
    assert_int_equal(json_array_size(table_part(bench.table, "snapshot-log")), 5);
    assert_int_equal(json_array_size(table_part(bench.table, "metadata-log")), USUAL_VERSIONS_KEPT);
    assert_int_equal(bench_count_avro(&bench), bench_walk(&bench, &list));
    assert_int_equal(live_count(&list), 75);
    assert_in_range(list.manifests.count, 2, 6);
    assert_int_equal(VECTOR_LAST(&list.manifests).least_sequence, 1);
    const struct snapshot *current = table_snapshot(bench.table, bench.table->snapshot_id);
    assert_string_equal(json_slice_at(current->summary, "total-records").data, "750");
    manifest_list_free(&list);
    bench_close(&bench);
}

FIBER_TEST(a_tables_own_properties_hold, 1)
{
    OPEN_BENCH(bench);
    struct manifest_list list = {0};
    bench_set(&bench, "weir_iceberg_snapshots_max", "2");
    assert_int_equal(bench_prepare(&bench, COLUMN_INT, "()"), STATUS_OK);
    bench_update(&bench, "[{'action':'set-properties','updates':{'gc.enabled':'false',"
                         "'commit.manifest-merge.enabled':'false',"
                         "'history.expire.min-snapshots-to-keep':'4'}}]");
    bench_advance(&bench, 10);
    assert_int_equal(bench_walk(&bench, &list), 20);
    assert_int_equal(list.manifests.count, 10);
    bench_update(&bench, "[{'action':'set-properties','updates':{'gc.enabled':'true'}}]");
    bench_advance(&bench, 1);
    assert_int_equal(bench.table->snapshots.count, 4);
    manifest_list_free(&list);
    bench_close(&bench);
}

FIBER_TEST(a_tag_keeps_its_files, 1)
{
    OPEN_BENCH(bench);
    bench_set(&bench, "weir_iceberg_snapshots_max", "2");
    assert_int_equal(bench_prepare(&bench, COLUMN_INT, "()"), STATUS_OK);
    bench_advance(&bench, 3);
    const json_int_t tagged = bench.table->snapshot_id;
    json_object_set_new(table_part(bench.table, "refs"), "audit",
                        json_pack("{ss sI}", "type", "tag", "snapshot-id", tagged));
    bench_advance(&bench, 12);
    assert_non_null(table_snapshot(bench.table, tagged));
    assert_int_equal(bench.table->snapshots.count, 3);
    assert_int_equal(bench_count_avro(&bench), bench_walk(&bench, NULL));

    bench_set(&bench, "weir_iceberg_snapshot_retention_ms", "0");
    bench_update(&bench, "[{'action':'remove-snapshot-ref','ref-name':'audit'}]");
    bench_advance(&bench, 1);
    assert_null(table_snapshot(bench.table, tagged));
    assert_int_equal(bench_count_avro(&bench), bench_walk(&bench, NULL));
    bench_close(&bench);
}

static void sweep_until_gone(struct bench *bench, const char *prefix)
{
    for (size_t round = 0; round < 2000 && bench_count(bench, prefix) > 0; round++) {
        struct table_call call;
        assert_int_equal(table_call_open(&call, bench->rig.fiber, bench->tables, "t~dlq"),
                         STATUS_OK);
        const enum status status = collect_garbage(&call, bench->table, bench->table);
        assert_int_equal(table_call_close(&call, status, NULL), STATUS_OK);
    }
    assert_int_equal(bench_count(bench, prefix), 0);
}

FIBER_TEST(a_sweep_spares_what_a_commit_may_still_use, 1)
{
    OPEN_BENCH(bench);
    bench_set(&bench, "weir_iceberg_snapshots_max", "2");
    assert_int_equal(bench_prepare(&bench, COLUMN_INT, "()"), STATUS_OK);
    bench_advance(&bench, 3);
    struct table successor = *bench.table;
    successor.id.bytes[15]++;
    const struct object_key names[] = {
        file_name(bench.table, (struct snapshot_head){77, NO_SNAPSHOT, 1}, false, 0),
        file_name(bench.table, (struct snapshot_head){78, 3, 4}, true, 0),
        file_name(&successor, (struct snapshot_head){79, NO_SNAPSHOT, 1}, true, 0),
        {"metadata/snap-80-1-00000000-0000-4000-8000-000000000000.avro"},
    };
    for (size_t number = 0; number < ARRAY_COUNT(names); number++)
        assert_int_equal(
            rig_put(&bench.rig, object_key_format(BENCH_FOLDER "%s", names[number].text).text, "x"),
            STATUS_OK);
    sweep_until_gone(&bench, names[0].text);
    for (size_t number = 1; number < ARRAY_COUNT(names); number++)
        assert_int_equal(bench_count(&bench, names[number].text), 1);
    assert_int_equal(bench_walk(&bench, NULL), 5);
    bench_close(&bench);
}

FIBER_TEST(a_damaged_list_is_not_carried_on, 1)
{
    OPEN_BENCH(bench);
    assert_int_equal(bench_prepare(&bench, COLUMN_INT, "()"), STATUS_OK);
    bench_advance(&bench, 1);
    const char *uri = (const char *)bench.table->snapshots.items[0].list_uri.data;
    assert_int_equal(rig_put(&bench.rig, strstr(uri, BENCH_FOLDER), "other bytes"), STATUS_OK);
    assert_int_equal(bench_append(&bench, bench.table), STATUS_CORRUPT);
    assert_holds(bench.rig.error.message, "it is no Avro file");
    bench_close(&bench);
}

/* Snapshot N is N seconds old. Main runs from 9 to 1, and 7 and 12 leave it at 8 and at 9. */
static void expect_expired(const char *refs, const char *properties, const char *expected)
{
    static const int parents[][2] = {{1, 2},  {2, 3}, {3, 4},  {4, 8},    {8, 9},
                                     {9, -1}, {7, 8}, {12, 9}, {2000, -1}};
    AUTO(arena_free) struct arena arena = {0};
    const struct layout layout = {.root.type = {COLUMN_STRUCT}};
    AUTO(json_drop)
    json_t *metadata = metadata_create(&layout, 0, (struct uuid){1}, SLICE_LITERAL("s3://b/t"), 0);
    for (size_t number = 0; number < ARRAY_COUNT(parents); number++)
        json_array_append_new(json_object_get(metadata, "snapshots"),
                              json_pack("{si si si}", "snapshot-id", parents[number][0],
                                        "parent-snapshot-id", parents[number][1], "timestamp-ms",
                                        (3000 - parents[number][0]) * 1000));
    json_object_set_new(metadata, "current-snapshot-id", json_integer(1));
    json_object_set_new(metadata, "refs", json_loads(requoted(&arena, refs), 0, NULL));
    json_object_set_new(metadata, "properties", json_loads(requoted(&arena, properties), 0, NULL));
    AUTO(table_drop_reference) struct table *table = NULL;
    assert_int_equal(table_from_metadata(NULL, metadata, &table, NULL), STATUS_OK);
    AUTO(table_change_free) struct table_change change = table_change_make(table);
    expire_snapshots(NULL, table, (struct retention){3000000, 100000, 5}, &change);
    AUTO(writer_free) struct writer found = {0};
    JSON_FOR_EACH (update, change.updates) {
        const json_t *id = json_array_get(json_object_get(update, "snapshot-ids"), 0);
        if (id != NULL)
            write_format(&found, "%d ", (int)json_integer_value(id));
        else
            write_format(&found, "%s ", json_slice_at(update, "ref-name").data);
    }
    assert_string_equal(found.data, expected);
}

TEST(expiry_follows_the_specification)
{
    json_prepare();
    expect_expired("{}", "{}", "8 9 2000 ");
    expect_expired("{}", "{'history.expire.max-snapshot-age-ms':'2500'}", "3 4 7 8 9 12 2000 ");
    expect_expired("{}", "{'history.expire.max-snapshot-age-ms':'0'}", "2 3 4 7 8 9 12 2000 ");
    expect_expired("{}", "{'history.expire.min-snapshots-to-keep':'6'}", "9 2000 ");
    expect_expired("{'main':{'snapshot-id':1,'max-snapshot-age-ms':3500}}", "{}", "4 8 9 2000 ");
    expect_expired("{'b':{'type':'branch','snapshot-id':7}}", "{}", "2000 ");
    expect_expired("{'b':{'type':'branch','snapshot-id':7,'max-snapshot-age-ms':1,"
                   "'min-snapshots-to-keep':2}}",
                   "{}", "9 2000 ");
    expect_expired("{'t':{'type':'tag','snapshot-id':2000}}", "{}", "8 9 ");
    expect_expired("{'t':{'type':'tag','snapshot-id':2000,'max-ref-age-ms':9}}", "{}",
                   "t 8 9 2000 ");
    expect_expired("{'t':{'type':'tag','snapshot-id':9}}", "{'history.expire.max-ref-age-ms':'9'}",
                   "t 8 9 2000 ");
}

RUN_TESTS(cmocka_unit_test(metadata_stays_bounded), cmocka_unit_test(a_tables_own_properties_hold),
          cmocka_unit_test(a_tag_keeps_its_files),
          cmocka_unit_test(a_sweep_spares_what_a_commit_may_still_use),
          cmocka_unit_test(a_damaged_list_is_not_carried_on),
          cmocka_unit_test(expiry_follows_the_specification))
