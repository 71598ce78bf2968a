//! What the audit learns from cargo.

use crate::prelude::*;

#[test]
fn cargos_flags_and_failures() {
    let sandbox = Sandbox::new();
    let workspace = Project::bare(
        &sandbox,
        "ws",
        "[workspace]\nmembers = [\"inner\"]\n[features]\nbroken = []",
    );
    workspace.write(
        "src/lib.rs",
        "#[cfg(feature = \"broken\")] compile_error!(\"no\");\n#[test] fn t() {}",
    );
    workspace.write("inner/Cargo.toml", "[package]\nname = \"flags-inner\"\nedition = \"2024\"");
    workspace.write("inner/src/main.rs", "fn main() {}");
    let count =
        |flags: &[&str]| workspace.audit(flags).is_clean().0["artifacts"].as_array().unwrap().len();
    workspace.cudalink(&["audit"]).exits(2).logs("--all-targets");
    assert_eq!(
        [
            count(&["--all-targets"]),
            count(&["-p", "flags-inner"]),
            count(&["--workspace", "--all-targets", "--offline"])
        ],
        [1, 1, 3]
    );
    workspace.cudalink(&["audit", "--workspace", "--release"]).ok().prints("release/flags-inner");
    workspace.cudalink(&["audit", "--workspace", "-F", "broken"]).exits(2).logs("the build failed");
    sandbox
        .cudalink(&["audit", "--manifest-path", "ws/inner/Cargo.toml", "-q"])
        .ok()
        .never_says("passed");
    sandbox.cudalink(&["audit"]).exits(2).logs("no Cargo.toml");
}

#[test]
fn a_failed_build_points_at_the_other_way_to_build_unless_the_project_is_set_up() {
    let project = Project::bare(&Sandbox::new(), "app", "");
    project.write("src/main.rs", "broken");
    project.cudalink(&["audit"]).refuses(2, "run `cargo cudalink build`");

    project.set_table("");
    project.cudalink(&["audit"]).refuses(2, "the build failed").never_says("cargo cudalink build");
}
