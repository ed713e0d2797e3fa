/* Membership changes by one voter at a time, so that old and new majorities always overlap. A new
 * member learns until it is in sync, and no voter leaves before every new one votes. */
#include "src/raft/step.h"

static struct raft_plan change_of(const struct raft_configuration *current,
                                  const struct raft_configuration *target)
{
    struct raft_plan plan = {RAFT_PLAN_CHANGE, configuration_clone(current)};
    plan.configuration.revision = target->revision;
    return plan;
}

/* Learners count in no majority, so any number of them may come and go at once. */
static struct raft_plan plan_learners(const struct raft_configuration *current,
                                      const struct raft_configuration *target)
{
    struct raft_plan plan = change_of(current, target);
    plan.configuration.members.count = 0;
    VECTOR_FOR_EACH (wanted, &target->members) {
        const struct raft_member *member = configuration_find(current, wanted->id);
        VECTOR_PUSH(&plan.configuration.members,
                    (struct raft_member){wanted->id, member != NULL && member->votes});
    }
    VECTOR_FOR_EACH (member, &current->members)
        if (member->votes && configuration_find(target, member->id) == NULL)
            VECTOR_PUSH(&plan.configuration.members, *member);
    if (!configuration_has_same_members(&plan.configuration, current))
        return plan;
    configuration_free(&plan.configuration);
    return (struct raft_plan){RAFT_PLAN_WAIT};
}

static struct raft_plan set_vote(const struct raft_configuration *current,
                                 const struct raft_configuration *target, struct raft_id id,
                                 bool votes)
{
    struct raft_plan plan = change_of(current, target);
    configuration_find(&plan.configuration, id)->votes = votes;
    return plan;
}

static bool should_vote(const struct raft_configuration *target, const struct raft_progress *member)
{
    const struct raft_member *wanted = configuration_find(target, member->member.id);
    return wanted != NULL && wanted->votes;
}

/* One that is out of sync goes first, and none goes if the rest could not commit. */
static const struct raft_progress *pick_leaver(const struct raft_core *core,
                                               const struct raft_configuration *target)
{
    const struct raft_progress *leaver = NULL;
    size_t voters = 0;
    size_t in_sync = 0;
    VECTOR_FOR_EACH (member, &core->members) {
        voters += member->member.votes;
        in_sync += member->member.votes && member->in_sync;
        if (member->member.votes && !should_vote(target, member) &&
            (leaver == NULL || is_self(core, leaver) || !member->in_sync))
            leaver = member;
    }
    return leaver != NULL && 2 * (in_sync - leaver->in_sync) > voters - 1 ? leaver : NULL;
}

/* For a leader that was elected only to commit the end of its own vote. */
static struct raft_plan hand_over_to_any(const struct raft_core *core)
{
    VECTOR_FOR_EACH (member, &core->members)
        if (member->member.votes && member->in_sync)
            return (struct raft_plan){RAFT_PLAN_HAND_OVER, .successor = member->member.id};
    return (struct raft_plan){RAFT_PLAN_WAIT};
}

struct raft_plan raft_plan(const struct raft_core *core, const struct raft_configuration *current,
                           const struct raft_configuration *target)
{
    if (!raft_find(core, core->self)->member.votes)
        return hand_over_to_any(core);
    if (target->members.count == 0 || target->revision < current->revision)
        return (struct raft_plan){RAFT_PLAN_WAIT};
    if (configuration_has_same_members(current, target))
        return target->revision == current->revision ? (struct raft_plan){RAFT_PLAN_REACHED}
                                                     : change_of(current, target);
    const struct raft_plan learners = plan_learners(current, target);
    if (learners.kind == RAFT_PLAN_CHANGE)
        return learners;
    bool all_vote = true;
    VECTOR_FOR_EACH (member, &core->members) {
        if (member->member.votes || !should_vote(target, member))
            continue;
        if (member->in_sync)
            return set_vote(current, target, member->member.id, true);
        all_vote = false;
    }
    const struct raft_progress *leaver = all_vote ? pick_leaver(core, target) : NULL;
    if (leaver != NULL && !is_self(core, leaver))
        return set_vote(current, target, leaver->member.id, false);
    VECTOR_FOR_EACH (member, &target->members)
        if (leaver != NULL && member->votes && raft_find(core, member->id)->in_sync)
            return (struct raft_plan){RAFT_PLAN_HAND_OVER, .successor = member->id};
    return (struct raft_plan){RAFT_PLAN_WAIT};
}
