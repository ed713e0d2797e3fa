/* Names, stores and loads a table's files. */
#include "src/base/crc32c.h"
#include "src/config/text.h"
#include "src/reactor/probe.h"
#include "src/tables/internal.h"

#define NAME_START "weir-"
#define NAME_END ".avro"

enum {
    READS_MAX = 8,
    UUID_PARTS = 5,
    /* Others' lists of manifests are not bound by our target for them. */
    LIST_LIMIT_FACTOR = 4,
};

enum status file_load_judged(struct table_call *call, struct bucket bucket, const char *key,
                             size_t max_size, file_judge *judge, struct writer *contents)
{
    uint64_t last = 0;
    size_t alike_count = 0;
    for (size_t reads = 0; reads < READS_MAX; reads++) {
        TRY(bucket_load(call->fiber, bucket, key, max_size, contents, &call->error));
        const enum verdict verdict = judge(key, writer_slice(contents));
        if (verdict == VERDICT_SOUND)
            return STATUS_OK;
        PROBE(call->tables->shard, verdict == VERDICT_SUSPECT, "table's file fails its checksum");
        const uint64_t digest = (uint64_t)contents->size << 32 | crc32c(writer_slice(contents));
        alike_count = reads > 0 && digest == last ? alike_count + 1 : 1;
        last = digest;
        if (alike_count == (verdict == VERDICT_SUSPECT ? 3 : 2))
            return STATUS_OK;
    }
    return FAIL(&call->error, STATUS_IO, "each read of %s gives other bytes", key);
}

struct object_key file_name_start(const struct table *table)
{
    return object_key_format("metadata/" NAME_START "%s-", uuid_format(table->id).text);
}

struct parsed_name {
    struct snapshot_head snapshot;
    struct slice end;
};

static bool parse_name(struct slice path, struct parsed_name *name)
{
    const uint8_t *slash = path.size > 0 ? memrchr(path.data, '/', path.size) : NULL;
    if (slash != NULL)
        path = slice_make(slash + 1, (size_t)(path.data + path.size - slash - 1));
    if (!text_remove_prefix(&path, NAME_START))
        return false;
    for (size_t part = 0; part < UUID_PARTS; part++)
        text_split(&path, '-');
    const bool is_good = text_parse_integer(text_split(&path, '-'), &name->snapshot.sequence) &&
                         text_parse_integer(text_split(&path, '-'), &name->snapshot.id) &&
                         text_parse_integer(text_split(&path, '-'), &(int64_t){0});
    name->end = path;
    return is_good && path.size == strlen("01234567" NAME_END);
}

bool file_parse_name(struct slice path, struct snapshot_head *snapshot)
{
    struct parsed_name name = {0};
    const bool is_ours = parse_name(path, &name);
    *snapshot = name.snapshot;
    return is_ours;
}

static enum verdict judge_by_name(const char *key, struct slice contents)
{
    struct parsed_name name;
    if (!parse_name(slice_from_string(key), &name))
        return VERDICT_UNKNOWN;
    return slice_equal_string(name.end, object_key_format("%08x" NAME_END, crc32c(contents)).text)
               ? VERDICT_SOUND
               : VERDICT_SUSPECT;
}

enum status file_load_avro(struct table_call *call, struct slice uri, size_t max_size,
                           struct writer *contents)
{
    AUTO(arena_free) struct arena arena = {0};
    struct slice name;
    struct slice path;
    TRY(objstore_locate(call->tables->store, uri, &name, &path, &call->error));
    const struct bucket bucket = {call->tables->store, (const char *)arena_copy(&arena, name).data};
    const char *key = (const char *)arena_copy(&arena, path).data;
    TRY(file_load_judged(call, bucket, key, max_size, judge_by_name, contents));
    return judge_by_name(key, writer_slice(contents)) != VERDICT_SUSPECT
               ? STATUS_OK
               : FAIL(&call->error, STATUS_CORRUPT, "%s fails its checksum", key);
}

enum status file_load_list(struct table_call *call, const struct snapshot *snapshot,
                           struct manifest_list *list)
{
    const size_t limit = LIST_LIMIT_FACTOR * call->size_limit;
    AUTO(writer_free) struct writer file = {0};
    if (slice_is_null(snapshot->list_uri))
        return FAIL(&call->error, STATUS_UNSUPPORTED, "snapshot %lld has no list of manifests",
                    (long long)snapshot->head.id);
    TRY(file_load_avro(call, snapshot->list_uri, limit, &file));
    const enum status status =
        manifest_list_read(call->fiber, writer_slice(&file), limit, list, &call->error);
    if (status != STATUS_OK)
        error_prefix(&call->error, "the list of snapshot %lld", (long long)snapshot->head.id);
    return status;
}

struct bucket file_bucket(const struct table_call *call, const struct table *table)
{
    return (struct bucket){call->tables->store, table->place.bucket.location};
}

struct slice file_key(const struct table_call *call, const struct table *table, struct slice uri)
{
    struct slice name;
    struct slice key;
    if (objstore_locate(call->tables->store, uri, &name, &key, NULL) != STATUS_OK ||
        !slice_equal_string(name, table->place.bucket.location))
        return SLICE_NULL;
    return text_remove_prefix(&(struct slice){key.data, key.size}, table->place.key) ? key
                                                                                     : SLICE_NULL;
}

enum status file_store(struct snapshot_draft *draft, int number,
                       const struct container_writer *container, struct slice *uri)
{
    struct table_call *call = draft->call;
    const struct table *table = draft->base;
    const struct object_key name = object_key_format(
        "%s%lld-%lld-%d-%08x" NAME_END, file_name_start(table).text,
        (long long)draft->head.sequence, (long long)draft->head.id, number, container->checksum);
    const struct object_key key = object_key_format("%s%s", table->place.key, name.text);
    write_bytes(&draft->keys, slice_make(key.text, strlen(key.text) + 1));
    *uri = arena_format(&draft->list.arena, "%s%s", table->place.uri, name.text);
    return bucket_put(call->fiber, file_bucket(call, table), key.text, &container->file,
                      &call->error);
}
