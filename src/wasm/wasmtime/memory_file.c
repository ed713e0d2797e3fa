#include "src/wasm/wasmtime/memory_file.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

struct slice memory_file_map(int handle)
{
    struct stat facts;
    if (fstat(handle, &facts) != 0 || facts.st_size == 0)
        return SLICE_NULL;
    const void *bytes = mmap(NULL, (size_t)facts.st_size, PROT_READ, MAP_PRIVATE, handle, 0);
    return bytes != MAP_FAILED ? slice_make(bytes, (size_t)facts.st_size) : SLICE_NULL;
}

void memory_file_unmap(struct slice *bytes)
{
    if (!slice_is_null(*bytes))
        munmap((void *)bytes->data, bytes->size);
}

bool memory_file_write(int handle, struct slice bytes)
{
    for (size_t done = 0; done < bytes.size;) {
        const ssize_t size = write(handle, bytes.data + done, bytes.size - done);
        if (size < 0 && errno != EINTR)
            return false;
        done += (size_t)MAX(size, 0);
    }
    return true;
}
