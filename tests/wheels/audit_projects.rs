//! What the audit learns from cargo.

use crate::prelude::*;

fn by_hand(sandbox: &Sandbox, dir: &str, directives: &str) -> Project {
    let project = Project::bare(sandbox, dir, "");
    project.write(
        "build.rs",
        format!("fn main() {{ let out = std::env::var(\"OUT_DIR\").unwrap(); {directives} }}"),
    );
    project.write("src/main.rs", fs::read(fixture("programs/cudart.rs")).unwrap());
    project
}

const LINK: &str = r#"println!("cargo::rustc-link-lib=dylib:+verbatim=libcudart.so.12");"#;

#[test]
fn a_dependencys_rpath_does_not_reach_the_binary() {
    let (sandbox, lib) = (Sandbox::new(), wheel(CUDART_12).join("nvidia/cuda_runtime/lib"));
    let sys = by_hand(
        &sandbox,
        "sys",
        &format!(
            r#"{LINK} println!("cargo::rustc-link-search={0}\ncargo::rustc-link-arg=-Wl,-rpath,{0}");"#,
            text(&lib)
        ),
    );
    sys.write("src/lib.rs", sys.read("src/main.rs").replace("fn main", "pub fn main"));
    let on_its_own = sys.read("src/main.rs");
    fs::remove_file(sys.path("src/main.rs")).unwrap();
    let app = Project::bare(
        &sandbox,
        "app",
        &format!("[dependencies]\nsys = {{ package = \"{}\", path = \"../sys\" }}", sys.name),
    );
    app.write("src/main.rs", "fn main() { sys::main() }");
    app.run_bare().exits(127);
    let audit = app.audit(&[]).is(&["error[missing-library]"]);
    audit
        .has("error[missing-library]", format!("the crate `{}`", sys.name))
        .has("error[missing-library]", "fn main() { cudalink_build::setup(); }");
    fs::remove_file(sys.path("src/lib.rs")).unwrap();
    sys.write("src/main.rs", on_its_own);
    sys.audit(&[]).is_clean();
}

#[test]
fn a_library_in_the_build_directory() {
    let (sandbox, file) =
        (Sandbox::new(), wheel(CUDART_12).join("nvidia/cuda_runtime/lib/libcudart.so.12"));
    let copy = format!(
        r#"std::fs::copy({file:?}, format!("{{out}}/libcudart.so.12")).unwrap(); {LINK} println!("cargo::rustc-link-search={{out}}");"#
    );
    let with_rpath = |list: &str| {
        by_hand(
            &sandbox,
            "app",
            &format!(r#"{copy} println!("cargo::rustc-link-arg=-Wl,-rpath,{{}}", {list});"#),
        )
    };

    let project = with_rpath("\"/absent\"");
    project.cargo(&["run"]).ok();
    project.run_bare().exits(127);
    project.audit(&[]).is(&["error[missing-library]"]).has("error[missing-library]", "/out");

    let project = with_rpath("out");
    project.run_bare().ok();
    project.audit(&[]).is(&["error[build-dir-path]"]);
    sandbox.audit(&project.binary_at("copied"), &[]).is(&["error[build-dir-path]"]);

    with_rpath(r#"format!("$ORIGIN/{}", out.split("/debug/").last().unwrap())"#)
        .audit(&[])
        .is(&["warning[build-dir-path]"]);
    with_rpath(&format!(r#"format!("{{out}}:{}")"#, text(file.parent().unwrap())))
        .audit(&[])
        .is_clean();
}

#[test]
fn another_installation_wins_at_run_time() {
    let sandbox = Sandbox::new().with_venv(&[CUDART_12]);
    let project = sandbox
        .with("CUDALINK_RPATH", wheel(CUDART_12_4).join("nvidia/cuda_runtime/lib"))
        .project(LINK_CUDART, "cudart");
    project.run_bare().ok().prints("cudart 12040");
    project.audit(&[]).is(&["warning[not-as-linked]"]).has("warning[not-as-linked]", "venv");
    project.audit(&["--deny", "warnings"]).is(&["error[not-as-linked]"]);
}
