#!/bin/sh
# What `weir transform build` runs in a project. It takes the language and the file to make.
set -eu
language=$1 module=$2

has() {
    command -v "$1" >/dev/null
}

refuse() {
    echo "weir: $1" >&2
    exit 1
}

need() {
    has "$1" || refuse "this needs $2"
}

build_c() {
    compiler=${CC:-clang}
    [ -n "${CC:-}" ] || ! has clang-19 || compiler=clang-19
    need "$compiler" "clang, lld and WASI's C library, as of the wasi-sdk; CC may name the compiler"
    "$compiler" --target=wasm32-wasi -O2 -msimd128 -mbulk-memory -Wl,--strip-debug ./*.c -o "$module"
}

# Takes TinyGo's scheduler.
build_go() {
    need go "Go 1.21 or later"
    if has tinygo; then
        tinygo build -target=wasi -opt=2 -no-debug -scheduler="$1" -o "$module" .
    else
        GOOS=wasip1 GOARCH=wasm go build -buildvcs=false -ldflags=-s -o "$module" .
    fi
}

build_rust() {
    need cargo "Rust, and its target for WASI: rustup target add wasm32-wasip1"
    target=wasm32-wasip1 leniency=
    # Debian 12's is older than the SDK asks for, and builds it all the same.
    rustc --print target-list | grep -qx "$target" || target=wasm32-wasi leniency=--ignore-rust-version
    report=$(RUSTFLAGS="-Ctarget-feature=+simd128 ${RUSTFLAGS:-}" cargo build --release \
        --target "$target" --message-format json-render-diagnostics $leniency)
    built=$(printf '%s\n' "$report" | sed -n 's/.*"executable":"\([^"]*\.wasm\)".*/\1/p')
    [ -f "$built" ] || refuse "the crate must have exactly one binary"
    cp "$built" "$module"
}

# Takes the script, which it bundles and puts into an interpreter.
build_script() {
    [ -f "$1" ] || refuse "the script must be $1"
    # Its package is a stub, which would answer nothing.
    ! grep -rq @redpanda-data/sr src || refuse "weir's runtime for scripts lacks @redpanda-data/sr"
    need go "Go, in which the bundler and the interpreter are written"
    cd runtime
    go run github.com/evanw/esbuild/cmd/esbuild "../$1" --bundle --target=es2017 --log-level=warning \
        --alias:@redpanda-data/transform-sdk=./sdk.js --outfile=bundle.js
    GOOS=wasip1 GOARCH=wasm go build -buildvcs=false -ldflags=-s -o "../$module" .
}

case $language in
c) build_c ;;
go | tinygo-with-goroutines) build_go asyncify ;;
tinygo | tinygo-no-goroutines) build_go none ;;
rust) build_rust ;;
javascript) build_script src/index.js ;;
typescript) build_script src/index.ts ;;
*) refuse "transform.yaml names the unknown language '$language'" ;;
esac
