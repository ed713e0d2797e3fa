#include "sim/balance.h"

#include "src/config/preference.h"

static enum status check_leader_place(const struct nodes *nodes, const struct image *image,
                                      const struct topic *topic,
                                      const struct assignment *assignment, struct error *error)
{
    const struct group_state *group = nodes->consensus.groups.items[assignment->group];
    const struct broker *leader =
        image_find_broker(image, nodes->model->node_ids[group->server.member->node]);
    const char *preference = image_leaders_preference(image, topic->config);
    for (uint32_t number = 0; number < assignment->count; number++) {
        const struct broker *other = image_find_broker(image, assignment->placements[number].node);
        if (!other->in_maintenance &&
            (leader->in_maintenance ||
             preference_rank(preference, other->rack) < preference_rank(preference, leader->rack)))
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
