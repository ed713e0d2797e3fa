/* The first byte of an input of the wasm target says what the rest is. */
#pragma once

enum wasm_input {
    WASM_CALLS,
    WASM_MODULE,
    WASM_DEFINITION,
    WASM_INPUT_COUNT,
};

/* For WASM_CALLS: the guest's memory, as a sized string, and then calls. Each is its module's
 * number and its own, and a varint for each argument. */
enum {
    WASM_MEMORY_SIZE = 512
};
