/* For formats that take only UTF-8. */
#pragma once

#include "src/base/writer.h"

/* The size of the character that `text` begins with, or 0 when that is not well formed. */
size_t utf8_character_size(struct slice text);
bool utf8_is_valid(struct slice text);
/* Valid, and without ASCII's control characters. */
bool utf8_is_printable(struct slice text);
/* Of text that is not valid, it counts the bytes that could not continue a character. */
size_t utf8_count_characters(struct slice text);

/* `code` is at most 0x10FFFF. */
void utf8_write_character(struct writer *writer, uint32_t code);
/* Appends `text`, with U+FFFD for each byte that is no part of a character. */
void utf8_write_mended(struct writer *writer, struct slice text);
