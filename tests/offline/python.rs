//! Python extensions: building them, and auditing their wheels as installed.

use crate::prelude::*;

#[test]
fn a_hostile_archive_is_refused() {
    let sandbox = Sandbox::new();
    let sandbox = sandbox.with("TMPDIR", sandbox.path("system"));
    for name in ["../../escaped", "a/../../../escaped", text(&sandbox.path("escaped"))] {
        sandbox
            .cudalink(&["audit", text(&make_wheel(&sandbox, "", &[(name, b"x")]))])
            .refuses(2, "would escape");
    }
    capped(
        &sandbox,
        &["audit", text(&make_wheel(&sandbox, "", &[("zeros", &vec![0; 400 << 20])]))],
    )
    .refuses(2, "it unpacks to more than");
    sandbox
        .cudalink(&["audit", text(&make_wheel(&sandbox, "", &[("pure.py", b"")]))])
        .refuses(2, "nothing to audit");
    assert!(
        !sandbox.path("escaped").exists()
            && sandbox.path("system").read_dir().unwrap().next().is_none()
    );
}

#[test]
fn an_extension_may_count_on_pythons_libm() {
    let sandbox = Sandbox::new();
    for (name, passes) in [("x.cpython-312-x86_64-linux-gnu.so", true), ("libx.so", false)] {
        let library = sandbox.cc().library(
            name,
            "double log10(double); double f(double x) { return log10(x); }",
            &[],
        );
        assert_eq!(sandbox.audit(&library, &[]).passed(), passes, "{name}");
    }
}
