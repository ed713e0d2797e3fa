#include "src/cli/local/project_files.h"

#include "src/cli/templates.h"

const char project_build_script[] = TEMPLATE_BUILD_SH;

const struct project_file project_files[] = {
    {"c go rust javascript typescript ", "transform.yaml", TEMPLATE_TRANSFORM_YAML},
    {"c ", "transform.c", TEMPLATE_C_TRANSFORM_C},
    {"c ", "transform.h", TEMPLATE_C_TRANSFORM_H},
    {"go ", "go.mod", TEMPLATE_GO_GO_MOD_IN},
    {"go ", "transform.go", TEMPLATE_GO_TRANSFORM_GO},
    {"go ", "go.sum", TEMPLATE_GO_GO_SUM},
    {"rust ", "Cargo.toml", TEMPLATE_RUST_CARGO_TOML},
    {"rust ", "src/main.rs", TEMPLATE_RUST_MAIN_RS},
    {"javascript ", "src/index.js", TEMPLATE_JAVASCRIPT_INDEX_JS},
    {"typescript ", "src/index.ts", TEMPLATE_JAVASCRIPT_INDEX_TS},
    {"javascript typescript ", "package.json", TEMPLATE_JAVASCRIPT_PACKAGE_JSON},
    {"javascript typescript ", "tsconfig.json", TEMPLATE_JAVASCRIPT_TSCONFIG_JSON},
    {"javascript typescript ", "src/sdk.d.ts", TEMPLATE_JAVASCRIPT_SDK_D_TS},
    {"javascript typescript ", "runtime/sdk.js", TEMPLATE_JAVASCRIPT_SDK_JS},
    {"javascript typescript ", "runtime/go.mod", TEMPLATE_JAVASCRIPT_GO_MOD_IN},
    {"javascript typescript ", "runtime/go.sum", TEMPLATE_JAVASCRIPT_GO_SUM},
    {"javascript typescript ", "runtime/main.go", TEMPLATE_JAVASCRIPT_MAIN_GO},
    {0},
};
