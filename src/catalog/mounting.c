/* Finds topics in a bucket, to recover them or to read them as replicas. */
#include "src/base/crc32c.h"
#include "src/catalog/internal.h"
#include "src/config/text.h"

#define LOOKUP_PATIENCE (10 * SECOND)
#define LISTING_PATIENCE (60 * SECOND)

enum {
    LOOKUP_TRIES = 3
};

struct lookup {
    struct slice name;
    struct uuid archive; /* zero for the newest of that name */
    struct arena *arena;
    bool is_found;
    struct descriptor found;
};

static struct slice given_value(const struct command *command, enum property_id id)
{
    VECTOR_FOR_EACH (setting, &command->settings)
        if (slice_equal_string(setting->name, property_get(id)->name))
            return setting->value;
    return SLICE_NULL;
}

static bool asks_for_recovery(const struct command *command)
{
    bool value = false;
    const struct slice text = given_value(command, TOPIC_REMOTE_RECOVERY);
    return !slice_is_null(text) && text_parse_boolean(text_trim(text), &value) && value;
}

bool creation_needs_bucket(const struct command *command)
{
    return asks_for_recovery(command) ||
           !slice_is_null(given_value(command, TOPIC_REMOTE_READ_REPLICA));
}

/* Within a cluster the order of its log counts, and not its nodes' clocks. */
static bool is_newer(const struct descriptor *a, const struct descriptor *b)
{
    return uuid_equal(a->listed.cluster, b->listed.cluster) ? a->listed.index > b->listed.index
                                                            : a->created_ms > b->created_ms;
}

/* STATUS_NOT_FOUND when a descriptor was replaced between the listing and its download. */
static enum status search(const struct errand *errand, struct lookup *lookup)
{
    const bool by_name = uuid_is_zero(lookup->archive);
    const uint32_t name_checksum = crc32c(lookup->name);
    AUTO(shelf_free) struct shelf shelf = {0};
    TRY(shelf_load(errand, lookup->archive, &shelf));
    VECTOR_FOR_EACH (listed, &shelf.descriptors) {
        if ((by_name && listed->name_checksum != name_checksum) || !shelf_offers(&shelf, listed))
            continue;
        struct arena arena = {0};
        struct descriptor each;
        const enum status status = descriptor_load(errand, listed, &arena, &each);
        if (status == STATUS_OK && (!by_name || slice_equal(each.description.name, lookup->name)) &&
            (!lookup->is_found || is_newer(&each, &lookup->found))) {
            lookup->found.listed = each.listed;
            lookup->found.created_ms = each.created_ms;
            lookup->is_found = true;
        }
        arena_free(&arena);
        TRY(status);
    }
    if (!lookup->is_found)
        return STATUS_OK;
    const struct listed_descriptor chosen = lookup->found.listed;
    return descriptor_load(errand, &chosen, lookup->arena, &lookup->found);
}

static enum status look_up(const struct errand *errand, void *context)
{
    struct lookup *lookup = context;
    enum status status = STATUS_NOT_FOUND;
    for (unsigned tries = 0; tries < LOOKUP_TRIES && status == STATUS_NOT_FOUND; tries++) {
        lookup->is_found = false;
        status = search(errand, lookup);
    }
    if (status != STATUS_OK || lookup->is_found)
        return status == STATUS_NOT_FOUND ? STATUS_IO : status;
    if (!uuid_is_zero(lookup->archive))
        return FAIL(errand->error, STATUS_NOT_FOUND,
                    "the bucket has no archive %s, or that has been deleted",
                    uuid_format(lookup->archive).text);
    return FAIL(errand->error, STATUS_NOT_FOUND,
                "the bucket has no topic '%.*s', or that has been deleted",
                SLICE_PRINT(lookup->name));
}

/* What can be refused without a look at the bucket. */
static enum kafka_error check_request(const struct image *image, const struct command *command,
                                      struct config *given, struct error *error)
{
    if (topic_name_check(command->name, error) != STATUS_OK)
        return KAFKA_INVALID_TOPIC_EXCEPTION;
    if (topic_name_is_internal(command->name))
        return FAIL(error, KAFKA_INVALID_CONFIG, "An internal topic cannot come from a bucket.");
    VECTOR_FOR_EACH (setting, &command->settings)
        if (config_set_named(given, SCOPE_TOPIC, setting->name, setting->value, error) != STATUS_OK)
            return KAFKA_INVALID_CONFIG;
    if (asks_for_recovery(command) && config_is_set(given, TOPIC_REMOTE_READ_REPLICA))
        return FAIL(error, KAFKA_INVALID_CONFIG,
                    "redpanda.remote.recovery and redpanda.remote.readreplica exclude each other.");
    if (image_find_topic(image, command->name) != NULL)
        return FAIL(error, KAFKA_TOPIC_ALREADY_EXISTS, "Topic '%.*s' already exists.",
                    SLICE_PRINT(command->name));
    return KAFKA_NONE;
}

/* Many tools send 1 when they are given no count. */
static enum kafka_error take_partition_count(struct command *command,
                                             const struct description *stored, struct error *error)
{
    const int32_t asked = command->partition_count;
    if (asked != stored->partition_count &&
        (command->replicas.count > 0 || (asked != -1 && asked != 1)))
        return FAIL(error, KAFKA_INVALID_PARTITIONS,
                    "In the bucket, topic '%.*s' has %d partitions, not %d.",
                    SLICE_PRINT(stored->name), stored->partition_count, asked);
    command->partition_count = stored->partition_count;
    return KAFKA_NONE;
}

static enum kafka_error find_source(struct fiber *fiber, struct cluster *cluster,
                                    const struct command *command, struct lookup *lookup,
                                    struct error *error)
{
    struct config *given = config_create();
    enum kafka_error outcome = check_request(cluster->image, command, given, error);
    const char *archive = config_string(given, TOPIC_REMOTE_ARCHIVE);
    if (archive != NULL)
        CHECK(uuid_parse(slice_from_string(archive), &lookup->archive));
    if (outcome == KAFKA_NONE)
        outcome = serve_from_bucket(fiber, cluster, config_string(given, TOPIC_REMOTE_READ_REPLICA),
                                    LOOKUP_PATIENCE, look_up, lookup, error);
    config_destroy(given);
    return outcome;
}

enum kafka_error catalog_complete_creation(struct fiber *fiber, struct cluster *cluster,
                                           struct command *command, struct slice source,
                                           struct arena *arena, struct error *error)
{
    struct lookup lookup = {slice_is_null(source) ? command->name : source, .arena = arena};
    const struct description *stored = &lookup.found.description;
    enum kafka_error outcome = find_source(fiber, cluster, command, &lookup, error);
    if (outcome == KAFKA_NONE)
        outcome = take_partition_count(command, stored, error);
    if (outcome != KAFKA_NONE)
        return outcome;
    creation_add_setting(command, TOPIC_REMOTE_ARCHIVE, uuid_format(stored->archive).text, arena);
    if (!asks_for_recovery(command))
        return KAFKA_NONE;
    /* The topic that it was taken from may still be running, with no other copy. */
    creation_add_setting(command, TOPIC_REMOTE_DELETE, "false", arena);
    creation_add_stored(command, cluster->image, stored, arena);
    if (command->replication_factor == -1 &&
        stored->replication_factor <= cluster_most_replicas(cluster, cluster->image))
        command->replication_factor = stored->replication_factor;
    return KAFKA_NONE;
}

struct browsing {
    const struct cluster *cluster;
    void (*visit)(void *context, const struct mountable *mountable);
    void *context;
};

static enum status browse(const struct errand *errand, void *context)
{
    const struct browsing *browsing = context;
    AUTO(shelf_free) struct shelf shelf = {0};
    TRY(shelf_load(errand, (struct uuid){0}, &shelf));
    VECTOR_FOR_EACH (listed, &shelf.descriptors) {
        const struct image *image = browsing->cluster->image;
        if (!shelf_offers(&shelf, listed) || image_find_topic_by_id(image, listed->topic) != NULL ||
            image_find_archive_owner(image, listed->archive) != NULL)
            continue;
        AUTO(arena_free) struct arena arena = {0};
        struct descriptor each;
        const enum status status = descriptor_load(errand, listed, &arena, &each);
        if (status == STATUS_IO || status == STATUS_CANCELLED)
            return status;
        if (status == STATUS_OK)
            browsing->visit(browsing->context,
                            &(struct mountable){each.description.name, listed->archive,
                                                listed->cluster, each.description.partition_count,
                                                each.created_ms});
    }
    return STATUS_OK;
}

enum kafka_error catalog_list_mountable(struct fiber *fiber, struct cluster *cluster,
                                        void (*visit)(void *context,
                                                      const struct mountable *mountable),
                                        void *context, struct error *error)
{
    if (!bucket_is_enabled(cluster))
        return KAFKA_NONE;
    return serve_from_bucket(fiber, cluster, NULL, LISTING_PATIENCE, browse,
                             &(struct browsing){cluster, visit, context}, error);
}
