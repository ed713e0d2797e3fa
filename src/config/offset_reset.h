/* The values of share.auto.offset.reset. */
#pragma once

#include "src/base/slice.h"

struct offset_reset {
    enum {
        RESET_TO_LATEST,
        RESET_TO_EARLIEST,
        RESET_BY_DURATION,
    } kind;
    int64_t duration_ms;
};

/* Writes `reset` only on success. */
bool offset_reset_parse(struct slice text, struct offset_reset *reset);
bool offset_reset_is_valid(struct slice text);
