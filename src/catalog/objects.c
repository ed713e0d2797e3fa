#include "src/catalog/objects.h"

#include "src/storage/file.h"

enum {
    OBJECT_VERSION = 1,
    OBJECT_SHARE = 16, /* one part in so many of the shard's memory */
};

static const char *magic_of(enum object_kind kind)
{
    static const char magics[][5] = {
        [OBJECT_DESCRIPTOR] = "WTOP", [OBJECT_MARKER] = "WDEL",  [OBJECT_METADATA] = "WMET",
        [OBJECT_OFFSETS] = "WOFF",    [OBJECT_RESTORE] = "WRES",
    };
    return magics[kind];
}

void object_begin(struct writer *object, enum object_kind kind)
{
    object->size = 0;
    seal_begin(object, magic_of(kind), OBJECT_VERSION);
}

enum status object_store(const struct errand *errand, struct object_key key, struct writer *object)
{
    seal_end(object);
    AUTO(chain_free) struct chain body = {0};
    chain_append_copy(&body, writer_slice(object));
    return bucket_create(errand->fiber, errand->bucket, key.text, &body, errand->error);
}

enum status object_load(const struct errand *errand, struct object_key key, enum object_kind kind,
                        struct arena *arena, struct reader *body)
{
    AUTO(writer_free) struct writer object = {0};
    TRY(bucket_load(errand->fiber, errand->bucket, key.text,
                    shard_memory_budget(fiber_shard(errand->fiber)) / OBJECT_SHARE, &object,
                    errand->error));
    struct slice bytes = SLICE_NULL;
    const enum status status =
        seal_open(writer_slice(&object), magic_of(kind), OBJECT_VERSION, &bytes, errand->error);
    if (status != STATUS_OK)
        error_prefix(errand->error, "cannot use %s", key.text);
    *body = reader_make(arena_copy(arena, bytes));
    return status;
}

enum status object_end(const struct errand *errand, struct object_key key,
                       const struct reader *body)
{
    return reader_is_done(body) ? STATUS_OK
                                : FAIL(errand->error, STATUS_CORRUPT, "%s is malformed", key.text);
}

enum status objects_visit(const struct errand *errand, struct object_key prefix,
                          enum status (*visit)(void *context, struct slice key), void *context)
{
    AUTO(listing_free) struct listing listing = {errand->bucket, prefix};
    for (;;) {
        struct listed_object object;
        const enum status status = listing_next(errand->fiber, &listing, &object, errand->error);
        if (status != STATUS_OK)
            return status == STATUS_NOT_FOUND ? STATUS_OK : status;
        TRY(visit(context, object.key));
        fiber_yield_if_due(errand->fiber);
    }
}

enum status objects_exist(const struct errand *errand, struct object_key prefix, bool *exist)
{
    AUTO(listing_free) struct listing listing = {errand->bucket, prefix, 1};
    struct listed_object object;
    const enum status status = listing_next(errand->fiber, &listing, &object, errand->error);
    *exist = status == STATUS_OK;
    return status == STATUS_NOT_FOUND ? STATUS_OK : status;
}

static enum status add_to_deletion(void *deletion, struct slice key)
{
    return deletion_add(deletion, key);
}

enum status objects_delete(const struct errand *errand, struct object_key prefix)
{
    AUTO(deletion_free) struct deletion deletion = errand_deletion(errand);
    TRY(objects_visit(errand, prefix, add_to_deletion, &deletion));
    return deletion_finish(&deletion);
}

void key_expect(struct reader *key, const char *text)
{
    if (!slice_equal_string(read_bytes(key, strlen(text)), text))
        reader_fail(key);
}

uint64_t key_read_hex(struct reader *key, size_t digit_count)
{
    uint64_t value = 0;
    while (digit_count-- > 0) {
        const uint8_t digit = read_u8(key);
        if (digit >= '0' && digit <= '9')
            value = value << 4 | (uint64_t)(digit - '0');
        else if (digit >= 'a' && digit <= 'f')
            value = value << 4 | (uint64_t)(digit - 'a' + 10);
        else
            reader_fail(key);
    }
    return value;
}

struct uuid key_read_uuid(struct reader *key)
{
    struct uuid uuid = {0};
    const struct slice text = read_bytes(key, sizeof(struct uuid_text) - 1);
    if (key->failed || !uuid_parse(text, &uuid) ||
        !slice_equal_string(text, uuid_format(uuid).text))
        reader_fail(key);
    return uuid;
}
