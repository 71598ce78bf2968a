//! `audit`, `tree` and `explain`, in each format.

use crate::transcript::Transcript;
use cudalink_tests::Sandbox;
use cudalink_tests::c::{MAIN, dlopen_note, rpath};
use cudalink_tests::text;

/// `good` loads two libraries. `bad` lacks a library that it needs and one that it may open.
fn good_and_bad_programs() -> Sandbox {
    let sandbox = Sandbox::new();
    let cc = sandbox.cc();
    let inner = cc.library("lib/libinner.so.1", "", &[]);
    let outer = cc.library("lib/libouter.so.1", "", &[text(&inner)]);
    let gone = cc.library("elsewhere/libgone.so.1", "", &[]);
    let search_path = rpath("$ORIGIN/lib");

    cc.program("good", MAIN, &[text(&outer), text(&inner), &search_path]);
    let source = dlopen_note("libplug.so", "recommended") + MAIN;
    cc.program("bad", &source, &[text(&outer), text(&gone), &search_path]);
    sandbox
}

#[test]
fn audit_as_text() {
    let sandbox = good_and_bad_programs();
    let mut transcript = Transcript::new(&sandbox);
    for arguments in [
        "audit good",
        "audit good --quiet",
        "audit bad",
        "audit bad --quiet",
        "audit bad --color always",
        "audit good bad",
        "audit bad --allow missing-library",
        "audit bad --allow missing-library=libgone* --deny warnings",
        "audit good bad --message-format short",
        "audit good bad --message-format short --quiet",
    ] {
        transcript.cudalink(&sandbox, arguments);
    }
    transcript.assert_matches("audit-text");
}

#[test]
fn audit_as_json() {
    let sandbox = good_and_bad_programs();
    let mut transcript = Transcript::new(&sandbox);
    transcript.cudalink(&sandbox, "audit good --message-format json");
    transcript.cudalink(&sandbox, "audit bad --message-format json --allow missing-dlopen");
    transcript.assert_matches("audit-json");
}

#[test]
fn audit_for_github() {
    let sandbox = good_and_bad_programs();
    let sandbox = sandbox.with("GITHUB_STEP_SUMMARY", sandbox.path("summary.md"));
    let mut transcript = Transcript::new(&sandbox);
    transcript.cudalink(&sandbox, "audit good --message-format github");
    transcript.cudalink(&sandbox, "audit good bad --message-format github");
    transcript.file("summary.md");
    transcript.assert_matches("audit-github");
}

#[test]
fn audit_as_sarif() {
    let sandbox = good_and_bad_programs();
    let mut transcript = Transcript::new(&sandbox);
    transcript.cudalink(&sandbox, "audit bad --message-format sarif --allow missing-dlopen");
    transcript.assert_matches("audit-sarif");
}

#[test]
fn tree() {
    let sandbox = good_and_bad_programs();
    let mut transcript = Transcript::new(&sandbox);
    for arguments in [
        "tree good",
        "tree good -v",
        "tree good bad",
        "tree good --load libinner.so.1 --load libabsent.so",
        "tree bad --message-format json",
    ] {
        transcript.cudalink(&sandbox, arguments);
    }
    transcript.assert_matches("tree");
}

#[test]
fn explain() {
    let sandbox = Sandbox::new();
    let mut transcript = Transcript::new(&sandbox);
    for arguments in [
        "explain",
        "explain stub-library",
        "explain stub-library --message-format json",
        "explain stub-libary",
    ] {
        transcript.cudalink(&sandbox, arguments);
    }
    transcript.assert_matches("explain");
}

#[test]
fn input_that_cannot_be_audited() {
    let sandbox = good_and_bad_programs();
    let program = std::fs::read(sandbox.path("good")).unwrap();
    sandbox.write("truncated", &program[..100]);
    sandbox.write("notes/readme.txt", "Only text.\n");
    sandbox.write("damaged-1.0-py3-none-any.whl", "Not an archive.\n");

    let mut transcript = Transcript::new(&sandbox);
    for arguments in [
        "audit",
        "audit absent",
        "audit notes",
        "audit notes/readme.txt",
        "audit truncated",
        "audit damaged-1.0-py3-none-any.whl",
        "audit good --sysroot absent",
        "audit good --allow missing-libary",
        "audit good --gpu h100",
        "audit good --glibc 2",
        "audit good --driver 12",
        "audit good --deny errors",
        "tree absent",
    ] {
        transcript.cudalink(&sandbox, arguments);
    }
    transcript.assert_matches("audit-errors");
}
