/* What `weir transform init` writes, and `build` runs. It is embedded from src/cli/templates. */
#pragma once

struct project_file {
    const char *languages; /* that have it, with a space after each */
    const char *path;
    const char *text;
};

/* It ends with one that has no path. */
extern const struct project_file project_files[];
extern const char project_build_script[];
