/* What a change of leader excuses: a deposed leader's older answers, and under write caching the
 * loss of a tail that a crashed node had not flushed. */
#include <inttypes.h>

#include "sim/checkers/model.h"

struct bounds bounds_now(const struct model *model, const struct model_partition *partition)
{
    return (struct bounds){partition->bounds.start, partition->bounds.end, sim_now(model->world),
                           partition->committed_end};
}

const struct deposition *find_deposition(const struct leadership *leadership, int32_t node,
                                         int64_t asked)
{
    VECTOR_FOR_EACH (deposition, &leadership->depositions)
        if (deposition->node == node && deposition->until >= asked)
            return deposition;
    return NULL;
}

struct bounds bounds_binding(const struct model_partition *partition, struct bounds before,
                             int32_t node)
{
    const struct deposition *deposition =
        find_deposition(&partition->leadership, node, before.asked);
    if (deposition != NULL) {
        before.start = MIN(before.start, deposition->bounds.start);
        before.end = MIN(before.end, deposition->bounds.end);
        before.committed_end = 0;
    }
    VECTOR_FOR_EACH (risk, &partition->risks)
        if (risk->time >= before.asked)
            before.end = MIN(before.end, risk->from);
    return before;
}

void check_leader(const struct model *model, const struct model_partition *partition, int32_t node,
                  int32_t epoch)
{
    VECTOR_FOR_EACH (leader, &partition->leadership.leaders)
        if (leader->node == node && (epoch < 0 || leader->epoch == epoch))
            return;
    sim_fail(model->world, "the metadata says that node%d leads %s in epoch %d, which it never did",
             node, partition->name, epoch);
}

void model_note_risk(const struct model *model, struct model_partition *partition, int64_t end)
{
    USE_HOST_MEMORY();
    if (!partition->topic->may_cache_writes || end <= partition->committed_end)
        return;
    sim_trace(model->world, "%s may lose the offsets from %" PRId64 " up to %" PRId64,
              partition->name, partition->committed_end, end);
    VECTOR_PUSH(&partition->risks,
                (struct risk){sim_now(model->world), partition->committed_end, end});
    partition->bounds.end = MIN(partition->bounds.end, partition->committed_end);
}

bool is_at_risk(const struct model_partition *partition, int64_t from, int64_t to)
{
    VECTOR_FOR_EACH (risk, &partition->risks)
        if (risk->from < to && from < risk->to)
            return true;
    return false;
}

void check_visible(const struct model *model, struct model_partition *partition, int64_t end)
{
    REQUIRE(model,
            end <= MAX(partition->committed_end, partition->unseen_end) ||
                partition->topic->may_cache_writes,
            "%s acknowledges or serves offset %" PRId64 ", which is not committed", partition->name,
            end - 1);
    if (is_at_risk(partition, partition->committed_end, INT64_MAX))
        end = MIN(end, partition->committed_end);
    partition->bounds.end = MAX(partition->bounds.end, end);
}
