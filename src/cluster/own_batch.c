#include "src/cluster/own_batch.h"

#include "src/record/validate.h"

static enum kafka_error append(const struct leader_request *request, struct partition *partition,
                               bool needs_keys, struct appended_batch *appended)
{
    const struct batch_rules rules = {OWN_BATCH_MAX_SIZE, .max_before_ms = INT64_MAX,
                                      .max_after_ms = INT64_MAX, .key_required = needs_keys};
    struct batch_validation valid;
    if (request->body.size < BATCH_HEADER_SIZE)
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

void leader_request_append(struct leader_request *request, struct partition *partition,
                           bool needs_keys)
{
    struct appended_batch appended = {0};
    request->answer.error = append(request, partition, needs_keys, &appended);
    request->answer.values[0] = appended.base_offset;
    if (request->answer.error == KAFKA_NONE)
        leader_request_answer_after(request, partition, appended.index);
    else
        leader_request_answer(request);
}
