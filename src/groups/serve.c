/* Takes each call to its group, within the shard's limits.
 *
 * A call that writes is answered only when its batch is committed, and the batches on their way are
 * bounded, so a congested store slows callers down without being asked. */
#include "src/groups/coordinator.h"
#include "src/groups/members.h"
#include "src/reactor/probe.h"

#define WARNING_INTERVAL (10 * SECOND)
/* Lets consumers carry on for a while, out of the free space that the store keeps. */
#define FULL_DISK_ALLOWANCE (4 * MIB)

enum {
    HELD_SHARE = 8, /* one part in so many of the shard's memory */
    WRITING_SHARE = 32,
    ARENA_OVERHEAD = 16,
};

static bool may_warn(struct groups *groups)
{
    if (groups->shard->now < groups->next_warning)
        return false;
    groups->next_warning = groups->shard->now + WARNING_INTERVAL;
    return true;
}

static enum kafka_error refuse(struct groups *groups, const char *cause)
{
    if (may_warn(groups))
        shard_log(groups->shard, LOG_WARN, "groups",
                  "refusing joins, commits and share groups' progress: %s", cause);
    return KAFKA_COORDINATOR_NOT_AVAILABLE;
}

void report_unassigned(const struct hosted_group *hosted)
{
    struct groups *groups = hosted->coordinator->groups;
    PROBE(groups->shard, true, "no room for a consumer group's targets");
    if (may_warn(groups))
        shard_log(groups->shard, LOG_WARN, "groups",
                  "the group %.*s gets no new assignment, for lack of memory; subscribe to fewer "
                  "partitions, delete unused groups or raise --memory",
                  SLICE_PRINT(hosted->id));
}

enum kafka_error refuse_for_memory(struct groups *groups)
{
    PROBE(groups->shard, true, "groups used their share of memory");
    return refuse(groups, "groups have used their share of this shard's memory; delete unused "
                          "groups or raise --memory");
}

enum kafka_error check_backlog(struct groups *groups)
{
    if (groups->writing_size <= shard_memory_budget(groups->shard) / WRITING_SHARE)
        return KAFKA_NONE;
    PROBE(groups->shard, true, "group writes backed up");
    return refuse(groups, "the disk is behind with the earlier ones");
}

enum kafka_error check_room_to_write(struct groups *groups)
{
    if (store_admission(groups->cluster->store) != STORE_FULL)
        groups->written_when_full = 0;
    PROBE(groups->shard, groups->written_when_full > 0, "group wrote to a full disk");
    if (groups->written_when_full > FULL_DISK_ALLOWANCE)
        return refuse(groups, "the disk is full");
    return check_backlog(groups);
}

/* New groups are refused first, so that those at work can still rebalance. */
size_t hosted_room(const struct hosted_group *hosted)
{
    const struct groups *groups = hosted->coordinator->groups;
    size_t limit = shard_memory_budget(groups->shard) / HELD_SHARE;
    if (hosted_is_new(hosted))
        limit -= limit / 4;
    return limit - MIN(limit, groups->held_size);
}

static enum kafka_error check_join(const struct hosted_group *hosted,
                                   const struct join_group_request *request)
{
    struct groups *groups = hosted->coordinator->groups;
    const struct config *config = groups->cluster->image->config;
    if (request->session_timeout_ms <
            config_integer(config, PROPERTY_GROUP_MIN_SESSION_TIMEOUT_MS) ||
        request->session_timeout_ms > config_integer(config, PROPERTY_GROUP_MAX_SESSION_TIMEOUT_MS))
        return KAFKA_INVALID_SESSION_TIMEOUT;
    if (hosted_is_new(hosted) && request->member_id.size > 0)
        return KAFKA_UNKNOWN_MEMBER_ID;
    return check_room_to_write(groups);
}

/* A classic member makes an empty consumer group a classic one. */
static bool turns_classic(const struct hosted_group *hosted,
                          const struct join_group_request *request)
{
    return hosted->consumers != NULL && !hosted_has_members(hosted) &&
           group_supports(&hosted->group, request);
}

static void join(struct hosted_group *hosted, struct group_call *call)
{
    struct groups *groups = hosted->coordinator->groups;
    const struct join_terms terms = {
        (int32_t)config_integer(groups->cluster->image->config,
                                PROPERTY_GROUP_INITIAL_REBALANCE_DELAY),
        hosted_room(hosted),
    };
    call->error = check_join(hosted, call->request);
    if (call->error == KAFKA_NONE && turns_classic(hosted, call->request))
        hosted_turn_classic(hosted);
    if (call->error != KAFKA_NONE)
        call_return(groups->shard, call);
    else if (hosted->consumers != NULL)
        serve_classic_member(hosted, call);
    else if (!group_join(&hosted->group, call, terms))
        refuse_for_memory(groups);
}

static void synchronize(struct hosted_group *hosted, struct group_call *call)
{
    struct groups *groups = hosted->coordinator->groups;
    call->error = check_room_to_write(groups);
    if (call->error != KAFKA_NONE)
        call_return(groups->shard, call);
    else if (!group_sync(&hosted->group, call, hosted_room(hosted)))
        refuse_for_memory(groups);
}

static enum kafka_error heartbeat(struct group *group, const struct heartbeat_request *request)
{
    return group_heartbeat(group,
                           (struct member_claim){request->member_id, request->group_instance_id,
                                                 request->generation_id});
}

static struct write *delete_group(struct hosted_group *hosted, struct group_call *call)
{
    if (hosted_is_new(hosted))
        call->error = KAFKA_GROUP_ID_NOT_FOUND;
    else if (hosted_has_members(hosted))
        call->error = KAFKA_NON_EMPTY_GROUP;
    else
        call->error = check_backlog(hosted->coordinator->groups);
    if (call->error != KAFKA_NONE)
        return NULL;
    PROBE(hosted->group.shard, hosted->write_count > 0, "group deleted during a write");
    return hosted_erase(hosted);
}

/* Subscriptions belong to a protocol, which is settled only while the group is stable. */
static enum kafka_error describe(const struct hosted_group *hosted, struct group_call *call)
{
    const struct group *group = &hosted->group;
    struct describe_groups_response_group *response = call->response;
    struct arena *arena = call->arena;
    if (hosted->consumers != NULL)
        call->error_message = SLICE_LITERAL("The group is not a classic group.");
    if (hosted_is_new(hosted) || hosted->consumers != NULL)
        return KAFKA_GROUP_ID_NOT_FOUND;
    if (!call_may_use(call, group->size))
        return KAFKA_NONE;
    const bool is_stable = group->state == GROUP_STABLE;
    response->group_state = slice_from_string(group_state_name(group->state));
    response->protocol_type = arena_copy(arena, group->protocol_type);
    response->protocol_data = is_stable ? arena_copy(arena, group->protocol) : SLICE_NULL;
    struct describe_groups_response_member *listed =
        PROTOCOL_ARRAY(arena, &response->members, group->members.count);
    LIST_FOR_EACH (member, &group->members, struct member, link)
        *listed++ = (struct describe_groups_response_member){
            .member_id = arena_copy(arena, member->id),
            .group_instance_id = arena_copy(arena, member->instance_id),
            .client_id = arena_copy(arena, member->client_id),
            .client_host = arena_copy(arena, member->client_host),
            .member_metadata = is_stable ? arena_copy(arena, member_metadata(member)) : SLICE_NULL,
            .member_assignment = arena_copy(arena, member->assignment),
        };
    return KAFKA_NONE;
}

static void serve_group(struct hosted_group *hosted, struct group_call *call)
{
    struct write *write = NULL;
    if (hosted->consumers != NULL &&
        (call->kind == GROUP_CALL_SYNC || call->kind == GROUP_CALL_HEARTBEAT ||
         call->kind == GROUP_CALL_LEAVE)) {
        serve_classic_member(hosted, call);
        return;
    }
    switch (call->kind) {
    case GROUP_CALL_CONSUMER_HEARTBEAT:
        serve_consumer_heartbeat(hosted, call);
        return;
    case GROUP_CALL_CONSUMER_DESCRIBE:
        call->error = serve_consumer_describe(hosted, call);
        break;
    case GROUP_CALL_SHARE_HEARTBEAT:
    case GROUP_CALL_SHARE_DESCRIBE:
        serve_share_members(hosted, call);
        return;
    case GROUP_CALL_SHARE_OFFSETS:
    case GROUP_CALL_ALTER_SHARE_OFFSETS:
    case GROUP_CALL_DELETE_SHARE_OFFSETS:
        write = serve_share_offsets(hosted, call);
        break;
    case GROUP_CALL_JOIN:
        join(hosted, call);
        return;
    case GROUP_CALL_SYNC:
        synchronize(hosted, call);
        return;
    case GROUP_CALL_LEAVE:
        group_leave(&hosted->group, call);
        return;
    case GROUP_CALL_HEARTBEAT:
        call->error = heartbeat(&hosted->group, call->request);
        break;
    case GROUP_CALL_COMMIT:
        write = serve_commit(hosted, call);
        break;
    case GROUP_CALL_FETCH:
        serve_fetch(hosted, call);
        break;
    case GROUP_CALL_DESCRIBE:
        call->error = describe(hosted, call);
        break;
    case GROUP_CALL_DELETE:
        write = delete_group(hosted, call);
        break;
    case GROUP_CALL_DELETE_OFFSETS:
        write = serve_offset_deletion(hosted, call);
        break;
    case GROUP_CALL_LIST:
        UNREACHABLE();
    }
    if (write != NULL)
        list_push(&write->calls, &call->link);
    else
        call_return(hosted->group.shard, call);
}

static enum kafka_error check_coordinator(const struct coordinator *coordinator)
{
    if (coordinator == NULL)
        return KAFKA_NOT_COORDINATOR;
    PROBE(coordinator->groups->shard, coordinator->state == COORDINATOR_LOADING,
          "group call met a loading coordinator");
    if (coordinator->state == COORDINATOR_LOADING)
        return KAFKA_COORDINATOR_LOAD_IN_PROGRESS;
    return coordinator->state == COORDINATOR_READY ? KAFKA_NONE : KAFKA_COORDINATOR_NOT_AVAILABLE;
}

static struct list_groups_response_group list_group(const struct hosted_group *hosted,
                                                    struct arena *arena)
{
    const struct slice type =
        hosted_is_share(hosted) ? SLICE_LITERAL("share") : CONSUMER_PROTOCOL_TYPE;
    if (hosted->consumers != NULL)
        return (struct list_groups_response_group){
            arena_copy(arena, hosted->id), type,
            slice_from_string(consumer_group_state_name(hosted->consumers)), type};
    return (struct list_groups_response_group){
        arena_copy(arena, hosted->id), arena_copy(arena, hosted->group.protocol_type),
        slice_from_string(group_state_name(hosted->group.state)), SLICE_LITERAL("classic")};
}

static enum kafka_error list_groups(const struct groups *groups, struct group_call *call)
{
    struct list_groups_response *response = call->response;
    size_t count = 0;
    size_t size = 0;
    if (groups->stopping)
        return KAFKA_COORDINATOR_NOT_AVAILABLE;
    LIST_FOR_EACH (coordinator, &groups->coordinators, struct coordinator, link) {
        const enum kafka_error error = check_coordinator(coordinator);
        if (error != KAFKA_NONE)
            return error;
        count += coordinator->hosted.count;
        LIST_FOR_EACH (hosted, &coordinator->hosted, struct hosted_group, link)
            size += sizeof(struct list_groups_response_group) + hosted->id.size +
                    hosted->group.protocol_type.size + 2 * ARENA_OVERHEAD;
    }
    if (!call_may_use(call, size))
        return KAFKA_NONE;
    struct list_groups_response_group *listed =
        PROTOCOL_ARRAY(call->arena, &response->groups, count);
    LIST_FOR_EACH (coordinator, &groups->coordinators, struct coordinator, link)
        LIST_FOR_EACH (hosted, &coordinator->hosted, struct hosted_group, link)
            *listed++ = list_group(hosted, call->arena);
    return KAFKA_NONE;
}

/* As in Kafka, a heartbeat is judged by itself before its coordinator is looked for. */
static enum kafka_error check_consumer_heartbeat(struct group_call *call)
{
    const struct consumer_group_heartbeat_request *request = call->request;
    call->error_message = slice_from_string(consumer_heartbeat_fault(request, call->version));
    if (!slice_is_null(call->error_message))
        return KAFKA_INVALID_REQUEST;
    if (slice_is_null(request->server_assignor) ||
        assignor_find(request->server_assignor) != ASSIGNOR_COUNT)
        return KAFKA_NONE;
    call->error_message = arena_format(
        call->arena, "ServerAssignor %.*s is not supported. Supported assignors: uniform, range.",
        SLICE_PRINT(request->server_assignor));
    return KAFKA_UNSUPPORTED_ASSIGNOR;
}

static enum kafka_error check_share_heartbeat(struct group_call *call)
{
    call->error_message = slice_from_string(share_heartbeat_fault(call->request));
    return slice_is_null(call->error_message) ? KAFKA_NONE : KAFKA_INVALID_REQUEST;
}

void serve_call(struct groups *groups, struct group_call *call)
{
    if (call->kind == GROUP_CALL_LIST) {
        call->error = list_groups(groups, call);
        call_return(groups->shard, call);
        return;
    }
    struct coordinator *coordinator =
        map_get(&groups->coordinators_by_raft_group, SLICE_OF(call->raft_group));
    call->error = call->kind == GROUP_CALL_CONSUMER_HEARTBEAT ? check_consumer_heartbeat(call)
                  : call->kind == GROUP_CALL_SHARE_HEARTBEAT  ? check_share_heartbeat(call)
                                                              : KAFKA_NONE;
    if (call->error == KAFKA_NONE)
        call->error = check_coordinator(coordinator);
    if (call->error != KAFKA_NONE) {
        call_return(groups->shard, call);
        return;
    }
    if (enlist_commit(coordinator, call))
        return;
    /* An unknown group answers as an empty one, and goes again unless the call gave it state. */
    struct hosted_group *hosted = coordinator_host(coordinator, call->group_id);
    call->error = share_group_refusal(hosted, call);
    if (call->error == KAFKA_NONE)
        serve_group(hosted, call);
    else
        call_return(groups->shard, call);
    hosted_settle(hosted);
}
