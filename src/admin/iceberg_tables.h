/* How far topics' Iceberg tables are, for the health overview and the metrics. */
#pragma once

#include "src/admin/call.h"
#include "src/metrics/exposition.h"

/* The topics whose tables are far behind their targets, or have paused. */
json_t *list_lagging_tables(struct call *call);
void describe_tables(struct call *call, struct exposition *exposition);
