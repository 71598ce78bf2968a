//! The build script runs again when the choice could change, and at no other time.

use crate::prelude::*;

#[test]
fn a_conda_transaction_chooses_again() {
    let sandbox = Sandbox::new();
    let conda = |action, package| {
        let mut micromamba = sandbox.with_callers_path().command("micromamba");
        micromamba
            .args([
                action,
                "--yes",
                "-c",
                "conda-forge",
                "-p",
                text(&sandbox.path("conda")),
                package,
                "cuda-cudart",
            ])
            .run()
            .ok();
    };
    conda("create", "cuda-version=12.9");
    let project =
        sandbox.with("CONDA_PREFIX", sandbox.path("conda")).project(LINK_CUDART, "cudart");
    project.run_bare().ok().prints("cudart 12090");
    assert!(!project.rebuilds());
    conda("install", "cuda-version=13.0");
    project.run_bare().ok().prints("cudart 13000");
}
