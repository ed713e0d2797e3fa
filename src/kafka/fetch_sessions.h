/* Fetch sessions, which let a consumer name only the partitions that changed. They belong to the
 * shard of the connection; a client that lands on another one starts a new session. */
#pragma once

#include "src/base/map.h"
#include "src/kafka/data.h"

/* A partition of a fetch, within a session or not. */
struct fetch_wish {
    struct topic_reference topic;
    int32_t index;
    int32_t leader_epoch;
    int64_t offset;
    int32_t max_size;
    int32_t last_epoch; /* of the batch before `offset`, or -1 */
};

struct session_entry {
    struct link link;
    struct fetch_wish wish;
    /* What the client was last told. */
    int64_t stable_offset;
    int64_t high_watermark;
    int64_t start_offset;
    size_t key_size;
    uint8_t key[]; /* the index, then the topic's name or id */
};

struct fetch_session {
    struct link link;
    int32_t id;
    int32_t next_epoch;
    uint64_t use; /* changes whenever its entries may have */
    bool uses_ids;
    int64_t last_used;
    struct list entries; /* the least recently served first */
    struct map entries_by_key;
};

struct fetch_sessions {
    struct shard *shard;
    struct list by_last_use;
    struct map by_id;
    size_t size;
    uint64_t uses;
};

void fetch_sessions_init(struct fetch_sessions *sessions, struct shard *shard);
void fetch_sessions_free(struct fetch_sessions *sessions);

struct fetch_session *fetch_sessions_find(const struct fetch_sessions *sessions, int32_t id);
/* Gives NULL when sessions that were used within `idle_time` leave no room for `entry_count`. */
struct fetch_session *fetch_session_open(struct fetch_sessions *sessions, size_t entry_count,
                                         int64_t idle_time);
/* Accepts NULL. */
void fetch_session_close(struct fetch_sessions *sessions, struct fetch_session *session);
/* Moves it on to its next epoch. */
void fetch_session_use(struct fetch_sessions *sessions, struct fetch_session *session);

/* Copies the wish. False when the sessions' memory is spent, or no topic can have that name. */
MUST_USE bool fetch_session_put(struct fetch_sessions *sessions, struct fetch_session *session,
                                struct fetch_wish wish);
void fetch_session_forget(struct fetch_sessions *sessions, struct fetch_session *session,
                          struct topic_reference topic, int32_t index);
