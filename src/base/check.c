#include "src/base/check.h"

#include <stdio.h>
#include <stdlib.h>

/* The one place that prints without the seam: the process ends here. */
void check_failed(const char *file, int line, const char *condition)
{
    (void)fprintf(stderr, "weir: internal check failed at %s:%d: %s\n", file, line, condition);
    abort();
}
