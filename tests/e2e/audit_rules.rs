//! Each rule, with a case that fires and one that must not.

use crate::prelude::*;

const CALL_F: &str = "int f(void); int main(void) { return f(); }";
const DEFINE_F: &str = "int f(void) { return 0; }";

#[test]
fn nvrtc_needs_an_rpath_for_its_builtins() {
    let (sandbox, lib) = (Sandbox::new(), wheel(NVRTC_13).join("nvidia/cu13/lib"));
    let app = |path: String| {
        sandbox.cc().caller("app", "NVRTC", &[text(&lib.join("libnvrtc.so.13")), &path])
    };
    run_bare(&app(runpath(&lib))).says("nvrtc status 7");
    let audit = sandbox.audit(&sandbox.path("app"), &[]).is(&["error[missing-dlopen]"]);
    audit
        .has("error[missing-dlopen]", "libnvrtc-builtins.so.13.0")
        .has("error[missing-dlopen]", "on app's RUNPATH, which libraries do not inherit");
    run_bare(&app(rpath(&lib))).ok();
    sandbox.audit(&sandbox.path("app"), &[]).is_clean();
}

#[test]
fn loads_that_are_declared() {
    let sandbox = Sandbox::new();
    for (priority, complaints) in [
        ("required", &["error[missing-dlopen]"][..]),
        ("recommended", &["warning[missing-dlopen]"]),
        ("suggested", &[]),
    ] {
        sandbox
            .audit(
                &sandbox.cc().program("app", &(dlopen_note("libplug.so", priority) + MAIN), &[]),
                &[],
            )
            .is(complaints);
    }
    let app = sandbox.cc().program("app", MAIN, &[&rpath(wheel(NVRTC_13).join("nvidia/cu13/lib"))]);
    sandbox
        .audit(&app, &["--load", "nvrtc", "--load", "libnvrtc.so.13"])
        .is_clean()
        .loads("libnvrtc-builtins", &cache());
    sandbox
        .audit(&app, &["--load", "libnvrtc.so.12"])
        .has("error[missing-dlopen]", "another release is at");
}

#[test]
fn tensorrt_needs_its_resources_to_build_engines() {
    let sandbox = Sandbox::new();
    let source = r#"const char *resource = "libnvinfer_builder_resource.so.10.3.0"; int createInferBuilder_INTERNAL() {} int createInferRuntime_INTERNAL() {}"#;
    let library = sandbox.cc().library("lib/libnvinfer.so.10", source, &[]);
    let app = |call: &str| {
        sandbox.cc().program(
            "app",
            &format!("int {call}_INTERNAL(); int main() {{ {call}_INTERNAL(); }}"),
            &[text(&library), &rpath("$ORIGIN/lib")],
        )
    };
    sandbox.audit(&app("createInferRuntime"), &[]).is(&["warning[missing-dlopen]"]);
    sandbox.audit(&app("createInferBuilder"), &[]).is(&["error[missing-dlopen]"]);
    sandbox.cc().library("lib/libnvinfer_builder_resource.so.10.3.0", "", &[]);
    sandbox.audit(&sandbox.path("app"), &[]).is_clean();
}

#[test]
#[ignore = "needs micromamba"]
fn stubs_are_told_by_their_content() {
    let sandbox = Sandbox::new();
    let stubs = conda_12().join(CONDA_LIB).join("stubs");
    copy_tree(&stubs.join("libcuda.so"), &sandbox.path("lib/libcuda.so.1"));
    let app = sandbox.cc().caller(
        "app",
        "DRIVER",
        &[text(&stubs.join("libcuda.so")), &rpath("$ORIGIN/lib")],
    );
    run_bare(&app).says("driver status 34");
    sandbox.audit(&app, &[]).is(&["error[stub-library]"]);

    // The runtime opens the driver by name, and so meets the stub too.
    let runtime = sandbox.unpack(&[CUDART_12], "lib", None).join("libcudart.so.12");
    sandbox
        .audit(
            &sandbox.cc().caller("indirect", "CUDART", &[text(&runtime), &rpath("$ORIGIN/lib")]),
            &[],
        )
        .is(&["error[stub-library]"]);

    link_tree(
        &real_driver().join("libcuda.so.1").canonicalize().unwrap(),
        &sandbox.path("lib/libcuda.so.1"),
    );
    run_bare(&app).says("driver status 0");
    sandbox.audit(&app, &[]).is_clean();
    sandbox.audit(&app, &["--portable"]).is(&["error[bundled-driver]"]);
    fs::rename(sandbox.path("lib/libcuda.so.1"), sandbox.path("lib/libgpu-1a2b3c4d.so")).unwrap();
    sandbox.audit(&sandbox.path("lib"), &["--portable"]).is(&["error[bundled-driver]"]);

    copy_tree(&stubs.join("libnvrtc.so"), &sandbox.path("lib/libnvrtc.so.12"));
    sandbox
        .audit(
            &sandbox.cc().program(
                "app",
                MAIN,
                &[text(&stubs.join("libnvrtc.so")), &rpath("$ORIGIN/lib")],
            ),
            &[],
        )
        .is(&["error[stub-library]"]);
    sandbox
        .audit(&sandbox.cc().program("app", MAIN, &[&rpath(&stubs)]), &[])
        .has("error[stub-library]", "is on app's search path");
}

#[test]
fn the_working_directory_on_a_search_path() {
    let sandbox = Sandbox::new();
    for list in ["/usr/lib:", "lib", ".", "/a::/b"] {
        sandbox
            .audit(&sandbox.cc().program("app", MAIN, &[&runpath(list)]), &[])
            .is(&["error[unsafe-search-path]"]);
    }
    let vendors = wheel(NVRTC_12).join("nvidia/cuda_nvrtc/lib");
    let app = sandbox.cc().caller(
        "app",
        "NVRTC",
        &[text(&vendors.join("libnvrtc.so.12")), &rpath(&vendors)],
    );
    sandbox.audit(&app, &[]).is_clean().has("note[unsafe-search-path]", "libnvrtc.so.12");
    sandbox.audit(&vendors, &[]).is_clean();
}

#[test]
fn a_file_that_the_loader_stops_at() {
    let sandbox = Sandbox::new();
    let library = sandbox.cc().library("lib/libf.so", DEFINE_F, &[]);
    let app = sandbox.cc().program("app", CALL_F, &[text(&library), &rpath("$ORIGIN/lib")]);
    let whole = fs::read(&library).unwrap();
    for (content, cause) in [
        (&whole[..5000], "truncated"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
        (b"", "empty"),
    ] {
        write(&library, content);
        run_bare(&app).fails();
        sandbox.audit(&app, &[]).is(&["error[bad-library]"]).has("error[bad-library]", cause);
        sandbox.audit(&sandbox.dir, &[]).is(&["error[bad-library]"]);
    }
}

#[test]
fn undefined_symbols_of_a_library() {
    let sandbox = Sandbox::new();
    let library = |source: &str| sandbox.cc().library("libx.so", source, &[]);
    let many: String =
        (0..100).map(|n| format!("int gone{n}(); int use{n}() {{ return gone{n}(); }}")).collect();
    sandbox
        .audit(&library(&many), &[])
        .is(&["error[missing-symbol]"])
        .has("error[missing-symbol]", "and 97 more");
    sandbox.audit(&library(&many), &["--allow-undefined", "gone*"]).is_clean();
    for (entry, call) in
        [("PyInit_x", "PyModule_Create2"), ("napi_register_module_v1", "napi_create_object")]
    {
        sandbox
            .audit(&library(&format!("int {call}(); int {entry}() {{ return {call}(); }}")), &[])
            .is_clean();
        sandbox
            .audit(&library(&format!("int {call}(); int plain() {{ return {call}(); }}")), &[])
            .is(&["error[missing-symbol]"]);
        sandbox
            .audit(&library(&format!("int gone(); int {entry}() {{ return gone(); }}")), &[])
            .is(&["error[missing-symbol]"]);
    }
}

#[test]
fn exports() {
    let sandbox = Sandbox::new();
    let inner = sandbox.cc().library("libinner.so", DEFINE_F, &[]);
    sandbox.audit(&inner, &["--require-symbol", "f"]).is_clean();
    sandbox.audit(&inner, &["--require-symbol", "g"]).is(&["error[missing-export]"]);
    let outer =
        |source| sandbox.cc().library("libouter.so", source, &[text(&inner), &rpath("$ORIGIN")]);
    sandbox.audit(&outer(DEFINE_F), &[]).is(&["warning[duplicate-symbol]"]);
    sandbox.audit(&outer("int g() {}"), &["--require-symbol", "f"]).is(&["error[missing-export]"]);
}

#[test]
fn the_two_string_abis() {
    let sandbox = Sandbox::new();
    let cxx = sandbox.compiler("c++");
    let flag = |abi| format!("-D_GLIBCXX_USE_CXX11_ABI={abi}");
    for (function, call) in [
        ("int size(const std::string &s)", "lib::size(\"\")"),
        ("std::string name()", "lib::name().size()"),
    ] {
        let declare = |body| format!("#include <string>\nnamespace lib {{ {function} {body} }}\n");
        let library = |abi| cxx.library("libs.so", &declare("{ return {}; }"), &[&flag(abi)]);
        for (own, other) in [(0, 1), (1, 0)] {
            let app = cxx.program(
                "app",
                &(declare(";") + &format!("int main() {{ return {call}; }}")),
                &[text(&library(own)), &flag(own), &rpath("$ORIGIN")],
            );
            sandbox.audit(&app, &[]).is_clean();
            library(other);
            run_bare(&app).exits(127);
            sandbox
                .audit(&app, &[])
                .is(&["error[missing-symbol]"])
                .has("error[missing-symbol]", format!("compile the caller with {}", flag(other)));
        }
    }
    // The function is hidden, and so only in the full symbol table.
    let source =
        "#include <string>\nnamespace lib { int size(const std::string &s) { return 0; } }";
    let old = cxx.library("libold.so", source, &[&flag(0), "-fvisibility=hidden"]);
    sandbox.audit(&old, &["--cxx-abi=cxx11", "--cxx-namespace=lib"]).is(&["error[cxx-abi]"]);
    sandbox.audit(&old, &["--cxx-abi=cxx11", "--cxx-namespace=other"]).is_clean();
    sandbox.audit(&old, &["--cxx-abi=pre-cxx11", "--cxx-min-symbols=1"]).is_clean();
    sandbox.audit(&old, &["--cxx-abi=pre-cxx11", "--cxx-min-symbols=2"]).is(&["error[cxx-abi]"]);
}

#[test]
fn an_old_libstdcxx_that_shadows_the_systems() {
    let sandbox = Sandbox::new();
    let app = sandbox.compiler("c++").program(
        "app",
        "#include <string>\nint main() { return std::string(\"\").size(); }",
        &[&rpath("$ORIGIN/old")],
    );
    sandbox.audit(&app, &[]).is_clean();
    let versions = sandbox.write("versions", "GLIBCXX_3.4 { global: *; };");
    sandbox.cc().library(
        "old/libstdc++.so.6",
        DEFINE_F,
        &[&format!("-Wl,--version-script={}", text(&versions))],
    );
    run_bare(&app).fails().says("GLIBCXX_3.4.21");
    sandbox
        .audit(&app, &[])
        .is(&["error[missing-version]"])
        .has("error[missing-version]", "too old, and shadows");
}

#[test]
fn the_glibc_floor() {
    let sandbox = Sandbox::new();
    let app = sandbox.cc().program(
        "app",
        "#define _GNU_SOURCE\n#include <unistd.h>\nint main(void) { return !gettid(); }",
        &[],
    );
    sandbox
        .audit(&app, &["--glibc", "2.28"])
        .is(&["error[glibc-too-new]"])
        .has("error[glibc-too-new]", "GLIBC_2.30 for gettid");
    sandbox.audit(&app, &["--glibc", "2.99"]).is_clean();
}

#[test]
fn what_is_portable() {
    let sandbox = Sandbox::new();
    let inside = sandbox.cc().library("dist/lib/libf.so", DEFINE_F, &[]);
    copy_tree(&inside, &sandbox.path("outside/libf.so"));
    let audit = |path: String, audited: &str| {
        sandbox.cc().program(
            "dist/bin/app",
            CALL_F,
            &[text(&inside), "-lm", "-l:libstdc++.so.6", &path],
        );
        sandbox.audit(&sandbox.path(audited), &["--portable"])
    };
    audit(rpath("$ORIGIN/../lib"), "dist").is_clean();
    audit(rpath(sandbox.path("dist/lib")), "dist").is(&["error[not-portable]"]);
    audit(rpath("$ORIGIN/../../outside"), "dist").is(&["error[not-portable]"]);
    audit(rpath("$ORIGIN/../../outside"), "dist/bin/app").is_clean();
    audit(rpath(sandbox.path("outside")), "dist/bin/app").is(&["error[not-portable]"]);
}
