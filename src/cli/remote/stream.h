/* Sending and receiving on a socket from dial(), up to a deadline. */
#pragma once

#include "src/base/writer.h"
#include "src/cli/dial.h"

/* One host of several must not use up the time of a request. */
#define CONNECT_TIMEOUT (3 * SECOND)

MUST_USE enum status stream_send(int handle, struct slice bytes, int64_t deadline,
                                 struct error *error);
/* Appends at least one byte, and at most `most`. STATUS_NOT_FOUND once the peer has closed. */
MUST_USE enum status stream_receive(int handle, struct writer *bytes, size_t most, int64_t deadline,
                                    struct error *error);
/* Between two tries of a request, or two looks at long work. */
void stream_pause(void);
