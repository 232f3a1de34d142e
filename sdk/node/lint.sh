#!/usr/bin/env bash
# Lints the Node library and the npm package of the binary, and type-checks their source.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
cd "$here"
npm ci --ignore-scripts --no-audit --no-fund --loglevel=error
node_modules/.bin/tsc --project tsconfig.check.json

# eslint reads only files under the folder that it runs in.
cd ../..
"$here/node_modules/.bin/eslint" --config "$here/eslint.config.js" --max-warnings 0 sdk/node packaging/npm
