/* The catalog in the bucket. A table's metadata/ holds:
 *
 *   vN.metadata.json    its versions. Creating the next, if nobody else has, is the commit.
 *   version-hint.text   the latest N, for engines. We mend it, and never trust it.
 *   vN.dropped          all that is left of a dropped table. A new one goes on from N + 1.
 *
 * The greatest N in a listing is the truth. No N is meant to be used twice, so a deletion that
 * lands late does no harm. But a writer that has slept, or a late request, can create a version
 * that was deleted. Such a one is told apart by a rule: N is deleted only once N + 2 or more
 * exists. So what was read or created as N is real if a later listing shows no more than N + 1.
 * Since a listing takes time, in which all that it should show may be replaced, two must say so. */
#include "src/base/crc32c.h"
#include "src/config/text.h"
#include "src/reactor/probe.h"
#include "src/tables/internal.h"

#define HINT_NAME "version-hint.text"
#define METADATA_END "metadata.json"
#define MARKER_END "dropped"
/* It covers the text before it, and ends ours. */
#define CHECKSUM_NAME "weir-checksum"
#define CHECKSUM_START ",\"" CHECKSUM_NAME "\":\""
#define CHECKSUM_FORMAT CHECKSUM_START "%08x\"}"

enum {
    NO_VERSION = -1,
    VERSIONS_KEPT_MIN = 4,
    VERSIONS_KEPT_MAX = 500,
    /* A backlog goes over the commits that follow. */
    LISTED_VERSIONS_MAX = 2000,
    HINT_SIZE_MAX = 32,
};

/* Of two with one number, the later kind counts. */
enum version_kind {
    VERSION_MARKER,
    VERSION_PLAIN,
    VERSION_GZIPPED,
};

static const char *const version_ends[] = {MARKER_END, METADATA_END, "gz." METADATA_END, NULL};

struct version {
    int64_t number;
    enum version_kind kind;
};

/* What the last listing showed. */
struct folder {
    struct table_call *call;
    struct table_place place;
    VECTOR(struct version) versions;
    struct version latest;
    bool has_hint;
};

static void folder_free(struct folder *folder)
{
    VECTOR_FREE(&folder->versions);
}

static struct object_key hint_key(const struct folder *folder)
{
    return object_key_format("%smetadata/" HINT_NAME, folder->place.key);
}

static struct object_key version_key(const struct folder *folder, struct version version)
{
    return object_key_format("%smetadata/v%lld.%s", folder->place.key, (long long)version.number,
                             version_ends[version.kind]);
}

/* `name` is within metadata/. */
static bool parse_version(struct slice name, struct version *version)
{
    if (!text_remove_prefix(&name, "v"))
        return false;
    const struct slice digits = text_split(&name, '.');
    for (version->kind = 0; version_ends[version->kind] != NULL; version->kind++)
        if (slice_equal_string(name, version_ends[version->kind]))
            return text_parse_integer(digits, &version->number) &&
                   (uint64_t)version->number < INT64_MAX / 2 &&
                   slice_equal_string(digits,
                                      object_key_format("%lld", (long long)version->number).text);
    return false;
}

static struct slice name_in_metadata(const char *folder_key, struct slice key)
{
    return text_remove_prefix(&key, folder_key) && text_remove_prefix(&key, "metadata/")
               ? key
               : SLICE_NULL;
}

static void note_object(struct folder *folder, struct slice name)
{
    struct version version;
    folder->has_hint |= slice_equal_string(name, HINT_NAME);
    if (!parse_version(name, &version))
        return;
    if (folder->versions.count < LISTED_VERSIONS_MAX)
        VECTOR_PUSH(&folder->versions, version);
    if (version.number > folder->latest.number ||
        (version.number == folder->latest.number && version.kind > folder->latest.kind))
        folder->latest = version;
}

static enum status list_versions(struct folder *folder)
{
    struct table_call *call = folder->call;
    if (folder->place.key == NULL)
        TRY(table_call_folder(call, &folder->place));
    AUTO(listing_free)
    struct listing listing = {folder->place.bucket,
                              object_key_format("%smetadata/v", folder->place.key), 100};
    folder->versions.count = 0;
    folder->latest = (struct version){NO_VERSION, VERSION_MARKER};
    folder->has_hint = false;
    struct listed_object object;
    enum status status = STATUS_OK;
    while ((status = listing_next(call->fiber, &listing, &object, &call->error)) == STATUS_OK)
        note_object(folder, name_in_metadata(folder->place.key, object.key));
    return status == STATUS_NOT_FOUND ? STATUS_OK : status;
}

static bool has_table(const struct folder *folder)
{
    return folder->latest.kind != VERSION_MARKER;
}

/* The rule at the top of this file. */
static bool vouches_for(const struct folder *folder, int64_t number)
{
    return has_table(folder) && folder->latest.number >= number &&
           folder->latest.number <= number + 1;
}

static void add_key(struct writer *keys, const char *key)
{
    write_bytes(keys, slice_make(key, strlen(key) + 1));
}

/* All before `first_kept`, and the hint where there is no table. */
static enum status delete_versions(struct folder *folder, int64_t first_kept)
{
    AUTO(writer_free) struct writer keys = {0};
    if (folder->has_hint && !has_table(folder))
        add_key(&keys, hint_key(folder).text);
    VECTOR_FOR_EACH (version, &folder->versions)
        if (version->number < first_kept)
            add_key(&keys, version_key(folder, *version).text);
    return bucket_delete(folder->call->fiber, folder->place.bucket, writer_slice(&keys),
                         &folder->call->error);
}

/* It lists again, since its write may have overtaken that of a later hint. */
static enum status write_hint(struct folder *folder)
{
    struct table_call *call = folder->call;
    for (size_t attempt = 0; attempt < ATTEMPTS_MAX; attempt++) {
        const int64_t number = folder->latest.number;
        AUTO(chain_free) struct chain body = {0};
        chain_append_copy(&body, arena_format(&call->arena, "%lld", (long long)number));
        TRY(bucket_put(call->fiber, folder->place.bucket, hint_key(folder).text, &body,
                       &call->error));
        TRY(list_versions(folder));
        if (!has_table(folder))
            return delete_versions(folder, folder->latest.number);
        if (folder->latest.number == number)
            break;
    }
    return STATUS_OK;
}

static enum status mend_hint(struct folder *folder)
{
    struct table_call *call = folder->call;
    AUTO(writer_free) struct writer text = {0};
    int64_t hinted = NO_VERSION;
    const enum status status = bucket_load(call->fiber, folder->place.bucket, hint_key(folder).text,
                                           HINT_SIZE_MAX, &text, &call->error);
    if (status != STATUS_OK && status != STATUS_NOT_FOUND && status != STATUS_TOO_LARGE)
        return status;
    if (status == STATUS_OK && text_parse_integer(text_trim(writer_slice(&text)), &hinted) &&
        hinted == folder->latest.number)
        return STATUS_OK;
    PROBE(call->tables->shard, hinted < folder->latest.number, "table's version hint is behind");
    /* A hint that is ahead is usually right, and a listing later than ours shows it. */
    TRY(list_versions(folder));
    return has_table(folder) && hinted != folder->latest.number ? write_hint(folder) : STATUS_OK;
}

static enum verdict judge_metadata(const char *key __attribute__((unused)), struct slice text)
{
    const size_t size = strlen(CHECKSUM_START "01234567\"}");
    if (text.size < size)
        return VERDICT_SUSPECT;
    struct slice end = slice_make(text.data + text.size - size, size);
    const uint32_t checksum = crc32c(slice_make(text.data, text.size - size));
    if (slice_equal_string(end, object_key_format(CHECKSUM_FORMAT, checksum).text))
        return VERDICT_SOUND;
    return text_remove_prefix(&end, CHECKSUM_START) ? VERDICT_SUSPECT : VERDICT_UNKNOWN;
}

static enum status adopt(struct folder *folder, int64_t number, json_t *metadata, size_t size,
                         struct table **table)
{
    struct table_call *call = folder->call;
    const struct slice uri = arena_format(&call->arena, "%smetadata/v%lld." METADATA_END,
                                          folder->place.uri, (long long)number);
    TRY(table_call_adopt(call, metadata, uri, size, table));
    (*table)->version = number;
    const struct table_place place = (*table)->place;
    if (place.bucket.location == NULL && strcmp(place.key, folder->place.key) == 0)
        return STATUS_OK;
    /* Writing to a copy of a table would delete files of the original. */
    error_set(&call->error, "it lies in another place than its metadata says, which is %s",
              place.uri);
    table_drop_reference(table);
    return STATUS_UNSUPPORTED;
}

static enum status parse_table(struct folder *folder, int64_t number, struct slice text,
                               struct table **table)
{
    struct table_call *call = folder->call;
    AUTO(json_drop) json_t *metadata = document_read(call->fiber, text, &call->error);
    if (metadata == NULL) {
        error_prefix(&call->error, "version %lld of its metadata", (long long)number);
        return STATUS_CORRUPT;
    }
    json_object_del(metadata, CHECKSUM_NAME);
    return adopt(folder, number, metadata, text.size, table);
}

/* STATUS_EXISTS where the next listing does not bear the last one out. */
static enum status load_listed(struct folder *folder, struct table **table)
{
    struct table_call *call = folder->call;
    const struct version version = folder->latest;
    if (version.kind == VERSION_GZIPPED)
        return FAIL(&call->error, STATUS_UNSUPPORTED,
                    "its metadata is compressed; set write.metadata.compression-codec to none");
    if (version.kind == VERSION_MARKER) {
        TRY(list_versions(folder));
        if (has_table(folder) || folder->latest.number != version.number)
            return STATUS_EXISTS;
        TRY(delete_versions(folder, version.number));
        return FAIL(&call->error, STATUS_NOT_FOUND, "there is no such table");
    }
    AUTO(writer_free) struct writer text = {0};
    const enum status status =
        file_load_judged(call, folder->place.bucket, version_key(folder, version).text,
                         call->size_limit, judge_metadata, &text);
    if (status != STATUS_OK && status != STATUS_NOT_FOUND)
        return status;
    TRY(list_versions(folder));
    if (status == STATUS_NOT_FOUND || !vouches_for(folder, version.number))
        return STATUS_EXISTS;
    TRY(mend_hint(folder));
    return parse_table(folder, version.number, writer_slice(&text), table);
}

static enum status load_table(struct table_call *call, struct table **table)
{
    AUTO(folder_free) struct folder folder = {call};
    TRY(list_versions(&folder));
    for (size_t attempt = 0; attempt < ATTEMPTS_MAX; attempt++) {
        const enum status status = load_listed(&folder, table);
        if (status != STATUS_EXISTS)
            return status;
    }
    return FAIL(&call->error, STATUS_IO, "it changes faster than it can be read");
}

static enum status expect_conditions(struct folder *folder)
{
    struct table_call *call = folder->call;
    const struct object_key key =
        object_key_format("%s/conditional-write-test",
                          config_string(call->config, PROPERTY_ICEBERG_CATALOG_BASE_LOCATION));
    const enum status status =
        bucket_expect_conditions(call->fiber, folder->place.bucket, key.text, &call->error);
    if (status == STATUS_UNSUPPORTED)
        error_prefix(&call->error, "it needs a REST catalog");
    return status;
}

static enum status create_version(struct folder *folder, int64_t number, const json_t *metadata,
                                  size_t *size)
{
    struct table_call *call = folder->call;
    AUTO(writer_free) struct writer text = {0};
    AUTO(chain_free) struct chain body = {0};
    document_write(call->fiber, metadata, &text);
    text.size--;
    write_format(&text, CHECKSUM_FORMAT, crc32c(writer_slice(&text)));
    *size = text.size;
    if (text.size > call->size_limit)
        return FAIL(&call->error, STATUS_TOO_LARGE, "its metadata would exceed %zu bytes",
                    call->size_limit);
    chain_append_copy(&body, writer_slice(&text));
    writer_free(&text);
    TRY(expect_conditions(folder));
    return bucket_create(call->fiber, folder->place.bucket,
                         version_key(folder, (struct version){number, VERSION_PLAIN}).text, &body,
                         &call->error);
}

static enum status commit_version(struct folder *folder, int64_t number, json_t *metadata,
                                  struct table **table)
{
    size_t size = 0;
    TRY(create_version(folder, number, metadata, &size));
    TRY(list_versions(folder));
    PROBE(folder->call->tables->shard, !vouches_for(folder, number),
          "table's new version is already an old one");
    if (!vouches_for(folder, number))
        return STATUS_EXISTS;
    TRY(write_hint(folder));
    return vouches_for(folder, number) ? adopt(folder, number, metadata, size, table)
                                       : STATUS_EXISTS;
}

static enum status create_table(struct table_call *call, const struct layout *layout,
                                int32_t last_column_id, struct table **table)
{
    struct shard *shard = call->tables->shard;
    AUTO(folder_free) struct folder folder = {call};
    TRY(list_versions(&folder));
    if (has_table(&folder))
        return STATUS_EXISTS;
    AUTO(json_drop)
    json_t *metadata = metadata_create(layout, last_column_id, uuid_generate(&shard->random),
                                       slice_make(folder.place.uri, strlen(folder.place.uri) - 1),
                                       shard_wall_time_ms(shard));
    return commit_version(&folder, folder.latest.number + 1, metadata, table);
}

/* The change's requirements hold for `base`, and the commit lands only on that very version. */
static enum status commit_change(struct table_call *call, const struct table *base,
                                 const struct table_change *change, struct table **table)
{
    const int64_t wanted = table_number(base, VERSIONS_KEPT_PROPERTY, USUAL_VERSIONS_KEPT);
    const int64_t kept = CLAMP(wanted, VERSIONS_KEPT_MIN, VERSIONS_KEPT_MAX);
    AUTO(folder_free) struct folder folder = {call};
    TRY(table_call_folder(call, &folder.place));
    AUTO(json_drop)
    json_t *metadata = metadata_update(call->fiber, base, change->updates, (size_t)kept,
                                       shard_wall_time_ms(call->tables->shard));
    TRY(commit_version(&folder, base->version + 1, metadata, table));
    /* The next commit makes up for a failure. */
    (void)!delete_versions(&folder, base->version + 1 - kept);
    return STATUS_OK;
}

static enum status drop_table(struct table_call *call, const struct table *table)
{
    AUTO(folder_free) struct folder folder = {call};
    TRY(table_call_folder(call, &folder.place));
    /* By the rule, the last version may be deleted once there is this one. */
    const struct version marker = {table->version + 2, VERSION_MARKER};
    AUTO(chain_free) struct chain body = {0};
    chain_append_copy(&body, SLICE_LITERAL("This keeps late writers of a dropped table out.\n"));
    TRY(bucket_put(call->fiber, folder.place.bucket, version_key(&folder, marker).text, &body,
                   &call->error));
    /* The next load deletes the rest. */
    return STATUS_EXISTS;
}

static bool needs_file(const struct table_call *call __attribute__((unused)),
                       const struct table *table, struct slice key)
{
    const struct slice name = name_in_metadata(table->place.key, key);
    return slice_equal_string(name, HINT_NAME) || parse_version(name, &(struct version){0});
}

const struct catalog_methods bucket_catalog_methods = {load_table, create_table, commit_change,
                                                       drop_table, needs_file};
