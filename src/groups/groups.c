/* A shard's coordinators, and the way of a call to the right one and back. */
#include "src/groups/coordinator.h"

static void resign(struct groups *groups, struct coordinator *coordinator)
{
    map_remove(&groups->coordinators_by_raft_group, SLICE_OF(coordinator->partition->group));
    link_remove(&coordinator->link);
    coordinator_resign(coordinator);
}

static void on_leadership_changed(struct cluster_observer *observer, struct partition *partition)
{
    struct groups *groups = CONTAINER_OF(observer, struct groups, observer);
    if (!slice_equal(partition->topic, SLICE_LITERAL(OFFSETS_TOPIC)))
        return;
    struct coordinator *coordinator =
        map_get(&groups->coordinators_by_raft_group, SLICE_OF(partition->group));
    if (coordinator != NULL)
        resign(groups, coordinator);
    if (!partition_is_leader(partition) || groups->stopping)
        return;
    coordinator = coordinator_start(groups, partition);
    map_insert(&groups->coordinators_by_raft_group, SLICE_OF(partition->group), coordinator);
    list_push(&groups->coordinators, &coordinator->link);
}

static bool lost_a_topic(const struct image *old, const struct image *image)
{
    VECTOR_FOR_EACH (topic, &old->topics)
        if (image_find_topic_by_id(image, (*topic)->id) == NULL)
            return true;
    return false;
}

static void on_image_changed(struct cluster_observer *observer, const struct image *old)
{
    struct groups *groups = CONTAINER_OF(observer, struct groups, observer);
    if (list_is_empty(&groups->coordinators) || !lost_a_topic(old, groups->cluster->image))
        return;
    LIST_FOR_EACH (coordinator, &groups->coordinators, struct coordinator, link)
        coordinator_note_deleted_topic(coordinator);
}

struct groups *groups_create(struct cluster *cluster)
{
    struct groups *groups = NEW(struct groups);
    groups->cluster = cluster;
    groups->shard = cluster->shard;
    groups->observer.leadership_changed = on_leadership_changed;
    groups->observer.image_changed = on_image_changed;
    groups->loaders = fiber_scope_make(cluster->shard, PRIORITY_FOREGROUND);
    cluster_observe(cluster, &groups->observer);
    return groups;
}

void groups_stop(struct fiber *fiber, struct groups *groups)
{
    groups->stopping = true;
    LIST_FOR_EACH (coordinator, &groups->coordinators, struct coordinator, link)
        resign(groups, coordinator);
    fiber_scope_close(fiber, &groups->loaders);
}

void groups_destroy(struct groups *groups)
{
    CHECK(groups->held_size == 0 && groups->writing_size == 0);
    link_remove(&groups->observer.link);
    map_free(&groups->coordinators_by_raft_group);
    memory_free(groups);
}

/* Takes one character off UTF-8 text. A byte that starts none gives the replacement character. */
static uint32_t next_character(struct slice *text)
{
    const uint8_t first = text->data[0];
    const size_t size = first < 0xc2 || first > 0xf4 ? 1 : 2 + (first >= 0xe0) + (first >= 0xf0);
    uint32_t character = size == 1 ? first : first & (0x7fU >> size);
    size_t taken = 1;
    for (; taken < MIN(size, text->size) && (text->data[taken] & 0xc0) == 0x80; taken++)
        character = character << 6 | (text->data[taken] & 0x3fU);
    *text = slice_make(text->data + taken, text->size - taken);
    return taken < size || (size == 1 && first >= 0x80) ? 0xfffd : character;
}

/* Java's String.hashCode, which runs over UTF-16 units. */
int32_t groups_partition_of(struct slice group_id, int32_t partition_count)
{
    uint32_t hash = 0;
    while (group_id.size > 0) {
        uint32_t unit = next_character(&group_id);
        if (unit >= 0x10000) {
            hash = hash * 31 + 0xd800 + ((unit - 0x10000) >> 10);
            unit = 0xdc00 + (unit & 0x3ff);
        }
        hash = hash * 31 + unit;
    }
    const uint32_t magnitude = (hash > INT32_MAX ? 0 - hash : hash) & INT32_MAX;
    return (int32_t)(magnitude % (uint32_t)partition_count);
}

enum kafka_error groups_create_topic(struct fiber *fiber, struct groups *groups,
                                     struct error *error)
{
    AUTO(arena_free) struct arena arena = {0};
    const struct setting compact = {SLICE_LITERAL("cleanup.policy"), SLICE_LITERAL("compact")};
    struct command command = {
        .kind = COMMAND_CREATE_TOPIC,
        .name = SLICE_LITERAL(OFFSETS_TOPIC),
        .partition_count = (int32_t)config_integer(groups->cluster->image->config,
                                                   PROPERTY_GROUP_TOPIC_PARTITIONS),
        .replication_factor = -1,
        .settings = {&compact, 1},
    };
    const enum kafka_error outcome =
        cluster_submit(fiber, groups->cluster, &command, &arena, error);
    return outcome == KAFKA_TOPIC_ALREADY_EXISTS ? KAFKA_NONE : outcome;
}

static struct groups *groups_of(const struct cluster *cluster)
{
    LIST_FOR_EACH (observer, &cluster->observers, struct cluster_observer, link)
        if (observer->leadership_changed == on_leadership_changed)
            return CONTAINER_OF(observer, struct groups, observer);
    UNREACHABLE();
}

static void note_return(struct group_call *call)
{
    if (--call->messages_away == 0)
        call->done(call);
}

static void on_call_returned(struct shard *shard, struct message *message)
{
    (void)shard;
    note_return(CONTAINER_OF(message, struct group_call, message));
}

void call_return(struct shard *shard, struct group_call *call)
{
    call->message.receive = on_call_returned;
    shard_send(shard, call->origin, &call->message);
}

static void on_call(struct shard *shard, struct message *message)
{
    struct group_call *call = CONTAINER_OF(message, struct group_call, message);
    serve_call(groups_of(call->node->shards[shard->index]), call);
}

/* The controller's group has no coordinator, so a call for it gets NOT_COORDINATOR. */
static void address_call(const struct cluster *cluster, struct group_call *call)
{
    const struct topic *topic = image_find_topic(cluster->image, SLICE_LITERAL(OFFSETS_TOPIC));
    call->raft_group = CONTROLLER_GROUP;
    call->target = call->kind == GROUP_CALL_LIST ? call->listed_shard : call->origin;
    if (topic == NULL || call->kind == GROUP_CALL_LIST)
        return;
    const struct assignment *assignment =
        topic->assignments[groups_partition_of(call->group_id, topic->partition_count)];
    call->raft_group = assignment->group;
    call->target = cluster_shard_of(cluster, assignment);
}

void groups_call(struct groups *groups, struct group_call *call)
{
    call->node = groups->cluster->node;
    call->origin = groups->shard->index;
    address_call(groups->cluster, call);
    call->needed_size = 0;
    call->messages_away = 1;
    call->message.receive = on_call;
    shard_send(groups->shard, call->target, &call->message);
}

static void on_abandonment_returned(struct shard *shard, struct message *message)
{
    (void)shard;
    note_return(CONTAINER_OF(message, struct group_call, abandonment));
}

/* The call came first. It may have gone back already, but is not done until this message has. */
static void on_abandonment(struct shard *shard, struct message *message)
{
    struct group_call *call = CONTAINER_OF(message, struct group_call, abandonment);
    if (call->parked_at != NULL) {
        struct group *group = call->parked_at->group;
        group_abandon(call);
        hosted_settle(CONTAINER_OF(group, struct hosted_group, group));
    }
    message->receive = on_abandonment_returned;
    shard_send(shard, call->origin, message);
}

void groups_abandon(struct groups *groups, struct group_call *call)
{
    if (call->is_abandoned)
        return;
    call->is_abandoned = true;
    call->messages_away++;
    call->abandonment.receive = on_abandonment;
    shard_send(groups->shard, call->target, &call->abandonment);
}

static void wake_caller(struct group_call *call)
{
    fiber_wake(call->context);
}

void groups_call_and_wait(struct fiber *fiber, struct groups *groups, struct group_call *call)
{
    call->done = wake_caller;
    call->context = fiber;
    groups_call(groups, call);
    while (call->messages_away > 0)
        fiber_suspend(fiber);
}
