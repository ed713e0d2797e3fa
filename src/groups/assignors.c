#include "src/groups/assignors.h"

#include "src/base/vector.h"

enum {
    /* These bound the time that members with many different subscriptions can take. */
    COHORTS_COMPARED_MAX = 32,
    BALANCING_STEPS_MAX = 200000,
};

struct cohort {
    size_t size;
    /* A tournament: the members from `size` on, and at 1 the one with the fewest partitions. */
    int32_t *tree;
    const struct assignor_topic *marked_for;
};

struct sharing {
    const struct assignor_input *input;
    struct cohort *cohorts;
    size_t *loads;  /* by member */
    size_t *leaves; /* each member's place in its cohort's tree */
    size_t steps;
};

const char *assignor_name(enum assignor assignor)
{
    return assignor == ASSIGNOR_RANGE ? "range" : "uniform";
}

enum assignor assignor_find(struct slice name)
{
    enum assignor assignor = ASSIGNOR_UNIFORM;
    while (assignor < ASSIGNOR_COUNT && !slice_equal_string(name, assignor_name(assignor)))
        assignor++;
    return assignor;
}

static struct cohort *cohort_of(const struct sharing *sharing, size_t member)
{
    return &sharing->cohorts[sharing->input->cohort_of[member]];
}

/* Gives the number of subscribers. */
static size_t mark_subscribers(const struct sharing *sharing, const struct assignor_topic *topic)
{
    size_t count = 0;
    VECTOR_FOR_EACH (cohort, &topic->cohorts) {
        sharing->cohorts[*cohort].marked_for = topic;
        count += sharing->cohorts[*cohort].size;
    }
    return count;
}

static void assign_ranges(const struct sharing *sharing, const struct assignor_topic *topic)
{
    size_t takers_left = mark_subscribers(sharing, topic);
    for (size_t member = 0, next = 0; next < topic->owners.count && takers_left > 0; member++) {
        if (cohort_of(sharing, member)->marked_for != topic)
            continue;
        const size_t share = (topic->owners.count - next + takers_left - 1) / takers_left;
        for (const size_t end = next + share; next < end; next++)
            topic->owners.items[next] = (int32_t)member;
        takers_left--;
    }
}

static int32_t lighter(const struct sharing *sharing, int32_t a, int32_t b)
{
    if (sharing->loads[a] != sharing->loads[b])
        return sharing->loads[a] < sharing->loads[b] ? a : b;
    return MIN(a, b);
}

static void play(const struct sharing *sharing, int32_t *tree, size_t node)
{
    tree[node] = lighter(sharing, tree[2 * node], tree[2 * node + 1]);
}

static void set_load(struct sharing *sharing, int32_t member, size_t load)
{
    sharing->loads[member] = load;
    for (size_t node = sharing->leaves[member] / 2; node > 0; node /= 2)
        play(sharing, cohort_of(sharing, (size_t)member)->tree, node);
}

static void plant_trees(struct sharing *sharing, struct arena *scratch)
{
    const struct assignor_input *input = sharing->input;
    size_t *planted = ARENA_ARRAY(scratch, size_t, input->cohort_count);
    for (size_t member = 0; member < input->member_count; member++) {
        struct cohort *cohort = cohort_of(sharing, member);
        const size_t place = planted[input->cohort_of[member]]++;
        if (place == 0)
            cohort->tree = ARENA_ARRAY(scratch, int32_t, 2 * cohort->size);
        sharing->leaves[member] = cohort->size + place;
        cohort->tree[cohort->size + place] = (int32_t)member;
        if (place + 1 == cohort->size)
            for (size_t node = place; node > 0; node--)
                play(sharing, cohort->tree, node);
    }
}

/* Where a topic has very many cohorts, each search goes on where the last one stopped. */
static int32_t lightest_subscriber(struct sharing *sharing, const struct assignor_topic *topic)
{
    int32_t best = NO_OWNER;
    for (size_t left = MIN(topic->cohorts.count, COHORTS_COMPARED_MAX); left > 0; left--) {
        const uint32_t cohort = topic->cohorts.items[sharing->steps++ % topic->cohorts.count];
        const int32_t member = sharing->cohorts[cohort].tree[1];
        best = best == NO_OWNER ? member : lighter(sharing, best, member);
    }
    return best;
}

static void keep_owners(struct sharing *sharing, const struct assignor_topic *topic)
{
    mark_subscribers(sharing, topic);
    VECTOR_FOR_EACH (owner, &topic->owners) {
        if (*owner != NO_OWNER && cohort_of(sharing, (size_t)*owner)->marked_for == topic)
            sharing->loads[*owner]++;
        else
            *owner = NO_OWNER;
    }
}

static void place_orphans(struct sharing *sharing, const struct assignor_topic *topic)
{
    VECTOR_FOR_EACH (owner, &topic->owners) {
        if (*owner != NO_OWNER)
            continue;
        *owner = lightest_subscriber(sharing, topic);
        set_load(sharing, *owner, sharing->loads[*owner] + 1);
    }
}

/* Takes only from members that have more than `quota`, and like Kafka a topic's last partitions
 * first. False when nothing moved. */
static bool balance(struct sharing *sharing, size_t quota)
{
    bool has_moved = false;
    VECTOR_FOR_EACH (topic, &sharing->input->topics) {
        for (size_t index = topic->owners.count; index > 0; index--) {
            int32_t *owner = &topic->owners.items[index - 1];
            if (sharing->loads[*owner] <= quota)
                continue;
            const int32_t taker = lightest_subscriber(sharing, topic);
            if (sharing->loads[*owner] <= sharing->loads[taker] + 1)
                continue;
            set_load(sharing, *owner, sharing->loads[*owner] - 1);
            set_load(sharing, taker, sharing->loads[taker] + 1);
            *owner = taker;
            has_moved = true;
        }
    }
    return has_moved;
}

static void assign_uniformly(struct sharing *sharing, struct arena *scratch)
{
    const struct assignor_input *input = sharing->input;
    size_t total = 0;
    VECTOR_FOR_EACH (topic, &input->topics) {
        keep_owners(sharing, topic);
        total += topic->owners.count;
    }
    plant_trees(sharing, scratch);
    /* First those that leave no choice of cohort. */
    VECTOR_FOR_EACH (topic, &input->topics)
        if (topic->cohorts.count == 1)
            place_orphans(sharing, topic);
    VECTOR_FOR_EACH (topic, &input->topics)
        place_orphans(sharing, topic);
    /* With one cohort, these two passes leave it even, and no member both gives and takes. */
    sharing->steps = 0;
    balance(sharing, total / input->member_count + 1);
    balance(sharing, total / input->member_count);
    while (input->cohort_count > 1 && sharing->steps < BALANCING_STEPS_MAX && balance(sharing, 0)) {
    }
}

void assignor_run(enum assignor assignor, const struct assignor_input *input, struct arena *scratch)
{
    if (input->member_count == 0)
        return;
    struct sharing sharing = {input, ARENA_ARRAY(scratch, struct cohort, input->cohort_count),
                              ARENA_ARRAY(scratch, size_t, input->member_count),
                              ARENA_ARRAY(scratch, size_t, input->member_count)};
    for (size_t member = 0; member < input->member_count; member++)
        cohort_of(&sharing, member)->size++;
    if (assignor == ASSIGNOR_UNIFORM)
        assign_uniformly(&sharing, scratch);
    else
        VECTOR_FOR_EACH (topic, &input->topics)
            assign_ranges(&sharing, topic);
}
