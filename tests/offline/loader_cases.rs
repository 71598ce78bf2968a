//! Each rule of the loader, with the real loader as the oracle.

use crate::prelude::*;

fn build(sandbox: &Sandbox, compiler: &str, steps: &str) {
    let cc = sandbox.compiler(compiler);
    let exporting_main =
        sandbox.write("exporting.c", "int f_liba(void) { return 0; } int main(void) { return 0; }");
    for step in steps.split(';').map(str::trim) {
        let (verb, rest) = step.split_once(' ').unwrap_or((step, ""));
        let flag = |word: &str| match word.split_once('=') {
            Some(("rpath", list)) => rpath(list),
            Some(("runpath", list)) => runpath(list),
            _ => word.to_owned(),
        };
        let words: Vec<String> = rest.split_whitespace().map(flag).collect();
        let words: Vec<&str> = words.iter().map(String::as_str).collect();
        let opener = format!(
            "{} void *dlopen(const char *, int); int f_liba(void) {{ void *volatile h = dlopen(\"libp.so\", 2); return !h; }}",
            dlopen_note("libp.so", "required")
        );
        match verb {
            "lib" => {
                _ = cc.library(
                    words[0],
                    &format!(
                        "int f_{}(void) {{ return 0; }}",
                        Path::new(words[0]).file_stem().unwrap().display()
                    ),
                    &words[1..],
                )
            }
            "opener" => _ = cc.library("l/liba.so", &opener, &words),
            "exe" => {
                _ = cc.program(
                    "exe",
                    "int f_liba(void); int main(void) { return f_liba(); }",
                    &words,
                )
            }
            _ => {
                _ = sandbox
                    .command("sh")
                    .env("CC", compiler)
                    .env("EXPORTING_MAIN", &exporting_main)
                    .args(["-c", rest])
                    .run()
                    .ok()
            }
        }
    }
}

fn agrees_with_the_run(compiler: &str, column: usize) {
    let table = fs::read_to_string(fixture("loader-cases.txt")).unwrap();
    let lines: Vec<&str> =
        table.lines().filter(|line| !line.is_empty() && !line.starts_with('#')).collect();
    assert_eq!(lines.len(), 2 * 34);
    let mut wrong = Vec::new();
    for case in lines.chunks(2) {
        let (sandbox, heading) = (Sandbox::new(), case[0].split(' ').collect::<Vec<_>>());
        build(&sandbox, compiler, case[1]);
        let verdict = |loads| if loads { "loads" } else { "fails" };
        let (ran, audited) = (
            verdict(run_bare(&sandbox.path("exe")).code == Some(0)),
            verdict(sandbox.audit(&sandbox.path("exe"), &[]).passed()),
        );
        wrong
            .extend((ran != heading[column] || audited != ran).then(|| {
                format!("{}: it {ran}, and the audit says that it {audited}", heading[0])
            }));
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn glibc() {
    agrees_with_the_run("cc", 1);
}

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
    run_bare(&program).fails();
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
