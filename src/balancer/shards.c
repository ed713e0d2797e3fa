/* Which shard of its broker holds a replica. Such a move closes the replica for a moment, so one
 * look makes one for each broker. */
#include "src/balancer/survey.h"

struct shard_load {
    uint64_t count;
    const struct topic *topic; /* of a replica there that is not moving between brokers */
    int32_t index;
};

static void count_replicas(const struct survey *survey, const struct broker *broker,
                           struct shard_load *loads)
{
    VECTOR_FOR_EACH (topic, &survey->image->topics) {
        for (int32_t index = 0; index < (*topic)->partition_count; index++) {
            const struct assignment *assignment = (*topic)->assignments[index];
            const struct placement *own = assignment_find(assignment, broker->id);
            if (own == NULL)
                continue;
            struct shard_load *load = &loads[own->core % broker->shard_count];
            *load = assignment->is_moving ? *load : (struct shard_load){load->count, *topic, index};
            load->count++;
        }
        fiber_yield_if_due(survey->fiber);
    }
}

static void balance_broker(struct survey *survey, const struct broker *broker)
{
    struct shard_load *loads = NEW_ARRAY(struct shard_load, broker->shard_count);
    count_replicas(survey, broker, loads);
    const struct shard_load *most = loads;
    const struct shard_load *least = loads;
    for (const struct shard_load *load = loads; load < loads + broker->shard_count; load++) {
        most = load->count > most->count ? load : most;
        least = load->count < least->count ? load : least;
    }
    if (most->count > least->count + 1 && most->topic != NULL)
        (void)survey_submit(survey, (struct command){COMMAND_MOVE_TO_SHARD, .id = most->topic->id,
                                                     .partition = most->index, .node = broker->id,
                                                     .shard = (uint32_t)(least - loads)});
    memory_free(loads);
}

void balance_shards(struct survey *survey)
{
    VECTOR_FOR_EACH (site, &survey->sites)
        if (site->takes_replicas && site->broker->shard_count > 1)
            balance_broker(survey, site->broker);
}
