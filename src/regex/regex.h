/* Regular expressions in RE2's syntax, as Kafka takes them from clients. They are matched without
 * backtracking, in bounded time and memory, on the current allocator. */
#pragma once

#include "src/base/error.h"
#include "src/base/slice.h"

enum {
    REGEX_PATTERN_SIZE_MAX = 8192,
    /* A step is one item of the pattern tried at one place of the text. */
    REGEX_MATCH_STEPS_MAX = 20000,
};

struct regex;

/* STATUS_INVALID for a pattern that is malformed or too large. It keeps no pointer to it. */
MUST_USE enum status regex_compile(struct slice pattern, struct regex **regex, struct error *error);
/* Accepts a pointer to NULL, and leaves one. */
void regex_free(struct regex **regex);

/* Whether all of the text matches. False too for text that is not UTF-8, and where the answer would
 * take more than REGEX_MATCH_STEPS_MAX steps. */
bool regex_matches(struct regex *regex, struct slice text);
/* The steps taken since it was compiled, by which a caller can tell when to pause. */
size_t regex_steps(const struct regex *regex);
