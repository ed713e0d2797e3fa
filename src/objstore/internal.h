/* What the files of this package share. */
#pragma once

#include "src/objstore/connection.h"
#include "src/objstore/objstore.h"
#include "src/objstore/signing.h"

enum finding {
    FINDING_NONE,
    FINDING_PRESENT,
    FINDING_ABSENT,
};

/* What tries have shown of the store. */
struct findings {
    enum finding conditions;
    enum finding checksums;
    enum finding bulk_deletes;
    enum finding folders;
    int64_t clock_lead_ms; /* of the store's clock over ours */
    bool has_seen_directory;
    int64_t next_sweep;
};

/* All times are monotonic. */
struct credentials_cache {
    struct credentials held;
    int64_t fetched_at;
    int64_t expiry;
    int64_t next_fetch;
    bool is_fetching;
    struct condition fetched;
    enum status failure_status;
    struct error failure; /* of the last fetch */
};

/* Bounds the requests in flight. They start in the order they came. */
struct gate {
    size_t inside;
    struct list waiters;
};

struct trouble {
    struct slice location; /* owned; null for the cluster's own bucket */
    struct error cause;
};

struct objstore {
    struct shard *shard;
    const char *data_directory;
    bool expects_directory;
    struct connection_settings settings;
    uint64_t generation; /* rises when those change */
    size_t request_limit;
    struct findings findings;
    struct credentials_cache credentials;
    /* Apart, so that another's dead bucket cannot hold up our own. */
    struct gate own_gate;
    struct gate foreign_gate;
    VECTOR(struct trouble) troubles;
    struct objstore_counts counts;
};

/* One call of objstore.h. */
struct bucket_call {
    struct fiber *fiber;
    struct objstore *store;
    const char *location;
    const struct connection_settings *settings;
    uint64_t generation;
    struct error error;
};

/* Each gives the statuses of its function in objstore.h. */
struct store_methods {
    enum status (*put)(struct bucket_call *call, const char *key, const struct chain *body);
    /* STATUS_EXISTS whatever the key holds. */
    enum status (*create)(struct bucket_call *call, const char *key, const struct chain *body);
    enum status (*read)(struct bucket_call *call, const char *key, uint64_t position, size_t size,
                        uint8_t *target);
    enum status (*load)(struct bucket_call *call, const char *key, size_t max_size,
                        struct writer *contents);
    /* Replaces the page, with up to `page_size` objects. */
    enum status (*list)(struct bucket_call *call, struct listing *listing, size_t page_size);
    /* Up to DELETE_KEYS_MAX. It may reorder `keys`. */
    enum status (*delete)(struct bucket_call *call, const char **keys, size_t count);
};

enum {
    DELETE_KEYS_MAX = 1000
};

extern const struct store_methods s3_methods;
extern const struct store_methods azure_methods;
extern const struct store_methods directory_methods;

/* directory.c: whether the path of such a key is short enough. */
bool directory_has_room(const struct connection_settings *settings, size_t key_size);

/* s3.c: sets `are_honoured` unless the store is seen to lack conditional writes. */
MUST_USE enum status s3_try_conditions(struct bucket_call *call, const char *key,
                                       bool *are_honoured);

enum try_kind {
    TRY_PUT,
    TRY_GET,
    TRY_LIST,
    TRY_DELETE,
};

/* objstore.c */
/* Counts a try, and notes or clears the bucket's trouble. STATUS_IO and STATUS_WOULD_WAIT are
 * failures, with their cause in the call. */
void call_note_try(struct bucket_call *call, enum try_kind kind, enum status status, size_t bytes);
void call_note_trouble(struct bucket_call *call);
bool keys_share_folder(const char *a, const char *b);
/* NULL when it is unset or empty. */
const char *environment_value(const struct shard *shard, const char *name);

/* credentials.c */
/* Leaves usable ones in the store's cache, until the next wait. STATUS_WOULD_WAIT when a later try
 * may find some. */
MUST_USE enum status credentials_ensure(struct bucket_call *call);
void credentials_reset(struct credentials_cache *cache);

/* checksums.c: in Base64. A large body is read on a worker thread. */
const char *body_crc32c(struct fiber *fiber, const struct chain *body, struct arena *arena);
const char *body_md5(struct fiber *fiber, const struct chain *body, struct arena *arena);
