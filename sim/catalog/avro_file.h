/* Avro's container files as JSON, by the names of their fields, and helpers for such JSON. A union
 * is its value alone, and bytes are a string that need not be UTF-8. */
#pragma once

#include "sim/bucket/s3.h"
#include "src/base/json.h"

#define BUCKET_URI "s3://" S3_BUCKET "/"

/* {"schema": ..., "records": [...]}, or NULL where it is malformed. */
json_t *avro_file_decode(struct slice file);
/* Takes the same, where each union is of null and then one type. It compresses nothing. */
void avro_file_encode(const json_t *contents, struct writer *file);

/* 0, and "", where there is none. */
static inline int64_t number_in(const json_t *object, const char *name)
{
    return json_integer_value(json_object_get(object, name));
}

static inline const char *string_in(const json_t *object, const char *name)
{
    return json_string_value(json_object_get(object, name)) ?: "";
}

static inline bool string_is(const json_t *object, const char *name, const char *wanted)
{
    return strcmp(string_in(object, name), wanted) == 0;
}

/* The array's element whose `name` is that number, or NULL. */
json_t *element_with(const json_t *array, const char *name, int64_t number);
/* Null unless the URI is of the fake bucket. */
struct slice key_in_uri(const char *uri);

#define ELEMENTS_FOR_EACH(element, object, name)                                                   \
    for (size_t element##_place = 0, element##_goes_on = 1; element##_goes_on;                     \
         element##_goes_on = 0)                                                                    \
        for (json_t * (element) = NULL;                                                            \
             ((element) = json_array_get(json_object_get(object, name), element##_place)) != NULL; \
             element##_place++)
