#include "src/shadow/settings.h"

#include "src/cluster/image.h"
#include "src/config/endpoint.h"
#include "src/config/text.h"

enum {
    KAFKA_PORT = 9092,
    USUAL_INTERVAL_MS = 30000,
    INTERVAL_MIN_MS = 50,
    FILTER_PREFIX = 2,
    FILTER_EXCLUDE = 2,
    SCRAM_512 = 2,
    FILTER_ANY_OF_REGISTRY = 8,
};

struct reading {
    struct link_settings *settings;
    struct error *error;
};

static const json_t *member(const json_t *object, const char *name)
{
    return json_object_get(object, name);
}

static bool flag_of(const json_t *object, const char *name)
{
    return json_is_true(member(object, name));
}

static int64_t number_of(const json_t *object, const char *name)
{
    return json_integer_value(member(object, name));
}

/* Null where it is empty, as protobuf has it. */
static struct slice text_of(struct reading reading, const json_t *object, const char *name)
{
    const struct slice text = json_slice(member(object, name));
    return text.size > 0 ? arena_copy(&reading.settings->arena, text) : SLICE_NULL;
}

static enum status read_amount(struct reading reading, const json_t *object, const char *name,
                               int64_t usual, int64_t *amount)
{
    *amount = number_of(object, name) ?: usual;
    return *amount > 0 && *amount <= INT32_MAX
               ? STATUS_OK
               : FAIL(reading.error, STATUS_INVALID, "%s is out of range.", name);
}

static enum status read_choice(struct reading reading, const json_t *object, const char *name,
                               int64_t min, int64_t max, int64_t *choice)
{
    *choice = number_of(object, name);
    return *choice >= min && *choice <= max
               ? STATUS_OK
               : FAIL(reading.error, STATUS_INVALID, "%s is missing or unknown.", name);
}

static enum status read_bootstrap(struct reading reading, const json_t *servers)
{
    const size_t count = json_array_size(servers);
    struct endpoint *addresses = ARENA_ARRAY(&reading.settings->arena, struct endpoint, count);
    for (size_t number = 0; number < count; number++) {
        const struct slice text = text_trim(json_slice(json_array_get(servers, number)));
        addresses[number].port = KAFKA_PORT;
        if (endpoint_parse(text, &addresses[number], reading.error) != STATUS_OK) {
            error_prefix(reading.error, "The bootstrap server '%s'", text_excerpt(text).text);
            return STATUS_INVALID;
        }
    }
    reading.settings->bootstrap = (struct endpoints){addresses, count};
    return count > 0 ? STATUS_OK
                     : FAIL(reading.error, STATUS_INVALID, "A link needs bootstrapServers.");
}

static struct pem_source pem_of(struct reading reading, const json_t *tls, const char *path,
                                const char *text)
{
    return (struct pem_source){
        (const char *)text_of(reading, member(tls, "tlsFileSettings"), path).data,
        text_of(reading, member(tls, "tlsPemSettings"), text)};
}

static bool is_given(struct pem_source source)
{
    return source.path != NULL || source.text.size > 0;
}

static enum status read_tls(struct reading reading, const json_t *tls,
                            struct tls_client_setting *setting)
{
    setting->enabled = flag_of(tls, "enabled");
    setting->hides_host = flag_of(tls, "doNotSetSniHostname");
    setting->truststore = pem_of(reading, tls, "caPath", "ca");
    setting->certificate = pem_of(reading, tls, "certPath", "cert");
    setting->key = pem_of(reading, tls, "keyPath", "key");
    if (member(tls, "tlsFileSettings") != NULL && member(tls, "tlsPemSettings") != NULL)
        return FAIL(reading.error, STATUS_INVALID, "Give tlsFileSettings or tlsPemSettings.");
    if (!setting->enabled && (is_given(setting->truststore) || is_given(setting->certificate)))
        return FAIL(reading.error, STATUS_INVALID,
                    "tlsSettings has certificates, but is not enabled.");
    return is_given(setting->certificate) == is_given(setting->key)
               ? STATUS_OK
               : FAIL(reading.error, STATUS_INVALID, "A certificate and its key go together.");
}

static enum status read_login(struct reading reading, const json_t *login)
{
    struct remote_options *remote = &reading.settings->remote;
    const json_t *scram = member(login, "scramConfiguration");
    const json_t *plain = member(login, "plainConfiguration");
    if (scram == NULL && plain == NULL)
        return STATUS_OK;
    if (scram != NULL && plain != NULL)
        return FAIL(reading.error, STATUS_INVALID, "A link logs in by SCRAM or by PLAIN.");
    int64_t mechanism = 0;
    TRY(read_choice(reading, scram, "scramMechanism", 0, SCRAM_512, &mechanism));
    remote->method = plain != NULL            ? LOGIN_PLAIN
                     : mechanism == SCRAM_512 ? LOGIN_SCRAM_SHA_512
                                              : LOGIN_SCRAM_SHA_256;
    remote->user = text_of(reading, scram ?: plain, "username");
    remote->password = text_of(reading, scram ?: plain, "password");
    return remote->user.size > 0 && remote->password.size > 0
               ? STATUS_OK
               : FAIL(reading.error, STATUS_INVALID, "A login needs a username and a password.");
}

/* A fetch that waited for more bytes would only add to what a disaster loses. */
static enum status read_fetch_limits(struct reading reading, const json_t *client)
{
    struct link_settings *settings = reading.settings;
    const struct {
        const char *name;
        int32_t usual;
        int32_t *value;
    } limits[] = {
        {"fetchWaitMaxMs", 500, &settings->fetch_wait_ms},
        {"fetchMinBytes", 1, &settings->fetch_min_bytes},
        {"fetchMaxBytes", 20 << 20, &settings->fetch_max_bytes},
        {"fetchPartitionMaxBytes", 5 << 20, &settings->fetch_partition_max_bytes},
    };
    for (size_t number = 0; number < ARRAY_COUNT(limits); number++) {
        int64_t amount = 0;
        TRY(read_amount(reading, client, limits[number].name, limits[number].usual, &amount));
        *limits[number].value = (int32_t)amount;
    }
    return STATUS_OK;
}

static enum status read_client(struct reading reading, const json_t *client)
{
    struct link_settings *settings = reading.settings;
    struct remote_options *remote = &settings->remote;
    settings->expected_cluster = text_of(reading, client, "sourceClusterId");
    TRY(read_bootstrap(reading, member(client, "bootstrapServers")));
    TRY(read_tls(reading, member(client, "tlsSettings"), &remote->tls));
    TRY(read_login(reading, member(client, "authenticationConfiguration")));
    TRY(read_amount(reading, client, "metadataMaxAgeMs", 10000, &settings->metadata_max_age_ms));
    TRY(read_amount(reading, client, "retryBackoffMs", 100, &settings->retry_backoff_ms));
    TRY(read_amount(reading, client, "connectionTimeoutMs", 1000, &remote->connect_timeout));
    remote->connect_timeout *= MILLISECOND;
    return read_fetch_limits(reading, client);
}

static enum status read_name_filters(struct reading reading, const json_t *list,
                                     struct name_filters *filters)
{
    filters->count = json_array_size(list);
    filters->items = ARENA_ARRAY(&reading.settings->arena, struct name_filter, filters->count);
    for (size_t number = 0; number < filters->count; number++) {
        const json_t *given = json_array_get(list, number);
        int64_t pattern = 0;
        int64_t type = 0;
        TRY(read_choice(reading, given, "patternType", 1, FILTER_PREFIX, &pattern));
        TRY(read_choice(reading, given, "filterType", 1, FILTER_EXCLUDE, &type));
        const struct name_filter filter = filters->items[number] = (struct name_filter){
            text_of(reading, given, "name"), pattern == FILTER_PREFIX, type == FILTER_EXCLUDE};
        if (filter.name.size == 0)
            return FAIL(reading.error, STATUS_INVALID, "A filter needs a name.");
        if (filter.is_prefix && slice_equal_string(filter.name, "*"))
            return FAIL(reading.error, STATUS_INVALID, "The name * needs the pattern LITERAL.");
    }
    return STATUS_OK;
}

static enum status read_chore(struct reading reading, enum chore_kind kind, const json_t *options,
                              const char *interval, int64_t usual_ms)
{
    struct chore_settings *chore = &reading.settings->chores[kind];
    chore->is_paused = flag_of(options, "paused");
    TRY(read_amount(reading, options, interval, usual_ms, &chore->interval_ms));
    chore->interval_ms = MAX(chore->interval_ms, INTERVAL_MIN_MS);
    return STATUS_OK;
}

static enum status read_filtered_chore(struct reading reading, enum chore_kind kind,
                                       const json_t *options, const char *name,
                                       struct name_filters *filters)
{
    TRY(read_name_filters(reading, member(options, name), filters));
    reading.settings->chores[kind].is_wanted = filters->count > 0;
    return read_chore(reading, kind, options, "interval", USUAL_INTERVAL_MS);
}

bool property_is_never_copied(enum property_id id)
{
    static const char *const prefixes[] = {
        "redpanda.remote.",  "redpanda.storage.", "redpanda.leaders.", "retention.local.",
        "weir.remote.",      "weir.protected",    "remote.",           "local.retention.",
        "redpanda.iceberg.", "weir.iceberg."};
    struct slice name = slice_from_string(property_get(id)->name);
    for (size_t number = 0; number < ARRAY_COUNT(prefixes); number++)
        if (text_remove_prefix(&name, prefixes[number]))
            return true;
    return property_get(id)->is_fixed;
}

static enum status read_property(struct reading reading, struct slice name)
{
    struct link_settings *settings = reading.settings;
    const enum property_id id = property_find(SCOPE_TOPIC, name);
    if (slice_equal_string(name, "*"))
        settings->copies_every_property = true;
    else if (slice_equal_string(name, "replication.factor"))
        settings->copies_replication_factor = true;
    else if (id != PROPERTY_NONE && !property_is_never_copied(id))
        settings->copies_property[id] = true;
    else
        return FAIL(reading.error, STATUS_INVALID, "The topic property '%s' %s.",
                    text_excerpt(name).text,
                    id == PROPERTY_NONE ? "is unknown" : "belongs to each cluster alone");
    return STATUS_OK;
}

static enum status read_properties(struct reading reading, const json_t *options)
{
    static const enum property_id always[] = {TOPIC_MAX_MESSAGE_BYTES, TOPIC_CLEANUP_POLICY,
                                              TOPIC_MESSAGE_TIMESTAMP_TYPE};
    static const enum property_id usual[] = {
        TOPIC_COMPRESSION_TYPE,    TOPIC_RETENTION_BYTES,       TOPIC_RETENTION_MS,
        TOPIC_DELETE_RETENTION_MS, TOPIC_MIN_COMPACTION_LAG_MS, TOPIC_MAX_COMPACTION_LAG_MS};
    struct link_settings *settings = reading.settings;
    const bool has_usual = settings->copies_replication_factor =
        !flag_of(options, "excludeDefault");
    for (size_t number = 0; number < ARRAY_COUNT(always); number++)
        settings->copies_property[always[number]] = true;
    for (size_t number = 0; number < ARRAY_COUNT(usual); number++)
        settings->copies_property[usual[number]] = has_usual;
    const json_t *names = member(options, "syncedShadowTopicProperties");
    for (size_t number = 0; number < json_array_size(names); number++)
        TRY(read_property(reading, json_slice(json_array_get(names, number))));
    return STATUS_OK;
}

static enum status read_topics(struct reading reading, const json_t *options)
{
    struct link_settings *settings = reading.settings;
    TRY(read_filtered_chore(reading, CHORE_TOPICS, options, "autoCreateShadowTopicFilters",
                            &settings->topics));
    /* Topics that an earlier filter let in still follow their source. */
    settings->chores[CHORE_TOPICS].is_wanted = true;
    VECTOR_FOR_EACH (filter, &settings->topics)
        if (!filter->excludes && !filter->is_prefix && topic_name_is_of_cluster(filter->name))
            return FAIL(reading.error, STATUS_INVALID, "No filter can include %.*s.",
                        SLICE_PRINT(filter->name));
    const json_t *time = member(options, "startAtTimestamp");
    const bool is_latest = member(options, "startAtLatest") != NULL;
    if ((time != NULL) + is_latest + (member(options, "startAtEarliest") != NULL) > 1 ||
        json_integer_value(time) < 0)
        return FAIL(reading.error, STATUS_INVALID, "A link has one start, and none before 1970.");
    settings->start = time != NULL ? json_integer_value(time)
                      : is_latest  ? START_AT_LATEST
                                   : START_AT_EARLIEST;
    settings->adopts_topics = flag_of(options, "adoptExistingTopics");
    return read_properties(reading, options);
}

/* Appends one filter, or two for the registry's two types. */
static enum status read_acl_filter(struct reading reading, const json_t *given)
{
    static const int types[] = {ACL_ANY,          ACL_ANY,           RESOURCE_CLUSTER,
                                RESOURCE_GROUP,   RESOURCE_TOPIC,    RESOURCE_TRANSACTIONAL_ID,
                                RESOURCE_SUBJECT, RESOURCE_REGISTRY, RESOURCE_SUBJECT};
    static const int patterns[] = {ACL_ANY, ACL_ANY, PATTERN_LITERAL, PATTERN_PREFIXED,
                                   PATTERN_MATCH};
    static const int permissions[] = {ACL_ANY, ACL_ANY, PERMISSION_ALLOW, PERMISSION_DENY};
    const json_t *resource = member(given, "resourceFilter");
    const json_t *access = member(given, "accessFilter");
    int64_t type, pattern, operation, permission;
    TRY(read_choice(reading, resource, "resourceType", 0, FILTER_ANY_OF_REGISTRY, &type));
    TRY(read_choice(reading, resource, "patternType", 0, ARRAY_COUNT(patterns) - 1, &pattern));
    TRY(read_choice(reading, access, "operation", 0, ACL_IDEMPOTENT_WRITE - 1, &operation));
    TRY(read_choice(reading, access, "permissionType", 0, ARRAY_COUNT(permissions) - 1,
                    &permission));
    struct acl filter = {types[type],
                         patterns[pattern],
                         text_of(reading, resource, "name"),
                         text_of(reading, access, "principal"),
                         text_of(reading, access, "host"),
                         operation > ACL_ANY ? operation + 1 : ACL_ANY,
                         permissions[permission]};
    struct link_settings *settings = reading.settings;
    settings->acls.items[settings->acls.count++] = filter;
    filter.type = RESOURCE_REGISTRY;
    if (type == FILTER_ANY_OF_REGISTRY)
        settings->acls.items[settings->acls.count++] = filter;
    return STATUS_OK;
}

static enum status read_security(struct reading reading, const json_t *options)
{
    struct link_settings *settings = reading.settings;
    const json_t *filters = member(options, "aclFilters");
    settings->acls.items = ARENA_ARRAY(&settings->arena, struct acl, 2 * json_array_size(filters));
    for (size_t number = 0; number < json_array_size(filters); number++)
        TRY(read_acl_filter(reading, json_array_get(filters, number)));
    settings->copies_users = flag_of(options, "copyUsers");
    settings->chores[CHORE_SECURITY].is_wanted = settings->acls.count > 0 || settings->copies_users;
    return read_chore(reading, CHORE_SECURITY, options, "interval", USUAL_INTERVAL_MS);
}

static enum status read_import_url(struct reading reading, const json_t *options)
{
    struct slice url = text_of(reading, options, "sourceUrl");
    while (url.size > 0 && url.data[url.size - 1] == '/')
        url.size--;
    reading.settings->import.url = url;
    bool is_sound = text_remove_prefix(&url, "http://") || text_remove_prefix(&url, "https://");
    for (size_t place = 0; place < url.size; place++)
        is_sound &= url.data[place] > ' ' && url.data[place] < 0x7f &&
                    strchr("?#@", url.data[place]) == NULL;
    return is_sound && text_is_host(text_split_port(text_split(&url, '/'), &(uint16_t){0}))
               ? STATUS_OK
               : FAIL(reading.error, STATUS_INVALID,
                      "sourceUrl is http:// or https://, a host, and perhaps a port and a path.");
}

static enum status read_import(struct reading reading, const json_t *options)
{
    struct import_settings *import = &reading.settings->import;
    const json_t *basic = member(member(options, "authOptions"), "basic");
    struct tls_client_setting tls = {0};
    TRY(read_import_url(reading, options));
    TRY(read_tls(reading, member(options, "tlsSettings"), &tls));
    if (tls.truststore.text.size > 0 || is_given(tls.certificate) || tls.hides_host ||
        (tls.enabled && import->url.data[sizeof "http" - 1] != 's'))
        return FAIL(reading.error, STATUS_INVALID,
                    "A registry's tlsSettings need an https URL, and take only a caPath.");
    if (member(options, "sourceFilter") != NULL || member(options, "destination") != NULL ||
        number_of(options, "unsupportedSchemaFeaturePolicy") > 1)
        return FAIL(reading.error, STATUS_INVALID,
                    "Schemas are imported as they are. Use subjectFilters to choose among them.");
    import->trust_file = tls.truststore.path;
    import->user = text_of(reading, basic, "username");
    import->password = text_of(reading, basic, "password");
    TRY(read_name_filters(reading, member(options, "subjectFilters"), &import->subjects));
    TRY(read_amount(reading, options, "fullSyncInterval", 300000, &import->full_interval_ms));
    TRY(read_amount(reading, options, "maxSourceRequestsPerSecond", 30,
                    &import->requests_per_second));
    reading.settings->chores[CHORE_SCHEMAS].is_wanted = true;
    return read_chore(reading, CHORE_SCHEMAS, options, "tailInterval", 10000);
}

static enum status read_schemas(struct reading reading, const json_t *options)
{
    const json_t *api = member(options, "shadowSchemaRegistryApi");
    reading.settings->copies_schemas_topic = member(options, "shadowSchemaRegistryTopic") != NULL;
    if (api != NULL && reading.settings->copies_schemas_topic)
        return FAIL(reading.error, STATUS_INVALID,
                    "Schemas come through their topic or through the API, and not through both.");
    return api != NULL ? read_import(reading, api) : STATUS_OK;
}

enum status link_settings_read(struct slice link_name, struct slice text,
                               const struct config *cluster, struct link_settings *settings,
                               struct error *error)
{
    *settings = (struct link_settings){.chores[CHORE_PROMOTION] = {true, .interval_ms = INT32_MAX}};
    settings->remote = (struct remote_options){
        arena_format(&settings->arena, "weir-shadow-%.*s", SLICE_PRINT(link_name)),
        SLICE_LITERAL(STANDBY_SOFTWARE),
        {.min_version = (enum tls_version)config_integer(cluster, PROPERTY_TLS_MIN_VERSION)}};
    AUTO(json_drop) json_t *all = json_parse(text, 0, error);
    if (all == NULL)
        return STATUS_INVALID;
    const struct reading reading = {settings, error};
    TRY(read_client(reading, member(all, "clientOptions")));
    TRY(read_topics(reading, member(all, "topicMetadataSyncOptions")));
    TRY(read_filtered_chore(reading, CHORE_OFFSETS, member(all, "consumerOffsetSyncOptions"),
                            "groupFilters", &settings->groups));
    TRY(read_security(reading, member(all, "securitySyncOptions")));
    TRY(read_filtered_chore(reading, CHORE_ROLES, member(all, "roleSyncOptions"), "roleNameFilters",
                            &settings->roles));
    return read_schemas(reading, member(all, "schemaRegistrySyncOptions"));
}

void link_settings_free(struct link_settings *settings)
{
    arena_free(&settings->arena);
}

static bool admit(struct name_filters filters, struct slice name, bool star_includes)
{
    bool is_included = false;
    VECTOR_FOR_EACH (filter, &filters) {
        const struct slice compared =
            filter->is_prefix ? slice_make(name.data, MIN(name.size, filter->name.size)) : name;
        const bool is_star = slice_equal_string(filter->name, "*");
        if (!is_star && !slice_equal(compared, filter->name))
            continue;
        if (filter->excludes)
            return false;
        is_included |= !is_star || star_includes;
    }
    return is_included;
}

bool filters_admit(struct name_filters filters, struct slice name)
{
    return admit(filters, name, true);
}

bool link_admits_topic(const struct link_settings *settings, struct slice name)
{
    if (slice_equal(name, SLICE_LITERAL(SCHEMAS_TOPIC)))
        return settings->copies_schemas_topic;
    struct slice rest = name;
    const bool is_of_system =
        text_remove_prefix(&rest, "_redpanda") || text_remove_prefix(&rest, "__redpanda");
    return !topic_name_is_internal(name) && !topic_name_is_set_aside(name) &&
           admit(settings->topics, name, !is_of_system);
}
