#include "src/groups/members.h"

void group_init(struct group *group, struct shard *shard)
{
    const uint64_t seed = shard_random(shard);
    *group = (struct group){
        .shard = shard,
        .members_by_id.seed = seed,
        .members_by_instance.seed = seed,
        .tallies.seed = seed,
        .phase_end = TIME_NEVER,
        .deadline = TIME_NEVER,
    };
}

void group_clear(struct group *group)
{
    LIST_FOR_EACH (member, &group->members, struct member, link) {
        member_answer(member, KAFKA_NOT_COORDINATOR);
        member_remove(member);
    }
    LIST_FOR_EACH (member, &group->pending, struct member, link)
        member_remove(member);
    group_keep(group, &group->protocol_type, SLICE_NULL);
    group_keep(group, &group->protocol, SLICE_NULL);
    map_free(&group->members_by_id);
    map_free(&group->members_by_instance);
    map_free(&group->tallies);
    CHECK(group->size == 0 && group->parked_count == 0);
    /* The links of the answers point at the list, which stays where it is. */
    const struct list answers = group->answers;
    group_init(group, group->shard);
    group->answers = answers;
}

void group_keep(struct group *group, struct slice *field, struct slice value)
{
    const struct slice copy = slice_clone(value);
    group->size = group->size - field->size + copy.size;
    slice_free(field);
    *field = copy;
}

void group_answer(struct group *group, struct group_call *call, enum kafka_error error)
{
    call->error = error;
    list_push(&group->answers, &call->link);
}

const char *group_state_name(enum group_state state)
{
    static const char *const names[] = {"Empty", "PreparingRebalance", "CompletingRebalance",
                                        "Stable"};
    return names[state];
}

struct member *member_create(struct group *group, struct slice id)
{
    struct member *member = NEW(struct member);
    member->group = group;
    member->is_pending = true;
    group->size += MEMBER_OVERHEAD;
    group_keep(group, &member->id, id);
    map_insert(&group->members_by_id, member->id, member);
    list_push(&group->pending, &member->link);
    return member;
}

void member_admit(struct member *member, struct slice instance_id)
{
    struct group *group = member->group;
    member->is_pending = false;
    list_move_to_end(&group->members, &member->link);
    group_keep(group, &member->instance_id, instance_id);
    if (!slice_is_null(instance_id))
        map_insert(&group->members_by_instance, member->instance_id, member);
    if (group->leader == NULL)
        group->leader = member;
}

void member_rename(struct member *member, struct slice id)
{
    map_remove(&member->group->members_by_id, member->id);
    group_keep(member->group, &member->id, id);
    map_insert(&member->group->members_by_id, member->id, member);
}

void member_remove(struct member *member)
{
    struct group *group = member->group;
    member_answer(member, KAFKA_UNKNOWN_MEMBER_ID);
    member_offer(member, NULL, 0);
    link_remove(&member->link);
    map_remove(&group->members_by_id, member->id);
    if (!slice_is_null(member->instance_id))
        map_remove(&group->members_by_instance, member->instance_id);
    if (group->leader == member)
        group->leader = LIST_FIRST(&group->members, struct member, link);
    struct slice *fields[] = {&member->id, &member->instance_id, &member->client_id,
                              &member->client_host, &member->assignment};
    for (size_t index = 0; index < ARRAY_COUNT(fields); index++)
        group_keep(group, fields[index], SLICE_NULL);
    group->size -= MEMBER_OVERHEAD;
    memory_free(member);
}

void member_renew_session(struct member *member)
{
    member->session_end = member->group->shard->now + member->session_timeout_ms * MILLISECOND;
    group_wake_by(member->group, member->session_end);
}

void member_park(struct member *member, struct group_call *call)
{
    member_answer(member, KAFKA_REBALANCE_IN_PROGRESS);
    member->parked = call;
    call->parked_at = member;
    member->group->parked_count++;
}

void member_answer(struct member *member, enum kafka_error error)
{
    if (member->parked == NULL)
        return;
    member->parked->parked_at = NULL;
    group_answer(member->group, member->parked, error);
    member->parked = NULL;
    member->group->parked_count--;
    member_renew_session(member);
}

static void withdraw_offer(struct member *member)
{
    struct group *group = member->group;
    group->size -= member_offer_size(member);
    VECTOR_FOR_EACH (protocol, &member->protocols) {
        slice_free(&protocol->metadata);
        if (--protocol->tally->supporters > 0)
            continue;
        map_remove(&group->tallies, protocol->tally->name);
        slice_free(&protocol->tally->name);
        memory_free(protocol->tally);
    }
    VECTOR_FREE(&member->protocols);
}

void member_offer(struct member *member, const struct join_group_request_protocol *protocols,
                  size_t count)
{
    struct group *group = member->group;
    withdraw_offer(member);
    group->offer_count++;
    for (size_t index = 0; index < count; index++) {
        struct protocol_tally *tally = map_get(&group->tallies, protocols[index].name);
        if (tally == NULL) {
            tally = NEW(struct protocol_tally);
            tally->name = slice_clone(protocols[index].name);
            map_insert(&group->tallies, tally->name, tally);
        }
        if (tally->last_offer == group->offer_count)
            continue;
        tally->last_offer = group->offer_count;
        tally->supporters++;
        VECTOR_PUSH(&member->protocols,
                    (struct member_protocol){tally, slice_clone(protocols[index].metadata)});
    }
    group->size += member_offer_size(member);
}

bool member_offered(const struct member *member, const struct join_group_request *request)
{
    if (member->protocols.count != request->protocols.count)
        return false;
    const struct join_group_request_protocol *sent = request->protocols.items;
    VECTOR_FOR_EACH (kept, &member->protocols) {
        if (!slice_equal(kept->tally->name, sent->name) ||
            !slice_equal(kept->metadata, sent->metadata))
            return false;
        sent++;
    }
    return true;
}

size_t member_offer_size(const struct member *member)
{
    size_t size = 0;
    VECTOR_FOR_EACH (protocol, &member->protocols)
        size += PROTOCOL_OVERHEAD + protocol->tally->name.size + protocol->metadata.size;
    return size;
}

struct slice member_metadata(const struct member *member)
{
    VECTOR_FOR_EACH (protocol, &member->protocols)
        if (slice_equal(protocol->tally->name, member->group->protocol))
            return protocol->metadata;
    return SLICE_LITERAL("");
}

bool group_supports(const struct group *group, const struct join_group_request *request)
{
    if (list_is_empty(&group->members))
        return request->protocol_type.size > 0 && request->protocols.count > 0;
    if (!slice_equal(request->protocol_type, group->protocol_type))
        return false;
    VECTOR_FOR_EACH (protocol, &request->protocols) {
        const struct protocol_tally *tally = map_get(&group->tallies, protocol->name);
        if (tally != NULL && tally->supporters == group->members.count)
            return true;
    }
    return false;
}

static void vote(const struct member *member)
{
    VECTOR_FOR_EACH (protocol, &member->protocols) {
        if (protocol->tally->supporters == member->group->members.count) {
            protocol->tally->votes++;
            return;
        }
    }
}

struct slice group_elect_protocol(struct group *group)
{
    LIST_FOR_EACH (member, &group->members, struct member, link)
        vote(member);
    /* The leader supports every candidate, and its order breaks a tie. */
    struct slice winner = SLICE_NULL;
    size_t most = 0;
    VECTOR_FOR_EACH (protocol, &group->leader->protocols) {
        if (protocol->tally->votes > most) {
            most = protocol->tally->votes;
            winner = protocol->tally->name;
        }
        protocol->tally->votes = 0;
    }
    CHECK(most > 0);
    return winner;
}

struct group_metadata_value group_save(const struct group *group, struct arena *arena)
{
    struct group_metadata_value value = group_metadata_value_defaults;
    value.protocol_type = group->protocol_type;
    value.generation = group->generation;
    value.protocol = group->protocol;
    value.leader = group->leader != NULL && group->state != GROUP_PREPARING_REBALANCE
                       ? group->leader->id
                       : SLICE_NULL;
    struct group_metadata_value_member *saved =
        PROTOCOL_ARRAY(arena, &value.members, group->members.count);
    LIST_FOR_EACH (member, &group->members, struct member, link)
        *saved++ = (struct group_metadata_value_member){
            .member_id = member->id,
            .group_instance_id = member->instance_id,
            .client_id = member->client_id,
            .client_host = member->client_host,
            .rebalance_timeout = member->rebalance_timeout_ms,
            .session_timeout = member->session_timeout_ms,
            .subscription = member_metadata(member),
            .assignment = member->assignment,
        };
    return value;
}

static enum status restore_member(struct group *group,
                                  const struct group_metadata_value_member *saved,
                                  struct error *error)
{
    if (slice_is_null(group->protocol))
        return FAIL(error, STATUS_CORRUPT, "a group has members and no protocol");
    if (map_get(&group->members_by_id, saved->member_id) != NULL ||
        (!slice_is_null(saved->group_instance_id) &&
         map_get(&group->members_by_instance, saved->group_instance_id) != NULL))
        return FAIL(error, STATUS_CORRUPT, "a group holds one member twice");
    struct member *member = member_create(group, saved->member_id);
    member_admit(member, saved->group_instance_id);
    group_keep(group, &member->client_id, saved->client_id);
    group_keep(group, &member->client_host, saved->client_host);
    group_keep(group, &member->assignment, saved->assignment);
    member->session_timeout_ms = saved->session_timeout;
    member->rebalance_timeout_ms =
        saved->rebalance_timeout >= 0 ? saved->rebalance_timeout : saved->session_timeout;
    member_offer(member,
                 &(struct join_group_request_protocol){group->protocol, saved->subscription}, 1);
    member_renew_session(member);
    return STATUS_OK;
}

enum status group_restore(struct group *group, const struct group_metadata_value *value,
                          struct error *error)
{
    group_clear(group);
    group->state = value->members.count > 0 ? GROUP_STABLE : GROUP_EMPTY;
    group->generation = value->generation;
    group_keep(group, &group->protocol_type, value->protocol_type);
    group_keep(group, &group->protocol, value->protocol);
    VECTOR_FOR_EACH (saved, &value->members)
        TRY(restore_member(group, saved, error));
    struct member *leader = map_get(&group->members_by_id, value->leader);
    if (leader != NULL)
        group->leader = leader;
    else if (group->leader != NULL)
        group_rebalance(group);
    return STATUS_OK;
}

void group_renew_sessions(struct group *group)
{
    LIST_FOR_EACH (member, &group->members, struct member, link)
        member_renew_session(member);
}
