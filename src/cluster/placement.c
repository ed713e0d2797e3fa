/* Which brokers get a partition's replicas. */
#include "src/cluster/internal.h"
#include "src/cluster/plan.h"
#include "src/config/preference.h"

/* A broker, with what the command in hand has given it so far. */
struct candidate {
    const struct broker *broker;
    bool is_up;
    uint64_t room;
    unsigned rank;
    uint64_t replica_count;
    uint64_t preferred_count;
    uint64_t last_use;
};

struct candidates {
    struct candidate *items;
    size_t count;
    uint64_t use_count;
};

static uint64_t room_of(const struct image *image, const struct broker *broker)
{
    const uint64_t capacity = image_capacity_of(image, broker);
    return capacity - MIN(capacity, broker->replica_count);
}

static struct candidates candidates_make(const struct plan *plan, const char *preference)
{
    const struct image *image = plan->image;
    struct candidates candidates = {
        ARENA_ARRAY(plan->arena, struct candidate, image->brokers.count)};
    VECTOR_FOR_EACH (broker, &image->brokers)
        candidates.items[candidates.count++] = (struct candidate){
            broker, directory_is_up(plan->cluster, broker->directory) && !broker->in_recovery_mode,
            room_of(image, broker), preference_rank(preference, broker->rack)};
    return candidates;
}

/* The lowest wins, by the first term that differs. */
struct score {
    uint64_t terms[9];
};

static bool is_lower(const struct score *a, const struct score *b)
{
    for (size_t number = 0; number < ARRAY_COUNT(a->terms); number++)
        if (a->terms[number] != b->terms[number])
            return a->terms[number] < b->terms[number];
    return false;
}

/* Each topic is spread evenly by itself, and what all topics hold only breaks ties. The first
 * replica goes to a rack where its leader should be. */
static struct score score_of(const struct plan *plan, const struct candidate *candidate,
                             const int32_t *chosen, size_t count)
{
    const struct broker *broker = candidate->broker;
    uint64_t is_chosen = 0;
    uint64_t rack_mates = 0;
    for (size_t number = 0; number < count; number++) {
        is_chosen |= chosen[number] == broker->id;
        rack_mates +=
            config_boolean(plan->image->config, PROPERTY_ENABLE_RACK_AWARENESS) &&
            broker->rack[0] != '\0' &&
            strcmp(image_find_broker(plan->image, chosen[number])->rack, broker->rack) == 0;
    }
    return (struct score){
        {is_chosen, broker->is_leaving, candidate->replica_count >= candidate->room,
         !candidate->is_up, count == 0 ? candidate->rank : 0, rack_mates, candidate->replica_count,
         broker->replica_count * 1024 / broker->shard_count, candidate->last_use}};
}

static struct candidate *choose(const struct plan *plan, struct candidates *candidates,
                                const int32_t *chosen, size_t count)
{
    struct candidate *best = candidates->items;
    struct score lowest = score_of(plan, best, chosen, count);
    VECTOR_FOR_EACH (candidate, candidates) {
        const struct score score = score_of(plan, candidate, chosen, count);
        if (is_lower(&score, &lowest)) {
            lowest = score;
            best = candidate;
        }
    }
    best->replica_count++;
    best->last_use = ++candidates->use_count;
    return best;
}

static struct score leader_score(const struct candidate *candidate)
{
    return (struct score){{!candidate->is_up, candidate->broker->in_maintenance, candidate->rank,
                           candidate->preferred_count, candidate->broker->preferred_count,
                           (uint64_t)candidate->broker->id}};
}

static void place_partition(const struct plan *plan, struct candidates *candidates, int32_t *nodes,
                            size_t factor)
{
    struct candidate *chosen[REPLICATION_FACTOR_MAX] = {0};
    size_t leader = 0;
    CHECK(factor > 0);
    for (size_t number = 0; number < factor; number++) {
        chosen[number] = choose(plan, candidates, nodes, number);
        nodes[number] = chosen[number]->broker->id;
        const struct score score = leader_score(chosen[number]);
        const struct score lowest = leader_score(chosen[leader]);
        if (is_lower(&score, &lowest))
            leader = number;
    }
    /* The second replica is the first to take over, so the followers' order varies as well. */
    const size_t turn = chosen[leader]->preferred_count++;
    nodes[0] = chosen[leader]->broker->id;
    for (size_t number = 1; number < factor; number++)
        nodes[number] =
            chosen[(leader + 1 + (number - 1 + turn) % (factor - 1)) % factor]->broker->id;
}

void placement_extend(const struct plan *plan, int32_t *nodes, size_t known, size_t count)
{
    struct candidates candidates = candidates_make(plan, "none");
    for (; known < count; known++)
        nodes[known] = choose(plan, &candidates, nodes, known)->broker->id;
}

enum kafka_error placement_check_nodes(const struct plan *plan, const struct command *command,
                                       size_t factor, struct error *error)
{
    for (size_t place = 0; place < command->replicas.count; place++) {
        const int32_t node = command->replicas.items[place];
        if (image_find_broker(plan->image, node) == NULL)
            return FAIL(error, KAFKA_INVALID_REPLICA_ASSIGNMENT,
                        "The assignment names broker %d, which is not in the cluster.", node);
        for (size_t earlier = place - place % factor; earlier < place; earlier++)
            if (command->replicas.items[earlier] == node)
                return FAIL(error, KAFKA_INVALID_REPLICA_ASSIGNMENT,
                            "The assignment names broker %d twice for one partition.", node);
    }
    return KAFKA_NONE;
}

static enum kafka_error refuse_for_room(const char *who, uint64_t count, uint64_t capacity,
                                        uint64_t wanted, struct error *error)
{
    return FAIL(error, KAFKA_INVALID_PARTITIONS,
                "%s has %llu partition replicas and room for %llu, so it cannot take %llu more. "
                "Raise --memory or topic_partitions_per_shard.",
                who, (unsigned long long)count, (unsigned long long)capacity,
                (unsigned long long)wanted);
}

enum kafka_error placement_check_room(const struct plan *plan, const struct command *command,
                                      const struct assignment *old, struct error *error)
{
    VECTOR_FOR_EACH (broker, &plan->image->brokers) {
        uint64_t wanted = 0;
        VECTOR_FOR_EACH (node, &command->replicas)
            wanted += *node == broker->id;
        if (wanted > room_of(plan->image, broker) &&
            (old == NULL || assignment_find(old, broker->id) == NULL))
            return refuse_for_room(
                (const char *)arena_format(plan->arena, "Broker %d", broker->id).data,
                broker->replica_count, image_capacity_of(plan->image, broker), wanted, error);
    }
    return KAFKA_NONE;
}

/* Before anything is allocated for a count that a client merely claims. */
static enum kafka_error check_total_room(const struct image *image, uint64_t wanted,
                                         struct error *error)
{
    uint64_t count = 0;
    uint64_t capacity = 0;
    VECTOR_FOR_EACH (broker, &image->brokers) {
        count += broker->replica_count;
        capacity += image_capacity_of(image, broker);
    }
    return count + wanted <= capacity
               ? KAFKA_NONE
               : refuse_for_room("The cluster", count, capacity, wanted, error);
}

static void place_all(const struct plan *plan, struct command *command, const struct config *topic,
                      size_t count)
{
    const size_t factor = (size_t)command->replication_factor;
    struct candidates candidates =
        candidates_make(plan, image_leaders_preference(plan->image, topic));
    int32_t *nodes = arena_allocate(plan->arena, count * factor * sizeof *nodes);
    for (size_t partition = 0; partition < count; partition++)
        place_partition(plan, &candidates, nodes + partition * factor, factor);
    command->replicas.items = nodes;
    command->replicas.count = count * factor;
}

enum kafka_error plan_placement(const struct plan *plan, struct command *command,
                                const struct config *topic, size_t count, struct error *error)
{
    const size_t factor = (size_t)command->replication_factor;
    enum kafka_error refusal = check_total_room(plan->image, count * factor, error);
    if (refusal != KAFKA_NONE)
        return refusal;
    if (command->replicas.count == 0)
        place_all(plan, command, topic, count);
    if (command->replicas.count != count * factor)
        return FAIL(error, KAFKA_INVALID_REPLICA_ASSIGNMENT,
                    "The assignment must name %zu brokers for each of %zu partitions.", factor,
                    count);
    refusal = placement_check_nodes(plan, command, factor, error);
    return refusal != KAFKA_NONE ? refusal : placement_check_room(plan, command, NULL, error);
}
