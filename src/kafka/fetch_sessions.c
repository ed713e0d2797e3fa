#include "src/kafka/fetch_sessions.h"

enum {
    /* With their share of a map, and a name of usual length. */
    ENTRY_COST = sizeof(struct session_entry) + 128,
    SESSION_COST = sizeof(struct fetch_session) + 128,
};

struct key {
    size_t size;
    uint8_t bytes[sizeof(int32_t) + TOPIC_NAME_MAX];
};

static size_t size_limit(const struct fetch_sessions *sessions)
{
    return shard_memory_budget(sessions->shard) / 32;
}

static bool make_key(struct key *key, struct topic_reference topic, int32_t index)
{
    const struct slice name = slice_is_null(topic.name) ? SLICE_OF(topic.id) : topic.name;
    if (name.size > TOPIC_NAME_MAX)
        return false;
    store_le32(key->bytes, (uint32_t)index);
    memcpy(key->bytes + sizeof index, name.data, name.size);
    key->size = sizeof index + name.size;
    return true;
}

void fetch_sessions_init(struct fetch_sessions *sessions, struct shard *shard)
{
    *sessions = (struct fetch_sessions){.shard = shard};
}

void fetch_sessions_free(struct fetch_sessions *sessions)
{
    LIST_FOR_EACH (session, &sessions->by_last_use, struct fetch_session, link)
        fetch_session_close(sessions, session);
    map_free(&sessions->by_id);
}

struct fetch_session *fetch_sessions_find(const struct fetch_sessions *sessions, int32_t id)
{
    return map_get(&sessions->by_id, SLICE_OF(id));
}

struct fetch_session *fetch_session_open(struct fetch_sessions *sessions, size_t entry_count,
                                         int64_t idle_time)
{
    LIST_FOR_EACH (oldest, &sessions->by_last_use, struct fetch_session, link) {
        if (sessions->shard->now - oldest->last_used < idle_time)
            break;
        fetch_session_close(sessions, oldest);
    }
    if (sessions->size + SESSION_COST + entry_count * ENTRY_COST > size_limit(sessions))
        return NULL;
    struct fetch_session *session = NEW(struct fetch_session);
    do
        session->id = (int32_t)random_between(&sessions->shard->random, 1, INT32_MAX);
    while (fetch_sessions_find(sessions, session->id) != NULL);
    session->entries_by_key.seed = shard_random(sessions->shard);
    map_insert(&sessions->by_id, SLICE_OF(session->id), session);
    sessions->size += SESSION_COST;
    fetch_session_use(sessions, session);
    return session;
}

static void remove_entry(struct fetch_sessions *sessions, struct fetch_session *session,
                         struct session_entry *entry)
{
    map_remove(&session->entries_by_key, slice_make(entry->key, entry->key_size));
    link_remove(&entry->link);
    memory_free(entry);
    sessions->size -= ENTRY_COST;
}

void fetch_session_close(struct fetch_sessions *sessions, struct fetch_session *session)
{
    if (session == NULL)
        return;
    LIST_FOR_EACH (entry, &session->entries, struct session_entry, link)
        remove_entry(sessions, session, entry);
    map_free(&session->entries_by_key);
    map_remove(&sessions->by_id, SLICE_OF(session->id));
    link_remove(&session->link);
    memory_free(session);
    sessions->size -= SESSION_COST;
}

void fetch_session_use(struct fetch_sessions *sessions, struct fetch_session *session)
{
    session->next_epoch = session->next_epoch == INT32_MAX ? 1 : session->next_epoch + 1;
    session->use = ++sessions->uses;
    session->last_used = sessions->shard->now;
    list_move_to_end(&sessions->by_last_use, &session->link);
}

bool fetch_session_put(struct fetch_sessions *sessions, struct fetch_session *session,
                       struct fetch_wish wish)
{
    struct key key;
    if (!make_key(&key, wish.topic, wish.index))
        return false;
    struct session_entry *entry =
        map_get(&session->entries_by_key, slice_make(key.bytes, key.size));
    if (entry == NULL) {
        if (sessions->size + ENTRY_COST > size_limit(sessions))
            return false;
        sessions->size += ENTRY_COST;
        entry = memory_allocate(sizeof *entry + key.size);
        *entry =
            (struct session_entry){.high_watermark = -1, .start_offset = -1, .key_size = key.size};
        memcpy(entry->key, key.bytes, key.size);
        map_insert(&session->entries_by_key, slice_make(entry->key, key.size), entry);
        list_push(&session->entries, &entry->link);
    }
    entry->wish = wish;
    if (!slice_is_null(wish.topic.name))
        entry->wish.topic.name.data = entry->key + sizeof wish.index;
    return true;
}

void fetch_session_forget(struct fetch_sessions *sessions, struct fetch_session *session,
                          struct topic_reference topic, int32_t index)
{
    struct key key;
    if (!make_key(&key, topic, index))
        return;
    struct session_entry *entry =
        map_get(&session->entries_by_key, slice_make(key.bytes, key.size));
    if (entry != NULL)
        remove_entry(sessions, session, entry);
}
