//! The message, notes and help of each kind of finding.

use crate::transcript::Transcript;
use cudalink_tests::c::{CALL_F, DEFINE_F, MAIN, rpath, runpath};
use cudalink_tests::stand_ins::{CUDART_13, NVRTC_13};
use cudalink_tests::{Runner, Sandbox, text};
use std::fs::{self, File};
use std::io::Write;
use zip::write::SimpleFileOptions;

const LIB: &str = "venv/lib/python3.11/site-packages/nvidia/cu13/lib";

/// Puts a driver in `lib`, so that the audit says the same whether or not this machine has one.
fn add_driver(sandbox: &Sandbox, lib: &str) {
    sandbox.cc().library(&format!("{lib}/libcuda.so.1"), "int cuInit(int f) { return 0; }", &[]);
}

#[test]
fn libraries_that_do_not_load() {
    let sandbox = Sandbox::new();
    let cc = sandbox.cc();
    let mut transcript = Transcript::new(&sandbox);
    let library = cc.library("lib/libf.so", DEFINE_F, &[]);
    cc.program("app", CALL_F, &[text(&library), &rpath("$ORIGIN/lib")]);

    let whole = fs::read(&library).unwrap();
    let mut for_aarch64 = whole.clone();
    for_aarch64[18] = 183; // `e_machine` becomes `EM_AARCH64`.
    let git_lfs = b"version https://git-lfs.github.com/spec/v1\n";
    for content in [&whole[..5000], git_lfs, b"INPUT(libf.so.1)\n", b"", &for_aarch64] {
        sandbox.write("lib/libf.so", content);
        transcript.cudalink(&sandbox, "audit app");
    }

    let inner = cc.library("lib/libinner.so", "", &[]);
    cc.library("lib/libf.so", DEFINE_F, &[text(&inner)]);
    cc.program("app", CALL_F, &[text(&library), &runpath("$ORIGIN/lib")]);
    transcript.cudalink(&sandbox, "audit app");
    transcript.assert_matches("findings-libraries");
}

#[test]
fn symbols() {
    let sandbox = Sandbox::new();
    let cc = sandbox.cc();
    let mut transcript = Transcript::new(&sandbox);
    let versioned = |version: &str| {
        let script = sandbox.write("versions", format!("{version} {{ global: *; }};"));
        cc.library("libf.so", DEFINE_F, &[&format!("-Wl,--version-script={}", text(&script))])
    };

    let library = cc.library("libf.so", DEFINE_F, &[]);
    cc.program("app", CALL_F, &[text(&library), &rpath("$ORIGIN")]);
    cc.library("libouter.so", DEFINE_F, &[text(&library), &rpath("$ORIGIN")]);
    transcript.cudalink(&sandbox, "audit libouter.so --require-symbol g --expect libz.so.1");

    cc.library("libf.so", "", &[]);
    transcript.cudalink(&sandbox, "audit app");

    cc.program("app", CALL_F, &[text(&versioned("F_2")), &rpath("$ORIGIN")]);
    versioned("F_1");
    transcript.cudalink(&sandbox, "audit app");

    let source = "#define _GNU_SOURCE\n#include <unistd.h>\nint f(void) { return gettid(); }";
    cc.library("libnew.so", source, &[]);
    transcript.cudalink(&sandbox, "audit libnew.so --glibc 2.28 --allow bad-library");
    transcript.assert_matches("findings-symbols");
}

#[test]
fn string_abis() {
    // These are `lib::size(const std::string &)` in the two ABIs.
    const OLD: &str = "_ZN3lib4sizeERKSs";
    const NEW: &str = "_ZN3lib4sizeERKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE";

    let sandbox = Sandbox::new();
    let cc = sandbox.cc();
    let define = |name| cc.library("libs.so", &format!("int {name}(void) {{ return 0; }}"), &[]);
    let source = format!("int {NEW}(void); int main(void) {{ return {NEW}(); }}");
    cc.program("app", &source, &[text(&define(NEW)), &rpath("$ORIGIN")]);
    define(OLD);

    let mut transcript = Transcript::new(&sandbox);
    transcript.cudalink(&sandbox, "audit app");
    transcript.cudalink(&sandbox, "audit libs.so --cxx-abi cxx11 --cxx-namespace lib");
    transcript.cudalink(&sandbox, "audit libs.so --cxx-abi pre-cxx11 --cxx-min-symbols 2");
    transcript.assert_matches("findings-cxx-abi");
}

#[test]
fn search_paths() {
    let sandbox = Sandbox::new();
    let cc = sandbox.cc();
    let mut transcript = Transcript::new(&sandbox);

    cc.program("relative", MAIN, &[&runpath("lib:")]);
    transcript.cudalink(&sandbox, "audit relative");

    let library = cc.library("outside/libf.so", DEFINE_F, &[]);
    cc.program("dist/app", CALL_F, &[text(&library), &runpath(sandbox.path("outside"))]);
    add_driver(&sandbox, "dist");
    transcript.cudalink(&sandbox, "audit dist --portable");

    sandbox.write("target/CACHEDIR.TAG", "# This file is a cache directory tag created by cargo.");
    sandbox.write("target/.rustc_info.json", "{}");
    let out = "target/debug/build/sys-0123456789abcdef/out";
    let built = cc.library(&format!("{out}/libf.so"), DEFINE_F, &[]);
    cc.program("from-target", CALL_F, &[text(&built), &rpath(sandbox.path(out))]);
    transcript.cudalink(&sandbox, "audit from-target");
    transcript.assert_matches("findings-search-paths");
}

#[test]
fn toolkit_libraries() {
    let sandbox = Sandbox::new().with_stand_ins(&[CUDART_13, NVRTC_13]);
    let cc = sandbox.cc();
    let mut transcript = Transcript::new(&sandbox);
    let lib = sandbox.path(LIB);
    let (cudart, nvrtc) = (lib.join("libcudart.so.13"), lib.join("libnvrtc.so.13"));
    add_driver(&sandbox, "driver");
    let with_driver = format!("{}:$ORIGIN/driver", text(&lib));

    cc.program("no-path", MAIN, &[text(&cudart)]);
    transcript.cudalink(&sandbox, "audit no-path");
    transcript.cudalink(&sandbox.with("VIRTUAL_ENV", ""), "audit no-path");

    cc.program("runpath", MAIN, &[text(&nvrtc), &runpath(&lib)]);
    transcript.cudalink(&sandbox, "audit runpath");

    let driver = sandbox.path("driver/libcuda.so.1");
    cc.program("app", MAIN, &[text(&cudart), text(&driver), &runpath(&with_driver)]);
    transcript.cudalink(&sandbox, "audit app --driver 550");
    cc.library("other/libcudart.so.13", "", &[]);
    transcript.cudalink(&sandbox.with("LD_LIBRARY_PATH", sandbox.path("other")), "audit app");

    cc.library("driver/libcuda.so.1", "int cuInit(int flags) { return 34; }", &["-O2"]);
    transcript.cudalink(&sandbox, "audit app");
    transcript.assert_matches("findings-toolkit");
}

#[test]
fn cudnn() {
    let sandbox = Sandbox::new();
    let cc = sandbox.cc();
    let mut transcript = Transcript::new(&sandbox);
    add_driver(&sandbox, "lib");
    let front = cc.library("lib/libcudnn.so.9", "int cudnnGetVersion() { return 0; }", &[]);
    cc.caller("app", "CUDNN", &[text(&front), &rpath("$ORIGIN/lib")]);
    transcript.cudalink(&sandbox, "audit app");

    cc.library("lib/libcudnn_graph.so.9", "int cudnn_graph_version = 0x090100;", &[]);
    cc.library("lib/libcudnn_ops.so.9", "int cudnn_ops_infer_version = 0x090200;", &[]);
    transcript.cudalink(&sandbox, "audit app");
    transcript.assert_matches("findings-cudnn");
}

#[test]
fn gpu_code() {
    let sandbox = Sandbox::new();
    let ptx = r#"const char ptx[] = ".version 9.0\n.target sm_89\n.address_size 64\n";"#;
    sandbox.cc().program("app", &format!("{ptx} {MAIN}"), &[]);

    let mut transcript = Transcript::new(&sandbox);
    transcript.cudalink(&sandbox, "audit app --gpu sm_80");
    transcript.cudalink(&sandbox, "audit app --gpu sm_90 --driver 550");
    transcript.assert_matches("findings-gpu");
}

#[test]
fn ways_of_linking() {
    let sandbox = Sandbox::new();
    let cc = sandbox.cc();
    let mut transcript = Transcript::new(&sandbox);

    cc.program("static", "void _start(void) {}", &["-static", "-nostdlib"]);
    transcript.cudalink(&sandbox, "audit static");
    transcript.cudalink(&sandbox, "audit static --load nvrtc");

    // GNU ld would move `.ctors`, so the section gets that name only after the link.
    let list = r#"__attribute__((section(".list"))) void *list = &list;"#;
    cc.program("constructors", &format!("{list} {MAIN}"), &[]);
    let rename = ["--rename-section", ".list=.ctors", "constructors"];
    sandbox.command("objcopy").args(rename).run().ok();
    transcript.cudalink(&sandbox, "audit constructors");
    transcript.assert_matches("findings-linking");
}

#[test]
fn wheels() {
    const WHEEL: &str = "demo-1.0-py3-none-linux_x86_64.whl";

    let sandbox = Sandbox::new();
    let cc = sandbox.cc();
    let renamed = cc.library("tree/demo.libs/libcurand-1a2b3c4d.so.10", "", &[]);
    let search_path = rpath("$ORIGIN/../demo.libs:/build/machine");
    cc.library("tree/demo/core.so", "void PyInit_core(void) {}", &[text(&renamed), &search_path]);
    sandbox.write("tree/demo-1.0.dist-info/METADATA", "Name: demo\nVersion: 1.0\n");

    let mut archive = zip::ZipWriter::new(File::create(sandbox.path(WHEEL)).unwrap());
    for (name, content) in crate::transcript::files_below(&sandbox.path("tree")) {
        archive.start_file(name, SimpleFileOptions::default()).unwrap();
        archive.write_all(&content).unwrap();
    }
    archive.finish().unwrap();

    let mut transcript = Transcript::new(&sandbox);
    transcript.cudalink(&sandbox, &format!("audit {WHEEL} --quiet"));
    transcript.assert_matches("findings-wheel");
}
