/* The admin HTTP API. It lives on the shard that created it. */
#pragma once

#include "src/config/config.h"
#include "src/reactor/fiber.h"

struct admin;

/* Called on the admin's shard, for each request. */
typedef bool admin_is_ready(void *context);

/* Listens on every address, such as those of PROPERTY_ADMIN, and logs them. On failure nothing is
 * left open, and the error names the cause and the cure. */
MUST_USE enum status admin_create(struct fiber *fiber, struct endpoints listeners,
                                  admin_is_ready *is_ready, void *context, struct admin **admin,
                                  struct error *error);
/* Closes its connections, then frees it. Accepts NULL. */
void admin_close(struct fiber *fiber, struct admin *admin);
