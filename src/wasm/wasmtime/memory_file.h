/* Whole files in memory, in which a module and its code pass between processes. */
#pragma once

#include "src/base/slice.h"

/* A null slice when it is empty or cannot be mapped. */
struct slice memory_file_map(int handle);
/* Accepts a null slice. */
void memory_file_unmap(struct slice *bytes);
/* False with errno set. */
bool memory_file_write(int handle, struct slice bytes);
