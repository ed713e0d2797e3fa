#include "src/base/uuid.h"

#include "src/base/endian.h"

static const char digits[] = "0123456789abcdef";

static bool dash_precedes(size_t byte)
{
    return byte == 4 || byte == 6 || byte == 8 || byte == 10;
}

struct uuid uuid_generate(struct random *random)
{
    struct uuid uuid;
    do {
        store_le64(uuid.bytes, random_next(random));
        store_le64(uuid.bytes + 8, random_next(random));
    } while (uuid.bytes[0] >> 2 == 62);
    uuid.bytes[6] = (uuid.bytes[6] & 0x0f) | 0x40;
    uuid.bytes[8] = (uuid.bytes[8] & 0x3f) | 0x80;
    return uuid;
}

struct uuid_text uuid_format(struct uuid uuid)
{
    struct uuid_text result = {0};
    char *next = result.text;
    for (size_t byte = 0; byte < sizeof uuid.bytes; byte++) {
        if (dash_precedes(byte))
            *next++ = '-';
        *next++ = digits[uuid.bytes[byte] >> 4];
        *next++ = digits[uuid.bytes[byte] & 0x0f];
    }
    return result;
}

bool uuid_parse(struct slice text, struct uuid *uuid)
{
    if (text.size != sizeof(struct uuid_text) - 1)
        return false;
    const uint8_t *next = text.data;
    for (size_t byte = 0; byte < sizeof uuid->bytes; byte++) {
        if (dash_precedes(byte) && *next++ != '-')
            return false;
        const char *high = memchr(digits, *next++, 16);
        const char *low = memchr(digits, *next++, 16);
        if (high == NULL || low == NULL)
            return false;
        uuid->bytes[byte] = (uint8_t)((high - digits) << 4 | (low - digits));
    }
    return true;
}
