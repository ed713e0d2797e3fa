/* The controller's own members are all the brokers, of which a few vote, and the readers. */
#include "src/cluster/controller.h"

/* Absent brokers come last, and racks take turns, so that the loss of one takes as few voters as
 * it can. */
static size_t rank_of(const struct image *image, const struct broker *broker)
{
    const bool knows_racks = config_boolean(image->config, PROPERTY_ENABLE_RACK_AWARENESS);
    size_t rank = broker->is_absent ? image->brokers.count : 0;
    for (const struct broker *other = image->brokers.items; other < broker && knows_racks; other++)
        rank += !other->is_leaving && !other->is_absent && strcmp(other->rack, broker->rack) == 0;
    return rank;
}

enum {
    VOTERS_MIN = 3
};

static bool votes(const struct image *image, const struct broker *broker, size_t seats)
{
    const size_t rank = rank_of(image, broker);
    size_t ahead = 0;
    VECTOR_FOR_EACH (other, &image->brokers) {
        const size_t other_rank = rank_of(image, other);
        ahead +=
            !other->is_leaving && (other_rank < rank || (other_rank == rank && other < broker));
    }
    return !broker->is_leaving && ahead < seats;
}

static bool outlives_any_rack(const struct image *image, size_t seats)
{
    const char *racks[CONTROLLER_VOTERS_MAX];
    size_t count = 0;
    VECTOR_FOR_EACH (broker, &image->brokers)
        if (votes(image, broker, seats))
            racks[count++] = broker->rack;
    for (size_t number = 0; number < count; number++) {
        size_t lost = 0;
        for (size_t other = 0; other < count; other++)
            lost += strcmp(racks[other], racks[number]) == 0;
        if (2 * lost >= count)
            return false;
    }
    return true;
}

/* As many as there are brokers to fill, unless only fewer keep a majority without any one rack. */
static size_t count_seats(const struct image *image)
{
    size_t present = 0;
    VECTOR_FOR_EACH (broker, &image->brokers)
        present += !broker->is_leaving && !broker->is_absent;
    const size_t most = CLAMP(present, VOTERS_MIN, CONTROLLER_VOTERS_MAX);
    if (config_boolean(image->config, PROPERTY_ENABLE_RACK_AWARENESS))
        for (size_t seats = most; seats >= VOTERS_MIN; seats--)
            if (outlives_any_rack(image, seats))
                return seats;
    return most;
}

static void set_target(struct controller *controller)
{
    const struct image *image = controller->image;
    const struct cluster_node *node = controller->cluster->node;
    AUTO(configuration_free)
    struct raft_configuration target = {.revision = members_revision(image)};
    const size_t seats = count_seats(image);
    VECTOR_FOR_EACH (broker, &image->brokers)
        VECTOR_PUSH(&target.members,
                    (struct raft_member){{broker->directory}, votes(image, broker, seats)});
    VECTOR_FOR_EACH (reader, &image->readers)
        VECTOR_PUSH(&target.members, (struct raft_member){{reader->directory}, false});
    /* A founder that has yet to register stays, until enough others have come in its place. Fewer
     * than three are not enough, since they would outlive no loss where they and the founder do. */
    const bool keeps_founders = cluster_awaits_founders(controller->cluster, image) ||
                                image->brokers.count + image->removed_count < VOTERS_MIN;
    for (size_t rank = 0; rank < node->founder_count && keeps_founders; rank++) {
        const struct raft_member founder = {{node->founders[rank]}, true};
        if (configuration_find(&target, founder.id) == NULL &&
            image_find_retired(image, founder.id.directory) == NULL)
            VECTOR_PUSH(&target.members, founder);
    }
    replica_set_target(&controller->replica, &target);
}

static void follow_readers(struct rpc *rpc, const struct image *image)
{
    VECTOR_FOR_EACH (reader, &image->readers) {
        rpc_add_peer(rpc, reader->directory, &reader->rpc_address);
        struct peer *peer = rpc_find_peer(rpc, reader->directory);
        if (peer != NULL)
            peer->is_transient = true;
    }
    for (size_t number = 0; number < rpc_peer_count(rpc); number++) {
        struct peer *peer = rpc_peer(rpc, number);
        if (peer->is_transient)
            rpc_set_forgotten(peer, image_find_member_by_directory(image, peer->directory) == NULL);
    }
}

void members_follow(struct controller *controller)
{
    struct cluster *cluster = controller->cluster;
    const struct image *image = controller->image;
    if (image_find_retired(image, cluster->node->directory) != NULL) {
        cluster_fail(cluster, &(struct error){RPC_EXPELLED_CAUSE});
        return;
    }
    VECTOR_FOR_EACH (retired, &image->retired)
        rpc_retire_peer(cluster->rpc, retired->directory);
    VECTOR_FOR_EACH (broker, &image->brokers)
        rpc_add_peer(cluster->rpc, broker->directory, &broker->rpc_address);
    follow_readers(cluster->rpc, image);
    set_target(controller);
}
