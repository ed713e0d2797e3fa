#include "src/wasm/wasmtime/library.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define LIBRARY_NAME "libwasmtime.so"
#define CURE                                                                                       \
    "Transforms need the C library of wasmtime " WASMTIME_VERSION ": run `tools/setup wasm`, or "  \
    "install " LIBRARY_NAME " in /usr/local/lib, or name it in weir_wasm_library"

/* Where tools/setup puts it, and else where the dynamic linker looks. */
static void find(char *path, size_t capacity)
{
    const char *cache = getenv("XDG_CACHE_HOME");
    const char *home = getenv("HOME");
    const bool has_cache = cache != NULL && cache[0] != '\0';
    if (has_cache || home != NULL) {
        (void)snprintf(path, capacity, "%s%s/weir/wasmtime/" LIBRARY_NAME, has_cache ? cache : home,
                       has_cache ? "" : "/.cache");
        if (access(path, R_OK) == 0)
            return;
    }
    (void)snprintf(path, capacity, "/usr/local/lib/" LIBRARY_NAME);
    if (access(path, R_OK) != 0)
        (void)snprintf(path, capacity, LIBRARY_NAME);
}

enum status wasmtime_load(const char *path, struct wasmtime_library *library, struct error *error)
{
    char found[PATH_MAX];
    if (path == NULL) {
        find(found, sizeof found);
        path = found;
    }
    void *handle = dlopen(path, RTLD_NOW);
    if (handle == NULL)
        return FAIL(error, STATUS_UNSUPPORTED, CURE " (%s)", dlerror());
    const char *missing = NULL;
#define WASMTIME_FIND(result, name, ...)                                                           \
    library->name = (__typeof__(library->name))dlsym(handle, #name);                               \
    missing = library->name == NULL ? #name : missing;
    WASMTIME_FUNCTIONS(WASMTIME_FIND)
    if (missing == NULL)
        return STATUS_OK;
    dlclose(handle);
    return FAIL(error, STATUS_UNSUPPORTED, CURE " (%s lacks %s)", path, missing);
}
