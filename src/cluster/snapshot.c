/* An image as the controller's snapshot holds it: a version (1 byte), then the fields of each
 * structure in order, as varints and sized strings. Properties are names with their values as text,
 * and end with an empty name. What can be counted from the rest is left out. */
#include "src/archive/manifest.h"
#include "src/cluster/draft.h"
#include "src/config/endpoint.h"

enum {
    IMAGE_VERSION = 7
};

void broker_encode(const struct broker *broker, struct writer *writer)
{
    write_zigzag(writer, broker->id);
    write_bytes(writer, SLICE_OF(broker->directory));
    write_varint(writer, broker->shard_count);
    write_varint(writer, broker->max_replicas_per_shard);
    write_sized(writer, slice_from_string(broker->rack));
    write_sized(writer, slice_from_string(broker->version));
    write_varint(writer, broker->feature_version);
    write_u8(writer, broker->in_recovery_mode);
    write_u8(writer, broker->is_reader);
    write_endpoint(writer, &broker->rpc_address);
    write_varint(writer, broker->listeners.count);
    VECTOR_FOR_EACH (listener, &broker->listeners)
        write_endpoint(writer, listener);
}

struct broker broker_decode(struct reader *reader, struct arena *arena)
{
    struct broker broker = {(int32_t)read_zigzag(reader)};
    broker.directory = read_uuid(reader);
    broker.shard_count = (uint32_t)read_varint(reader);
    broker.max_replicas_per_shard = read_varint(reader);
    read_text(reader, broker.rack, sizeof broker.rack);
    read_text(reader, broker.version, sizeof broker.version);
    broker.feature_version = (uint32_t)read_varint(reader);
    broker.in_recovery_mode = read_u8(reader);
    broker.is_reader = read_u8(reader);
    broker.rpc_address = read_endpoint(reader);
    broker.listeners.count = read_count(reader);
    broker.listeners.items = ARENA_ARRAY(arena, struct endpoint, broker.listeners.count);
    VECTOR_FOR_EACH (listener, &broker.listeners)
        *listener = read_endpoint(reader);
    return broker;
}

static void encode_config(const struct config *config, enum property_scope scope,
                          struct writer *writer)
{
    PROPERTY_FOR_EACH (id, scope) {
        if (!config_is_set(config, id))
            continue;
        AUTO(writer_free) struct writer text = {0};
        config_format(config, id, &text);
        write_sized(writer, slice_from_string(property_get(id)->name));
        write_sized(writer, writer_slice(&text));
    }
    write_sized(writer, SLICE_NULL);
}

static enum status decode_config(struct reader *reader, enum property_scope scope,
                                 struct config *config, struct error *error)
{
    for (struct slice name = read_sized(reader); name.size > 0; name = read_sized(reader))
        TRY(config_set_named(config, scope, name, read_sized(reader), error));
    return STATUS_OK;
}

static void encode_recovery(const struct forced_recovery *recovery, struct writer *writer)
{
    write_varint(writer, recovery->revision);
    if (recovery->revision == 0)
        return;
    write_bytes(writer, SLICE_OF(recovery->directory));
    write_varint(writer, recovery->term);
    write_u8(writer, recovery->has_archive);
}

static struct forced_recovery decode_recovery(struct reader *reader)
{
    struct forced_recovery recovery = {.revision = read_varint(reader)};
    if (recovery.revision != 0) {
        recovery.directory = read_uuid(reader);
        recovery.term = read_varint(reader);
        recovery.has_archive = read_u8(reader);
    }
    return recovery;
}

static void encode_assignment(const struct assignment *assignment, struct writer *writer)
{
    write_varint(writer, assignment->count);
    write_varint(writer, assignment->founder_count);
    write_varint(writer, assignment->group);
    write_varint(writer, assignment->revision);
    write_u8(writer, assignment->is_moving);
    write_u8(writer, assignment->is_disabled);
    encode_recovery(&assignment->recovery, writer);
    write_varint(writer, assignment->target_count);
    write_varint(writer, assignment->founding_revision);
    write_bytes(writer,
                slice_make(assignment->founders, assignment->founder_count * sizeof(struct uuid)));
    for (uint32_t number = 0; number < assignment->count; number++) {
        const struct placement *placement = &assignment->placements[number];
        write_zigzag(writer, placement->node);
        write_varint(writer, placement->core);
        write_varint(writer, placement->tag);
        write_zigzag(writer, placement->origin_rank);
    }
}

/* NULL, with the reader failed, for a malformed one. */
static struct assignment *decode_assignment(struct reader *reader, const struct image *image)
{
    const uint32_t count = (uint32_t)read_count(reader);
    struct assignment *assignment = assignment_create(count, (uint32_t)read_count(reader));
    assignment->group = read_varint(reader);
    assignment->revision = read_varint(reader);
    assignment->is_moving = read_u8(reader);
    assignment->is_disabled = read_u8(reader);
    assignment->recovery = decode_recovery(reader);
    assignment->target_count = (uint32_t)read_varint(reader);
    assignment->founding_revision = read_varint(reader);
    for (uint32_t number = 0; number < assignment->founder_count; number++)
        assignment->founders[number] = read_uuid(reader);
    for (uint32_t number = 0; number < count; number++) {
        struct placement *placement = &assignment->placements[number];
        placement->node = (int32_t)read_zigzag(reader);
        placement->core = (uint32_t)read_varint(reader);
        placement->tag = read_varint(reader);
        placement->origin_rank = (int32_t)read_zigzag(reader);
    }
    if (!reader->failed && assignment_is_sound(assignment, image) &&
        image_find_assignment(image, assignment->group) == NULL)
        return assignment;
    reader_fail(reader);
    memory_free(assignment);
    return NULL;
}

static void encode_brokers(const struct image *image, struct writer *writer)
{
    write_varint(writer, image->brokers.count);
    VECTOR_FOR_EACH (broker, &image->brokers) {
        broker_encode(broker, writer);
        write_varint(writer, broker->directory_index);
        write_varint(writer, broker->placed_count);
        write_u8(writer, broker->in_maintenance);
        write_u8(writer, broker->is_leaving);
        write_u8(writer, broker->is_absent);
    }
    write_varint(writer, image->brokers_index);
    write_varint(writer, image->retired.count);
    VECTOR_FOR_EACH (retired, &image->retired) {
        write_bytes(writer, SLICE_OF(retired->directory));
        write_zigzag(writer, retired->node);
    }
}

static void decode_brokers(struct reader *reader, struct image *image)
{
    AUTO(arena_free) struct arena arena = {0};
    for (size_t count = read_count(reader); count > 0 && !reader->failed; count--) {
        struct broker broker = broker_decode(reader, &arena);
        broker.directory_index = read_varint(reader);
        broker.placed_count = read_varint(reader);
        broker.in_maintenance = read_u8(reader);
        broker.is_leaving = read_u8(reader);
        broker.is_absent = read_u8(reader);
        if (!broker_is_sound(&broker))
            reader_fail(reader);
        draft_put_broker(image, &broker);
    }
    image->brokers_index = read_varint(reader);
    for (size_t count = read_count(reader); count > 0 && !reader->failed; count--) {
        const struct uuid directory = read_uuid(reader);
        VECTOR_PUSH(&image->retired,
                    (struct retired_directory){directory, (int32_t)read_zigzag(reader)});
    }
}

static void encode_readers(const struct image *image, struct writer *writer)
{
    write_varint(writer, image->readers.count);
    VECTOR_FOR_EACH (member, &image->readers)
        broker_encode(member, writer);
    write_varint(writer, image->readers_index);
    write_varint(writer, image->reader_count);
}

static void decode_readers(struct reader *reader, struct image *image)
{
    AUTO(arena_free) struct arena arena = {0};
    for (size_t count = read_count(reader); count > 0 && !reader->failed; count--) {
        const struct broker member = broker_decode(reader, &arena);
        if (!broker_is_sound(&member) || image_find_member(image, member.id) != NULL)
            reader_fail(reader);
        draft_put_reader(image, &member);
    }
    image->readers_index = read_varint(reader);
    image->reader_count = read_varint(reader);
}

static void encode_topic(const struct topic *topic, struct writer *writer)
{
    write_sized(writer, topic->name);
    write_bytes(writer, SLICE_OF(topic->id));
    encode_config(topic->config, SCOPE_TOPIC, writer);
    write_u8(writer, topic->has_archive);
    write_u8(writer, topic->has_bundles);
    write_varint(writer, (uint64_t)topic->partition_count);
    for (int32_t index = 0; index < topic->partition_count; index++)
        encode_assignment(topic->assignments[index], writer);
}

static enum status decode_topic(struct reader *reader, struct image *image, struct error *error)
{
    const struct slice name = read_sized(reader);
    struct topic *topic = draft_create_topic(image, name, read_uuid(reader));
    if (topic == NULL)
        return FAIL(error, STATUS_CORRUPT, "its snapshot has a topic twice, or an illegal name");
    TRY(decode_config(reader, SCOPE_TOPIC, topic->config, error));
    topic->has_archive = read_u8(reader);
    topic->has_bundles = read_u8(reader);
    topic_grow(topic, (int32_t)read_count(reader));
    if (topic->partition_count == 0)
        reader_fail(reader);
    for (int32_t index = 0; index < topic->partition_count && !reader->failed; index++) {
        struct assignment *assignment = decode_assignment(reader, image);
        if (assignment != NULL)
            draft_assign(image, topic, index, assignment);
    }
    return STATUS_OK;
}

static enum status decode_configured_group(struct reader *reader, struct image *image,
                                           struct error *error)
{
    const struct slice id = read_sized(reader);
    struct config *config = config_create();
    const enum status status = decode_config(reader, SCOPE_GROUP, config, error);
    draft_put_group_config(image, id, config);
    return status;
}

static void encode_purges(const struct purges *purges, struct writer *writer)
{
    write_varint(writer, purges->count);
    VECTOR_FOR_EACH (purge, purges) {
        write_bytes(writer, SLICE_OF(purge->topic));
        write_bytes(writer, SLICE_OF(purge->archive));
        write_sized(writer, slice_from_string(purge->name));
    }
}

static void decode_purges(struct reader *reader, struct purges *purges)
{
    for (size_t count = read_count(reader); count > 0 && !reader->failed; count--) {
        struct purge purge = {read_uuid(reader)};
        purge.archive = read_uuid(reader);
        read_text(reader, purge.name, sizeof purge.name);
        VECTOR_PUSH(purges, purge);
    }
}

static void encode_access(const struct access *access, struct writer *writer)
{
    AUTO(writer_free) struct writer changes = {0};
    access_encode(access, &changes);
    write_sized(writer, writer_slice(&changes));
}

void image_encode(const struct image *image, struct writer *writer)
{
    write_u8(writer, IMAGE_VERSION);
    write_varint(writer, image->index);
    write_bytes(writer, SLICE_OF(image->cluster));
    write_bytes(writer, SLICE_OF(image->secret));
    encode_config(image->config, SCOPE_CLUSTER, writer);
    encode_brokers(image, writer);
    encode_readers(image, writer);
    write_varint(writer, image->topics.count);
    VECTOR_FOR_EACH (topic, &image->topics)
        encode_topic(*topic, writer);
    write_varint(writer, image->quotas.count);
    VECTOR_FOR_EACH (quota, &image->quotas) {
        write_sized(writer, quota->key);
        for (enum quota_kind kind = QUOTA_PRODUCE; kind < QUOTA_KIND_COUNT; kind++)
            write_rate(writer, quota->rates[kind]);
    }
    write_varint(writer, image->configured_groups.count);
    VECTOR_FOR_EACH (group, &image->configured_groups) {
        write_sized(writer, group->id);
        encode_config(group->config, SCOPE_GROUP, writer);
    }
    encode_purges(&image->purges, writer);
    encode_purges(&image->table_drops, writer);
    encode_access(image->access, writer);
    write_u8(writer, image->has_reached_bucket);
    write_varint(writer, (uint64_t)image->bundle_fence);
    write_varint(writer, image->removed_count);
    write_u8(writer, image->is_rebalancing);
    write_varint(writer, image->config_index);
    write_varint(writer, image->feature_version);
    write_varint(writer, image->next_group);
    write_zigzag(writer, image->next_producer_id);
    transforms_encode(image, writer);
    shadowing_encode(image, writer);
}

enum status image_decode(struct reader *reader, struct image *image, struct error *error)
{
    const uint8_t version = read_u8(reader);
    if (version != IMAGE_VERSION)
        return FAIL(error, STATUS_UNSUPPORTED, "its snapshot has format %u and this weir reads %d",
                    version, IMAGE_VERSION);
    image->index = read_varint(reader);
    image->cluster = read_uuid(reader);
    memcpy(&image->secret, read_fixed(reader, sizeof image->secret), sizeof image->secret);
    TRY(decode_config(reader, SCOPE_CLUSTER, image->config, error));
    decode_brokers(reader, image);
    decode_readers(reader, image);
    for (size_t count = read_count(reader); count > 0 && !reader->failed; count--)
        TRY(decode_topic(reader, image, error));
    for (size_t count = read_count(reader); count > 0 && !reader->failed; count--) {
        struct quota quota = {read_sized(reader)};
        for (enum quota_kind kind = QUOTA_PRODUCE; kind < QUOTA_KIND_COUNT; kind++)
            quota.rates[kind] = read_rate(reader);
        draft_put_quota(image, quota);
    }
    for (size_t count = read_count(reader); count > 0 && !reader->failed; count--)
        TRY(decode_configured_group(reader, image, error));
    decode_purges(reader, &image->purges);
    decode_purges(reader, &image->table_drops);
    TRY(access_apply(NULL, read_sized(reader), &image->access, error));
    image->has_reached_bucket = read_u8(reader);
    image->bundle_fence = (int64_t)(read_varint(reader) % (ARCHIVE_OFFSET_MAX + 1));
    image->removed_count = read_varint(reader);
    image->is_rebalancing = read_u8(reader);
    image->config_index = read_varint(reader);
    image->feature_version = (uint32_t)read_varint(reader);
    image->next_group = read_varint(reader);
    image->next_producer_id = read_zigzag(reader);
    transforms_decode(reader, image);
    shadowing_decode(reader, image);
    const uint64_t last_group =
        image->assignments.count > 0 ? VECTOR_LAST(&image->assignments).group : CONTROLLER_GROUP;
    if (!reader_is_done(reader) || image->next_group <= last_group || image->next_producer_id < 0)
        return FAIL(error, STATUS_CORRUPT, "its snapshot is malformed");
    return STATUS_OK;
}
