/* Reads a topic outside any group. */
#pragma once

#include "src/cli/remote/invocation.h"
#include "src/record/records.h"

/* Gives false when it has had enough. */
typedef bool record_taker(void *context, const struct record *record);

/* From the start of each partition: up to its present end, or with `follows` for ever. */
void consume_all(struct invocation *invocation, struct slice topic, bool follows,
                 record_taker *take, void *context);
