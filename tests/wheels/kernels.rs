//! Compiling kernels, with the real nvcc from its wheels.

use crate::prelude::*;

const TYPES: &str = include_str!("../fixtures/signatures.cu");

#[test]
fn the_example_computes_on_the_cpu_with_no_cuda() {
    let project = Project::example(&Sandbox::new().with("CUDALINK_CONTEXT", "cpu"), "kernels");
    project.run_bare().ok().prints("the sum is 1000000 in the cpu context");
    project.audit(&[]).is(&["warning[no-gpu-code]"]).has("warning[no-gpu-code]", "for the CPU");
    project.audit(&["--portable"]).is(&["error[no-gpu-code]"]);
    let requiring = project.sandbox.with("CUDALINK_REQUIRE", "1");
    let report = requiring.audit(&project.binary(), &["--gpu=sm_80"]);
    report.is(&["error[no-gpu-code]"]).has("error[no-gpu-code]", "in the `cuda` context");

    // The file alone tells too, whichever linker has made it.
    for program in [project.binary_at("by-lld"), project.linked_by_gnu_ld(&[])] {
        project.sandbox.audit(&program, &[]).is_clean();
        project.sandbox.audit(&program, &["--gpu=sm_80"]).is(&["error[no-gpu-code]"]);
    }
    project.sandbox.audit(cli(), &["--gpu=sm_80"]).lacks("no-gpu-code");
    project
        .cargo(&["clippy", "--", "-D", "warnings", "-D", "clippy::undocumented_unsafe_blocks"])
        .ok();
}

#[test]
fn the_example_builds_for_the_gpus_that_it_names() {
    let project = Project::example(&with_nvcc(), "kernels");
    for binary in [project.binary_at("by-lld"), project.linked_by_gnu_ld(&[])] {
        if has_driver() {
            run_bare(&binary).ok().prints("in the cuda context");
        } else {
            run_bare(&binary).exits(1).logs("CUDA error 35");
        }
    }
    project.audit(&[]).is_clean();
    project.audit(&["--gpu", "sm_120"]).is_clean().has("note[no-gpu-code]", "JIT");
    project.audit(&["--gpu", "sm_75"]).is(&["error[no-gpu-code]"]);
    project.with("CUDALINK_GPUS", "9.0").audit(&[]).has("error[no-gpu-code]", "sm_80");
}

#[test]
fn plain_cargo_asks_again_after_nvidia_smi_has_failed() {
    let sandbox = with_nvcc().with_gpu("H100, 9.0");
    let project = kernels(&sandbox, "sources = [\"k.cu\"]", &[NOTHING], LAUNCH_NOTHING);
    sandbox.script("smi/nvidia-smi", "exit 9");
    project.build().ok().logs("nvidia-smi failed");

    sandbox.with_gpu("H100, 9.0");
    project.build().ok().never_says("nvidia-smi failed");
    assert!(!project.rebuilds());
    sandbox.audit(&project.binary(), &["--gpu", "sm_90"]).is_clean();
    sandbox.audit(&project.binary(), &["--gpu", "sm_80"]).is(&["error[no-gpu-code]"]);
}

#[test]
fn without_nvcc_the_cpu_context_is_the_announced_fallback() {
    let sandbox = Sandbox::new().with_venv(&[CUDART_12]);
    let project = kernels(&sandbox, "sources = [\"k.cu\"]", &[NOTHING], LAUNCH_NOTHING);
    project
        .build()
        .refuses(101, "the wheels for CUDA 12 and older have no nvcc")
        .logs("cargo cudalink install cudart nvcc");
    project.with("DOCS_RS", "1").cargo(&["check"]).ok();
    project.set_table("optional = true\nkernels.sources = [\"k.cu\"]");
    project.build().ok().logs("kernels run in the CPU context");
    project.run_bare().ok().prints("cpu Ok(())");
    project.with("CUDALINK_REQUIRE", "1").build().refuses(101, "CUDALINK_REQUIRE");
    project.sandbox.venv("venv", &NVCC_13);
    project.run_bare().ok().prints(if has_driver() { "cuda Ok" } else { "cuda Err(CUDA error 35" });
}

#[test]
fn signatures_includes_and_defines_in_both_contexts() {
    let keys = r#"sources = ["src/*.cu"]
        instantiate = ["fill<unsigned char, 3>", "deep::er::fill<double, -1>"]
        include = ["my include, é"]
        defines = ['TEXT="a, $(b) `c`"']"#;
    let main = r#"
        println!("{} {:?} {}", mix(true, 0, 1 << 40, c"a".as_ptr(), std::ptr::null_mut()), std::ffi::CStr::from_ptr(text()), total(2, [1.5, 2.0].as_ptr()));
        if CONTEXT == "cpu" {
            let (mut bytes, mut doubles, mut grid) = ([0; 300], [0.0; 2], [0; 4]);
            fill_u8_3(Launch::threads(1), 300, bytes.as_mut_ptr()).unwrap();
            fill_f64_neg1(Launch::threads(2usize), 2, doubles.as_mut_ptr()).unwrap();
            indices(Launch::new([1, 2, 1], [2, 1, 1]), grid.as_mut_ptr()).unwrap();
            indices(Launch::threads(0), std::ptr::null_mut()).unwrap();
            println!("{} {doubles:?} {grid:?} {:?}", bytes[299], indices(Launch::new([1; 3], [2000, 1, 1]), std::ptr::null_mut()));
        }"#;
    let project = kernels(
        &with_nvcc(),
        keys,
        &[("src/types.cu", TYPES), ("my include, é/scale.h", "#define SCALE 2")],
        main,
    );
    let of_host_functions = r#"1099511627874 "a, $(b) `c`" 3.5"#;
    project.run_bare().ok().prints(of_host_functions);
    project
        .with("CUDALINK_CONTEXT", "cpu")
        .run_bare()
        .ok()
        .prints(of_host_functions)
        .prints("6 [-2.0, -2.0] [0, 1, 10, 11] Err(CUDA error 9");
}

#[test]
fn plain_sources_are_device_linked_when_they_need_it() {
    let caller = "__device__ int helper();\n__global__ void k(int *x) { *x = helper(); }\nextern \"C\" int go() { k<<<1, 1>>>(0); return cudaGetLastError(); }";
    let main = r#"unsafe extern "C" { fn go() -> i32; } println!("status {}", go());"#;
    let project = kernels(
        &with_nvcc(),
        r#"sources = ["a.cu", "b.cu"]"#,
        &[("a.cu", caller), ("b.cu", "__device__ int helper() { return 1; }")],
        main,
    );
    for binary in [project.binary_at("by-lld"), project.linked_by_gnu_ld(&[])] {
        run_bare(&binary).ok().prints("status");
    }
    project.audit(&["--gpu", "sm_75", "--gpu", "sm_90"]).is_clean();
    project.set_table("kernels = { sources = [\"a.cu\", \"b.cu\"], device-link = false }");
    project.build().refuses(101, "Unresolved extern function");
}

#[test]
fn ptx_and_fatbin_constants() {
    let source = [("add-one.cu", "extern \"C\" __global__ void add_one(float *x) { *x += 1; }")];
    let keys = |output| {
        format!("sources = [\"add-one.cu\"]\ngpus = [\"sm_90\", \"sm_80\"]\noutput = \"{output}\"")
    };
    let main =
        r#"assert_eq!(ADD_ONE_PTX_CSTR.to_str(), Ok(ADD_ONE_PTX)); println!("{ADD_ONE_PTX}");"#;
    let project = kernels(&with_nvcc(), &keys("ptx"), &source, main);
    // A debug build, and yet optimised.
    project.run_bare().ok().prints(".target sm_80\n").prints(".entry add_one(");
    project.audit(&[]).is_clean().has("note[no-gpu-code]", "JIT");
    dynamic_section(&project.binary()).never_says("libcudart");
    project
        .set_table(&format!("[package.metadata.cudalink.kernels]\n{}\ndebug = true", keys("ptx")));
    project.run_bare().ok().prints(".target sm_80, debug");

    let project = kernels(
        &project.sandbox,
        &keys("fatbin"),
        &source,
        r#"println!("{:x?} {}", &std::hint::black_box(ADD_ONE_FATBIN)[..4], ADD_ONE_FATBIN.as_ptr() as usize % 8);"#,
    );
    project.run_bare().ok().prints("[50, ed, 55, ba] 0");
    project.audit(&[]).is_clean();
    project.audit(&["--gpu", "sm_75"]).is(&["error[no-gpu-code]"]);
}

#[test]
fn mistakes_name_their_file_and_line() {
    let sandbox = Sandbox::new().with("CUDALINK_CONTEXT", "cpu");
    let marked = |text: &str| format!("#include <cudalink.h>\n{text}");
    for (keys, first, second, message) in [
        ("", "struct S {};\nCUDALINK_KERNEL f(int n,\n S s) {}", "", "a.cu:4: `f` cannot pass `S`"),
        ("", "CUDALINK_KERNEL f(float **x) {}", "", "a.cu:2: `f` cannot pass `float * *`"),
        ("", "CUDALINK_KERNEL f(int &x) {}", "", "a.cu:2: `f` cannot pass"),
        (
            "",
            "CUDALINK_KERNEL f() {}",
            "\nCUDALINK_KERNEL f() {}",
            "`f` is defined in both a.cu:2 and b.cu:3",
        ),
        (
            "",
            "extern \"C\" void g() {}",
            "extern \"C\" void g() {}",
            "`g` is defined in both a.cu and b.cu",
        ),
        (
            "instantiate = [\"axpi<float>\"]",
            "template <class T> CUDALINK_KERNEL axpy(T) {}",
            "",
            "did you mean `axpy`?",
        ),
        ("instantiate = [\"f<int>; system()\"]", "", "", "cannot read"),
        ("defines = [\"A=1\\n#error\"]", "", "", "cannot define"),
        ("", "int broken = nowhere;", "", "a.cu:2:14: error: "),
        // Here the text says one thing and the compiler another.
        ("", "#define float double\nCUDALINK_KERNEL f(float x) {}", "", "float is redefined"),
        ("", "#define int unsigned\nCUDALINK_KERNEL f(int x) {}\n#undef int", "", "invalid "),
        ("cpu-flags = [\"-flto\"]", "CUDALINK_KERNEL f() {}", "", "lacks the wrapper `f`"),
    ] {
        let files = [("a.cu", &*marked(first)), ("b.cu", &*marked(second))];
        kernels(&sandbox, &format!("sources = [\"a.cu\", \"b.cu\"]\n{keys}"), &files, "")
            .build()
            .refuses(101, message);
    }
}

#[test]
fn nvccs_limits_are_caught_early_and_its_errors_shown() {
    let sandbox = with_nvcc();
    let project = kernels(
        &sandbox,
        "sources = [\"k.cu\"]",
        &[("k.cu", "__global__ void k() { int unused = 1; }")],
        "",
    );
    project.build().ok().logs("k.cu(1): warning #177-D");
    project
        .with("CUDALINK_GPUS", "sm_70")
        .build()
        .refuses(101, "cannot compile for sm_70")
        .logs("it has sm_75, sm_80");
    let future = sandbox
        .script("bin/future-g++", "[ \"$1\" = -dumpversion ] && echo 99 && exit; exec g++ \"$@\"");
    project
        .with("CXX", future)
        .build()
        .refuses(101, "is version 99, and this nvcc accepts g++ up to 15")
        .logs("is installed and fits; set CXX=/usr/bin/g++");
    project.write("k.cu", "\n__global__ void k() { nowhere(); }");
    project.build().refuses(101, "k.cu(2): error: identifier \"nowhere\" is undefined");
}
