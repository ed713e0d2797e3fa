#include "src/cluster/standing.h"

#include "src/cluster/calls.h"
#include "src/cluster/controller.h"

/* Leaves the reader after the list. */
static bool is_listed(struct reader *dead, int32_t node)
{
    bool is_found = false;
    for (size_t count = read_count(dead); count > 0; count--)
        is_found |= read_zigzag(dead) == node;
    return is_found;
}

/* A broker that is up is not dead, whatever the list says. */
static bool may_vote(const struct leader_request *request, struct raft_id voter)
{
    const struct cluster *cluster = request->cluster;
    const struct broker *broker = image_find_broker_by_directory(cluster->image, voter.directory);
    struct reader dead = reader_make(request->body);
    if (broker == NULL ||
        (is_listed(&dead, broker->id) && !directory_is_up(cluster, voter.directory)))
        return false;
    const struct assignment *assignment = image_find_assignment(cluster->image, request->group);
    const struct placement *placement =
        assignment != NULL ? assignment_find(assignment, broker->id) : NULL;
    return assignment == NULL || (placement != NULL && placement->tag == voter.tag);
}

static bool can_elect(const struct leader_request *request, const struct replica *replica)
{
    int lead = 0;
    VECTOR_FOR_EACH (member, &VECTOR_LAST(&replica->configurations).members)
        if (member->votes)
            lead += may_vote(request, member->id) ? 1 : -1;
    return lead > 0 || replica->core.role == RAFT_LEADER || replica->core.has_leader;
}

static enum kafka_error seize(const struct leader_request *request, struct replica *replica)
{
    struct reader body = reader_make(request->body);
    (void)is_listed(&body, -1);
    const uint64_t term = read_varint(&body);
    if (!reader_is_done(&body) || term > INT32_MAX || request->group != CONTROLLER_GROUP ||
        cluster_awaits_founders(request->cluster, request->cluster->image) ||
        can_elect(request, replica) ||
        replica_seize(replica, term, VECTOR_LAST(&replica->configurations).revision) != STATUS_OK)
        return KAFKA_INVALID_REQUEST;
    shard_log(request->cluster->shard, LOG_WARN, "controller",
              "the metadata goes on from what this node has");
    return KAFKA_NONE;
}

static enum kafka_error report_damage(struct leader_request *request, struct replica *replica)
{
    struct reader body = reader_make(request->body);
    const uint64_t discarding = read_varint(&body);
    if (discarding > DISCARD_REGARDLESS || request->group == CONTROLLER_GROUP)
        return KAFKA_INVALID_REQUEST;
    if (discarding != DISCARD_NOTHING)
        replica_discard_damage(replica, (enum discarding)discarding);
    request->answer.values[DAMAGE_COUNT] = (int64_t)replica_damage_count(replica);
    return KAFKA_NONE;
}

static enum kafka_error serve(struct leader_request *request, struct replica *replica)
{
    if (request->service == SERVICE_SEIZE)
        return seize(request, replica);
    if (request->service == SERVICE_DAMAGE)
        return report_damage(request, replica);
    int64_t *values = request->answer.values;
    values[STANDING_LAST_TERM] = (int64_t)log_last_term(replica->log);
    values[STANDING_LAST_INDEX] = (int64_t)log_end(replica->log).index - 1;
    values[STANDING_FLAGS] = (can_elect(request, replica) ? STANDING_CAN_ELECT : 0) |
                             (replica->is_behind ? STANDING_IS_DAMAGED : 0);
    return KAFKA_NONE;
}

static struct replica *find_replica(const struct cluster *cluster, uint64_t group)
{
    if (cluster->stopping)
        return NULL;
    if (group == CONTROLLER_GROUP)
        return cluster_controller_replica(cluster) != NULL ? &cluster->controller->replica : NULL;
    struct partition *partition = cluster_partition(cluster, group);
    return partition != NULL ? &partition->replica : NULL;
}

void standing_serve(struct leader_request *request)
{
    struct replica *replica = find_replica(request->cluster, request->group);
    request->answer.error =
        replica != NULL ? serve(request, replica) : KAFKA_NOT_LEADER_OR_FOLLOWER;
    leader_request_answer(request);
}
