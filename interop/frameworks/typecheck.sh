#!/usr/bin/env bash
# Type-checks each framework's programs against that framework. The argument is mypy's path.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
dir=$here/../../target/frameworks
"$here/install.sh"

for wanted in "$here"/*/requirements.in; do
    name=$(basename "$(dirname "$wanted")")
    "$1" --config-file "$here/mypy.ini" --cache-dir "$dir/mypy/$name" \
        --python-executable "$dir/$name/bin/python" "$here/$name"/*.py
done
