name: CUDA audit

on: [push, pull_request]

permissions:
  contents: read

jobs:
  audit:
    runs-on: ubuntu-latest
    env:
      # The git URL of cudalink.
      CUDALINK_GIT: ${{ vars.CUDALINK_GIT }}
      # Fail, rather than pass on a CPU fallback.
      CUDALINK_REQUIRE: "1"
    steps:
      - uses: actions/checkout@v4
      - run: cargo install --locked --git "$CUDALINK_GIT" cargo-cudalink
      - run: cargo cudalink install --locked --workspace
      - run: cargo cudalink audit --workspace --release --locked --message-format github
