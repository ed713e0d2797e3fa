/* Runs guests on wasmtime, which has memory and threads' state of its own. */
#pragma once

#include "src/wasm/engine.h"

extern const struct wasm_engine wasmtime_engine;
