/* Batches that brokers make for their internal topics, and send to a leader in a call. */
#pragma once

#include "src/cluster/calls.h"

enum {
    OWN_BATCH_MAX_SIZE = 1 << 20
};

/* Appends the request's body, a plain batch without a producer, and answers once that is committed.
 * The answer's first value is its offset. */
void leader_request_append(struct leader_request *request, struct partition *partition,
                           bool needs_keys);
