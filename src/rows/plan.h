/* From a record to its row. */
#pragma once

#include "src/rows/mold.h"

/* The steps of an effort bound each call alone. What is left of them decides the next pause. */
static inline void effort_renew(struct effort *effort)
{
    effort->steps %= 1024;
}

MUST_USE enum status row_fill(const struct row_plan *plan, const struct record *record,
                              int32_t partition, bool has_append_time, struct filling *filling,
                              struct datum *row);
