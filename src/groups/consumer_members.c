/* A consumer group's members, and the sums and maps that follow them. */
#include <stdlib.h>

#include "src/groups/consumer_steps.h"

enum {
    GROUP_OVERHEAD = sizeof(struct consumer_group) + 1024, /* its maps */
    MEMBER_OVERHEAD = sizeof(struct consumer) + 768,
    RECORDS_OF_MEMBER = 3,
    FIRST_EPOCH = 1, /* so that a member can be given one before the first targets are ready */
};

struct consumer_group *consumer_group_create(struct shard *shard, struct slice id)
{
    const uint64_t seed = shard_random(shard);
    struct consumer_group *group = NEW(struct consumer_group);
    *group = (struct consumer_group){
        .shard = shard,
        .id = id,
        .epoch = FIRST_EPOCH,
        .assignment_epoch = FIRST_EPOCH,
        .topics_version = -1,
        .members_by_id.seed = seed,
        .members_by_instance.seed = seed,
        .patterns_by_text.seed = seed,
        .must_store = true,
        .has_new_epoch = true,
        .has_new_assignment_epoch = true,
        .deadline = TIME_NEVER,
    };
    return group;
}

void consumer_group_forget_changes(struct consumer_group *group)
{
    VECTOR_FOR_EACH (id, &group->removed_members)
        slice_free(id);
    VECTOR_FOR_EACH (text, &group->removed_patterns)
        slice_free(text);
    VECTOR_FREE(&group->removed_members);
    VECTOR_FREE(&group->removed_patterns);
    LIST_FOR_EACH (member, &group->members, struct consumer, link)
        member->changes = 0;
    LIST_FOR_EACH (pattern, &group->patterns, struct topic_pattern, link)
        pattern->is_changed = false;
    group->must_store = group->has_new_epoch = group->has_new_assignment_epoch = false;
}

void consumer_group_destroy(struct consumer_group *group)
{
    if (group == NULL)
        return;
    LIST_FOR_EACH (member, &group->members, struct consumer, link)
        consumer_remove(group, member);
    LIST_FOR_EACH (pattern, &group->patterns, struct topic_pattern, link)
        pattern_remove(group, pattern);
    partition_set_free(&group->held);
    partition_set_free(&group->released);
    CHECK(group->size == 0 && group->classic_count == 0 && group->target_count == 0);
    consumer_group_forget_changes(group);
    map_free(&group->members_by_id);
    map_free(&group->members_by_instance);
    map_free(&group->patterns_by_text);
    memory_free(group);
}

size_t consumer_group_size(const struct consumer_group *group)
{
    return GROUP_OVERHEAD + group->size +
           CONSUMER_PARTITION_SIZE * MAX(group->target_count, group->held.count);
}

void consumer_group_raise_epoch(struct consumer_group *group)
{
    group->epoch = group->epoch < INT32_MAX ? group->epoch + 1 : FIRST_EPOCH;
    group->has_new_epoch = group->must_store = true;
}

enum kafka_error consumer_group_check_growth(const struct consumer_group *group, size_t growth,
                                             size_t room)
{
    if (growth > 0 && consumer_group_size(group) + growth > CONSUMER_GROUP_SIZE_MAX)
        return KAFKA_GROUP_MAX_SIZE_REACHED;
    return growth > room ? KAFKA_COORDINATOR_NOT_AVAILABLE : KAFKA_NONE;
}

static struct consumer *consumer_find_instance(const struct consumer_group *group,
                                               struct slice instance_id)
{
    return slice_is_null(instance_id) ? NULL : map_get(&group->members_by_instance, instance_id);
}

enum kafka_error consumer_find(const struct consumer_group *group, struct slice id,
                               struct slice instance_id, struct consumer **found)
{
    *found = slice_is_null(instance_id) ? map_get(&group->members_by_id, id)
                                        : consumer_find_instance(group, instance_id);
    if (*found == NULL)
        return KAFKA_UNKNOWN_MEMBER_ID;
    return slice_equal((*found)->id, id) ? KAFKA_NONE : KAFKA_FENCED_INSTANCE_ID;
}

/* It counts the keys too, and all of it twice, which bounds the batch that holds its records. */
static size_t member_size(const struct consumer_group *group, struct slice id,
                          const struct consumer_group_member_metadata_value *profile)
{
    size_t size = RECORDS_OF_MEMBER * (group->id.size + id.size) + profile->instance_id.size +
                  profile->rack_id.size + profile->client_id.size + profile->client_host.size +
                  profile->subscribed_topic_regex.size;
    VECTOR_FOR_EACH (name, &profile->subscribed_topic_names)
        size += CONSUMER_NAME_OVERHEAD / 2 + name->size;
    VECTOR_FOR_EACH (protocol, &profile->classic_member_metadata.supported_protocols)
        size += CONSUMER_NAME_OVERHEAD + protocol->name.size + protocol->metadata.size;
    return MEMBER_OVERHEAD + 2 * size;
}

size_t consumer_growth(const struct consumer_group *group, const struct consumer *member,
                       struct slice id, const struct consumer_group_member_metadata_value *profile)
{
    const struct slice text = profile->subscribed_topic_regex;
    size_t size = member_size(group, id, profile);
    if (text.size > 0 && map_get(&group->patterns_by_text, text) == NULL)
        size += pattern_size(group, text);
    return size - MIN(size, member != NULL ? member->size : 0);
}

static void charge(struct consumer_group *group, struct consumer *member, size_t size)
{
    group->size = group->size - member->size + size;
    member->size = size;
}

static void take_id(struct consumer_group *group, struct consumer *member, struct slice id)
{
    member->id = slice_clone(id);
    map_insert(&group->members_by_id, member->id, member);
    charge(group, member, member_size(group, id, &member->profile));
    consumer_changed(group, member, CHANGED_ALL);
}

static void give_up_id(struct consumer_group *group, struct consumer *member)
{
    map_remove(&group->members_by_id, member->id);
    if (group->is_replaying)
        slice_free(&member->id);
    else
        VECTOR_PUSH(&group->removed_members, member->id);
}

struct consumer_group_member_metadata_value consumer_blank_profile(void)
{
    struct consumer_group_member_metadata_value profile =
        consumer_group_member_metadata_value_defaults;
    profile.instance_id = profile.rack_id = profile.server_assignor = SLICE_NULL;
    profile.classic_member_metadata.presence = PROTOCOL_ABSENT;
    return profile;
}

struct consumer *consumer_create(struct consumer_group *group, struct slice id)
{
    struct consumer *member = NEW(struct consumer);
    member->profile = consumer_blank_profile();
    member->previous_epoch = -1;
    member->rebalance_end = TIME_NEVER;
    take_id(group, member, id);
    list_push(&group->members, &member->link);
    return member;
}

struct consumer *consumer_seat(struct consumer_group *group, struct slice id,
                               struct consumer_group_member_metadata_value profile)
{
    struct consumer *member = map_get(&group->members_by_id, id);
    struct consumer *holder = consumer_find_instance(group, profile.instance_id);
    if (holder != NULL && holder != member) {
        if (member != NULL)
            consumer_remove(group, member);
        consumer_group_release(group);
        member = holder;
        give_up_id(group, member);
        take_id(group, member, id);
        member->epoch = member->previous_epoch = EPOCH_JOIN;
    }
    if (member == NULL)
        member = consumer_create(group, id);
    if (consumer_set_profile(group, member, profile))
        consumer_group_raise_epoch(group);
    return member;
}

static void drop_profile(struct consumer_group *group, struct consumer *member)
{
    if (consumer_find_instance(group, member->profile.instance_id) == member)
        map_remove(&group->members_by_instance, member->profile.instance_id);
    group->classic_count -= consumer_is_classic(member);
    if (member->pattern != NULL && member->pattern->sponsor == member)
        member->pattern->sponsor = NULL;
    if (member->pattern != NULL && --member->pattern->user_count == 0)
        pattern_remove(group, member->pattern);
    memory_free(member->profile.subscribed_topic_names.items);
    memory_free(member->profile.classic_member_metadata.supported_protocols.items);
    slice_free(&member->encoded_profile);
    slice_free(&member->subscription);
}

static void append_held(struct partition_set *list, const struct consumer *member)
{
    VECTOR_FOR_EACH (partition, &member->assigned)
        VECTOR_PUSH(list, *partition);
    VECTOR_FOR_EACH (partition, &member->revoking)
        VECTOR_PUSH(list, *partition);
}

void consumer_group_release(struct consumer_group *group)
{
    if (group->released.count == 0)
        return;
    partition_set_sort(&group->released);
    partition_set_replace(&group->held, partition_set_without(&group->held, &group->released));
    partition_set_free(&group->released);
}

void consumer_remove(struct consumer_group *group, struct consumer *member)
{
    if (!group->is_replaying)
        append_held(&group->released, member);
    partition_set_free(&member->assigned);
    partition_set_free(&member->revoking);
    consumer_set_target(group, member, (struct partition_set){0});
    drop_profile(group, member);
    give_up_id(group, member);
    charge(group, member, 0);
    link_remove(&member->link);
    memory_free(member);
    consumer_group_raise_epoch(group);
}

static int compare_names(const void *a, const void *b)
{
    return slice_compare(*(const struct slice *)a, *(const struct slice *)b);
}

static void *copy_items(const void *items, size_t size)
{
    return size > 0 ? memcpy(memory_allocate(size), items, size) : NULL;
}

/* Its items are the caller's to free. */
static struct string_array sorted_names(const struct string_array *names)
{
    struct string_array sorted = {copy_items(names->items, names->count * sizeof *names->items)};
    if (sorted.items == NULL)
        return sorted;
    qsort(sorted.items, names->count, sizeof *sorted.items, compare_names);
    for (size_t place = 0; place < names->count; place++)
        if (sorted.count == 0 || !slice_equal(VECTOR_LAST(&sorted), sorted.items[place]))
            sorted.items[sorted.count++] = sorted.items[place];
    return sorted;
}

static struct slice encode_profile(struct consumer_group_member_metadata_value profile)
{
    AUTO(chain_free) struct chain bytes = {0};
    profile.subscribed_topic_names = sorted_names(&profile.subscribed_topic_names);
    PROTOCOL_ENCODE_VERSIONED(&profile, 0, &bytes);
    memory_free(profile.subscribed_topic_names.items);
    return slice_clone(chain_flatten(&bytes));
}

/* Its two arrays are the caller's to free. */
static struct consumer_group_member_metadata_value decode_profile(struct slice encoded)
{
    AUTO(arena_free) struct arena arena = {0};
    struct consumer_group_member_metadata_value profile;
    const struct protocol_memory memory = {&arena, SIZE_MAX};
    CHECK(PROTOCOL_DECODE_VERSIONED(&profile, NULL, encoded, memory, NULL) == STATUS_OK);
    struct string_array *names = &profile.subscribed_topic_names;
    struct consumer_group_member_metadata_value_classic *classic = &profile.classic_member_metadata;
    names->items = copy_items(names->items, names->count * sizeof *names->items);
    classic->supported_protocols.items =
        copy_items(classic->supported_protocols.items,
                   classic->supported_protocols.count * sizeof *classic->supported_protocols.items);
    return profile;
}

static struct slice encode_subscription(const struct consumer_group_member_metadata_value *profile)
{
    AUTO(writer_free) struct writer bytes = {0};
    write_sized(&bytes, profile->subscribed_topic_regex);
    VECTOR_FOR_EACH (name, &profile->subscribed_topic_names)
        write_sized(&bytes, *name);
    return slice_clone(writer_slice(&bytes));
}

bool consumer_set_profile(struct consumer_group *group, struct consumer *member,
                          struct consumer_group_member_metadata_value profile)
{
    struct slice encoded = encode_profile(profile);
    if (slice_equal(encoded, member->encoded_profile)) {
        slice_free(&encoded);
        return false;
    }
    profile = decode_profile(encoded);
    const struct slice subscription = encode_subscription(&profile);
    const bool asks_anew = !slice_equal(subscription, member->subscription) ||
                           !slice_equal(profile.server_assignor, member->profile.server_assignor);
    struct topic_pattern *pattern = NULL;
    if (profile.subscribed_topic_regex.size > 0) {
        pattern = pattern_get(group, profile.subscribed_topic_regex);
        pattern->user_count++;
    }
    drop_profile(group, member);
    member->profile = profile;
    member->encoded_profile = encoded;
    member->subscription = subscription;
    member->pattern = pattern;
    group->classic_count += consumer_is_classic(member);
    if (!slice_is_null(profile.instance_id)) {
        /* Only a replay can meet an earlier holder, which a later record then removes. */
        map_remove(&group->members_by_instance, profile.instance_id);
        map_insert(&group->members_by_instance, profile.instance_id, member);
    }
    charge(group, member, member_size(group, member->id, &profile));
    consumer_changed(group, member, CHANGED_PROFILE);
    return asks_anew;
}

void consumer_hold(struct consumer_group *group, struct consumer *member,
                   struct partition_set assigned, struct partition_set revoking)
{
    AUTO(partition_set_free)
    struct partition_set before = partition_set_sum(&member->assigned, &member->revoking);
    AUTO(partition_set_free) struct partition_set after = partition_set_sum(&assigned, &revoking);
    if (!partition_set_equal(&before, &after)) {
        AUTO(partition_set_free)
        struct partition_set others = partition_set_without(&group->held, &before);
        partition_set_replace(&group->held, partition_set_sum(&others, &after));
    }
    const bool is_reassigned = !partition_set_equal(&assigned, &member->assigned);
    member->assigned_revision += is_reassigned;
    if (is_reassigned || !partition_set_equal(&revoking, &member->revoking))
        consumer_changed(group, member, CHANGED_ASSIGNMENT);
    partition_set_replace(&member->assigned, assigned);
    partition_set_replace(&member->revoking, revoking);
}

void consumer_set_target(struct consumer_group *group, struct consumer *member,
                         struct partition_set target)
{
    if (!partition_set_equal(&target, &member->target))
        consumer_changed(group, member, CHANGED_TARGET);
    group->target_count = group->target_count - member->target.count + target.count;
    partition_set_replace(&member->target, target);
}

void consumer_group_gather_held(struct consumer_group *group)
{
    group->held.count = 0;
    LIST_FOR_EACH (member, &group->members, struct consumer, link)
        append_held(&group->held, member);
    partition_set_sort(&group->held);
}

void consumer_renew_session(struct consumer_group *group, struct consumer *member,
                            struct consumer_terms terms)
{
    const int32_t timeout_ms = consumer_is_classic(member)
                                   ? member->profile.classic_member_metadata.session_timeout_ms
                                   : terms.session_timeout_ms;
    member->session_end = group->shard->now + timeout_ms * MILLISECOND;
    consumer_group_wake_by(group, member->session_end);
}

void consumer_start_rebalance_timeout(struct consumer_group *group, struct consumer *member)
{
    if (member->rebalance_end == TIME_NEVER)
        member->rebalance_end =
            group->shard->now + member->profile.rebalance_timeout_ms * MILLISECOND;
    consumer_group_wake_by(group, member->rebalance_end);
}
