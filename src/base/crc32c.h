/* CRC-32C (Castagnoli), as in Kafka's record batches. */
#pragma once

#include "src/base/slice.h"

/* Start with 0. Extending the checksum of A with B gives the checksum of A followed by B. */
uint32_t crc32c_extend(uint32_t checksum, struct slice bytes);

static inline uint32_t crc32c(struct slice bytes)
{
    return crc32c_extend(0, bytes);
}
