/* What commands read from files and from their standard input. */
#pragma once

#include "src/cli/remote/invocation.h"

/* The whole file, or the input for "-". `what` names it in a refusal. */
void input_append_file(const char *path, size_t most, const char *what, struct writer *bytes);
/* The same as a JSON string. */
json_t *input_file(const struct invocation *invocation, const char *path, size_t most,
                   const char *what);
/* Whether --NAME or --NAME-stdin is given. */
bool input_has_password(struct invocation *invocation, const char *name);
/* A JSON string from one of those two. The second takes the input's next line. */
json_t *input_password(struct invocation *invocation, const char *name);

#define PASSWORD_FLAGS(name)                                                                       \
    {name, 0, "PASSWORD", "which others on this machine can see"},                                 \
        {name "-stdin", 0, NULL, "takes a line of the input"}
