//! What `setup()` makes the linker do.

use crate::prelude::*;

#[test]
fn a_static_library_brings_its_chain() {
    let project = Sandbox::new()
        .with("CONDA_PREFIX", conda_12())
        .project(r#"link = [{ name = "nvrtc", static = true }]"#, "nvrtc");
    project.run_bare().ok().prints("nvrtc status 0");
    dynamic_section(&project.binary()).never_says("libnvrtc");
    project.audit(&[]).is_clean();

    // Its constructors run once with each linker, also in a dependent.
    let table = r#"link = [{ name = "nvrtc", static = true }]"#;
    let dependent = dependent_of(&sys_crate(&project.sandbox, table, "nvrtc"));
    for linker in ["lld", "bfd", "mold"] {
        let built = dependent.artifacts(&["rustc", "--", &format!("-Clink-arg=-fuse-ld={linker}")]);
        run_bare(&built[0]).ok().prints("nvrtc status 0");
        project.sandbox.audit(&built[0], &[]).is_clean();
    }

    // Linked by hand, and so by rust-lld.
    let archives = ["nvrtc", "nvrtc-builtins", "nvptxcompiler"]
        .map(|name| conda_12().join(CONDA_LIB).join(format!("lib{name}_static.a")));
    let arguments = archives.iter().map(|archive| text(archive)).chain(["-lstdc++", "-lm", "-lc"]);
    project.write(
        "build.rs",
        format!(
            "fn main() {{ {} }}",
            arguments
                .map(|argument| format!("println!(\"cargo::rustc-link-arg={argument}\");"))
                .collect::<String>()
        ),
    );
    project.run_bare().ok().prints("nvrtc status 6");
    project.audit(&[]).is(&["warning[skipped-constructors]"]);
}

#[test]
fn the_driver_links_from_condas_stub() {
    assert_links_without_a_driver(&Sandbox::new().with("CONDA_PREFIX", conda_13()));
}

#[test]
fn the_headers_give_every_function_of_nvidias_stub() {
    use cudalink_build::internal::{catalog, discover::DriverSource, link::driver_functions};
    let functions =
        |source| driver_functions::read(catalog::by_name("cuda").unwrap(), &source).unwrap();
    for (conda, headers) in [
        (conda_13(), wheel(CUDART_13).join("nvidia/cu13")),
        (conda_12(), wheel(CUDART_12).join("nvidia/cuda_runtime")),
    ] {
        let real = functions(DriverSource::Stub(conda.join(CONDA_LIB).join("stubs/libcuda.so")));
        let made = functions(DriverSource::Headers(headers.join("include")));
        assert!(real.len() > 600);
        assert_eq!(
            real.iter().filter(|name| !made.contains(name)).collect::<Vec<_>>(),
            Vec::<&String>::new()
        );
    }
}

#[test]
fn a_lazy_driver_reaches_the_real_one() {
    let project = Sandbox::new().with_venv(&[CUDART_13]).project("driver = \"lazy\"", "driver");
    let run = std::process::Command::new(project.binary())
        .env_clear()
        .env("LD_LIBRARY_PATH", real_driver())
        .run();
    // 3 is the real driver's "not initialized".
    run.ok().prints("driver status 0, version 13020").prints("3 3");
}

/// Calls a function that cuDNN forwards to one of its parts, and that needs no GPU.
const CALLS_CUDNN: &str = r#"unsafe extern "C" { safe fn cudnnCreateTensorDescriptor(tensor: &mut usize) -> i32; }
pub fn run() { println!("cudnn status {}", cudnnCreateTensorDescriptor(&mut 0)); }"#;

#[test]
fn a_dependent_finds_the_parts_of_cudnn_whether_or_not_it_is_lazy() {
    let sandbox = Sandbox::new().with_venv(&[CUDART_12, NVRTC_12, CUBLAS_12, CUDNN_9_1]);
    for lazy in [false, true] {
        let sys = sys_crate(&sandbox, &format!("link = [\"cudnn\"]\nlazy = {lazy}"), "empty");
        sys.write("src/lib.rs", CALLS_CUDNN);
        let program = dependent_of(&sys);
        program.run_bare().ok().prints("cudnn status 0");
        program.audit(&[]).is_clean().loads("libcudnn_ops", &sandbox.path("venv"));
    }
}

#[test]
fn torch_says_that_it_cannot_be_lazy() {
    let sandbox = Sandbox::new().with("CUDALINK_ROOT", torch());
    let run = sandbox.project("link = [\"torch\"]\nlazy = true", "empty").run_setup().ok();
    run.prints("torch cannot be lazy, because its interface is C++").prints("link-lib=dylib=torch");
}

#[test]
fn build_makes_a_crate_lazy_that_knows_nothing_of_it() {
    let sandbox = Sandbox::new().with_venv(&[CUDART_12]);
    let project = Project::bare(&sandbox, "app", "").apart();
    project.write("src/main.rs", CALLS_CUDART);
    project.cudalink(&["build", "--lazy"]).ok();
    run_bare(&project.program()).ok().prints("12090");
    sandbox.audit(&project.program(), &["--deny", "warnings"]).passes();

    fs::remove_dir_all(sandbox.path("venv")).unwrap();
    run_bare(&project.program()).ok().prints("0");
    sandbox.audit(&project.program(), &[]).is(&["error[missing-dlopen]"]);
}
