# Every chore of the project. `just --list` shows them.

# Run the tests
test:
    cargo test --workspace

# Run the tests that need PostgreSQL, on a private server
test-postgres:
    scripts/postgres.sh run cargo test --workspace --tests -- --ignored postgres::

# Format the Rust code
fmt:
    cargo fmt --all
    rustfmt --edition 2024 $(git ls-files 'bench/*.rs')

# Check formatting, lints and generated code
lint:
    cargo fmt --all --check
    rustfmt --check --edition 2024 $(git ls-files 'bench/*.rs')
    cargo clippy --workspace --all-targets --locked -- -D warnings
    cargo run -p a2akit-codegen -- --check
    interop/install.sh
    interop/lint.sh

# Regenerate the gRPC code and the descriptor sets from proto/
codegen:
    cargo run -p a2akit-codegen

# Fuzz the decoders, for SECONDS each
fuzz seconds="600":
    fuzz/run.sh {{seconds}}

# Test against the official Python and JS SDKs, in both directions
interop:
    interop/install.sh
    cargo test --workspace --no-run
    interop/run.py "${CARGO_TARGET_DIR:-target}/debug/a2akit"

# Measure a2akit beside its peers, and update docs/performance.md; `just bench --help` lists the rows
[positional-arguments]
bench *rows:
    PYTHONPATH=bench python3 -m runner "$@"
