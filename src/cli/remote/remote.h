/* The commands that talk to a running cluster. They block, on the process's only thread. */
#pragma once

#include "src/base/writer.h"
#include "src/cli/command.h"

/* Takes every argument after `weir`. */
enum exit_status command_remote(int count, char **arguments);
/* Appends a line for each family of commands. */
void remote_list_families(struct writer *text);
