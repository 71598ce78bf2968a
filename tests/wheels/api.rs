//! The helper's API, as build scripts use it.

use crate::prelude::*;

#[test]
fn setup_returns_what_it_linked() {
    let project = Sandbox::new().with_venv(&[CUDART_12]).project(LINK_CUDART, "cudart");
    project.write("build.rs", fs::read(fixture("programs/setup_and_report.rs")).unwrap());

    project.build().ok().logs("linked CUDA 12.9, which is at least 12.4: true");
    project.run_bare().ok().prints("cudart 12090");
}

#[test]
fn setup_says_when_optional_cuda_is_absent() {
    let project = Sandbox::new().project("link = [\"cudart\"]\noptional = true", "optional");
    project.write("build.rs", fs::read(fixture("programs/setup_and_report.rs")).unwrap());

    project.build().ok().logs("nothing was linked");
    project.run_bare().ok().prints("no CUDA");
}

#[test]
fn a_probe_that_finds_nothing_runs_again_when_cuda_appears() {
    let sandbox = Sandbox::new().with_venv(&[]);
    let project = sandbox.project("", "optional");
    project.write("build.rs", fs::read(fixture("programs/probe_or_go_on.rs")).unwrap());

    project.run_bare().ok().prints("no CUDA");
    assert!(!project.rebuilds());

    sandbox.venv("venv", &[CUDART_12]);
    project.run_bare().ok().prints("cudart 12090");
    assert!(!project.rebuilds());
}

#[test]
fn a_crate_with_links_tells_dependents_where_the_headers_are() {
    let sandbox = Sandbox::new().with_venv(&[CUDART_12]);
    let sys = Project::new(&sandbox, "sys", "", "empty");
    let helper = Project::helper_dependency();
    sys.set_manifest(&format!(
        "links = \"gpu\"\n{helper}[package.metadata.cudalink]\n{LINK_CUDART}"
    ));
    sys.write("src/lib.rs", "");

    let dependency = format!("[dependencies]\n{} = {{ path = \"../sys\" }}", sys.name);
    let app = Project::bare(&sandbox, "app", &dependency);
    app.write("src/main.rs", "fn main() {}");
    app.write("build.rs", fs::read(fixture("programs/read_dep_keys.rs")).unwrap());

    app.build().ok().logs("header true, library true");
}
