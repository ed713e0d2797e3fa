"""The C rules of this project: one language standard and one set of warnings everywhere."""

COPTS = [
    "-std=gnu17",
    "-D_GNU_SOURCE",
    "-Wall",
    "-Wextra",
    "-Werror",
    "-Wshadow",
    "-Wvla",
    "-Wformat=2",
    "-Wimplicit-fallthrough",
    "-Wmissing-prototypes",
    "-Wstrict-prototypes",
    "-Wno-missing-field-initializers",
    # Fiber stacks are small, and a frame must not jump over their guard page.
    "-Wframe-larger-than=32768",
    "-fstack-clash-protection",
    "-fno-omit-frame-pointer",
]

def weir_library(name, copts = [], **attributes):
    native.cc_library(name = name, copts = COPTS + copts, **attributes)

def weir_binary(name, copts = [], **attributes):
    native.cc_binary(name = name, copts = COPTS + copts, **attributes)

def weir_test(name, srcs = None, deps = [], copts = [], size = "small", **attributes):
    """A cmocka test, built from NAME.c unless srcs says otherwise."""
    native.cc_test(
        name = name,
        srcs = srcs or [name + ".c"],
        deps = deps + ["//src/base:testing"],
        copts = COPTS + copts,
        size = size,
        **attributes
    )
