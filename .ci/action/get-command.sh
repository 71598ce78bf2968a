#!/usr/bin/env bash
# Puts `cargo cudalink` on the job's PATH: from the wheel in PACKAGE, from the cache in COMMAND_DIR,
# or else from the source that this script is part of.
set -euo pipefail

if [ -n "$PACKAGE" ]; then
    COMMAND_DIR=$RUNNER_TEMP/cudalink-wheel
    python=$(command -v python || command -v python3)
    "$python" -m pip install --quiet --upgrade --only-binary :all: --target "$COMMAND_DIR" -- "$PACKAGE"
elif [ ! -d "$COMMAND_DIR/bin" ]; then
    # From here, the project's own toolchain file and cargo configuration do not apply.
    cd "$(dirname "$0")/../.."
    cargo install --locked --path cargo-cudalink --root "$COMMAND_DIR"
fi
echo "$COMMAND_DIR/bin" >> "$GITHUB_PATH"
