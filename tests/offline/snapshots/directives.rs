//! What `setup()` tells cargo in each way of linking, and what it reports when it cannot link.

use super::{app, app_with_table, sandbox_without_python};
use crate::transcript::Transcript;
use cudalink_tests::stand_ins::{CUDART_12, CUDART_13, NCCL_12, NVRTC_13};
use cudalink_tests::{Project, Sandbox};

const CDYLIB: &str = "[lib]\ncrate-type = [\"cdylib\"]";

/// Records a run of `setup()`. `reruns` alone keeps the long lists of what cargo is to watch.
pub fn record_setup(transcript: &mut Transcript, title: &str, project: &Project) {
    transcript.run(&format!("setup() with {}", title.replace('\n', "; ")), &project.run_setup());
    transcript.redact("cargo::rerun-if-.*\n", "");
}

fn record_table(transcript: &mut Transcript, sandbox: &Sandbox, table: &str) {
    record_setup(transcript, table, &app_with_table(sandbox, table));
}

#[test]
fn reruns() {
    let sandbox = sandbox_without_python().with_stand_ins(&[CUDART_13]);
    let mut transcript = Transcript::new(&sandbox);
    let mut setup = app_with_table(&sandbox, r#"link = ["cudart"]"#).run_setup();

    // Their order means nothing to cargo.
    let mut reruns: Vec<&str> =
        setup.stdout.lines().filter(|line| line.contains("rerun")).collect();
    reruns.sort();
    setup.stdout = reruns.join("\n") + "\n";
    transcript.run("setup(), only the lines about reruns", &setup);
    transcript.file("out/cudalink-receipt.toml");
    transcript.assert_matches("directives-reruns");
}

#[test]
fn link_modes() {
    let sandbox = sandbox_without_python().with_stand_ins(&[CUDART_13, NVRTC_13]);
    let mut transcript = Transcript::new(&sandbox);
    for table in [
        r#"link = ["cudart"]"#,
        r#"link = ["cudart", "nvrtc"]"#,
        r#"load = ["nvrtc"]"#,
        &format!("load = [\"nvrtc\"]\n{CDYLIB}"),
        r#"link = [{ name = "cudart", static = true }]"#,
        r#"link = [{ name = "cudart", keep = true }]"#,
        r#"link = ["cuda"]"#,
        r#"driver = "lazy""#,
    ] {
        record_table(&mut transcript, &sandbox, table);
    }
    transcript.assert_matches("directives-link-modes");
}

#[test]
fn search_path_modes() {
    let sandbox = sandbox_without_python().with_stand_ins(&[CUDART_13, NVRTC_13]);
    let mut transcript = Transcript::new(&sandbox);
    for rpath in [r#""none""#, r#""pinned""#, r#"["$ORIGIN/../lib", "/opt/lib"]"#] {
        record_table(&mut transcript, &sandbox, &format!("link = [\"nvrtc\"]\nrpath = {rpath}"));
    }
    let extension = format!("link = [\"nvrtc\"]\nrpath = \"wheel\"\n{CDYLIB}");
    record_table(&mut transcript, &sandbox, &extension);
    transcript.assert_matches("directives-rpath-modes");
}

#[test]
fn a_crate_with_links() {
    let sandbox = sandbox_without_python().with_stand_ins(&[CUDART_12, NCCL_12]);
    let manifest = "links = \"app\"\n[package.metadata.cudalink]\nlink = [\"cudart\", \"nccl\"]";
    let project = app(&sandbox, manifest).with("CARGO_MANIFEST_LINKS", "app");

    let mut transcript = Transcript::new(&sandbox);
    record_setup(&mut transcript, manifest, &project);
    transcript.file("out/cudalink-receipt.toml");
    transcript.assert_matches("directives-links");
}

#[test]
fn without_cuda() {
    let sandbox = sandbox_without_python().with("CUDALINK_SOURCES", "conda,installed");
    let mut transcript = Transcript::new(&sandbox);
    let optional = "link = [\"cudart\"]\noptional = true";
    record_table(&mut transcript, &sandbox, optional);
    record_table(&mut transcript, &sandbox.with("CUDALINK_REQUIRE", "1"), optional);
    record_table(&mut transcript, &sandbox.with("DOCS_RS", "1"), r#"link = ["cudart"]"#);
    record_table(
        &mut transcript,
        &sandbox,
        "link = [\"cudart\"]\nfeature = \"a\"\n[features]\na = []",
    );
    record_table(&mut transcript, &sandbox, "");
    transcript.assert_matches("directives-without-cuda");
}

#[test]
fn failure_reports() {
    let sandbox = sandbox_without_python().with_stand_ins(&[CUDART_12]);
    let mut transcript = Transcript::new(&sandbox);
    for table in [
        r#"link = ["cudart", "cublas"]"#,
        r#"link = ["cudart", "cudnn >=9.1"]"#,
        "link = [\"cudart\"]\ncuda-version = \"13\"",
        r#"link = ["cudnnn"]"#,
        r#"lnk = ["cudart"]"#,
        r#"link = [{ name = "cudart", static = "yes" }]"#,
        "link = [\"cudart\"]\ncuda-version = \"twelve\"",
        "link = [\"cudart\"]\nrpath = \"pined\"",
        "link = [\"cudart\"]\nfeature = \"cuda\"",
    ] {
        record_table(&mut transcript, &sandbox, table);
    }
    record_table(&mut transcript, &sandbox.with("VIRTUAL_ENV", ""), r#"link = ["cudart"]"#);
    record_table(&mut transcript, &sandbox.with("CUDALINK_ROOT", "absent"), r#"link = ["cudart"]"#);
    transcript.assert_matches("directives-failures");
}
