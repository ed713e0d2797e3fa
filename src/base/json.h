/* jansson, on the current allocator. */
#pragma once

#include <jansson.h>

#include "src/base/error.h"
#include "src/base/writer.h"

/* Call before any other use of jansson in the process, and not from two threads at once. */
void json_prepare(void);

enum {
    /* jansson's own limit would overflow a fiber's stack. */
    JSON_DEPTH_MAX = 200,
    /* In a request. Parsed, a value takes up to a hundred times the memory of its text. */
    JSON_BODY_VALUES_MAX = 20000,
};

/* For text from outside, with jansson's flags. A byte order mark is passed over. NULL comes with a
 * message that has the line and the column. */
json_t *json_parse(struct slice text, size_t flags, struct error *error);
/* The same for long text. It calls `pause`, which may wait, after each KiB or so. */
json_t *json_parse_pausing(struct slice text, size_t flags, void (*pause)(void *context),
                           void *context, struct error *error);

/* The first place from `place` on that is outside any string, or the size. `place` is not within
 * one. This lets text be measured before it is parsed. */
size_t json_skip_strings(struct slice text, size_t place);
/* About how many it would have, without those in strings. */
size_t json_count_values(struct slice text);

/* A string of any bytes, mended to be UTF-8; null for a null slice. */
json_t *json_text(struct slice text);
/* A null slice unless it is a string. It borrows from the value. */
struct slice json_slice(const json_t *value);

static inline struct slice json_slice_at(const json_t *object, const char *name)
{
    return json_slice(json_object_get(object, name));
}

/* For AUTO. Accepts a pointer to NULL. */
static inline void json_drop(json_t **value)
{
    json_decref(*value);
}

/* Appends the value, and releases it. */
void json_write(struct writer *writer, json_t *value, size_t flags);
