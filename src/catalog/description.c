#include "src/catalog/description.h"

#include "src/base/crc32c.h"
#include "src/cluster/storage_mode.h"
#include "src/config/text.h"

enum {
    FLAG_HAS_ARCHIVE = 1 << 0,
    FLAG_IS_READ_REPLICA = 1 << 1,
};

/* Under another cluster's defaults, a restored topic would lose records, or stop uploading. */
static const enum property_id decisive_properties[] = {
    TOPIC_CLEANUP_POLICY, TOPIC_RETENTION_MS, TOPIC_RETENTION_BYTES, TOPIC_DELETE_RETENTION_MS,
    TOPIC_STORAGE_MODE,   TOPIC_REMOTE_WRITE, TOPIC_REMOTE_READ,
};

bool topic_owns_archive(const struct topic *topic)
{
    return topic->has_archive && topic_origin(topic) == NULL;
}

const struct topic *image_find_archive_owner(const struct image *image, struct uuid archive)
{
    VECTOR_FOR_EACH (topic, &image->topics)
        if (topic_owns_archive(*topic) && uuid_equal(topic_archive_id(*topic), archive))
            return *topic;
    return NULL;
}

static bool may_leave_cluster(enum property_id id)
{
    const bool reaches_bucket =
        id >= PROPERTY_CLOUD_STORAGE_ENABLED && id <= PROPERTY_CLOUD_STORAGE_AZURE_ADLS_PORT;
    const bool reaches_catalog = id == PROPERTY_ICEBERG_ENABLED ||
                                 id == PROPERTY_ICEBERG_CATALOG_TYPE ||
                                 (id >= PROPERTY_ICEBERG_REST_CATALOG_ENDPOINT &&
                                  id <= PROPERTY_ICEBERG_REST_CATALOG_AWS_SERVICE_NAME);
    return !reaches_bucket && !reaches_catalog && !property_get(id)->is_secret &&
           id != PROPERTY_CLOUD_STORAGE_ATTEMPT_CLUSTER_RESTORE_ON_BOOTSTRAP;
}

static void format_effective(const struct config *topic, const struct config *cluster,
                             enum property_id id, struct writer *text)
{
    const struct config_resolved found = config_resolve(topic, cluster, id);
    config_format(found.config, found.id, text);
}

static void write_setting(struct writer *writer, enum property_id id, const struct writer *value)
{
    write_sized(writer, slice_from_string(property_get(id)->name));
    write_sized(writer, writer_slice(value));
}

void settings_write(struct writer *writer, const struct config *config, enum property_scope scope)
{
    size_t count = 0;
    PROPERTY_FOR_EACH (id, scope)
        count += config_is_set(config, id) && may_leave_cluster(id);
    write_varint(writer, count);
    PROPERTY_FOR_EACH (id, scope) {
        if (!config_is_set(config, id) || !may_leave_cluster(id))
            continue;
        AUTO(writer_free) struct writer value = {0};
        config_format(config, id, &value);
        write_setting(writer, id, &value);
    }
}

/* A topic's mode outranks its flags, those the cluster's mode, and that the cluster's flags. */
static bool inherits(const struct image *image, const struct config *own, enum property_id id)
{
    const bool has_flags =
        config_is_set(own, TOPIC_REMOTE_WRITE) || config_is_set(own, TOPIC_REMOTE_READ);
    if (config_is_set(own, id))
        return false;
    if (id == TOPIC_STORAGE_MODE)
        return !has_flags;
    if (id != TOPIC_REMOTE_WRITE && id != TOPIC_REMOTE_READ)
        return true;
    return (has_flags && !config_is_set(own, TOPIC_STORAGE_MODE)) ||
           config_topic_integer(own, image->config, TOPIC_STORAGE_MODE) == STORAGE_UNSET;
}

static void write_inherited(struct writer *writer, const struct image *image,
                            const struct topic *topic)
{
    enum property_id ids[ARRAY_COUNT(decisive_properties)];
    size_t count = 0;
    for (size_t number = 0; number < ARRAY_COUNT(ids) && topic_owns_archive(topic); number++)
        if (inherits(image, topic->config, decisive_properties[number]))
            ids[count++] = decisive_properties[number];
    write_varint(writer, count);
    for (size_t number = 0; number < count; number++) {
        AUTO(writer_free) struct writer value = {0};
        format_effective(NULL, image->config, ids[number], &value);
        write_setting(writer, ids[number], &value);
    }
}

struct settings settings_read(struct reader *reader, struct arena *arena)
{
    /* A newer build has more properties, but not so many more. */
    size_t count = read_count(reader);
    if (count > (size_t)4 * PROPERTY_COUNT) {
        reader_fail(reader);
        count = 0;
    }
    struct setting *items = ARENA_ARRAY(arena, struct setting, count);
    for (size_t number = 0; number < count; number++) {
        items[number].name = read_sized(reader);
        items[number].value = read_sized(reader);
    }
    return (struct settings){items, count};
}

void description_write(struct writer *writer, const struct image *image, const struct topic *topic)
{
    const struct uuid archive = topic_archive_id(topic);
    write_sized(writer, topic->name);
    write_bytes(writer, SLICE_OF(archive));
    write_u8(writer, (topic_owns_archive(topic) ? FLAG_HAS_ARCHIVE : 0) |
                         (topic_origin(topic) != NULL ? FLAG_IS_READ_REPLICA : 0));
    write_varint(writer, (uint64_t)topic->partition_count);
    write_varint(writer, topic->assignments[0]->target_count);
    settings_write(writer, topic->config, SCOPE_TOPIC);
    write_inherited(writer, image, topic);
}

static int32_t read_positive(struct reader *reader)
{
    const uint64_t number = read_varint(reader);
    if (number == 0 || number > INT32_MAX)
        reader_fail(reader);
    return (int32_t)number;
}

struct description description_read(struct reader *reader, struct arena *arena)
{
    struct description description = {read_sized(reader)};
    description.archive = read_uuid(reader);
    const uint8_t flags = read_u8(reader);
    description.has_archive = flags & FLAG_HAS_ARCHIVE;
    description.is_read_replica = flags & FLAG_IS_READ_REPLICA;
    description.partition_count = read_positive(reader);
    description.replication_factor = read_positive(reader);
    description.own = settings_read(reader, arena);
    description.inherited = settings_read(reader, arena);
    if (topic_name_check(description.name, NULL) != STATUS_OK)
        reader_fail(reader);
    return description;
}

uint32_t description_checksum(const struct image *image, const struct topic *topic)
{
    AUTO(writer_free) struct writer bytes = {0};
    description_write(&bytes, image, topic);
    return crc32c(writer_slice(&bytes));
}

struct settings settings_missing(struct settings stored, const struct config *config,
                                 enum property_scope scope, struct arena *arena)
{
    struct setting *items = ARENA_ARRAY(arena, struct setting, stored.count);
    size_t count = 0;
    struct config *trial = config_clone(config);
    VECTOR_FOR_EACH (setting, &stored) {
        const enum property_id id = property_find(scope, setting->name);
        if (id != PROPERTY_NONE && may_leave_cluster(id) && !config_is_set(trial, id) &&
            config_set(trial, id, setting->value, NULL) == STATUS_OK)
            items[count++] = *setting;
    }
    config_destroy(trial);
    return (struct settings){items, count};
}

static void add_setting(struct command *command, struct setting setting, struct arena *arena)
{
    const size_t count = command->settings.count;
    VECTOR_FOR_EACH (given, &command->settings)
        if (slice_equal(given->name, setting.name))
            return;
    struct setting *items = ARENA_ARRAY(arena, struct setting, count + 1);
    for (size_t number = 0; number < count; number++)
        items[number] = command->settings.items[number];
    items[count] = setting;
    command->settings.items = items;
    command->settings.count++;
}

void creation_add_setting(struct command *command, enum property_id id, const char *value,
                          struct arena *arena)
{
    add_setting(command,
                (struct setting){slice_from_string(property_get(id)->name),
                                 arena_copy(arena, slice_from_string(value))},
                arena);
}

static int64_t integer_among(struct settings settings, enum property_id id)
{
    int64_t value = 0;
    VECTOR_FOR_EACH (setting, &settings)
        if (property_find(SCOPE_TOPIC, setting->name) == id &&
            text_parse_integer(setting->value, &value))
            return value;
    return 0;
}

static bool may_be_restored(const struct description *description, struct settings own,
                            enum property_id id)
{
    /* A link can copy lags that no creation may have. Without this one, no record goes sooner. */
    if (id == TOPIC_MAX_COMPACTION_LAG_MS)
        return integer_among(own, TOPIC_MIN_COMPACTION_LAG_MS) <= integer_among(own, id);
    return description->is_read_replica || !property_get(id)->is_fixed;
}

void creation_add_stored(struct command *command, const struct image *image,
                         const struct description *description, struct arena *arena)
{
    const struct settings own = settings_missing(description->own, NULL, SCOPE_TOPIC, arena);
    VECTOR_FOR_EACH (setting, &own)
        if (may_be_restored(description, own, property_find(SCOPE_TOPIC, setting->name)))
            add_setting(command, *setting, arena);
    const struct settings inherited =
        settings_missing(description->inherited, NULL, SCOPE_TOPIC, arena);
    VECTOR_FOR_EACH (setting, &inherited) {
        AUTO(writer_free) struct writer here = {0};
        format_effective(NULL, image->config, property_find(SCOPE_TOPIC, setting->name), &here);
        if (!slice_equal(writer_slice(&here), setting->value))
            add_setting(command, *setting, arena);
    }
}
