/* A shard's share sessions. One belongs to a member of a group, remembers the partitions that it
 * fetches from, and holds its locks. It ends with the connection that last opened it. */
#pragma once

#include "src/groups/partition_set.h"
#include "src/kafka/request.h"

struct share_session {
    struct slice key;
    struct slice group; /* within the key */
    uint32_t holder;
    int32_t next_epoch;
    size_t turn; /* counts the fetches for records, each of which begins at another partition */
    struct partition_set partitions;
    size_t charged_size;
    struct link link; /* in its connection's */
};

struct share_sessions {
    struct map by_key;
    size_t size;
};

/* Each of these is about the sessions of the request's shard. */
/* NULL when the member has none. */
struct share_session *share_session_find(const struct request *request, struct slice group,
                                         struct slice member);
/* One that the member has keeps its locks, and loses its partitions. NULL when there is no room. */
struct share_session *share_session_open(const struct request *request, struct slice group,
                                         struct slice member);
/* Both sets are in order. False, and nothing changes, when there is no room. */
MUST_USE bool share_session_update(const struct request *request, struct share_session *session,
                                   const struct partition_set *added,
                                   const struct partition_set *forgotten);
/* Its locks are the caller's to release. */
void share_session_free(const struct request *request, struct share_session *session);
/* For a connection that has no request left. It releases their locks. */
void share_sessions_end(struct connection *connection);
