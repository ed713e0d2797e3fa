/* Who has signed in to this node's console. Shard 0 owns them, in memory alone.
 *
 * A request needs both of a session's secrets. No script can read the cookie, and the token never
 * leaves the page's origin, where a cookie reaches every port of its host. */
#pragma once

#include "src/cluster/cluster.h"
#include "src/security/identity.h"

/* 256 bits, in base64 for URLs. */
struct secret_text {
    char text[44];
};

struct session {
    struct secret_text cookie;
    struct secret_text token;
    struct identity identity;
    int64_t end;
    uint8_t credentials[32]; /* a hash of its user's, as they were */
    struct link link;
};

/* Zeroed memory has none. */
struct sessions {
    struct list all; /* the oldest first */
};

struct secret_text secret_text_draw(struct shard *shard);

/* `image` is the one that the login was checked against. It may close older sessions, as the next
 * function may, so use either's result before any wait. */
const struct session *sessions_open(struct sessions *sessions, const struct image *image,
                                    struct shard *shard, const struct identity *identity);
/* NULL when it is unknown, its time is over, or its login would no longer succeed. */
struct session *sessions_find(struct sessions *sessions, const struct image *image,
                              const struct shard *shard, struct slice cookie, struct slice token);
void session_close(struct session *session);
void sessions_free(struct sessions *sessions);
