/* The life of a shard's view, and the way from any shard to the controller. */
#include "src/cluster/controller.h"
#include "src/cluster/draft.h"
#include "src/reactor/probe.h"

enum {
    PRODUCER_IDS_PER_RESERVATION = 1000
};

static void on_members_changed(struct partition_listener *listener, struct partition *partition)
{
    struct cluster *cluster = CONTAINER_OF(listener, struct cluster, listener);
    routes_report(cluster, partition);
    moves_note(cluster, partition);
}

static void on_leadership_changed(struct partition_listener *listener, struct partition *partition)
{
    struct cluster *cluster = CONTAINER_OF(listener, struct cluster, listener);
    LIST_FOR_EACH (observer, &cluster->observers, struct cluster_observer, link)
        observer->leadership_changed(observer, partition);
    routes_report(cluster, partition);
}

static void on_marker_appended(struct partition_listener *listener, struct partition *partition,
                               const struct marker *marker, uint64_t index)
{
    struct cluster *cluster = CONTAINER_OF(listener, struct cluster, listener);
    LIST_FOR_EACH (observer, &cluster->observers, struct cluster_observer, link)
        if (observer->marker_appended != NULL)
            observer->marker_appended(observer, partition, marker, index);
}

static uint32_t shard_of_group(const struct raft_host *host, uint64_t group)
{
    const struct cluster *cluster = CONTAINER_OF(host, struct cluster, raft);
    const struct assignment *assignment = image_find_assignment(cluster->image, group);
    return assignment != NULL ? cluster_shard_of(cluster, assignment) : 0;
}

struct cluster *cluster_create(struct shard *shard, const struct cluster_node *node,
                               struct rpc *rpc)
{
    struct cluster *cluster = NEW(struct cluster);
    cluster->shard = shard;
    cluster->node = node;
    cluster->store = node->stores[shard->index];
    cluster->objstore = objstore_create(shard);
    objstore_set_data_directory(cluster->objstore,
                                config_string(node->config, PROPERTY_DATA_DIRECTORY));
    cluster->cache = node->caches[shard->index] =
        archive_cache_create(shard, cluster->objstore, node->cache_directory);
    cluster->image = image_draft(NULL);
    cluster->node_id = -1;
    cluster->rpc = rpc;
    cluster->raft = (struct raft_host){shard, cluster->store, rpc, node->directory, shard_of_group};
    cluster->listener = (struct partition_listener){on_leadership_changed, on_members_changed,
                                                    on_marker_appended, confirm_topic};
    cluster->tending.available = cluster->reserving.available = 1;
    cluster->scope = fiber_scope_make(shard, PRIORITY_FOREGROUND);
    cluster->background = fiber_scope_make(shard, PRIORITY_BACKGROUND);
    replicas_configure_shard(cluster);
    raft_host_start(&cluster->raft);
    routes_init(cluster);
    gossip_start(cluster);
    calls_start(cluster);
    fiber_spawn(&cluster->scope, moves_keep_finishing, cluster);
    fiber_spawn(&cluster->background, replicas_keep_tidy, cluster);
    fiber_spawn(&cluster->background, replicas_keep_compacted, cluster);
    return cluster;
}

void cluster_stop(struct fiber *fiber, struct cluster *cluster)
{
    cluster->stopping = true;
    condition_broadcast(&cluster->changed);
    fiber_scope_close(fiber, &cluster->background);
    semaphore_acquire(fiber, &cluster->tending);
    LIST_FOR_EACH (partition, &cluster->partitions, struct partition, link)
        partition_resign(partition);
    semaphore_release(&cluster->tending);
    if (cluster->controller != NULL)
        controller_stop(fiber, cluster->controller);
    archive_cache_stop(fiber, cluster->cache);
    raft_host_stop(fiber, &cluster->raft);
    fiber_scope_close(fiber, &cluster->scope);
}

void cluster_destroy(struct fiber *fiber, struct cluster *cluster)
{
    replicas_close_all(fiber, cluster);
    if (cluster->controller != NULL)
        controller_destroy(fiber, cluster->controller);
    raft_host_free(&cluster->raft);
    gossip_free(cluster);
    calls_free(cluster);
    routes_free(cluster);
    archive_cache_destroy(cluster->cache);
    objstore_destroy(cluster->objstore);
    image_release(cluster->image);
    map_free(&cluster->partitions_by_group);
    VECTOR_FREE(&cluster->finished_moves);
    memory_free(cluster);
}

const struct image *cluster_applied_image(const struct cluster *cluster)
{
    return cluster_controller_replica(cluster) != NULL ? cluster->controller->image : NULL;
}

const struct replica *cluster_controller_replica(const struct cluster *cluster)
{
    const struct controller *controller = cluster->controller;
    return controller != NULL && link_is_linked(&controller->replica.link) ? &controller->replica
                                                                           : NULL;
}

bool cluster_leads_controller(const struct cluster *cluster)
{
    const struct replica *controller = cluster_controller_replica(cluster);
    return !cluster->stopping && cluster->node_id >= 0 && controller != NULL &&
           replica_is_leader(controller);
}

int32_t cluster_controller_id(const struct cluster *cluster)
{
    const struct replica *replica = cluster_controller_replica(cluster);
    if (replica != NULL && replica_is_leader(replica))
        return cluster->node_id;
    if (replica == NULL || !replica->core.has_leader || replica->core.role != RAFT_FOLLOWER)
        return -1;
    const struct broker *leader =
        image_find_broker_by_directory(cluster->image, replica->core.leader.directory);
    return leader != NULL ? leader->id : -1;
}

bool cluster_is_voter(const struct cluster *cluster, struct uuid directory)
{
    VECTOR_FOR_EACH (configuration, &cluster->controller->replica.configurations) {
        const struct raft_member *member =
            configuration_find(configuration, (struct raft_id){directory});
        if (member != NULL && member->votes)
            return true;
    }
    return false;
}

static struct node_report own_report(const struct cluster *cluster)
{
    return (struct node_report){store_admission(cluster->store) == STORE_FULL,
                                store_space(cluster->store), cluster->image->config_index,
                                cluster->shard->now < cluster->cut_off_until};
}

struct node_report cluster_node_report(const struct cluster *cluster, const struct broker *broker)
{
    const struct peer *peer = rpc_find_peer(cluster->rpc, broker->directory);
    if (uuid_equal(broker->directory, cluster->node->directory))
        return own_report(cluster);
    return peer != NULL ? peer->report : (struct node_report){0};
}

void cluster_hand_over_controller(struct cluster *cluster, struct uuid directory)
{
    replica_hand_over(&cluster->controller->replica, directory);
}

struct shard_health cluster_check_health(struct cluster *cluster)
{
    const int64_t limit =
        config_integer(cluster->node->config, PROPERTY_WEIR_DISK_STALL_TIMEOUT_MS) * MILLISECOND;
    raft_host_review_disk(&cluster->raft);
    return (struct shard_health){store_stall_time(cluster->store) < limit, own_report(cluster)};
}

struct submission {
    const struct cluster_node *node;
    struct command *command;
    struct arena *arena;
    struct error *error;
    enum kafka_error outcome;
};

static void submit_on_first_shard(struct fiber *fiber, void *argument)
{
    struct submission *submission = argument;
    submission->outcome =
        controller_submit(fiber, submission->node->shards[0]->controller, submission->command,
                          submission->arena, submission->error);
}

enum kafka_error cluster_submit(struct fiber *fiber, struct cluster *cluster,
                                struct command *command, struct arena *arena, struct error *error)
{
    struct submission submission = {cluster->node, command, arena, error};
    fiber_call(fiber, 0, submit_on_first_shard, &submission);
    const bool is_behind = submission.outcome == KAFKA_NONE && command->kind == COMMAND_BARRIER &&
                           cluster->image->index < command->revision;
    PROBE(cluster->shard, is_behind, "barrier found its node behind");
    if (is_behind)
        return FAIL(error, KAFKA_REQUEST_TIMED_OUT,
                    "This broker has fallen behind the controller.");
    return submission.outcome;
}

enum kafka_error cluster_new_producer_id(struct fiber *fiber, struct cluster *cluster, int64_t *id)
{
    enum kafka_error outcome = KAFKA_NONE;
    const uint64_t failures_before = cluster->failed_reservations;
    semaphore_acquire(fiber, &cluster->reserving);
    /* Those that waited behind a failure would each take as long to fail. */
    if (cluster->failed_reservations != failures_before) {
        outcome = KAFKA_NOT_CONTROLLER;
    } else if (cluster->next_producer_id == cluster->producer_id_end) {
        AUTO(arena_free) struct arena arena = {0};
        struct command command = {.kind = COMMAND_RESERVE_PRODUCER_IDS,
                                  .producer_id_count = PRODUCER_IDS_PER_RESERVATION};
        outcome = cluster_submit(fiber, cluster, &command, &arena, NULL);
        cluster->failed_reservations += outcome != KAFKA_NONE;
        if (outcome == KAFKA_NONE) {
            cluster->next_producer_id = command.first_producer_id;
            cluster->producer_id_end = command.first_producer_id + command.producer_id_count;
        }
    }
    if (outcome == KAFKA_NONE)
        *id = cluster->next_producer_id++;
    semaphore_release(&cluster->reserving);
    return outcome;
}
