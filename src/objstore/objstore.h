/* Buckets: S3 and what is compatible with it, Azure Blob, and a plain directory.
 *
 * Each shard has one `struct objstore`, used on that shard alone. A call tries again, with
 * back-off, for a bounded time, and ends soon once its fiber is cancelled. Statuses of every call:
 *   STATUS_IO         the store cannot be reached, or refuses. A write may still land, even late.
 *   STATUS_CANCELLED  the same holds for a write
 *
 * A key is UTF-8 without control characters, with slashes between its parts. No part is empty, .
 * or .., and no key is the folder of another. */
#pragma once

#include "src/base/buffer.h"
#include "src/config/config.h"
#include "src/reactor/fiber.h"

enum {
    OBJECT_KEY_SIZE = 640
};

struct object_key {
    char text[OBJECT_KEY_SIZE];
};

PRINTF_LIKE(1) struct object_key object_key_format(const char *format, ...);

bool object_key_is_valid(struct slice key);

struct objstore;

struct objstore *objstore_create(struct shard *shard);
/* No call is in progress. */
void objstore_destroy(struct objstore *store);
/* Copies what it needs of the cluster's properties. It costs little when those have not changed. */
void objstore_configure(struct objstore *store, const struct config *config);
/* Where this node notes that it has seen a directory as its bucket, so that it never takes a path
 * that is not mounted for a new one. `path` outlives the store. */
void objstore_set_data_directory(struct objstore *store, const char *path);
/* Once the cluster is known to have its directory, a missing one is an outage and is not made. */
void objstore_expect_directory(struct objstore *store, bool is_expected);
/* Whether the properties name a bucket that could work, as far as can be told without asking it. */
MUST_USE enum status objstore_check_config(const struct config *config, struct error *error);
/* Of the cluster's own bucket: what changes when the properties name another. */
void objstore_describe_bucket(const struct config *config, struct writer *text);

/* Appends the URI by which query engines know the cluster's own bucket, with a final slash. */
void objstore_write_uri(const struct objstore *store, struct writer *uri);
/* Takes such a URI of an object apart. `bucket_name` is null for the cluster's own bucket, and both
 * borrow from `uri`. STATUS_UNSUPPORTED where the cluster's connection does not lead there. */
MUST_USE enum status objstore_locate(const struct objstore *store, struct slice uri,
                                     struct slice *bucket_name, struct slice *key,
                                     struct error *error);

/* Every try counts. */
struct objstore_counts {
    uint64_t puts;
    uint64_t gets;
    uint64_t lists;
    uint64_t deletes;
    uint64_t uploaded_bytes;
    uint64_t downloaded_bytes;
    uint64_t upload_errors;
    uint64_t download_errors;
};

struct objstore_counts objstore_counts(const struct objstore *store);

struct bucket {
    struct objstore *store;
    /* NULL for the cluster's own. Else NAME[?region=R&endpoint=E], with the cluster's credentials;
     * it lasts until the call returns. */
    const char *location;
};

/* Why the last try at this bucket failed, while no later one has succeeded; else NULL. It lasts
 * until the next wait. */
const char *bucket_trouble(struct bucket bucket);

/* An object appears whole or not at all, and is durable once this gives STATUS_OK. */
MUST_USE enum status bucket_put(struct fiber *fiber, struct bucket bucket, const char *key,
                                const struct chain *body, struct error *error);
/* The same, but STATUS_EXISTS when the key holds other bytes. */
MUST_USE enum status bucket_create(struct fiber *fiber, struct bucket bucket, const char *key,
                                   const struct chain *body, struct error *error);
/* STATUS_UNSUPPORTED where two calls of bucket_create for one key could both succeed. To find out,
 * it may leave a small object at `trial_key`, which nobody deletes. */
MUST_USE enum status bucket_expect_conditions(struct fiber *fiber, struct bucket bucket,
                                              const char *trial_key, struct error *error);

/* These two give STATUS_NOT_FOUND for a missing object, but never for a missing bucket. */
/* Fills exactly `size` bytes, which is above 0. STATUS_CORRUPT when the object is too short. */
MUST_USE enum status bucket_read(struct fiber *fiber, struct bucket bucket, const char *key,
                                 uint64_t position, size_t size, uint8_t *target,
                                 struct error *error);
/* Replaces `contents` with the whole object, or gives STATUS_TOO_LARGE. */
MUST_USE enum status bucket_load(struct fiber *fiber, struct bucket bucket, const char *key,
                                 size_t max_size, struct writer *contents, struct error *error);

struct listed_object {
    struct slice key; /* whole, and followed by a zero byte */
    uint64_t size;
};

/* Goes through the objects under a prefix, in the order of their keys' bytes. Across folders that
 * order may differ between stores. Set the first three fields, and zero the rest. */
struct listing {
    struct bucket bucket;
    struct object_key prefix; /* a folder with its slash, and perhaps the start of a name */
    size_t page_size;         /* the most to ask for at a time; 0 for 1,000 */

    VECTOR(struct listed_object) page;
    size_t next;
    struct writer token;
    bool is_on_last_page;
};

void listing_free(struct listing *listing);
/* STATUS_NOT_FOUND after the last. The object lasts until the next call. Objects may be deleted
 * meanwhile. */
MUST_USE enum status listing_next(struct fiber *fiber, struct listing *listing,
                                  struct listed_object *object, struct error *error);

/* Any number of keys, each followed by a zero byte. One that is missing counts as deleted. */
MUST_USE enum status bucket_delete(struct fiber *fiber, struct bucket bucket, struct slice keys,
                                   struct error *error);

/* Deletes keys in batches as they come. Set the first three fields, and zero the rest. */
struct deletion {
    struct fiber *fiber;
    struct bucket bucket;
    struct error *error;
    struct writer keys;
    size_t count;
};

void deletion_free(struct deletion *deletion);
MUST_USE enum status deletion_add(struct deletion *deletion, struct slice key);
/* More may be added afterwards. */
MUST_USE enum status deletion_finish(struct deletion *deletion);
