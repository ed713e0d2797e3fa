/* Computes what each member of a consumer group should come to have. */
#include <stdlib.h>

#include "src/groups/consumer_steps.h"
#include "src/reactor/probe.h"

struct interest {
    const struct topic *topic;
    uint32_t cohort;
};

struct survey {
    struct arena arena;
    struct consumer **members;           /* in the order that decides their ranges */
    VECTOR(struct interest) interests;   /* by topic id */
    VECTOR(const struct topic *) topics; /* in the order of the input's */
    size_t partition_count;
    struct assignor_input input;
};

static void survey_free(struct survey *survey)
{
    VECTOR_FREE(&survey->interests);
    VECTOR_FREE(&survey->topics);
    arena_free(&survey->arena);
}

enum assignor consumer_group_assignor(const struct consumer_group *group)
{
    size_t votes[ASSIGNOR_COUNT + 1] = {0};
    LIST_FOR_EACH (member, &group->members, struct consumer, link)
        votes[assignor_find(member->profile.server_assignor)]++;
    return votes[ASSIGNOR_RANGE] > votes[ASSIGNOR_UNIFORM] ? ASSIGNOR_RANGE : ASSIGNOR_UNIFORM;
}

/* A static member keeps its place when its id changes. */
static int compare_members(const void *first, const void *second)
{
    const struct consumer *a = *(struct consumer *const *)first;
    const struct consumer *b = *(struct consumer *const *)second;
    const int order = slice_compare(a->profile.instance_id, b->profile.instance_id);
    if (order == 0)
        return slice_compare(a->id, b->id);
    return a->profile.instance_id.size == 0 || b->profile.instance_id.size == 0 ? -order : order;
}

static int compare_interests(const void *first, const void *second)
{
    const struct interest *a = first;
    const struct interest *b = second;
    const int order = uuid_compare(a->topic->id, b->topic->id);
    return order != 0 ? order : (a->cohort > b->cohort) - (a->cohort < b->cohort);
}

static void note_interest(struct survey *survey, const struct image *image, struct slice name)
{
    const struct topic *topic = image_find_topic(image, name);
    if (topic != NULL)
        VECTOR_PUSH(&survey->interests,
                    (struct interest){topic, (uint32_t)survey->input.cohort_count});
}

static void add_cohort(struct survey *survey, const struct image *image,
                       const struct consumer *member)
{
    VECTOR_FOR_EACH (name, &member->profile.subscribed_topic_names)
        note_interest(survey, image, *name);
    if (member->pattern != NULL)
        VECTOR_FOR_EACH (name, &member->pattern->topics)
            note_interest(survey, image, *name);
    survey->input.cohort_count++;
}

/* False when the subscriptions are too many to compare. */
static bool survey_members(struct survey *survey, const struct consumer_group *group,
                           const struct image *image)
{
    size_t count = 0;
    survey->members = ARENA_ARRAY(&survey->arena, struct consumer *, group->members.count);
    LIST_FOR_EACH (member, &group->members, struct consumer, link)
        survey->members[count++] = member;
    qsort((void *)survey->members, count, sizeof(struct consumer *), compare_members);
    uint32_t *cohort_of = ARENA_ARRAY(&survey->arena, uint32_t, count);
    AUTO(map_free) struct map cohorts = {.seed = group->members_by_id.seed};
    for (size_t place = 0; place < count; place++) {
        const struct consumer *member = survey->members[place];
        const uint32_t *known = map_get(&cohorts, member->subscription);
        cohort_of[place] = known != NULL ? *known : (uint32_t)survey->input.cohort_count;
        if (known != NULL)
            continue;
        map_insert(&cohorts, member->subscription, &cohort_of[place]);
        add_cohort(survey, image, member);
        if (survey->interests.count > CONSUMER_PARTITIONS_MAX)
            return false;
    }
    survey->input.cohort_of = cohort_of;
    survey->input.member_count = count;
    return true;
}

static void survey_topics(struct survey *survey)
{
    const size_t count = survey->interests.count;
    if (count > 1)
        qsort(survey->interests.items, count, sizeof(struct interest), compare_interests);
    VECTOR_FOR_EACH (interest, &survey->interests) {
        if (survey->topics.count > 0 && VECTOR_LAST(&survey->topics) == interest->topic)
            continue;
        VECTOR_PUSH(&survey->topics, interest->topic);
        survey->partition_count += (size_t)interest->topic->partition_count;
    }
}

/* FNV-1a. It is stored, so it must not change. */
static int64_t hash_topics(const struct survey *survey)
{
    uint64_t hash = 0xcbf29ce484222325;
    VECTOR_FOR_EACH (topic, &survey->topics) {
        uint8_t bytes[sizeof(struct uuid) + sizeof(int32_t)];
        memcpy(bytes, (*topic)->id.bytes, sizeof(struct uuid));
        store_be32(bytes + sizeof(struct uuid), (uint32_t)(*topic)->partition_count);
        for (size_t place = 0; place < sizeof bytes; place++)
            hash = (hash ^ bytes[place]) * 0x100000001b3;
    }
    return (int64_t)hash;
}

static void list_topics(struct survey *survey)
{
    struct assignor_topic *listed =
        ARENA_ARRAY(&survey->arena, struct assignor_topic, survey->topics.count);
    uint32_t *cohorts = ARENA_ARRAY(&survey->arena, uint32_t, survey->interests.count);
    int32_t *owners = ARENA_ARRAY(&survey->arena, int32_t, survey->partition_count);
    for (size_t place = 0; place < survey->partition_count; place++)
        owners[place] = NO_OWNER;
    survey->input.topics.items = listed;
    survey->input.topics.count = survey->topics.count;
    size_t next = 0;
    VECTOR_FOR_EACH (topic, &survey->topics) {
        *listed = (struct assignor_topic){{owners, (size_t)(*topic)->partition_count}, {cohorts}};
        for (; next < survey->interests.count && survey->interests.items[next].topic == *topic;
             next++) {
            const uint32_t cohort = survey->interests.items[next].cohort;
            if (listed->cohorts.count == 0 || VECTOR_LAST(&listed->cohorts) != cohort)
                cohorts[listed->cohorts.count++] = cohort;
        }
        owners += listed->owners.count;
        cohorts += listed++->cohorts.count;
    }
}

static void note_old_target(struct survey *survey, size_t member)
{
    VECTOR_FOR_EACH (partition, &survey->members[member]->target) {
        const size_t place = VECTOR_COUNT_WHILE(&survey->topics, topic,
                                                uuid_compare((*topic)->id, partition->topic) < 0);
        if (place < survey->topics.count &&
            uuid_equal(survey->topics.items[place]->id, partition->topic) &&
            topic_has_partition(survey->topics.items[place], partition->index))
            survey->input.topics.items[place].owners.items[partition->index] = (int32_t)member;
    }
}

static void divide(const struct consumer_group *group, struct survey *survey,
                   struct partition_set *targets)
{
    for (size_t member = 0; member < survey->input.member_count; member++)
        note_old_target(survey, member);
    assignor_run(consumer_group_assignor(group), &survey->input, &survey->arena);
    const struct assignor_topic *shared = survey->input.topics.items;
    VECTOR_FOR_EACH (topic, &survey->topics) {
        for (int32_t index = 0; index < (*topic)->partition_count; index++)
            VECTOR_PUSH(&targets[shared->owners.items[index]],
                        (struct topic_partition){(*topic)->id, index});
        shared++;
    }
}

/* For a share group: deals each topic's partitions to its subscribers, going round the fewer of the
 * two until all of both have a turn. The next topic starts where this one ended. */
static void spread(struct survey *survey, struct partition_set *targets)
{
    const struct assignor_topic *shared = survey->input.topics.items;
    size_t *subscribers = ARENA_ARRAY(&survey->arena, size_t, survey->input.member_count);
    const struct topic **wanted =
        ARENA_ARRAY(&survey->arena, const struct topic *, survey->input.cohort_count);
    size_t turn = 0;
    VECTOR_FOR_EACH (topic, &survey->topics) {
        VECTOR_FOR_EACH (cohort, &shared->cohorts)
            wanted[*cohort] = *topic;
        size_t count = 0;
        for (size_t member = 0; member < survey->input.member_count; member++)
            if (wanted[survey->input.cohort_of[member]] == *topic)
                subscribers[count++] = member;
        const size_t partition_count = shared++->owners.count;
        CHECK(count > 0 && partition_count > 0);
        for (size_t dealt = 0; dealt < MAX(count, partition_count); dealt++) {
            struct partition_set *target = &targets[subscribers[turn++ % count]];
            VECTOR_PUSH(target,
                        (struct topic_partition){(*topic)->id, (int32_t)(dealt % partition_count)});
        }
    }
}

static void assign(struct consumer_group *group, struct survey *survey)
{
    const size_t count = survey->input.member_count;
    struct partition_set *targets = ARENA_ARRAY(&survey->arena, struct partition_set, count);
    list_topics(survey);
    if (group->is_share)
        spread(survey, targets);
    else
        divide(group, survey, targets);
    for (size_t member = 0; member < count; member++)
        consumer_set_target(group, survey->members[member], targets[member]);
    group->assignment_epoch = group->epoch;
    group->has_new_assignment_epoch = group->must_store = true;
}

static bool has_room(const struct consumer_group *group, const struct survey *survey, size_t room)
{
    const size_t charged_count = MAX(group->target_count, group->held.count);
    size_t needed_count = survey->partition_count;
    if (group->is_share)
        LIST_FOR_EACH (member, &group->members, struct consumer, link)
            needed_count += member->profile.subscribed_topic_names.count;
    const size_t added_count = needed_count - MIN(needed_count, charged_count);
    return consumer_group_check_growth(group, added_count * CONSUMER_PARTITION_SIZE, room) ==
           KAFKA_NONE;
}

/* False when there is no room. The members then go on with the targets that they have. */
static bool follow_topics(struct consumer_group *group, struct consumer_terms terms)
{
    AUTO(survey_free) struct survey survey = {0};
    if (!survey_members(&survey, group, terms.image))
        return false;
    survey_topics(&survey);
    const int64_t hash = hash_topics(&survey);
    if (hash != group->metadata_hash) {
        PROBE(group->shard, group->epoch == group->assignment_epoch, "consumers' topics changed");
        if (group->epoch == group->assignment_epoch)
            consumer_group_raise_epoch(group);
        group->metadata_hash = hash;
        group->has_new_epoch = group->must_store = true;
    }
    group->topics_version = topics_version_of(terms.image);
    if (group->epoch == group->assignment_epoch)
        return true;
    if (!has_room(group, &survey, terms.room) || FAULT_SITE(group->shard, "targets find no room"))
        return false;
    assign(group, &survey);
    return true;
}

void consumer_group_refresh_targets(struct consumer_group *group, struct consumer_terms terms)
{
    if (group->shard->now < group->next_try ||
        (group->epoch == group->assignment_epoch &&
         group->topics_version == topics_version_of(terms.image)) ||
        follow_topics(group, terms))
        return;
    group->lacks_room = true;
    group->next_try = group->shard->now + terms.heartbeat_interval_ms * MILLISECOND;
}

void consumer_group_refresh(struct consumer_group *group, struct consumer_terms terms)
{
    const size_t old_size = group->size;
    if (!patterns_search(group, terms))
        return;
    terms.room -= MIN(terms.room, group->size - MIN(group->size, old_size));
    consumer_group_refresh_targets(group, terms);
}
