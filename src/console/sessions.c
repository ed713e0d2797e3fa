#include "src/console/sessions.h"

#include "src/base/base64.h"
#include "src/security/scram_keys.h"
#include "src/security/secret.h"

enum {
    SESSIONS_MAX = 1024,
    /* So that one user cannot push all others out. */
    SESSIONS_PER_USER_MAX = 16,
};

struct secret_text secret_text_draw(struct shard *shard)
{
    uint8_t bytes[32];
    shard->io->methods->entropy(shard->io, bytes, sizeof bytes);
    AUTO(secret_free) struct writer encoded = {0};
    base64url_write(&encoded, SLICE_OF(bytes));
    struct secret_text secret = {0};
    memcpy(secret.text, encoded.data, sizeof secret.text - 1);
    return secret;
}

/* Of what the login rested on: the user's passwords, or the provider and what makes a user of its
 * token. */
static struct scram_key hash_credentials(const struct image *image, const struct identity *identity)
{
    static const enum property_id rules[] = {
        PROPERTY_OIDC_DISCOVERY_URL, PROPERTY_OIDC_TOKEN_AUDIENCE, PROPERTY_OIDC_PRINCIPAL_MAPPING,
        PROPERTY_OIDC_GROUP_CLAIM_PATH};
    const bool has_token = identity->method == LOGIN_BEARER;
    AUTO(secret_free) struct writer basis = {0};
    write_u8(&basis, (config_integer(image->config, PROPERTY_HTTP_AUTHENTICATION) &
                      (has_token ? HTTP_CHOICE_OIDC : HTTP_CHOICE_BASIC)) != 0);
    for (size_t number = 0; has_token && number < ARRAY_COUNT(rules); number++)
        write_sized(&basis, slice_from_string(config_string(image->config, rules[number])));
    const struct access_entries held =
        access_find(image->access, ACCESS_CREDENTIAL, identity->name);
    for (size_t number = 0; !has_token && number < held.count; number++)
        write_sized(&basis, held.items[number]->credential.stored_key);
    struct scram_key hash;
    scram_hash(SCRAM_SHA_256, writer_slice(&basis), &hash);
    return hash;
}

void session_close(struct session *session)
{
    link_remove(&session->link);
    identity_free(&session->identity);
    WIPE(*session);
    memory_free(session);
}

void sessions_free(struct sessions *sessions)
{
    LIST_FOR_EACH (session, &sessions->all, struct session, link)
        session_close(session);
}

static void make_room(struct sessions *sessions, const struct shard *shard, struct slice user)
{
    struct session *oldest = NULL;
    size_t count = 0;
    LIST_FOR_EACH (session, &sessions->all, struct session, link) {
        if (session->end <= shard->now)
            session_close(session);
        else if (slice_equal(session->identity.name, user) && count++ == 0)
            oldest = session;
    }
    if (count >= SESSIONS_PER_USER_MAX)
        session_close(oldest);
    else if (sessions->all.count >= SESSIONS_MAX)
        session_close(LIST_FIRST(&sessions->all, struct session, link));
}

const struct session *sessions_open(struct sessions *sessions, const struct image *image,
                                    struct shard *shard, const struct identity *identity)
{
    int64_t life_ms = config_integer(image->config, PROPERTY_WEIR_CONSOLE_SESSION_MS);
    if (identity->expires_ms > 0)
        life_ms = CLAMP(identity->expires_ms - shard_wall_time_ms(shard), 0, life_ms);
    make_room(sessions, shard, identity->name);
    struct session *session = NEW(struct session);
    session->cookie = secret_text_draw(shard);
    session->token = secret_text_draw(shard);
    session->identity = identity_clone(identity);
    session->end = shard->now + life_ms * MILLISECOND;
    const struct scram_key hash = hash_credentials(image, identity);
    memcpy(session->credentials, hash.bytes, sizeof session->credentials);
    list_push(&sessions->all, &session->link);
    return session;
}

struct session *sessions_find(struct sessions *sessions, const struct image *image,
                              const struct shard *shard, struct slice cookie, struct slice token)
{
    if (!config_boolean(image->config, PROPERTY_WEIR_CONSOLE_ENABLED))
        return NULL;
    LIST_FOR_EACH (session, &sessions->all, struct session, link) {
        if (!secret_equal(cookie, slice_from_string(session->cookie.text)) ||
            !secret_equal(token, slice_from_string(session->token.text)))
            continue;
        const struct scram_key hash = hash_credentials(image, &session->identity);
        if (shard->now < session->end &&
            secret_equal(scram_key_slice(&hash), SLICE_OF(session->credentials)))
            return session;
        session_close(session);
    }
    return NULL;
}
