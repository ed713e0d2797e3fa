#!/bin/sh
echo "bazel coverage is not set up; use llvm-cov" >&2
exit 1
