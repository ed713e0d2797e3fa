#!/usr/bin/env bash
# The check must report exactly the breaches planted in breach.c, and fail.
set -euo pipefail
if found=$(tests/seam/check_symbols.py "$@"); then
    echo "the check passed a library that breaks the seam"
    exit 1
fi
diff - <(grep -F .c: <<<"$found") <<'END'
tests/seam/breach.c: enters the kernel or reads the processor's clock or entropy
tests/seam/breach.c: keeps the writable global hidden_counter
tests/seam/breach.c: keeps the writable global initialised_global
tests/seam/breach.c: keeps the writable global thread_counter
tests/seam/breach.c: uses abort
tests/seam/breach.c: uses malloc
tests/seam/breach.c: uses time
END
