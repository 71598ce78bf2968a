//! Further cases in which the audit must agree with the real loader.

use crate::prelude::*;

#[test]
fn a_variable_copied_into_the_program_must_exist_in_its_library() {
    let sandbox = Sandbox::new();
    let library = sandbox.cc().library("liba.so", "int shared = 1;", &[]);
    let program = sandbox.cc().program(
        "exe",
        "extern int shared; int main(void) { return shared - 1; }",
        &[text(&library), "-no-pie", &rpath("$ORIGIN")],
    );
    sandbox.audit(&program, &[]).is_clean();
    sandbox.cc().library("liba.so", "int other = 1;", &[]);
    run_bare(&program).exits(127);
    sandbox.audit(&program, &[]).has("error[missing-symbol]", "shared");
}

#[test]
fn no_healthy_program_of_this_machine_has_an_error() {
    let sandbox = Sandbox::new();
    let report = sandbox.audit("/usr/bin".as_ref(), &[]).0;
    let artifacts = report["artifacts"].as_array().unwrap();
    assert!(artifacts.len() > 100);
    for artifact in artifacts.iter().filter(|artifact| {
        artifact["findings"].as_array().unwrap().iter().any(|finding| finding["level"] == "error")
    }) {
        let ldd =
            sandbox.command("ldd").args(["-r", artifact["path"].as_str().unwrap()]).run().all();
        assert!(
            ldd.contains("not found") || ldd.contains("undefined symbol"),
            "false alarm: {artifact:#}"
        );
    }
}
