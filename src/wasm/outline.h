/* What makes a Wasm module a transform. Validating its code is left to the runtime. */
#pragma once

#include "src/wasm/engine.h"

/* Looks at its imports, exports, memories and tables. It allocates nothing. */
MUST_USE enum status module_read_outline(struct slice bytes, struct wasm_module *module,
                                         struct error *error);
