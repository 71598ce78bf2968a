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

#[test]
fn tools_narrow_the_search_and_run_time_files_set_their_variable() {
    let sandbox = Sandbox::new().with_venv(&[CUDART_13]);
    let project = sandbox.project("", "empty");
    project.write(
        "build.rs",
        r#"fn main() {
               let mut config = cudalink_build::Config::new();
               config.link("cudart").tool("nvcc").run_time_file("libdevice").emit().unwrap();
           }"#,
    );
    project
        .write("src/main.rs", r#"fn main() { print!("{}", std::env::var("CUDA_PATH").unwrap()) }"#);
    project.build().exits(101).logs("nvcc");

    let project = project.with("VIRTUAL_ENV", sandbox.venv("full", &NVCC_13));
    let root = PathBuf::from(project.run_bare().ok().stdout);
    assert!(root.join("nvvm/libdevice/libdevice.10.bc").is_file());

    let mut with_own_value = std::process::Command::new(project.binary());
    assert_eq!(with_own_value.env("CUDA_PATH", "/mine").run().ok().stdout, "/mine");
}
