/* Makes distinct, incompressible batches at a cost that does not grow with their size.
 *
 * A batch is a fresh head (the header, and the first record up to a serial number at the start of
 * its value) and a tail shared with a pool of random ones. Its CRC is combined from the two. */
#pragma once

#include "src/base/buffer.h"
#include "src/base/error.h"

struct payload {
    size_t batch_size;
    size_t head_size;
    size_t pool_count;
    struct buffer *pool; /* whole batches */
    uint32_t *tail_checksums;
    /* What each bit of a head's CRC adds to the CRC of the whole. */
    uint32_t bit_effects[32];
};

struct stamp {
    uint64_t serial;
    int64_t timestamp_ms;
    int64_t producer_id;
    int16_t producer_epoch;
    int32_t base_sequence;
    uint16_t attributes;
};

/* Batches may come out a byte or two under `batch_size`, where a length's encoding grows. */
MUST_USE enum status payload_init(struct payload *payload, size_t batch_size, size_t record_count,
                                  uint64_t seed, struct error *error);
void payload_free(struct payload *payload);
/* Appends a batch and returns its CRC. */
uint32_t payload_append(const struct payload *payload, const struct stamp *stamp,
                        struct chain *output);
/* False unless `batch` has the size and the tail of one of ours, and a CRC that fits its bytes. */
bool payload_recognize(const struct payload *payload, struct slice batch, uint64_t *serial);
