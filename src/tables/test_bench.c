#include "src/tables/test_bench.h"

#include "src/base/map.h"

void bench_open(struct bench *bench, struct fiber *fiber, const char *directory)
{
    *bench = (struct bench){0};
    rig_open(&bench->rig, fiber);
    rig_set(&bench->rig, "backend", "filesystem");
    rig_set(&bench->rig, "bucket", scratch_path(directory));
    bench->tables = tables_create(fiber_shard(fiber), bench->rig.bucket.store);
}

void bench_close(struct bench *bench)
{
    table_free(bench->table);
    tables_destroy(bench->tables);
    rig_close(&bench->rig);
}

void bench_set(struct bench *bench, const char *name, const char *value)
{
    assert_int_equal(config_set_named(bench->rig.config, SCOPE_CLUSTER, slice_from_string(name),
                                      slice_from_string(value), NULL),
                     STATUS_OK);
    tables_configure(bench->tables, bench->rig.config);
}

enum status bench_prepare(struct bench *bench, enum column_kind id_kind, const char *spec)
{
    struct column fields[] = {{0, SLICE_LITERAL("id"), {id_kind}},
                              {0, SLICE_LITERAL("name"), {COLUMN_STRING}}};
    const struct column root = {.type = {COLUMN_STRUCT}, .children = {fields, 2}};
    struct spec_terms terms;
    assert_true(partition_spec_parse(slice_from_string(spec), &terms));
    table_drop_reference(&bench->table);
    return table_prepare(bench->rig.fiber, bench->tables, "t~dlq",
                         &(struct table_wish){&root, &terms}, &bench->table, &bench->rig.error);
}

enum status bench_load(struct bench *bench)
{
    table_drop_reference(&bench->table);
    return table_load(bench->rig.fiber, bench->tables, "t~dlq", &bench->table, &bench->rig.error);
}

struct table *bench_take(struct bench *bench)
{
    struct table *table = bench->table;
    bench->table = NULL;
    return table;
}

enum status bench_append(struct bench *bench, const struct table *base)
{
    AUTO(arena_free) struct arena arena = {0};
    const int32_t number = (int32_t)++bench->file_count;
    struct slice values[] = {SLICE_OF(number), SLICE_OF(number)};
    struct column_summary column = {1, 40, 10, 0, -1, SLICE_OF(number), SLICE_OF(number)};
    const struct data_file file = {
        arena_format(&arena, "%sdata/%d.parquet", table_place(base).uri, number),
        100,
        10,
        base->layout.spec.id,
        {values, base->layout.spec.fields.count},
        {&column, 1},
        {&(uint64_t){4}, 1},
    };
    const struct table_setting progress = {"progress", arena_format(&arena, "%d", number)};
    return table_append(bench->rig.fiber, bench->tables, base,
                        &(struct table_addition){{&file, 1}, {&progress, 1}}, &bench->rig.error);
}

static void expect_success(const struct bench *bench, enum status status)
{
    if (status != STATUS_OK)
        fail_msg("status %d: %s", status, bench->rig.error.message);
}

void bench_advance(struct bench *bench, size_t count)
{
    for (; count > 0; count--) {
        expect_success(bench, bench_append(bench, bench->table));
        expect_success(bench, bench_load(bench));
    }
}

const char *requoted(struct arena *arena, const char *text)
{
    char *copy = (char *)arena_copy(arena, slice_from_string(text)).data;
    for (char *quote = copy; (quote = strchr(quote, '\'')) != NULL;)
        *quote = '"';
    return copy;
}

void bench_update(struct bench *bench, const char *updates)
{
    struct table_call call;
    AUTO(table_drop_reference) struct table *result = NULL;
    expect_success(bench, table_call_open(&call, bench->rig.fiber, bench->tables, "t~dlq"));
    AUTO(table_change_free)
    struct table_change change = {
        json_array(), json_parse(slice_from_string(requoted(&call.arena, updates)), 0, NULL)};
    assert_non_null(change.updates);
    const enum status status = call.methods->commit(&call, bench->table, &change, &result);
    expect_success(bench, table_call_close(&call, status, &bench->rig.error));
    expect_success(bench, bench_load(bench));
}

size_t bench_count(struct bench *bench, const char *prefix)
{
    AUTO(listing_free)
    struct listing listing = {bench->rig.bucket, object_key_format(BENCH_FOLDER "%s", prefix)};
    size_t count = 0;
    while (listing_next(bench->rig.fiber, &listing, &(struct listed_object){0}, NULL) == STATUS_OK)
        count++;
    return count;
}

size_t bench_count_avro(struct bench *bench)
{
    return bench_count(bench, "metadata/") - bench_count(bench, "metadata/v");
}

size_t bench_walk(struct bench *bench, struct manifest_list *current)
{
    struct table_call call;
    AUTO(map_free) struct map seen = {0};
    AUTO(writer_free) struct writer file = {0};
    expect_success(bench, table_call_open(&call, bench->rig.fiber, bench->tables, "t~dlq"));
    VECTOR_FOR_EACH (snapshot, &bench->table->snapshots) {
        AUTO(manifest_list_free) struct manifest_list other = {0};
        struct manifest_list *list =
            current != NULL && snapshot->head.id == bench->table->snapshot_id ? current : &other;
        assert_int_equal(file_load_list(&call, snapshot, list), STATUS_OK);
        VECTOR_FOR_EACH (manifest, &list->manifests) {
            if (map_get(&seen, manifest->uri) != NULL)
                continue;
            assert_int_equal(file_load_avro(&call, manifest->uri, MIB, &file), STATUS_OK);
            assert_int_equal(file.size, manifest->size);
            map_insert(&seen, arena_copy(&call.arena, manifest->uri), bench);
        }
    }
    expect_success(bench, table_call_close(&call, STATUS_OK, NULL));
    return seen.count + bench->table->snapshots.count;
}
