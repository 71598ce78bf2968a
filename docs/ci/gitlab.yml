cuda-audit:
  image: rust:bookworm
  variables:
    # Fail, rather than pass on a CPU fallback.
    CUDALINK_REQUIRE: "1"
  before_script:
    - apt-get update && apt-get install --yes python3-pip
    # CUDALINK_GIT is a project variable with the git URL of cudalink.
    - cargo install --locked --git "$CUDALINK_GIT" cargo-cudalink
    - cargo cudalink install --locked --workspace
  script:
    - cargo cudalink audit --workspace --release --locked
