/* Carries all that the nodes of a stage tell one another, and tampers with some of it.
 *
 * A Raft message is only ever cut short: a peer that lies in well-formed ones is outside the fault
 * model. The `message` target parses any bytes as one. */
#pragma once

#include "fuzz/scene/stage.h"
#include "fuzz/script/edit.h"
#include "src/rpc/rpc.h"

/* Beside these, each enum rpc_kind is a subject. */
enum relay_subject {
    RELAY_FRAME = 0, /* after its checksums are made */
    RELAY_GREETING = RPC_KIND_END,
    RELAY_WELCOME,  /* the answer to a greeting */
    RELAY_ADDITION, /* the edit's value goes in front of a frame's messages, as one more */
    RELAY_SUBJECT_COUNT,
};

struct relay {
    VECTOR(struct edit) edits[RELAY_SUBJECT_COUNT];
    struct relay_port {
        struct relay *relay;
        uint16_t port;
        struct io_address node;
    } ports[STAGE_NODES_MAX];
};

/* `relay` stays in place until the stage is destroyed, and is then freed. */
void relay_start(struct relay *relay, struct stage *stage);
void relay_free(struct relay *relay);
/* The edit strikes one of the next few of that subject. It keeps borrowing its value. */
void relay_add_edit(struct relay *relay, enum relay_subject subject, struct edit edit);
