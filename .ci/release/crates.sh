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

if [ "${2:-}" != --publish ]; then
    exec cargo package --locked --package cudalink-build --package cargo-cudalink
fi

# A run that failed halfway can be repeated, because a crate that is published already is skipped.
for crate in cudalink-build cargo-cudalink; do
    if ! cargo info --registry crates-io "$crate@$version" >/dev/null 2>&1; then
        cargo publish --locked --package "$crate"
    fi
done
