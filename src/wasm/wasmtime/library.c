#include "src/wasm/wasmtime/library.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "src/base/check.h"
#include "src/config/text.h"

#define LIBRARY_NAME "libwasmtime.so"
#define CURE                                                                                       \
    "Transforms need the C library of wasmtime " WASMTIME_VERSION ": copy _libwasmtime.so from "   \
    "the PyPI wheel wasmtime==" WASMTIME_VERSION ".0.0 to /usr/local/lib/" LIBRARY_NAME            \
    ", or name "                                                                                   \
    "it in weir_wasm_library; in weir's sources, `tools/setup wasm` does it"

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

enum status wasmtime_open_file(const struct wasmtime_library *library, int *handle,
                               struct error *error)
{
    Dl_info found;
    CHECK(dladdr((void *)library->wasm_config_new, &found) != 0);
    *handle = open(found.dli_fname, O_RDONLY | O_CLOEXEC);
    return *handle >= 0
               ? STATUS_OK
               : FAIL(error, STATUS_IO, "Cannot open %s: %s", found.dli_fname, errno_text(errno));
}

void wasmtime_explain(const struct wasmtime_library *library, struct wt_vector *message,
                      struct error *error)
{
    struct slice rest = slice_make(message->data, strnlen(message->data, message->size));
    struct slice cause = SLICE_NULL;
    struct slice place = SLICE_NULL;
    while (!slice_is_null(rest)) {
        const struct slice line = text_trim(text_split(&rest, '\n'));
        const uint8_t *name = line.size > 0 ? memrchr(line.data, '!', line.size) : NULL;
        if (name != NULL && place.size == 0)
            place = slice_make(name + 1, (size_t)(line.data + line.size - name) - 1);
        cause = line.size > 0 ? line : cause;
    }
    error_set(error, "%.*s%s%s", SLICE_PRINT(cause), place.size > 0 ? ", in " : "",
              place.size > 0 ? text_excerpt(place).text : "");
    library->wasm_byte_vec_delete(message);
}

enum status wasmtime_take_error(const struct wasmtime_library *library, struct wt_error *failure,
                                struct error *error)
{
    if (failure == NULL)
        return STATUS_OK;
    struct wt_vector message;
    library->wasmtime_error_message(failure, &message);
    library->wasmtime_error_delete(failure);
    wasmtime_explain(library, &message, error);
    return STATUS_INVALID;
}

struct wt_engine *wasmtime_create_engine(const struct wasmtime_library *library)
{
    struct wt_config *config = library->wasm_config_new();
    library->wasmtime_config_consume_fuel_set(config, true);
    /* No SDK needs these, and each would be more to guard. */
    library->wasmtime_config_gc_support_set(config, false);
    library->wasmtime_config_wasm_gc_set(config, false);
    library->wasmtime_config_wasm_exceptions_set(config, false);
    library->wasmtime_config_wasm_function_references_set(config, false);
    library->wasmtime_config_wasm_threads_set(config, false);
    library->wasmtime_config_wasm_branch_hinting_set(config, false);
    /* The other cores are the shards'. */
    library->wasmtime_config_parallel_compilation_set(config, false);
    /* It takes a file handle for each module. Without it each data segment becomes code, and Go
     * writes more of them than the compiler can bear. */
    library->wasmtime_config_memory_init_cow_set(config, true);
    /* Registered frames make the unwinder take a lock, and we unwind in signal handlers. */
    library->wasmtime_config_native_unwind_info_set(config, false);
    return library->wasm_engine_new_with_config(config);
}
