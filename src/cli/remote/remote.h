/* Every command but `weir start`. Those in ../local use no cluster. They block. */
#pragma once

#include "src/base/writer.h"
#include "src/cli/command.h"

/* Takes every argument after `weir`. */
enum exit_status command_remote(int count, char **arguments);
/* Appends a line for each family of commands. */
void remote_list_families(struct writer *text);
