/* A transform's project: a directory with a transform.yaml, as rpk has it. */
#pragma once

#include "src/cli/remote/invocation.h"

#define PROJECT_FILE "transform.yaml"

/* What is not given is null or empty. */
struct project {
    struct slice name;
    struct slice language;
    struct slice input;
    VECTOR(struct slice) outputs;
    VECTOR(struct pair) variables;
    struct slice compression;
    bool is_exactly_once;
};

/* That of the working directory, or an empty one. It gives up on a file that is of no use. */
struct project project_read(struct invocation *invocation);
