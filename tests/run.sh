#!/usr/bin/env bash
# Sets up .venv, then runs every check. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."
source .ci/install
python -m pip install --quiet --requirement requirements-dev.lock

fuzz=(--locked --manifest-path rust/fuzz/Cargo.toml --target-dir target --no-default-features)
for manifest in Cargo.toml rust/fuzz/Cargo.toml benches/crates/Cargo.toml; do
  cargo fmt --manifest-path "$manifest" --all --check
done
cargo clippy --locked --workspace --all-targets -- -D warnings
cargo clippy "${fuzz[@]}" --all-targets -- -D warnings
ruff format --check
ruff check
mypy
python -m mypy.stubtest llm_hygiene._native

cargo test --locked --workspace
cargo test "${fuzz[@]}"
pytest "$@"
