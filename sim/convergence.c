#include "sim/convergence.h"

#include <inttypes.h>
#include <stdlib.h>

#include "sim/balance.h"
#include "sim/files.h"

static const struct group_state *group_of(const struct nodes *nodes, uint64_t number)
{
    return number < nodes->consensus.groups.count ? nodes->consensus.groups.items[number] : NULL;
}

static bool belongs_on(const struct simulated_node *node, uint64_t number)
{
    const struct group_state *group = group_of(node->nodes, number);
    return group != NULL && group->exists && has_node(group->nodes, node->number);
}

static enum status check_members(const struct nodes *nodes, const struct group_state *group,
                                 const struct replica *leader, struct error *error)
{
    const bool is_controller = group->number == CONTROLLER_GROUP;
    uint32_t members = 0;
    size_t voter_count = 0;
    VECTOR_FOR_EACH (progress, &leader->core.members) {
        const struct member_state *member = group_find_member(group, progress->member.id);
        UNLESS(member != NULL &&
                   uuid_equal(member->id.directory, nodes->consensus.directories[member->node]),
               "%s has a member that does not exist", group->name);
        UNLESS(progress->in_sync, "%s is not in sync on node%d", group->name, member->node);
        REQUIRE(nodes->model, !progress->member.votes || !is_reader(nodes->model, member->node),
                "node%d, a reader, votes", member->node);
        members |= 1U << member->node;
        voter_count += progress->member.votes;
    }
    const size_t count = leader->core.members.count;
    UNLESS(members == (group->nodes & ((1U << (nodes->count + nodes->model->reader_count)) - 1)) &&
               count == (size_t)__builtin_popcount(members),
           "%s has other members than the image says", group->name);
    if (is_controller)
        return check_voters(node_view(&nodes->items[group->server.member->node], 0)->image, leader,
                            error);
    UNLESS(voter_count == count, "%s has %zu voters among %zu members", group->name, voter_count,
           count);
    UNLESS(!group->is_internal || nodes->count < 3 || count >= 3,
           "%s has not grown to three replicas", group->name);
    return STATUS_OK;
}

static enum status check_replica(const struct simulated_node *node, const struct replica *replica,
                                 struct error *error)
{
    UNLESS(replica != NULL && belongs_on(node, replica->group),
           "node%d runs a replica that the image does not give it", node->number);
    const struct group_state *group = group_of(node->nodes, replica->group);
    const struct member_state *leader = group->server.member;
    const struct raft_core *core = &replica->core;
    UNLESS(!group->is_moving, "the move of %s does not finish", group->name);
    UNLESS(leader != NULL && leader->serves && core->term == leader->term &&
               (leader->node == node->number || core->has_leader),
           "%s has no leader on node%d", group->name, node->number);
    UNLESS(log_end(replica->log).index - 1 == group->commit_index &&
               log_durable_index(replica->log) == group->commit_index &&
               core->commit_index == group->commit_index,
           "%s does not catch up on node%d", group->name, node->number);
    UNLESS(core->deadline == TIME_NEVER && !timer_is_set(&replica->timer),
           "%s does not go to sleep on node%d", group->name, node->number);
    return leader->node == node->number ? check_members(node->nodes, group, replica, error)
                                        : STATUS_OK;
}

static enum status check_shard(const struct simulated_node *node, const struct cluster *cluster,
                               struct error *error)
{
    const struct image *image = cluster->image;
    UNLESS(image->index == VECTOR_LAST(&node->nodes->consensus.images).index,
           "the image of node%d lags behind", node->number);
    if (cluster->shard->index == 0)
        TRY(check_replica(node, cluster_controller_replica(cluster), error));
    for (const struct partition *partition = cluster_next_partition(cluster, NULL);
         partition != NULL; partition = cluster_next_partition(cluster, partition))
        TRY(check_replica(node, &partition->replica, error));
    VECTOR_FOR_EACH (listed, &image->assignments) {
        const struct placement *own = assignment_find(listed->assignment, cluster->node_id);
        const bool belongs =
            own != NULL && own->core % cluster->shard->count == cluster->shard->index;
        UNLESS(belongs == (cluster_partition(cluster, listed->group) != NULL) &&
                   belongs == (store_find_log(cluster->store, listed->group) != NULL),
               "%s is %s shard %u of node%d", group_of(node->nodes, listed->group)->name,
               belongs ? "missing from" : "left on", cluster->shard->index, node->number);
    }
    for (const struct log *log = store_next_log(cluster->store, NULL); log != NULL;
         log = store_next_log(cluster->store, log))
        UNLESS(belongs_on(node, log_group(log)), "node%d keeps the log of group %" PRIu64,
               node->number, log_group(log));
    return STATUS_OK;
}

static enum status check_files(const struct simulated_node *node, struct error *error)
{
    file_names names = {0};
    find_files(node->machine, DATA_DIRECTORY "/segments", "", "", &names);
    enum status status = STATUS_OK;
    VECTOR_FOR_EACH (name, &names)
        if (!belongs_on(node, strtoull(strrchr(name->path, '/') + 1, NULL, 10)))
            status = FAIL(error, STATUS_INVALID, "node%d keeps %s", node->number, name->path);
    VECTOR_FREE(&names);
    return status;
}

enum status check_convergence(const struct nodes *nodes, struct error *error)
{
    const struct consensus *consensus = &nodes->consensus;
    VECTOR_FOR_EACH (node, nodes)
        UNLESS(node_is_ready(node) && uuid_equal(consensus->directories[node->number],
                                                 consensus->registered[node->number]),
               "node%d does not get ready", node->number);
    VECTOR_FOR_EACH (node, nodes)
        for (uint32_t shard = 0; node_view(node, shard) != NULL; shard++)
            TRY(check_shard(node, node_view(node, shard), error));
    VECTOR_FOR_EACH (node, nodes)
        TRY(check_files(node, error));
    return check_balance(nodes, error);
}

static void print_members(const struct group_state *group, const struct raft_core *core, FILE *file)
{
    VECTOR_FOR_EACH (progress, &core->members) {
        const struct member_state *member = group_find_member(group, progress->member.id);
        (void)fprintf(file, " %s", progress->member.votes ? "" : "learner:");
        if (member != NULL)
            (void)fprintf(file, "node%d", member->node);
        else
            (void)fputs("unseen", file);
        if (core->role == RAFT_LEADER && !raft_id_equal(progress->member.id, core->self))
            (void)fprintf(file, "@%" PRIu64, progress->flushed_index);
        if (!progress->reachable && !raft_id_equal(progress->member.id, core->self))
            (void)fputs("(unreachable)", file);
    }
}

static void print_replica(const struct simulated_node *node, const struct group_state *group,
                          const struct replica *replica, FILE *file)
{
    static const char *const roles[] = {"follower", "pre-candidate", "candidate", "leader"};
    const struct raft_core *core = &replica->core;
    (void)fprintf(
        file,
        "%s (group %" PRIu64 "%s) on node%d/%u: %s%s%s%s in term %" PRIu64 ", entries %" PRIu64
        " to %" PRIu64 ", flushed %" PRIu64 ", committed %" PRIu64 ";",
        group->name, group->number, group->is_moving ? ", moving" : "", node->number,
        replica->host->shard->index, replica->is_behind ? "behind " : "",
        replica->is_busy ? "busy " : "",
        core->role == RAFT_FOLLOWER && !core->has_leader ? "leaderless " : "", roles[core->role],
        core->term, log_start(replica->log).index, log_end(replica->log).index - 1,
        log_durable_index(replica->log), core->commit_index);
    print_members(group, core, file);
    (void)fputc('\n', file);
}

static const struct replica *find_replica(const struct cluster *cluster, uint64_t group)
{
    if (group == CONTROLLER_GROUP)
        return cluster->shard->index == 0 ? cluster_controller_replica(cluster) : NULL;
    const struct partition *partition = cluster_partition(cluster, group);
    return partition != NULL ? &partition->replica : NULL;
}

void print_replicas(const struct nodes *nodes, FILE *file)
{
    VECTOR_FOR_EACH (group, &nodes->consensus.groups) {
        VECTOR_FOR_EACH (node, nodes) {
            for (uint32_t shard = 0; node_view(node, shard) != NULL; shard++) {
                const struct replica *replica =
                    find_replica(node_view(node, shard), (*group)->number);
                if (replica != NULL && replica->log != NULL)
                    print_replica(node, *group, replica, file);
            }
        }
    }
}
