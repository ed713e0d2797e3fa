#include "src/protocol/errors.h"

struct description {
    const char *name;
    bool retriable;
};

static struct description describe(int code)
{
#define DESCRIPTION(name, number, retriable) [(number) + 1] = {#name, retriable},
    static const struct description descriptions[] = {KAFKA_ERRORS(DESCRIPTION)};
    const unsigned index = (unsigned)code + 1;
    if (index >= sizeof descriptions / sizeof descriptions[0] || !descriptions[index].name)
        return (struct description){"UNRECOGNIZED_ERROR_CODE", false};
    return descriptions[index];
}

const char *kafka_error_name(int code)
{
    return describe(code).name;
}

bool kafka_error_is_retriable(int code)
{
    return describe(code).retriable;
}
