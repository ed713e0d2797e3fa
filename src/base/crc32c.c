#include "src/base/crc32c.h"

#include <isa-l/crc.h>

uint32_t crc32c_extend(uint32_t checksum, struct slice bytes)
{
    uint32_t state = ~checksum;
    while (bytes.size > 0) {
        const size_t step = MIN(bytes.size, GIB);
        state = crc32_iscsi((unsigned char *)bytes.data, (int)step, state);
        bytes = slice_make(bytes.data + step, bytes.size - step);
    }
    return ~state;
}
