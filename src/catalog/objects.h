/* What the catalog's objects have in common. docs/bucket.md has their formats. */
#pragma once

#include "src/base/arena.h"
#include "src/base/uuid.h"
#include "src/objstore/objstore.h"

/* Who waits for which bucket, and where the cause of a failure goes. */
struct errand {
    struct fiber *fiber;
    struct bucket bucket;
    struct error *error;
};

static inline int64_t errand_time_ms(const struct errand *errand)
{
    return shard_wall_time_ms(fiber_shard(errand->fiber));
}

enum object_kind {
    OBJECT_DESCRIPTOR,
    OBJECT_MARKER,
    OBJECT_METADATA,
    OBJECT_OFFSETS,
    OBJECT_RESTORE,
};

/* Write the body after it. */
void object_begin(struct writer *object, enum object_kind kind);
/* Appends the checksum first. STATUS_EXISTS when the key holds other bytes. */
MUST_USE enum status object_store(const struct errand *errand, struct object_key key,
                                  struct writer *object);
/* The body lies in the arena. */
MUST_USE enum status object_load(const struct errand *errand, struct object_key key,
                                 enum object_kind kind, struct arena *arena, struct reader *body);
/* STATUS_CORRUPT unless the body was read to its end, and no further. */
MUST_USE enum status object_end(const struct errand *errand, struct object_key key,
                                const struct reader *body);

/* Gives `visit` each key under the prefix, until that fails. */
MUST_USE enum status objects_visit(const struct errand *errand, struct object_key prefix,
                                   enum status (*visit)(void *context, struct slice key),
                                   void *context);
MUST_USE enum status objects_exist(const struct errand *errand, struct object_key prefix,
                                   bool *exist);
MUST_USE enum status objects_delete(const struct errand *errand, struct object_key prefix);

static inline struct deletion errand_deletion(const struct errand *errand)
{
    return (struct deletion){errand->fiber, errand->bucket, errand->error};
}

/* Each reads a part of a key, and fails the reader where that has another form. */
void key_expect(struct reader *key, const char *text);
uint64_t key_read_hex(struct reader *key, size_t digit_count);
struct uuid key_read_uuid(struct reader *key);

/* Whether the duration has passed since a time that a bucket gave, which may be any number. */
static inline bool has_lasted(int64_t since_ms, int64_t duration_ms, int64_t now_ms)
{
    return since_ms <= now_ms - duration_ms;
}
