#!/usr/bin/env bash
# Lints and type-checks all Python in the repository, and the JavaScript in interop/js.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
"$here/install.sh"
dir=$(cd "${A2AKIT_INTEROP_DIR:-$here/../target/interop}" && pwd)
bin=$dir/python-1.0/bin
cd "$here/.."

python_files() { git ls-files -z --cached --others --exclude-standard -- "$@"; }
# Programs that only tests run need no annotations.
lint=("$bin/ruff" check --no-cache --config interop/ruff.toml)
python_files '*.py' ':!sdk/python' ':!crates/*/tests/*' | xargs -0 "${lint[@]}"
python_files 'crates/*/tests/*.py' | xargs -0 "${lint[@]}" --ignore ANN
python_files '*.py' | xargs -0 "$bin/ruff" format --check --no-cache --config interop/ruff.toml

# The worker library also runs on Python 3.10.
lint+=(--target-version py310 --config 'lint.isort.known-first-party = ["a2akit_worker"]')
python_files 'sdk/python/*.py' ':!sdk/python/tests' | xargs -0 "${lint[@]}"
python_files 'sdk/python/tests/*.py' | xargs -0 "${lint[@]}" --ignore ANN

# Both SDKs are named `a2a`, so files named *_0_3.py are checked against the old one. A file that
# is only imported is not reported, since it has its own run.
export MYPYPATH=$PWD/sdk/python/src
mypy=("$bin/mypy" --strict --untyped-calls-exclude a2a --follow-imports silent)
python_files '*.py' ':!*_0_3.py' ':!interop/frameworks/*/*' ':!sdk/python' ':!crates/*/tests/*' |
    xargs -0 "${mypy[@]}" --cache-dir target/mypy
python_files 'sdk/python/*.py' ':!sdk/python/*_0_3.py' ':!sdk/python/tests' |
    xargs -0 "${mypy[@]}" --cache-dir target/mypy-worker --python-version 3.10
python_files '*_0_3.py' ':!sdk/python/tests' | xargs -0 "${mypy[@]}" --cache-dir target/mypy-0.3 \
    --python-executable "$dir/python-0.3/bin/python"
interop/frameworks/typecheck.sh "$bin/mypy"

cd interop/js
node_modules/.bin/eslint --max-warnings 0 .
node_modules/.bin/tsc
