/* Sockets for programs that have no reactor. Times are in nanoseconds. */
#pragma once

#include "src/base/error.h"
#include "src/base/slice.h"

int64_t monotonic_now(void);
int64_t wall_now_ms(void);

/* Gives a non-blocking socket, which the caller closes. */
MUST_USE enum status dial(struct slice host, int port, int64_t timeout, int *handle,
                          struct error *error);
/* For poll's events. False at the deadline. */
bool dial_wait(int handle, short events, int64_t deadline);
