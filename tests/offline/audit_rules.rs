//! Each rule, with a case that fires and one that must not.

use crate::prelude::*;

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
    run_bare(&app).exits(1).logs("GLIBCXX_3.4.21");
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
