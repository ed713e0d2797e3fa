#include "src/base/vector.h"

#include <string.h>

#include "src/base/check.h"

void *vector_grow(void *items, size_t item_size, size_t count, size_t *capacity, size_t wanted)
{
    *capacity = MAX(wanted, 2 * *capacity);
    CHECK(*capacity <= SIZE_MAX / item_size);
    return memory_resize(items, count * item_size, *capacity * item_size);
}

void vector_open_gap(void *items, size_t item_size, size_t *count, size_t index)
{
    CHECK(index <= *count);
    char *gap = (char *)items + index * item_size;
    memmove(gap + item_size, gap, (*count - index) * item_size);
    (*count)++;
}

void vector_close_gap(void *items, size_t item_size, size_t *count, size_t index, size_t removed)
{
    CHECK(index + removed <= *count);
    if (removed == 0)
        return;
    char *gap = (char *)items + index * item_size;
    *count -= removed;
    memmove(gap, gap + removed * item_size, (*count - index) * item_size);
}
