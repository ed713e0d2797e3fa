/* Adds a snapshot. Its id and its sequence number stay the same over all attempts, so the table
 * shows afterwards whether one of them has landed, or none ever can. */
#include "src/config/text.h"
#include "src/reactor/probe.h"
#include "src/tables/internal.h"
#include "src/tables/manifest.h"

enum {
    /* Of the limit on metadata. A snapshot takes half of that. */
    BYTES_PER_SNAPSHOT = 1536
};

struct append {
    struct snapshot_draft draft;
    const struct table_addition *addition;
    struct slice list_uri;
    struct table *reloaded; /* NULL until there is need */
    bool was_sent;
    bool is_lost; /* nothing can ever refer to the draft's files */
};

static void append_free(struct append *append)
{
    manifest_list_free(&append->draft.list);
    writer_free(&append->draft.keys);
    table_free(append->reloaded);
}

/* Takes the files of one spec from `first` on, as many as a manifest should hold. */
static enum status write_manifest(struct append *append, size_t first, bool *is_written)
{
    struct snapshot_draft *draft = &append->draft;
    struct table_call *call = draft->call;
    const struct data_file *files = append->addition->files.items;
    AUTO(arena_free) struct arena arena = {0};
    struct layout layout;
    TRY(table_layout_of_spec(draft->base, files[first].spec_id, &arena, &layout, &call->error));
    AUTO(manifest_writer_free)
    struct manifest_writer writer = {{call->fiber, uuid_generate(&call->tables->shard->random)}};
    TRY(manifest_begin(&writer, &layout, draft->head, &call->error));
    for (size_t number = first; number < append->addition->files.count; number++) {
        if (files[number].spec_id != layout.spec.id)
            continue;
        TRY(manifest_add_file(&writer, &files[number], &call->error));
        is_written[number] = true;
        if (writer.container.file.size >= call->size_limit / 2)
            break;
    }
    struct listed_manifest manifest = manifest_finish(&writer, &draft->list.arena);
    TRY(file_store(draft, false, &writer.container, &manifest.uri));
    VECTOR_INSERT(&draft->list.manifests, 0, manifest);
    return STATUS_OK;
}

/* A manifest that only says what an earlier snapshot deleted is of no use to later ones. */
static enum status inherit_manifests(struct snapshot_draft *draft)
{
    const struct snapshot *parent = table_snapshot(draft->base, draft->head.parent_id);
    if (parent == NULL)
        return STATUS_OK;
    TRY(file_load_list(draft->call, parent, &draft->list));
    size_t count = 0;
    VECTOR_FOR_EACH (manifest, &draft->list.manifests)
        if (manifest_live_count(manifest) > 0)
            draft->list.manifests.items[count++] = *manifest;
    draft->list.manifests.count = count;
    return merge_manifests(draft);
}

static enum status write_files(struct append *append)
{
    struct snapshot_draft *draft = &append->draft;
    struct table_call *call = draft->call;
    TRY(inherit_manifests(draft));
    bool *is_written = ARENA_ARRAY(&call->arena, bool, append->addition->files.count);
    for (size_t number = 0; number < append->addition->files.count; number++)
        if (!is_written[number])
            TRY(write_manifest(append, number, is_written));
    AUTO(container_writer_free)
    struct container_writer writer = {call->fiber, uuid_generate(&call->tables->shard->random)};
    manifest_list_write(&draft->list, draft->head, &writer);
    return file_store(draft, true, &writer, &append->list_uri);
}

/* A total is known only while every earlier snapshot has given it. */
static void add_count(json_t *summary, const struct snapshot *parent, const char *what,
                      uint64_t added)
{
    const struct object_key name = object_key_format("total-%s", what);
    int64_t total = 0;
    if (added > 0)
        json_object_set_new(summary, object_key_format("added-%s", what).text,
                            json_sprintf("%llu", (unsigned long long)added));
    if (parent == NULL ||
        (text_parse_integer(json_slice_at(parent->summary, name.text), &total) && total >= 0))
        json_object_set_new(summary, name.text,
                            json_sprintf("%llu", (unsigned long long)total + added));
}

static json_t *summarize(const struct append *append)
{
    const struct snapshot *parent =
        table_snapshot(append->draft.base, append->draft.head.parent_id);
    uint64_t row_count = 0;
    uint64_t size = 0;
    VECTOR_FOR_EACH (file, &append->addition->files) {
        row_count += file->row_count;
        size += file->size;
    }
    json_t *summary = json_pack("{ss ss}", "operation", "append", "engine-name", "weir");
    add_count(summary, parent, "data-files", append->addition->files.count);
    add_count(summary, parent, "records", row_count);
    add_count(summary, parent, "files-size", size);
    add_count(summary, parent, "delete-files", 0);
    add_count(summary, parent, "position-deletes", 0);
    add_count(summary, parent, "equality-deletes", 0);
    return summary;
}

static void add_snapshot(const struct append *append, const struct table *table,
                         struct table_change *change)
{
    const struct snapshot_head head = append->draft.head;
    /* Readers refuse a table whose times go back. */
    const int64_t now_ms = shard_wall_time_ms(append->draft.call->tables->shard);
    const int64_t last_ms = integer_at(table->metadata, "last-updated-ms", 0);
    json_t *snapshot = json_pack(
        "{sI so* sI sI so so si}", "snapshot-id", (json_int_t)head.id, "parent-snapshot-id",
        head.parent_id != NO_SNAPSHOT ? json_integer(head.parent_id) : NULL, "sequence-number",
        (json_int_t)head.sequence, "timestamp-ms", (json_int_t)MAX(now_ms, last_ms), "summary",
        summarize(append), "manifest-list", json_text(append->list_uri), "schema-id",
        table->layout.schema_id);
    table_change_require_ref(change, MAIN_BRANCH, head.parent_id);
    UPDATE(change, "add-snapshot", "so", "snapshot", snapshot);
    UPDATE(change, "set-snapshot-ref", "sssssI", "ref-name", MAIN_BRANCH, "type", "branch",
           "snapshot-id", (json_int_t)head.id);
    /* The update replaces the branch's own retention settings, so it repeats them. */
    json_object_update_missing(
        json_array_get(change->updates, json_array_size(change->updates) - 1),
        json_object_get(table_part(table, "refs"), MAIN_BRANCH));
}

static void set_properties(const struct table_addition *addition, struct table_change *change)
{
    if (addition->properties.count == 0)
        return;
    json_t *values = json_object();
    VECTOR_FOR_EACH (setting, &addition->properties)
        json_object_set_new(
            values, setting->name,
            json_text(setting->value.size > 0 ? setting->value : SLICE_LITERAL("")));
    UPDATE(change, "set-properties", "so", "updates", values);
}

static enum status send_commit(struct append *append, const struct table *table,
                               struct table **result)
{
    struct table_call *call = append->draft.call;
    const int64_t wanted = config_integer(call->config, PROPERTY_WEIR_ICEBERG_SNAPSHOTS_MAX);
    const struct retention retention = {
        shard_wall_time_ms(call->tables->shard),
        config_integer(call->config, PROPERTY_WEIR_ICEBERG_SNAPSHOT_RETENTION_MS),
        MIN(wanted, (int64_t)(call->size_limit / BYTES_PER_SNAPSHOT)),
    };
    AUTO(table_change_free) struct table_change change = table_change_make(table);
    add_snapshot(append, table, &change);
    set_properties(append->addition, &change);
    expire_snapshots(call->fiber, table, retention, &change);
    append->was_sent = true;
    return call->methods->commit(call, table, &change, result);
}

/* STATUS_OK where the table has our snapshot, or could still take it. */
static enum status look_again(struct append *append, struct table **table)
{
    struct table_call *call = append->draft.call;
    const struct snapshot_head head = append->draft.head;
    const enum status status = call->methods->load(call, table);
    if (status != STATUS_OK && status != STATUS_NOT_FOUND)
        return status;
    const struct table *found = *table;
    if (found == NULL || !uuid_equal(found->id, append->draft.base->id) || table_is_closed(found)) {
        /* In a REST catalog it may live on under another name. */
        append->is_lost = call->methods == &bucket_catalog_methods;
        return FAIL(&call->error, STATUS_EXISTS, "it was dropped");
    }
    const bool has_moved = found->snapshot_id != head.parent_id;
    if (table_snapshot(found, head.id) != NULL ||
        (!has_moved && found->last_sequence < head.sequence))
        return STATUS_OK;
    append->is_lost = has_moved && table_has_sequence(found, head.sequence);
    if (append->is_lost || !append->was_sent)
        return FAIL(&call->error, STATUS_EXISTS, "another writer came first");
    return FAIL(&call->error, STATUS_IO, "it has changed, and does not show if the commit landed");
}

/* What looks like a flaw of the table may only be a stale base. */
static enum status explain(struct append *append, enum status status)
{
    struct table_call *call = append->draft.call;
    if (status == STATUS_IO || status == STATUS_CANCELLED)
        return status;
    const struct error cause = call->error;
    AUTO(table_drop_reference) struct table *table = NULL;
    TRY(look_again(append, &table));
    if (table_snapshot(table, append->draft.head.id) != NULL)
        return STATUS_OK;
    call->error = cause;
    return status == STATUS_NOT_FOUND ? STATUS_CORRUPT : status;
}

static void tidy(struct table_call *call, const struct table *before, const struct table *after)
{
    const enum status status = collect_garbage(call, before, after);
    if (status != STATUS_OK && status != STATUS_CANCELLED)
        shard_log(call->tables->shard, LOG_WARN, LOG_NAME,
                  "table %s keeps old manifests for now: %s", call->name, call->error.message);
}

static enum status commit(struct append *append)
{
    struct table_call *call = append->draft.call;
    const int64_t id = append->draft.head.id;
    for (size_t attempt = 0;; attempt++) {
        const struct table *before = append->reloaded ?: append->draft.base;
        struct table *after = NULL;
        TRY(table_call_attempt(call, attempt));
        enum status status = send_commit(append, before, &after);
        if (status != STATUS_OK && status != STATUS_EXISTS)
            return explain(append, status);
        /* No requirement tells a closed table from one that has never had a snapshot. */
        if (status == STATUS_EXISTS || table_snapshot(after, id) == NULL ||
            table_is_closed(after)) {
            table_drop_reference(&after);
            status = look_again(append, &after);
            PROBE(call->tables->shard, status == STATUS_OK && table_snapshot(after, id) != NULL,
                  "table shows that a doubtful commit has landed");
        }
        const bool has_landed = status == STATUS_OK && table_snapshot(after, id) != NULL;
        if (has_landed)
            tidy(call, before, after);
        table_free(append->reloaded);
        append->reloaded = after;
        if (has_landed || status != STATUS_OK)
            return status;
    }
}

static enum status append_snapshot(struct table_call *call, const struct table *base,
                                   const struct table_addition *addition)
{
    if (base->catalog_identity != call->identity)
        return FAIL(&call->error, STATUS_EXISTS, "the catalog's properties have changed");
    if (table_is_closed(base))
        return FAIL(&call->error, STATUS_EXISTS, "it is being dropped");
    const struct snapshot_head head = {(int64_t)(shard_random(call->tables->shard) >> 1 | 1),
                                       base->snapshot_id, base->last_sequence + 1};
    AUTO(append_free) struct append append = {{call, base, head}, addition};
    enum status status = write_files(&append);
    status = status == STATUS_OK ? commit(&append) : explain(&append, status);
    /* In any doubt they stay, until a sweep sees that no commit can refer to them. */
    if (status != STATUS_OK && status != STATUS_IO && (append.is_lost || !append.was_sent))
        (void)!bucket_delete(call->fiber, file_bucket(call, base), writer_slice(&append.draft.keys),
                             NULL);
    return status;
}

enum status table_append(struct fiber *fiber, struct tables *tables, const struct table *base,
                         const struct table_addition *addition, struct error *error)
{
    struct table_call call;
    enum status status = table_call_open(&call, fiber, tables, base->name);
    if (status == STATUS_OK)
        status = append_snapshot(&call, base, addition);
    return table_call_close(&call, status, error);
}
