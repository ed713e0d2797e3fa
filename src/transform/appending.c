/* Writes to the two internal topics of transforms, which Produce refuses.
 *
 * The body of a SERVICE_TRANSFORM_APPEND call is a batch, and the answer's first value its offset.
 */
#include "src/record/validate.h"
#include "src/transform/internal.h"

enum {
    BATCH_MAX_SIZE = 1 << 20
};

static enum kafka_error append(const struct leader_request *request, struct partition *partition,
                               struct appended_batch *appended)
{
    const struct batch_rules rules = {BATCH_MAX_SIZE, .max_before_ms = INT64_MAX,
                                      .max_after_ms = INT64_MAX, .key_required = true};
    struct batch_validation valid;
    if ((!slice_equal(partition->topic, SLICE_LITERAL(MODULES_TOPIC)) &&
         !slice_equal(partition->topic, SLICE_LITERAL(TRANSFORM_LOGS_TOPIC))) ||
        request->body.size < BATCH_HEADER_SIZE)
        return KAFKA_INVALID_REQUEST;
    const struct batch_header header = batch_header_load(request->body.data);
    if (header.attributes != 0 || header.producer_id >= 0 ||
        batch_validate(request->body, &rules, &valid, NULL) != BATCH_VALID)
        return KAFKA_INVALID_RECORD;
    const enum store_admission admission = store_admission(request->cluster->store);
    if (admission == STORE_FULL || admission == STORE_CONGESTED ||
        replica_lacks_room(&partition->replica))
        return KAFKA_KAFKA_STORAGE_ERROR;
    return partition_append(partition, valid.header_bytes, batch_body(request->body), NO_SERIAL,
                            appended);
}

void appending_serve(struct leader_service *service, struct partition *partition,
                     struct leader_request *request)
{
    (void)service;
    struct appended_batch appended = {0};
    request->answer.error = append(request, partition, &appended);
    request->answer.values[0] = appended.base_offset;
    if (request->answer.error == KAFKA_NONE)
        leader_request_answer_after(request, partition, appended.index);
    else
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
