#include "src/cli/local/project_files.h"

#include "src/cli/templates.h"

const char project_build_script[] = EMBEDDED_BUILD_SH;

const struct project_file project_files[] = {
    {"c go rust javascript typescript ", "transform.yaml", EMBEDDED_TRANSFORM_YAML},
    {"c ", "transform.c", EMBEDDED_C_TRANSFORM_C},
    {"c ", "transform.h", EMBEDDED_C_TRANSFORM_H},
    {"go ", "go.mod", EMBEDDED_GO_GO_MOD_IN},
    {"go ", "transform.go", EMBEDDED_GO_TRANSFORM_GO},
    {"go ", "go.sum", EMBEDDED_GO_GO_SUM},
    {"rust ", "Cargo.toml", EMBEDDED_RUST_CARGO_TOML},
    {"rust ", "src/main.rs", EMBEDDED_RUST_MAIN_RS},
    {"javascript ", "src/index.js", EMBEDDED_JAVASCRIPT_INDEX_JS},
    {"typescript ", "src/index.ts", EMBEDDED_JAVASCRIPT_INDEX_TS},
    {"javascript typescript ", "package.json", EMBEDDED_JAVASCRIPT_PACKAGE_JSON},
    {"javascript typescript ", "tsconfig.json", EMBEDDED_JAVASCRIPT_TSCONFIG_JSON},
    {"javascript typescript ", "src/sdk.d.ts", EMBEDDED_JAVASCRIPT_SDK_D_TS},
    {"javascript typescript ", "runtime/sdk.js", EMBEDDED_JAVASCRIPT_SDK_JS},
    {"javascript typescript ", "runtime/go.mod", EMBEDDED_JAVASCRIPT_GO_MOD_IN},
    {"javascript typescript ", "runtime/go.sum", EMBEDDED_JAVASCRIPT_GO_SUM},
    {"javascript typescript ", "runtime/main.go", EMBEDDED_JAVASCRIPT_MAIN_GO},
    {0},
};
