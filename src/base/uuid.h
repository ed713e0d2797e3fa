/* A 128-bit identifier. All zeros means none. */
#pragma once

#include "src/base/random.h"
#include "src/base/reader.h"

struct uuid {
    uint8_t bytes[16];
};

struct uuid_text {
    char text[37];
};

static inline bool uuid_equal(struct uuid a, struct uuid b)
{
    return memcmp(a.bytes, b.bytes, sizeof a.bytes) == 0;
}

static inline int uuid_compare(struct uuid a, struct uuid b)
{
    return memcmp(a.bytes, b.bytes, sizeof a.bytes);
}

static inline bool uuid_is_zero(struct uuid uuid)
{
    return uuid_equal(uuid, (struct uuid){0});
}

static inline struct uuid read_uuid(struct reader *reader)
{
    struct uuid uuid;
    memcpy(uuid.bytes, read_fixed(reader, sizeof uuid.bytes), sizeof uuid.bytes);
    return uuid;
}

/* Version 4. Its base64 form never starts with a dash, which command lines take for a flag. */
struct uuid uuid_generate(struct random *random);
struct uuid_text uuid_format(struct uuid uuid);
MUST_USE bool uuid_parse(struct slice text, struct uuid *uuid);
