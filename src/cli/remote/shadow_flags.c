#include "src/cli/remote/shadow_flags.h"

#include "src/cli/remote/shadow_file.h"

#define TOPICS "topicMetadataSyncOptions"
#define OFFSETS "consumerOffsetSyncOptions"
#define SECURITY "securitySyncOptions"
#define ROLES "roleSyncOptions"
#define SCHEMAS "schemaRegistrySyncOptions"
#define SCHEMAS_BY_TOPIC "shadowSchemaRegistryTopic"
#define SCHEMAS_BY_API "shadowSchemaRegistryApi"
#define INCLUDE "FILTER_TYPE_INCLUDE"
#define EXCLUDE "FILTER_TYPE_EXCLUDE"

enum {
    PEM_SIZE_MAX = 256 << 10
};

enum part {
    PART_GROUPS,
    PART_ACLS,
    PART_USERS,
    PART_ROLES,
    PART_SCHEMAS,
    PART_COUNT,
};

json_t *shadow_block(json_t *configurations, const char *path)
{
    json_t *block = configurations;
    for (struct slice rest = slice_from_string(path); !slice_is_null(rest);) {
        const struct slice name = text_split(&rest, '.');
        if (json_object_getn(block, (const char *)name.data, name.size) == NULL)
            json_object_setn_new(block, (const char *)name.data, name.size, json_object());
        block = json_object_getn(block, (const char *)name.data, name.size);
    }
    return block;
}

/* Takes the value. NULL removes the member. */
static void put(json_t *configurations, const char *path, const char *name, json_t *value)
{
    json_t *block = shadow_block(configurations, path);
    if (value != NULL)
        json_object_set_new(block, name, value);
    else
        json_object_del(block, name);
}

static json_t *given_text(const struct invocation *invocation, const char *flag)
{
    return exact_text(invocation, flag_text(invocation, flag), flag);
}

static json_t *name_filter(struct slice pattern, const char *type)
{
    const bool is_prefix = pattern.size > 1 && pattern.data[pattern.size - 1] == '*';
    return json_pack("{ss ss so}", "patternType",
                     is_prefix ? "PATTERN_TYPE_PREFIX" : "PATTERN_TYPE_LITERAL", "filterType", type,
                     "name", json_text(slice_make(pattern.data, pattern.size - is_prefix)));
}

static json_t *every_name(void)
{
    return json_pack("[o]", name_filter(SLICE_LITERAL("*"), INCLUDE));
}

/* A filter for any type passes over the registry's. */
static json_t *every_acl(void)
{
    return json_pack("[{} {s{ss}}]", "resourceFilter", "resourceType", "ACL_RESOURCE_SR_ANY");
}

static void choose_part(json_t *configurations, enum part part, bool is_copied)
{
    if (part == PART_GROUPS)
        put(configurations, OFFSETS, "groupFilters", is_copied ? every_name() : NULL);
    if (part == PART_ACLS)
        put(configurations, SECURITY, "aclFilters", is_copied ? every_acl() : NULL);
    if (part == PART_USERS)
        put(configurations, SECURITY, "copyUsers", json_boolean(is_copied));
    if (part == PART_ROLES)
        put(configurations, ROLES, "roleNameFilters", is_copied ? every_name() : NULL);
    if (part == PART_SCHEMAS)
        json_object_set_new(configurations, SCHEMAS,
                            is_copied ? json_pack("{s{}}", SCHEMAS_BY_TOPIC) : json_object());
}

static json_t *usual_configurations(void)
{
    json_t *configurations =
        json_pack("{s{ss so s[s]} s{ss} s{ss} s{ss}}", TOPICS, "interval", "5s",
                  "autoCreateShadowTopicFilters", every_name(), "syncedShadowTopicProperties", "*",
                  OFFSETS, "interval", "1s", SECURITY, "interval", "10s", ROLES, "interval", "10s");
    for (enum part part = 0; part < PART_COUNT; part++)
        choose_part(configurations, part, true);
    return configurations;
}

static void apply_parts(struct invocation *invocation, json_t *configurations, const char *flag,
                        bool is_copied)
{
    static const char *const names[] = {"groups", "acls", "users", "roles", "schemas", NULL};
    const struct slices given = flag_texts(invocation, flag, ',');
    VECTOR_FOR_EACH (name, &given) {
        const int part = text_find_any_case(*name, names);
        if (part < 0)
            refuse_usage(invocation, "--%s takes groups, acls, users, roles and schemas", flag);
        choose_part(configurations, (enum part)part, is_copied);
    }
}

/* The filters of a type that the flag gives take the place of those that were there. An empty name
 * gives none. */
static void replace_filters(struct invocation *invocation, json_t *block, const char *member,
                            const char *flag, const char *type)
{
    const struct slices patterns = flag_texts(invocation, flag, ',');
    if (patterns.count == 0)
        return;
    const json_t *old = json_object_get(block, member);
    json_t *filters = json_array();
    for (size_t number = 0; number < json_array_size(old); number++) {
        json_t *filter = json_array_get(old, number);
        if (!slice_equal_string(json_slice_at(filter, "filterType"), type))
            json_array_append(filters, filter);
    }
    VECTOR_FOR_EACH (pattern, &patterns) {
        if (pattern->size > 1 && memchr(pattern->data, '*', pattern->size - 1) != NULL)
            refuse_usage(invocation, "--%s takes a * only at the end of a name", flag);
        if (pattern->size > 0)
            json_array_append_new(filters, name_filter(*pattern, type));
    }
    json_object_set_new(block, member, filters);
}

static void apply_filters(struct invocation *invocation, json_t *block, const char *member,
                          const char *flag, const char *excluding_flag)
{
    replace_filters(invocation, block, member, flag, INCLUDE);
    replace_filters(invocation, block, member, excluding_flag, EXCLUDE);
}

/* The files' contents travel, so that the brokers need no copies. */
static void apply_tls(struct invocation *invocation, json_t *client)
{
    static const char *const files[][2] = {
        {"source-ca", "ca"}, {"source-cert", "cert"}, {"source-key", "key"}};
    if (flag_is_given(invocation, "source-tls"))
        put(client, "tlsSettings", "enabled", json_true());
    for (size_t number = 0; number < ARRAY_COUNT(files); number++) {
        const char *path = (const char *)flag_text(invocation, files[number][0]).data;
        if (path == NULL)
            continue;
        if (json_object_get(shadow_block(client, "tlsSettings"), "tlsFileSettings") != NULL)
            refuse_usage(invocation, "the link names files on the brokers; change those with "
                                     "--config-file");
        put(client, "tlsSettings", "enabled", json_true());
        put(client, "tlsSettings.tlsPemSettings", files[number][1],
            input_file(invocation, path, PEM_SIZE_MAX, "a link"));
    }
}

static void apply_login(struct invocation *invocation, json_t *login, const char *user_flag,
                        const char *password_flag)
{
    const bool has_user = flag_is_given(invocation, user_flag);
    if (has_user)
        json_object_set_new(login, "username", given_text(invocation, user_flag));
    if (json_object_get(login, "username") == NULL)
        refuse_usage(invocation, "a login needs --%s", user_flag);
    if (has_user || input_has_password(invocation, password_flag))
        json_object_set_new(login, "password", input_password(invocation, password_flag));
}

static void apply_source_login(struct invocation *invocation, json_t *client)
{
    static const char *const mechanisms[] = {"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", NULL};
    const bool has_mechanism = flag_is_given(invocation, "source-mechanism");
    if (!has_mechanism && !flag_is_given(invocation, "source-user") &&
        !input_has_password(invocation, "source-password"))
        return;
    json_t *block = shadow_block(client, "authenticationConfiguration");
    json_t *plain = json_object_get(block, "plainConfiguration");
    json_t *login =
        json_incref(plain ?: json_object_get(block, "scramConfiguration")) ?: json_object();
    bool is_plain = plain != NULL;
    if (has_mechanism) {
        const int mechanism =
            text_find_any_case(flag_text(invocation, "source-mechanism"), mechanisms);
        if (mechanism < 0)
            refuse_usage(invocation, "--source-mechanism is SCRAM-SHA-256, SCRAM-SHA-512 or PLAIN");
        is_plain = mechanism == 0;
        json_object_del(login, "scramMechanism");
        if (!is_plain)
            json_object_set_new(login, "scramMechanism", json_integer(mechanism));
    }
    apply_login(invocation, login, "source-user", "source-password");
    json_object_clear(block);
    json_object_set_new(block, is_plain ? "plainConfiguration" : "scramConfiguration", login);
}

json_t *shadow_flags_servers(struct invocation *invocation)
{
    const struct slices given = flag_texts(invocation, "source", ',');
    json_t *servers = json_array();
    VECTOR_FOR_EACH (server, &given)
        json_array_append_new(servers, json_text(*server));
    return servers;
}

static void apply_start(struct invocation *invocation, json_t *topics)
{
    static const char *const words[] = {"earliest", "latest", NULL};
    static const char *const members[] = {"startAtTimestamp", "startAtEarliest", "startAtLatest"};
    const struct slice start = flag_text(invocation, "start");
    if (slice_is_null(start))
        return;
    const int word = text_find_any_case(start, words);
    if (word < 0 && memchr(start.data, ':', start.size) == NULL)
        refuse_usage(invocation, "--start is earliest, latest, or like 2030-01-31T12:00:00Z");
    for (size_t number = 0; number < ARRAY_COUNT(members); number++)
        json_object_del(topics, members[number]);
    json_object_set_new(topics, members[word + 1], word < 0 ? json_text(start) : json_object());
}

static void apply_registry(struct invocation *invocation, json_t *schemas)
{
    if (flag_is_given(invocation, "registry-url")) {
        json_object_del(schemas, SCHEMAS_BY_TOPIC);
        put(schemas, SCHEMAS_BY_API, "sourceUrl", given_text(invocation, "registry-url"));
    }
    json_t *api = json_object_get(schemas, SCHEMAS_BY_API);
    const bool has_login = flag_is_given(invocation, "registry-user") ||
                           input_has_password(invocation, "registry-password");
    const bool has_filter =
        flag_is_given(invocation, "subject") || flag_is_given(invocation, "exclude-subject");
    if (api == NULL && (has_login || has_filter || flag_is_given(invocation, "registry-ca")))
        refuse_usage(invocation, "the flags for a registry and its subjects need --registry-url");
    if (flag_is_given(invocation, "registry-ca"))
        json_object_set_new(api, "tlsSettings",
                            json_pack("{sb s{so}}", "enabled", true, "tlsFileSettings", "caPath",
                                      given_text(invocation, "registry-ca")));
    if (has_login)
        apply_login(invocation, shadow_block(api, "authOptions.basic"), "registry-user",
                    "registry-password");
    if (has_filter && json_array_size(json_object_get(api, "subjectFilters")) == 0)
        json_object_set_new(api, "subjectFilters", every_name());
    apply_filters(invocation, api, "subjectFilters", "subject", "exclude-subject");
}

static void apply_interval(struct invocation *invocation, json_t *configurations)
{
    static const char *const blocks[] = {TOPICS, OFFSETS, SECURITY, ROLES};
    if (!flag_is_given(invocation, "interval"))
        return;
    AUTO(json_drop) json_t *interval = shadow_duration(flag_text(invocation, "interval"));
    if (interval == NULL)
        refuse_usage(invocation, "--interval is a duration such as 500ms or 1m30s");
    for (size_t number = 0; number < ARRAY_COUNT(blocks); number++)
        put(configurations, blocks[number], "interval", json_incref(interval));
    json_object_set(json_object_get(shadow_block(configurations, SCHEMAS), SCHEMAS_BY_API),
                    "tailInterval", interval);
}

void shadow_flags_apply(struct invocation *invocation, json_t *configurations)
{
    json_t *client = shadow_block(configurations, "clientOptions");
    if (flag_is_given(invocation, "source"))
        json_object_set_new(client, "bootstrapServers", shadow_flags_servers(invocation));
    if (json_object_get(client, "bootstrapServers") == NULL)
        refuse_usage(invocation, "this needs --source");
    apply_tls(invocation, client);
    apply_source_login(invocation, client);
    apply_parts(invocation, configurations, "with", true);
    apply_filters(invocation, shadow_block(configurations, TOPICS), "autoCreateShadowTopicFilters",
                  "topic", "exclude-topic");
    apply_filters(invocation, shadow_block(configurations, OFFSETS), "groupFilters", "group",
                  "exclude-group");
    apply_filters(invocation, shadow_block(configurations, ROLES), "roleNameFilters", "role",
                  "exclude-role");
    apply_start(invocation, shadow_block(configurations, TOPICS));
    apply_registry(invocation, shadow_block(configurations, SCHEMAS));
    apply_parts(invocation, configurations, "without", false);
    apply_interval(invocation, configurations);
}

json_t *shadow_flags_link(struct invocation *invocation)
{
    const char *path = (const char *)flag_text(invocation, "config-file").data;
    json_t *link = path != NULL ? shadow_file_read(invocation, path) : json_object();
    if (invocation->operands.count > 0 && flag_is_given(invocation, "name"))
        refuse_usage(invocation, "this takes NAME or --name, and not both");
    if (invocation->operands.count > 0)
        json_object_set_new(link, "name", json_text(invocation->operands.items[0]));
    if (flag_is_given(invocation, "name"))
        json_object_set_new(link, "name", json_text(flag_text(invocation, "name")));
    if (json_object_get(link, "name") == NULL)
        refuse_usage(invocation, "this needs --name");
    return link;
}

json_t *shadow_new_link(struct invocation *invocation, json_t *link, bool adopts)
{
    if (json_object_get(link, "configurations") == NULL)
        json_object_set_new(link, "configurations", usual_configurations());
    json_t *configurations = json_object_get(link, "configurations");
    shadow_flags_apply(invocation, configurations);
    if (adopts)
        put(configurations, TOPICS, "adoptExistingTopics", json_true());
    return link;
}
