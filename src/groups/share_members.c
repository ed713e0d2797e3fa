/* What a share group's members do otherwise than a consumer group's. They share partitions, so none
 * has to give one up, and each gets its target at its next heartbeat. */
#include "src/groups/consumer_steps.h"

const char *share_heartbeat_fault(const struct share_group_heartbeat_request *request)
{
    if (consumer_text_is_blank(request->member_id))
        return "MemberId can't be empty.";
    if (consumer_text_is_blank(request->group_id))
        return "GroupId can't be empty.";
    if (consumer_text_is_blank(request->rack_id))
        return "RackId can't be empty.";
    if (request->member_epoch < EPOCH_LEAVE)
        return "MemberEpoch is invalid.";
    if (request->member_epoch == EPOCH_JOIN && request->subscribed_topic_names.count == 0)
        return "SubscribedTopicNames must be set in first request.";
    return NULL;
}

void share_member_reconcile(struct consumer_group *group, struct consumer *member)
{
    if (member->epoch == group->assignment_epoch)
        return;
    const struct partition_set none = {0};
    consumer_hold(group, member, partition_set_sum(&member->target, &none), none);
    member->previous_epoch = member->epoch;
    member->epoch = group->assignment_epoch;
    consumer_changed(group, member, CHANGED_ASSIGNMENT);
}

static bool is_full(const struct consumer_group *group, struct slice member_id,
                    const struct image *image)
{
    return map_get(&group->members_by_id, member_id) == NULL &&
           (int64_t)group->members.count >=
               config_integer(image->config, PROPERTY_GROUP_SHARE_MAX_SIZE);
}

enum kafka_error share_group_heartbeat(struct consumer_group *group, struct group_call *call,
                                       struct consumer_terms terms)
{
    const struct share_group_heartbeat_request *request = call->request;
    if (request->member_epoch == EPOCH_JOIN && is_full(group, request->member_id, terms.image)) {
        call->error_message = SLICE_LITERAL("The group has group_share_max_size members.");
        return KAFKA_GROUP_MAX_SIZE_REACHED;
    }
    /* It is the heartbeat of a consumer that owns nothing. */
    struct consumer_group_heartbeat_request asked = consumer_group_heartbeat_request_defaults;
    struct consumer_group_heartbeat_response told = consumer_group_heartbeat_response_defaults;
    asked.member_id = request->member_id;
    asked.member_epoch = request->member_epoch;
    asked.rack_id = request->rack_id;
    asked.subscribed_topic_names = request->subscribed_topic_names;
    asked.rebalance_timeout_ms = request->subscribed_topic_names.is_null ? -1 : 0;
    asked.topic_partitions.is_null = false;
    struct group_call inner = {.client_id = call->client_id,
                               .client_host = call->client_host,
                               .request = &asked,
                               .response = &told,
                               .arena = call->arena};
    const enum kafka_error error = consumer_group_heartbeat(group, &inner, terms);
    struct share_group_heartbeat_response *response = call->response;
    response->member_id = told.member_id;
    response->member_epoch = told.member_epoch;
    response->heartbeat_interval_ms = told.heartbeat_interval_ms;
    response->assignment.presence = told.assignment.presence;
    struct share_group_heartbeat_response_topic *listed =
        PROTOCOL_ARRAY(call->arena, &response->assignment.topic_partitions,
                       told.assignment.topic_partitions.count);
    VECTOR_FOR_EACH (topic, &told.assignment.topic_partitions)
        *listed++ =
            (struct share_group_heartbeat_response_topic){topic->topic_id, topic->partitions};
    return error;
}

static void describe_member(const struct consumer *member, const struct image *image,
                            struct arena *arena,
                            struct share_group_describe_response_member *described)
{
    const struct consumer_group_member_metadata_value *profile = &member->profile;
    *described = (struct share_group_describe_response_member){
        arena_copy(arena, member->id),
        arena_copy(arena, profile->rack_id),
        member->epoch,
        arena_copy(arena, profile->client_id),
        arena_copy(arena, profile->client_host),
        consumer_copy_topic_names(member, arena),
    };
    const struct topic_runs runs = partition_set_named_runs(&member->assigned, image, arena);
    struct share_group_describe_response_topic *listed =
        PROTOCOL_ARRAY(arena, &described->assignment.topic_partitions, runs.count);
    VECTOR_FOR_EACH (run, &runs)
        *listed++ =
            (struct share_group_describe_response_topic){run->topic, run->name, run->indexes};
}

void share_group_describe(const struct consumer_group *group, const struct image *image,
                          struct group_call *call)
{
    struct share_group_describe_response_group *response = call->response;
    response->group_state = slice_from_string(consumer_group_state_name(group));
    response->group_epoch = group->epoch;
    response->assignment_epoch = group->assignment_epoch;
    response->assignor_name = SLICE_LITERAL("simple");
    struct share_group_describe_response_member *described =
        PROTOCOL_ARRAY(call->arena, &response->members, group->members.count);
    LIST_FOR_EACH (member, &group->members, struct consumer, link)
        describe_member(member, image, call->arena, described++);
}
