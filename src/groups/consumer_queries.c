/* Questions to a consumer group that change nothing. */
#include "src/groups/consumer_steps.h"
#include "src/reactor/probe.h"

enum {
    FIRST_COMMIT_VERSION_WITH_MEMBER_EPOCH = 9,
    MEMBER_TYPE_CLASSIC = 0,
    MEMBER_TYPE_CONSUMER = 1,
    DESCRIBED_TOPIC_SIZE = 192, /* without its name */
};

const char *consumer_group_state_name(const struct consumer_group *group)
{
    if (list_is_empty(&group->members))
        return "Empty";
    if (group->is_share)
        return "Stable";
    if (group->epoch != group->assignment_epoch)
        return "Assigning";
    LIST_FOR_EACH (member, &group->members, struct consumer, link)
        if (member->state != CONSUMER_STABLE || member->epoch != group->assignment_epoch)
            return "Reconciling";
    return "Stable";
}

static bool has_held_since(const struct consumer *member, struct topic_partition partition,
                           int32_t epoch)
{
    const struct topic_partition *held = partition_set_find(&member->assigned, partition);
    if (held == NULL)
        held = partition_set_find(&member->revoking, partition);
    return held != NULL && held->epoch <= epoch;
}

/* A commit that a heartbeat overtook is good for partitions that nobody else had meanwhile. */
static bool has_held_all(const struct consumer *member, const struct group_call *call,
                         const struct image *image)
{
    const struct offset_commit_request *request = call->request;
    VECTOR_FOR_EACH (asked, &request->topics) {
        const struct topic *topic = call->names_topics_by_id
                                        ? image_find_topic_by_id(image, asked->topic_id)
                                        : image_find_topic(image, asked->name);
        VECTOR_FOR_EACH (partition, &asked->partitions)
            if (topic_has_partition(topic, partition->partition_index) &&
                !has_held_since(member,
                                (struct topic_partition){topic->id, partition->partition_index},
                                request->generation_id_or_member_epoch))
                return false;
    }
    return true;
}

enum kafka_error consumer_group_check_commit(const struct consumer_group *group,
                                             const struct group_call *call,
                                             const struct image *image)
{
    const struct offset_commit_request *request = call->request;
    const struct member_claim claim = {request->member_id, request->group_instance_id,
                                       request->generation_id_or_member_epoch};
    const bool is_transactional = call->transaction != NULL;
    if ((claim.generation < 0 && list_is_empty(&group->members)) ||
        (is_transactional && member_claim_is_anonymous(claim)))
        return KAFKA_NONE;
    const struct consumer *member = map_get(&group->members_by_id, claim.id);
    if (member == NULL)
        return KAFKA_UNKNOWN_MEMBER_ID;
    const bool knows_epochs = !is_transactional && !consumer_is_classic(member);
    if (knows_epochs && call->version < FIRST_COMMIT_VERSION_WITH_MEMBER_EPOCH)
        return KAFKA_UNSUPPORTED_VERSION;
    PROBE(group->shard, claim.generation < member->epoch, "commit came with an older epoch");
    if (claim.generation == member->epoch ||
        (claim.generation < member->epoch && has_held_all(member, call, image)))
        return KAFKA_NONE;
    return knows_epochs ? KAFKA_STALE_MEMBER_EPOCH : KAFKA_ILLEGAL_GENERATION;
}

enum kafka_error consumer_group_check_fetch(const struct consumer_group *group,
                                            const struct offset_fetch_request_group *request)
{
    if (slice_is_null(request->member_id) && request->member_epoch < 0)
        return KAFKA_NONE;
    const struct consumer *member = map_get(&group->members_by_id, request->member_id);
    if (member == NULL)
        return KAFKA_UNKNOWN_MEMBER_ID;
    if (request->member_epoch == member->epoch)
        return KAFKA_NONE;
    return consumer_is_classic(member) ? KAFKA_ILLEGAL_GENERATION : KAFKA_STALE_MEMBER_EPOCH;
}

static size_t described_size(const struct partition_set *set, const struct image *image)
{
    size_t size = set->count * 2 * sizeof(int32_t);
    for (size_t place = 0; place < set->count; place++) {
        if (place > 0 && uuid_equal(set->items[place].topic, set->items[place - 1].topic))
            continue;
        const struct topic *topic = image_find_topic_by_id(image, set->items[place].topic);
        size += DESCRIBED_TOPIC_SIZE + (topic != NULL ? topic->name.size : 0);
    }
    return size;
}

size_t consumer_group_description_size(const struct consumer_group *group,
                                       const struct image *image)
{
    size_t size = 0;
    LIST_FOR_EACH (member, &group->members, struct consumer, link)
        size += member->size + described_size(&member->assigned, image) +
                described_size(&member->revoking, image) + described_size(&member->target, image);
    return size;
}

static void describe_partitions(const struct consumer *member, const struct image *image,
                                struct arena *arena,
                                struct consumer_group_describe_response_member *described)
{
    AUTO(partition_set_free)
    struct partition_set held = partition_set_sum(&member->assigned, &member->revoking);
    const struct topic_runs assigned = partition_set_named_runs(&held, image, arena);
    const struct topic_runs target = partition_set_named_runs(&member->target, image, arena);
    struct consumer_group_describe_response_topic *now =
        PROTOCOL_ARRAY(arena, &described->assignment.topic_partitions, assigned.count);
    VECTOR_FOR_EACH (run, &assigned)
        *now++ =
            (struct consumer_group_describe_response_topic){run->topic, run->name, run->indexes};
    struct consumer_group_describe_response_target_topic *later =
        PROTOCOL_ARRAY(arena, &described->target_assignment.topic_partitions, target.count);
    VECTOR_FOR_EACH (run, &target)
        *later++ = (struct consumer_group_describe_response_target_topic){run->topic, run->name,
                                                                          run->indexes};
}

struct string_array consumer_copy_topic_names(const struct consumer *member, struct arena *arena)
{
    struct string_array names;
    struct slice *copy =
        PROTOCOL_ARRAY(arena, &names, member->profile.subscribed_topic_names.count);
    VECTOR_FOR_EACH (name, &member->profile.subscribed_topic_names)
        *copy++ = arena_copy(arena, *name);
    return names;
}

void consumer_group_describe(const struct consumer_group *group, const struct image *image,
                             struct group_call *call)
{
    struct consumer_group_describe_response_group *response = call->response;
    struct arena *arena = call->arena;
    response->group_state = slice_from_string(consumer_group_state_name(group));
    response->group_epoch = group->epoch;
    response->assignment_epoch = group->assignment_epoch;
    response->assignor_name = slice_from_string(assignor_name(consumer_group_assignor(group)));
    struct consumer_group_describe_response_member *described =
        PROTOCOL_ARRAY(arena, &response->members, group->members.count);
    LIST_FOR_EACH (member, &group->members, struct consumer, link) {
        const struct consumer_group_member_metadata_value *profile = &member->profile;
        *described = (struct consumer_group_describe_response_member){
            .member_id = arena_copy(arena, member->id),
            .instance_id = arena_copy(arena, profile->instance_id),
            .rack_id = arena_copy(arena, profile->rack_id),
            .member_epoch = member->epoch,
            .client_id = arena_copy(arena, profile->client_id),
            .client_host = arena_copy(arena, profile->client_host),
            .subscribed_topic_names = consumer_copy_topic_names(member, arena),
            .subscribed_topic_regex = arena_copy(arena, profile->subscribed_topic_regex),
            .member_type = consumer_is_classic(member) ? MEMBER_TYPE_CLASSIC : MEMBER_TYPE_CONSUMER,
        };
        describe_partitions(member, image, arena, described++);
    }
}
