#include "src/base/utf8.h"

size_t utf8_character_size(struct slice text)
{
    static const uint32_t lowest[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    if (text.size == 0 || text.data[0] < 0x80)
        return text.size > 0;
    const size_t size = (size_t)__builtin_clz(~((uint32_t)text.data[0] << 24));
    if (size < 2 || size > 4 || size > text.size)
        return 0;
    uint32_t code = text.data[0] & (0x7FU >> size);
    for (size_t place = 1; place < size; place++) {
        if ((text.data[place] & 0xC0) != 0x80)
            return 0;
        code = code << 6 | (text.data[place] & 0x3F);
    }
    return code >= lowest[size] && code <= 0x10FFFF && (code < 0xD800 || code > 0xDFFF) ? size : 0;
}

void utf8_write_mended(struct writer *writer, struct slice text)
{
    while (text.size > 0) {
        const size_t size = utf8_character_size(text);
        write_bytes(writer, size > 0 ? slice_make(text.data, size) : SLICE_LITERAL("\xEF\xBF\xBD"));
        text = slice_make(text.data + MAX(size, 1), text.size - MAX(size, 1));
    }
}
