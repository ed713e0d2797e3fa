#pragma once

#include "src/base/error.h"
#include "src/base/slice.h"

/* Refuses what Perl's syntax has and RE2's lacks. All else is left to the compiler. */
MUST_USE enum status syntax_check(struct slice pattern, struct error *error);
