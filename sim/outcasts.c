#include "sim/outcasts.h"

#include "sim/links.h"
#include "sim/machine/disk.h"

static const char *const fate_names[FATE_COUNT] = {
    [FATE_DOWN] = "stays down",
    [FATE_DEAF] = "hears no other node",
    [FATE_MUTE] = "is heard by no other node",
    [FATE_CUT_OFF] = "is cut off",
    [FATE_HUNG_DISK] = "has a hung disk",
    [FATE_FULL_DISK] = "has a full disk",
};

static void cast_out(struct outcasts *outcasts, struct simulated_node *node, enum fate fate)
{
    const uint32_t self = 1U << node->number;
    sim_trace(node->nodes->model->world, "FAULT for good: node%d %s", node->number,
              fate_names[fate]);
    outcasts->fates[node->number] = fate;
    outcasts->faults->counts[FAULT_OUTCAST]++;
    if (fate == FATE_DOWN) {
        node->stays_down = true;
        node_crash(node, random_one_in(sim_random(node->nodes->model->world), 2));
    } else if (fate == FATE_HUNG_DISK) {
        sim_disk_settings(node->machine)->hung_until = TIME_NEVER;
    } else if (fate == FATE_FULL_DISK) {
        node->stays_full = true;
        faults_fill_disk(outcasts->faults, node, 0);
    } else {
        links_cut(node->nodes, self, ~self,
                  fate == FATE_DEAF   ? INWARD
                  : fate == FATE_MUTE ? OUTWARD
                                      : BOTH_WAYS,
                  TIME_NEVER);
    }
}

void outcasts_choose(struct outcasts *outcasts)
{
    const struct faults *faults = outcasts->faults;
    struct nodes *nodes = faults->nodes;
    struct random *random = sim_random(nodes->model->world);
    if (faults->mean_gap == 0 || nodes->model->joined_count < nodes->count)
        return;
    uint32_t chosen = 0;
    for (int64_t tries = PICK(random, 0, 1, 2, 4); tries > 0; tries--) {
        struct simulated_node *node = &nodes->items[random_below(random, nodes->count)];
        const uint32_t more = chosen | 1U << node->number;
        if (more == chosen || !survives_loss(&faults->survival, more))
            continue;
        chosen = more;
        cast_out(outcasts, node, random_between(random, FATE_DOWN, FATE_COUNT - 1));
    }
}

/* A hung disk shows only once something waits for it. */
static bool must_give_up(const struct outcasts *outcasts, int32_t node)
{
    if (outcasts->fates[node] != FATE_HUNG_DISK)
        return outcasts->fates[node] != FATE_NONE;
    VECTOR_FOR_EACH (group, &outcasts->faults->nodes->consensus.groups)
        VECTOR_FOR_EACH (member, &(*group)->members)
            if ((*member)->node == node && (*member)->is_running &&
                (*member)->durable_index < (*member)->last_index)
                return true;
    return false;
}

static bool is_still_led(const struct outcasts *outcasts, const struct group_state *group)
{
    VECTOR_FOR_EACH (slot, &group->members) {
        const struct member_state *member = *slot;
        /* The controller's few entries fit in the space that is held back. */
        const bool is_excused =
            group->number == CONTROLLER_GROUP && outcasts->fates[member->node] == FATE_FULL_DISK;
        if ((member == group->server.member || member->role == RAFT_LEADER) && !is_excused &&
            must_give_up(outcasts, member->node))
            return true;
    }
    return false;
}

const struct group_state *outcasts_find_led_group(const struct outcasts *outcasts)
{
    VECTOR_FOR_EACH (group, &outcasts->faults->nodes->consensus.groups)
        if ((*group)->exists && is_still_led(outcasts, *group))
            return *group;
    return NULL;
}

void outcasts_refill_disks(struct outcasts *outcasts)
{
    VECTOR_FOR_EACH (node, outcasts->faults->nodes)
        if (node->stays_full)
            faults_fill_disk(outcasts->faults, node, 0);
}

void outcasts_readmit(struct outcasts *outcasts)
{
    VECTOR_FOR_EACH (node, outcasts->faults->nodes) {
        /* What was submitted to a disk that hangs for good never ends. */
        if (outcasts->fates[node->number] == FATE_HUNG_DISK)
            node_crash(node, true);
        outcasts->fates[node->number] = FATE_NONE;
        node->stays_full = false;
    }
    faults_heal(outcasts->faults);
}
