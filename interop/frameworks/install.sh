#!/usr/bin/env bash
# Installs each framework in an environment of its own, under target/frameworks.
# With --update, it first pins the newest versions that each requirements.in allows.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
dir=$here/../../target/frameworks
uv=$dir/uv/bin/uv

if [[ ! -x $uv ]]; then
    python3 -m venv "$dir/uv"
    "$dir/uv/bin/pip" install --quiet --disable-pip-version-check uv==0.13.15
fi

for wanted in "$here"/*/requirements.in; do
    pins=${wanted%.in}.txt
    venv=$dir/$(basename "$(dirname "$wanted")")
    if [[ ${1:-} == --update ]]; then
        "$uv" pip compile --quiet --upgrade --no-header --no-annotate --python-version 3.11 \
            --output-file "$pins" "$wanted"
    fi
    "$uv" venv --quiet --allow-existing --python "$dir/uv/bin/python" "$venv"
    "$uv" pip sync --quiet --python "$venv" "$pins"
done
