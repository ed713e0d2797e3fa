/* Assertions. They guard against our own bugs, never against bad input, and stay on. */
#pragma once

_Noreturn void check_failed(const char *file, int line, const char *condition);

#define CHECK(condition)                                                                           \
    (__builtin_expect(!(condition), 0) ? check_failed(__FILE__, __LINE__, #condition) : (void)0)
#define UNREACHABLE() check_failed(__FILE__, __LINE__, "unreachable")
