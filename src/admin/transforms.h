/* What the admin API has of data transforms. */
#pragma once

#include "src/admin/call.h"
#include "src/metrics/exposition.h"
#include "src/transform/transform.h"

/* Its body has a module, and so a limit of its own. */
#define DEPLOY_PATH "/v1/transform/deploy"

extern const char *const processor_state_names[PROCESSOR_STATE_COUNT];

/* transform_metrics.c: their series of /public_metrics. */
void describe_transforms(struct call *call, struct exposition *exposition);
