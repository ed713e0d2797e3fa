/* The ways in which offsets go: with their group, with their topic, by age, and by OffsetDelete. */
#include "src/groups/coordinator.h"
#include "src/reactor/probe.h"

#define TOMBSTONE_BATCH_SIZE (256 * KIB)

/* The topics that a group's members read. */
struct topics_in_use {
    bool is_everything; /* for all that the coordinator knows */
    struct map names;
    struct arena arena;
};

struct burial {
    struct hosted_group *hosted;
    struct batch_builder *builder;
    /* NULL to take every offset. */
    bool (*takes)(const struct burial *burial, struct slice topic,
                  const struct offset_entry *entry);
    const struct topics_in_use *in_use;
    int64_t now_ms;
};

static void topics_in_use_free(struct topics_in_use *in_use)
{
    map_free(&in_use->names);
    arena_free(&in_use->arena);
}

static void note_use(struct topics_in_use *in_use, struct slice topic)
{
    if (map_get(&in_use->names, topic) == NULL)
        map_insert(&in_use->names, topic, in_use);
}

static bool is_in_use(const struct topics_in_use *in_use, struct slice topic)
{
    return in_use->is_everything || map_get(&in_use->names, topic) != NULL;
}

/* Every version of a subscription starts as the first does. */
static bool note_subscription(struct topics_in_use *in_use, struct slice metadata)
{
    struct consumer_protocol_subscription subscription;
    const struct protocol_memory memory = {&in_use->arena, GROUP_SIZE_MAX};
    if (metadata.size < sizeof(int16_t))
        return false;
    const struct slice rest =
        slice_make(metadata.data + sizeof(int16_t), metadata.size - sizeof(int16_t));
    if (PROTOCOL_DECODE(&subscription, 0, rest, memory, NULL) != STATUS_OK)
        return false;
    VECTOR_FOR_EACH (topic, &subscription.topics)
        note_use(in_use, *topic);
    arena_reset(&in_use->arena);
    return true;
}

static void note_consumers(struct topics_in_use *in_use, const struct consumer_group *group)
{
    LIST_FOR_EACH (member, &group->members, struct consumer, link)
        VECTOR_FOR_EACH (topic, &member->profile.subscribed_topic_names)
            note_use(in_use, *topic);
    LIST_FOR_EACH (pattern, &group->patterns, struct topic_pattern, link) {
        in_use->is_everything |= pattern->topics_version == -1;
        VECTOR_FOR_EACH (topic, &pattern->topics)
            note_use(in_use, *topic);
    }
}

static void find_topics_in_use(const struct hosted_group *hosted, struct topics_in_use *in_use)
{
    const struct group *group = &hosted->group;
    *in_use = (struct topics_in_use){.names.seed = group->members_by_id.seed};
    if (hosted->consumers != NULL)
        note_consumers(in_use, hosted->consumers);
    LIST_FOR_EACH (member, &group->members, struct member, link)
        in_use->is_everything = in_use->is_everything ||
                                !slice_equal(group->protocol_type, CONSUMER_PROTOCOL_TYPE) ||
                                !note_subscription(in_use, member_metadata(member));
}

static void bury(struct hosted_group *hosted, struct batch_builder *builder, struct slice topic,
                 int32_t partition)
{
    if (builder->records.size >= TOMBSTONE_BATCH_SIZE)
        hosted_write(hosted, builder);
    record_offset(hosted, builder, topic, partition, NULL);
    offsets_expect(&hosted->offsets, topic, partition, OFFSET_TOMBSTONE);
}

/* It goes backwards, so that the entries are later removed from the ends of their vectors. */
static size_t bury_offsets(const struct burial *burial)
{
    const struct offsets *offsets = &burial->hosted->offsets;
    size_t count = 0;
    for (size_t topics_left = offsets->topics.count; topics_left > 0; topics_left--) {
        const struct offset_topic *held = &offsets->topics.items[topics_left - 1];
        for (size_t left = held->entries.count; left > 0; left--) {
            const struct offset_entry *entry = &held->entries.items[left - 1];
            if (burial->takes != NULL && !burial->takes(burial, held->name, entry))
                continue;
            bury(burial->hosted, burial->builder, held->name, entry->partition);
            count++;
        }
    }
    return count;
}

void bury_all_offsets(struct hosted_group *hosted, struct batch_builder *builder)
{
    bury_offsets(&(struct burial){hosted, builder});
}

/* An entry that a record is on its way to is judged when that record, or its marker, is committed.
 */
static bool is_stale(const struct burial *burial, struct slice topic,
                     const struct offset_entry *entry)
{
    (void)topic;
    return offset_entry_is_at_rest(entry) &&
           !offset_applies(&entry->value, hosted_image(burial->hosted));
}

void bury_stale_offsets(struct hosted_group *hosted)
{
    AUTO(batch_builder_free) struct batch_builder builder = batch_builder_make(COMPRESSION_NONE);
    hosted->may_have_stale_offsets = false;
    shared_bury_stale(hosted);
    hosted->awaits_marker_to_bury = hosted->offsets.pending_count > 0 || hosted->write_count > 0;
    if (bury_offsets(&(struct burial){hosted, &builder, is_stale}) == 0)
        return;
    PROBE(hosted->group.shard, true, "offsets of a deleted topic buried");
    hosted_write(hosted, &builder);
}

/* As in Kafka, the offsets of a classic group that has had members age from when it became empty.
 */
static bool has_expired(const struct burial *burial, struct slice topic,
                        const struct offset_entry *entry)
{
    const struct hosted_group *hosted = burial->hosted;
    /* No pattern matches a topic that is newer than the image. */
    if (!offset_entry_is_at_rest(entry) || is_in_use(burial->in_use, topic) ||
        entry->value.topic_group >= hosted_image(hosted)->next_group)
        return false;
    if (id_is_of_transform(hosted->id))
        return image_has_deleted_transform(hosted_image(hosted), hosted->id);
    if (entry->value.expiry_time_ms != -1)
        return burial->now_ms >= entry->value.expiry_time_ms;
    const bool was_left = hosted->group.state == GROUP_EMPTY && hosted->state_time_ms != -1 &&
                          hosted->group.protocol_type.size > 0;
    const int64_t retention_ms =
        1000 * config_integer(hosted_image(hosted)->config, PROPERTY_GROUP_OFFSET_RETENTION_SEC);
    return (was_left ? hosted->state_time_ms : entry->value.commit_time_ms) <=
           burial->now_ms - retention_ms;
}

void bury_expired_offsets(struct hosted_group *hosted)
{
    const struct group *group = &hosted->group;
    if ((group->state != GROUP_EMPTY && group->state != GROUP_STABLE) || group->must_store)
        return;
    AUTO(batch_builder_free) struct batch_builder builder = batch_builder_make(COMPRESSION_NONE);
    AUTO(topics_in_use_free) struct topics_in_use in_use;
    find_topics_in_use(hosted, &in_use);
    const struct burial burial = {hosted, &builder, has_expired, &in_use,
                                  shard_wall_time_ms(group->shard)};
    if (bury_offsets(&burial) == 0)
        return;
    PROBE(group->shard, true, "offsets expired");
    hosted_write(hosted, &builder);
}

static enum kafka_error delete_offset(const struct burial *burial, struct slice topic,
                                      int32_t partition)
{
    struct hosted_group *hosted = burial->hosted;
    if (!topic_has_partition(image_find_topic(hosted_image(hosted), topic), partition))
        return KAFKA_UNKNOWN_TOPIC_OR_PARTITION;
    if (is_in_use(burial->in_use, topic))
        return KAFKA_GROUP_SUBSCRIBED_TO_TOPIC;
    const struct offset_entry *entry = offsets_find(&hosted->offsets, topic, partition);
    PROBE(hosted->group.shard, offset_entry_is_unstable(entry), "pending offset deleted");
    if (entry != NULL && !entry->is_doomed)
        bury(hosted, burial->builder, topic, partition);
    return KAFKA_NONE;
}

static enum kafka_error check_deletion(const struct hosted_group *hosted)
{
    const struct group *group = &hosted->group;
    if (hosted_is_new(hosted))
        return KAFKA_GROUP_ID_NOT_FOUND;
    if (group->state != GROUP_EMPTY && !slice_equal(group->protocol_type, CONSUMER_PROTOCOL_TYPE))
        return KAFKA_NON_EMPTY_GROUP;
    return check_backlog(hosted->coordinator->groups);
}

struct write *serve_offset_deletion(struct hosted_group *hosted, struct group_call *call)
{
    call->error = check_deletion(hosted);
    if (call->error != KAFKA_NONE)
        return NULL;
    AUTO(batch_builder_free) struct batch_builder builder = batch_builder_make(COMPRESSION_NONE);
    AUTO(topics_in_use_free) struct topics_in_use in_use;
    find_topics_in_use(hosted, &in_use);
    const struct burial burial = {hosted, &builder, .in_use = &in_use};
    struct offset_delete_response *response = call->response;
    VECTOR_FOR_EACH (topic, &response->topics)
        VECTOR_FOR_EACH (verdict, &topic->partitions)
            if (verdict->error_code == KAFKA_NONE)
                verdict->error_code = delete_offset(&burial, topic->name, verdict->partition_index);
    /* With nothing to write, an earlier tombstone may still be on its way. */
    return builder.records.size > 0 ? hosted_write(hosted, &builder) : hosted->last_write;
}
