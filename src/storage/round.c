#include "src/storage/round.h"

#include "src/base/crc32c.h"

enum {
    ROUND_VERSION = 1,
    CHECKSUM_POSITION = 24,
};

static const char magic[4] = {'W', 'R', 'N', 'D'};

static uint32_t checksum(const uint8_t *header, struct round_place place, struct slice contents)
{
    const uint32_t bound = crc32c(SLICE_OF(place));
    return crc32c_extend(crc32c_extend(bound, slice_make(header, CHECKSUM_POSITION)), contents);
}

static void encode_header(uint8_t *bytes, enum round_copy copy, struct round_place place,
                          struct round_header header, struct slice contents)
{
    memcpy(bytes, magic, sizeof magic);
    bytes[4] = ROUND_VERSION;
    bytes[5] = (uint8_t)copy;
    store_le16(bytes + 6, header.flags);
    store_le32(bytes + 8, header.contents_size);
    store_le32(bytes + 12, header.data_size);
    store_le64(bytes + 16, header.sequence);
    store_le32(bytes + CHECKSUM_POSITION, checksum(bytes, place, contents));
}

void round_encode(uint8_t *front, uint8_t *back, struct round_place place,
                  struct round_header header, const uint8_t *contents)
{
    const size_t size = header.contents_size;
    const size_t front_size = round_front_size(size);
    encode_header(front, ROUND_FRONT, place, header, slice_make(contents, size));
    memcpy(front + ROUND_HEADER_SIZE, contents, size);
    memset(front + ROUND_HEADER_SIZE + size, 0, front_size - ROUND_HEADER_SIZE - size);

    const size_t trailer = round_size(size, header.data_size) - front_size - ROUND_HEADER_SIZE;
    memset(back + header.data_size, 0, trailer - size - header.data_size);
    memcpy(back + trailer - size, contents, size);
    encode_header(back + trailer, ROUND_BACK, place, header, slice_make(contents, size));
}

bool round_peek(const uint8_t bytes[static ROUND_HEADER_SIZE], enum round_copy copy,
                struct round_header *header)
{
    *header = (struct round_header){
        .flags = load_le16(bytes + 6),
        .contents_size = load_le32(bytes + 8),
        .data_size = load_le32(bytes + 12),
        .sequence = load_le64(bytes + 16),
    };
    return memcmp(bytes, magic, sizeof magic) == 0 && bytes[4] == ROUND_VERSION &&
           bytes[5] == copy &&
           round_size(header->contents_size, header->data_size) <= ROUND_MAX_SIZE;
}

struct slice round_contents(struct slice round, enum round_copy copy, struct round_place place)
{
    const uint8_t *bytes = round.data + (copy == ROUND_FRONT ? 0 : round.size - ROUND_HEADER_SIZE);
    struct round_header header;
    if (!round_peek(bytes, copy, &header) ||
        round_size(header.contents_size, header.data_size) != round.size)
        return SLICE_NULL;
    const struct slice contents = {
        copy == ROUND_FRONT ? bytes + ROUND_HEADER_SIZE : bytes - header.contents_size,
        header.contents_size,
    };
    const bool intact = checksum(bytes, place, contents) == load_le32(bytes + CHECKSUM_POSITION);
    return intact ? contents : SLICE_NULL;
}
