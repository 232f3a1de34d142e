#!/usr/bin/env bash
# Tests the Node library: alone, through the a2akit binary that is the argument, and for conformance.
set -euo pipefail
A2AKIT_BINARY=$(realpath "${1:?give the path of the a2akit binary}")
export A2AKIT_BINARY
cd "$(dirname "$0")"
npm ci --ignore-scripts --no-audit --no-fund --loglevel=error
node --test --test-reporter=spec test/*.test.js

exec 3< <(RUST_LOG=off exec node examples/reference.js --listen 127.0.0.1:0 --store memory \
    --allow-webhook 127.0.0.1 --bearer first-token=first --bearer second-token=second)
server=$!
report=$(mktemp)
trap 'kill "$server"; rm "$report"' EXIT
read -r listening <&3
# Named behaviours are not probed for, so one that breaks fails its checks and does not skip them.
"$A2AKIT_BINARY" conformance -a "${listening##* }" --behaviors tck,echo,stream,panic \
    --bearer first-token --second-bearer second-token | tee "$report"
# The exit code speaks only of the MUSTs.
grep --quiet ' passed, 0 failed' "$report"
