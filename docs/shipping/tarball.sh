#!/bin/sh
# Makes NAME.tar.gz from the project in this directory:
# tarball.sh NAME [--features LIST] [BUILT PROGRAM]...
set -eu
name=$1
shift
# A build without CUDA fails, because it would be the wrong release.
export CUDALINK_REQUIRE=1
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

cargo cudalink bundle --release --out "$stage/$name" "$@"
tar --create --gzip --file "$name.tar.gz" --owner=0 --group=0 \
    --exclude=.cudalink-bundle.toml --directory "$stage" "$name"
cargo cudalink audit --portable "$name.tar.gz"
