/* A shard's coordinators, and the way of a call to the right one and back. */
#include "src/cluster/internal_topics.h"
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
    const struct image *image = groups->cluster->image;
    if (list_is_empty(&groups->coordinators))
        return;
    const bool has_lost = lost_a_topic(old, image);
    if (!has_lost && config_integer(old->config, PROPERTY_GROUP_OFFSET_RETENTION_CHECK_MS) ==
                         config_integer(image->config, PROPERTY_GROUP_OFFSET_RETENTION_CHECK_MS))
        return;
    LIST_FOR_EACH (coordinator, &groups->coordinators, struct coordinator, link)
        coordinator_note_image(coordinator, has_lost);
}

static void on_marker_appended(struct cluster_observer *observer, struct partition *partition,
                               const struct marker *marker, uint64_t index)
{
    struct groups *groups = CONTAINER_OF(observer, struct groups, observer);
    struct coordinator *coordinator =
        map_get(&groups->coordinators_by_raft_group, SLICE_OF(partition->group));
    if (coordinator != NULL)
        transactions_await_marker(coordinator, marker, index);
}

struct groups *groups_create(struct cluster *cluster)
{
    struct groups *groups = NEW(struct groups);
    groups->cluster = cluster;
    groups->shard = cluster->shard;
    groups->observer.leadership_changed = on_leadership_changed;
    groups->observer.image_changed = on_image_changed;
    groups->observer.marker_appended = on_marker_appended;
    groups->loaders = fiber_scope_make(cluster->shard, PRIORITY_FOREGROUND);
    cluster_observe(cluster, &groups->observer);
    groups->share_service.serve = share_service_serve;
    cluster_offer(cluster, SERVICE_SHARE_STATE, &groups->share_service);
    return groups;
}

void groups_stop(struct fiber *fiber, struct groups *groups)
{
    groups->stopping = true;
    LIST_FOR_EACH (coordinator, &groups->coordinators, struct coordinator, link)
        resign(groups, coordinator);
    fiber_scope_close(fiber, &groups->loaders);
}

void groups_visit(const struct groups *groups,
                  void (*visit)(void *context, struct slice id, size_t member_count,
                                const struct offsets *offsets),
                  void *context)
{
    LIST_FOR_EACH (coordinator, &groups->coordinators, const struct coordinator, link) {
        if (coordinator->state != COORDINATOR_READY)
            continue;
        LIST_FOR_EACH (hosted, &coordinator->hosted, const struct hosted_group, link) {
            const struct list *members =
                hosted->consumers != NULL ? &hosted->consumers->members : &hosted->group.members;
            if (!hosted_is_share(hosted))
                visit(context, hosted->id, members->count, &hosted->offsets);
        }
    }
}

void groups_destroy(struct groups *groups)
{
    CHECK(groups->held_size == 0 && groups->writing_size == 0);
    link_remove(&groups->observer.link);
    map_free(&groups->coordinators_by_raft_group);
    memory_free(groups);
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
        topic->assignments[internal_topic_partition_of(call->group_id, topic->partition_count)];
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
