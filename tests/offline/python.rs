//! Python extensions: building them, and auditing their wheels as installed.

use crate::prelude::*;
use std::io::Write;

fn make_wheel(sandbox: &Sandbox, requires: &str, members: &[(&str, &[u8])]) -> PathBuf {
    let path = sandbox.path("ext-1.0-cp311-abi3-manylinux_2_28_x86_64.whl");
    let mut archive = zip::ZipWriter::new(fs::File::create(&path).unwrap());
    let metadata = format!("Name: ext\nRequires-Dist: {requires}\n");
    for (name, content) in
        [&[("ext-1.0.dist-info/METADATA", metadata.as_bytes())], members].concat()
    {
        archive
            .start_file(name, zip::write::SimpleFileOptions::default().compression_level(Some(2)))
            .unwrap();
        archive.write_all(content).unwrap();
    }
    archive.finish().unwrap();
    path
}

/// Runs the command with 10 seconds of processor time and 256 MB of heap.
fn capped(sandbox: &Sandbox, arguments: &[&str]) -> Run {
    sandbox
        .command("sh")
        .args(["-c", "ulimit -t 10; ulimit -d 262144; exec \"$@\"", "sh", text(cli())])
        .args(arguments)
        .run()
}

#[test]
fn a_hostile_archive_is_refused() {
    let sandbox = Sandbox::new();
    let sandbox = sandbox.with("TMPDIR", sandbox.path("system"));
    for name in ["../../escaped", "a/../../../escaped", text(&sandbox.path("escaped"))] {
        sandbox
            .cudalink(&["audit", text(&make_wheel(&sandbox, "", &[(name, b"x")]))])
            .exits(2)
            .refuses("would escape");
    }
    capped(
        &sandbox,
        &["audit", text(&make_wheel(&sandbox, "", &[("zeros", &vec![0; 400 << 20])]))],
    )
    .exits(2)
    .refuses("it unpacks to more than");
    sandbox
        .cudalink(&["audit", text(&make_wheel(&sandbox, "", &[("pure.py", b"")]))])
        .exits(2)
        .refuses("nothing to audit");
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
