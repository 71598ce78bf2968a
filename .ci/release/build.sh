#!/usr/bin/env bash
# Builds the command's wheel and archive: build.sh DIR [MATURIN'S FLAGS, by default --release]
# They are for this machine, or for CARGO_BUILD_TARGET. It runs on Linux, and in Git's bash on Windows.
set -euo pipefail
mkdir -p "${1:?name the directory for the files}"
out=$(cd "$1" && pwd)
shift
cd "$(dirname "$0")/../.."

target=${CARGO_BUILD_TARGET:-$(rustc --print host-tuple)}
version=$(sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# The tools keep one path, because cargo builds everything again when the linker's path changes.
tools=${CARGO_TARGET_DIR:-$PWD/target}/release-tools
# Debian has only `python3`, and Windows may have only `python`.
"$(command -v python || command -v python3)" -m venv "$tools"
PATH=$tools/bin:$tools/Scripts:$PATH

requirements=(maturin==1.17.2)
flags=("${@:---release}")
if [[ $target == *linux* ]]; then
    # Zig links against an old glibc, so the program runs on every system that CUDA supports.
    requirements+=(ziglang==0.15.2)
    flags+=(--zig --compatibility manylinux_2_17)
else
    # The program then needs no Visual C++ runtime.
    export RUSTFLAGS="${RUSTFLAGS:-} -Ctarget-feature=+crt-static"
fi
python -m pip install --quiet --only-binary :all: "${requirements[@]}"
maturin build --target "$target" --out "$scratch" "${flags[@]}"

# The archive has the very program that the wheel has.
name=cargo-cudalink-$target-v$version
python -m zipfile --extract "$scratch"/*.whl "$scratch/wheel"
mkdir "$scratch/$name"
install -m 755 "$scratch"/wheel/*.data/scripts/* "$scratch/$name"
cp README.md LICENSE-* "$scratch/$name"

cd "$scratch"
if [[ $target == *linux* ]]; then
    tar --create --gzip --owner=0 --group=0 --file "$name.tar.gz" "$name"
else
    python -m zipfile --create "$name.zip" "$name"
fi
mv ./*.whl "$name".* "$out"
