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

# Prints all that picks an entry of the lock. The legs of a matrix share the lock, and a cache that
# one leg has saved can never be added to.
describe_leg() {
    printf '%s\n' "${PWD#"$root"}" "${FLAGS:-}" "${CARGO_BUILD_TARGET:-}"
    env | { grep -E '^CUDALINK_(CUDA_VERSION|GPUS|MIN_DRIVER)' || true; } | LC_ALL=C sort
}

root=$(dirname "$(cargo locate-project --workspace --message-format plain)")
lock=$root/cudalink.lock
if [ -f "$lock" ]; then
    set_digest=$({ cat "$lock" && describe_leg; } | digest)
    output set-key "cudalink-set-$platform-$set_digest"
    # Each key gets its own home. A restored set would otherwise overwrite one with the same number.
    home=$RUNNER_TEMP/cudalink-home-$set_digest
    output set-dir "$home/sets"
    echo "CUDALINK_HOME=$home" >> "$GITHUB_ENV"

    # The settings of `env --write` name one release, and a lock with several majors has others.
    if grep -q '^\[platforms\..*-cuda[0-9]*\]' "$lock" && grep -qs CUDALINK_WRITTEN "$root"/.cargo/config*; then
        output renew-settings true
    fi
else
    echo "::warning::There is no cudalink.lock, so CUDA is not cached." \
        "Run \`cargo cudalink install\`, and commit the lock."
fi
