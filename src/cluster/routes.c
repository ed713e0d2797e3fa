/* Each shard's table of who leads which group. All news passes shard 0, so that every shard hears
 * it in one order. */
#include "src/cluster/internal.h"
#include "src/reactor/probe.h"

#define ELECTION_PATIENCE (2 * SECOND)

static size_t place_of(const struct cluster *cluster, uint64_t group)
{
    return VECTOR_COUNT_WHILE(&cluster->routes, route, route->group < group);
}

static struct route *find_route(const struct cluster *cluster, uint64_t group)
{
    const size_t place = place_of(cluster, group);
    return place < cluster->routes.count && cluster->routes.items[place].group == group
               ? &cluster->routes.items[place]
               : NULL;
}

bool cluster_node_is_up(const struct cluster *cluster, int32_t node)
{
    const struct broker *broker = image_find_member(cluster->image, node);
    return broker != NULL && directory_is_up(cluster, broker->directory);
}

bool cluster_node_serves(const struct cluster *cluster, int32_t node)
{
    return cluster_node_is_up(cluster, node) &&
           !image_find_member(cluster->image, node)->in_recovery_mode;
}

bool cluster_node_takes_clients(const struct cluster *cluster, int32_t node)
{
    if (!cluster_node_is_up(cluster, node))
        return false;
    const struct peer *peer =
        rpc_find_peer(cluster->rpc, image_find_member(cluster->image, node)->directory);
    const bool is_stuck = peer != NULL && peer->is_stuck;
    PROBE(cluster->shard, is_stuck, "clients kept from a node that starts on a full disk");
    return !is_stuck;
}

int32_t cluster_leader_id(const struct cluster *cluster, const struct assignment *assignment)
{
    return assignment != NULL ? cluster_leader(cluster, assignment).node
                              : cluster_controller_id(cluster);
}

static uint32_t bit_of(const struct assignment *assignment, int32_t node)
{
    const struct placement *placement = assignment_find(assignment, node);
    return placement != NULL ? 1U << (placement - assignment->placements) : 0;
}

struct leader cluster_leader(const struct cluster *cluster, const struct assignment *assignment)
{
    const struct route *route = find_route(cluster, assignment->group);
    if (route == NULL)
        return (struct leader){-1, -1};
    struct leader leader = route->leader;
    /* Until the leader and this node have the same image, only the leader is sure to be in sync. */
    if (route->revision != assignment->revision)
        leader.in_sync = bit_of(assignment, leader.node);
    leader.in_sync &= (uint32_t)((1ULL << assignment->count) - 1);
    if (bit_of(assignment, leader.node) == 0 || !cluster_node_is_up(cluster, leader.node))
        leader.node = -1;
    return leader;
}

/* An epoch has one leader, whose own news comes in order. */
static void merge(struct cluster *cluster, const struct route *news)
{
    struct route *known = find_route(cluster, news->group);
    if (known == NULL) {
        if (!image_has_deleted(cluster->image, news->group))
            VECTOR_INSERT(&cluster->routes, place_of(cluster, news->group), *news);
    } else if (news->leader.epoch == known->leader.epoch && news->leader.node < 0) {
        known->leader.node = -1;
    } else if (news->leader.epoch >= known->leader.epoch) {
        *known = *news;
    }
}

static void merge_batch(struct cluster *cluster, const struct route_batch *batch)
{
    if (batch->forgotten_node >= 0)
        VECTOR_FOR_EACH (route, &cluster->routes)
            if (route->leader.node == batch->forgotten_node)
                route->leader.node = -1;
    VECTOR_FOR_EACH (route, &batch->routes)
        merge(cluster, route);
    cluster->route_changes++;
    condition_broadcast(&cluster->changed);
}

static void batch_free(struct route_batch *batch)
{
    if (batch != NULL)
        VECTOR_FREE(&batch->routes);
    memory_free(batch);
}

static void receive_news(struct shard *shard, struct message *message)
{
    (void)shard;
    struct route_batch *batch = CONTAINER_OF(message, struct route_batch, message);
    merge_batch(batch->receiver, batch);
    batch_free(batch);
}

void routes_spread(struct cluster *cluster, const struct route_batch *batch)
{
    if (cluster->stopping)
        return;
    for (uint32_t index = 1; index < cluster->shard->count; index++) {
        struct route_batch *copy = NEW(struct route_batch);
        *copy = (struct route_batch){
            {receive_news}, cluster->node->shards[index], batch->forgotten_node};
        VECTOR_RESERVE(&copy->routes, batch->routes.count);
        VECTOR_FOR_EACH (route, &batch->routes)
            VECTOR_PUSH(&copy->routes, *route);
        shard_send(cluster->shard, index, &copy->message);
    }
    merge_batch(cluster, batch);
}

static void receive_report(struct shard *shard, struct message *message)
{
    (void)shard;
    struct route_batch *batch = CONTAINER_OF(message, struct route_batch, message);
    routes_spread(batch->receiver, batch);
    gossip_tell_peers(batch->receiver, batch);
    batch_free(batch);
}

static void send_report(struct task *task)
{
    struct cluster *cluster = CONTAINER_OF(task, struct cluster, report);
    if (cluster->stopping)
        return;
    shard_send(cluster->shard, 0, &cluster->unreported->message);
    cluster->unreported = NULL;
}

/* Until the old directory has left the group, the group cannot afford another loss. */
static bool is_being_replaced(const struct image *image, const struct replica *replica,
                              int32_t node)
{
    VECTOR_FOR_EACH (member, &replica->configurations.items[0].members) {
        const struct retired_directory *retired = image_find_retired(image, member->id.directory);
        if (retired != NULL && retired->node == node)
            return true;
    }
    return false;
}

static uint32_t in_sync_of(const struct cluster *cluster, const struct replica *replica,
                           const struct assignment *assignment)
{
    uint32_t bits = bit_of(assignment, cluster->node_id);
    for (uint32_t number = 0; number < assignment->count; number++) {
        const struct placement *placement = &assignment->placements[number];
        const struct raft_id id = {image_find_broker(cluster->image, placement->node)->directory,
                                   placement->tag};
        if (replica_is_in_sync(replica, id) &&
            !is_being_replaced(cluster->image, replica, placement->node))
            bits |= 1U << number;
    }
    return bits;
}

void routes_report(struct cluster *cluster, const struct partition *partition)
{
    const struct assignment *assignment = image_find_assignment(cluster->image, partition->group);
    if (assignment == NULL || cluster->stopping)
        return;
    struct route route = {
        partition->group, assignment->revision, {-1, epoch_of_term(partition->replica.led_term)}};
    if (partition_is_leader(partition)) {
        route.leader.node = cluster->node_id;
        route.leader.in_sync = in_sync_of(cluster, &partition->replica, assignment);
    }
    if (cluster->unreported == NULL) {
        cluster->unreported = NEW(struct route_batch);
        *cluster->unreported = (struct route_batch){{receive_report}, cluster->node->shards[0], -1};
    }
    VECTOR_PUSH(&cluster->unreported->routes, route);
    task_schedule(cluster->shard, &cluster->report, PRIORITY_TURN_END);
}

void routes_forget_deleted(struct cluster *cluster)
{
    size_t kept = 0;
    VECTOR_FOR_EACH (route, &cluster->routes)
        if (!image_has_deleted(cluster->image, route->group))
            cluster->routes.items[kept++] = *route;
    cluster->routes.count = kept;
}

/* One whose majority is down is not worth waiting for. */
static bool awaits_election(const struct cluster *cluster, const struct assignment *assignment)
{
    if (assignment->is_disabled || cluster_leader(cluster, assignment).node >= 0)
        return false;
    uint32_t up_count = 0;
    for (uint32_t number = 0; number < assignment->count; number++)
        up_count += cluster_node_serves(cluster, assignment->placements[number].node);
    return 2 * up_count > assignment->count;
}

static size_t count_leaderless(const struct cluster *cluster, const struct uuid *topic_id)
{
    size_t count = 0;
    if (topic_id == NULL) {
        VECTOR_FOR_EACH (item, &cluster->image->assignments)
            count += assignment_find(item->assignment, cluster->node_id) != NULL &&
                     awaits_election(cluster, item->assignment);
        return count;
    }
    const struct topic *topic = image_find_topic_by_id(cluster->image, *topic_id);
    for (int32_t index = 0; topic != NULL && index < topic->partition_count; index++)
        count += awaits_election(cluster, topic->assignments[index]);
    return count;
}

static void do_nothing(struct fiber *fiber, void *argument)
{
    (void)fiber;
    (void)argument;
}

void routes_await_leaders(struct fiber *fiber, struct cluster *cluster, const struct uuid *topic_id)
{
    size_t fewest = SIZE_MAX;
    int64_t deadline = TIME_NEVER;
    while (!cluster->stopping && cluster->shard->now < deadline) {
        const size_t count = count_leaderless(cluster, topic_id);
        if (count == 0)
            break;
        if (count < fewest)
            deadline = cluster->shard->now + ELECTION_PATIENCE;
        fewest = MIN(fewest, count);
        /* Counting takes a while where there are many, so news is left to gather. */
        fiber_sleep(fiber, (int64_t)count * 5 * MICROSECOND);
        if (count_leaderless(cluster, topic_id) == count)
            condition_wait_until(fiber, &cluster->changed, deadline);
    }
    /* This arrives behind the news. */
    fiber_call_all(fiber, do_nothing, NULL);
}

void routes_init(struct cluster *cluster)
{
    cluster->report.run = send_report;
}

void routes_free(struct cluster *cluster)
{
    task_cancel(&cluster->report);
    batch_free(cluster->unreported);
    VECTOR_FREE(&cluster->routes);
}
