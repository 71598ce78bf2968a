#!/usr/bin/env bash
# Gives action.yml the key and the directory of its two caches: the command, and the locked set.
set -euo pipefail

output() { printf '%s=%s\n' "$1" "$2" >> "$GITHUB_OUTPUT"; }
digest() { sha256sum | cut -c1-32; }
# A compiled program may need the glibc of the image that it was compiled on.
platform=$RUNNER_OS-$RUNNER_ARCH-${ImageOS:-}

source_digest=$(
    cd "$(dirname "$0")/../.."
    find Cargo.toml Cargo.lock cargo-cudalink cudalink-build -type f -print0 |
        LC_ALL=C sort -z | xargs -0 sha256sum | digest
)
output command-key "cudalink-command-$platform-$source_digest"
output command-dir "$RUNNER_TEMP/cudalink-command-$source_digest"

lock=$(dirname "$(cargo locate-project --workspace --message-format plain)")/cudalink.lock
if [ -f "$lock" ]; then
    lock_digest=$(digest < "$lock")
    output set-key "cudalink-set-$platform-$lock_digest"
    # Each lock gets its own home. A restored set would otherwise overwrite one with the same number.
    home=$RUNNER_TEMP/cudalink-home-$lock_digest
    output set-dir "$home/sets"
    echo "CUDALINK_HOME=$home" >> "$GITHUB_ENV"
else
    echo "::warning::There is no cudalink.lock, so CUDA is not cached." \
        "Run \`cargo cudalink install\`, and commit the lock."
fi
