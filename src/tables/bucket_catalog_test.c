#include "src/tables/test_bench.h"

#define HINT BENCH_FOLDER "metadata/version-hint.text"

static struct slice load_text(struct bench *bench, const char *key, struct arena *arena)
{
    AUTO(writer_free) struct writer text = {0};
    assert_int_equal(bucket_load(bench->rig.fiber, bench->rig.bucket, key, MIB, &text, NULL),
                     STATUS_OK);
    return arena_copy(arena, writer_slice(&text));
}

static void expect_progress(struct bench *bench, const char *progress)
{
    assert_int_equal(bench_load(bench), STATUS_OK);
    assert_string_equal(table_property(bench->table, "progress").data, progress);
}

FIBER_TEST(a_table_is_made_once_and_then_evolves, 1)
{
    OPEN_BENCH(bench);
    assert_int_equal(bench_load(&bench), STATUS_NOT_FOUND);
    assert_int_equal(bench_prepare(&bench, COLUMN_INT, "(id)"), STATUS_OK);
    assert_string_equal(table_place(bench.table).key, BENCH_FOLDER);
    assert_holds(table_place(bench.table).uri, "file:///");
    assert_int_equal(bench_prepare(&bench, COLUMN_INT, "(id)"), STATUS_OK);
    assert_int_equal(bench.table->version, 0);

    assert_int_equal(bench_prepare(&bench, COLUMN_LONG, "(bucket(4, name), id)"), STATUS_OK);
    const struct layout *layout = table_layout(bench.table);
    assert_int_equal(layout->schema_id, 1);
    assert_int_equal(layout->spec.id, 1);
    assert_int_equal(layout->spec.fields.items[0].id, 1001);
    assert_int_equal(layout->spec.fields.items[1].id, 1000);
    assert_int_equal(bench_prepare(&bench, COLUMN_INT, "(id)"), STATUS_OK);
    assert_int_equal(table_layout(bench.table)->schema_id, 1);
    assert_int_equal(table_layout(bench.table)->spec.id, 0);

    assert_int_equal(bench_prepare(&bench, COLUMN_STRING, "(id)"), STATUS_EXISTS);
    assert_null(bench.table);
    assert_int_equal(bench_prepare(&bench, COLUMN_INT, "(absent)"), STATUS_UNSUPPORTED);
    assert_holds(bench.rig.error.message, "table t~dlq: the table has no column absent");
    bench_close(&bench);
}

FIBER_TEST(of_the_appends_from_one_base_one_lands, 1)
{
    OPEN_BENCH(bench);
    assert_int_equal(bench_prepare(&bench, COLUMN_INT, "(id)"), STATUS_OK);
    struct table *base = bench_take(&bench);
    /* A change of the schema is no obstacle. */
    assert_int_equal(bench_prepare(&bench, COLUMN_LONG, "()"), STATUS_OK);
    assert_int_equal(bench_append(&bench, base), STATUS_OK);
    assert_int_equal(bench_append(&bench, base), STATUS_EXISTS);
    expect_progress(&bench, "1");
    assert_int_equal(table_layout(bench.table)->schema_id, 1);
    assert_int_equal(bench_count_avro(&bench), bench_walk(&bench, NULL));
    table_free(base);
    bench_close(&bench);
}

FIBER_TEST(a_writer_that_slept_revives_no_version, 1)
{
    OPEN_BENCH(bench);
    AUTO(arena_free) struct arena arena = {0};
    assert_int_equal(bench_prepare(&bench, COLUMN_INT, "()"), STATUS_OK);
    struct table *base = bench_take(&bench);
    assert_int_equal(bench_load(&bench), STATUS_OK);
    bench_advance(&bench, 14);
    assert_int_equal(bench_count(&bench, "metadata/v1."), 0);
    assert_int_equal(bench_append(&bench, base), STATUS_EXISTS);
    assert_int_equal(bench_count(&bench, "metadata/v1."), 1);

    assert_int_equal(rig_put(&bench.rig, HINT, "1"), STATUS_OK);
    expect_progress(&bench, "14");
    assert_string_equal(load_text(&bench, HINT, &arena).data, "14");
    bench_advance(&bench, 1);
    assert_int_equal(bench_count(&bench, "metadata/v"), USUAL_VERSIONS_KEPT + 2);
    table_free(base);
    arena_free(&arena);
    bench_close(&bench);
}

FIBER_TEST(a_dropped_table_stays_dropped, 1)
{
    OPEN_BENCH(bench);
    assert_int_equal(bench_prepare(&bench, COLUMN_INT, "()"), STATUS_OK);
    struct table *first = bench_take(&bench);
    assert_int_equal(bench_load(&bench), STATUS_OK);
    bench_advance(&bench, 3);
    assert_int_equal(rig_put(&bench.rig, BENCH_FOLDER "data/name=a%2Fb c/ä.parquet", "x"),
                     STATUS_OK);
    assert_int_equal(table_remove(fiber, bench.tables, first, NULL), STATUS_OK);
    assert_int_equal(bench_append(&bench, bench.table), STATUS_EXISTS);
    assert_int_equal(bench_append(&bench, first), STATUS_EXISTS);
    assert_int_equal(bench_load(&bench), STATUS_NOT_FOUND);
    assert_int_equal(bench_count(&bench, ""), 1);
    assert_int_equal(bench_count(&bench, "metadata/v6.dropped"), 1);

    assert_int_equal(bench_prepare(&bench, COLUMN_STRING, "()"), STATUS_OK);
    assert_int_equal(bench.table->version, 7);
    bench_advance(&bench, 1);
    assert_int_equal(bench_append(&bench, first), STATUS_EXISTS);
    assert_int_equal(table_remove(fiber, bench.tables, first, NULL), STATUS_OK);
    expect_progress(&bench, "6");
    assert_int_equal(bench_walk(&bench, NULL), 2);
    table_free(first);
    bench_close(&bench);
}

FIBER_TEST(an_unfinished_drop_is_finished_before_a_new_table, 1)
{
    OPEN_BENCH(bench);
    assert_int_equal(bench_prepare(&bench, COLUMN_INT, "()"), STATUS_OK);
    bench_advance(&bench, 1);
    const struct uuid id = table_id(bench.table);
    bench_update(&bench, "[{'action':'set-properties','updates':{'weir.dropped':'true'}}]");
    assert_int_equal(bench_append(&bench, bench.table), STATUS_EXISTS);
    assert_int_equal(bench_prepare(&bench, COLUMN_INT, "()"), STATUS_OK);
    assert_false(uuid_equal(id, table_id(bench.table)));
    assert_int_equal(bench_count_avro(&bench), 0);
    bench_close(&bench);
}

/* Writes the next version as another writer would, with one part replaced. */
static void rewrite(struct bench *bench, const char *name, json_t *value)
{
    AUTO(writer_free) struct writer text = {0};
    json_t *metadata = json_copy(bench->table->metadata);
    json_object_set_new(metadata, name, value);
    json_write(&text, metadata, 0);
    write_u8(&text, 0);
    const struct object_key key = object_key_format(BENCH_FOLDER "metadata/v%d.metadata.json",
                                                    (int)bench->table->version + 1);
    assert_int_equal(rig_put(&bench->rig, key.text, (const char *)text.data), STATUS_OK);
}

FIBER_TEST(what_others_wrote_stays_or_is_refused, 1)
{
    OPEN_BENCH(bench);
    assert_int_equal(bench_prepare(&bench, COLUMN_INT, "()"), STATUS_OK);
    rewrite(&bench, "unheard-of", json_pack("{s[i]}", "a", 7));
    assert_int_equal(bench_load(&bench), STATUS_OK);
    bench_advance(&bench, 1);
    assert_int_equal(json_object_size(table_part(bench.table, "unheard-of")), 1);

    const struct {
        const char *name;
        json_t *value;
        enum status status;
        const char *cause;
    } cases[] = {
        {"format-version", json_integer(3), STATUS_UNSUPPORTED, "format 3"},
        {"snapshots", json_array(), STATUS_CORRUPT, "no valid snapshots"},
        {"location", json_string("file:///elsewhere"), STATUS_UNSUPPORTED, "lies outside"},
        {"location", json_sprintf("%sb", table_place(bench.table).uri), STATUS_UNSUPPORTED,
         "another place"},
    };
    for (size_t number = 0; number < ARRAY_COUNT(cases); number++) {
        struct table *table = NULL;
        rewrite(&bench, cases[number].name, cases[number].value);
        assert_int_equal(table_load(fiber, bench.tables, "t~dlq", &table, &bench.rig.error),
                         cases[number].status);
        assert_holds(bench.rig.error.message, cases[number].cause);
    }
    bench_close(&bench);
}

FIBER_TEST(the_properties_say_where_a_table_lies, 1)
{
    OPEN_BENCH(bench);
    assert_int_equal(bench_prepare(&bench, COLUMN_INT, "()"), STATUS_OK);
    bench_set(&bench, "iceberg_catalog_base_location", "lake/house");
    bench_set(&bench, "iceberg_default_catalog_namespace", "a,b c");
    assert_int_equal(bench_append(&bench, bench.table), STATUS_EXISTS);
    assert_int_equal(bench_prepare(&bench, COLUMN_INT, "()"), STATUS_OK);
    assert_string_equal(table_place(bench.table).key, "lake/house/a/b c/t~dlq/");
    bench_set(&bench, "iceberg_default_catalog_namespace", "..");
    assert_int_equal(tables_check_config(bench.rig.config, NULL), STATUS_INVALID);
    assert_int_equal(bench_load(&bench), STATUS_INVALID);
    bench_close(&bench);
}

FIBER_TEST(a_store_without_conditions_is_refused, 1)
{
    OPEN_BENCH(bench);
    rig_set(&bench.rig, "bucket", "b");
    rig_set(&bench.rig, "backend", NULL);
    for (size_t number = 0; number < 3; number++)
        rig_reply(&bench.rig, 200, "", "<ListBucketResult></ListBucketResult>");
    rig_reply(&bench.rig, 200, "", "");
    rig_reply(&bench.rig, 200, "", "");
    assert_int_equal(bench_prepare(&bench, COLUMN_INT, "()"), STATUS_UNSUPPORTED);
    assert_holds(bench.rig.error.message, "needs a REST catalog");
    bench_close(&bench);
}

RUN_TESTS(cmocka_unit_test(a_table_is_made_once_and_then_evolves),
          cmocka_unit_test(of_the_appends_from_one_base_one_lands),
          cmocka_unit_test(a_writer_that_slept_revives_no_version),
          cmocka_unit_test(a_dropped_table_stays_dropped),
          cmocka_unit_test(an_unfinished_drop_is_finished_before_a_new_table),
          cmocka_unit_test(what_others_wrote_stays_or_is_refused),
          cmocka_unit_test(the_properties_say_where_a_table_lies),
          cmocka_unit_test(a_store_without_conditions_is_refused))
