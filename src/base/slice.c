#include "src/base/slice.h"

#include "src/base/memory.h"

struct slice slice_clone(struct slice slice)
{
    if (slice_is_null(slice))
        return SLICE_NULL;
    uint8_t *copy = memory_allocate(slice.size + 1);
    memcpy(copy, slice.data, slice.size);
    copy[slice.size] = 0;
    return slice_make(copy, slice.size);
}

void slice_free(struct slice *slice)
{
    memory_free((void *)slice->data);
    *slice = SLICE_NULL;
}
