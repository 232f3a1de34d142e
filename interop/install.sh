#!/usr/bin/env bash
# Installs the official A2A SDKs and the linters under $A2AKIT_INTEROP_DIR (default target/interop).
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
dir=${A2AKIT_INTEROP_DIR:-$here/../target/interop}
mkdir -p "$dir/js"
dir=$(cd "$dir" && pwd)

# Each environment keeps a copy of the list it was built from, written only after success.
for version in 1.0 0.3; do
    wanted=$here/python/requirements-$version.txt
    venv=$dir/python-$version
    if ! cmp -s "$wanted" "$venv/installed"; then
        python3 -m venv "$venv"
        "$venv/bin/pip" install --quiet --disable-pip-version-check --requirement "$wanted"
        cp "$wanted" "$venv/installed"
    fi
done

if ! cmp -s "$here/js/package-lock.json" "$dir/js/installed"; then
    cp "$here/js/package.json" "$here/js/package-lock.json" "$dir/js"
    (cd "$dir/js" && npm ci --ignore-scripts --no-audit --no-fund --loglevel=error)
    cp "$here/js/package-lock.json" "$dir/js/installed"
fi
# Node looks for packages beside the importing file.
ln -sfn "$dir/js/node_modules" "$here/js/node_modules"
