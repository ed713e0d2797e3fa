/* What other writers of an Iceberg table leave, and what its REST catalog answers. */
#include "fuzz/tables_input.h"
#include "src/config/text.h"
#include "src/objstore/replies.h"
#include "src/tables/metadata.h"
#include "src/tables/rest_replies.h"

#define MEMORY_MAX (256 * KIB)

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_specs(const struct table *table)
{
    JSON_FOR_EACH (spec, table_part(table, "partition-specs")) {
        AUTO(arena_free) struct arena arena = {0};
        struct layout layout;
        AUTO(manifest_writer_free) struct manifest_writer writer = {0};
        if (table_layout_of_spec(table, integer_at(spec, "spec-id", 0), &arena, &layout, NULL) ==
            STATUS_OK)
            (void)!manifest_begin(&writer, &layout, (struct snapshot_head){0}, NULL);
    }
}

static void check_commit(const struct table *table)
{
    const json_int_t id = 0x123456789;
    if (table_snapshot(table, id) != NULL || table->last_sequence > INT32_MAX)
        return;
    AUTO(table_change_free) struct table_change change = table_change_make(table);
    UPDATE(&change, "add-snapshot", "s{sI sI si}", "snapshot", "snapshot-id", id, "sequence-number",
           (json_int_t)table->last_sequence + 1, "timestamp-ms", 10);
    UPDATE(&change, "set-snapshot-ref", "sI", "snapshot-id", id);
    UPDATE(&change, "set-properties", "s{ss}", "updates", "a", "b");
    expire_snapshots(NULL, table, (struct retention){10, 5, 3}, &change);
    AUTO(json_drop) json_t *before = json_deep_copy(table->metadata);
    AUTO(json_drop) json_t *metadata = metadata_update(NULL, table, change.updates, 2, 10);
    AUTO(table_drop_reference) struct table *next = NULL;
    CHECK(json_equal(before, table->metadata));
    CHECK(table_from_metadata(NULL, metadata, &next, NULL) == STATUS_OK);
    CHECK(next->snapshot_id == id && slice_equal_string(table_property(next, "a"), "b"));
    CHECK(table->snapshot_id == NO_SNAPSHOT || table_snapshot(next, table->snapshot_id) != NULL);
}

static void check_metadata(struct slice text)
{
    AUTO(json_drop) json_t *metadata = document_read(NULL, text, NULL);
    AUTO(table_drop_reference) struct table *table = NULL;
    struct error error = {0};
    if (table_from_metadata(NULL, metadata, &table, &error) != STATUS_OK) {
        CHECK(error.message[0] != '\0');
        return;
    }
    check_specs(table);
    check_commit(table);
}

static void check_reply(struct slice text)
{
    AUTO(json_drop) json_t *reply = document_read(NULL, text, NULL);
    AUTO(writer_free) struct writer root = {0};
    AUTO(writer_free) struct writer separator = {0};
    struct slice token;
    int64_t lifetime = 0;
    if (catalog_read_config(reply, SLICE_LITERAL("https://a"), &root, &separator))
        CHECK(memcmp(root.data, "https://", 8) == 0 &&
              url_split(writer_slice(&root)).path.size > 0 &&
              is_header_value(writer_slice(&separator)));
    if (catalog_read_token(reply, &token, &lifetime))
        CHECK(lifetime >= 0 && is_header_value(token));
    const struct catalog_refusal refusal =
        catalog_read_refusal(text, true, &SLICE_LITERAL("secret"), 1);
    CHECK(strstr(refusal.text, "secret") == NULL);
    CHECK(refusal.text[0] == '\0' || is_header_value(slice_from_string(refusal.text)));
}

/* False where it is refused. */
static bool rewrite_list(struct slice file, struct container_writer *writer, size_t memory_max)
{
    AUTO(manifest_list_free) struct manifest_list list = {0};
    if (manifest_list_read(NULL, file, memory_max, &list, NULL) != STATUS_OK)
        return false;
    manifest_list_write(&list, (struct snapshot_head){0}, writer);
    return true;
}

static bool rewrite_manifest(struct slice file, struct manifest_writer *writer,
                             const struct layout *layout, int64_t count)
{
    const struct listed_manifest source = {.sequence = 2, .file_counts = {count}};
    CHECK(manifest_begin(writer, layout, (struct snapshot_head){0}, NULL) == STATUS_OK);
    if (manifest_add_existing(writer, &source, file, 2 * MEMORY_MAX, NULL) != STATUS_OK)
        return false;
    manifest_finish(writer, &writer->arena);
    return true;
}

static void check_avro(struct slice file, int64_t count)
{
    AUTO(container_writer_free) struct container_writer first_list = {0};
    AUTO(container_writer_free) struct container_writer second_list = {0};
    if (rewrite_list(file, &first_list, MEMORY_MAX))
        CHECK(rewrite_list(chain_flatten(&first_list.file), &second_list, 2 * MEMORY_MAX) &&
              first_list.checksum == second_list.checksum);
    AUTO(arena_free) struct arena arena = {0};
    const struct layout layout = tables_layout(&arena);
    AUTO(manifest_writer_free) struct manifest_writer first = {0};
    AUTO(manifest_writer_free) struct manifest_writer second = {0};
    if (rewrite_manifest(file, &first, &layout, count))
        CHECK(rewrite_manifest(chain_flatten(&first.container.file), &second, &layout, count) &&
              first.container.checksum == second.container.checksum);
}

static void check_avro_parts(struct slice parts)
{
    const struct uuid marker = {0};
    AUTO(writer_free) struct writer file = {0};
    write_bytes(&file, SLICE_LITERAL("Obj\1\2"));
    write_zigzag_sized(&file, SLICE_LITERAL("avro.schema"));
    write_zigzag_sized(&file, text_split(&parts, '\n'));
    write_zigzag(&file, 0);
    write_bytes(&file, SLICE_OF(marker));
    struct reader records = reader_make(parts);
    const uint8_t count = read_u8(&records);
    write_zigzag(&file, count);
    write_zigzag_sized(&file, read_bytes(&records, records.left));
    write_bytes(&file, SLICE_OF(marker));
    check_avro(writer_slice(&file), count);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size == 0)
        return 0;
    json_prepare();
    const struct slice input = {data + 1, size - 1};
    const enum tables_input kind = data[0] % TABLES_INPUT_COUNT;
    if (kind == TABLES_METADATA)
        check_metadata(input);
    else if (kind == TABLES_REPLY)
        check_reply(input);
    else if (kind == TABLES_AVRO_FILE)
        check_avro(input, 1);
    else
        check_avro_parts(input);
    return 0;
}
