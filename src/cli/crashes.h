/* The crashes since the last clean stop, with their backtraces, in a file of the data directory.
 * A process that is killed has not crashed. */
#pragma once

#include "src/base/error.h"
#include "src/config/config.h"

/* Fails when crash_loop_limit forbids another start. */
MUST_USE enum status crashes_check(const struct config *config, struct error *error);
/* Before any thread starts: from here on a crash is logged, and recorded in that directory. */
void crashes_begin_recording(const char *data_directory);
/* After a clean stop. The file stays, under another name. */
void crashes_forgive(void);
