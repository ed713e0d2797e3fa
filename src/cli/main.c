#include <stdarg.h>
#include <stdio.h>

#include "src/cli/remote/remote.h"
#include "src/config/text.h"
#include "src/io/heap.h"
#include "src/wasm/wasmtime/engine.h"

static void print_usage(FILE *file)
{
    AUTO(writer_free) struct writer families = {0};
    remote_list_families(&families);
    (void)fprintf(file,
                  "weir is a Kafka-compatible broker. Each command has a --help.\n\nusage:\n"
                  "  weir start         run a broker\n%s  weir --version\n",
                  families.data);
}

enum exit_status command_fail(enum exit_status status, const char *format, ...)
{
    char message[1024];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    (void)fprintf(stderr, "weir: %s\n", message);
    return status;
}

static enum exit_status run(int count, char **arguments)
{
    static const char *const help[] = {"--help", "-h", "help", NULL};
    static const char *const version[] = {"--version", "version", NULL};
    if (count == 0) {
        print_usage(stderr);
        return EXIT_USAGE;
    }
    const struct slice command = slice_from_string(arguments[0]);
    if (slice_equal_string(command, "start"))
        return command_start(count - 1, arguments + 1, WEIR_FEATURE_VERSION);
    if (slice_equal_string(command, WASMTIME_COMPILE_COMMAND))
        wasmtime_compile_as_child(count - 1, arguments + 1);
    if (text_find_any_case(command, help) >= 0)
        print_usage(stdout);
    else if (text_find_any_case(command, version) >= 0)
        (void)puts("weir " WEIR_VERSION);
    else
        return command_remote(count, arguments);
    return EXIT_DONE;
}

int main(int count, char **arguments)
{
    /* Holds what exists before the shards do, such as the configuration. */
    static struct heap heap;
    heap_init(&heap, HEAP_PASS_THROUGH, SIZE_MAX);
    memory_use(&heap.allocator);
    return (int)run(MAX(count - 1, 0), arguments + 1);
}
