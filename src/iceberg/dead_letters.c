/* A debt is SERIAL-NUMBER, and names the object data/TABLE_ID/dead-letters-DEBT in the table of
 * rows: a version (1 byte), a shipment, and their CRC-32C (4). The dead-letter table has the last
 * serial that it got from that table in its property weir.paid.TABLE_ID. */
#include "src/base/crc32c.h"
#include "src/config/text.h"
#include "src/iceberg/keeper.h"
#include "src/reactor/probe.h"

static int64_t serial_of(struct slice debt)
{
    int64_t serial = 0;
    return !slice_is_null(debt) && text_parse_integer(text_split(&debt, '-'), &serial)
               ? CLAMP(serial, 0, INT64_MAX - 1)
               : 0;
}

static struct object_key key_of(const struct table *table, struct slice debt)
{
    return object_key_format("%sdata/%s/dead-letters-%.*s", table_place(table).key,
                             uuid_format(table_id(table)).text, SLICE_PRINT(debt));
}

enum status debt_record(struct chore *chore, const struct table *table,
                        const struct shipment *shipment, struct writer *debt)
{
    write_format(debt, "%lld-%llx", (long long)serial_of(table_property(table, DEBT_PROPERTY)) + 1,
                 (unsigned long long)shard_random(chore->iceberg->shard));
    AUTO(writer_free) struct writer bytes = {0};
    write_u8(&bytes, DELIVERY_VERSION);
    shipment_write(&bytes, shipment);
    write_le32(&bytes, crc32c(writer_slice(&bytes)));
    AUTO(chain_free) struct chain body = {0};
    chain_append_copy(&body, writer_slice(&bytes));
    return bucket_put(chore->fiber, table_place(table).bucket,
                      key_of(table, writer_slice(debt)).text, &body, &chore->error);
}

static enum status read_debt(struct slice bytes, struct shipment *shipment, struct file_list *list,
                             struct error *error)
{
    struct reader reader = reader_make(bytes);
    const bool is_known = read_u8(&reader) == DELIVERY_VERSION;
    *shipment = shipment_read(&reader);
    const uint32_t checksum = crc32c(slice_make(bytes.data, bytes.size - reader.left));
    return is_known && read_le32(&reader) == checksum && reader_is_done(&reader) &&
                   file_list_add(list, shipment)
               ? STATUS_OK
               : FAIL(error, STATUS_CORRUPT, "its list of dead letters is damaged, or too new");
}

static enum status commit_debt(struct chore *chore, const struct table *creditor, int64_t serial,
                               struct slice bytes)
{
    struct tables *tables = chore->iceberg->tables;
    struct shipment shipment;
    AUTO(file_list_free) struct file_list list = {0};
    TRY(read_debt(bytes, &shipment, &list, &chore->error));
    AUTO(table_drop_reference) struct table *table = NULL;
    const enum status status =
        table_load(chore->fiber, tables, chore_table_name(chore, TABLE_OF_DEAD_LETTERS).text,
                   &table, &chore->error);
    /* The files have gone with the table that they were written for. */
    if (status == STATUS_NOT_FOUND ||
        (status == STATUS_OK &&
         (table_is_closed(table) || !uuid_equal(table_id(table), shipment.table))))
        return STATUS_OK;
    TRY(status);
    const struct uuid_text owner = uuid_format(chore->topic->id);
    const struct table_setting settings[] = {
        {(const char *)arena_format(&list.arena, "weir.paid.%s",
                                    uuid_format(table_id(creditor)).text)
             .data,
         arena_format(&list.arena, "%lld", (long long)serial)},
        {OWNER_PROPERTY, slice_from_string(owner.text)},
        {SOURCE_PROPERTY, source_after_commit(table, chore->topic, &list.arena)}};
    const bool is_paid = serial_of(table_property(table, settings[0].name)) >= serial;
    PROBE(chore->iceberg->shard, is_paid, "dead letters found to have landed");
    if (is_paid)
        return STATUS_OK;
    const struct table_addition addition = {{list.files.items, list.files.count},
                                            {settings, ARRAY_COUNT(settings)}};
    return table_append(chore->fiber, tables, table, &addition, &chore->error);
}

enum status debt_pay(struct chore *chore, const struct table *table, struct slice debt)
{
    if (!text_is_plain_name(debt) || debt.size > 40 || serial_of(debt) == 0)
        return FAIL(&chore->error, STATUS_CORRUPT, "its %s property is malformed", DEBT_PROPERTY);
    const struct bucket bucket = table_place(table).bucket;
    const struct object_key key = key_of(table, debt);
    AUTO(writer_free) struct writer bytes = {0};
    const enum status status =
        bucket_load(chore->fiber, bucket, key.text, shard_memory_budget(chore->iceberg->shard) / 16,
                    &bytes, &chore->error);
    /* It is deleted only once it is paid. */
    if (status == STATUS_NOT_FOUND)
        return STATUS_OK;
    TRY(status);
    TRY(commit_debt(chore, table, serial_of(debt), writer_slice(&bytes)));
    struct error ignored;
    (void)!bucket_delete(chore->fiber, bucket, slice_make(key.text, strlen(key.text) + 1),
                         &ignored);
    return STATUS_OK;
}
