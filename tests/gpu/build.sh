#!/usr/bin/env bash
# Builds the GPU check into a new directory, to be copied to a machine that has a GPU.
# Needs Linux, Rust, a C++ compiler and Python's pip. Needs no CUDA and no GPU.
set -euo pipefail
if [ $# -ne 1 ] || [ -e "$1" ]; then
    echo "usage: $0 DIRECTORY, which must not exist yet" >&2
    exit 2
fi
folder=$(realpath --canonicalize-missing "$1")
cd "$(dirname "$0")"

step() { printf '\n== %s\n' "$*"; }
unfinished=$folder.unfinished
trap 'rm -rf "$unfinished"' EXIT
mkdir -p "$unfinished"/{programs,verdicts}
target=$(cd ../.. && pwd)/target

step "Build the command"
cargo build --locked --manifest-path ../../Cargo.toml --workspace --target-dir "$target"
strip -o "$unfinished/cargo-cudalink" "$target/debug/cargo-cudalink"
cudalink() { "$unfinished/cargo-cudalink" "$@"; }

step "Get CUDA, and build the programs"
cudalink install --locked --workspace
CUDALINK_REQUIRE=1 cargo build --locked --workspace --target-dir "$target/gpu-check"
cp "$target"/gpu-check/debug/{driver,lazy,libraries,numbers} "$unfinished/programs"

step "Build a program for each verdict of the audit"
(
    variables=$(cudalink env --workspace)
    eval "$variables"
    verdicts/build.sh "$unfinished/verdicts"
)

cp run.sh "$unfinished"
mv "$unfinished" "$folder"
step "Done: copy $folder ($(du -sh "$folder" | cut -f1)) to a machine with a GPU, and start its run.sh"
