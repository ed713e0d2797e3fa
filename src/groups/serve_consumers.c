/* Drives a consumer group's steps, and moves a hosted group between the two protocols. Each move is
 * one batch, so the log never shows both. */
#include "src/groups/coordinator.h"
#include "src/groups/members.h"
#include "src/reactor/probe.h"

struct consumer_terms hosted_consumer_terms(const struct hosted_group *hosted)
{
    const struct image *image = hosted_image(hosted);
    const struct config *own = image_find_group_config(image, hosted->id);
    const bool is_share = hosted_is_share(hosted);
    const int64_t session_ms = config_group_integer(own, image->config,
                                                    is_share ? GROUP_SHARE_SESSION_TIMEOUT_MS
                                                             : GROUP_CONSUMER_SESSION_TIMEOUT_MS);
    const int64_t interval_ms = config_group_integer(
        own, image->config,
        is_share ? GROUP_SHARE_HEARTBEAT_INTERVAL_MS : GROUP_CONSUMER_HEARTBEAT_INTERVAL_MS);
    return (struct consumer_terms){image, (int32_t)session_ms,
                                   (int32_t)MIN(interval_ms, session_ms / 2), hosted_room(hosted)};
}

static enum kafka_error no_consumer_group(const struct hosted_group *hosted,
                                          struct group_call *call)
{
    call->error_message =
        hosted_is_new(hosted)
            ? arena_format(call->arena, "Group %.*s not found.", SLICE_PRINT(hosted->id))
            : arena_format(call->arena, "Group %.*s is not a consumer group.",
                           SLICE_PRINT(hosted->id));
    return KAFKA_GROUP_ID_NOT_FOUND;
}

static enum kafka_error report_memory(const struct hosted_group *hosted, enum kafka_error error)
{
    return error == KAFKA_COORDINATOR_NOT_AVAILABLE ? refuse_for_memory(hosted->coordinator->groups)
                                                    : error;
}

static enum kafka_error join_candidate(const struct hosted_group *hosted,
                                       struct consumer_group *candidate, struct group_call *call)
{
    struct consumer_terms terms = hosted_consumer_terms(hosted);
    const char *fault = consumer_group_adopt(candidate, &hosted->group, terms);
    if (fault != NULL) {
        call->error_message = arena_format(
            call->arena, "Cannot upgrade classic group %.*s to consumer group because %s.",
            SLICE_PRINT(hosted->id), fault);
        return KAFKA_GROUP_ID_NOT_FOUND;
    }
    terms.room += hosted->group.size;
    terms.room -= MIN(terms.room, consumer_group_size(candidate));
    return report_memory(hosted, consumer_group_heartbeat(candidate, call, terms));
}

/* The classic group stays as it is unless the join succeeds. */
static enum kafka_error found_consumer_group(struct hosted_group *hosted, struct group_call *call)
{
    struct consumer_group *candidate = consumer_group_create(hosted->group.shard, hosted->id);
    const enum kafka_error error = join_candidate(hosted, candidate, call);
    if (error != KAFKA_NONE) {
        consumer_group_destroy(candidate);
        return error;
    }
    PROBE(hosted->group.shard, hosted->group.state == GROUP_STABLE,
          "stable classic group upgraded");
    PROBE(hosted->group.shard, hosted->group.parked_count > 0,
          "rebalancing classic group upgraded");
    LIST_FOR_EACH (member, &hosted->group.members, struct member, link)
        member_answer(member, KAFKA_REBALANCE_IN_PROGRESS);
    group_clear(&hosted->group);
    hosted->consumers = candidate;
    return KAFKA_NONE;
}

static enum kafka_error heartbeat(struct hosted_group *hosted, struct group_call *call)
{
    const struct consumer_group_heartbeat_request *request = call->request;
    const bool joins = request->member_epoch == EPOCH_JOIN;
    if (hosted->consumers == NULL && !joins)
        return no_consumer_group(hosted, call);
    const bool subscribes =
        !request->subscribed_topic_names.is_null || !slice_is_null(request->subscribed_topic_regex);
    const enum kafka_error error = subscribes && request->member_epoch >= EPOCH_JOIN
                                       ? check_room_to_write(hosted->coordinator->groups)
                                       : KAFKA_NONE;
    if (error != KAFKA_NONE)
        return error;
    if (hosted->consumers == NULL)
        return found_consumer_group(hosted, call);
    return report_memory(
        hosted, consumer_group_heartbeat(hosted->consumers, call, hosted_consumer_terms(hosted)));
}

void serve_consumer_heartbeat(struct hosted_group *hosted, struct group_call *call)
{
    group_answer(&hosted->group, call, heartbeat(hosted, call));
}

void serve_classic_member(struct hosted_group *hosted, struct group_call *call)
{
    const enum kafka_error error =
        consumer_group_serve_classic(hosted->consumers, call, hosted_consumer_terms(hosted));
    group_answer(&hosted->group, call, report_memory(hosted, error));
}

enum kafka_error serve_consumer_describe(const struct hosted_group *hosted, struct group_call *call)
{
    if (hosted->consumers == NULL)
        return no_consumer_group(hosted, call);
    if (call_may_use(call,
                     consumer_group_description_size(hosted->consumers, hosted_image(hosted))))
        consumer_group_describe(hosted->consumers, hosted_image(hosted), call);
    return KAFKA_NONE;
}

void hosted_turn_classic(struct hosted_group *hosted)
{
    AUTO(batch_builder_free) struct batch_builder builder = batch_builder_make(COMPRESSION_NONE);
    PROBE(hosted->group.shard, hosted_has_members(hosted), "consumer group downgraded");
    if (hosted_has_members(hosted))
        consumer_group_hand_back(hosted->consumers, &hosted->group, hosted_image(hosted));
    consumer_group_bury(hosted->consumers, &builder, shard_wall_time_ms(hosted->group.shard));
    hosted->consumers = NULL;
    record_membership(hosted, &builder);
    hosted->membership_write = hosted_write(hosted, &builder);
}

void hosted_settle_consumers(struct hosted_group *hosted)
{
    struct consumer_group *consumers = hosted->consumers;
    if (consumers->lacks_room)
        report_unassigned(hosted);
    consumers->lacks_room = false;
    if (consumers->classic_count > 0 && consumers->classic_count == consumers->members.count) {
        hosted_turn_classic(hosted);
        return;
    }
    if (!consumers->must_store)
        return;
    AUTO(batch_builder_free) struct batch_builder builder = batch_builder_make(COMPRESSION_NONE);
    if (hosted->has_record)
        record_no_membership(hosted, &builder);
    consumer_group_save(consumers, &builder, shard_wall_time_ms(hosted->group.shard));
    hosted->membership_write = hosted_write(hosted, &builder);
}
