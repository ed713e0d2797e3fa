/* Nodes tell one another which groups they lead. A message is its kind (1 byte), then varints:
 *
 *   question   nothing: what do you lead?
 *   news, all  the sender's id, then for each group its number, the assignment's revision, the
 *              epoch, whether the sender still leads, and who is in sync
 *   hand-over  a group, and the node that should lead it
 *
 * A node asks whenever a message may have been lost, so nothing is repeated while all is well. */
#include "src/cluster/internal.h"

enum gossip_kind {
    GOSSIP_QUESTION = 1,
    GOSSIP_NEWS = 2,
    GOSSIP_ALL = 3,
    GOSSIP_HAND_OVER = 4,
};

struct gossip {
    struct cluster *cluster;
    struct rpc_receiver receiver;
    struct rpc_observer observer;
};

struct hand_over {
    struct message message;
    struct cluster *receiver;
    uint64_t group;
    int32_t node;
};

static void receive_hand_over(struct shard *shard, struct message *message)
{
    (void)shard;
    struct hand_over *request = CONTAINER_OF(message, struct hand_over, message);
    struct partition *partition = cluster_partition(request->receiver, request->group);
    const struct broker *successor = image_find_broker(request->receiver->image, request->node);
    if (partition != NULL && successor != NULL)
        replica_hand_over(&partition->replica, successor->directory);
    else if (request->group == CONTROLLER_GROUP && successor != NULL &&
             !request->receiver->stopping && cluster_controller_replica(request->receiver) != NULL)
        cluster_hand_over_controller(request->receiver, successor->directory);
    memory_free(request);
}

static void hand_over_here(struct cluster *cluster, uint64_t group, int32_t node)
{
    const struct assignment *assignment = image_find_assignment(cluster->image, group);
    if ((assignment == NULL && group != CONTROLLER_GROUP) || cluster->stopping)
        return;
    const uint32_t home = assignment != NULL ? cluster_shard_of(cluster, assignment) : 0;
    struct hand_over *request = NEW(struct hand_over);
    *request = (struct hand_over){{receive_hand_over}, cluster->node->shards[home], group, node};
    shard_send(cluster->shard, home, &request->message);
}

void cluster_ask_for_leader(struct cluster *cluster, const struct assignment *assignment,
                            int32_t node)
{
    const uint64_t group = assignment != NULL ? assignment->group : CONTROLLER_GROUP;
    const struct broker *leader =
        image_find_broker(cluster->image, cluster_leader_id(cluster, assignment));
    if (leader == NULL)
        return;
    if (leader->id == cluster->node_id) {
        hand_over_here(cluster, group, node);
        return;
    }
    AUTO(writer_free) struct writer body = {0};
    write_u8(&body, GOSSIP_HAND_OVER);
    write_varint(&body, group);
    write_zigzag(&body, node);
    rpc_send(rpc_find_peer(cluster->rpc, leader->directory), RPC_LEADERS, writer_slice(&body),
             NULL);
}

static void encode_route(const struct route *route, struct writer *body)
{
    write_varint(body, route->group);
    write_varint(body, route->revision);
    write_zigzag(body, route->leader.epoch);
    write_u8(body, route->leader.node >= 0);
    write_varint(body, route->leader.in_sync);
}

/* For NULL, all that this node leads. */
static void encode_routes(const struct cluster *cluster, const struct route_batch *batch,
                          struct writer *body)
{
    write_u8(body, batch != NULL ? GOSSIP_NEWS : GOSSIP_ALL);
    write_zigzag(body, cluster->node_id);
    if (batch != NULL) {
        VECTOR_FOR_EACH (route, &batch->routes)
            encode_route(route, body);
        return;
    }
    VECTOR_FOR_EACH (route, &cluster->routes)
        if (route->leader.node == cluster->node_id && cluster->node_id >= 0)
            encode_route(route, body);
}

void gossip_tell_peers(struct cluster *cluster, const struct route_batch *batch)
{
    AUTO(writer_free) struct writer body = {0};
    encode_routes(cluster, batch, &body);
    for (size_t number = 0; number < rpc_peer_count(cluster->rpc); number++)
        rpc_send(rpc_peer(cluster->rpc, number), RPC_LEADERS, writer_slice(&body), NULL);
}

static void hear_routes(struct cluster *cluster, struct reader reader, bool is_all)
{
    const int32_t node = (int32_t)read_zigzag(&reader);
    struct route_batch batch = {.forgotten_node = is_all ? node : -1};
    while (reader.left > 0) {
        struct route route = {read_varint(&reader)};
        route.revision = read_varint(&reader);
        route.leader.epoch = (int32_t)read_zigzag(&reader);
        route.leader.node = read_u8(&reader) ? node : -1;
        route.leader.in_sync = (uint32_t)read_varint(&reader);
        VECTOR_PUSH(&batch.routes, route);
    }
    if (!reader.failed)
        routes_spread(cluster, &batch);
    VECTOR_FREE(&batch.routes);
}

static void receive(struct rpc_receiver *receiver, const struct rpc_message *message)
{
    struct cluster *cluster = CONTAINER_OF(receiver, struct gossip, receiver)->cluster;
    struct reader reader = reader_make(message->body);
    const uint8_t kind = read_u8(&reader);
    if (kind == GOSSIP_HAND_OVER) {
        const uint64_t group = read_varint(&reader);
        hand_over_here(cluster, group, (int32_t)read_zigzag(&reader));
    } else if (cluster->shard->index != 0) {
        return;
    } else if (kind == GOSSIP_QUESTION) {
        AUTO(writer_free) struct writer body = {0};
        encode_routes(cluster, NULL, &body);
        rpc_send(message->from, RPC_LEADERS, writer_slice(&body), NULL);
    } else if (kind == GOSSIP_NEWS || kind == GOSSIP_ALL) {
        hear_routes(cluster, reader, kind == GOSSIP_ALL);
    }
}

static void on_peer_changed(struct rpc_observer *observer, struct peer *peer)
{
    struct cluster *cluster = CONTAINER_OF(observer, struct gossip, observer)->cluster;
    const uint8_t question = GOSSIP_QUESTION;
    if (peer->up && cluster->shard->index == 0)
        rpc_send(peer, RPC_LEADERS, SLICE_OF(question), NULL);
    condition_broadcast(&cluster->changed);
}

void gossip_start(struct cluster *cluster)
{
    struct gossip *gossip = cluster->gossip = NEW(struct gossip);
    *gossip = (struct gossip){cluster, {receive}, {on_peer_changed}};
    rpc_set_receiver(cluster->rpc, RPC_LEADERS, &gossip->receiver);
    rpc_observe(cluster->rpc, &gossip->observer);
}

void gossip_free(struct cluster *cluster)
{
    link_remove(&cluster->gossip->observer.link);
    memory_free(cluster->gossip);
}
