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

bool utf8_is_valid(struct slice text)
{
    while (text.size > 0) {
        const size_t size = utf8_character_size(text);
        if (size == 0)
            return false;
        text = slice_make(text.data + size, text.size - size);
    }
    return true;
}

bool utf8_is_printable(struct slice text)
{
    for (size_t place = 0; place < text.size; place++)
        if (text.data[place] < ' ' || text.data[place] == 0x7F)
            return false;
    return utf8_is_valid(text);
}

size_t utf8_count_characters(struct slice text)
{
    size_t count = 0;
    for (size_t place = 0; place < text.size; place++)
        count += (text.data[place] & 0xC0) != 0x80;
    return count;
}

void utf8_write_character(struct writer *writer, uint32_t code)
{
    static const uint8_t leads[] = {0, 0xC0, 0xE0, 0xF0};
    unsigned more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    write_u8(writer, (uint8_t)(leads[more] | code >> 6 * more));
    while (more-- > 0)
        write_u8(writer, 0x80 | (code >> 6 * more & 0x3F));
}

void utf8_write_mended(struct writer *writer, struct slice text)
{
    while (text.size > 0) {
        const size_t size = utf8_character_size(text);
        write_bytes(writer, size > 0 ? slice_make(text.data, size) : SLICE_LITERAL("\xEF\xBF\xBD"));
        text = slice_make(text.data + MAX(size, 1), text.size - MAX(size, 1));
    }
}
