/* For formats that take only UTF-8. */
#pragma once

#include "src/base/writer.h"

/* The size of the character that `text` begins with, or 0 when that is not well formed. */
size_t utf8_character_size(struct slice text);
/* Appends `text`, with U+FFFD for each byte that is no part of a character. */
void utf8_write_mended(struct writer *writer, struct slice text);
