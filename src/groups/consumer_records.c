/* A consumer group's records in __consumer_offsets, in Kafka's formats. A share group's are the
 * same, under types that Kafka does not have.
 *
 * What one step changes goes into one batch. A member's profile and the group's epoch are buried
 * last, and their tombstones take all the rest with them. */
#include "src/groups/consumer_steps.h"

/* The number in front of each key. */
enum record_type {
    RECORD_EPOCH = 3,
    RECORD_PROFILE = 5,
    RECORD_ASSIGNMENT_EPOCH = 6,
    RECORD_TARGET = 7,
    RECORD_ASSIGNMENT = 8,
    RECORD_PATTERN = 16,
};

enum {
    SHARE_TYPES = 1000 /* is added to those */
};

struct saver {
    struct consumer_group *group;
    struct batch_builder *builder;
    int64_t now_ms;
};

/* Every key is the group's id, and then the member's id or the pattern, where there is one. */
static void add(const struct saver *saver, enum record_type type, struct slice subject,
                struct slice value)
{
    AUTO(writer_free) struct writer key = {0};
    write_be16(&key, saver->group->is_share ? SHARE_TYPES + type : type);
    write_be16(&key, (uint16_t)saver->group->id.size);
    write_bytes(&key, saver->group->id);
    if (!slice_is_null(subject)) {
        write_be16(&key, (uint16_t)subject.size);
        write_bytes(&key, subject);
    }
    batch_builder_add(saver->builder, saver->now_ms, writer_slice(&key), value);
}

static void add_value(const struct saver *saver, enum record_type type, struct slice subject,
                      const struct protocol_type *layout, const void *value)
{
    AUTO(chain_free) struct chain bytes = {0};
    protocol_encode_versioned(layout, value, 0, &bytes);
    add(saver, type, subject, chain_flatten(&bytes));
}

static void save_target(const struct saver *saver, const struct consumer *member)
{
    AUTO(arena_free) struct arena arena = {0};
    struct consumer_group_target_assignment_member_value value;
    const struct topic_runs runs = partition_set_runs(&member->target, &arena);
    TOPIC_RUNS_EXPORT(runs, &arena, &value.topic_partitions);
    add_value(saver, RECORD_TARGET, member->id, PROTOCOL_TYPE(&value), &value);
}

static void save_assignment(const struct saver *saver, const struct consumer *member)
{
    AUTO(arena_free) struct arena arena = {0};
    struct consumer_group_current_member_assignment_value value = {
        member->epoch, member->previous_epoch, (int8_t)member->state};
    const struct topic_runs assigned = partition_set_runs(&member->assigned, &arena);
    const struct topic_runs revoking = partition_set_runs(&member->revoking, &arena);
    TOPIC_RUNS_EXPORT(assigned, &arena, &value.assigned_partitions);
    TOPIC_RUNS_EXPORT(revoking, &arena, &value.partitions_pending_revocation);
    for (size_t run = 0; run < assigned.count; run++)
        value.assigned_partitions.items[run].assignment_epochs = assigned.items[run].epochs;
    for (size_t run = 0; run < revoking.count; run++)
        value.partitions_pending_revocation.items[run].assignment_epochs =
            revoking.items[run].epochs;
    add_value(saver, RECORD_ASSIGNMENT, member->id, PROTOCOL_TYPE(&value), &value);
}

static void save_patterns(const struct saver *saver)
{
    LIST_FOR_EACH (pattern, &saver->group->patterns, struct topic_pattern, link) {
        const struct consumer_group_regular_expression_value value = {
            {pattern->topics.items, pattern->topics.count}, pattern->topics_version, saver->now_ms};
        if (pattern->is_changed)
            add_value(saver, RECORD_PATTERN, pattern->text, PROTOCOL_TYPE(&value), &value);
    }
}

static void bury_member(const struct saver *saver, struct slice id)
{
    add(saver, RECORD_ASSIGNMENT, id, SLICE_NULL);
    add(saver, RECORD_TARGET, id, SLICE_NULL);
    add(saver, RECORD_PROFILE, id, SLICE_NULL);
}

static void bury_removed(const struct saver *saver)
{
    VECTOR_FOR_EACH (id, &saver->group->removed_members)
        bury_member(saver, *id);
    VECTOR_FOR_EACH (text, &saver->group->removed_patterns)
        add(saver, RECORD_PATTERN, *text, SLICE_NULL);
}

void consumer_group_save(struct consumer_group *group, struct batch_builder *builder,
                         int64_t now_ms)
{
    const struct saver saver = {group, builder, now_ms};
    const struct consumer_group_metadata_value epoch = {group->epoch, group->metadata_hash};
    const struct consumer_group_target_assignment_metadata_value targets = {group->assignment_epoch,
                                                                            now_ms};
    bury_removed(&saver);
    LIST_FOR_EACH (member, &group->members, struct consumer, link)
        if (member->changes & CHANGED_PROFILE)
            add(&saver, RECORD_PROFILE, member->id, member->encoded_profile);
    save_patterns(&saver);
    if (group->has_new_epoch)
        add_value(&saver, RECORD_EPOCH, SLICE_NULL, PROTOCOL_TYPE(&epoch), &epoch);
    LIST_FOR_EACH (member, &group->members, struct consumer, link)
        if (member->changes & CHANGED_TARGET)
            save_target(&saver, member);
    if (group->has_new_assignment_epoch)
        add_value(&saver, RECORD_ASSIGNMENT_EPOCH, SLICE_NULL, PROTOCOL_TYPE(&targets), &targets);
    LIST_FOR_EACH (member, &group->members, struct consumer, link)
        if (member->changes & CHANGED_ASSIGNMENT)
            save_assignment(&saver, member);
    consumer_group_forget_changes(group);
}

void consumer_group_bury(struct consumer_group *group, struct batch_builder *builder,
                         int64_t now_ms)
{
    const struct saver saver = {group, builder, now_ms};
    bury_removed(&saver);
    LIST_FOR_EACH (member, &group->members, struct consumer, link)
        bury_member(&saver, member->id);
    LIST_FOR_EACH (pattern, &group->patterns, struct topic_pattern, link)
        add(&saver, RECORD_PATTERN, pattern->text, SLICE_NULL);
    add(&saver, RECORD_ASSIGNMENT_EPOCH, SLICE_NULL, SLICE_NULL);
    add(&saver, RECORD_EPOCH, SLICE_NULL, SLICE_NULL);
    consumer_group_destroy(group);
}

bool consumer_key_decode(struct slice bytes, struct consumer_key *key)
{
    struct reader reader = reader_make(bytes);
    *key = (struct consumer_key){read_be16(&reader)};
    key->is_share = key->type >= SHARE_TYPES;
    key->type -= key->is_share ? SHARE_TYPES : 0;
    key->group_id = read_bytes(&reader, read_be16(&reader));
    if (key->type == RECORD_EPOCH || key->type == RECORD_ASSIGNMENT_EPOCH)
        return !reader.failed;
    key->subject = read_bytes(&reader, read_be16(&reader));
    return !reader.failed && (key->type == RECORD_PROFILE || key->type == RECORD_TARGET ||
                              key->type == RECORD_ASSIGNMENT || key->type == RECORD_PATTERN);
}

static struct consumer *replayed_member(struct consumer_group *group, struct slice id)
{
    struct consumer *member = map_get(&group->members_by_id, id);
    return member != NULL ? member : consumer_create(group, id);
}

static enum status replay_target(struct consumer_group *group, struct slice id, struct slice bytes,
                                 struct protocol_memory memory, struct error *error)
{
    struct consumer_group_target_assignment_member_value value;
    TRY(PROTOCOL_DECODE_VERSIONED(&value, NULL, bytes, memory, error));
    struct partition_set target = {0};
    VECTOR_FOR_EACH (topic, &value.topic_partitions)
        partition_set_append(&target, topic->topic_id, &topic->partitions, NULL);
    partition_set_sort(&target);
    consumer_set_target(group, replayed_member(group, id), target);
    return STATUS_OK;
}

static enum status replay_assignment(struct consumer *member, struct slice bytes,
                                     struct protocol_memory memory, struct error *error)
{
    struct consumer_group_current_member_assignment_value value;
    TRY(PROTOCOL_DECODE_VERSIONED(&value, NULL, bytes, memory, error));
    if (value.state < CONSUMER_STABLE || value.state > CONSUMER_AWAITING)
        return FAIL(error, STATUS_UNSUPPORTED, "this version knows no member state %d",
                    value.state);
    member->epoch = value.member_epoch;
    member->previous_epoch = value.previous_member_epoch;
    member->state = (enum consumer_state)value.state;
    partition_set_free(&member->assigned);
    partition_set_free(&member->revoking);
    VECTOR_FOR_EACH (topic, &value.assigned_partitions)
        partition_set_append(&member->assigned, topic->topic_id, &topic->partitions,
                             &topic->assignment_epochs);
    VECTOR_FOR_EACH (topic, &value.partitions_pending_revocation)
        partition_set_append(&member->revoking, topic->topic_id, &topic->partitions,
                             &topic->assignment_epochs);
    partition_set_sort(&member->assigned);
    partition_set_sort(&member->revoking);
    return STATUS_OK;
}

static enum status replay_value(struct consumer_group *group, struct consumer_key key,
                                struct slice bytes, struct protocol_memory memory,
                                struct error *error)
{
    struct consumer_group_metadata_value epoch;
    struct consumer_group_target_assignment_metadata_value targets;
    struct consumer_group_member_metadata_value profile;
    struct consumer_group_regular_expression_value found;
    switch ((enum record_type)key.type) {
    case RECORD_EPOCH:
        TRY(PROTOCOL_DECODE_VERSIONED(&epoch, NULL, bytes, memory, error));
        group->epoch = epoch.epoch;
        group->metadata_hash = epoch.metadata_hash;
        return STATUS_OK;
    case RECORD_ASSIGNMENT_EPOCH:
        TRY(PROTOCOL_DECODE_VERSIONED(&targets, NULL, bytes, memory, error));
        group->assignment_epoch = targets.assignment_epoch;
        return STATUS_OK;
    case RECORD_PROFILE:
        TRY(PROTOCOL_DECODE_VERSIONED(&profile, NULL, bytes, memory, error));
        consumer_set_profile(group, replayed_member(group, key.subject), profile);
        return STATUS_OK;
    case RECORD_PATTERN:
        TRY(PROTOCOL_DECODE_VERSIONED(&found, NULL, bytes, memory, error));
        pattern_set_topics(group, pattern_get(group, key.subject), &found.topics);
        pattern_get(group, key.subject)->topics_version = found.version;
        return STATUS_OK;
    case RECORD_TARGET:
        return replay_target(group, key.subject, bytes, memory, error);
    case RECORD_ASSIGNMENT:
        return replay_assignment(replayed_member(group, key.subject), bytes, memory, error);
    }
    UNREACHABLE();
}

static void replay_tombstone(struct consumer_group **group, struct consumer_key key)
{
    struct consumer *member = map_get(&(*group)->members_by_id, key.subject);
    struct topic_pattern *pattern = map_get(&(*group)->patterns_by_text, key.subject);
    const int32_t epoch = (*group)->epoch;
    if (key.type == RECORD_PROFILE && member != NULL) {
        consumer_remove(*group, member);
        (*group)->epoch = epoch;
    } else if (key.type == RECORD_PATTERN && pattern != NULL) {
        pattern_set_topics(*group, pattern, &(struct string_array){0});
        pattern->topics_version = -1;
    } else if (key.type == RECORD_EPOCH) {
        consumer_group_destroy(*group);
        *group = NULL;
    }
}

enum status consumer_group_replay(struct consumer_group **group, struct shard *shard,
                                  struct consumer_key key, struct slice value, struct error *error)
{
    AUTO(arena_free) struct arena arena = {0};
    if (slice_is_null(value)) {
        if (*group != NULL)
            replay_tombstone(group, key);
        return STATUS_OK;
    }
    if (*group == NULL)
        *group = consumer_group_create(shard, key.group_id);
    (*group)->is_replaying = true;
    (*group)->is_share = key.is_share;
    return replay_value(*group, key, value,
                        (struct protocol_memory){&arena, CONSUMER_GROUP_SIZE_MAX}, error);
}

void consumer_group_resume(struct consumer_group *group, struct consumer_terms terms)
{
    group->is_replaying = false;
    LIST_FOR_EACH (pattern, &group->patterns, struct topic_pattern, link)
        if (pattern->user_count == 0)
            pattern_remove(group, pattern);
    consumer_group_gather_held(group);
    consumer_group_forget_changes(group);
    LIST_FOR_EACH (member, &group->members, struct consumer, link) {
        consumer_renew_session(group, member, terms);
        if (member->state == CONSUMER_REVOKING)
            consumer_start_rebalance_timeout(group, member);
    }
}
