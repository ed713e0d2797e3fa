#include "src/storage/entry.h"

#include "src/base/crc32c.h"

enum {
    CHECKSUM_POSITION = 46
};

static uint32_t header_checksum(const uint8_t *header, struct entry_place place)
{
    uint8_t covered[sizeof place + CHECKSUM_POSITION];
    store_le64(covered, place.segment_id);
    store_le64(covered + 8, place.position);
    memcpy(covered + sizeof place, header, CHECKSUM_POSITION);
    return crc32c(SLICE_OF(covered));
}

void entry_encode(uint8_t header[static ENTRY_HEADER_SIZE], struct entry_place place,
                  const struct log_entry *entry, uint32_t payload_checksum)
{
    header[0] = ENTRY_MARKER;
    header[1] = entry->kind;
    store_le32(header + 2, entry->size);
    store_le32(header + 6, payload_checksum);
    store_le32(header + 10, entry->offset_count);
    store_le64(header + 14, entry->index);
    store_le64(header + 22, entry->term);
    store_le64(header + 30, (uint64_t)entry->base_offset);
    store_le64(header + 38, entry->kind == LOG_ENTRY_REMOVED ? entry->removed_count
                                                             : (uint64_t)entry->max_timestamp);
    store_le32(header + CHECKSUM_POSITION, header_checksum(header, place));
}

bool entry_is_intact(const uint8_t header[static ENTRY_HEADER_SIZE], struct entry_place place)
{
    return header[0] == ENTRY_MARKER &&
           load_le32(header + CHECKSUM_POSITION) == header_checksum(header, place);
}

void entry_decode(const uint8_t header[static ENTRY_HEADER_SIZE], struct log_entry *entry,
                  uint32_t *payload_checksum)
{
    *payload_checksum = load_le32(header + 6);
    *entry = (struct log_entry){
        .kind = header[1],
        .size = load_le32(header + 2),
        .offset_count = load_le32(header + 10),
        .index = load_le64(header + 14),
        .term = load_le64(header + 22),
        .base_offset = (int64_t)load_le64(header + 30),
        .max_timestamp = (int64_t)load_le64(header + 38),
    };
    if (entry->kind == LOG_ENTRY_REMOVED) {
        entry->removed_count = (uint64_t)entry->max_timestamp;
        entry->max_timestamp = NO_TIMESTAMP;
    }
}
