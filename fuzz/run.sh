#!/usr/bin/env bash
# Usage: fuzz/run.sh [SECONDS [TARGET...]]. Runs each target in turn, for ten minutes by default.
# An input that fails is saved in fuzz/findings. It needs a C++ compiler, for libFuzzer.
set -euo pipefail
cd "$(dirname "$0")"
seconds=${1:-600}
targets=("${@:2}")
((${#targets[@]})) || targets=(json requests credentials)

RUSTC_WRAPPER=$PWD/rustc.sh cargo build --target-dir target
for target in "${targets[@]}"; do
    mkdir -p "corpus/$target" findings
    "target/debug/$target" "corpus/$target" "seeds/$target" -dict=words.dict -max_len=4096 \
        -max_total_time="$seconds" -timeout=25 -artifact_prefix="findings/$target-"
done
