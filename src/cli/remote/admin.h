/* A client of the admin API. */
#pragma once

#include "src/cli/remote/http.h"
#include "src/cli/remote/output.h"

/* Gives the reply, which may be NULL for none, and takes `body`, which may be NULL too. It tries
 * each host, waits for a controller, and gives up on a refusal. */
PRINTF_LIKE(4)
json_t *admin_call(struct invocation *invocation, const char *method, json_t *body,
                   const char *path_format, ...);
/* The same for a body that is not JSON alone, and a reply that says nothing. */
void admin_post_bytes(struct invocation *invocation, const char *path, struct slice body);
/* Appends the body of a GET from that one host. STATUS_INVALID when it refuses that path, and
 * STATUS_CANCELLED when it refuses the login. */
MUST_USE enum status admin_fetch(struct invocation *invocation, const struct endpoint *host,
                                 const char *path, struct writer *body, struct error *error);
