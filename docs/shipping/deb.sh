#!/bin/sh
# Makes PROGRAM.deb from the project here:
# deb.sh PROGRAM VERSION MAINTAINER [--features LIST] [BUILT PROGRAM]...
set -eu
name=$1 version=$2 maintainer=$3
shift 3
umask 022
# A build without CUDA fails, because it would be the wrong release.
export CUDALINK_REQUIRE=1
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

# The libraries get a directory of their own, so they cannot clash with those of other packages.
cargo cudalink bundle --release --out "$stage/opt/$name" "$@"
rm "$stage/opt/$name/.cudalink-bundle.toml"
mkdir -p "$stage/usr/bin" "$stage/DEBIAN"
ln -s "/opt/$name/bin/$name" "$stage/usr/bin/$name"
chmod 755 "$stage"

# The program may need a glibc as new as the one that it was built with.
glibc=$(getconf GNU_LIBC_VERSION | cut -d ' ' -f 2)

# `bundle` names the libraries that the other machine must have. List their packages here.
cat > "$stage/DEBIAN/control" <<CONTROL
Package: $name
Version: $version
Architecture: $(dpkg --print-architecture)
Maintainer: $maintainer
Depends: libc6 (>= $glibc), libgcc-s1, libstdc++6, zlib1g
Description: $name, with the CUDA libraries that it needs
CONTROL

dpkg-deb --root-owner-group --build "$stage" "$name.deb"
cargo cudalink audit --portable "$name.deb"
