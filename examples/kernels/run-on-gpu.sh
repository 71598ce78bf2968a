#!/usr/bin/env bash
# Builds this example for the GPU of this machine and runs it, installing nvcc's wheels if need be.
set -euo pipefail
cd "$(dirname "$0")"

cudalink() { cargo run --quiet --manifest-path ../../Cargo.toml --package cargo-cudalink -- "$@"; }
cudalink doctor >/dev/null || cudalink install
CUDALINK_GPUS=native cargo build --target-dir ../target
env -i ../target/debug/kernels
