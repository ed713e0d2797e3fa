workspace(name = "weir")

load("//tools/bazel:repositories.bzl", "offline_rules", "system_libraries")

offline_rules()

system_libraries()
