#!/usr/bin/env bash
# Usage: check.sh REVISION
# Fails if a program written against REVISION's libraries could break on the working tree's.
set -euo pipefail
cd "$(dirname "$0")/.."
root=$PWD
revision=$(git rev-parse --verify "$1^{commit}")
cargo=${CARGO:-cargo}

target=$(realpath -m "${CARGO_TARGET_DIR:-target}")
scratch=$target/guard

# Usage: describe WORKSPACE FOLDER
# Writes the workspace's metadata, and the rustdoc JSON of each of its libraries, to FOLDER.
describe() {
    local manifest=$1/Cargo.toml folder=$2
    rm -rf "$folder" "$target"/doc/*.json
    mkdir -p "$folder"
    "$cargo" metadata --manifest-path "$manifest" --no-deps --format-version 1 >"$folder/metadata.json"
    RUSTDOC=$root/guard/rustdoc-json.sh "$cargo" doc --manifest-path "$manifest" \
        --target-dir "$target" --workspace --lib --no-deps --all-features --locked
    mv "$target"/doc/*.json "$folder"
    # a2akit-engine re-exports all of the crate below it, and rustdoc lists that as one line.
    if grep -qE '"source":"a2akit_engine_base",[^}]*"is_glob":true' "$folder/a2akit_engine.json"; then
        mv "$folder/a2akit_engine_base.json" "$folder/a2akit_engine.json"
        sed -i 's/a2akit_engine_base/a2akit_engine/g' "$folder"/a2akit*.json
    fi
}

if [[ ! -e $scratch/$revision/done ]]; then
    rm -rf "$scratch/source"
    mkdir -p "$scratch/source"
    git archive "$revision" | tar --extract --touch --directory "$scratch/source"
    # Both trees share the built dependencies. Their own crates have the same names and versions,
    # so cargo would take one's for the other's, but it keeps a wrapper's output apart.
    RUSTC_WORKSPACE_WRAPPER=$(command -v env) describe "$scratch/source" "$scratch/$revision"
    touch "$scratch/$revision/done"
fi
describe "$root" "$scratch/current"

"$cargo" run --manifest-path guard/Cargo.toml --locked -- "$scratch/$revision" "$scratch/current"
