#include "sim/checkers/lake.h"

#include <inttypes.h>

#include "sim/checkers/parquet_rows.h"
#include "sim/machine/machine.h"

#define LOOK_INTERVAL (400 * MILLISECOND)

enum place {
    PLACE_ROWS,
    PLACE_DEAD_LETTERS,
    PLACE_NONE,
};

struct expectation {
    enum place place;
    struct slice cell;
};

void lake_free(struct lake *lake)
{
    for (struct watched_topic *topic = lake->topics; topic < lake->topics + TOPICS_MAX; topic++) {
        for (size_t place = 0; place < PLACE_NONE; place++) {
            table_files_free(&topic->tables[place].files);
            map_free(&topic->tables[place].read);
        }
        for (size_t index = 0; index < PARTITIONS_MAX; index++)
            VECTOR_FREE(&topic->partitions[index].has_row);
    }
}

/* sim/clients/lake.c frames the values. */
static struct expectation expect(const struct table_plan *plan, struct slice value)
{
    if (!plan->has_schemas || slice_is_null(value))
        return (struct expectation){PLACE_ROWS, value};
    struct reader reader = reader_make(value);
    const bool is_framed = read_u8(&reader) == 0 && read_be32(&reader) - 1 < LAKE_SCHEMA_COUNT;
    const struct slice body = read_bytes(&reader, (uint64_t)read_zigzag(&reader));
    read_u8(&reader);
    if (is_framed && reader_is_done(&reader))
        return (struct expectation){PLACE_ROWS, body};
    return (struct expectation){plan->drops_invalid ? PLACE_NONE : PLACE_DEAD_LETTERS, value};
}

static void compare_row(const struct ledger *ledger, enum place place,
                        const struct parquet_row *row, const struct record *record)
{
    const struct expectation expected =
        expect(&ledger->group->partition->topic->table, record->value);
    LEDGER_RULE(ledger, expected.place == place, "has offset %" PRId64 " in the wrong table",
                row->offset);
    LEDGER_RULE(ledger,
                slice_equal(row->key, record->key) &&
                    row->cell.is_set == !slice_is_null(expected.cell) &&
                    slice_equal(row->cell.bytes, expected.cell),
                "has another record at offset %" PRId64 " than its table", row->offset);
}

static void check_row(const struct ledger *ledger, enum place place, const struct parquet_row *row)
{
    const size_t number = ledger_seek(ledger, row->offset);
    LEDGER_RULE(ledger, number < ledger->batches.count && row->offset >= ledger->table_start,
                "has a row for offset %" PRId64 ", which is uncommitted or before its table began",
                row->offset);
    const struct ledger_batch *batch = &ledger->batches.items[number];
    LEDGER_RULE(ledger, batch->outcome == OUTCOME_VISIBLE,
                "has a row for offset %" PRId64 ", which is aborted, undecided or a marker",
                row->offset);
    AUTO(record_iterator_close) struct record_iterator iterator;
    record_iterator_open(&iterator, batch->bytes, NULL, NULL);
    for (struct record record; record_iterator_next(&iterator, &record);)
        if (record.offset == row->offset)
            compare_row(ledger, place, row, &record);
}

static void read_file(struct lake *lake, const struct model_topic *topic, enum place place,
                      const struct table_data_file *file)
{
    AUTO(arena_free) struct arena arena = {0};
    const char *column = place == PLACE_ROWS && topic->table.has_schemas ? "body" : "value";
    const struct parquet_rows rows = parquet_rows_read(lake->model->world, file, column, &arena);
    VECTOR_FOR_EACH (row, &rows) {
        const struct ledger *ledger = (uint32_t)row->partition < PARTITIONS_MAX
                                          ? topic->partitions[row->partition].ledger
                                          : NULL;
        REQUIRE(lake->model, ledger != NULL, "%s has a row of no partition",
                file->object->key.data);
        check_row(ledger, place, row);
        __auto_type has_row = &lake->topics[topic->number].partitions[row->partition].has_row;
        while (has_row->count <= (size_t)row->offset)
            VECTOR_PUSH(has_row, false);
        LEDGER_RULE(ledger, !has_row->items[row->offset],
                    "has offset %" PRId64 " twice in its tables, the second time in %s",
                    row->offset, file->object->key.data);
        has_row->items[row->offset] = true;
    }
}

static const json_t *metadata_of(struct lake *lake, const struct model_topic *topic,
                                 enum place place)
{
    char name[sizeof topic->name + 8];
    (void)snprintf(name, sizeof name, "%s%s", topic->name, place == PLACE_ROWS ? "" : "~dlq");
    return sim_catalog_metadata(lake->catalog, name);
}

static const char *id_of(const json_t *metadata)
{
    return json_string_value(json_object_get(metadata, "table-uuid")) ?: "";
}

static void check_table(struct lake *lake, const struct model_topic *topic, enum place place)
{
    struct watched_table *table = &lake->topics[topic->number].tables[place];
    const json_t *metadata = metadata_of(lake, topic, place);
    REQUIRE(lake->model, table->id[0] == '\0' || strcmp(table->id, id_of(metadata)) == 0,
            "a table of %s was dropped, though the topic wants it", topic->name);
    (void)snprintf(table->id, sizeof table->id, "%s", id_of(metadata));
    table->files.world = lake->model->world;
    table->files.objects = &lake->catalog->s3->objects;
    table_files_read(&table->files, metadata);
    size_t count = 0;
    VECTOR_FOR_EACH (file, &table->files.data_files) {
        count += !file->is_strangers;
        if (file->is_strangers || map_get(&table->read, file->object->key) != NULL)
            continue;
        map_insert(&table->read, file->object->key, table);
        read_file(lake, topic, place, file);
    }
    REQUIRE(lake->model, count == table->read.count, "a table of %s has lost or repeats a file",
            topic->name);
}

static void check_complete(struct lake *lake, const struct ledger *ledger)
{
    const struct model_partition *partition = ledger->group->partition;
    const struct table_plan *plan = &partition->topic->table;
    __auto_type watched = &lake->topics[partition->topic->number].partitions[partition->index];
    const int64_t start = MAX(watched->complete_end, ledger->table_duty_start);
    for (size_t number = ledger_seek(ledger, start); number < ledger->batches.count; number++) {
        const struct ledger_batch *batch = &ledger->batches.items[number];
        if (batch->header.base_offset >= ledger->table_offset || start >= ledger->table_offset)
            break;
        if (batch->outcome == OUTCOME_ABORTED || batch->outcome == OUTCOME_MARKER)
            continue;
        AUTO(record_iterator_close) struct record_iterator iterator;
        record_iterator_open(&iterator, batch->bytes, NULL, NULL);
        for (struct record record; record_iterator_next(&iterator, &record);)
            LEDGER_RULE(ledger,
                        record.offset < start || record.offset >= ledger->table_offset ||
                            expect(plan, record.value).place == PLACE_NONE ||
                            ((size_t)record.offset < watched->has_row.count &&
                             watched->has_row.items[record.offset]),
                        "has released offset %" PRId64 ", which its tables lack", record.offset);
    }
    watched->complete_end = MAX(start, ledger->table_offset);
}

/* Its tables may be on their way out. */
static bool may_be_dropped(const struct model_topic *topic)
{
    return !topic->is_placed && !topic->table.outlives_topic;
}

static void look(struct lake *lake)
{
    USE_HOST_MEMORY();
    for (size_t number = 0; number < lake->model->topic_count; number++) {
        const struct model_topic *topic = &lake->model->topics[number];
        if (may_be_dropped(topic))
            continue;
        check_table(lake, topic, PLACE_ROWS);
        check_table(lake, topic, PLACE_DEAD_LETTERS);
        for (size_t index = 0; index < PARTITIONS_MAX; index++)
            if (topic->partitions[index].ledger != NULL)
                check_complete(lake, topic->partitions[index].ledger);
    }
}

void lake_watch(struct lake *lake)
{
    if (lake->catalog == NULL || sim_now(lake->model->world) < lake->next_look)
        return;
    lake->next_look = sim_now(lake->model->world) + LOOK_INTERVAL;
    look(lake);
}

static enum status check_dropped(struct lake *lake, const struct model_topic *topic,
                                 struct error *error)
{
    for (enum place place = 0; place < PLACE_NONE; place++) {
        const char *id = lake->topics[topic->number].tables[place].id;
        if (id[0] != '\0' && strcmp(id, id_of(metadata_of(lake, topic, place))) == 0)
            return FAIL(error, STATUS_INVALID, "a table outlasts %s", topic->name);
    }
    return STATUS_OK;
}

static enum status check_caught_up(const struct model_topic *topic, struct error *error)
{
    const bool is_due = topic->table.is_wanted && !topic->table.begins_late;
    for (int32_t index = 0; index < topic->placed_count; index++) {
        const struct ledger *ledger = topic->partitions[index].ledger;
        if (ledger == NULL || !(ledger->has_table || is_due))
            continue;
        const int64_t stable_end =
            ledger->open_batches.count > 0
                ? ledger->batches.items[ledger->open_batches.items[0]].header.base_offset
                : ledger->end;
        if (ledger->table_offset < stable_end)
            return FAIL(error, STATUS_INVALID, "the table of %s stays at offset %" PRId64,
                        ledger->group->name, ledger->table_offset);
    }
    return STATUS_OK;
}

enum status check_lake_at_rest(struct lake *lake, struct error *error)
{
    for (size_t number = 0; number < lake->model->topic_count; number++) {
        const struct model_topic *topic = &lake->model->topics[number];
        if (may_be_dropped(topic))
            TRY(check_dropped(lake, topic, error));
        else if (topic->is_placed)
            TRY(check_caught_up(topic, error));
    }
    look(lake);
    return STATUS_OK;
}
