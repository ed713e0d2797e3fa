/* Stands in for the Wasm runtime. Its one guest makes the ABI's calls as a compiled one would, and
 * now and then prints, dawdles, traps or never returns. A module is any run of one letter. */
#pragma once

#include "src/wasm/engine.h"

extern const struct wasm_engine scripted_engine;
