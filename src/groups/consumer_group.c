/* Heartbeats, timeouts, and a member's way to its target. */
#include "src/groups/consumer_steps.h"
#include "src/reactor/probe.h"
#include "src/regex/regex.h"

enum {
    FIRST_VERSION_WITH_OWN_MEMBER_ID = 1
};

static void set_state(struct consumer_group *group, struct consumer *member,
                      enum consumer_state state, int32_t epoch)
{
    if (state != member->state || epoch != member->epoch)
        consumer_changed(group, member, CHANGED_ASSIGNMENT);
    if (epoch != member->epoch)
        member->previous_epoch = member->epoch;
    member->state = state;
    member->epoch = epoch;
    member->rebalance_end = TIME_NEVER;
}

static bool may_own_any(const struct partition_set *owned, const struct partition_set *set)
{
    return set->count > 0 && (owned == NULL || partition_set_count_of(set, owned) > 0);
}

/* The member holds nothing but part of its target. */
static void take_free_partitions(struct consumer_group *group, struct consumer *member)
{
    AUTO(partition_set_free)
    struct partition_set wanted = partition_set_without(&member->target, &member->assigned);
    AUTO(partition_set_free) struct partition_set taken = {0};
    VECTOR_FOR_EACH (partition, &wanted) {
        partition->epoch = group->assignment_epoch;
        if (partition_set_find(&group->held, *partition) == NULL)
            VECTOR_PUSH(&taken, *partition);
    }
    PROBE(group->shard, taken.count < wanted.count, "consumer waits for a held partition");
    consumer_hold(group, member, partition_set_sum(&member->assigned, &taken),
                  (struct partition_set){0});
    set_state(group, member, taken.count < wanted.count ? CONSUMER_AWAITING : CONSUMER_STABLE,
              group->assignment_epoch);
}

void consumer_reconcile(struct consumer_group *group, struct consumer *member,
                        const struct partition_set *owned)
{
    if ((member->state == CONSUMER_STABLE && member->epoch == group->assignment_epoch) ||
        may_own_any(owned, &member->revoking))
        return;
    struct partition_set surplus = partition_set_without(&member->assigned, &member->target);
    const struct partition_set kept = partition_set_without(&member->assigned, &surplus);
    if (may_own_any(owned, &surplus)) {
        PROBE(group->shard, member->state == CONSUMER_REVOKING, "consumer revokes twice in a row");
        consumer_hold(group, member, kept, surplus);
        set_state(group, member, CONSUMER_REVOKING, member->epoch);
        consumer_start_rebalance_timeout(group, member);
        return;
    }
    partition_set_free(&surplus);
    consumer_hold(group, member, kept, surplus);
    take_free_partitions(group, member);
}

bool consumer_text_is_blank(struct slice text)
{
    for (size_t place = 0; place < text.size; place++)
        if (text.data[place] > ' ')
            return false;
    return !slice_is_null(text);
}

static const char *join_fault(const struct consumer_group_heartbeat_request *request)
{
    if (request->rebalance_timeout_ms == -1)
        return "RebalanceTimeoutMs must be provided in first request.";
    if (request->topic_partitions.is_null || request->topic_partitions.count > 0)
        return "TopicPartitions must be empty when (re-)joining.";
    if (request->subscribed_topic_names.is_null && slice_is_null(request->subscribed_topic_regex))
        return "Either SubscribedTopicNames or SubscribedTopicRegex must be non-null when "
               "(re-)joining.";
    return NULL;
}

const char *consumer_heartbeat_fault(const struct consumer_group_heartbeat_request *request,
                                     int16_t version)
{
    if (consumer_text_is_blank(request->member_id) &&
        (version >= FIRST_VERSION_WITH_OWN_MEMBER_ID || request->member_epoch != EPOCH_JOIN))
        return "MemberId can't be empty.";
    if (consumer_text_is_blank(request->group_id))
        return "GroupId can't be empty.";
    if (consumer_text_is_blank(request->instance_id))
        return "InstanceId can't be empty.";
    if (consumer_text_is_blank(request->rack_id))
        return "RackId can't be empty.";
    if (request->member_epoch == EPOCH_AWAY && slice_is_null(request->instance_id))
        return "InstanceId can't be null.";
    if (request->member_epoch < EPOCH_AWAY)
        return "MemberEpoch is invalid.";
    size_t owned_count = 0;
    VECTOR_FOR_EACH (topic, &request->topic_partitions)
        owned_count += topic->partitions.count;
    if (owned_count > CONSUMER_PARTITIONS_MAX)
        return "TopicPartitions lists more than a group can hold.";
    return request->member_epoch == EPOCH_JOIN ? join_fault(request) : NULL;
}

static enum kafka_error leave(struct consumer_group *group, struct group_call *call)
{
    const struct consumer_group_heartbeat_request *request = call->request;
    struct consumer_group_heartbeat_response *response = call->response;
    struct consumer *member = NULL;
    const enum kafka_error error =
        consumer_find(group, request->member_id, request->instance_id, &member);
    if (error != KAFKA_NONE)
        return error;
    response->member_id = request->member_id;
    response->member_epoch = request->member_epoch;
    if (request->member_epoch == EPOCH_LEAVE) {
        consumer_remove(group, member);
        consumer_group_release(group);
        return KAFKA_NONE;
    }
    PROBE(group->shard, true, "static consumer went away");
    const struct partition_set none = {0};
    consumer_hold(group, member, partition_set_sum(&member->assigned, &none), none);
    /* As in Kafka, whoever returns has held them since joining. */
    VECTOR_FOR_EACH (partition, &member->assigned)
        partition->epoch = EPOCH_JOIN;
    set_state(group, member, CONSUMER_STABLE, EPOCH_AWAY);
    return KAFKA_NONE;
}

/* The previous epoch passes when the answer that raised it may have been lost. */
static enum kafka_error check_epoch(const struct consumer_group *group,
                                    const struct consumer *member, int32_t epoch,
                                    const struct partition_set *owned)
{
    if (epoch == member->epoch)
        return KAFKA_NONE;
    const bool missed_answer = epoch == member->previous_epoch && member->epoch > 0 &&
                               owned != NULL &&
                               partition_set_count_of(&member->assigned, owned) == owned->count;
    PROBE(group->shard, missed_answer, "consumer missed its new epoch");
    PROBE(group->shard, !missed_answer, "consumer's epoch fenced");
    return missed_answer ? KAFKA_NONE : KAFKA_FENCED_MEMBER_EPOCH;
}

/* Leaves `found` NULL for a newcomer. */
static enum kafka_error find_sender(const struct consumer_group *group,
                                    const struct consumer_group_heartbeat_request *request,
                                    const struct partition_set *owned, struct consumer **found)
{
    const enum kafka_error error =
        consumer_find(group, request->member_id, request->instance_id, found);
    if (request->member_epoch != EPOCH_JOIN)
        return error != KAFKA_NONE ? error
                                   : check_epoch(group, *found, request->member_epoch, owned);
    const bool is_taken = error == KAFKA_FENCED_INSTANCE_ID && (*found)->epoch != EPOCH_AWAY &&
                          !consumer_is_classic(*found);
    return is_taken ? KAFKA_UNRELEASED_INSTANCE_ID : KAFKA_NONE;
}

static bool update_text(struct slice *field, struct slice value)
{
    if (slice_is_null(value) || (!slice_is_null(*field) && slice_equal(*field, value)))
        return false;
    *field = value;
    return true;
}

/* A heartbeat leaves out what has not changed. False when it tells nothing new. */
static bool update_profile(struct consumer_group_member_metadata_value *profile,
                           const struct group_call *call)
{
    const struct consumer_group_heartbeat_request *request = call->request;
    bool has_news = profile->classic_member_metadata.presence >= 0;
    profile->classic_member_metadata = consumer_blank_profile().classic_member_metadata;
    has_news |= update_text(&profile->instance_id, request->instance_id);
    has_news |= update_text(&profile->rack_id, request->rack_id);
    has_news |= update_text(&profile->client_id, call->client_id);
    has_news |= update_text(&profile->client_host, call->client_host);
    has_news |= update_text(&profile->subscribed_topic_regex, request->subscribed_topic_regex);
    has_news |= update_text(&profile->server_assignor, request->server_assignor);
    if (request->rebalance_timeout_ms != -1)
        profile->rebalance_timeout_ms = request->rebalance_timeout_ms;
    if (!request->subscribed_topic_names.is_null)
        profile->subscribed_topic_names = request->subscribed_topic_names;
    return has_news || request->rebalance_timeout_ms != -1 ||
           !request->subscribed_topic_names.is_null;
}

static enum kafka_error check_pattern(const struct consumer_group *group, struct group_call *call)
{
    const struct slice text =
        ((const struct consumer_group_heartbeat_request *)call->request)->subscribed_topic_regex;
    AUTO(regex_free) struct regex *regex = NULL;
    struct error error;
    if (text.size == 0 || map_get(&group->patterns_by_text, text) != NULL ||
        regex_compile(text, &regex, &error) == STATUS_OK)
        return KAFKA_NONE;
    call->error_message = arena_format(
        call->arena, "SubscribedTopicRegex is not a valid regular expression: %s.", error.message);
    return KAFKA_INVALID_REGULAR_EXPRESSION;
}

/* Takes in what the heartbeat tells, and gives `member` a place if it joins. An error changes
 * nothing. */
static enum kafka_error admit(struct consumer_group *group, struct group_call *call, size_t *room,
                              struct consumer **member)
{
    const struct consumer_group_heartbeat_request *request = call->request;
    const bool joins = request->member_epoch == EPOCH_JOIN;
    /* A static member's successor inherits its partitions, and not its wishes. */
    struct consumer_group_member_metadata_value profile =
        joins ? consumer_blank_profile() : (*member)->profile;
    if (!update_profile(&profile, call))
        return KAFKA_NONE;
    struct slice id = request->member_id;
    if (id.size == 0)
        id =
            arena_format(call->arena, "%s", uuid_format(uuid_generate(&group->shard->random)).text);
    const size_t growth = consumer_growth(group, *member, id, &profile);
    enum kafka_error error = consumer_group_check_growth(group, growth, *room);
    if (error == KAFKA_NONE)
        error = check_pattern(group, call);
    if (error != KAFKA_NONE)
        return error;
    *room -= growth;
    PROBE(group->shard, joins && *member != NULL, "consumer joined in an old place");
    if (joins)
        *member = consumer_seat(group, id, profile);
    else if (consumer_set_profile(group, *member, profile))
        consumer_group_raise_epoch(group);
    return KAFKA_NONE;
}

/* A client sends all that it has after any failure, when it may have missed an answer. */
static bool is_full(const struct consumer_group_heartbeat_request *request)
{
    return request->rebalance_timeout_ms != -1 && !request->topic_partitions.is_null &&
           (!request->subscribed_topic_names.is_null ||
            !slice_is_null(request->subscribed_topic_regex));
}

/* As under Kafka, the topics that a member names come one heartbeat before those of its new
 * pattern. Not so where a member could lose partitions to a pattern that does not match yet. */
static bool takes_names_first(const struct consumer_group *group, const struct consumer *member,
                              const struct consumer_group_heartbeat_request *request)
{
    if (request->subscribed_topic_regex.size == 0 || request->subscribed_topic_names.count == 0 ||
        member->target.count > 0 || member->pattern->user_count > 1)
        return false;
    LIST_FOR_EACH (pattern, &group->patterns, struct topic_pattern, link)
        if ((pattern->topics_version == -1) != (pattern == member->pattern))
            return false;
    return true;
}

static void tell_assignment(const struct consumer *member, struct group_call *call)
{
    struct consumer_group_heartbeat_response *response = call->response;
    const struct topic_runs runs = partition_set_runs(&member->assigned, call->arena);
    response->assignment.presence = PROTOCOL_PRESENT;
    TOPIC_RUNS_EXPORT(runs, call->arena, &response->assignment.topic_partitions);
}

enum kafka_error consumer_group_heartbeat(struct consumer_group *group, struct group_call *call,
                                          struct consumer_terms terms)
{
    const struct consumer_group_heartbeat_request *request = call->request;
    struct consumer_group_heartbeat_response *response = call->response;
    if (request->member_epoch < EPOCH_JOIN)
        return leave(group, call);
    AUTO(partition_set_free) struct partition_set listed = {0};
    VECTOR_FOR_EACH (topic, &request->topic_partitions)
        partition_set_append(&listed, topic->topic_id, &topic->partitions, NULL);
    const struct partition_set *owned = request->topic_partitions.is_null ? NULL : &listed;
    struct consumer *member = NULL;
    enum kafka_error error = find_sender(group, request, owned, &member);
    if (error == KAFKA_NONE)
        error = admit(group, call, &terms.room, &member);
    if (error != KAFKA_NONE)
        return error;
    const bool is_behind = request->member_epoch != member->epoch;
    const uint64_t old_revision = member->assigned_revision;
    if (member->pattern != NULL)
        pattern_follow_grants(member, call->grants);
    if (takes_names_first(group, member, request))
        consumer_group_refresh_targets(group, terms);
    else
        consumer_group_refresh(group, terms);
    if (group->is_share)
        share_member_reconcile(group, member);
    else
        consumer_reconcile(group, member, owned);
    consumer_renew_session(group, member, terms);
    response->member_id = arena_copy(call->arena, member->id);
    response->member_epoch = member->epoch;
    response->heartbeat_interval_ms = terms.heartbeat_interval_ms;
    if (is_full(request) || is_behind || member->assigned_revision != old_revision)
        tell_assignment(member, call);
    return KAFKA_NONE;
}

void consumer_group_tick(struct consumer_group *group, struct consumer_terms terms)
{
    const int64_t now = group->shard->now;
    group->deadline = TIME_NEVER;
    LIST_FOR_EACH (member, &group->members, struct consumer, link) {
        const int64_t end = MIN(member->session_end, member->rebalance_end);
        PROBE(group->shard, member->session_end <= now, "consumer's session expired");
        PROBE(group->shard, member->rebalance_end <= now, "consumer missed its rebalance timeout");
        if (end <= now)
            consumer_remove(group, member);
        else
            consumer_group_wake_by(group, end);
    }
    consumer_group_release(group);
    patterns_search(group, terms);
}
