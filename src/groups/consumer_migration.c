/* Moves a group with its members from one protocol to the other. */
#include "src/groups/consumer_steps.h"
#include "src/groups/members.h"

/* These assignors send a member nothing that it needs beside its partitions. */
static bool is_plain_assignor(struct slice name)
{
    static const char *const names[] = {"range", "roundrobin", "sticky", "cooperative-sticky"};
    for (size_t index = 0; index < ARRAY_COUNT(names); index++)
        if (slice_equal_string(name, names[index]))
            return true;
    return false;
}

static struct consumer_group_member_metadata_value profile_of(const struct member *member,
                                                              struct arena *arena)
{
    struct consumer_group_member_metadata_value profile = consumer_blank_profile();
    struct consumer_group_member_metadata_value_classic *classic = &profile.classic_member_metadata;
    profile.instance_id = member->instance_id;
    profile.client_id = member->client_id;
    profile.client_host = member->client_host;
    profile.rebalance_timeout_ms = member->rebalance_timeout_ms;
    classic->presence = PROTOCOL_PRESENT;
    classic->session_timeout_ms = member->session_timeout_ms;
    struct consumer_group_member_metadata_value_protocol *copy =
        PROTOCOL_ARRAY(arena, &classic->supported_protocols, member->protocols.count);
    VECTOR_FOR_EACH (protocol, &member->protocols)
        *copy++ = (struct consumer_group_member_metadata_value_protocol){protocol->tally->name,
                                                                         protocol->metadata};
    return profile;
}

static const char *read_assignment(const struct member *member, const struct image *image,
                                   struct arena *arena, struct partition_set *held)
{
    const struct protocol_memory memory = {arena, GROUP_SIZE_MAX};
    struct consumer_protocol_assignment assignment = consumer_protocol_assignment_defaults;
    if (member->assignment.size > 0 &&
        PROTOCOL_DECODE_VERSIONED(&assignment, NULL, member->assignment, memory, NULL) != STATUS_OK)
        return "the embedded consumer protocol is malformed";
    if (assignment.user_data.size > 0 && !is_plain_assignor(member->group->protocol))
        return "an unsupported custom assignor is in use";
    VECTOR_FOR_EACH (topic, &assignment.assigned_partitions) {
        if (held->count + topic->partitions.count > CONSUMER_PARTITIONS_MAX)
            return "the group is too large";
        partition_set_append_named(held, image, topic->topic, &topic->partitions);
    }
    return NULL;
}

/* In the midst of a cooperative rebalance, a member holds what it brought as well as what it was
 * given. */
static const char *adopt_member(struct consumer_group *group, const struct member *member,
                                struct consumer_terms terms)
{
    AUTO(arena_free) struct arena arena = {0};
    AUTO(partition_set_free) struct partition_set held = {0};
    struct consumer_group_member_metadata_value profile = profile_of(member, &arena);
    if (!classic_profile_read(&profile, terms.image, &arena, &held))
        return "the embedded consumer protocol is malformed";
    const char *fault = read_assignment(member, terms.image, &arena, &held);
    if (fault != NULL)
        return fault;
    partition_set_sort(&held);
    partition_set_drop_repeats(&held);
    const size_t growth =
        consumer_growth(group, NULL, member->id, &profile) + held.count * CONSUMER_PARTITION_SIZE;
    if (consumer_group_check_growth(group, growth, SIZE_MAX) != KAFKA_NONE)
        return "the group is too large";
    struct consumer *adopted = consumer_create(group, member->id);
    consumer_set_profile(group, adopted, profile);
    adopted->epoch = adopted->previous_epoch = member->group->generation;
    VECTOR_FOR_EACH (partition, &held)
        partition->epoch = adopted->epoch;
    adopted->assigned = partition_set_sum(&held, &adopted->revoking);
    consumer_set_target(group, adopted, partition_set_sum(&held, &adopted->revoking));
    consumer_renew_session(group, adopted, terms);
    return NULL;
}

const char *consumer_group_adopt(struct consumer_group *group, const struct group *classic,
                                 struct consumer_terms terms)
{
    if (list_is_empty(&classic->members))
        return NULL;
    if (!slice_equal(classic->protocol_type, CONSUMER_PROTOCOL_TYPE))
        return "the group does not use the consumer embedded protocol";
    LIST_FOR_EACH (member, &classic->members, struct member, link) {
        const char *fault = adopt_member(group, member, terms);
        if (fault != NULL)
            return fault;
    }
    consumer_group_gather_held(group);
    group->epoch = group->assignment_epoch = MAX(group->epoch, classic->generation);
    /* Only a stable group's assignments can stand as targets. */
    if (classic->state != GROUP_STABLE)
        consumer_group_raise_epoch(group);
    return NULL;
}

static void hand_back_member(const struct consumer *consumer, struct group *classic,
                             const struct image *image)
{
    AUTO(arena_free) struct arena arena = {0};
    const struct consumer_group_member_metadata_value *profile = &consumer->profile;
    const size_t count = profile->classic_member_metadata.supported_protocols.count;
    struct join_group_request_protocol *offer =
        ARENA_ARRAY(&arena, struct join_group_request_protocol, count);
    struct join_group_request_protocol *copy = offer;
    VECTOR_FOR_EACH (protocol, &profile->classic_member_metadata.supported_protocols)
        *copy++ = (struct join_group_request_protocol){protocol->name, protocol->metadata};
    struct member *member = member_create(classic, consumer->id);
    member_admit(member, profile->instance_id);
    member_offer(member, offer, count);
    group_keep(classic, &member->client_id, profile->client_id);
    group_keep(classic, &member->client_host, profile->client_host);
    group_keep(classic, &member->assignment, classic_assignment(consumer, image, &arena));
    member->session_timeout_ms = profile->classic_member_metadata.session_timeout_ms;
    member->rebalance_timeout_ms = profile->rebalance_timeout_ms;
    member_renew_session(member);
}

void consumer_group_hand_back(const struct consumer_group *group, struct group *classic,
                              const struct image *image)
{
    LIST_FOR_EACH (member, &group->members, struct consumer, link)
        hand_back_member(member, classic, image);
    classic->generation = group->assignment_epoch;
    group_keep(classic, &classic->protocol_type, CONSUMER_PROTOCOL_TYPE);
    group_keep(classic, &classic->protocol, group_elect_protocol(classic));
    group_rebalance(classic);
}
