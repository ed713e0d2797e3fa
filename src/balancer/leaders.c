/* Which replica leads. A move that only evens lowers the sum of the squares of a topic's leader
 * counts, or keeps it and lowers that of all topics' counts, so the moves come to an end. */
#include "src/balancer/survey.h"
#include "src/reactor/probe.h"

enum {
    /* Each costs its partition's clients a retry. */
    HAND_OVERS_MAX = 512
};

static bool is_draining(const struct site *site)
{
    return site->broker->in_maintenance || site->broker->is_leaving;
}

static bool may_lead(const struct site *site)
{
    return site->is_up && !site->is_full && !is_draining(site);
}

static bool is_better(const struct site *site, const struct site *other)
{
    if (site->rank != other->rank)
        return site->rank < other->rank;
    return site->topic_count != other->topic_count ? site->topic_count < other->topic_count
                                                   : site->count < other->count;
}

/* NULL when no other replica could take over. */
static struct site *best_successor(const struct survey *survey, const struct assignment *assignment,
                                   struct leader leader)
{
    struct site *best = NULL;
    for (uint32_t number = 0; number < assignment->target_count; number++) {
        struct site *site = survey_site(survey, assignment->placements[number].node);
        if ((leader.in_sync >> number & 1) && site->broker->id != leader.node && may_lead(site) &&
            (best == NULL || is_better(site, best)))
            best = site;
    }
    return best;
}

static bool evens_out(const struct site *from, const struct site *to)
{
    const int64_t gap = from->topic_count - to->topic_count;
    return from->rank == to->rank && (gap > 1 || (gap == 1 && from->count - to->count > 1));
}

static void review(struct survey *survey, const struct assignment *assignment, bool evens)
{
    const struct leader leader = cluster_leader(survey->cluster, assignment);
    struct site *to = leader.node >= 0 ? best_successor(survey, assignment, leader) : NULL;
    if (to == NULL)
        return;
    struct site *from = survey_site(survey, leader.node);
    if (!is_draining(from) && to->rank >= from->rank && !(evens && evens_out(from, to)))
        return;
    PROBE(survey->cluster->shard, to->rank < from->rank, "leader pinned to a rack");
    PROBE(survey->cluster->shard, to->rank == from->rank, "leader moved by the balancer");
    from->count--;
    from->topic_count--;
    to->count++;
    to->topic_count++;
    survey->action_count++;
    cluster_ask_for_leader(survey->cluster, assignment, to->broker->id);
}

static void count_leaders(struct survey *survey, const struct topic *topic, bool of_all)
{
    for (int32_t index = 0; index < topic->partition_count; index++) {
        const int32_t node = cluster_leader(survey->cluster, topic->assignments[index]).node;
        if (node >= 0)
            ++*(of_all ? &survey_site(survey, node)->count
                       : &survey_site(survey, node)->topic_count);
        if (index % 64 == 0)
            fiber_yield_if_due(survey->fiber);
    }
}

/* Takes the others in turn, since one may not be in sync. */
static void review_controller(struct survey *survey)
{
    struct cluster *cluster = survey->cluster;
    const struct site *own = survey_site(survey, cluster->node_id);
    const size_t first = random_below(&cluster->shard->random, survey->sites.count);
    for (size_t step = 0; step < survey->sites.count && is_draining(own); step++) {
        const struct site *site = &survey->sites.items[(first + step) % survey->sites.count];
        if (may_lead(site) && cluster_is_voter(cluster, site->broker->directory)) {
            cluster_hand_over_controller(cluster, site->broker->directory);
            survey->action_count++;
            return;
        }
    }
}

void balance_leaders(struct survey *survey, bool evens)
{
    const size_t action_limit = survey->action_count + HAND_OVERS_MAX;
    VECTOR_FOR_EACH (site, &survey->sites)
        site->count = 0;
    VECTOR_FOR_EACH (topic, &survey->image->topics)
        count_leaders(survey, *topic, true);
    VECTOR_FOR_EACH (listed, &survey->image->topics) {
        const struct topic *topic = *listed;
        survey_turn_to(survey, topic);
        count_leaders(survey, topic, false);
        for (int32_t index = 0; index < topic->partition_count; index++) {
            if (survey->action_count >= action_limit || survey->cluster->stopping)
                return;
            review(survey, topic->assignments[index], evens);
            if (index % 64 == 0)
                fiber_yield_if_due(survey->fiber);
        }
    }
    review_controller(survey);
}
