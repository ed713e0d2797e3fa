/* What became of the last records that the pages produced. A browser sends a request again when its
 * connection closes before the reply, and that must not write twice. Shard 0 owns them. */
#pragma once

#include "src/console/console.h"

enum {
    RECEIPTS_MAX = 256
};

struct receipt {
    uint8_t request[32]; /* a hash of the user, the topic and the body */
    size_t call_count;   /* that use it, and so keep it from being replaced */
    int status;          /* 0 while the first call is in progress */
    struct error text;   /* the reply, or the refusal's message */
};

/* Zeroed memory has none. */
struct receipts {
    struct receipt ring[RECEIPTS_MAX];
    size_t next;
    struct condition settled;
};

/* As console_produce. A request that has an "id" and comes again gets the outcome of the first. */
int receipts_produce(struct receipts *receipts, struct console_call *call, struct slice topic,
                     const json_t *record);
