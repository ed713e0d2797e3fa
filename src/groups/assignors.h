/* The ways to share partitions out. Members are numbers here, and those with one subscription form
 * a cohort, so that the work does not grow with members times topics. */
#pragma once

#include "src/base/arena.h"

enum assignor {
    /* Evens the members' counts out, and moves as few partitions as it can. */
    ASSIGNOR_UNIFORM,
    /* Gives each member a range of each topic, so topics of one size are split alike. */
    ASSIGNOR_RANGE,
    ASSIGNOR_COUNT,
};

enum {
    NO_OWNER = -1
};

struct assignor_topic {
    /* For each partition, its last owner or NO_OWNER. It gets the new one. */
    struct {
        int32_t *items;
        size_t count;
    } owners;
    /* Those that subscribe to it: one at least, and each once. */
    struct {
        uint32_t *items;
        size_t count;
    } cohorts;
};

struct assignor_input {
    struct {
        struct assignor_topic *items;
        size_t count;
    } topics;
    const uint32_t *cohort_of; /* each member's; no cohort is empty */
    size_t member_count;
    size_t cohort_count;
};

const char *assignor_name(enum assignor assignor);
/* ASSIGNOR_COUNT for an unknown name. */
enum assignor assignor_find(struct slice name);
void assignor_run(enum assignor assignor, const struct assignor_input *input,
                  struct arena *scratch);
