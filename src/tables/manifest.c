#include "src/tables/manifest.h"

#include "src/config/text.h"
#include "src/tables/documents.h"

// clang-format off
#define BY_COLUMN(id, name, key_id, value_id, type)                                                \
    AVRO_OPTION(id, name, "{\"type\":\"array\",\"logicalType\":\"map\",\"items\":"                 \
        AVRO_RECORD("k" #key_id "_v" #value_id)                                                    \
        AVRO_FIELD(key_id, "key", AVRO_INT) "," AVRO_FIELD(value_id, "value", type) "]}}")

/* The partition's fields come between these two. */
static const char schema_start[] = AVRO_RECORD("manifest_entry")
    AVRO_FIELD(0, "status", AVRO_INT) ","
    AVRO_OPTION(1, "snapshot_id", AVRO_LONG) ","
    AVRO_OPTION(3, "sequence_number", AVRO_LONG) ","
    AVRO_OPTION(4, "file_sequence_number", AVRO_LONG) ","
    "{\"name\":\"data_file\",\"field-id\":2,\"type\":" AVRO_RECORD("r2")
    AVRO_FIELD(134, "content", AVRO_INT) ","
    AVRO_FIELD(100, "file_path", AVRO_STRING) ","
    AVRO_FIELD(101, "file_format", AVRO_STRING) ","
    "{\"name\":\"partition\",\"field-id\":102,\"type\":" AVRO_RECORD("r102");
static const char schema_end[] = "]}},"
    AVRO_FIELD(103, "record_count", AVRO_LONG) ","
    AVRO_FIELD(104, "file_size_in_bytes", AVRO_LONG) ","
    BY_COLUMN(108, "column_sizes", 117, 118, AVRO_LONG) ","
    BY_COLUMN(109, "value_counts", 119, 120, AVRO_LONG) ","
    BY_COLUMN(110, "null_value_counts", 121, 122, AVRO_LONG) ","
    BY_COLUMN(137, "nan_value_counts", 138, 139, AVRO_LONG) ","
    BY_COLUMN(125, "lower_bounds", 126, 127, AVRO_BYTES) ","
    BY_COLUMN(128, "upper_bounds", 129, 130, AVRO_BYTES) ","
    AVRO_OPTION(131, "key_metadata", AVRO_BYTES) ","
    AVRO_OPTION(132, "split_offsets", AVRO_LIST(133, AVRO_LONG)) ","
    AVRO_OPTION(135, "equality_ids", AVRO_LIST(136, AVRO_INT)) ","
    AVRO_OPTION(140, "sort_order_id", AVRO_INT) "]}}]}";
// clang-format on

/* Both lists are in the order of that schema. */
static const int32_t entry_ids[] = {0, 1, 3, 4, 2};
static const int32_t file_ids[] = {134, 100, 101, 102, 103, 104, 108, 109,
                                   110, 137, 125, 128, 131, 132, 135, 140};

enum {
    STATUS,
    SNAPSHOT,
    SEQUENCE,
    FILE_SEQUENCE,
    DATA_FILE
};
enum {
    CONTENT,
    PATH,
    FORMAT,
    PARTITION,
    ROW_COUNT,
    SIZE,
    SIZES,
    VALUES,
    NULLS,
    NANS,
    LOWER,
    UPPER
};

void manifest_writer_free(struct manifest_writer *writer)
{
    for (size_t number = 0; writer->ranges != NULL && number < writer->layout->spec.fields.count;
         number++)
        value_range_free(&writer->ranges[number]);
    container_writer_free(&writer->container);
    arena_free(&writer->arena);
}

static void write_header(struct manifest_writer *writer, struct slice avro_schema)
{
    const struct layout *layout = writer->layout;
    AUTO(json_drop) json_t *schema = layout_schema_json(layout);
    AUTO(json_drop) json_t *spec = layout_spec_json(layout);
    AUTO(writer_free) struct writer schema_text = {0};
    AUTO(writer_free) struct writer spec_text = {0};
    document_write(writer->container.fiber, schema, &schema_text);
    document_write(writer->container.fiber, json_object_get(spec, "fields"), &spec_text);
    const struct container_label labels[] = {
        {"schema", writer_slice(&schema_text)},
        {"schema-id", arena_format(&writer->arena, "%d", layout->schema_id)},
        {"partition-spec", writer_slice(&spec_text)},
        {"partition-spec-id", arena_format(&writer->arena, "%d", layout->spec.id)},
        {"format-version", SLICE_LITERAL("2")},
        {"content", SLICE_LITERAL("data")},
    };
    container_begin(&writer->container, avro_schema, labels, ARRAY_COUNT(labels));
}

enum status manifest_begin(struct manifest_writer *writer, const struct layout *layout,
                           struct snapshot_head snapshot, struct error *error)
{
    const size_t count = layout->spec.fields.count;
    writer->layout = layout;
    writer->partition_ids = ARENA_ARRAY(&writer->arena, int32_t, count);
    writer->partition_fields = ARENA_ARRAY(&writer->arena, struct encoded, count);
    writer->ranges = ARENA_ARRAY(&writer->arena, struct value_range, count);
    writer->summary = (struct listed_manifest){.spec_id = layout->spec.id,
                                               .sequence = snapshot.sequence,
                                               .least_sequence = snapshot.sequence,
                                               .snapshot_id = snapshot.id};
    AUTO(writer_free) struct writer schema = {0};
    write_format(&schema, "%s", schema_start);
    for (size_t number = 0; number < count; number++) {
        const struct partition_field *field = &layout->spec.fields.items[number];
        writer->partition_ids[number] = field->id;
        write_format(&schema, "%s", number > 0 ? "," : "");
        partition_write_field(&schema, field);
    }
    write_format(&schema, "%s", schema_end);
    write_header(writer, writer_slice(&schema));
    return shape_parse(writer->container.fiber, writer_slice(&schema), &writer->arena,
                       &writer->shape, error);
}

/* A sequence number of -1 is null, and so inherited from the list. */
static void begin_entry(struct writer *record, enum entry_status status, int64_t snapshot_id,
                        int64_t sequence, int64_t file_sequence)
{
    write_zigzag(record, status);
    write_presence(record, true);
    write_zigzag(record, snapshot_id);
    if (write_presence(record, sequence >= 0))
        write_zigzag(record, sequence);
    if (write_presence(record, file_sequence >= 0))
        write_zigzag(record, file_sequence);
    write_zigzag(record, 0);
}

static bool end_entry(struct manifest_writer *writer, enum entry_status status, int64_t row_count)
{
    int64_t *total = &writer->summary.row_counts[status];
    writer->summary.file_counts[status]++;
    container_end_record(&writer->container);
    return row_count >= 0 && !__builtin_add_overflow(*total, row_count, total);
}

static bool write_partition_value(struct manifest_writer *writer, size_t number, struct slice value)
{
    return partition_write_value(&writer->container.records,
                                 writer->layout->spec.fields.items[number].result, value,
                                 &writer->ranges[number]);
}

/* Of one of the fields from SIZES to NANS; -1 where there is none. */
static int64_t count_of(const struct column_summary *column, size_t field)
{
    const uint64_t counts[] = {column->size, column->value_count, column->null_count,
                               (uint64_t)column->nan_count};
    return (int64_t)counts[field - SIZES];
}

static struct slice bound_of(const struct column_summary *column, size_t field)
{
    return field == LOWER ? column->lower : column->upper;
}

static bool has_value(const struct column_summary *column, size_t field)
{
    return field < LOWER ? count_of(column, field) >= 0 : !slice_is_null(bound_of(column, field));
}

static void write_by_column(struct writer *record, const struct data_file *file, size_t field)
{
    int64_t count = 0;
    VECTOR_FOR_EACH (column, &file->columns)
        count += has_value(column, field);
    if (!write_presence(record, count > 0))
        return;
    write_zigzag(record, count);
    VECTOR_FOR_EACH (column, &file->columns) {
        if (!has_value(column, field))
            continue;
        write_zigzag(record, column->id);
        if (field < LOWER)
            write_zigzag(record, count_of(column, field));
        else
            write_zigzag_sized(record, bound_of(column, field));
    }
    write_zigzag(record, 0);
}

static bool write_file(struct manifest_writer *writer, const struct data_file *file)
{
    struct writer *record = &writer->container.records;
    begin_entry(record, ENTRY_ADDED, writer->summary.snapshot_id, -1, -1);
    write_zigzag_sized(record, file->uri);
    write_zigzag_sized(record, SLICE_LITERAL("PARQUET"));
    for (size_t number = 0; number < file->partition.count; number++)
        if (!write_partition_value(writer, number, file->partition.items[number]))
            return false;
    write_zigzag(record, (int64_t)file->row_count);
    write_zigzag(record, (int64_t)file->size);
    for (size_t field = SIZES; field <= UPPER; field++)
        write_by_column(record, file, field);
    write_presence(record, false);
    if (write_presence(record, file->row_group_positions.count > 0)) {
        write_zigzag(record, (int64_t)file->row_group_positions.count);
        VECTOR_FOR_EACH (position, &file->row_group_positions)
            write_zigzag(record, (int64_t)*position);
        write_zigzag(record, 0);
    }
    write_presence(record, false);
    write_presence(record, false);
    return end_entry(writer, ENTRY_ADDED, (int64_t)file->row_count);
}

enum status manifest_add_file(struct manifest_writer *writer, const struct data_file *file,
                              struct error *error)
{
    return file->partition.count == writer->layout->spec.fields.count && write_file(writer, file)
               ? STATUS_OK
               : FAIL(error, STATUS_INVALID, "the file %s does not fit the partition spec %d",
                      text_excerpt(file->uri).text, file->spec_id);
}

static bool has_every_field(const struct manifest_writer *writer, struct encoded partition)
{
    for (size_t number = 0; number < writer->layout->spec.fields.count; number++) {
        bool is_found = false;
        VECTOR_FOR_EACH (field, &partition.shape->children)
            is_found |= field->id == writer->partition_ids[number];
        if (!is_found)
            return false;
    }
    return true;
}

static bool copy_partition(struct manifest_writer *writer, struct encoded partition)
{
    const struct partition_spec *spec = &writer->layout->spec;
    if (partition.shape == NULL || !has_every_field(writer, partition))
        return false;
    encoded_fields(partition, writer->partition_ids, spec->fields.count, writer->partition_fields);
    for (size_t number = 0; number < spec->fields.count; number++) {
        struct value_room room;
        struct slice value;
        if (!partition_read_value(spec->fields.items[number].result,
                                  writer->partition_fields[number], &room, &value) ||
            !write_partition_value(writer, number, value))
            return false;
    }
    return true;
}

static bool copy_field(struct writer *record, struct encoded field, const struct shape *shape)
{
    if (shape->kind == SHAPE_UNION) {
        if (!write_presence(record, field.shape != NULL))
            return true;
        shape = &shape->children.items[1];
    }
    write_bytes(record, field.bytes);
    return field.shape != NULL && shape_equal(field.shape, shape);
}

static bool copy_entry(struct manifest_writer *writer, const struct listed_manifest *source,
                       struct encoded entry)
{
    struct encoded head[ARRAY_COUNT(entry_ids)];
    struct encoded fields[ARRAY_COUNT(file_ids)];
    encoded_fields(entry, entry_ids, ARRAY_COUNT(entry_ids), head);
    const int64_t status = encoded_number(head[STATUS], -1);
    if (status != ENTRY_ADDED && status != ENTRY_EXISTING)
        return status == ENTRY_DELETED;
    encoded_fields(head[DATA_FILE], file_ids, ARRAY_COUNT(file_ids), fields);
    const int64_t inherited =
        status == ENTRY_ADDED || source->sequence == 0 ? source->sequence : -1;
    const int64_t sequence = encoded_number(head[SEQUENCE], inherited);
    if (sequence < 0 || encoded_number(fields[CONTENT], 0) != 0)
        return false;
    writer->summary.least_sequence = MIN(writer->summary.least_sequence, sequence);
    struct writer *record = &writer->container.records;
    begin_entry(record, ENTRY_EXISTING, encoded_number(head[SNAPSHOT], source->snapshot_id),
                sequence, encoded_number(head[FILE_SEQUENCE], inherited));
    const struct shape *shapes = writer->shape.children.items[DATA_FILE].children.items;
    for (size_t field = PATH; field < ARRAY_COUNT(fields); field++)
        if (field == PARTITION ? !copy_partition(writer, fields[field])
                               : !copy_field(record, fields[field], &shapes[field]))
            return false;
    return end_entry(writer, ENTRY_EXISTING, encoded_number(fields[ROW_COUNT], -1));
}

enum status manifest_add_existing(struct manifest_writer *writer,
                                  const struct listed_manifest *source, struct slice file,
                                  size_t block_size_max, struct error *error)
{
    const int64_t *count = &writer->summary.file_counts[ENTRY_EXISTING];
    const int64_t expected = *count + manifest_live_count(source);
    AUTO(container_free) struct container container = {writer->container.fiber, block_size_max};
    TRY(container_open(&container, file, error));
    for (;;) {
        struct encoded entry;
        TRY(container_next(&container, &entry, error));
        if (entry.shape == NULL)
            break;
        if (!copy_entry(writer, source, entry))
            return FAIL(error, STATUS_CORRUPT, "an entry is not one of a data file of its spec");
    }
    return *count == expected
               ? STATUS_OK
               : FAIL(error, STATUS_CORRUPT, "it has not as many files as its list says");
}

struct listed_manifest manifest_finish(struct manifest_writer *writer, struct arena *arena)
{
    AUTO(writer_free) struct writer ranges = {0};
    for (size_t number = 0; number < writer->layout->spec.fields.count; number++) {
        const struct value_range *range = &writer->ranges[number];
        manifest_write_range(&ranges, range->has_null, range->has_nan, range->lower, range->upper);
    }
    container_flush(&writer->container);
    writer->summary.ranges = arena_copy(arena, writer_slice(&ranges));
    writer->summary.size = (int64_t)writer->container.file.size;
    return writer->summary;
}
