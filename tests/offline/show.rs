//! `show` gives the very limits at which the audit passes, and compares this machine with them.

use crate::prelude::*;
use serde_json::{Value, json};

/// A program with PTX 8.4 for sm_80, which links the runtime of CUDA 12.9.
fn with_program() -> Sandbox {
    let sandbox = Sandbox::new();
    let runtime =
        sandbox.cc().library("libcudart.so.12.9.79", "", &["-Wl,-soname,libcudart.so.12"]);
    symlink(&runtime, &sandbox.path("libcudart.so.12"));
    let source = format!(r#"const char *ptx = ".version 8.4\n.target sm_80\n"; {MAIN}"#);
    sandbox.cc().program("app", &source, &[text(&runtime), &rpath("$ORIGIN")]);
    sandbox
}

fn show(sandbox: &Sandbox) -> Value {
    sandbox.cudalink(&["show", "app", "--message-format=json"]).ok().json()
}

#[test]
fn the_audit_passes_at_the_limits_and_fails_just_below() {
    let sandbox = with_program();
    let app = &show(&sandbox)["artifacts"][0];
    assert_eq!([&app["cuda"], &app["driver"]], [&json!("12.9"), &json!(550)]);
    assert_eq!([&app["gpus"], &app["ptx"]], [&json!([]), &json!(["sm_80"])]);
    assert_eq!(app["libraries"][0]["version"], "12.9.79");
    assert_eq!(app["set_by"]["driver"], "app");

    let minor: u32 = app["glibc"].as_str().unwrap().split('.').nth(1).unwrap().parse().unwrap();
    let (glibc, older) = (app["glibc"].as_str().unwrap(), format!("2.{}", minor - 1));
    let audit = |flags: &[&str]| sandbox.audit(&sandbox.path("app"), flags);
    audit(&["--driver=550", "--gpu=sm_80", "--glibc", glibc]).is_clean();
    audit(&["--driver=549"]).is(&["error[driver-too-old]"]);
    audit(&["--gpu=sm_75"]).is(&["error[no-gpu-code]"]);
    audit(&["--glibc", &older]).has("error[glibc-too-new]", "app");
}

#[test]
fn it_ends_with_whether_this_machine_meets_the_needs() {
    let sandbox = with_program();
    let with_driver = |version: &str, gpu: &str| {
        fs::remove_dir_all(sandbox.path("system/usr")).ok();
        sandbox.driver_in("system/usr/lib64", version);
        let machine = sandbox.with_gpu(gpu);
        // A customer has no cargo.
        machine.with("PATH", machine.path("smi")).cudalink(&["show", "app"]).ok()
    };

    with_driver("550.54.15", "A100, 8.0").prints("This machine meets these needs.");
    with_driver("535.1.1", "A100, 8.0").prints("does not meet").prints("550 or later, not 535");
    with_driver("550.54.15", "T4, 7.5").prints("does not meet").prints("no code for sm_75");
    with_driver("550.54.15", "Future, [N/A]").prints("Cannot tell");

    fs::remove_file(sandbox.path("libcudart.so.12")).unwrap();
    with_driver("550.54.15", "A100, 8.0")
        .prints("libcudart.so.12, not found")
        .prints("does not meet");
}

#[test]
fn what_is_not_known_is_null() {
    let sandbox = Sandbox::new();
    sandbox.cc().program("app", MAIN, &[]);
    let shown = show(&sandbox);
    assert!(shown["artifacts"][0]["cuda"].is_null() && shown["artifacts"][0]["driver"].is_null());
    assert_eq!(shown["machine"]["meets_needs"], true);
}

#[test]
fn doctor_with_a_path_points_to_show() {
    let sandbox = with_program();
    sandbox.cudalink(&["doctor", "app"]).exits(2).logs("cargo cudalink show app");
    sandbox.write("cudnn", "");
    sandbox.cudalink(&["doctor", "cudnn"]).exits(1);
}
