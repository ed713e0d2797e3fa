/* A listening socket and the fiber that accepts from it. All of it stays on one shard, though an
 * accepted handle may move to any other. */
#pragma once

#include "src/config/property.h"
#include "src/net/address.h"
#include "src/reactor/fiber.h"

/* Takes ownership of `handle`. It may wait, and no connection is accepted meanwhile; the fiber is
 * cancelled when the listener closes. */
typedef void listener_accepted(struct fiber *fiber, void *context, int handle,
                               const struct io_address *peer);

struct listener;

/* Resolves and binds. Connections queue in the system until listener_start. `flag` is what sets
 * the address, such as "--kafka-addr": an error offers it as the cure. */
MUST_USE enum status listener_open(struct fiber *fiber, const struct endpoint *endpoint,
                                   const char *flag, struct listener **listener,
                                   struct error *error);
/* A failed accept, such as for lack of descriptors, is logged and tried again after a pause. */
void listener_start(struct listener *listener, listener_accepted *accepted, void *context);
/* Waits for a running callback, then frees the listener. Accepts NULL. */
void listener_close(struct fiber *fiber, struct listener *listener);

/* Where others reach it: `chosen`, or with NULL `own`, which it was opened with. A port of 0
 * becomes the real one, and a wildcard that was not chosen becomes loopback. */
struct endpoint listener_advertise(const struct listener *listener, const struct endpoint *own,
                                   const struct endpoint *chosen);
/* The bound address, with the real port where 0 was asked for. */
const struct io_address *listener_address(const struct listener *listener);
