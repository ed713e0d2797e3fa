#include "src/cluster/internal_topics.h"

/* Takes one character off UTF-8 text. A byte that starts none gives the replacement character. */
static uint32_t next_character(struct slice *text)
{
    const uint8_t first = text->data[0];
    const size_t size = first < 0xc2 || first > 0xf4 ? 1 : 2 + (first >= 0xe0) + (first >= 0xf0);
    uint32_t character = size == 1 ? first : first & (0x7fU >> size);
    size_t taken = 1;
    for (; taken < MIN(size, text->size) && (text->data[taken] & 0xc0) == 0x80; taken++)
        character = character << 6 | (text->data[taken] & 0x3fU);
    *text = slice_make(text->data + taken, text->size - taken);
    return taken < size || (size == 1 && first >= 0x80) ? 0xfffd : character;
}

/* Java's String.hashCode, which runs over UTF-16 units. */
int32_t internal_topic_partition_of(struct slice key, int32_t partition_count)
{
    uint32_t hash = 0;
    while (key.size > 0) {
        uint32_t unit = next_character(&key);
        if (unit >= 0x10000) {
            hash = hash * 31 + 0xd800 + ((unit - 0x10000) >> 10);
            unit = 0xdc00 + (unit & 0x3ff);
        }
        hash = hash * 31 + unit;
    }
    const uint32_t magnitude = (hash > INT32_MAX ? 0 - hash : hash) & INT32_MAX;
    return (int32_t)(magnitude % (uint32_t)partition_count);
}

const struct assignment *internal_topic_find(const struct image *image, struct slice name,
                                             struct slice key)
{
    const struct topic *topic = image_find_topic(image, name);
    return topic != NULL
               ? topic->assignments[internal_topic_partition_of(key, topic->partition_count)]
               : NULL;
}

#define SETTING(name, value) {SLICE_LITERAL(name), SLICE_LITERAL(value)}

/* Whatever the defaults are, every node must be able to read it whole from a disk. */
struct command schemas_command(const struct cluster *cluster)
{
    static const struct setting settings[] = {
        SETTING("cleanup.policy", "compact"),
        SETTING("segment.bytes", "16777216"),
        SETTING("write.caching", "false"),
        SETTING("retention.local.target.ms", "-1"),
        SETTING("retention.local.target.bytes", "-1"),
        SETTING("weir.protected", "true"),
    };
    const int64_t factor =
        config_integer(cluster->node->config, PROPERTY_SCHEMA_REGISTRY_REPLICATION_FACTOR);
    return (struct command){COMMAND_CREATE_TOPIC, .name = SLICE_LITERAL(SCHEMAS_TOPIC),
                            .partition_count = 1,
                            .replication_factor = factor > 0 ? (int32_t)factor : -1,
                            .settings = {settings, ARRAY_COUNT(settings)}};
}

static struct command transforms_command(struct slice name)
{
    static const struct setting of_modules[] = {SETTING("cleanup.policy", "compact")};
    static const struct setting of_logs[] = {
        SETTING("cleanup.policy", "delete"),     SETTING("retention.ms", "604800000"),
        SETTING("retention.bytes", "268435456"), SETTING("segment.bytes", "16777216"),
        SETTING("segment.ms", "86400000"),
    };
    const bool is_log = topic_name_is_of_log(name);
    return (struct command){COMMAND_CREATE_TOPIC, .name = name, .partition_count = 1,
                            .replication_factor = -1,
                            .settings = {is_log ? of_logs : of_modules,
                                         is_log ? ARRAY_COUNT(of_logs) : ARRAY_COUNT(of_modules)}};
}

enum kafka_error internal_topic_create(struct fiber *fiber, struct cluster *cluster,
                                       struct slice name, struct error *error)
{
    AUTO(arena_free) struct arena arena = {0};
    const struct setting compact = {SLICE_LITERAL("cleanup.policy"), SLICE_LITERAL("compact")};
    const enum property_id count = slice_equal(name, SLICE_LITERAL(OFFSETS_TOPIC))
                                       ? PROPERTY_GROUP_TOPIC_PARTITIONS
                                       : PROPERTY_TRANSACTION_COORDINATOR_PARTITIONS;
    struct command command = {
        .kind = COMMAND_CREATE_TOPIC,
        .name = name,
        .partition_count = (int32_t)config_integer(cluster->image->config, count),
        .replication_factor = -1,
        .settings = {&compact, 1},
    };
    /* The controller gives it its shape and its properties. */
    if (slice_equal(name, SLICE_LITERAL(AUDIT_TOPIC)))
        command = (struct command){COMMAND_CREATE_TOPIC, .name = name, .partition_count = -1,
                                   .replication_factor = -1};
    if (slice_equal(name, SLICE_LITERAL(SCHEMAS_TOPIC)))
        command = schemas_command(cluster);
    if (slice_equal(name, SLICE_LITERAL(MODULES_TOPIC)) ||
        slice_equal(name, SLICE_LITERAL(TRANSFORM_LOGS_TOPIC)))
        command = transforms_command(name);
    const enum kafka_error outcome = cluster_submit(fiber, cluster, &command, &arena, error);
    return outcome == KAFKA_TOPIC_ALREADY_EXISTS ? KAFKA_NONE : outcome;
}
