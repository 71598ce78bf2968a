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
