"""Bazel's own packages declare these targets; nothing here builds them."""

def bzl_library(**_attributes):
    pass
