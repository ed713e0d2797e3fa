#include "src/console/files.h"

#include "src/base/check.h"
#include "src/base/macros.h"
#include "src/console/pages.h"

static const struct console_file files[] = {EMBEDDED_FILES};

const struct console_file *console_file_find(struct slice name)
{
    for (size_t number = 0; number < ARRAY_COUNT(files); number++)
        if (slice_equal_string(name, files[number].name))
            return &files[number];
    return NULL;
}

const char *console_file_type(const struct console_file *file)
{
    static const char *const types[][2] = {{".html", "text/html; charset=utf-8"},
                                           {".js", "text/javascript; charset=utf-8"},
                                           {".css", "text/css; charset=utf-8"},
                                           {".svg", "image/svg+xml"}};
    size_t number = 0;
    while (strcmp(strrchr(file->name, '.'), types[number][0]) != 0) {
        number++;
        CHECK(number < ARRAY_COUNT(types));
    }
    return types[number][1];
}
