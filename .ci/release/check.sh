#!/usr/bin/env bash
# Installs the wheel of build.sh in a fresh venv, and has it audit all the files: check.sh DIR
set -euo pipefail
cd "${1:?name the directory that build.sh wrote}"

venv=$(mktemp -d)
trap 'rm -rf "$venv"' EXIT
# Debian has only `python3`, and Windows may have only `python`.
"$(command -v python || command -v python3)" -m venv "$venv"
PATH=$venv/bin:$venv/Scripts:$PATH
python -m pip install --quiet --no-index --find-links . cargo-cudalink

# Cargo looks in its own directory first, unless PATH has that directory.
PATH=$PATH:${CARGO_HOME:-$HOME/.cargo}/bin
cargo cudalink --version
cargo cudalink audit --portable --glibc 2.17 --deny warnings ./*
