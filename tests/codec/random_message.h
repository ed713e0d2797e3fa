#pragma once

#include "src/base/random.h"
#include "src/protocol/types.h"

/* A value of `type` in `arena`, with nulls only where `version` allows them. Fields that the
 * version lacks are filled as well, since an encoder must leave them out. */
void *random_message(struct arena *arena, struct random *random, const struct protocol_type *type,
                     int version);
