/* What the parts of this package share. */
#pragma once

#include "src/client/reading.h"
#include "src/console/console.h"
#include "src/model/model.h"

enum {
    /* A zero byte and a schema's id. */
    FRAMING_SIZE = 5
};

/* access.c. The caller borrows from the call. */
struct relay_caller console_caller(const struct console_call *call);
/* Gives the status. */
int console_refuse_for(struct console_call *call, enum kafka_error outcome, struct slice detail);
/* The schema of that id in the topic's context, in the call's arena, if the caller may read it.
 * Gives the registry's status. */
int console_find_schema(struct console_call *call, struct slice topic, int32_t id,
                        const struct model **model, struct error *error);
/* The id of a subject's latest schema, in the topic's context. Gives the status. */
int console_find_latest(struct console_call *call, struct slice topic, struct slice subject,
                        int32_t *id);
/* One that lets others run. */
struct effort console_effort(const struct console_call *call);
