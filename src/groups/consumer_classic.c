/* Classic members inside a consumer group. None of them leads: a join moves its member towards its
 * target, a sync tells it the result, and a heartbeat asks it to join when there is more to do. */
#include "src/groups/consumer_steps.h"
#include "src/reactor/probe.h"

enum {
    FIRST_VERSION_WITH_PENDING_MEMBERS = 4
};

/* Whether every other classic member has one of these protocols too. */
static bool shares_protocol(const struct consumer_group *group,
                            const struct consumer_group_member_metadata_value_classic *offer,
                            const struct consumer *except)
{
    AUTO(arena_free) struct arena arena = {0};
    AUTO(map_free) struct map tallies = {.seed = group->members_by_id.seed};
    VECTOR_FOR_EACH (protocol, &offer->supported_protocols)
        if (map_get(&tallies, protocol->name) == NULL)
            map_insert(&tallies, protocol->name, ARENA_NEW(&arena, size_t));
    size_t asked_count = 0;
    LIST_FOR_EACH (member, &group->members, struct consumer, link) {
        if (member == except || !consumer_is_classic(member))
            continue;
        VECTOR_FOR_EACH (protocol, &member->profile.classic_member_metadata.supported_protocols) {
            size_t *tally = map_get(&tallies, protocol->name);
            if (tally != NULL && *tally == asked_count)
                ++*tally;
        }
        asked_count++;
    }
    VECTOR_FOR_EACH (protocol, &offer->supported_protocols)
        if (*(const size_t *)map_get(&tallies, protocol->name) == asked_count)
            return true;
    return false;
}

bool classic_profile_read(struct consumer_group_member_metadata_value *profile,
                          const struct image *image, struct arena *arena,
                          struct partition_set *owned)
{
    const struct consumer_group_member_metadata_value_classic *classic =
        &profile->classic_member_metadata;
    const struct protocol_memory memory = {arena, GROUP_SIZE_MAX};
    struct consumer_protocol_subscription subscription;
    if (classic->supported_protocols.count == 0 ||
        PROTOCOL_DECODE_VERSIONED(&subscription, NULL,
                                  classic->supported_protocols.items[0].metadata, memory,
                                  NULL) != STATUS_OK)
        return false;
    profile->subscribed_topic_names = subscription.topics;
    profile->rack_id = subscription.rack_id.size > 0 ? subscription.rack_id : SLICE_NULL;
    VECTOR_FOR_EACH (topic, &subscription.owned_partitions) {
        if (owned->count + topic->partitions.count > CONSUMER_PARTITIONS_MAX)
            return false;
        partition_set_append_named(owned, image, topic->topic, &topic->partitions);
    }
    return true;
}

struct slice classic_assignment(const struct consumer *member, const struct image *image,
                                struct arena *arena)
{
    AUTO(arena_free) struct arena scratch = {0};
    AUTO(chain_free) struct chain bytes = {0};
    const struct topic_runs runs = partition_set_named_runs(&member->assigned, image, &scratch);
    struct consumer_protocol_assignment assignment = consumer_protocol_assignment_defaults;
    struct consumer_protocol_assignment_assigned_partition *listed =
        PROTOCOL_ARRAY(&scratch, &assignment.assigned_partitions, runs.count);
    VECTOR_FOR_EACH (run, &runs)
        *listed++ =
            (struct consumer_protocol_assignment_assigned_partition){run->name, run->indexes};
    /* Every version has the same fields, and every client knows the first. */
    PROTOCOL_ENCODE_VERSIONED(&assignment, 0, &bytes);
    return arena_copy(arena, chain_flatten(&bytes));
}

static struct consumer_group_member_metadata_value profile_of_join(const struct group_call *call,
                                                                   struct arena *arena)
{
    const struct join_group_request *request = call->request;
    struct consumer_group_member_metadata_value profile = consumer_blank_profile();
    struct consumer_group_member_metadata_value_classic *classic = &profile.classic_member_metadata;
    profile.instance_id = request->group_instance_id;
    profile.client_id = call->client_id;
    profile.client_host = call->client_host;
    profile.rebalance_timeout_ms = request->rebalance_timeout_ms >= 0
                                       ? request->rebalance_timeout_ms
                                       : request->session_timeout_ms;
    classic->presence = PROTOCOL_PRESENT;
    classic->session_timeout_ms = request->session_timeout_ms;
    struct consumer_group_member_metadata_value_protocol *copy =
        PROTOCOL_ARRAY(arena, &classic->supported_protocols, request->protocols.count);
    VECTOR_FOR_EACH (protocol, &request->protocols)
        *copy++ = (struct consumer_group_member_metadata_value_protocol){protocol->name,
                                                                         protocol->metadata};
    return profile;
}

/* Leaves `found` NULL for a newcomer. Ids that were handed out are not remembered, so a dynamic
 * member may bring any. */
static enum kafka_error find_joiner(const struct consumer_group *group,
                                    const struct join_group_request *request,
                                    struct consumer **found)
{
    const enum kafka_error error =
        consumer_find(group, request->member_id, request->group_instance_id, found);
    if (!slice_equal(request->protocol_type, CONSUMER_PROTOCOL_TYPE))
        return KAFKA_INCONSISTENT_GROUP_PROTOCOL;
    return request->member_id.size > 0 && !slice_is_null(request->group_instance_id) ? error
                                                                                     : KAFKA_NONE;
}

static void describe_join(const struct consumer *member, struct group_call *call)
{
    const struct join_group_request *request = call->request;
    struct join_group_response *response = call->response;
    response->generation_id = member->epoch;
    response->protocol_type = CONSUMER_PROTOCOL_TYPE;
    response->protocol_name = request->protocols.items[0].name;
}

static enum kafka_error join(struct consumer_group *group, struct group_call *call,
                             struct consumer_terms terms)
{
    const struct join_group_request *request = call->request;
    struct join_group_response *response = call->response;
    AUTO(arena_free) struct arena arena = {0};
    AUTO(partition_set_free) struct partition_set owned = {0};
    struct consumer *member = NULL;
    enum kafka_error error = find_joiner(group, request, &member);
    if (error != KAFKA_NONE)
        return error;
    struct consumer_group_member_metadata_value profile = profile_of_join(call, &arena);
    if (!classic_profile_read(&profile, terms.image, &arena, &owned))
        return KAFKA_INCONSISTENT_GROUP_PROTOCOL;
    response->member_id =
        request->member_id.size > 0
            ? request->member_id
            : arena_format(call->arena, "%s",
                           uuid_format(uuid_generate(&group->shard->random)).text);
    const size_t growth = consumer_growth(group, member, response->member_id, &profile);
    error = consumer_group_check_growth(group, growth, terms.room);
    if (error != KAFKA_NONE)
        return error;
    if (!shares_protocol(group, &profile.classic_member_metadata, member))
        return KAFKA_INCONSISTENT_GROUP_PROTOCOL;
    if (request->member_id.size == 0 && slice_is_null(request->group_instance_id) &&
        call->version >= FIRST_VERSION_WITH_PENDING_MEMBERS)
        return KAFKA_MEMBER_ID_REQUIRED;
    PROBE(group->shard, member == NULL, "classic member joined a consumer group");
    terms.room -= growth;
    member = consumer_seat(group, response->member_id, profile);
    consumer_group_refresh(group, terms);
    consumer_reconcile(group, member, &owned);
    consumer_renew_session(group, member, terms);
    member->rebalance_end = TIME_NEVER;
    consumer_start_rebalance_timeout(group, member);
    describe_join(member, call);
    return KAFKA_NONE;
}

static enum kafka_error check_claim(const struct consumer_group *group, struct member_claim claim,
                                    struct consumer **found)
{
    const enum kafka_error error = consumer_find(group, claim.id, claim.instance_id, found);
    if (error != KAFKA_NONE)
        return error;
    if (!consumer_is_classic(*found))
        return KAFKA_UNKNOWN_MEMBER_ID;
    return claim.generation == (*found)->epoch ? KAFKA_NONE : KAFKA_ILLEGAL_GENERATION;
}

static enum kafka_error ask_to_join(struct consumer_group *group, struct consumer *member)
{
    consumer_start_rebalance_timeout(group, member);
    return KAFKA_REBALANCE_IN_PROGRESS;
}

static enum kafka_error synchronize(struct consumer_group *group, struct group_call *call,
                                    struct consumer_terms terms)
{
    const struct sync_group_request *request = call->request;
    struct sync_group_response *response = call->response;
    const struct member_claim claim = {request->member_id, request->group_instance_id,
                                       request->generation_id};
    struct consumer *member = NULL;
    const enum kafka_error error = check_claim(group, claim, &member);
    if (error != KAFKA_NONE)
        return error;
    /* One that joined before the group moved may name any protocol that it supports. */
    bool knows_protocol = false;
    VECTOR_FOR_EACH (protocol, &member->profile.classic_member_metadata.supported_protocols)
        knows_protocol |= !claim_contradicts(request->protocol_name, protocol->name);
    if (claim_contradicts(request->protocol_type, CONSUMER_PROTOCOL_TYPE) || !knows_protocol)
        return KAFKA_INCONSISTENT_GROUP_PROTOCOL;
    if (member->epoch != group->assignment_epoch && member->state != CONSUMER_REVOKING)
        return ask_to_join(group, member);
    member->rebalance_end = TIME_NEVER;
    consumer_renew_session(group, member, terms);
    response->protocol_type = request->protocol_type;
    response->protocol_name = request->protocol_name;
    response->assignment = classic_assignment(member, terms.image, call->arena);
    return KAFKA_NONE;
}

static bool can_complete(const struct consumer_group *group, const struct consumer *member)
{
    AUTO(partition_set_free)
    struct partition_set wanted = partition_set_without(&member->target, &member->assigned);
    return partition_set_count_of(&group->held, &wanted) == 0;
}

static enum kafka_error heartbeat(struct consumer_group *group,
                                  const struct heartbeat_request *request,
                                  struct consumer_terms terms)
{
    const struct member_claim claim = {request->member_id, request->group_instance_id,
                                       request->generation_id};
    struct consumer *member = NULL;
    const enum kafka_error error = check_claim(group, claim, &member);
    if (error != KAFKA_NONE)
        return error;
    consumer_renew_session(group, member, terms);
    consumer_group_refresh(group, terms);
    if (member->epoch != group->assignment_epoch || member->state == CONSUMER_REVOKING ||
        (member->state == CONSUMER_AWAITING && can_complete(group, member)))
        return ask_to_join(group, member);
    return KAFKA_NONE;
}

static enum kafka_error remove_leaver(struct consumer_group *group,
                                      const struct leave_group_request_member *leaver)
{
    struct consumer *member = NULL;
    const enum kafka_error error =
        consumer_find(group, leaver->member_id, leaver->group_instance_id, &member);
    /* An operator names a static member by its instance alone. */
    if (member == NULL || (error != KAFKA_NONE && leaver->member_id.size > 0))
        return error;
    consumer_remove(group, member);
    return KAFKA_NONE;
}

static enum kafka_error leave(struct consumer_group *group, struct group_call *call)
{
    const struct leave_group_request *request = call->request;
    struct leave_group_response *response = call->response;
    for (size_t index = 0; index < request->members.count; index++)
        response->members.items[index].error_code =
            remove_leaver(group, &request->members.items[index]);
    consumer_group_release(group);
    return KAFKA_NONE;
}

enum kafka_error consumer_group_serve_classic(struct consumer_group *group, struct group_call *call,
                                              struct consumer_terms terms)
{
    switch (call->kind) {
    case GROUP_CALL_JOIN:
        return join(group, call, terms);
    case GROUP_CALL_SYNC:
        return synchronize(group, call, terms);
    case GROUP_CALL_HEARTBEAT:
        return heartbeat(group, call->request, terms);
    case GROUP_CALL_LEAVE:
        return leave(group, call);
    default:
        UNREACHABLE();
    }
}
