name: CUDA audit

on: [push, pull_request]

permissions:
  contents: read

jobs:
  audit:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      # Write the repository that you got cudalink from, and a tag or commit of it.
      - uses: OWNER/cudalink@REVISION
        with:
          # If CUDA is behind a feature, add it, as in `--workspace --features cuda`.
          cargo-flags: --workspace
