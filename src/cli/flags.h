/* The command line of `weir start`. */
#pragma once

#include "src/config/config.h"

enum start_action {
    START_RUN,
    START_PRINT_HELP,
    START_PRINT_VERSION,
};

/* Loads the --config file, then applies the other flags from left to right. What is still unset may
 * come from a .bootstrap.yaml beside that file, and from weir iotune's. Appends a line to
 * `warnings` for each setting that has no effect. */
MUST_USE enum status flags_parse(int count, char **arguments, struct config *config,
                                 enum start_action *action, struct writer *warnings,
                                 struct error *error);
void flags_write_help(struct writer *text);
