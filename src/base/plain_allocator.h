/* malloc behind the allocator interface, for tests, fuzzers and tools. The broker never links it.
 * Linking it makes it the main thread's current allocator before main runs. */
#pragma once

#include "src/base/memory.h"

/* One for the whole process, safe on any thread, with no budget. */
struct allocator *plain_allocator(void);
