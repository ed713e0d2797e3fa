# Stands in for the rule sets that Bazel would download, so the build needs no network.

[sh_binary(
    name = name,
    srcs = ["no_coverage.sh"],
    visibility = ["//visibility:public"],
) for name in [
    "coverage_report_generator",
    "lcov_merger",
]]
