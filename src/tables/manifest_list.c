#include "src/tables/manifest_list.h"

#include "src/config/text.h"

// clang-format off
static const char schema[] = AVRO_RECORD("manifest_file")
    AVRO_FIELD(500, "manifest_path", AVRO_STRING) ","
    AVRO_FIELD(501, "manifest_length", AVRO_LONG) ","
    AVRO_FIELD(502, "partition_spec_id", AVRO_INT) ","
    AVRO_FIELD(517, "content", AVRO_INT) ","
    AVRO_FIELD(515, "sequence_number", AVRO_LONG) ","
    AVRO_FIELD(516, "min_sequence_number", AVRO_LONG) ","
    AVRO_FIELD(503, "added_snapshot_id", AVRO_LONG) ","
    AVRO_FIELD(504, "added_files_count", AVRO_INT) ","
    AVRO_FIELD(505, "existing_files_count", AVRO_INT) ","
    AVRO_FIELD(506, "deleted_files_count", AVRO_INT) ","
    AVRO_FIELD(512, "added_rows_count", AVRO_LONG) ","
    AVRO_FIELD(513, "existing_rows_count", AVRO_LONG) ","
    AVRO_FIELD(514, "deleted_rows_count", AVRO_LONG) ","
    AVRO_OPTION(507, "partitions", AVRO_LIST(508, AVRO_RECORD("r508")
        AVRO_FIELD(509, "contains_null", AVRO_BOOLEAN) ","
        AVRO_OPTION(518, "contains_nan", AVRO_BOOLEAN) ","
        AVRO_OPTION(510, "lower_bound", AVRO_BYTES) ","
        AVRO_OPTION(511, "upper_bound", AVRO_BYTES) "]}")) ","
    AVRO_OPTION(519, "key_metadata", AVRO_BYTES) "]}";
// clang-format on

static const enum entry_status listed_order[] = {ENTRY_ADDED, ENTRY_EXISTING, ENTRY_DELETED};

static void write_optional_bytes(struct writer *record, struct slice bytes)
{
    if (write_presence(record, !slice_is_null(bytes)))
        write_zigzag_sized(record, bytes);
}

/* Each is a block of its own, so that none needs to know how many follow. */
void manifest_write_range(struct writer *ranges, bool has_null, int has_nan, struct slice lower,
                          struct slice upper)
{
    write_zigzag(ranges, 1);
    write_u8(ranges, has_null);
    if (write_presence(ranges, has_nan >= 0))
        write_u8(ranges, has_nan > 0);
    write_optional_bytes(ranges, lower);
    write_optional_bytes(ranges, upper);
}

void manifest_list_free(struct manifest_list *list)
{
    arena_free(&list->arena);
    VECTOR_FREE(&list->manifests);
}

static int truth_of(struct encoded encoded)
{
    const struct slice bytes = encoded_bytes(encoded);
    return bytes.size == 1 ? bytes.data[0] != 0 : -1;
}

static struct slice read_ranges(struct encoded array, struct arena *arena)
{
    static const int32_t ids[] = {509, 518, 510, 511};
    AUTO(writer_free) struct writer ranges = {0};
    struct encoded_items items = encoded_items(array);
    for (struct encoded item; encoded_next_item(&items, &item);) {
        struct encoded fields[ARRAY_COUNT(ids)];
        encoded_fields(item, ids, ARRAY_COUNT(ids), fields);
        manifest_write_range(&ranges, truth_of(fields[0]) != 0, truth_of(fields[1]),
                             encoded_bytes(fields[2]), encoded_bytes(fields[3]));
    }
    return items.shape != NULL ? arena_copy(arena, writer_slice(&ranges)) : SLICE_NULL;
}

/* Format 1 has no content and no sequence numbers, which then count as 0. */
static bool read_manifest(struct encoded record, struct arena *arena,
                          struct listed_manifest *manifest)
{
    enum {
        PATH,
        SIZE,
        SPEC,
        CONTENT,
        SEQUENCE,
        LEAST,
        SNAPSHOT,
        RANGES,
        KEY,
        FILES,
        ROWS = FILES + 3
    };
    static const int32_t ids[] = {500, 501, 502, 517, 515, 516, 503, 507,
                                  519, 505, 504, 506, 513, 512, 514};
    struct encoded fields[ARRAY_COUNT(ids)];
    encoded_fields(record, ids, ARRAY_COUNT(ids), fields);
    *manifest = (struct listed_manifest){
        .uri = arena_copy(arena, encoded_bytes(fields[PATH])),
        .size = encoded_number(fields[SIZE], -1),
        .spec_id = encoded_number(fields[SPEC], -1),
        .content = encoded_number(fields[CONTENT], 0),
        .sequence = encoded_number(fields[SEQUENCE], 0),
        .least_sequence = encoded_number(fields[LEAST], 0),
        .snapshot_id = encoded_number(fields[SNAPSHOT], NO_SNAPSHOT),
        .ranges = read_ranges(fields[RANGES], arena),
        .key_metadata = arena_copy(arena, encoded_bytes(fields[KEY])),
    };
    bool has_counts = true;
    for (size_t status = 0; status < ENTRY_STATUS_COUNT; status++) {
        manifest->file_counts[status] = encoded_number(fields[FILES + status], -1);
        manifest->row_counts[status] = encoded_number(fields[ROWS + status], -1);
        has_counts &= (uint64_t)manifest->file_counts[status] <= INT32_MAX &&
                      manifest->row_counts[status] >= 0;
    }
    return has_counts && manifest->uri.size > 0 && manifest->size > 0 &&
           (uint64_t)manifest->spec_id <= INT32_MAX;
}

enum status manifest_list_read(struct fiber *fiber, struct slice file, size_t memory_max,
                               struct manifest_list *list, struct error *error)
{
    AUTO(container_free) struct container container = {fiber, memory_max};
    TRY(container_open(&container, file, error));
    for (;;) {
        struct encoded record;
        struct listed_manifest manifest;
        TRY(container_next(&container, &record, error));
        if (record.shape == NULL)
            return STATUS_OK;
        if (!read_manifest(record, &list->arena, &manifest))
            return FAIL(error, STATUS_CORRUPT, "it lists '%s' without its size, spec or counts",
                        text_excerpt(manifest.uri).text);
        VECTOR_PUSH(&list->manifests, manifest);
        if (list->arena.used + list->manifests.count * sizeof manifest > memory_max)
            return FAIL(error, STATUS_TOO_LARGE, "its manifests take more than %zu bytes to list",
                        memory_max);
    }
}

static void write_manifest(struct writer *record, const struct listed_manifest *manifest)
{
    write_zigzag_sized(record, manifest->uri);
    write_zigzag(record, manifest->size);
    write_zigzag(record, manifest->spec_id);
    write_zigzag(record, manifest->content);
    write_zigzag(record, manifest->sequence);
    write_zigzag(record, manifest->least_sequence);
    write_zigzag(record, manifest->snapshot_id);
    for (size_t number = 0; number < ENTRY_STATUS_COUNT; number++)
        write_zigzag(record, manifest->file_counts[listed_order[number]]);
    for (size_t number = 0; number < ENTRY_STATUS_COUNT; number++)
        write_zigzag(record, manifest->row_counts[listed_order[number]]);
    if (write_presence(record, !slice_is_null(manifest->ranges))) {
        write_bytes(record, manifest->ranges);
        write_zigzag(record, 0);
    }
    write_optional_bytes(record, manifest->key_metadata);
}

void manifest_list_write(const struct manifest_list *list, struct snapshot_head snapshot,
                         struct container_writer *writer)
{
    AUTO(arena_free) struct arena arena = {0};
    const struct container_label labels[] = {
        {"snapshot-id", arena_format(&arena, "%lld", (long long)snapshot.id)},
        {"parent-snapshot-id", snapshot.parent_id == NO_SNAPSHOT
                                   ? SLICE_LITERAL("null")
                                   : arena_format(&arena, "%lld", (long long)snapshot.parent_id)},
        {"sequence-number", arena_format(&arena, "%lld", (long long)snapshot.sequence)},
        {"format-version", SLICE_LITERAL("2")},
    };
    container_begin(writer, slice_from_string(schema), labels, ARRAY_COUNT(labels));
    VECTOR_FOR_EACH (manifest, &list->manifests) {
        write_manifest(&writer->records, manifest);
        container_end_record(writer);
    }
    container_flush(writer);
}
