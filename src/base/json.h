/* jansson, on the current allocator. */
#pragma once

#include <jansson.h>

#include "src/base/writer.h"

/* Call before any other use of jansson in the process, and not from two threads at once. */
void json_prepare(void);

/* A string of any bytes, mended to be UTF-8; null for a null slice. */
json_t *json_text(struct slice text);
/* A null slice unless it is a string. It borrows from the value. */
struct slice json_slice(const json_t *value);
/* Appends the value, and releases it. */
void json_write(struct writer *writer, json_t *value, size_t flags);
