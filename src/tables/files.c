/* Names, stores and loads a table's files. */
#include "src/base/crc32c.h"
#include "src/config/text.h"
#include "src/reactor/probe.h"
#include "src/tables/internal.h"

enum {
    READS_MAX = 8,
    TAG_SIZE = 6,
    OWN_VERSION = 0x80,
    CHECKSUM_POSITION = 12,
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
        /* A tool that moves a table rewrites its files under the names that they had. */
        if (alike_count == (verdict == VERDICT_SUSPECT ? 3 : 2))
            return STATUS_OK;
    }
    return FAIL(&call->error, STATUS_IO, "each read of %s gives other bytes", key);
}

static struct slice tag_of(const struct table *table)
{
    return slice_make(table->id.bytes + sizeof table->id.bytes - TAG_SIZE, TAG_SIZE);
}

struct object_key file_name(const struct table *table, struct snapshot_head snapshot, bool is_list,
                            uint32_t checksum)
{
    struct uuid uuid;
    store_be64(uuid.bytes + CHECKSUM_POSITION - sizeof(uint64_t), (uint64_t)snapshot.id);
    memcpy(uuid.bytes, tag_of(table).data, TAG_SIZE);
    uuid.bytes[TAG_SIZE] = OWN_VERSION;
    store_be32(uuid.bytes + CHECKSUM_POSITION, checksum);
    if (is_list)
        return object_key_format("metadata/snap-%lld-%lld-%s.avro", (long long)snapshot.id,
                                 (long long)snapshot.sequence, uuid_format(uuid).text);
    return object_key_format("metadata/%s-m%lld.avro", uuid_format(uuid).text,
                             (long long)snapshot.sequence);
}

static bool parse_name(struct slice path, struct uuid *uuid, int64_t *sequence)
{
    while (path.size > 0 && memchr(path.data, '/', path.size) != NULL)
        text_split(&path, '/');
    struct slice name = text_split(&path, '.');
    struct slice digits = SLICE_NULL;
    if (text_remove_prefix(&name, "snap-")) {
        text_split(&name, '-');
        digits = text_split(&name, '-');
    } else {
        digits = name;
        name = text_split(&digits, 'm');
        name.size -= name.size > 0;
    }
    return slice_equal_string(path, "avro") && text_parse_integer(digits, sequence) &&
           uuid_parse(name, uuid) && uuid->bytes[TAG_SIZE] == OWN_VERSION;
}

bool file_is_ours(const struct table *table, struct slice path, int64_t *sequence)
{
    struct uuid uuid;
    return parse_name(path, &uuid, sequence) &&
           slice_equal(slice_make(uuid.bytes, TAG_SIZE), tag_of(table));
}

static enum verdict judge_by_name(const char *key, struct slice contents)
{
    struct uuid uuid;
    if (!parse_name(slice_from_string(key), &uuid, &(int64_t){0}))
        return VERDICT_UNKNOWN;
    return load_be32(uuid.bytes + CHECKSUM_POSITION) == crc32c(contents) ? VERDICT_SOUND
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
    return file_load_judged(call, bucket, key, max_size, judge_by_name, contents);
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

enum status file_store(struct snapshot_draft *draft, bool is_list,
                       const struct container_writer *container, struct slice *uri)
{
    struct table_call *call = draft->call;
    const struct table *table = draft->base;
    const struct object_key name = file_name(table, draft->head, is_list, container->checksum);
    if (is_list && container->file.size > LIST_LIMIT_FACTOR * call->size_limit)
        return FAIL(&call->error, STATUS_TOO_LARGE,
                    "its list of manifests would have more than %zu bytes, which could not be read",
                    LIST_LIMIT_FACTOR * call->size_limit);
    const struct object_key key = object_key_format("%s%s", table->place.key, name.text);
    write_bytes(&draft->keys, slice_make(key.text, strlen(key.text) + 1));
    *uri = arena_format(&draft->list.arena, "%s%s", table->place.uri, name.text);
    return bucket_put(call->fiber, file_bucket(call, table), key.text, &container->file,
                      &call->error);
}
