#!/usr/bin/env bash
# Builds a CUDA program, runs it with an empty environment, and audits it and a broken copy.
# Needs Rust, a C compiler and Python's pip. Needs no CUDA and no GPU.
set -euo pipefail
cd "$(dirname "$0")"

step() { printf '\n== %s\n' "$*"; }
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

step "Build the command"
cargo build --manifest-path ../Cargo.toml --package cargo-cudalink --target-dir ../target
PATH=$(cd ../target/debug && pwd):$PATH
export CARGO_TARGET_DIR=$PWD/target

step "Look for CUDA, and install the runtime wheel if there is none"
cargo cudalink doctor --package hello || cargo cudalink install --locked --package hello

step "Build the example without its rpath, to have a broken copy"
CUDALINK_RPATH=none cargo build --package hello
cp target/debug/hello "$scratch/broken"

step "Build it properly, and run it with an empty environment"
cargo build --package hello
env -i target/debug/hello

step "Audit it"
cargo cudalink audit --package hello

step "Run and audit the broken copy"
ran=0 audited=0
env -i "$scratch/broken" || ran=$?
cargo cudalink audit "$scratch/broken" || audited=$?
if [ "$ran" -ne 0 ] && [ "$audited" -eq 1 ]; then
    step "Done: the audit caught the copy that does not start"
elif [ "$ran" -eq 0 ] && [ "$audited" -eq 0 ]; then
    step "Done: this system's loader knows its CUDA, so even the copy starts, as the audit says"
else
    echo "the run (status $ran) and the audit (status $audited) disagree" >&2
    exit 1
fi
