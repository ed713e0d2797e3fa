/* The calls of share groups' members and operators. */
#include "src/groups/coordinator.h"
#include "src/groups/members.h"

static enum kafka_error no_share_group(const struct hosted_group *hosted, struct group_call *call)
{
    call->error_message =
        arena_format(call->arena, "Group %.*s %s.", SLICE_PRINT(hosted->id),
                     hosted_is_new(hosted) ? "not found" : "is not a share group");
    return KAFKA_GROUP_ID_NOT_FOUND;
}

static void found(struct hosted_group *hosted)
{
    hosted->consumers = consumer_group_create(hosted->group.shard, hosted->id);
    hosted->consumers->is_share = true;
}

static enum kafka_error heartbeat(struct hosted_group *hosted, struct group_call *call)
{
    struct groups *groups = hosted->coordinator->groups;
    const struct share_group_heartbeat_request *request = call->request;
    const bool founds = hosted_is_new(hosted) && request->member_epoch == EPOCH_JOIN;
    if (!hosted_is_share(hosted) && !founds)
        return no_share_group(hosted, call);
    const bool subscribes =
        !request->subscribed_topic_names.is_null && request->member_epoch >= EPOCH_JOIN;
    enum kafka_error error = subscribes ? check_room_to_write(groups) : KAFKA_NONE;
    if (error != KAFKA_NONE)
        return error;
    if (founds)
        found(hosted);
    error = share_group_heartbeat(hosted->consumers, call, hosted_consumer_terms(hosted));
    if (error != KAFKA_NONE && founds) {
        consumer_group_destroy(hosted->consumers);
        hosted->consumers = NULL;
    }
    return error == KAFKA_COORDINATOR_NOT_AVAILABLE ? refuse_for_memory(groups) : error;
}

static enum kafka_error describe(const struct hosted_group *hosted, struct group_call *call)
{
    const struct image *image = hosted_image(hosted);
    if (!hosted_is_share(hosted))
        return no_share_group(hosted, call);
    if (call_may_use(call, consumer_group_description_size(hosted->consumers, image)))
        share_group_describe(hosted->consumers, image, call);
    return KAFKA_NONE;
}

static void list_offsets(const struct hosted_group *hosted, struct group_call *call)
{
    struct share_offsets *offsets = call->response;
    if (!call_may_use(call, hosted->shared.count * sizeof *offsets->items))
        return;
    offsets->items = ARENA_ARRAY(call->arena, struct share_offset, hosted->shared.count);
    VECTOR_FOR_EACH (shared, &hosted->shared) {
        struct share_offset *listed = &offsets->items[offsets->count++];
        *listed = *shared;
        listed->state.ranges = SLICE_NULL;
    }
}

static enum kafka_error check_is_empty(const struct hosted_group *hosted, struct group_call *call)
{
    if (!hosted_is_share(hosted))
        return no_share_group(hosted, call);
    if (!hosted_has_members(hosted))
        return KAFKA_NONE;
    call->error_message = SLICE_LITERAL("The group has members.");
    return KAFKA_NON_EMPTY_GROUP;
}

static enum kafka_error alter_offsets(struct hosted_group *hosted, struct group_call *call)
{
    struct groups *groups = hosted->coordinator->groups;
    const struct share_offsets *offsets = call->request;
    size_t growth = 0;
    VECTOR_FOR_EACH (offset, offsets)
        growth += share_offsets_find(&hosted->shared, offset->id) == NULL
                      ? shared_size(hosted, SLICE_NULL)
                      : 0;
    const enum kafka_error error =
        (hosted_is_new(hosted) ? KAFKA_NONE : check_is_empty(hosted, call))
            ?: (growth >= hosted_room(hosted) ? refuse_for_memory(groups)
                                              : check_room_to_write(groups));
    if (error != KAFKA_NONE || offsets->count == 0)
        return error;
    /* The group's own records go first, so that no crash leaves offsets without it. */
    if (hosted_is_new(hosted)) {
        found(hosted);
        hosted_settle_consumers(hosted);
    }
    shared_reset(hosted, offsets);
    return KAFKA_NONE;
}

static enum kafka_error delete_offsets(struct hosted_group *hosted, struct group_call *call)
{
    const enum kafka_error error =
        check_is_empty(hosted, call) ?: check_backlog(hosted->coordinator->groups);
    if (error != KAFKA_NONE)
        return error;
    struct delete_share_group_offsets_response *response = call->response;
    VECTOR_FOR_EACH (topic, &response->responses) {
        if (topic->error_code != KAFKA_NONE || shared_bury_topic(hosted, topic->topic_id))
            continue;
        topic->error_code = KAFKA_UNKNOWN_TOPIC_OR_PARTITION;
        topic->topic_id = (struct uuid){0};
        topic->error_message = SLICE_LITERAL("The group has no offsets for the topic.");
    }
    return KAFKA_NONE;
}

struct write *serve_share_offsets(struct hosted_group *hosted, struct group_call *call)
{
    if (call->kind == GROUP_CALL_SHARE_OFFSETS)
        list_offsets(hosted, call);
    else if (call->kind == GROUP_CALL_ALTER_SHARE_OFFSETS)
        call->error = alter_offsets(hosted, call);
    else
        call->error = delete_offsets(hosted, call);
    /* The offsets run ahead of the log. */
    return call->error == KAFKA_NONE ? hosted->last_write : NULL;
}

void serve_share_members(struct hosted_group *hosted, struct group_call *call)
{
    group_answer(&hosted->group, call,
                 call->kind == GROUP_CALL_SHARE_HEARTBEAT ? heartbeat(hosted, call)
                                                          : describe(hosted, call));
}

enum kafka_error share_group_refusal(const struct hosted_group *hosted, struct group_call *call)
{
    if (!hosted_is_share(hosted))
        return KAFKA_NONE;
    switch (call->kind) {
    case GROUP_CALL_JOIN:
        return KAFKA_INCONSISTENT_GROUP_PROTOCOL;
    case GROUP_CALL_SYNC:
    case GROUP_CALL_HEARTBEAT:
    case GROUP_CALL_LEAVE:
        return KAFKA_UNKNOWN_MEMBER_ID;
    case GROUP_CALL_COMMIT:
    case GROUP_CALL_DELETE_OFFSETS:
    case GROUP_CALL_CONSUMER_HEARTBEAT:
    case GROUP_CALL_CONSUMER_DESCRIBE:
        call->error_message =
            arena_format(call->arena, "Group %.*s is a share group.", SLICE_PRINT(hosted->id));
        return KAFKA_GROUP_ID_NOT_FOUND;
    default:
        return KAFKA_NONE;
    }
}
