#!/usr/bin/env bash
# Lints and type-checks all Python in the repository, and the JavaScript in interop/js.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
"$here/install.sh"
dir=$(cd "${A2AKIT_INTEROP_DIR:-$here/../target/interop}" && pwd)
bin=$dir/python-1.0/bin
cd "$here/.."

python_files() { git ls-files -z --cached --others --exclude-standard -- "$@"; }
python_files '*.py' | xargs -0 "$bin/ruff" check --no-cache --config interop/ruff.toml
python_files '*.py' | xargs -0 "$bin/ruff" format --check --no-cache --config interop/ruff.toml

# Both SDKs are named `a2a`, so files named *_0_3.py are checked against the old one.
mypy=("$bin/mypy" --strict --untyped-calls-exclude a2a)
python_files '*.py' ':!*_0_3.py' ':!interop/frameworks/*/*' |
    xargs -0 "${mypy[@]}" --cache-dir target/mypy
python_files '*_0_3.py' | xargs -0 "${mypy[@]}" --cache-dir target/mypy-0.3 \
    --python-executable "$dir/python-0.3/bin/python"
interop/frameworks/typecheck.sh "$bin/mypy"

cd interop/js
node_modules/.bin/eslint --max-warnings 0 .
node_modules/.bin/tsc
