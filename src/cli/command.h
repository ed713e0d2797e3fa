/* The commands of `weir`. Each takes the arguments after its name and returns the exit status. */
#pragma once

#include "src/base/macros.h"
#include "src/base/version.h"

enum exit_status {
    EXIT_DONE = 0,
    EXIT_FAILED = 1,
    EXIT_USAGE = 2,
};

enum exit_status command_start(int count, char **arguments, uint32_t feature_version);

/* Prints "weir: MESSAGE" on standard error, and returns `status`. */
PRINTF_LIKE(2) enum exit_status command_fail(enum exit_status status, const char *format, ...);
