/* The control batch that ends a transaction. Its one record has Kafka's key and value, and the
 * header "txn": the serial and the first offset, 8 bytes each and big-endian. */
#pragma once

#include "src/base/writer.h"
#include "src/record/batch.h"

enum {
    MARKER_MAX_SIZE = 128,
    NO_SERIAL = -1,
};

struct marker {
    int64_t producer_id;
    int16_t producer_epoch;
    bool commits;
    int32_t coordinator_epoch;
    /* Rises with each transaction of a producer, so that a marker which comes twice cannot end the
     * next one. An operator's marker has NO_SERIAL. */
    int64_t serial;
    /* Of the transaction in this partition, or -1. A replica that was sent a compacted log may
     * never have seen the records, and must know of the abort all the same. */
    int64_t first_offset;
};

/* Appends the whole batch. */
void marker_encode(const struct marker *marker, int64_t timestamp, struct writer *batch);
/* False for any batch that is not a whole marker. */
MUST_USE bool marker_decode(struct slice batch, struct marker *marker);
