#include "src/iceberg/delivery.h"

static void write_value(struct writer *writer, struct slice value)
{
    write_varint(writer, slice_is_null(value) ? 0 : value.size + 1);
    write_bytes(writer, value);
}

static struct slice read_value(struct reader *reader)
{
    const uint64_t size = read_varint(reader);
    return size == 0 ? SLICE_NULL : read_bytes(reader, size - 1);
}

static int32_t read_index(struct reader *reader, int32_t most)
{
    const uint64_t number = read_varint(reader);
    if (number > (uint64_t)most)
        reader_fail(reader);
    return reader->failed ? 0 : (int32_t)number;
}

static void write_summary(struct writer *writer, const struct column_summary *column)
{
    write_varint(writer, (uint64_t)column->id);
    write_varint(writer, column->size);
    write_varint(writer, column->value_count);
    write_varint(writer, column->null_count);
    write_zigzag(writer, column->nan_count);
    write_value(writer, column->lower);
    write_value(writer, column->upper);
}

static void read_summary(struct reader *reader, struct column_summary *column)
{
    column->id = read_index(reader, INT32_MAX);
    column->size = read_varint(reader);
    column->value_count = read_varint(reader);
    column->null_count = read_varint(reader);
    column->nan_count = read_zigzag(reader);
    column->lower = read_value(reader);
    column->upper = read_value(reader);
}

void data_file_write(struct writer *writer, const struct data_file *file)
{
    write_sized(writer, file->uri);
    write_varint(writer, file->size);
    write_varint(writer, file->row_count);
    write_varint(writer, (uint64_t)file->spec_id);
    write_varint(writer, file->partition.count);
    VECTOR_FOR_EACH (value, &file->partition)
        write_value(writer, *value);
    write_varint(writer, file->columns.count);
    VECTOR_FOR_EACH (column, &file->columns)
        write_summary(writer, column);
    write_varint(writer, file->row_group_positions.count);
    VECTOR_FOR_EACH (position, &file->row_group_positions)
        write_varint(writer, *position);
}

struct data_file data_file_read(struct reader *reader, struct arena *arena)
{
    struct data_file file = {read_sized(reader)};
    file.size = read_varint(reader);
    file.row_count = read_varint(reader);
    file.spec_id = read_index(reader, INT32_MAX);
    file.partition.count = read_count(reader);
    file.partition.items = ARENA_ARRAY(arena, struct slice, file.partition.count);
    VECTOR_FOR_EACH (value, &file.partition)
        *value = read_value(reader);
    file.columns.count = read_count(reader);
    file.columns.items = ARENA_ARRAY(arena, struct column_summary, file.columns.count);
    VECTOR_FOR_EACH (column, &file.columns)
        read_summary(reader, column);
    file.row_group_positions.count = read_count(reader);
    file.row_group_positions.items = ARENA_ARRAY(arena, uint64_t, file.row_group_positions.count);
    VECTOR_FOR_EACH (position, &file.row_group_positions)
        *position = read_varint(reader);
    return file;
}

void shipment_write(struct writer *writer, const struct shipment *shipment)
{
    write_bytes(writer, SLICE_OF(shipment->table));
    write_varint(writer, shipment->count);
    write_sized(writer, shipment->files);
}

struct shipment shipment_read(struct reader *reader)
{
    struct shipment shipment = {read_uuid(reader)};
    shipment.count = read_count(reader);
    shipment.files = read_sized(reader);
    return shipment;
}

void delivery_write(struct writer *writer, const struct delivery *delivery)
{
    write_varint(writer, delivery->previous_stamp);
    mark_write(writer, delivery->mark);
    shipment_write(writer, &delivery->rows);
    shipment_write(writer, &delivery->dead_letters);
}

struct delivery delivery_read(struct reader *reader)
{
    struct delivery delivery = {read_varint(reader)};
    delivery.mark = mark_read(reader);
    delivery.rows = shipment_read(reader);
    delivery.dead_letters = shipment_read(reader);
    if (delivery.mark.stamp == 0)
        reader_fail(reader);
    return delivery;
}

void report_write(struct writer *writer, const struct report *report)
{
    write_u8(writer, DELIVERY_VERSION);
    write_varint(writer, (uint64_t)report->partition);
    write_varint(writer, (uint64_t)report->epoch);
    write_u8(writer, report->is_urgent);
    write_bytes(writer, report->deliveries);
}

bool report_read(struct slice bytes, struct report *report, uint64_t *last_stamp)
{
    struct reader reader = reader_make(bytes);
    if (read_u8(&reader) != DELIVERY_VERSION)
        return false;
    report->partition = read_index(&reader, MARKS_MAX - 1);
    report->epoch = read_index(&reader, INT32_MAX);
    report->is_urgent = read_u8(&reader) != 0;
    report->deliveries = slice_make(reader.next, reader.left);
    for (*last_stamp = 0; reader.left > 0 && !reader.failed;)
        *last_stamp = delivery_read(&reader).mark.stamp;
    return !reader.failed;
}

void receipt_write(struct writer *writer, const struct receipt *receipt)
{
    write_u8(writer, DELIVERY_VERSION);
    write_u8(writer, receipt->knows_table);
    mark_write(writer, receipt->mark);
    write_varint(writer, receipt->held_stamp);
    write_varint(writer, receipt->refused_stamp);
    write_sized(writer, slice_from_string(receipt->trouble.message));
}

bool receipt_read(struct slice bytes, struct receipt *receipt)
{
    struct reader reader = reader_make(bytes);
    if (read_u8(&reader) != DELIVERY_VERSION)
        return false;
    receipt->knows_table = read_u8(&reader) != 0;
    receipt->mark = mark_read(&reader);
    receipt->held_stamp = read_varint(&reader);
    receipt->refused_stamp = read_varint(&reader);
    read_text(&reader, receipt->trouble.message, sizeof receipt->trouble.message);
    return !reader.failed;
}
