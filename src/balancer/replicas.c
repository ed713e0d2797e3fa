/* Which brokers hold a partition. A move swaps one replica, for the first of these reasons: its
 * broker leaves or is absent, the racks are wrong, its disk is over the limit, or a rebalance is
 * under way. Each of the later kinds keeps what the earlier ones reached, so the moves end. */
#include "src/balancer/survey.h"
#include "src/reactor/probe.h"

struct mover {
    struct survey *survey;
    enum autobalancing_mode mode;
    bool knows_racks;
    int64_t allowance; /* of further moves */
    /* What a move does to a disk shows only later, so one look makes one such move. */
    bool may_relieve_disk;
    bool keeps_topics_even;
    bool has_postponed;
    const struct topic *topic;
    int32_t index;
};

/* The partition's replicas with one of them swapped, or with none. */
struct layout {
    uint32_t place;
    struct site *newcomer; /* NULL for none */
    unsigned rack_mates;   /* pairs of replicas that share a rack */
    unsigned best_rank;
};

static const struct assignment *assignment_of(const struct mover *mover)
{
    return mover->topic->assignments[mover->index];
}

static struct site *holder(const struct mover *mover, uint32_t place)
{
    return survey_site(mover->survey, assignment_of(mover)->placements[place].node);
}

static struct layout layout_with(const struct mover *mover, uint32_t place, struct site *newcomer)
{
    struct layout layout = {place, newcomer, 0, UINT32_MAX};
    const char *racks[REPLICATION_FACTOR_MAX];
    for (uint32_t number = 0; number < assignment_of(mover)->target_count; number++) {
        const struct site *site =
            number == place && newcomer != NULL ? newcomer : holder(mover, number);
        racks[number] = site->broker->rack;
        layout.best_rank = MIN(layout.best_rank, site->rank);
        for (uint32_t earlier = 0; earlier < number && mover->knows_racks; earlier++)
            layout.rack_mates += racks[number][0] != '\0' && !strcmp(racks[earlier], racks[number]);
    }
    return layout;
}

/* Below 0 when the first has the better racks. */
static int64_t compare_racks(struct layout a, struct layout b)
{
    return a.best_rank != b.best_rank ? (int64_t)a.best_rank - b.best_rank
                                      : (int64_t)a.rack_mates - b.rack_mates;
}

/* What a swap adds to the sum over brokers of replicas squared per shard. */
static double load_change(const struct mover *mover, struct layout layout)
{
    const struct site *from = holder(mover, layout.place);
    const struct site *to = layout.newcomer;
    return (double)(2 * to->count + 1) / to->broker->shard_count -
           (double)(2 * from->count - 1) / from->broker->shard_count;
}

static bool has_room(const struct mover *mover, const struct site *site)
{
    return site->takes_replicas && MAX((uint64_t)site->count, site->broker->replica_count) <
                                       image_capacity_of(mover->survey->image, site->broker);
}

static bool must_leave(const struct mover *mover, const struct site *site)
{
    return site->broker->is_leaving ||
           (site->broker->is_absent && mover->mode == AUTOBALANCING_CONTINUOUS);
}

static bool is_wanted(const struct mover *mover, struct layout present, struct layout layout)
{
    const struct site *from = holder(mover, layout.place);
    const struct site *to = layout.newcomer;
    if (must_leave(mover, from))
        return true;
    /* Some disks cannot all be under the limit, and a new node must fill then too. */
    if (mover->mode == AUTOBALANCING_OFF || (!to->has_ample_disk && from->has_ample_disk))
        return false;
    const bool is_continuous = mover->mode == AUTOBALANCING_CONTINUOUS;
    if (compare_racks(layout, present) != 0)
        return compare_racks(layout, present) < 0 &&
               (is_continuous || mover->survey->image->is_rebalancing);
    if (is_continuous && mover->may_relieve_disk && from->is_over_limit && to->has_ample_disk)
        return true;
    return mover->survey->image->is_rebalancing && load_change(mover, layout) < 0 &&
           (!mover->keeps_topics_even || from->topic_count > to->topic_count + 1);
}

static bool is_better(const struct mover *mover, struct layout layout, struct layout best)
{
    if (best.newcomer == NULL)
        return true;
    if (compare_racks(layout, best) != 0)
        return compare_racks(layout, best) < 0;
    if (layout.newcomer->has_ample_disk != best.newcomer->has_ample_disk)
        return layout.newcomer->has_ample_disk;
    return load_change(mover, layout) < load_change(mover, best);
}

static bool holds(const struct mover *mover, const struct site *site)
{
    for (uint32_t place = 0; place < assignment_of(mover)->target_count; place++)
        if (holder(mover, place) == site)
            return true;
    return false;
}

/* Among the swaps of the replicas from `first` up to `end`. */
static struct layout best_swap(const struct mover *mover, uint32_t first, uint32_t end)
{
    const struct layout present = layout_with(mover, 0, NULL);
    struct layout best = present;
    VECTOR_FOR_EACH (site, &mover->survey->sites) {
        for (uint32_t place = first; place < end && has_room(mover, site) && !holds(mover, site);
             place++) {
            const struct layout layout = layout_with(mover, place, site);
            if (is_wanted(mover, present, layout) && is_better(mover, layout, best))
                best = layout;
        }
    }
    return best;
}

static void swap(struct mover *mover, struct layout layout)
{
    const struct assignment *assignment = assignment_of(mover);
    struct site *from = holder(mover, layout.place);
    int32_t nodes[REPLICATION_FACTOR_MAX];
    for (uint32_t place = 0; place < assignment->target_count; place++)
        nodes[place] = (place == layout.place ? layout.newcomer : holder(mover, place))->broker->id;
    from->count--;
    from->topic_count--;
    layout.newcomer->count++;
    layout.newcomer->topic_count++;
    mover->allowance -= !assignment->is_moving;
    PROBE(mover->survey->cluster->shard, from->is_over_limit && !must_leave(mover, from),
          "replica moved off a full disk");
    mover->may_relieve_disk &= !from->is_over_limit;
    (void)survey_submit(mover->survey,
                        (struct command){COMMAND_MOVE, .id = mover->topic->id,
                                         .replicas = {nodes, assignment->target_count},
                                         .partition = mover->index,
                                         .revision = assignment->revision});
}

/* An optional move waits until every replica is in sync. */
static void review(struct mover *mover)
{
    const struct assignment *assignment = assignment_of(mover);
    const struct leader leader = cluster_leader(mover->survey->cluster, assignment);
    uint32_t place = 0;
    while (place < assignment->target_count && !must_leave(mover, holder(mover, place)))
        place++;
    const bool is_needed = place < assignment->target_count;
    if (assignment->is_disabled) {
        mover->survey->stuck_count += is_needed;
        return;
    }
    const bool is_whole = !assignment->is_moving && leader.node >= 0 &&
                          (uint32_t)__builtin_popcount(leader.in_sync) == assignment->count;
    if (!is_needed && !is_whole) {
        mover->has_postponed = true;
        return;
    }
    const struct layout layout = is_needed ? best_swap(mover, place, place + 1)
                                           : best_swap(mover, 0, assignment->target_count);
    if (layout.newcomer == NULL || leader.node < 0)
        mover->survey->stuck_count += is_needed;
    else if (mover->allowance > 0 || assignment->is_moving)
        swap(mover, layout);
}

static void count_replicas(struct mover *mover, bool of_all)
{
    for (mover->index = 0; mover->index < mover->topic->partition_count; mover->index++) {
        const struct assignment *assignment = assignment_of(mover);
        mover->allowance -= of_all && assignment->is_moving;
        for (uint32_t place = 0; place < assignment->target_count; place++)
            ++*(of_all ? &holder(mover, place)->count : &holder(mover, place)->topic_count);
        if (mover->index % 64 == 0)
            fiber_yield_if_due(mover->survey->fiber);
    }
}

static void review_all(struct mover *mover)
{
    struct survey *survey = mover->survey;
    survey->stuck_count = 0;
    VECTOR_FOR_EACH (topic, &survey->image->topics) {
        mover->topic = *topic;
        survey_turn_to(survey, *topic);
        count_replicas(mover, false);
        for (mover->index = 0; mover->index < (*topic)->partition_count; mover->index++) {
            if (survey->has_failed)
                return;
            review(mover);
            if (mover->index % 16 == 0)
                fiber_yield_if_due(survey->fiber);
        }
    }
}

void balance_replicas(struct survey *survey)
{
    const struct config *config = survey->image->config;
    const int64_t move_limit =
        config_integer(config, PROPERTY_PARTITION_AUTOBALANCING_CONCURRENT_MOVES);
    struct mover mover = {
        survey,
        (enum autobalancing_mode)config_integer(config, PROPERTY_PARTITION_AUTOBALANCING_MODE),
        config_boolean(config, PROPERTY_ENABLE_RACK_AWARENESS), move_limit,
        .keeps_topics_even = true};
    VECTOR_FOR_EACH (site, &survey->sites)
        site->count = 0;
    VECTOR_FOR_EACH (topic, &survey->image->topics) {
        mover.topic = *topic;
        count_replicas(&mover, true);
    }
    mover.may_relieve_disk = mover.allowance == move_limit;
    const size_t actions_before = survey->action_count;
    review_all(&mover);
    if (!survey->image->is_rebalancing || survey->action_count > actions_before)
        return;
    mover.keeps_topics_even = false;
    review_all(&mover);
    if (survey->action_count == actions_before && !mover.has_postponed)
        (void)survey_submit(survey, (struct command){COMMAND_SET_REBALANCING});
}
