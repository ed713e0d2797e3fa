/* Dates and times as RFC 3339 writes them. */
#pragma once

#include "src/layout/layout.h"

/* `kind` is a date, a time or a timestamptz, and `value` is as a datum has it. A time may lack its
 * zone, and is otherwise taken to UTC. Digits after the microseconds are dropped. */
MUST_USE bool time_parse(struct slice text, enum column_kind kind, int64_t *value);
