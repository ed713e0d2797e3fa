/* Breaks the seam in each way that check_symbols.py must catch. Nothing runs it. */
#include <stdlib.h>
#include <time.h>

#include "src/base/memory.h"

uint64_t breach(size_t index, void **blocks);

int initialised_global = 1;
static uint64_t hidden_counter;
static _Thread_local uint64_t thread_counter;
/* Allowed: only the loader writes it. */
static const char *const constant_table[] = {"a", "b", "c"};
const char *const *const exported_table = constant_table;

uint64_t breach(size_t index, void **blocks)
{
    blocks[0] = malloc(index);
    blocks[1] = memory_allocate(index);
    if (index == 0)
        abort();
#if defined(__x86_64__)
    __asm__ volatile("syscall");
#else
    __asm__ volatile("svc #0");
#endif
    return (uint64_t)time(NULL) + hidden_counter++ + thread_counter++;
}
