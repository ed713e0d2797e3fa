/* A module is compiled in a process of its own, since nothing else can bound or stop wasmtime's
 * compiler.
 *
 * The child is this program, with the arguments WASMTIME_COMPILE_COMMAND, its parent's id, and its
 * limits in bytes and in seconds. compiler.c is the parent's side, and child.c the other. */
#pragma once

#include "src/wasm/engine.h"

enum child_handle {
    CHILD_MODULE,
    CHILD_CODE,
    CHILD_COMPLAINT, /* its standard error */
    CHILD_LIBRARY,   /* the very file that the parent has loaded, whatever has its name by now */
    CHILD_HANDLE_COUNT,
};

enum child_exit {
    CHILD_COMPILED = 0,
    CHILD_FAILED = 1,
    CHILD_REFUSED = 3, /* the module is at fault */
};

/* Waits for the child. `code` gets the serialized module, for memory_file_unmap. */
MUST_USE enum status compiler_run(int library_handle, struct slice bytes,
                                  const struct compile_limits *limits, struct slice *code,
                                  struct error *error);
