/* How `weir topic consume` shows a record. */
#pragma once

#include "src/cli/remote/invocation.h"
#include "src/record/records.h"

struct shown_record {
    struct slice topic;
    int32_t partition;
    struct record record;
};

/* Appends the record by --format: as a line of JSON, or through a template. */
void render_record(const struct invocation *invocation, struct shown_record shown,
                   struct writer *text);
