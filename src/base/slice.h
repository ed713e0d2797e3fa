/* Borrowed bytes. A slice whose `data` is NULL is null, which differs from empty. */
#pragma once

#include <string.h>

#include "src/base/macros.h"

struct slice {
    const uint8_t *data;
    size_t size;
};

#define SLICE_NULL ((struct slice){0})
#define SLICE_LITERAL(text) ((struct slice){(const uint8_t *)"" text, sizeof(text) - 1})
/* The bytes of a variable, as a map key. */
#define SLICE_OF(variable) ((struct slice){(const uint8_t *)&(variable), sizeof(variable)})
/* The two arguments of a "%.*s". */
#define SLICE_PRINT(slice) (int)(slice).size, (slice).data != NULL ? (const char *)(slice).data : ""

static inline struct slice slice_make(const void *data, size_t size)
{
    return (struct slice){data, size};
}

static inline struct slice slice_from_string(const char *text)
{
    return slice_make(text, text != NULL ? strlen(text) : 0);
}

static inline bool slice_is_null(struct slice slice)
{
    return slice.data == NULL;
}

/* Compares bytes alone, so null equals empty. */
static inline bool slice_equal(struct slice a, struct slice b)
{
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

static inline bool slice_equal_string(struct slice slice, const char *text)
{
    return slice_equal(slice, slice_from_string(text));
}

static inline bool slice_has_prefix(struct slice slice, struct slice prefix)
{
    return slice.size >= prefix.size && slice_equal(slice_make(slice.data, prefix.size), prefix);
}

static inline int slice_compare(struct slice a, struct slice b)
{
    const size_t common = MIN(a.size, b.size);
    const int order = common == 0 ? 0 : memcmp(a.data, b.data, common);
    return order != 0 ? order : (a.size > b.size) - (a.size < b.size);
}

/* A copy on the current allocator, followed by a zero byte. Null stays null. */
struct slice slice_clone(struct slice slice);
/* Frees what slice_clone returned, and leaves null. */
void slice_free(struct slice *slice);
