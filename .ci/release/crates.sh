#!/usr/bin/env bash
# Packages both crates, and builds them from their packages: crates.sh [TAG [--publish]]
# A tag must be that of the manifest's version. Nothing is uploaded without --publish.
set -euo pipefail
cd "$(dirname "$0")/../.."

version=$(sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)
tag=${1:-v$version}
if [ "$tag" != "v$version" ]; then
    echo "the tag is $tag, and Cargo.toml has version $version; tag v$version or change the version" >&2
    exit 1
fi

packages=(--locked --package cudalink-build --package cargo-cudalink)
if [ "${2:-}" = --publish ]; then
    cargo publish "${packages[@]}"
else
    cargo package "${packages[@]}"
fi
