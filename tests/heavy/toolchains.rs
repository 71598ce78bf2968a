//! `build` with the real nvcc, and the C++ compilers that it chooses or installs.

use crate::prelude::*;

const KERNEL: &str = r#"#include <stdexcept>
#include <string>
#include <vector>
__global__ void kernel(float *x) { *x = 1; }
int calls;
extern "C" int go() {
    try { throw std::runtime_error(std::to_string(std::vector<int>(++calls).size())); }
    catch (const std::exception &error) { kernel<<<1, 1>>>(nullptr); return error.what()[0] - '1'; }
}"#;

const CALLS_GO: &str = r#"unsafe extern "C" { safe fn go() -> i32; }
fn main() { std::process::exit(std::thread::spawn(|| go()).join().unwrap()) }"#;

/// A project whose build script makes `libk.a` in `OUT_DIR` with a shell command.
fn project_built_by(sandbox: &Sandbox, table: &str, line: &str) -> Project {
    let project = Project::bare(sandbox, "app", table).apart();
    project.write("k.cu", KERNEL);
    project.write("src/main.rs", CALLS_GO);
    project.add_script(line, &["static=k", "stdc++"]);
    project
}

const BY_NVCC: &str = "$CUDA_PATH/bin/nvcc -ccbin c++ -arch=native -lib k.cu -o $OUT_DIR/libk.a";

fn with_nvcc() -> Sandbox {
    let sandbox = Sandbox::new().with_callers_path();
    sandbox.with("CUDALINK_ROOT", sandbox.site("nvcc", &NVCC_13))
}

/// Puts a gcc first on `PATH` that is the real one with further options.
fn with_default_gcc(sandbox: &Sandbox, names: &[&str], options: &str) -> Sandbox {
    for name in names {
        let real = if name.contains("++") { "g++" } else { "gcc" };
        sandbox.script(&format!("gcc/{name}"), &format!(r#"exec /usr/bin/{real} {options} "$@""#));
    }
    sandbox.with_on_path(&sandbox.path("gcc"))
}

#[test]
fn cmakes_native_is_the_chosen_gpus() {
    let sandbox = with_nvcc();
    let project = project_built_by(&sandbox, "", "cmake -B $OUT_DIR && cmake --build $OUT_DIR");
    project.write(
        "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.24)\nset(CMAKE_CUDA_ARCHITECTURES native)\n\
         project(k CUDA)\nadd_library(k STATIC k.cu)",
    );

    for (gpu, other) in [("--gpu=sm_90", "--gpu=sm_80"), ("--gpu=sm_80", "--gpu=sm_75")] {
        project.build_untouched(&[gpu]).never_says("warning");
        run_bare(&project.program()).ok();
        sandbox.audit(&project.program(), &[gpu]).is_clean();
        sandbox.audit(&project.program(), &[other]).is(&["error[no-gpu-code]"]);
    }
}

#[test]
fn a_crate_that_keeps_its_own_gpu_is_reported_after_the_build() {
    let project = project_built_by(&with_nvcc(), "", &BY_NVCC.replace("native", "sm_90"));
    project.cudalink(&["build", "--gpu=sm_80"]).ok().logs("warning[no-gpu-code]").logs("sm_80");
    project.cudalink(&["build", "--gpu=sm_90"]).ok().never_says("warning");
}

#[test]
fn a_gcc_that_is_too_new_or_makes_no_position_independent_code_is_worked_around() {
    let sandbox = with_default_gcc(&with_nvcc(), &["c++"], "-fno-pie");
    let project = project_built_by(&sandbox, "", BY_NVCC);
    let by_plain_cargo = project.with("CUDA_PATH", sandbox.path("nvcc/nvidia/cu13"));
    sandbox.explains(&by_plain_cargo.build().fails(), "not compiled as position-independent");
    project.build_untouched(&[]).never_says("does not accept");
    run_bare(&project.program()).ok();

    with_default_gcc(&sandbox, &["c++", "g++", "gcc"], "-U__GNUC__ -D__GNUC__=99");
    project.cargo(&["clean"]).ok();
    sandbox.explains(&by_plain_cargo.build().fails(), "too new for this nvcc");
    project.build_untouched(&[]).logs("/usr/bin/g++-").logs("nvcc does not accept the default");
    run_bare(&project.program()).ok();
}

#[test]
fn a_glibc_that_is_too_new_for_nvcc_gets_a_compiler_with_older_headers() {
    // As glibc 2.41 does for CUDA 12, this breaks every compiler of the machine.
    let sandbox = with_nvcc();
    sandbox.write("glibc/bits/mathcalls.h", "extern \"C\" double cospi(double) noexcept(true);");
    let numbered =
        (7..=30).flat_map(|release| [format!("g++-{release}"), format!("clang++-{release}")]);
    let mut names: Vec<String> = numbered.filter(|name| is_installed(name)).collect();
    names.extend(["c++", "g++", "clang++"].map(String::from));
    let names: Vec<&str> = names.iter().map(String::as_str).collect();
    let sandbox =
        with_default_gcc(&sandbox, &names, &format!("-I{}", text(&sandbox.path("glibc"))));

    let project =
        project_built_by(&sandbox, "[package.metadata.cudalink]\ntools = 'nvcc'", BY_NVCC);
    project.cudalink(&["build", "--offline"]).refuses(2, "nvcc accepts no C++ compiler");
    project.build_untouched(&[]).logs("Installed gcc 13");

    sandbox.cudalink(&["list"]).ok().prints("compiler in");
    sandbox.cudalink(&["uninstall", "--unused"]).ok().logs("compilers/x86_64-linux-gcc13");
    run_bare(&project.program()).ok();
}

#[test]
fn a_bundle_for_an_older_glibc_starts_on_it_and_the_lock_covers_the_compiler() {
    let sandbox = bare_machine();
    let table = "[package.metadata.cudalink]\ntools = 'nvcc'\ngpus = 'sm_80'";
    let line = format!("{BY_NVCC} -include cuda_profiler_api.h -Xcompiler -fopenmp");
    let project = project_built_by(&sandbox, table, &line);
    project.replace_in(
        "k.cu",
        "    try {",
        "#pragma omp parallel num_threads(2)\n    std::to_string(1);\n    try {",
    );
    project.replace_in("build.rs", r#""stdc++""#, r#""stdc++", "gomp""#);
    let start_on_old_glibc = |project: &Project| {
        fs::remove_dir_all(sandbox.path("dist")).ok();
        project.cudalink(&["bundle", "--out", "../dist"]).ok();
        let libraries =
            conda(&["sysroot_linux-64=2.28"]).join("x86_64-conda-linux-gnu/sysroot/lib64");
        let mut loader = sandbox.command(libraries.join("ld-linux-x86-64.so.2"));
        let gcc_runtime = conda(&["libgcc-ng=9", "libstdcxx-ng=9"]).join("lib");
        loader.arg("--library-path").arg(std::env::join_paths([libraries, gcc_runtime]).unwrap());
        loader.arg(sandbox.path("dist/bin").join(&project.name)).run()
    };

    sandbox.explains(&start_on_old_glibc(&project).fails(), "cargo cudalink build --glibc 2.28");
    let audit = sandbox.audit(&project.program(), &["--glibc=2.28"]);
    audit.has("error[glibc-too-new]", "cargo cudalink build --glibc 2.28");

    project.set_manifest(&format!("{table}\nglibc = '2.28'"));
    project.cudalink(&["install", "profiler"]).ok().logs("Installed gcc 13 for glibc 2.28");
    assert!(project.read("cudalink.lock").contains("gxx_impl_linux-64"));
    project.build_untouched(&["--locked", "--offline"]).never_says("warning");
    start_on_old_glibc(&project).ok();
    sandbox.audit(&sandbox.path("dist"), &["--portable", "--glibc=2.28"]).is_clean();

    let program = fs::read(project.program()).unwrap();
    assert!(!String::from_utf8_lossy(&program).contains("home/compilers"));
    project
        .cudalink(&["build", "--locked", "--glibc=2.17"])
        .refuses(2, "no compiler for glibc 2.17");

    sandbox.write("plain.cpp", "int main() {}");
    sandbox.cudalink(&["exec", "--glibc=2.28", "--", "sh", "-c", "make plain"]).ok();
    sandbox.audit(&sandbox.path("plain"), &["--glibc=2.28"]).is_clean();
    sandbox.cudalink(&["uninstall", "--unused"]).ok().never_says("compilers/x86_64");
}

#[test]
#[ignore = "slow: fetches every package of a toolkit"]
fn every_header_of_a_toolkit_is_named_with_what_has_it() {
    let site = wheel_with_dependencies("cuda-toolkit[all]==13.5.0");
    let sandbox = Sandbox::new().with("CUDALINK_SOURCES", "installed");
    sandbox.script(
        "bin/make",
        r#"echo "a.c:1: fatal error: $1: No such file or directory" >&2; exit 1"#,
    );
    let sandbox = sandbox.with_on_path(&sandbox.path("bin"));

    // These are only for other headers of their own package to include.
    const INNER: [&str; 9] = [
        "generated_",
        "sm_",
        "host_",
        "common_functions",
        "math_functions",
        "cudart_platform",
        "surface_indirect",
        "texture_indirect",
        "fatbinary_section",
    ];
    let entries = site.join("nvidia/cu13/include").read_dir().unwrap();
    let names = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let headers: Vec<String> = names
        .filter(|name| name.ends_with(".h") && !INNER.iter().any(|start| name.starts_with(start)))
        .collect();
    assert!(headers.len() > 100);

    for header in headers {
        let failed = sandbox.cudalink(&["exec", "--", "make", &header]).exits(1);
        assert!(failed.stderr.contains("the build seems to lack"), "nothing provides {header}");
    }
    for name in ["profiler", "nvptxcompiler", "cuxxfilt", "opencl", "sanitizer"] {
        Sandbox::new().with("CUDALINK_ROOT", &site).cudalink(&["exec", name, "--", "true"]).ok();
    }
}
