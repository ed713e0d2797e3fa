/* Runs guests on wasmtime, which has memory and threads' state of its own. */
#pragma once

#include "src/wasm/engine.h"

/* The engine starts its own program with this first argument, to compile a module. */
#define WASMTIME_COMPILE_COMMAND "compile-for-broker"

extern const struct wasm_engine wasmtime_engine;

/* The program then calls this, with the arguments that follow. */
_Noreturn void wasmtime_compile_as_child(int count, char **arguments);
