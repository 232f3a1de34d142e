#!/usr/bin/env bash
# Tests the Python library against the a2akit binary at the given path. Run interop/install.sh first.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
A2AKIT_BINARY=$(realpath "${1:?usage: test.sh BINARY}")
export A2AKIT_BINARY PYTHONPATH=$here/src

python3 -m unittest discover --start-directory "$here/tests"

exec 3< <(RUST_LOG=off exec python3 "$here/examples/reference.py" --listen 127.0.0.1:0 \
    --store memory --allow-webhook 127.0.0.1 --bearer first-token=first --bearer second-token=second)
server=$!
report=$(mktemp)
trap 'kill "$server"; rm "$report"' EXIT
read -r listening <&3
# Named behaviours are not probed for, so one that breaks fails its checks and does not skip them.
"$A2AKIT_BINARY" conformance -a "${listening##* }" --behaviors tck,echo,stream,panic \
    --bearer first-token --second-bearer second-token | tee "$report"
# The exit code speaks only of the MUSTs.
grep --quiet ' passed, 0 failed' "$report"
