/* What the browser loads. It is embedded from src/console/pages, and lasts for ever. */
#pragma once

#include "src/base/slice.h"

struct console_file {
    const char *name;
    const char *text;
};

/* NULL when there is none. */
const struct console_file *console_file_find(struct slice name);
const char *console_file_type(const struct console_file *file);
