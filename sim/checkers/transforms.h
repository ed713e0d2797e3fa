/* What transforms must make of their input. It compares the committed records of the input with
 * those of the outputs, both as clients read them. */
#pragma once

#include "sim/checkers/model.h"

enum {
    SCRIPT_PARTITIONS_MAX = 3, /* of the input, and of each output */
    SCRIPT_OUTPUT_COUNT = 2,
};

enum guarantee {
    AT_LEAST_ONCE,
    EXACTLY_ONCE,
    GUARANTEE_COUNT,
};

/* The front of an input record's value. */
struct script_input {
    int64_t serial;
    int32_t partition;
    int32_t is_owed; /* it was sent after both deploys had been answered */
};

/* The front of an output record's value. */
struct script_output {
    int64_t offset; /* of its input, as is the next */
    int32_t partition;
    int32_t part;
};

/* How many records the script makes of one. Now and then that is more than a round holds. */
static inline int32_t script_part_count(int64_t serial)
{
    return serial % 61 == 60 ? 60 : (int32_t)(serial % 4);
}

static inline size_t script_output_of(int64_t serial, int32_t part)
{
    return (size_t)(serial / 4 + part) % SCRIPT_OUTPUT_COUNT;
}

/* The records that one input partition leads to in one output. */
struct transformed_stream {
    VECTOR(struct script_output) expected;
    size_t unowed_count; /* at its front, which a transform may have started after */
    VECTOR(struct script_output) found[GUARANTEE_COUNT];
};

/* It lies in the memory of the client that reads. */
struct transformed {
    struct model *model;
    struct transformed_stream streams[SCRIPT_PARTITIONS_MAX][SCRIPT_OUTPUT_COUNT];
    bool owes[SCRIPT_PARTITIONS_MAX];
};

void transformed_free(struct transformed *transformed);
/* Each partition's records come in order. */
void transformed_note_input(struct transformed *transformed, int64_t offset,
                            struct script_input input);
/* It was found in partition `index` of the `count` that the output has. */
void transformed_note_output(struct transformed *transformed, enum guarantee guarantee,
                             size_t output, int32_t index, int32_t count,
                             struct script_output found);
/* The input has been read further than when the outputs were. False while something is yet to come.
 */
bool check_transformed(const struct transformed *transformed);
