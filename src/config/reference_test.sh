#!/usr/bin/env bash
set -euo pipefail
if ! src/config/write_reference | diff docs/configuration.md -; then
    echo "docs/configuration.md is stale: run src/config/update_reference"
    exit 1
fi
