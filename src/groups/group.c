/* The steps of a group's membership. */
#include "src/groups/members.h"
#include "src/reactor/probe.h"

enum {
    FIRST_VERSION_WITH_PENDING_MEMBERS = 4,
    FIRST_VERSION_WITH_SKIP_ASSIGNMENT = 9,
    MEMBER_ID_PREFIX_MAX = 1024,
};

static void end_phase_at(struct group *group, int64_t time)
{
    group->phase_end = time;
    group_wake_by(group, time);
}

static int64_t rebalance_deadline(const struct group *group)
{
    int32_t longest_ms = 0;
    LIST_FOR_EACH (member, &group->members, struct member, link)
        longest_ms = MAX(longest_ms, member->rebalance_timeout_ms);
    return group->shard->now + longest_ms * MILLISECOND;
}

static struct member *find_instance(const struct group *group, struct slice instance_id)
{
    return slice_is_null(instance_id) ? NULL : map_get(&group->members_by_instance, instance_id);
}

static enum kafka_error find_member(const struct group *group, struct slice id,
                                    struct slice instance_id, struct member **found)
{
    struct member *member = map_get(&group->members_by_id, id);
    const struct member *holder = find_instance(group, instance_id);
    if (holder != NULL && holder != member)
        return KAFKA_FENCED_INSTANCE_ID;
    if (member == NULL || member->is_pending || (holder == NULL && !slice_is_null(instance_id)))
        return KAFKA_UNKNOWN_MEMBER_ID;
    *found = member;
    return KAFKA_NONE;
}

static enum kafka_error check_claim(const struct group *group, struct member_claim claim,
                                    struct member **found)
{
    const enum kafka_error error = find_member(group, claim.id, claim.instance_id, found);
    if (error != KAFKA_NONE)
        return error;
    return claim.generation == group->generation ? KAFKA_NONE : KAFKA_ILLEGAL_GENERATION;
}

static void describe_generation(const struct member *member, struct group_call *call)
{
    const struct group *group = member->group;
    struct join_group_response *response = call->response;
    response->generation_id = group->generation;
    response->protocol_type = arena_copy(call->arena, group->protocol_type);
    response->protocol_name = arena_copy(call->arena, group->protocol);
    response->leader = arena_copy(call->arena, group->leader->id);
    response->member_id = arena_copy(call->arena, member->id);
    if (member != group->leader)
        return;
    struct join_group_response_member *listed =
        PROTOCOL_ARRAY(call->arena, &response->members, group->members.count);
    LIST_FOR_EACH (other, &group->members, struct member, link)
        *listed++ = (struct join_group_response_member){
            .member_id = arena_copy(call->arena, other->id),
            .group_instance_id = arena_copy(call->arena, other->instance_id),
            .metadata = arena_copy(call->arena, member_metadata(other)),
        };
}

static void start_generation(struct group *group)
{
    group->generation = group->generation < INT32_MAX ? group->generation + 1 : 1;
    if (list_is_empty(&group->members)) {
        group->state = GROUP_EMPTY;
        group->phase_end = TIME_NEVER;
        group_keep(group, &group->protocol, SLICE_NULL);
        group->must_store = true;
        return;
    }
    group->state = GROUP_COMPLETING_REBALANCE;
    group_keep(group, &group->protocol, group_elect_protocol(group));
    LIST_FOR_EACH (member, &group->members, struct member, link) {
        member->owes_sync = true;
        group_keep(group, &member->assignment, SLICE_NULL);
        if (member->parked != NULL)
            describe_generation(member, member->parked);
        member_answer(member, KAFKA_NONE);
    }
    end_phase_at(group, rebalance_deadline(group));
}

/* A static member that is late keeps its place until its session ends, but cannot lead. */
static void end_join_phase(struct group *group)
{
    group->initial_delay.is_running = false;
    LIST_FOR_EACH (member, &group->members, struct member, link) {
        const bool is_dropped = member->parked == NULL && slice_is_null(member->instance_id);
        PROBE(group->shard, is_dropped, "group member missed a rebalance");
        if (is_dropped)
            member_remove(member);
    }
    LIST_FOR_EACH (member, &group->members, struct member, link)
        if (group->leader->parked == NULL && member->parked != NULL)
            group->leader = member;
    const bool all_are_late = group->leader != NULL && group->leader->parked == NULL;
    PROBE(group->shard, all_are_late, "group has only late static members");
    if (all_are_late)
        end_phase_at(group, MAX(rebalance_deadline(group), group->shard->now + SECOND));
    else
        start_generation(group);
}

static void end_join_phase_if_all_came(struct group *group)
{
    if (group->state == GROUP_PREPARING_REBALANCE && !group->initial_delay.is_running &&
        group->parked_count == group->members.count && list_is_empty(&group->pending))
        end_join_phase(group);
}

static void prepare_rebalance(struct group *group)
{
    if (group->state == GROUP_PREPARING_REBALANCE)
        return;
    PROBE(group->shard, group->parked_count > 0, "rebalance overtook parked syncs");
    LIST_FOR_EACH (member, &group->members, struct member, link)
        member_answer(member, KAFKA_REBALANCE_IN_PROGRESS);
    group->state = GROUP_PREPARING_REBALANCE;
    end_phase_at(group, rebalance_deadline(group));
}

void group_rebalance(struct group *group)
{
    prepare_rebalance(group);
    end_join_phase_if_all_came(group);
}

static void await_rebalance(struct member *member, struct group_call *call, struct join_terms terms)
{
    struct group *group = member->group;
    const bool was_empty = group->state == GROUP_EMPTY;
    prepare_rebalance(group);
    if (was_empty && terms.initial_delay_ms > 0) {
        group->initial_delay.is_running = true;
        group->initial_delay.saw_newcomer = false;
        group->initial_delay.step = terms.initial_delay_ms * MILLISECOND;
        group->initial_delay.limit = group->phase_end;
        end_phase_at(group, group->shard->now + group->initial_delay.step);
    }
    member_park(member, call);
    end_join_phase_if_all_came(group);
}

static struct slice new_member_id(struct group *group, struct group_call *call)
{
    const struct join_group_request *request = call->request;
    struct slice prefix =
        slice_is_null(request->group_instance_id) ? call->client_id : request->group_instance_id;
    if (prefix.size > MEMBER_ID_PREFIX_MAX)
        prefix = SLICE_LITERAL("member");
    return arena_format(call->arena, "%.*s-%s", SLICE_PRINT(prefix),
                        uuid_format(uuid_generate(&group->shard->random)).text);
}

static void update_member(struct member *member, const struct group_call *call)
{
    const struct join_group_request *request = call->request;
    group_keep(member->group, &member->client_id, call->client_id);
    group_keep(member->group, &member->client_host, call->client_host);
    member->session_timeout_ms = request->session_timeout_ms;
    member->rebalance_timeout_ms = request->rebalance_timeout_ms >= 0
                                       ? request->rebalance_timeout_ms
                                       : request->session_timeout_ms;
    member_offer(member, request->protocols.items, request->protocols.count);
}

static void admit(struct member *member, struct group_call *call, struct join_terms terms)
{
    const struct join_group_request *request = call->request;
    struct group *group = member->group;
    group_keep(group, &group->protocol_type, request->protocol_type);
    group->initial_delay.saw_newcomer = true;
    member_admit(member, request->group_instance_id);
    update_member(member, call);
    await_rebalance(member, call, terms);
}

static void join_anew(struct group *group, struct group_call *call, struct join_terms terms)
{
    const struct join_group_request *request = call->request;
    const struct slice id = new_member_id(group, call);
    struct member *member = member_create(group, id);
    if (call->version < FIRST_VERSION_WITH_PENDING_MEMBERS ||
        !slice_is_null(request->group_instance_id)) {
        admit(member, call, terms);
        return;
    }
    member->session_timeout_ms = request->session_timeout_ms;
    member_renew_session(member);
    ((struct join_group_response *)call->response)->member_id = id;
    group_answer(group, call, KAFKA_MEMBER_ID_REQUIRED);
}

/* A restarted static member takes its old place under a new id, which fences the old one. */
static void replace_instance(struct member *member, struct group_call *call,
                             struct join_terms terms)
{
    struct group *group = member->group;
    const struct slice old_leader = arena_copy(call->arena, group->leader->id);
    PROBE(group->shard, member->parked != NULL, "static member fenced while parked");
    member_answer(member, KAFKA_FENCED_INSTANCE_ID);
    member_rename(member, new_member_id(group, call));
    update_member(member, call);
    if (group->state != GROUP_STABLE ||
        !slice_equal(group_elect_protocol(group), group->protocol)) {
        await_rebalance(member, call, terms);
        return;
    }
    PROBE(group->shard, true, "static member returned without a rebalance");
    struct join_group_response *response = call->response;
    describe_generation(member, call);
    if (call->version >= FIRST_VERSION_WITH_SKIP_ASSIGNMENT) {
        response->skip_assignment = member == group->leader;
    } else {
        /* An older client assigns whenever it sees itself as the leader. */
        response->leader = old_leader;
        response->members.count = 0;
    }
    member_renew_session(member);
    group->must_store = true;
    group_answer(group, call, KAFKA_NONE);
}

/* A leader rejoins a stable group when it wants to assign anew, such as for new partitions. */
static void rejoin(struct member *member, struct group_call *call, struct join_terms terms)
{
    struct group *group = member->group;
    const bool may_repeat = group->state == GROUP_COMPLETING_REBALANCE ||
                            (group->state == GROUP_STABLE && member != group->leader);
    if (may_repeat && member_offered(member, call->request)) {
        PROBE(group->shard, true, "join answered with the current generation");
        describe_generation(member, call);
        member_renew_session(member);
        group_answer(group, call, KAFKA_NONE);
        return;
    }
    update_member(member, call);
    await_rebalance(member, call, terms);
}

/* Leaves `found` NULL for a newcomer. */
static enum kafka_error find_joiner(const struct group *group,
                                    const struct join_group_request *request, struct member **found)
{
    if (!group_supports(group, request))
        return KAFKA_INCONSISTENT_GROUP_PROTOCOL;
    if (request->member_id.size == 0) {
        *found = find_instance(group, request->group_instance_id);
        return KAFKA_NONE;
    }
    struct member *member = map_get(&group->members_by_id, request->member_id);
    if (member != NULL && member->is_pending && slice_is_null(request->group_instance_id)) {
        *found = member;
        return KAFKA_NONE;
    }
    return find_member(group, request->member_id, request->group_instance_id, found);
}

static size_t growth_by_join(const struct member *member, const struct group_call *call)
{
    const struct join_group_request *request = call->request;
    size_t size = call->client_id.size + call->client_host.size;
    VECTOR_FOR_EACH (protocol, &request->protocols)
        size += PROTOCOL_OVERHEAD + protocol->name.size + protocol->metadata.size;
    if (member == NULL)
        return size + MEMBER_OVERHEAD + MEMBER_ID_PREFIX_MAX + request->protocol_type.size +
               request->group_instance_id.size;
    const size_t old_size =
        member->client_id.size + member->client_host.size + member_offer_size(member);
    return size - MIN(size, old_size);
}

static enum kafka_error check_growth(const struct group *group, size_t growth, size_t room)
{
    if (growth > 0 && group->size + growth > GROUP_SIZE_MAX)
        return KAFKA_GROUP_MAX_SIZE_REACHED;
    return growth > room ? KAFKA_COORDINATOR_NOT_AVAILABLE : KAFKA_NONE;
}

bool group_join(struct group *group, struct group_call *call, struct join_terms terms)
{
    const struct join_group_request *request = call->request;
    struct member *member = NULL;
    enum kafka_error error = find_joiner(group, request, &member);
    if (error == KAFKA_NONE)
        error = check_growth(group, growth_by_join(member, call), terms.room);
    if (error != KAFKA_NONE)
        group_answer(group, call, error);
    else if (member == NULL)
        join_anew(group, call, terms);
    else if (member->is_pending)
        admit(member, call, terms);
    else if (request->member_id.size == 0)
        replace_instance(member, call, terms);
    else
        rejoin(member, call, terms);
    return error != KAFKA_COORDINATOR_NOT_AVAILABLE;
}

static void give_assignment(struct member *member)
{
    struct group_call *call = member->parked;
    struct sync_group_response *response = call->response;
    response->protocol_type = arena_copy(call->arena, member->group->protocol_type);
    response->protocol_name = arena_copy(call->arena, member->group->protocol);
    response->assignment = arena_copy(call->arena, member->assignment);
    member_answer(member, KAFKA_NONE);
}

static void assign(struct group *group, const struct sync_group_request *request)
{
    VECTOR_FOR_EACH (given, &request->assignments) {
        struct member *member = map_get(&group->members_by_id, given->member_id);
        if (member != NULL && !member->is_pending)
            group_keep(group, &member->assignment, given->assignment);
    }
    group->state = GROUP_STABLE;
    group->must_store = true;
    LIST_FOR_EACH (member, &group->members, struct member, link)
        if (member->parked != NULL)
            give_assignment(member);
}

static enum kafka_error check_sync(const struct group *group,
                                   const struct sync_group_request *request, size_t room,
                                   struct member **found)
{
    const struct member_claim claim = {request->member_id, request->group_instance_id,
                                       request->generation_id};
    const enum kafka_error error = check_claim(group, claim, found);
    if (error != KAFKA_NONE)
        return error;
    if (claim_contradicts(request->protocol_type, group->protocol_type) ||
        claim_contradicts(request->protocol_name, group->protocol))
        return KAFKA_INCONSISTENT_GROUP_PROTOCOL;
    if (group->state == GROUP_PREPARING_REBALANCE)
        return KAFKA_REBALANCE_IN_PROGRESS;
    if (group->state == GROUP_STABLE || *found != group->leader)
        return KAFKA_NONE;
    size_t growth = 0;
    VECTOR_FOR_EACH (given, &request->assignments)
        growth += given->assignment.size;
    return check_growth(group, growth, room);
}

bool group_sync(struct group *group, struct group_call *call, size_t room)
{
    struct member *member = NULL;
    const enum kafka_error error = check_sync(group, call->request, room, &member);
    if (error != KAFKA_NONE) {
        group_answer(group, call, error);
        return error != KAFKA_COORDINATOR_NOT_AVAILABLE;
    }
    member->owes_sync = false;
    member_park(member, call);
    if (group->state == GROUP_STABLE)
        give_assignment(member);
    else if (member == group->leader)
        assign(group, call->request);
    return true;
}

enum kafka_error group_heartbeat(struct group *group, struct member_claim claim)
{
    struct member *member = NULL;
    const enum kafka_error error = check_claim(group, claim, &member);
    if (error != KAFKA_NONE)
        return error;
    member_renew_session(member);
    return group->state == GROUP_PREPARING_REBALANCE ? KAFKA_REBALANCE_IN_PROGRESS : KAFKA_NONE;
}

enum kafka_error group_check_commit(struct group *group, struct member_claim claim)
{
    if (claim.generation < 0 && group->state == GROUP_EMPTY)
        return KAFKA_NONE;
    struct member *member = NULL;
    const enum kafka_error error = check_claim(group, claim, &member);
    if (error != KAFKA_NONE)
        return error;
    if (group->state == GROUP_COMPLETING_REBALANCE)
        return KAFKA_REBALANCE_IN_PROGRESS;
    member_renew_session(member);
    return KAFKA_NONE;
}

enum kafka_error group_check_transactional_commit(const struct group *group,
                                                  struct member_claim claim)
{
    struct member *member = NULL;
    if ((claim.generation < 0 && group->state == GROUP_EMPTY) || member_claim_is_anonymous(claim))
        return KAFKA_NONE;
    return check_claim(group, claim, &member);
}

static enum kafka_error remove_leaver(struct group *group,
                                      const struct leave_group_request_member *leaver)
{
    /* An operator names a static member by its instance alone. */
    struct member *member = leaver->member_id.size == 0
                                ? find_instance(group, leaver->group_instance_id)
                                : map_get(&group->members_by_id, leaver->member_id);
    if (member == NULL || (leaver->member_id.size > 0 && !member->is_pending)) {
        const enum kafka_error error =
            find_member(group, leaver->member_id, leaver->group_instance_id, &member);
        if (error != KAFKA_NONE)
            return error;
    }
    member_remove(member);
    return KAFKA_NONE;
}

static void note_departures(struct group *group, size_t old_member_count)
{
    if (group->members.count < old_member_count)
        group_rebalance(group);
    else
        end_join_phase_if_all_came(group);
}

void group_leave(struct group *group, struct group_call *call)
{
    const struct leave_group_request *request = call->request;
    struct leave_group_response *response = call->response;
    const size_t old_count = group->members.count;
    for (size_t index = 0; index < request->members.count; index++)
        response->members.items[index].error_code =
            remove_leaver(group, &request->members.items[index]);
    note_departures(group, old_count);
    group_answer(group, call, KAFKA_NONE);
}

void group_abandon(struct group_call *call)
{
    PROBE(call->parked_at->group->shard, true, "parked group call abandoned");
    member_answer(call->parked_at, KAFKA_REBALANCE_IN_PROGRESS);
}

static void end_sessions(struct group *group, struct list *members)
{
    LIST_FOR_EACH (member, members, struct member, link) {
        if (member->parked != NULL)
            continue;
        if (member->session_end > group->shard->now) {
            group_wake_by(group, member->session_end);
            continue;
        }
        PROBE(group->shard, member->is_pending, "pending group member expired");
        PROBE(group->shard, !member->is_pending, "group member's session expired");
        member_remove(member);
    }
}

static void end_sync_phase(struct group *group)
{
    const size_t old_count = group->members.count;
    group->phase_end = TIME_NEVER;
    /* A sync that was abandoned counts as sent, so that only the silent are dropped. */
    LIST_FOR_EACH (member, &group->members, struct member, link)
        if (member->owes_sync)
            member_remove(member);
    PROBE(group->shard, group->members.count < old_count, "group member never synced");
    note_departures(group, old_count);
}

static void end_phase(struct group *group)
{
    const int64_t now = group->shard->now;
    if (group->state != GROUP_PREPARING_REBALANCE) {
        end_sync_phase(group);
    } else if (group->initial_delay.is_running && group->initial_delay.saw_newcomer &&
               now < group->initial_delay.limit) {
        group->initial_delay.saw_newcomer = false;
        end_phase_at(group, MIN(now + group->initial_delay.step, group->initial_delay.limit));
    } else {
        end_join_phase(group);
    }
}

void group_tick(struct group *group)
{
    const size_t old_count = group->members.count;
    group->deadline = TIME_NEVER;
    end_sessions(group, &group->pending);
    end_sessions(group, &group->members);
    note_departures(group, old_count);
    if (group->phase_end <= group->shard->now)
        end_phase(group);
    group_wake_by(group, group->phase_end);
}
