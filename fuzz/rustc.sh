#!/usr/bin/env bash
# A rustc wrapper that optimises our own crates and adds libFuzzer's coverage to them. They have no
# unsafe code, so no sanitizer is needed, and the stable toolchain will do.
set -euo pipefail
if [[ ${CARGO_PKG_NAME:-} == a2akit-* ]]; then
    set -- "$@" -Copt-level=1 -Cdebug-assertions=on -Cpasses=sancov-module \
        -Cllvm-args=-sanitizer-coverage-level=4 \
        -Cllvm-args=-sanitizer-coverage-inline-8bit-counters \
        -Cllvm-args=-sanitizer-coverage-pc-table \
        -Cllvm-args=-sanitizer-coverage-trace-compares
fi
exec "$@"
