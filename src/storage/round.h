/* A round: one write and flush of the journal. It takes two runs of whole blocks:
 *
 *   header, contents, zeros | data, zeros, contents, header
 *
 * The contents are a row of changes (change.h), and the data is their journalled bytes in the same
 * order. Header and contents stand twice, so one bad block still tells which logs it hit. A header
 * is, little-endian:
 *
 *    0  "WRND"                 6  flags (2)            16  sequence (8)
 *    4  format version (1)     8  contents size (4)    24  CRC-32C (4)
 *    5  copy, 0 or 1 (1)      12  data size (4)
 *
 * The checksum also covers the contents, the store's secret salt, the file's generation and the
 * round's position. So neither an old round in a recycled file nor a client's bytes pass for one.
 * A round is written only after the one before it is durable, and so it seals that one. */
#pragma once

#include "src/base/slice.h"
#include "src/io/io.h"

enum {
    ROUND_HEADER_SIZE = 28,
    ROUND_MAX_SIZE = 2 * 1024 * 1024,
};

enum round_flag {
    ROUND_LAST_IN_FILE = 1 << 0, /* the next generation exists */
    ROUND_CLEAN_STOP = 1 << 1,
};

struct round_place {
    uint64_t salt;
    uint64_t generation;
    uint64_t position;
};

struct round_header {
    uint64_t sequence;
    uint16_t flags;
    uint32_t contents_size;
    uint32_t data_size;
};

enum round_copy {
    ROUND_FRONT,
    ROUND_BACK,
};

static inline uint64_t round_front_size(uint64_t contents_size)
{
    return align_up(ROUND_HEADER_SIZE + contents_size, IO_BLOCK_SIZE);
}

static inline uint64_t round_size(uint64_t contents_size, uint64_t data_size)
{
    return round_front_size(contents_size) +
           align_up(data_size + contents_size + ROUND_HEADER_SIZE, IO_BLOCK_SIZE);
}

/* `back` already starts with the data. */
void round_encode(uint8_t *front, uint8_t *back, struct round_place place,
                  struct round_header header, const uint8_t *contents);
/* False when `bytes` cannot be that copy of a header. True proves nothing yet. */
bool round_peek(const uint8_t bytes[static ROUND_HEADER_SIZE], enum round_copy copy,
                struct round_header *header);
/* The contents by that copy, or null when it is damaged. `round` holds the whole round. */
struct slice round_contents(struct slice round, enum round_copy copy, struct round_place place);
