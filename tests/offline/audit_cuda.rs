//! CUDA's own rules, on stand-ins: the driver's file and functions, pairs, and run-time loads.

use crate::prelude::*;

const CU_INIT: &str = "int cuInit(void) { return 0; }";

#[test]
fn a_linked_function_needs_the_driver_that_brought_it() {
    let sandbox = Sandbox::new();
    let driver =
        sandbox.cc().library("gone/libcuda.so.1", "int cuLogsCurrent() { return 0; }", &[]);
    let app = |declaration: &str, binding| {
        let source =
            format!("{declaration} int cuLogsCurrent(); int main() {{ cuLogsCurrent(); }}");
        sandbox.cc().program("app", &source, &[text(&driver), binding])
    };

    sandbox.audit(&app("", "-Wl,-z,now"), &["--driver=575"]).is_clean();
    sandbox
        .audit(&app("", "-Wl,-z,now"), &["--driver=570"])
        .has("error[driver-too-old]", "cuLogsCurrent");
    sandbox.audit(&app("", "-Wl,-z,lazy"), &["--driver=570"]).is(&["warning[driver-too-old]"]);
    sandbox.audit(&app("__attribute__((weak))", "-Wl,-z,now"), &["--driver=570"]).is_clean();
}

#[test]
fn what_would_load_as_the_driver_must_be_the_machines() {
    let sandbox = Sandbox::new();
    let image = format!("--sysroot={}", text(&minimal_root(&sandbox)));
    let runtime = sandbox.cc().library("image/opt/libcudart.so.12", "", &[]);
    let app =
        sandbox.cc().program("image/app", MAIN, &[text(&runtime), &rpath("/opt/compat:/opt")]);
    let audit = || sandbox.audit(&app, &[&image]);

    let machines = sandbox.cc().library("image/usr/lib/libcuda.so.1", CU_INIT, &[]);
    audit().is_clean();
    let other =
        sandbox.cc().library("image/opt/compat/libcuda.so.1", &format!("{CU_INIT} int x;"), &[]);
    audit().is(&["warning[wrong-driver]"]).has("warning[wrong-driver]", "forward-compatibility");
    fs::rename(other, sandbox.path("image/opt/libcuda.so.1")).unwrap();
    audit().has("warning[wrong-driver]", "in place of the machine's driver");
    fs::remove_file(sandbox.path("image/opt/libcuda.so.1")).unwrap();

    write(&machines, "");
    audit().is(&["error[bad-library]"]).has("error[bad-library]", "empty");
    copy_tree(&sandbox.cc().library("libnvidia-ml.so.1", "", &[]), &machines);
    audit().is(&["error[wrong-driver]"]).has("error[wrong-driver]", "it is libnvidia-ml.so.1");
}

#[test]
fn cublas_needs_the_cublaslt_of_its_release() {
    let sandbox = Sandbox::new();
    let library = |stem: &str, release: &str| {
        let soname = format!("-Wl,-soname,lib{stem}.so.13");
        let file = sandbox.cc().library(&format!("lib/lib{stem}.so.{release}"), "", &[&soname]);
        symlink(&file, &sandbox.path(&format!("lib/lib{stem}.so.13")));
        file
    };
    let flags = [library("cublas", "13.4.1.2"), library("cublasLt", "13.4.1.3")];
    let app = sandbox.cc().program(
        "app",
        MAIN,
        &[text(&flags[0]), text(&flags[1]), &rpath("$ORIGIN/lib")],
    );

    sandbox.audit(&app, &[]).is_clean();
    library("cublasLt", "13.4.3.1");
    sandbox.audit(&app, &[]).is(&["warning[mixed-versions]"]);
    library("cublasLt", "13.3.0.5");
    sandbox.audit(&app, &[]).is(&["error[mixed-versions]"]);
}

#[test]
fn a_soname_in_the_strings_is_a_note_unless_it_resolves() {
    let sandbox = Sandbox::new();
    let source = "#include <dlfcn.h>
        int f() { return dlopen(\"libcufft.so.12\", 1) || dlopen(\"libcufft.so.11\", 1); }";
    let engine = sandbox.cc().library("libengine.so", source, &[&rpath("$ORIGIN")]);
    let image = format!("--sysroot={}", text(&minimal_root(&sandbox)));
    let mentions_it =
        || sandbox.audit(&engine, &[&image]).is_clean().0.to_string().contains("in its strings");

    assert!(mentions_it());
    sandbox.cc().library("libcufft.so.11", "", &[]);
    assert!(!mentions_it());
}

#[test]
fn a_load_that_only_a_vendors_strings_suggest_is_a_note() {
    let sandbox = Sandbox::new();
    let library =
        sandbox.cc().library("libcufft.so.11", "char *name = \"libnvJitLink.so.12\";", &[]);
    let app = sandbox.cc().program("app", MAIN, &[text(&library), &rpath("$ORIGIN")]);

    sandbox.audit(&app, &[]).is_clean().has("note[missing-dlopen]", "libnvJitLink.so.12");
    sandbox.cc().library("libnvJitLink.so.12", "", &[]);
    sandbox.audit(&app, &[]).is_clean().loads("libnvJitLink", &sandbox.dir);
}

#[test]
fn ggml_opens_the_backends_beside_the_program() {
    let sandbox = Sandbox::new();
    let gone = sandbox.cc().library("gone/libgone.so", "", &[]);
    let ggml = sandbox.cc().library("libggml.so.0", "", &[]);
    let app = sandbox.cc().program("app", MAIN, &[text(&ggml), &rpath("$ORIGIN")]);

    sandbox.cc().library("libggml-cuda.so", "", &[]);
    sandbox.cc().library("libggml-hip.so", "", &[text(&gone)]);
    sandbox.audit(&app, &[]).is_clean().has("note[missing-dlopen]", "libggml-hip.so");
    sandbox.cc().library("libggml-cuda.so", "", &[text(&gone)]);
    sandbox.audit(&app, &[]).has("warning[missing-dlopen]", "libggml-cuda.so");
}

#[test]
fn tensorrt_8_completes_the_name_of_its_resource() {
    let sandbox = Sandbox::new();
    let source =
        r#"char *start = "libnvinfer_builder_resource.so."; int createInferBuilder_INTERNAL() {}"#;
    let library = sandbox.cc().library("libnvinfer.so.8", source, &[]);
    let plugin =
        sandbox.cc().library("libnvinfer_plugin.so.8", "", &[text(&library), &rpath("$ORIGIN")]);
    let source = "int createInferBuilder_INTERNAL(); int main() { createInferBuilder_INTERNAL(); }";
    let app = sandbox.cc().program("app", source, &[text(&library), &rpath("$ORIGIN")]);

    sandbox.audit(&app, &[]).is(&["error[missing-dlopen]"]);
    sandbox.audit(&plugin, &[]).passes();
    sandbox.cc().library("libnvinfer_builder_resource.so.8.6.0", "", &[]);
    sandbox.audit(&app, &[]).is_clean();
}

#[test]
fn nothing_is_required_for_a_vendors_library_that_nothing_loads() {
    let sandbox = Sandbox::new();
    let front = sandbox.cc().library("dist/libcudnn.so.9", "", &[]);
    let dist = sandbox.path("dist");
    sandbox.audit(&dist, &[]).is(&["error[missing-dlopen]"]);

    sandbox.cc().program("dist/app", MAIN, &[]);
    sandbox.audit(&dist, &[]).is(&["error[missing-dlopen]"]);

    let runtime = sandbox.cc().library("dist/libcudart.so.12", "", &[]);
    sandbox.cc().program("dist/worker", MAIN, &[text(&runtime), &rpath("$ORIGIN")]);
    sandbox.audit(&dist, &[]).is(&["warning[missing-dlopen]"]);
    let opens_it = "#include <dlfcn.h>\nint main() { return !dlopen(\"libcudnn.so.9\", 2); }";
    sandbox.cc().program("dist/app", opens_it, &[&rpath("$ORIGIN")]);
    sandbox.audit(&dist, &[]).is(&["error[missing-dlopen]"]);
    sandbox.cc().program("dist/app", MAIN, &[text(&front), &rpath("$ORIGIN")]);
    sandbox.audit(&dist, &[]).is(&["error[missing-dlopen]"]);
}

#[test]
fn a_vendors_part_may_use_the_symbols_of_its_siblings() {
    let sandbox = Sandbox::new();
    let part =
        sandbox.cc().library("torch/lib/libtorch_part.so", "int f(); int g() { return f(); }", &[]);
    sandbox.audit(&part, &[]).is(&["error[missing-symbol]"]);
    sandbox.cc().library("torch/lib/libc10.so", DEFINE_F, &[]);
    sandbox.audit(&part, &[]).is_clean();
}

#[test]
fn advice_names_a_cuda_major_that_has_every_missing_name() {
    let sandbox = Sandbox::new();
    let help_without = |names: &[&str]| {
        let absent = |name: &&str| sandbox.cc().library(&format!("gone/{name}"), "", &[]);
        let libraries: Vec<PathBuf> = names.iter().map(absent).collect();
        let inputs: Vec<&str> = libraries.iter().map(|path| text(path)).collect();
        let app = sandbox.cc().program("app", MAIN, &inputs);
        fs::remove_dir_all(sandbox.path("gone")).unwrap();
        sandbox.cudalink(&["audit", text(&app)]).exits(1)
    };

    // cuRAND has this name in CUDA 11 to 13, cuSPARSE in 12 and 13, and cuSOLVER in 11 and 12.
    help_without(&["libcurand.so.10", "libcusparse.so.12"])
        .prints("install curand`")
        .never_says("--cuda");
    help_without(&["libcurand.so.10", "libcusolver.so.11"])
        .prints("install curand --cuda 12")
        .prints("install cusolver --cuda 12");
    help_without(&["libcurand.so.10", "libcublas.so.11"]).prints("install curand --cuda 11");
    help_without(&["libcudnn.so.8", "libcublas.so.12"]).prints("install 'cudnn 8' --cuda 12");
    help_without(&["libcudart.so.10.2"]).never_says("cudalink install");
}
