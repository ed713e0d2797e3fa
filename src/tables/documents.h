/* JSON that may be long, and that others wrote. A `fiber` may be NULL. */
#pragma once

#include "src/base/json.h"
#include "src/reactor/fiber.h"

static inline void pace(struct fiber *fiber)
{
    if (fiber != NULL)
        fiber_yield_if_due(fiber);
}

json_t *document_read(struct fiber *fiber, struct slice text, struct error *error);
/* Appends it, without spaces. */
void document_write(struct fiber *fiber, const json_t *value, struct writer *text);

/* Each takes any value as `object`, and NULL too. */
int64_t integer_at(const json_t *object, const char *name, int64_t absent);
/* The first member of the array whose `name` is that number, or NULL. */
json_t *find_member(const json_t *array, const char *name, int64_t number);
/* The greatest `name` among the members, or -1. */
int64_t greatest_of(const json_t *array, const char *name);

#define JSON_FOR_EACH(member, array)                                                               \
    for (json_t *member##_array = (array), *member##_pass = member##_array, *(member) = NULL;      \
         member##_pass != NULL; member##_pass = NULL)                                              \
        for (size_t member##_number = 0;                                                           \
             ((member) = json_array_get(member##_array, member##_number)) != NULL;                 \
             member##_number++)
