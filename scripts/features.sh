#!/usr/bin/env bash
# Checks that the main feature sets of the libraries compile alone, and bring in nothing of the rest.
set -euo pipefail
cd "$(dirname "$0")/.."

# Usage: check FEATURES CRATE..., where no CRATE may be among the dependencies.
check() {
    local selection=(--locked --package a2akit --no-default-features --features "$1") used
    used=$(cargo tree "${selection[@]}" --edges normal --prefix none | cut -d ' ' -f 1)
    for crate in "${@:2}" a2akit-auth a2akit-agentcore aws-config opentelemetry; do
        if grep -qx "$crate" <<<"$used"; then
            echo "the features $1 bring in $crate" >&2
            exit 1
        fi
    done
    cargo clippy "${selection[@]}" -- -D warnings
}

check client,jsonrpc a2akit-engine-base a2akit-rest axum tonic sqlx
check client,rest a2akit-engine-base a2akit-jsonrpc axum tonic sqlx
check client,grpc a2akit-engine-base a2akit-jsonrpc a2akit-rest axum sqlx
check mcp a2akit-jsonrpc a2akit-rest tonic sqlx
check server,jsonrpc a2akit-admin a2akit-mcp a2akit-rest tonic sqlx
check server,rest a2akit-jsonrpc tonic sqlx
check server,grpc a2akit-jsonrpc a2akit-rest sqlx
check admin,jsonrpc a2akit-rest tonic sqlx
check lean-server,jsonrpc cc flate2 reqwest rustls schemars tonic tower-http

# The README's lean agent. Its tests run only here: in the workspace it gets every feature.
lean=(--locked --package a2akit-lean-example)
crates=$(cargo tree "${lean[@]}" --edges normal,build --prefix none | cut -d ' ' -f 1,2 | sort -u | wc -l)
if ((crates - 1 >= 110)); then
    echo "the lean agent has $((crates - 1)) dependencies, and the README promises under 110" >&2
    exit 1
fi
cargo test "${lean[@]}" -- --include-ignored

# Programs and workers need only one binding, and no database or flag parser.
selection=(--locked --package a2akit-host --no-default-features --features a2akit/jsonrpc)
used=$(cargo tree "${selection[@]}" --edges normal --prefix none | cut -d ' ' -f 1)
if grep -xE 'a2akit-rest|clap|sqlx|tonic' <<<"$used" >&2; then
    echo "a2akit-host brings those in without its feature config" >&2
    exit 1
fi
cargo clippy "${selection[@]}" -- -D warnings
