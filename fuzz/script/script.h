/* The input of the targets that run whole brokers: one byte that shapes the cluster, then steps.
 * A step is its kind, its actor and its argument, a byte each, and a sized body. Any bytes are a
 * script. */
#pragma once

#include "src/base/vector.h"
#include "src/base/writer.h"

enum {
    ACTOR_COUNT = 4, /* each has one connection at a time */
    SCRIPT_STEPS_MAX = 64,
};

enum step_kind {
    STEP_REQUEST,    /* the body is an API key and a version, a byte each, and the message */
    STEP_BYTES,      /* the body goes out as it is */
    STEP_WAIT,       /* for 2 to the power of the argument's low four bits, in milliseconds */
    STEP_CLOSE,      /* the actor's connection */
    STEP_DEAFEN,     /* the actor stops reading, or reads again */
    STEP_RESTART,    /* the actor's node; the argument is an enum restart, and shards above it */
    STEP_CLOCK_JUMP, /* by 2 to the power of the argument's low five bits, in seconds */
    STEP_EDIT,       /* the body is an edit (edit.h); the target says of what */
    STEP_KIND_COUNT,
};

enum step_argument {
    REQUEST_DOES_NOT_WAIT = 0x01,
    REQUEST_REPEAT_SHIFT = 5, /* it is sent 2 to the power of the bits from there on times */
    RESTART_SHARDS_SHIFT = 2,
    CLOCK_JUMPS_BACK = 0x80,
};

enum restart {
    RESTART_CLEAN,
    RESTART_KILL,
    RESTART_POWER_LOSS,
};

struct step {
    enum step_kind kind;
    uint8_t actor;
    uint8_t argument;
    struct slice body;
};

struct script {
    uint8_t shape;
    VECTOR(struct step) steps;
};

/* The bodies borrow from `bytes`. */
struct script script_decode(struct slice bytes);
void script_encode(const struct script *script, struct writer *bytes);
void script_free(struct script *script);
