#include "sim/balance.h"

#include "src/config/preference.h"

static bool is_voter(const struct replica *controller, const struct broker *broker)
{
    VECTOR_FOR_EACH (progress, &controller->core.members)
        if (uuid_equal(progress->member.id.directory, broker->directory))
            return progress->member.votes;
    return false;
}

/* With three racks or more, a majority must be left without any one. Otherwise up to five vote. */
enum status check_voters(const struct image *image, const struct replica *controller,
                         struct error *error)
{
    size_t voter_count = 0;
    size_t rack_count = 0;
    size_t most_in_a_rack = 0;
    VECTOR_FOR_EACH (broker, &image->brokers) {
        size_t in_its_rack = 0;
        bool is_first = true;
        VECTOR_FOR_EACH (other, &image->brokers) {
            const bool is_mate = strcmp(other->rack, broker->rack) == 0;
            in_its_rack += is_mate && is_voter(controller, other);
            is_first &= !is_mate || other >= broker;
        }
        voter_count += is_voter(controller, broker);
        rack_count += is_first;
        most_in_a_rack = MAX(most_in_a_rack, in_its_rack);
    }
    const bool spreads =
        config_boolean(image->config, PROPERTY_ENABLE_RACK_AWARENESS) && rack_count >= 3;
    if (spreads ? voter_count > 5 || 2 * most_in_a_rack >= voter_count
                : voter_count != MIN(image->brokers.count, 5))
        return FAIL(error, STATUS_INVALID,
                    "the controller has %zu voters among %zu brokers, and %zu in one of %zu racks",
                    voter_count, image->brokers.count, most_in_a_rack, rack_count);
    return STATUS_OK;
}

static int32_t leader_of(const struct nodes *nodes, const struct assignment *assignment)
{
    const struct group_state *group = nodes->consensus.groups.items[assignment->group];
    return nodes->model->node_ids[group->server.member->node];
}

static int count_led(const struct nodes *nodes, const struct topic *topic,
                     const struct broker *broker)
{
    int count = 0;
    for (int32_t index = 0; index < topic->partition_count; index++)
        count += leader_of(nodes, topic->assignments[index]) == broker->id;
    return count;
}

static enum status check_leader_place(const struct nodes *nodes, const struct image *image,
                                      const struct topic *topic,
                                      const struct assignment *assignment, struct error *error)
{
    const struct group_state *group = nodes->consensus.groups.items[assignment->group];
    const struct broker *leader = image_find_broker(image, leader_of(nodes, assignment));
    const bool evens = config_boolean(image->config, PROPERTY_ENABLE_LEADER_BALANCER);
    const char *preference = image_leaders_preference(image, topic->config);
    const unsigned own_rank = preference_rank(preference, leader->rack);
    for (uint32_t number = 0; number < assignment->count; number++) {
        const struct broker *other = image_find_broker(image, assignment->placements[number].node);
        const unsigned rank = preference_rank(preference, other->rack);
        const bool is_fairer = evens && rank == own_rank &&
                               count_led(nodes, topic, other) + 1 < count_led(nodes, topic, leader);
        if (!other->in_maintenance && (leader->in_maintenance || rank < own_rank || is_fairer))
            return FAIL(error, STATUS_INVALID, "broker %d leads %s, and broker %d should",
                        leader->id, group->name, other->id);
    }
    return STATUS_OK;
}

enum status check_balance(const struct nodes *nodes, struct error *error)
{
    const struct member_state *controller =
        nodes->consensus.groups.items[CONTROLLER_GROUP]->server.member;
    const struct simulated_node *node = &nodes->items[controller->node];
    const struct image *image = node_view(node, 0)->image;
    /* It may yet tell of other shards or another build, which is work for the balancer. */
    VECTOR_FOR_EACH (other, nodes)
        if (!node_view(other, 0)->has_registered)
            return FAIL(error, STATUS_INVALID, "node%d does not register", other->number);
    if (!node_balancer_is_at_rest(node->broker) || image->is_rebalancing)
        return FAIL(error, STATUS_INVALID, "the balancer does not come to rest");
    VECTOR_FOR_EACH (broker, &image->brokers)
        if (broker->is_leaving || broker->is_absent)
            return FAIL(error, STATUS_INVALID, "broker %d stays %s", broker->id,
                        broker->is_leaving ? "leaving" : "absent");
    VECTOR_FOR_EACH (topic, &image->topics)
        for (int32_t index = 0; index < (*topic)->partition_count; index++)
            TRY(check_leader_place(nodes, image, *topic, (*topic)->assignments[index], error));
    return STATUS_OK;
}

uint64_t count_changes(const struct nodes *nodes)
{
    uint64_t count = VECTOR_LAST(&nodes->consensus.images).index;
    VECTOR_FOR_EACH (group, &nodes->consensus.groups)
        count += (*group)->leaders.count;
    return count;
}

uint64_t count_sessions(const struct nodes *nodes)
{
    uint64_t count = 0;
    VECTOR_FOR_EACH (node, nodes) {
        const struct rpc *rpc = node_view(node, 0)->rpc;
        for (size_t number = 0; number < rpc_peer_count(rpc); number++)
            count += rpc_peer(rpc, number)->session;
    }
    return count;
}
