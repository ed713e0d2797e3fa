/* src/tables alone, on three machines that race for one table under every fault of the catalogs.
 * SEEDS=A..B in the environment asks for other runs, and WEIR_TRACE=1 for their events. */
#include <stdlib.h>

#include "sim/checkers/parquet_rows.h"
#include "src/base/testing.h"
#include "src/parquet/parquet.h"
#include "src/tables/tables.h"

#define NAME "t~dlq"
#define EXPECT(race, condition, ...) ((condition) ? (void)0 : sim_fail((race)->world, __VA_ARGS__))

struct race {
    struct sim_world *world;
    struct s3 bucket;
    struct sim_catalog catalog;
    struct object_watcher watcher;
    struct table_files files;
    struct sim_machine *machines[3];
    struct uuid table; /* zero while there is none, or it is being dropped */
    int64_t progress;  /* its rows have the offsets below this */
    bool drops;
    size_t file_count;
    size_t success_count;
};

/* The note of a data file whose commit was refused. */
static const char refused = 0;

static int64_t draw(const struct race *race, int64_t least, int64_t most)
{
    return random_between(sim_random(race->world), least, most);
}

static int64_t number_of(struct slice text)
{
    return text.size > 0 ? strtoll((const char *)text.data, NULL, 10) : 0;
}

static void check_rows(struct race *race, const struct table_data_file *file, int64_t *offset)
{
    AUTO(arena_free) struct arena arena = {0};
    const struct parquet_rows rows = parquet_rows_read(race->world, file, "value", &arena);
    VECTOR_FOR_EACH (row, &rows) {
        EXPECT(race, row->offset == (*offset)++, "offset %d is out of place", (int)row->offset);
        EXPECT(race,
               row->partition == 7 && row->cell.is_set == (row->offset % 3 != 0) &&
                   slice_equal(row->key, slice_make("abc", (size_t)row->offset % 4)),
               "a row has changed");
    }
}

static void look_at_table(struct race *race)
{
    const json_t *metadata = sim_catalog_metadata(&race->catalog, NAME);
    const json_t *properties = json_object_get(metadata, "properties");
    const int64_t progress = number_of(json_slice_at(properties, "progress"));
    struct uuid table = {0};
    table_files_read(&race->files, metadata);
    if (json_object_get(properties, "weir.dropped") != NULL ||
        !uuid_parse(json_slice_at(metadata, "table-uuid"), &table)) {
        race->table = table;
        return;
    }
    EXPECT(race, uuid_equal(table, race->table) ? progress >= race->progress : progress == 0,
           "the table goes back, or comes back");
    int64_t offset = 0;
    VECTOR_FOR_EACH (file, &race->files.data_files) {
        EXPECT(race, file->object->note != &refused, "a refused commit has landed");
        if (!file->is_strangers && offset >= race->progress)
            check_rows(race, file, &offset);
        else if (!file->is_strangers)
            offset += file->row_count;
    }
    EXPECT(race, offset == progress, "the table has %d rows, not %d", (int)offset, (int)progress);
    race->table = table;
    race->progress = progress;
}

static void ignore_storing(struct object_watcher *watcher, struct stored_object *object,
                           struct slice bytes)
{
    (void)watcher, (void)object, (void)bytes;
}

static void watch_stored(struct object_watcher *watcher, struct stored_object *object)
{
    if (strstr((const char *)object->key.data, ".metadata.json") != NULL)
        look_at_table(CONTAINER_OF(watcher, struct race, watcher));
}

static void watch_deleted(struct object_watcher *watcher, struct stored_object *object)
{
    const struct race *race = CONTAINER_OF(watcher, struct race, watcher);
    EXPECT(race, !table_files_need(&race->files, object->key), "%s is needed", object->key.data);
}

struct racer {
    struct race *race;
    struct tables *tables;
};

static enum status prepare(struct fiber *fiber, const struct racer *racer, struct table **table,
                           struct error *error)
{
    struct column inner[] = {{0, SLICE_LITERAL("partition"), {COLUMN_INT}, true},
                             {0, SLICE_LITERAL("offset"), {COLUMN_LONG}, true},
                             {0, SLICE_LITERAL("key"), {COLUMN_BINARY}}};
    struct column outer[] = {
        {0, SLICE_LITERAL("redpanda"), {COLUMN_STRUCT}, true, .children = {inner, 3}},
        {0, SLICE_LITERAL("value"), {COLUMN_LONG}},
        {0, slice_make(&"abcd"[draw(racer->race, 0, 3)], 1), {COLUMN_INT}}};
    const struct column root = {.type = {COLUMN_STRUCT}, .children = {outer, 3}};
    struct spec_terms terms;
    assert_true(partition_spec_parse(
        slice_from_string(draw(racer->race, 0, 20) == 0 ? "()" : "(redpanda.partition)"), &terms));
    return table_prepare(fiber, racer->tables, NAME, &(struct table_wish){&root, &terms}, table,
                         error);
}

static void write_rows(const struct layout *layout, int64_t first, int64_t end, struct arena *arena,
                       struct chain *contents, struct data_file *summary)
{
    struct parquet_writer *writer = parquet_writer_create(&layout->root, 64 * KIB);
    struct parquet_file *file = parquet_file_create(writer);
    struct effort effort = {0};
    for (int64_t offset = first; offset < end; offset++) {
        struct datum inner[] = {datum_integer(7), datum_integer(offset),
                                datum_bytes(slice_make("abc", (size_t)offset % 4))};
        struct datum outer[6] = {{true, .items = inner}, {offset % 3 != 0, .integer = offset}};
        parquet_file_add(file, &(struct datum){true, .items = outer}, &effort);
    }
    parquet_file_finish(file, &effort, arena, contents, summary);
    parquet_file_destroy(file);
    parquet_writer_destroy(writer);
}

static enum status append(struct fiber *fiber, const struct racer *racer, const struct table *table,
                          struct error *error)
{
    struct race *race = racer->race;
    const struct table_place place = table_place(table);
    const struct layout *layout = table_layout(table);
    const int64_t first = number_of(table_property(table, "progress"));
    const int64_t end = first + draw(race, 1, draw(race, 0, 100) == 0 ? 9000 : 20);
    const struct object_key key = object_key_format("%sdata/%zu", place.key, ++race->file_count);
    AUTO(arena_free) struct arena arena = {0};
    AUTO(chain_free) struct chain contents = {0};
    struct data_file file = {arena_format(&arena, "%sdata/%zu", place.uri, race->file_count),
                             .spec_id = layout->spec.id,
                             .partition = {&SLICE_LITERAL("\7\0\0\0"), layout->spec.fields.count}};
    write_rows(layout, first, end, &arena, &contents, &file);
    TRY(bucket_put(fiber, place.bucket, key.text, &contents, error));
    const struct table_setting progress = {"progress", arena_format(&arena, "%d", (int)end)};
    const enum status status = table_append(
        fiber, racer->tables, table, &(struct table_addition){{&file, 1}, {&progress, 1}}, error);
    struct stored_object *object = objects_find(&race->bucket.objects, slice_from_string(key.text));
    if (uuid_equal(race->table, table_id(table)) &&
        (status == STATUS_OK || status == STATUS_EXISTS))
        EXPECT(race, table_files_need(&race->files, object->key) == (status == STATUS_OK),
               "the commit of %s gives the wrong answer", key.text);
    object->note = status == STATUS_EXISTS ? (void *)&refused : NULL;
    race->success_count += status == STATUS_OK;
    return status;
}

static void take_turn(struct fiber *fiber, void *argument)
{
    const struct racer *racer = argument;
    struct race *race = racer->race;
    const struct uuid id = race->table;
    const int64_t least = race->progress;
    AUTO(table_drop_reference) struct table *table = NULL;
    struct error error;
    enum status status = prepare(fiber, racer, &table, &error);
    if (status == STATUS_OK && uuid_equal(id, race->table) && uuid_equal(id, table_id(table))) {
        const int64_t progress = number_of(table_property(table, "progress"));
        EXPECT(race, progress >= least && progress <= race->progress, "a load gives another table");
    }
    if (status == STATUS_OK && race->drops && draw(race, 0, 60) == 0)
        status = table_remove(fiber, racer->tables, table, &error);
    else if (status == STATUS_OK)
        status = append(fiber, racer, table, &error);
    EXPECT(race,
           status == STATUS_OK || status == STATUS_EXISTS || status == STATUS_IO ||
               status == STATUS_CANCELLED,
           "%s", error.message);
}

static struct config *make_config(const struct race *race)
{
    static const struct catalog_setting own[] = {
        {"cloud_storage_bucket", S3_BUCKET}, {"cloud_storage_api_endpoint", S3_HOST},
        {"cloud_storage_access_key", "a"},   {"cloud_storage_secret_key", "s"},
        {"weir_iceberg_snapshots_max", "4"}, {0},
    };
    const struct catalog_setting *lists[] = {own, sim_catalog_settings(&race->catalog)};
    struct config *config = config_create();
    for (size_t number = 0; number < ARRAY_COUNT(lists); number++)
        for (const struct catalog_setting *each = lists[number]; each->name != NULL; each++)
            assert_int_equal(config_set_named(config, SCOPE_CLUSTER, slice_from_string(each->name),
                                              slice_from_string(each->value), NULL),
                             STATUS_OK);
    return config;
}

static void keep_racing(struct fiber *fiber, void *argument)
{
    struct race *race = argument;
    struct config *config = make_config(race);
    struct objstore *store = objstore_create(fiber_shard(fiber));
    struct racer racer = {race, tables_create(fiber_shard(fiber), store)};
    objstore_configure(store, config);
    tables_configure(racer.tables, config);
    while (fiber_sleep(fiber, draw(race, 0, 600 * MILLISECOND)))
        fiber_run_for(fiber, draw(race, 0, 9) == 0 ? draw(race, 0, 200 * MILLISECOND) : 60 * SECOND,
                      take_turn, &racer);
    tables_destroy(racer.tables);
    objstore_destroy(store);
    config_destroy(config);
}

static void disturb(struct race *race)
{
    struct sim_machine *machine = race->machines[draw(race, 0, 2)];
    const struct outage outage = {machine, (enum outage_kind)draw(race, 0, OUTAGE_KIND_COUNT - 1),
                                  sim_now(race->world) + draw(race, 0, 8 * SECOND)};
    const int64_t choice = draw(race, 0, 19);
    if (choice == 0) {
        sim_process_kill(machine);
        sim_spawn(machine, keep_racing, race);
    } else if (choice <= 2) {
        sim_process_pause(machine);
        sim_run_for(race->world, draw(race, 0, 10 * SECOND));
        sim_process_resume(machine);
    } else if (choice == 3) {
        s3_begin_outage(&race->bucket, outage);
    } else if (choice == 4) {
        sim_catalog_begin_outage(&race->catalog, outage);
    } else {
        sim_catalog_meddle(&race->catalog, NAME,
                           (enum stranger_deed)(choice % STRANGER_DEED_COUNT));
    }
    sim_run_for(race->world, draw(race, 0, 2 * SECOND));
}

static void finish(struct race *race)
{
    s3_heal(&race->bucket);
    sim_catalog_heal(&race->catalog);
    const size_t count = race->success_count;
    for (size_t seconds = 0; race->success_count < count + 3; seconds++) {
        EXPECT(race, seconds < 60, "no commit succeeds");
        sim_run_for(race->world, SECOND);
    }
    for (size_t number = 0; number < ARRAY_COUNT(race->machines); number++)
        sim_spawned_cancel(race->machines[number]);
    sim_run_for(race->world, SECOND);
    for (size_t number = 0; number < ARRAY_COUNT(race->machines); number++)
        EXPECT(race, sim_process_exit(race->machines[number], NULL) == STATUS_OK, "it leaks");
}

static void run_race(uint64_t seed)
{
    struct race race = {sim_world_create((struct sim_options){
                            seed, getenv("WEIR_TRACE") ? stdout : NULL, true, true}),
                        .watcher = {ignore_storing, watch_stored, watch_deleted},
                        .drops = seed % 4 >= 2};
    race.bucket.objects.watcher = &race.watcher;
    race.files = (struct table_files){race.world, &race.bucket.objects};
    sim_catalog_init(&race.catalog, race.world, seed % 2 == 1);
    s3_start(&race.bucket, race.world, true);
    sim_catalog_start(&race.catalog, &race.bucket, true);
    if (race.bucket.conditions == CONDITIONS_IGNORED && !race.catalog.is_rest)
        race.bucket.conditions = CONDITIONS_HONOURED;
    for (size_t number = 0; number < ARRAY_COUNT(race.machines); number++) {
        race.machines[number] =
            sim_machine_create(race.world, object_key_format("w%zu", number).text);
        sim_spawn(race.machines[number], keep_racing, &race);
    }
    while (sim_now(race.world) < 15 * SECOND)
        disturb(&race);
    finish(&race);
    sim_world_destroy(race.world);
    table_files_free(&race.files);
    sim_catalog_free(&race.catalog);
    s3_free(&race.bucket);
}

TEST(each_commit_lands_once_or_never)
{
    char *rest = getenv("SEEDS") ?: "1..4";
    const uint64_t first = strtoull(rest, &rest, 10);
    for (uint64_t seed = first; seed <= strtoull(rest + strspn(rest, "."), NULL, 10); seed++)
        run_race(seed);
}

RUN_TESTS(cmocka_unit_test(each_commit_lands_once_or_never))
