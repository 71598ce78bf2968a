//! Cures that change a crate or its manifest.

use super::quoted;
use crate::prelude::*;

#[test]
fn missing_export() {
    let project = Project::bare(&Sandbox::new(), "lib", "[lib]\ncrate-type = [\"cdylib\"]");
    project.write("src/lib.rs", "pub fn entry() {}");
    let attributes =
        quoted(&project.audit(&["--require-symbol=entry"]).help("missing-export"), "#[");

    project.write("src/lib.rs", format!("{attributes} fn entry() {{}}"));
    project.audit(&["--require-symbol=entry"]).is_clean();
}

#[test]
fn skipped_constructors() {
    let sandbox = Sandbox::new();
    let project = Project::bare(&sandbox, "app", "");
    project.write("src/main.rs", fs::read(fixture("programs/old_constructor.rs")).unwrap());
    // Only lld leaves the section as it is, and older releases of Rust do not default to it.
    let link_with = |flag: &str| {
        project.write(
            "build.rs",
            format!("fn main() {{ println!(\"cargo::rustc-link-arg={flag}\"); }}"),
        )
    };
    link_with("-fuse-ld=lld");
    project.run_bare().fails();

    link_with(&quoted(&project.audit(&[]).help("skipped-constructors"), "-fuse-ld"));
    project.run_bare().ok();
    project.audit(&[]).is_clean();
}

#[test]
fn not_loaded() {
    let sandbox = Sandbox::new().with_stand_ins(&[stand_ins::CUDART_12]);
    let project = sandbox.project(LINK_CUDART, "empty");
    let setting = quoted(&project.audit(&[]).help("not-loaded"), "keep");

    project.set_table(&format!("link = [{{ name = \"cudart\", {setting} }}]"));
    project.audit(&[]).is_clean().loads("libcudart", &sandbox.dir);
    project.run_bare().ok();
}

#[test]
fn not_as_linked() {
    let sandbox = Sandbox::new().with_stand_ins(&[stand_ins::CUDART_12]);
    let other = sandbox.path("other");
    copy_tree(&stand_ins::CUDART_12.site().join("nvidia/cuda_runtime/lib"), &other);
    let project = sandbox.project(&format!("{LINK_CUDART}\nrpath = [{other:?}]"), "cudart");
    assert!(project.audit(&[]).help("not-as-linked").starts_with("Keep the default `rpath`"));

    project.set_table(LINK_CUDART);
    project.audit(&[]).is_clean();
    project.run_bare().ok();
}

#[test]
fn renamed_library() {
    let sandbox = Sandbox::new().with_stand_ins(&[stand_ins::CUDART_12]);
    let renamed = sandbox.cc().library("libcudart-1a2b3c4d.so.12", "", &[]);
    let repaired = sandbox.cc().library("ext.so", AS_IF_RUST, &[text(&renamed), &rpath("$ORIGIN")]);
    let [renamed, repaired] = [renamed, repaired].map(|file| fs::read(file).unwrap());
    let members = [("ext/ext.so", &repaired[..]), ("ext/libcudart-1a2b3c4d.so.12", &renamed)];
    let help = sandbox.audit(&make_wheel(&sandbox, "", &members), &[]).help("renamed-library");

    let table =
        format!("{LINK_CUDART}\n{}\n[lib]\ncrate-type = [\"cdylib\"]", quoted(&help, "rpath"));
    let project = sandbox
        .project(&table.replace("\"cudart\"", "{ name = \"cudart\", keep = true }"), "empty");
    fs::remove_file(project.path("src/main.rs")).unwrap();
    project.write("src/lib.rs", "");
    let built =
        project.audit(&[]).is_clean().0["artifacts"][0]["path"].as_str().unwrap().to_owned();

    let members = [("ext/ext.so", &fs::read(built).unwrap()[..])];
    let wheel = make_wheel(&sandbox, "nvidia-cuda-runtime-cu12", &members);
    sandbox.audit(&wheel, &[]).is_clean().loads("libcudart.so.12", &sandbox.path("venv"));
}
