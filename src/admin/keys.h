/* Has every node read the identity provider's keys again. All on shard 0. */
#pragma once

#include "src/admin/nodes.h"

node_answerer keys_answer;
/* Of the nodes that are up. Refuses the call, having asked all, when one of them fails. */
MUST_USE bool keys_refresh(struct call *call);
