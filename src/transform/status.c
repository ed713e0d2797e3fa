/* How processors are doing.
 *
 * The body of a SERVICE_TRANSFORM_STATUS call is the transform's id. The answer's values are the
 * state, the lag and the partition's readable end, and its detail is the reason of an error. */
#include "src/transform/internal.h"

enum {
    ANSWER_STATE,
    ANSWER_LAG,
    ANSWER_END,
};

static const struct runner *find_runner(const struct transforms *transforms, struct slice id)
{
    LIST_FOR_EACH (runner, &transforms->runners, struct runner, link)
        if (!runner->is_retired && slice_equal(SLICE_OF(runner->transform->id), id))
            return runner;
    return NULL;
}

static struct processor_status status_of(const struct processor *processor)
{
    const struct transform *transform = processor->runner->transform;
    const struct partition *partition = processor_partition(processor);
    if (partition == NULL)
        return (struct processor_status){0};
    /* Until its progress is loaded, the lag is the most that it can be. */
    const int64_t offset = processor->offset >= 0
                               ? processor->offset
                               : progress_start(processor->runner->transforms->cluster->image,
                                                transform, processor->index);
    const int64_t lag = readable_end(partition) - MAX(offset, partition_start_offset(partition));
    const bool has_started = processor->offset >= 0 && processor->has_run;
    return (struct processor_status){.state = processor->failure.size > 0 ? PROCESSOR_ERRORED
                                              : !has_started              ? PROCESSOR_UNKNOWN
                                              : transform->is_paused      ? PROCESSOR_INACTIVE
                                                                          : PROCESSOR_RUNNING,
                                     .lag = MAX(lag, 0),
                                     .reason = processor->failure};
}

void processors_serve_status(struct leader_service *service, struct partition *partition,
                             struct leader_request *request)
{
    const struct transforms *transforms = CONTAINER_OF(service, struct transforms, statuses);
    const struct runner *runner = find_runner(transforms, request->body);
    const size_t index = (size_t)partition->index;
    struct processor_status status = {.state = transforms_are_on(transforms) ? PROCESSOR_UNKNOWN
                                                                             : PROCESSOR_INACTIVE};
    if (runner != NULL && index < runner->processors.count &&
        runner->processors.items[index] != NULL)
        status = status_of(runner->processors.items[index]);
    request->answer.values[ANSWER_STATE] = status.state;
    request->answer.values[ANSWER_LAG] = status.lag;
    request->answer.values[ANSWER_END] = partition_serves(partition) ? readable_end(partition) : -1;
    leader_request_answer_with(request, status.reason);
}

struct processor_status *transforms_survey(struct fiber *fiber, struct cluster *cluster,
                                           const struct transform *transform,
                                           const struct topic *input, struct arena *arena)
{
    const size_t count = (size_t)input->partition_count;
    struct processor_status *statuses = ARENA_ARRAY(arena, struct processor_status, count);
    struct leader_call *calls = NEW_ARRAY(struct leader_call, count);
    struct writer *reasons = NEW_ARRAY(struct writer, count);
    for (size_t index = 0; index < count; index++) {
        calls[index] = (struct leader_call){SERVICE_TRANSFORM_STATUS, SLICE_OF(transform->id),
                                            .detail = &reasons[index]};
        statuses[index].node = cluster_leader_id(cluster, input->assignments[index]);
    }
    cluster_call_all(fiber, cluster, (const struct assignment *const *)input->assignments, calls,
                     count);
    for (size_t index = 0; index < count; index++) {
        const struct leader_answer *answer = &calls[index].answer;
        statuses[index].end = -1;
        if (answer->error == KAFKA_NONE &&
            (uint64_t)answer->values[ANSWER_STATE] < PROCESSOR_STATE_COUNT)
            statuses[index] = (struct processor_status){
                statuses[index].node, (enum processor_state)answer->values[ANSWER_STATE],
                answer->values[ANSWER_LAG], arena_copy(arena, writer_slice(&reasons[index])),
                answer->values[ANSWER_END]};
        writer_free(&reasons[index]);
    }
    memory_free(reasons);
    memory_free(calls);
    return statuses;
}

void transforms_add_readings(const struct transforms *transforms, struct uuid id,
                             struct transform_readings *sum)
{
    const struct runner *runner = find_runner(transforms, SLICE_OF(id));
    if (runner == NULL)
        return;
    sum->read_bytes += runner->readings.read_bytes;
    sum->written_bytes += runner->readings.written_bytes;
    sum->failures += runner->readings.failures;
    sum->guest_errors += runner->readings.guest_errors;
    sum->dropped_lines += runner->readings.dropped_lines;
    latencies_merge(&sum->batches, &runner->readings.batches);
    if (runner->instance != NULL)
        sum->memory_size +=
            runner->instance->compiled->engine->memory_size(runner->instance->running);
    VECTOR_FOR_EACH (processor, &runner->processors) {
        if (*processor == NULL)
            continue;
        const struct processor_status status = status_of(*processor);
        sum->lag += (uint64_t)status.lag;
        sum->states[status.state]++;
    }
}
