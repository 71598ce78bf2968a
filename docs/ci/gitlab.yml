cuda-audit:
  image: rust:bookworm
  variables:
    # Write the repository that you got cudalink from, and a commit of it.
    CUDALINK_GIT: https://example.com/OWNER/cudalink.git
    CUDALINK_COMMIT: REVISION
    # Write the features that turn CUDA on, if there are any.
    FEATURES: ""
    # GitLab caches only what is inside the project's directory.
    CARGO_INSTALL_ROOT: $CI_PROJECT_DIR/.cache/command
    CUDALINK_HOME: $CI_PROJECT_DIR/.cache/cudalink
    # A build that would fall back to the CPU fails, because it would prove nothing.
    CUDALINK_REQUIRE: "1"
  cache:
    - key: cudalink-$CUDALINK_COMMIT
      paths: [.cache/command]
      when: always
    - key:
        files: [cudalink.lock]
        # Each job of a matrix installs another part of the lock.
        prefix: $CI_JOB_NAME_SLUG
      paths: [.cache/cudalink/sets]
      when: always
  before_script:
    - apt-get update && apt-get install --yes python3-pip
    - export PATH="$CARGO_INSTALL_ROOT/bin:$PATH"
    # This compiles nothing if the cache has that commit.
    - cargo install --locked --git "$CUDALINK_GIT" --rev "$CUDALINK_COMMIT" cargo-cudalink
    - cargo cudalink install --locked --workspace --features "$FEATURES"
  script:
    - cargo cudalink audit --workspace --release --locked --features "$FEATURES"
