/* The host's side of the transform ABI, for one instance. It knows no runtime: a call brings its
 * arguments and the guest's memory, and every pointer is checked against that.
 *
 * No call waits. One that cannot finish says what it needs, and is made again with the same
 * arguments once its owner has seen to that. */
#pragma once

#include "src/base/random.h"
#include "src/base/vector.h"
#include "src/record/records.h"

enum {
    GUEST_ARGUMENTS_MAX = 10,
    GUEST_OUTPUTS_MAX = 8,
    GUEST_HEADERS_MAX = 1 << 16,
    /* What a guest may write for one record that it reads. */
    GUEST_STEP_OUTPUT_MAX = 32 << 20,
    /* About what a batch adds to a payload. */
    RECORD_OVERHEAD = 12,
};

/* It borrows all that it points to. */
struct guest_settings {
    struct slice name;
    struct slice environment; /* NAME=VALUE strings, each with its zero byte */
    const struct slice *outputs;
    size_t output_count;
    /* The owner may change these two between runs. */
    size_t record_max_size;
    size_t line_max_size;
    void (*log)(void *context, bool is_warning, struct slice line);
    void *context;
    struct random random;
    int64_t wall_time_ms; /* until it has read a record */
};

enum guest_need {
    NEEDS_TURN,  /* only to be run again */
    NEEDS_BATCH, /* it has finished the last one */
    NEEDS_ROOM,  /* in its output */
    NEEDS_SCHEMA,
};

struct guest_record {
    int64_t offset;
    int64_t timestamp;
    size_t size;
};

/* Records on their way in. A payload is the tail of a Kafka record, from the key's length on. */
struct guest_batch {
    struct batch_header header;
    VECTOR(struct guest_record) records;
    struct writer payloads;
    size_t largest_size;
};

/* Records on their way out: for each output, payloads as sized strings. */
struct guest_output {
    struct writer payloads[GUEST_OUTPUTS_MAX];
    size_t size; /* of all */
    size_t room; /* once the size has reached it, a write waits */
};

enum schema_question {
    ASK_SCHEMA_BY_ID,   /* number. The answer is a definition. */
    ASK_SUBJECT_SCHEMA, /* subject, number: its version. The answer is id, version, definition. */
    ASK_TO_REGISTER,    /* subject, definition. The answer is an id (4 bytes, little-endian). */
};

struct schema_query {
    enum schema_question question;
    int32_t number;
    struct writer subject;
    struct writer definition;
    /* The owner sets these. An empty answer is a refusal. */
    bool is_answered;
    struct writer answer;
};

struct guest {
    struct guest_settings settings;
    enum guest_need need;
    struct error failure;
    uint64_t step_count; /* rises with each record that it reads, and each batch that it finishes */
    struct schema_query query;

    /* The rest is this package's. */
    const struct guest_batch *batch;
    struct guest_output *output;
    bool has_header;
    size_t next_record;
    size_t next_payload;
    size_t step_output_size;
    size_t work;      /* since it last gave way */
    size_t done_size; /* of the call that waits */
    int64_t wall_time_ms;
    uint64_t clock_reads;
    struct writer lines[2];
};

struct guest_call {
    struct guest *guest;
    uint8_t *memory;
    size_t memory_size;
    uint32_t arguments[GUEST_ARGUMENTS_MAX]; /* none of 64 bits matters */
    int32_t result;
    bool has_bad_pointer; /* this package's */
};

enum call_outcome {
    CALL_RETURNS,
    CALL_WAITS,
    CALL_FAILS, /* and so does the guest, with the cause in its `failure` */
};

struct host_function {
    const char *name;
    /* A letter for each parameter, i for 32 bits and I for 64, then ":i" if it has a result. */
    const char *signature;
    enum call_outcome (*serve)(struct guest_call *call);
    bool is_brief; /* it never waits */
};

struct host_module {
    const char *name;
    const struct host_function *items;
    size_t count;
};

/* All that a guest may import. It ends with NULL. */
extern const struct host_module *const host_modules[];

/* NULL when there is none. */
const struct host_function *host_function_find(struct slice module, struct slice name);
enum call_outcome host_function_call(const struct host_function *function, struct guest_call *call);

struct guest guest_make(struct guest_settings settings);
/* Logs what is left of its last lines. */
void guest_free(struct guest *guest);
/* For one that needs a batch. It uses both until it needs the next. */
void guest_give(struct guest *guest, const struct guest_batch *batch, struct guest_output *output);

void guest_batch_add(struct guest_batch *batch, const struct record *record);
void guest_batch_clear(struct guest_batch *batch);
void guest_batch_free(struct guest_batch *batch);
void guest_output_free(struct guest_output *output);
/* The key, value and headers of a payload, from which it borrows. False when it is malformed, or
 * has over GUEST_HEADERS_MAX headers. */
MUST_USE bool payload_parse(struct slice payload, struct record *record);
