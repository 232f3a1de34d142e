# Every chore of the project. `just --list` shows them.

# Run the tests
test:
    cargo test --workspace

# Run the tests that need PostgreSQL or PgBouncer, on private servers
test-postgres:
    scripts/postgres.sh run cargo test --workspace --tests -- --ignored postgres::

# Format the Rust code
fmt:
    cargo fmt --all
    rustfmt --edition 2024 $(git ls-files 'bench/*.rs' 'fuzz/*.rs')

# Check formatting, lints and types
lint:
    cargo fmt --all --check
    rustfmt --check --edition 2024 $(git ls-files 'bench/*.rs' 'fuzz/*.rs')
    cargo clippy --workspace --all-targets --locked -- -D warnings
    for apart in bench fuzz; do \
        cargo clippy --manifest-path $apart/Cargo.toml --target-dir "${CARGO_TARGET_DIR:-target}" \
            --workspace --all-targets --locked -- -D warnings || exit; \
    done
    shellcheck .ci/run $(git ls-files '*.sh')
    interop/lint.sh
    sdk/node/lint.sh
    interop/console/lint.sh

# Check that each main feature set compiles alone
features:
    scripts/features.sh

# Check the licences of all dependencies; needs cargo-deny
licenses:
    cargo deny check licenses

# Build every package, and compile each from its own files alone
package:
    cargo package --workspace --locked --exclude a2akit-codegen --exclude a2akit-examples \
        --exclude a2akit-lean-example --exclude a2akit-bench-host

# Check that the Rust API and the features of a release remain, and that this check can fail
semver revision="dd72834":
    cargo fmt --manifest-path guard/Cargo.toml --check
    cargo clippy --manifest-path guard/Cargo.toml --all-targets --locked -- -D warnings
    cargo test --manifest-path guard/Cargo.toml --locked
    guard/check.sh {{ quote(revision) }}

# Regenerate the gRPC code and the descriptor sets from proto/
codegen:
    cargo run -p a2akit-codegen

# Fuzz the decoders, for SECONDS each
fuzz seconds="600":
    fuzz/run.sh {{seconds}}

# Test against the official Python and JS SDKs, in both directions, and the official MCP clients
interop:
    interop/install.sh
    cargo test --workspace --no-run
    interop/run.py "${CARGO_TARGET_DIR:-target}/debug/a2akit"

# Test against agent frameworks, in both directions; `just frameworks -k Adk` picks tests
[positional-arguments]
frameworks *flags:
    interop/frameworks/install.sh
    cargo build -p a2akit-cli
    A2AKIT_BINARY="${CARGO_TARGET_DIR:-target}/debug/a2akit" PYTHONPATH=interop \
        python3 -m unittest discover --verbose --start-directory interop/frameworks "$@"

# Test with nginx, a forward proxy, an init, an OpenID provider and a collector; `just infrastructure -k Nginx` picks tests
[positional-arguments]
infrastructure *flags:
    interop/install.sh
    cargo build -p a2akit-cli
    A2AKIT_BINARY="${CARGO_TARGET_DIR:-target}/debug/a2akit" PYTHONPATH=interop \
        "${A2AKIT_INTEROP_DIR:-target/interop}/python-1.0/bin/python" -m unittest discover \
        --verbose --start-directory interop/infrastructure "$@"

# Test the Python and Node libraries, and hold their reference agents to the conformance suite
workers:
    interop/install.sh
    cargo build -p a2akit-cli
    sdk/python/test.sh "${CARGO_TARGET_DIR:-target}/debug/a2akit"
    sdk/node/test.sh "${CARGO_TARGET_DIR:-target}/debug/a2akit"

# Test the console in headless Chromium; SCREENSHOTS=DIR keeps a picture of each page
console:
    cargo build -p a2akit-cli
    interop/console/test.sh "${CARGO_TARGET_DIR:-target}/debug/a2akit"

# Build the wheels and npm packages in target/packages, and run the README's agents from them; `just packages dev` is quicker
packages profile="dist":
    python3 -m venv target/maturin-venv
    target/maturin-venv/bin/pip install --quiet --disable-pip-version-check --requirement packaging/requirements.txt
    rm -rf target/packages
    target/maturin-venv/bin/python packaging/build.py --profile {{ quote(profile) }} target/packages
    PACKAGES="$PWD/target/packages" python3 -m unittest discover --verbose --start-directory packaging

# Measure a2akit beside its peers, and update docs/performance.md; `just bench --help` lists the rows
[positional-arguments]
bench *rows:
    PYTHONPATH=bench python3 -m runner "$@"

# Put well-behaved and ill-behaved callers on a server with a memory budget; `just stress --help` lists the flags
[positional-arguments]
stress *flags:
    PYTHONPATH=bench python3 -m stress "$@"

# Run the conformance suite against the reference agent and our client; reports go to target/conformance
conformance *flags:
    #!/usr/bin/env bash
    set -euo pipefail
    cargo build -p a2akit-cli
    a2akit="${CARGO_TARGET_DIR:-target}/debug/a2akit"
    exec 3< <(RUST_LOG=off exec "$a2akit" demo-server --listen 127.0.0.1:0 --allow-webhook 127.0.0.1 \
        --bearer first-token=first --bearer second-token=second 2>/dev/null)
    trap "kill $!" EXIT
    read -r listening <&3
    "$a2akit" conformance -a "${listening##* }" --bearer first-token --second-bearer second-token \
        --junit target/conformance/agent.xml --html target/conformance/agent.html {{ flags }}
    "$a2akit" conformance client --exec "'$a2akit' conformance-adapter" --a2a-version 1.0,0.3 \
        --junit target/conformance/client.xml --html target/conformance/client.html

# Run the conformance suite on the frameworks and the official SDKs, and update the table in docs/conformance.md
[positional-arguments]
conformance-peers *names:
    interop/install.sh
    interop/frameworks/install.sh
    cargo build -p a2akit-cli
    A2AKIT_BINARY="${CARGO_TARGET_DIR:-target}/debug/a2akit" PYTHONPATH=interop:interop/frameworks \
        python3 interop/verdicts/table.py "$@"

# Write conformance/REQUIREMENTS.md from conformance/cases
conformance-table:
    WRITE_REQUIREMENTS=1 cargo test -p a2akit-conformance --lib the_page_is_the_table
