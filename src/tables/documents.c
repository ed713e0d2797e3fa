#include "src/tables/documents.h"

#include "src/base/check.h"

static void pause_parsing(void *fiber)
{
    pace(fiber);
}

json_t *document_read(struct fiber *fiber, struct slice text, struct error *error)
{
    return json_parse_pausing(text, JSON_ALLOW_NUL, pause_parsing, fiber, error);
}

struct output {
    struct fiber *fiber;
    struct writer *text;
};

static int append(const char *bytes, size_t size, void *argument)
{
    const struct output *output = argument;
    write_bytes(output->text, slice_make(bytes, size));
    if (size == 1 && bytes[0] == '}')
        pace(output->fiber);
    return 0;
}

void document_write(struct fiber *fiber, const json_t *value, struct writer *text)
{
    CHECK(json_dump_callback(value, append, &(struct output){fiber, text}, JSON_COMPACT) == 0);
}

int64_t integer_at(const json_t *object, const char *name, int64_t absent)
{
    const json_t *value = json_object_get(object, name);
    return json_is_integer(value) ? json_integer_value(value) : absent;
}

json_t *find_member(const json_t *array, const char *name, int64_t number)
{
    for (size_t place = 0; place < json_array_size(array); place++)
        if (integer_at(json_array_get(array, place), name, ~number) == number)
            return json_array_get(array, place);
    return NULL;
}

int64_t greatest_of(const json_t *array, const char *name)
{
    int64_t greatest = -1;
    for (size_t place = 0; place < json_array_size(array); place++)
        greatest = MAX(greatest, integer_at(json_array_get(array, place), name, -1));
    return greatest;
}
