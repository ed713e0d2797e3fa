#include "src/kafka/internal.h"
#include "src/shares/shares.h"

enum {
    SESSIONS_SHARE = 64, /* one part in so many of the shard's memory */
    SESSION_OVERHEAD = sizeof(struct share_session) + 128,
};

static void write_key(struct writer *key, struct slice group, struct slice member)
{
    write_sized(key, member);
    write_bytes(key, group);
}

static bool try_charge(struct server *server, struct share_session *session, size_t partition_room)
{
    const size_t size =
        SESSION_OVERHEAD + session->key.size + partition_room * sizeof(struct topic_partition);
    const size_t total = server->share_sessions.size - session->charged_size + size;
    if (total > shard_memory_budget(server->shard) / SESSIONS_SHARE)
        return false;
    server->share_sessions.size = total;
    session->charged_size = size;
    return true;
}

static void destroy(struct server *server, struct share_session *session)
{
    server->share_sessions.size -= session->charged_size;
    map_remove(&server->share_sessions.by_key, session->key);
    link_remove(&session->link);
    partition_set_free(&session->partitions);
    slice_free(&session->key);
    memory_free(session);
}

struct share_session *share_session_find(const struct request *request, struct slice group,
                                         struct slice member)
{
    AUTO(writer_free) struct writer key = {0};
    write_key(&key, group, member);
    return map_get(&request->connection->server->share_sessions.by_key, writer_slice(&key));
}

static struct share_session *create(const struct request *request, struct slice group,
                                    struct slice member)
{
    struct server *server = request->connection->server;
    if ((int64_t)server->share_sessions.by_key.count >=
        config_integer(request->image->config, PROPERTY_GROUP_SHARE_MAX_SHARE_SESSIONS))
        return NULL;
    AUTO(writer_free) struct writer key = {0};
    write_key(&key, group, member);
    struct share_session *session = NEW(struct share_session);
    session->key = slice_clone(writer_slice(&key));
    session->group = slice_make(session->key.data + key.size - group.size, group.size);
    session->holder = shares_new_holder(request->services->shares);
    map_insert(&server->share_sessions.by_key, session->key, session);
    if (try_charge(server, session, 0))
        return session;
    destroy(server, session);
    return NULL;
}

struct share_session *share_session_open(const struct request *request, struct slice group,
                                         struct slice member)
{
    struct share_session *session =
        share_session_find(request, group, member) ?: create(request, group, member);
    if (session == NULL)
        return NULL;
    session->partitions.count = 0;
    session->next_epoch = 0;
    list_move_to_end(&request->connection->share_sessions, &session->link);
    return session;
}

bool share_session_update(const struct request *request, struct share_session *session,
                          const struct partition_set *added, const struct partition_set *forgotten)
{
    AUTO(partition_set_free)
    struct partition_set all = partition_set_sum(&session->partitions, added);
    partition_set_drop_repeats(&all);
    struct partition_set kept = partition_set_without(&all, forgotten);
    if (!try_charge(request->connection->server, session, kept.capacity)) {
        partition_set_free(&kept);
        return false;
    }
    partition_set_replace(&session->partitions, kept);
    return true;
}

void share_session_free(const struct request *request, struct share_session *session)
{
    destroy(request->connection->server, session);
}

void share_sessions_end(struct connection *connection)
{
    struct server *server = connection->server;
    LIST_FOR_EACH (session, &connection->share_sessions, struct share_session, link) {
        /* The locks of a broker that stops go with its leaderships, and count for nothing. */
        if (!server->stopping)
            shares_release(server->services->shares, session->group, session->holder);
        destroy(server, session);
    }
}
