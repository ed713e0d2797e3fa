#!/bin/sh
# What `weir transform build` runs in a project. It takes the language and the file to make.
set -eu
language=$1 module=$2

has() {
    command -v "$1" >/dev/null
}

need() {
    has "$1" || { echo "weir: this needs $2" >&2 && exit 1; }
}

build_c() {
    compiler=${CC:-clang}
    [ -n "${CC:-}" ] || ! has clang-19 || compiler=clang-19
    need "$compiler" "clang, lld and WASI's C library, as of the wasi-sdk; CC may name the compiler"
    "$compiler" --target=wasm32-wasi -O2 -msimd128 -mbulk-memory -Wl,--strip-debug ./*.c -o "$module"
}

build_go() {
    need go "Go 1.21 or later"
    if has tinygo; then
        tinygo build -target=wasi -opt=2 -no-debug -scheduler=none -o "$module" .
    else
        GOOS=wasip1 GOARCH=wasm go build -buildvcs=false -ldflags=-s -o "$module" .
    fi
}

build_rust() {
    need cargo "Rust, and its target for WASI: rustup target add wasm32-wasip1"
    target=wasm32-wasip1 leniency=
    # Debian 12's is older than the SDK asks for, and builds it all the same.
    rustc --print target-list | grep -qx "$target" || target=wasm32-wasi leniency=--ignore-rust-version
    RUSTFLAGS="-Ctarget-feature=+simd128 ${RUSTFLAGS:-}" \
        cargo build --release --target "$target" --target-dir target --bin transform $leniency
    cp "target/$target/release/transform.wasm" "$module"
}

# Takes the script, which it bundles and puts into an interpreter.
build_script() {
    need go "Go, in which the bundler and the interpreter are written"
    cd runtime
    go run github.com/evanw/esbuild/cmd/esbuild "../$1" --bundle --target=es2017 --log-level=warning \
        --alias:@redpanda-data/transform-sdk=./sdk.js --outfile=bundle.js
    GOOS=wasip1 GOARCH=wasm go build -buildvcs=false -ldflags=-s -o "../$module" .
}

case $language in
c) build_c ;;
go | tinygo*) build_go ;;
rust) build_rust ;;
javascript) build_script src/index.js ;;
typescript) build_script src/index.ts ;;
*) echo "weir: transform.yaml names the unknown language '$language'" >&2 && exit 1 ;;
esac
