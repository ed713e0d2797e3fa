# shellcheck shell=bash
# For scripts to source. WEIR_BAZEL replaces the command, and may carry start-up options.
run_bazel() {
    local command
    read -ra command <<<"${WEIR_BAZEL:-bazel}"
    "${command[@]}" "$@"
}
