/* A link's configuration on its way in and out: its secrets, and what only the server sets. */
#include "src/admin/shadow_status.h"
#include "src/base/base64.h"
#include "src/config/text.h"
#include "src/security/scram_keys.h"

#define LOGINS "clientOptions.authenticationConfiguration."
#define REGISTRY_API "schemaRegistrySyncOptions.shadowSchemaRegistryApi"
#define CLIENT_PEM "clientOptions.tlsSettings.tlsPemSettings"

static const char *const logins[] = {LOGINS "scramConfiguration", LOGINS "plainConfiguration",
                                     REGISTRY_API ".authOptions.basic"};

static json_t *follow(const json_t *value, const char *path)
{
    for (struct slice rest = slice_from_string(path); !slice_is_null(rest);) {
        const struct slice name = text_split(&rest, '.');
        value = json_object_getn(value, (const char *)name.data, name.size);
    }
    return (json_t *)value;
}

json_t *configuration_stored(const struct shadow_link *link)
{
    return json_parse(link->settings, 0, &(struct error){0}) ?: json_object();
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as the messages are
static void drop_effective(json_t *object)
{
    for (void *entry = json_object_iter(object), *next; entry != NULL; entry = next) {
        next = json_object_iter_next(object, entry);
        struct slice name = slice_from_string(json_object_iter_key(entry));
        if (text_remove_prefix(&name, "effective"))
            json_object_del(object, json_object_iter_key(entry));
        else
            drop_effective(json_object_iter_value(entry));
    }
}

/* A secret is never shown, so what was read and is sent back lacks it. It is kept only for the same
 * `owner`. */
static bool keep_secret(json_t *given, const json_t *old, const char *secret, const char *owner)
{
    if (json_string_length(json_object_get(given, secret)) > 0 ||
        !json_equal(json_object_get(given, owner), json_object_get(old, owner)) ||
        json_object_get(old, secret) == NULL)
        return false;
    json_object_set(given, secret, json_object_get(old, secret));
    return true;
}

void configuration_complete(json_t *given, const json_t *old, int64_t now_ms)
{
    drop_effective(given);
    json_object_del(follow(given, "clientOptions"), "clientId");
    for (size_t number = 0; number < ARRAY_COUNT(logins); number++) {
        json_t *login = follow(given, logins[number]);
        const json_t *before = follow(old, logins[number]);
        keep_secret(login, before, "password", "username");
        const bool is_same =
            json_equal(json_object_get(login, "password"), json_object_get(before, "password"));
        json_object_del(login, "passwordSet");
        json_object_set_new(login, "passwordSetAt",
                            is_same ? json_incref(json_object_get(before, "passwordSetAt"))
                                    : json_integer(now_ms));
    }
    keep_secret(follow(given, CLIENT_PEM), follow(old, CLIENT_PEM), "key", "cert");
    json_object_del(follow(given, CLIENT_PEM), "keyFingerprint");
}

static void hide_secrets(json_t *stored)
{
    for (size_t number = 0; number < ARRAY_COUNT(logins); number++) {
        json_t *login = follow(stored, logins[number]);
        json_object_set_new(login, "passwordSet",
                            json_boolean(json_object_del(login, "password") == 0));
    }
    json_t *pem = follow(stored, CLIENT_PEM);
    const struct slice key = json_slice_at(pem, "key");
    if (key.size > 0) {
        AUTO(writer_free) struct writer text = {0};
        struct scram_key hash;
        scram_hash(SCRAM_SHA_256, key, &hash);
        base64_write(&text, scram_key_slice(&hash));
        json_object_set_new(pem, "keyFingerprint", json_text(writer_slice(&text)));
    }
    json_object_del(pem, "key");
}

void configuration_show(json_t *stored, const struct link_settings *settings)
{
    const struct chore_settings *chores = settings->chores;
    const struct {
        const char *path;
        const char *name;
        int64_t value;
    } effective[] = {
        {"clientOptions", "effectiveMetadataMaxAgeMs", settings->metadata_max_age_ms},
        {"clientOptions", "effectiveConnectionTimeoutMs",
         settings->remote.connect_timeout / MILLISECOND},
        {"clientOptions", "effectiveRetryBackoffMs", settings->retry_backoff_ms},
        {"clientOptions", "effectiveFetchWaitMaxMs", settings->fetch_wait_ms},
        {"clientOptions", "effectiveFetchMinBytes", settings->fetch_min_bytes},
        {"clientOptions", "effectiveFetchMaxBytes", settings->fetch_max_bytes},
        {"clientOptions", "effectiveFetchPartitionMaxBytes", settings->fetch_partition_max_bytes},
        {"topicMetadataSyncOptions", "effectiveInterval", chores[CHORE_TOPICS].interval_ms},
        {"consumerOffsetSyncOptions", "effectiveInterval", chores[CHORE_OFFSETS].interval_ms},
        {"securitySyncOptions", "effectiveInterval", chores[CHORE_SECURITY].interval_ms},
        {"roleSyncOptions", "effectiveInterval", chores[CHORE_ROLES].interval_ms},
        {REGISTRY_API, "effectiveTailInterval", chores[CHORE_SCHEMAS].interval_ms},
        {REGISTRY_API, "effectiveFullSyncInterval", settings->import.full_interval_ms},
        {REGISTRY_API, "effectiveMaxSourceRequestsPerSecond", settings->import.requests_per_second},
    };
    hide_secrets(stored);
    for (size_t number = 0; number < ARRAY_COUNT(effective); number++)
        json_object_set_new(follow(stored, effective[number].path), effective[number].name,
                            json_integer(effective[number].value));
    json_object_set_new(follow(stored, "clientOptions"), "clientId",
                        json_text(settings->remote.client_id));
}
