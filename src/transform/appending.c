/* Writes to the two internal topics of transforms, which Produce refuses.
 *
 * The body of a SERVICE_TRANSFORM_APPEND call is a batch, and the answer's first value its offset.
 */
#include "src/cluster/own_batch.h"
#include "src/transform/internal.h"

void appending_serve(struct leader_service *service, struct partition *partition,
                     struct leader_request *request)
{
    (void)service;
    if (slice_equal(partition->topic, SLICE_LITERAL(MODULES_TOPIC)) ||
        slice_equal(partition->topic, SLICE_LITERAL(TRANSFORM_LOGS_TOPIC))) {
        leader_request_append(request, partition, true);
        return;
    }
    request->answer.error = KAFKA_INVALID_REQUEST;
    leader_request_answer(request);
}

enum kafka_error append_own(struct fiber *fiber, struct cluster *cluster, struct slice topic,
                            struct slice batch, int64_t *offset)
{
    const struct topic *found = image_find_topic(cluster->image, topic);
    const int32_t node = found != NULL ? cluster_leader_id(cluster, found->assignments[0]) : -1;
    if (node < 0)
        return KAFKA_LEADER_NOT_AVAILABLE;
    struct leader_call call = {SERVICE_TRANSFORM_APPEND, batch};
    cluster_call_and_wait(fiber, cluster, found->assignments[0], node, &call);
    *offset = call.answer.values[0];
    return call.answer.error;
}
