#!/usr/bin/env bash
# Fuzzes the parsers, starting from the property tests' samples: run.sh [SECONDS [TARGET]]
# By default each target runs for 60 seconds.
# Needs `cargo install --locked cargo-fuzz`, and MinGW and lld-link for the PE sample.
set -euo pipefail
cd "$(dirname "$0")/../.."

CUDALINK_FUZZ_CORPUS=$PWD/tests/fuzz/corpus cargo test --workspace --test offline parsers:: -- --include-ignored
seconds=${1:-60}
targets=${2:-$(cargo fuzz list --fuzz-dir tests/fuzz)}
for target in $targets; do
    # The parsers are safe Rust, so no sanitizer is needed, and with none no nightly compiler.
    cargo fuzz run --fuzz-dir tests/fuzz --sanitizer none --debug-assertions "$target" -- \
        -max_total_time="$seconds" -timeout=2 -rss_limit_mb=512 -max_len=65536
done
