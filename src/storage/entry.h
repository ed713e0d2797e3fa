/* An entry in a segment: this header, then the payload. Integers are little-endian.
 *
 *    0  marker and format version (1)    14  index (8)
 *    1  kind (1)                         22  term (8)
 *    2  payload size (4)                 30  base offset (8)
 *    6  payload CRC-32C (4)              38  max timestamp (8)
 *   10  offset count (4)                 46  header CRC-32C (4)
 *
 * A removed run has its count in place of the timestamp.
 *
 * The header's checksum also covers the segment's id and the entry's position, so bytes that are
 * stale or in the wrong place fail it. Where an entry would start inside a block, zeros up to the
 * block's end are padding. */
#pragma once

#include "src/storage/log.h"

enum {
    ENTRY_HEADER_SIZE = 50,
    ENTRY_MARKER = 0xe1,
};

struct entry_place {
    uint64_t segment_id;
    uint64_t position;
};

void entry_encode(uint8_t header[static ENTRY_HEADER_SIZE], struct entry_place place,
                  const struct log_entry *entry, uint32_t payload_checksum);
bool entry_is_intact(const uint8_t header[static ENTRY_HEADER_SIZE], struct entry_place place);
void entry_decode(const uint8_t header[static ENTRY_HEADER_SIZE], struct log_entry *entry,
                  uint32_t *payload_checksum);
