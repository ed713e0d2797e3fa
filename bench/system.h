/* Clocks and messages. Any failure ends the run, since its figures would mean nothing. */
#pragma once

#include "src/cli/dial.h"

enum {
    EXIT_USAGE = 2,
    EXIT_WRONG_DATA = 3,
};

/* User and system time of this process. */
int64_t cpu_time(void);

/* Each prints one line to the standard error. */
PRINTF_LIKE(1) void say(const char *format, ...);
PRINTF_LIKE(2) _Noreturn void quit(int status, const char *format, ...);
