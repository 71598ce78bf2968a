//! C++ as people write it, and flags as they pass them.

use crate::prelude::*;

#[test]
fn ordinary_signatures_get_wrappers() {
    let source = "#include <cudalink.h>
        #if false
        CUDALINK_KERNEL absent() {}
        #endif
        namespace a { int sum(const float *, int); }
        CUDALINK_FUNC int a::sum(const float x[], int n = 1) { return x[0] + n; }
        CUDALINK_FUNC __attribute__((noinline)) auto second([[maybe_unused]] int a, int b) noexcept -> int { return b; }
        template <class T = float> [[gnu::cold]] CUDALINK_KERNEL __launch_bounds__(32) k(T x[3], T a = {}) { x[0] = a; }";
    let main = r#"let _ = k_f32; println!("{} {}", sum([2.0].as_ptr(), 3), second(1, 2));"#;
    let keys = "sources = [\"k.cu\"]\ninstantiate = [\"k<float>\"]";
    let project = kernels(&with_nvcc(), keys, &[("k.cu", source)], main);

    for context in ["cuda", "cpu"] {
        project.with("CUDALINK_CONTEXT", context).run_bare().ok().prints("5 2");
    }
}

#[test]
fn a_directory_stands_for_the_gcc_in_it() {
    let sandbox = with_nvcc();
    let project = kernels(&sandbox, "sources = [\"k.cu\"]", &[NOTHING], "")
        .with("NVCC_CCBIN", sandbox.path("compilers"));

    sandbox.script("compilers/gcc", "exec gcc \"$@\"");
    project.build().ok();

    sandbox
        .script("compilers/gcc", "[ \"$1\" = -dumpversion ] && echo 99 && exit; exec gcc \"$@\"");
    clean(&project);
    project.build().refuses(101, "compilers/gcc is version 99");
}

#[test]
fn both_contexts_compute_alike_and_may_have_a_variant_each() {
    let source = "#include <cudalink.h>\n#include <cmath>
        __constant__ float unused = 1;
        CUDALINK_FUNC float maths(float x) { return abs(x) + sqrtf(4) + min(1, 2) + max(x, 0.5f) + rsqrtf(4.f); }
        #ifdef __CUDACC__
        CUDALINK_KERNEL only_here(const __grid_constant__ int n) { __syncthreads(); }
        #endif
        #ifdef FAST
        CUDALINK_FUNC int variant() { return 1; }
        #else
        CUDALINK_FUNC int variant() { return 2; }
        #endif";
    let main = r#"println!("{} {}", maths(-1.25), variant());"#;
    let project = kernels(&with_nvcc(), "sources = [\"k.cu\"]", &[("k.cu", source)], main);
    for context in ["cuda", "cpu"] {
        project.with("CUDALINK_CONTEXT", context).run_bare().ok().prints("5.25 2");
    }
}

#[test]
fn device_linking_follows_the_flags_and_the_sources_as_they_are_now() {
    let sandbox = with_nvcc();
    let sandbox = sandbox.with("CUDALINK_KERNEL_CACHE", sandbox.path("cache"));
    let is_device_linked = |flags: &str, declaration: &str| {
        let user = format!(
            "{declaration};\n__global__ void k(float *x) {{ *x = scale; }}\nextern \"C\" void go() {{ k<<<1, 1>>>(0); }}"
        );
        let project = kernels(
            &sandbox,
            &format!("sources = [\"a.cu\", \"b.cu\"]\nflags = [{flags}]"),
            &[("a.cu", "__constant__ float scale = 2;"), ("b.cu", &user)],
            r#"unsafe extern "C" { fn go(); } go();"#,
        );
        project
            .command("nm")
            .arg(project.binary())
            .run()
            .ok()
            .stdout
            .contains("RegisterLinkedBinary")
    };
    let (shared, own) = ("extern __constant__ float scale", "constexpr float scale = 3");
    assert!(is_device_linked("", shared));
    assert!(!is_device_linked("", own));
    assert!(is_device_linked("\"-w\"", shared));
    assert!(is_device_linked("\"-rdc=true\"", own));
}

#[test]
fn an_options_file_counts_as_flags() {
    let source = "#include <cudalink.h>\nCUDALINK_FUNC int value() { return VALUE; }
        __global__ void needs_sm_80(unsigned *x) { *x = __reduce_add_sync(1, 1u); }";
    let project = kernels(
        &with_nvcc(),
        "sources = [\"k.cu\"]\nflags = [\"--options-file\", \"options\"]",
        &[("k.cu", source)],
        r#"println!("value {}", value());"#,
    );
    for value in [1, 2] {
        project.write("options", format!("-arch=sm_80 -DVALUE={value}"));
        project.run_bare().ok().prints(format!("value {value}"));
    }
}

#[test]
fn include_directories_are_watched_but_not_what_the_script_generates() {
    let source = "#include <cudalink.h>\n#include <made.h>\n#include <value.h>\nCUDALINK_FUNC int value() { return VALUE; }";
    let project = kernels(
        &Sandbox::new().with("CUDALINK_CONTEXT", "cpu"),
        "",
        &[("k.cu", source), ("first/other.h", ""), ("second/value.h", "#define VALUE 1")],
        r#"println!("value {}", value());"#,
    );
    project.set_table("");
    project.write("build.rs", r#"fn main() {
        let out = std::env::var("OUT_DIR").unwrap();
        std::thread::sleep(std::time::Duration::from_millis(50));
        std::fs::write(format!("{out}/made.h"), "").unwrap();
        let kernels = cudalink_build::Kernels::new().source("k.cu").include(out).include("first").include("second");
        cudalink_build::Config::new().kernels(kernels).emit().unwrap();
    }"#);
    project.run_bare().ok().prints("value 1");
    assert!(!project.rebuilds());
    project.write("first/value.h", "#define VALUE 2");
    project.run_bare().ok().prints("value 2");
}
