#include "src/cluster/rescue.h"

#include "src/cluster/calls.h"
#include "src/cluster/standing.h"

enum {
    /* Beyond the terms that the dead may have reached, and so the epochs that clients have seen. */
    TERM_LEAP = 1 << 16,
    /* Beyond those that the dead may have given out. */
    PRODUCER_ID_LEAP = 1 << 30,
};

struct assessment {
    bool is_lost;
    int32_t survivor; /* -1 for none */
    struct leader_answer standing;
};

static struct leader_answer ask(const struct rescue *rescue, const struct assignment *assignment,
                                int32_t node, enum leader_service_kind service, struct slice body)
{
    if (!cluster_node_is_up(rescue->cluster, node))
        return (struct leader_answer){KAFKA_BROKER_NOT_AVAILABLE};
    struct leader_call call = {service, body};
    cluster_call_and_wait(rescue->fiber, rescue->cluster, assignment, node, &call);
    return call.answer;
}

bool rescue_takes_for_dead(const struct rescue *rescue, int32_t node)
{
    VECTOR_FOR_EACH (dead, &rescue->dead)
        if (*dead == node)
            return true;
    return false;
}

enum kafka_error rescue_check_dead(struct rescue *rescue)
{
    VECTOR_FOR_EACH (dead, &rescue->dead)
        if (image_find_broker(rescue->image, *dead) == NULL)
            return FAIL(&rescue->error, KAFKA_BROKER_ID_NOT_REGISTERED, "There is no broker %d.",
                        *dead);
    VECTOR_FOR_EACH (broker, &rescue->image->brokers) {
        const bool is_up = cluster_node_is_up(rescue->cluster, broker->id);
        if (is_up == rescue_takes_for_dead(rescue, broker->id))
            return FAIL(&rescue->error, KAFKA_INVALID_REQUEST, "Broker %d is %s.", broker->id,
                        is_up ? "not dead" : "down too. Start it, or name it as dead");
    }
    return KAFKA_NONE;
}

static void write_dead(const struct rescue *rescue, struct writer *body)
{
    write_varint(body, rescue->dead.count);
    VECTOR_FOR_EACH (dead, &rescue->dead)
        write_zigzag(body, *dead);
}

static bool is_ahead(const int64_t *values, const int64_t *others)
{
    return values[STANDING_LAST_TERM] != others[STANDING_LAST_TERM]
               ? values[STANDING_LAST_TERM] > others[STANDING_LAST_TERM]
               : values[STANDING_LAST_INDEX] > others[STANDING_LAST_INDEX];
}

/* The longest log has the newest configuration, so its word on the majority counts. */
static enum kafka_error assess(struct rescue *rescue, const struct assignment *assignment,
                               struct assessment *found)
{
    *found = (struct assessment){.survivor = -1};
    if ((assignment != NULL && assignment->is_disabled) ||
        cluster_leader_id(rescue->cluster, assignment) >= 0)
        return KAFKA_NONE;
    AUTO(writer_free) struct writer body = {0};
    write_dead(rescue, &body);
    VECTOR_FOR_EACH (broker, &rescue->image->brokers) {
        if (rescue_takes_for_dead(rescue, broker->id) ||
            (assignment != NULL && assignment_find(assignment, broker->id) == NULL))
            continue;
        const struct leader_answer standing =
            ask(rescue, assignment, broker->id, SERVICE_STANDING, writer_slice(&body));
        if (standing.error != KAFKA_NONE)
            return FAIL(&rescue->error, KAFKA_INVALID_REQUEST,
                        "Broker %d %s, so nobody knows what its replicas hold.", broker->id,
                        broker->in_recovery_mode ? "is in recovery mode" : "does not answer");
        if (found->survivor < 0 || is_ahead(standing.values, found->standing.values))
            *found = (struct assessment){.survivor = broker->id, .standing = standing};
    }
    found->is_lost = !(found->standing.values[STANDING_FLAGS] & STANDING_CAN_ELECT);
    return KAFKA_NONE;
}

/* Its replicas are closed, so the image is all there is to go by. */
static bool lacks_majority(const struct rescue *rescue, const struct assignment *assignment)
{
    uint32_t dead_count = 0;
    for (uint32_t number = 0; number < assignment->count; number++)
        dead_count += rescue_takes_for_dead(rescue, assignment->placements[number].node);
    return 2 * dead_count >= assignment->count;
}

enum kafka_error rescue_assess(struct rescue *rescue, const struct assignment *assignment,
                               struct loss *loss)
{
    struct assessment found;
    const enum kafka_error outcome = assess(rescue, assignment, &found);
    const bool is_damaged = found.standing.values[STANDING_FLAGS] & STANDING_IS_DAMAGED;
    *loss = (struct loss){found.is_lost, is_damaged ? found.survivor : -1};
    if (assignment != NULL && assignment->is_disabled)
        loss->is_lost = lacks_majority(rescue, assignment);
    return outcome;
}

static enum kafka_error submit(struct rescue *rescue, struct command command)
{
    AUTO(arena_free) struct arena arena = {0};
    return cluster_submit(rescue->fiber, rescue->cluster, &command, &arena, &rescue->error);
}

enum kafka_error rescue_controller(struct rescue *rescue)
{
    struct assessment found;
    const enum kafka_error outcome = assess(rescue, NULL, &found);
    if (outcome != KAFKA_NONE || !found.is_lost)
        return outcome;
    AUTO(writer_free) struct writer body = {0};
    write_dead(rescue, &body);
    write_varint(&body, (uint64_t)found.standing.values[STANDING_LAST_TERM] + TERM_LEAP);
    if (ask(rescue, NULL, found.survivor, SERVICE_SEIZE, writer_slice(&body)).error != KAFKA_NONE)
        return FAIL(&rescue->error, KAFKA_NOT_CONTROLLER,
                    "Broker %d has the newest metadata, and cannot take it over now.",
                    found.survivor);
    return KAFKA_NONE;
}

enum kafka_error rescue_retire_dead(struct rescue *rescue)
{
    VECTOR_FOR_EACH (dead, &rescue->dead) {
        const enum kafka_error outcome = submit(
            rescue, (struct command){COMMAND_RETIRE_DIRECTORY, .node = *dead,
                                     .id = image_find_broker(rescue->image, *dead)->directory});
        if (outcome != KAFKA_NONE)
            return outcome;
    }
    return submit(rescue, (struct command){COMMAND_RESERVE_PRODUCER_IDS,
                                           .producer_id_count = PRODUCER_ID_LEAP});
}

/* For a partition of which nothing is left. This node itself is never dead. */
static int32_t choose_host(const struct rescue *rescue)
{
    const struct broker *best = NULL;
    VECTOR_FOR_EACH (broker, &rescue->cluster->image->brokers)
        if (cluster_node_serves(rescue->cluster, broker->id) && !broker->is_leaving &&
            (best == NULL || broker->replica_count < best->replica_count))
            best = broker;
    return best != NULL ? best->id : rescue->cluster->node_id;
}

enum kafka_error rescue_partition(struct rescue *rescue, const struct topic *topic, int32_t index)
{
    const struct assignment *assignment = topic->assignments[index];
    struct assessment found;
    const enum kafka_error outcome = assess(rescue, assignment, &found);
    if (outcome != KAFKA_NONE || !found.is_lost)
        return outcome;
    const int64_t led_term = (int64_t)cluster_leader(rescue->cluster, assignment).epoch + 1;
    const uint64_t term = (uint64_t)MAX(found.standing.values[STANDING_LAST_TERM], led_term);
    return submit(rescue, (struct command){
                              COMMAND_FORCE_RECOVERY,
                              .id = topic->id,
                              .partition = index,
                              .revision = assignment->revision,
                              .term = MAX(term, assignment->recovery.term) + TERM_LEAP,
                              .node = found.survivor >= 0 ? found.survivor : choose_host(rescue),
                          });
}

int64_t rescue_ask_for_damage(struct rescue *rescue, const struct assignment *assignment,
                              int32_t node, enum discarding discarding)
{
    const uint8_t body = (uint8_t)discarding;
    const struct leader_answer answer =
        ask(rescue, assignment, node, SERVICE_DAMAGE, SLICE_OF(body));
    return answer.error == KAFKA_NONE ? answer.values[DAMAGE_COUNT] : -1;
}
