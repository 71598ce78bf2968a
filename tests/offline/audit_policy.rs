//! Flags in the manifest, and exceptions.

use crate::prelude::*;

fn project(package: &str, workspace: &str) -> Project {
    let tables = format!(
        "[package.metadata.cudalink.audit]\n{package}\n[workspace.metadata.cudalink.audit]\n{workspace}"
    );
    let project = Project::bare(&Sandbox::new(), "app", &tables);
    project.write("src/main.rs", "fn main() {}");
    project
}

const ALLOW: &str =
    r#"allow = [{ code = "missing-dlopen", name = "libmpi.so.*", reason = "optional plug-in" }]"#;

#[test]
fn the_tables_are_the_flags() {
    project("", r#"glibc = "2.17""#).audit(&[]).is(&["error[glibc-too-new]"]);
    project("glibc = 2.99", r#"glibc = "2.17""#).audit(&[]).is_clean();
    project(r#"glibc = "2.17""#, "").audit(&["--glibc", "2.99"]).is_clean();
    project(r#"expect = "libz.so.1""#, r#"require-symbol = ["f"]"#)
        .audit(&[])
        .is(&["error[not-loaded]", "error[missing-export]"]);
}

#[test]
fn an_exception_covers_only_what_it_names() {
    let audit = project(r#"load = ["libmpi.so.40"]"#, ALLOW).audit(&[]).is_clean();
    assert_eq!(audit.0["artifacts"][0]["allowed"][0]["reason"], "optional plug-in");
    project(r#"load = ["libmpi.so.40", "libucx.so.1"]"#, ALLOW)
        .audit(&[])
        .is(&["error[missing-dlopen]"]);
    project(r#"load = "libucx.so.1""#, "").audit(&["--allow", "missing-dlopen=libucx*"]).is_clean();
}

#[test]
fn an_exception_that_matches_nothing_is_reported() {
    project(ALLOW, "")
        .audit(&[])
        .is(&["warning[unused-allow]"])
        .has("warning[unused-allow]", "libmpi.so.*");
    project("deny = \"warnings\"", ALLOW).audit(&[]).is(&["error[unused-allow]"]);
    project("", "").audit(&["--allow", "bad-library"]).is(&["warning[unused-allow]"]);
}

#[test]
fn the_policy_is_for_the_projects_files() {
    let project = project(r#"glibc = "2.17""#, "");
    let outside = project.binary_at("outside");
    copy_tree(&outside, &project.path("dist/app"));
    project.audit(&["dist/app"]).is(&["error[glibc-too-new]"]);
    project.audit(&[text(&outside), "../outside"]).is_clean();
}

#[test]
fn mistakes() {
    for (table, message) in [
        (r#"allow = [{ code = "missing-library" }]"#, "needs a `reason`"),
        (r#"allow = [{ code = "missing-library", reason = " " }]"#, "needs a `reason`"),
        (r#"allow = ["missing-library"]"#, "needs a `reason`"),
        (
            r#"allow = [{ code = "missing-libary", reason = "x" }]"#,
            "did you mean `missing-library`?",
        ),
        (r#"gpus = ["h100"]"#, "is not a GPU architecture"),
        ("portible = true", "did you mean `portable`?"),
    ] {
        project(table, "").cudalink(&["audit"]).refuses(2, message).logs("Cargo.toml:6");
    }
}

#[test]
fn a_members_policy_follows_its_artifacts_and_the_workspaces_is_for_all() {
    let sandbox = Sandbox::new().with("CARGO_TARGET_DIR", "");
    let member = |dir: &str, table: &str| {
        let project =
            Project::bare(&sandbox, dir, &format!("[package.metadata.cudalink.audit]\n{table}"));
        project.write("src/main.rs", "fn main() {}");
        project
    };
    let (strict, plain) =
        (member("strict", "glibc = \"2.17\"\nload = \"libmpi.so.40\""), member("plain", ""));
    let root = Project { dir: sandbox.dir.clone(), ..plain.clone() };
    let manifest = format!(
        "[workspace]\nmembers = [\"strict\", \"plain\"]\nresolver = \"3\"\n[workspace.metadata.cudalink.audit]\n{ALLOW}"
    );
    root.write("Cargo.toml", &manifest);
    plain.audit(&[]).is_clean();
    let [built, other] = [strict.binary(), plain.binary()];
    for from in [&root, &strict, &plain] {
        from.audit(&[text(&built)]).is(&["error[glibc-too-new]"]);
        from.audit(&[text(&other)]).is_clean();
    }
    root.write("Cargo.toml", manifest.replace(".audit]", ".audti]"));
    plain.cudalink(&["audit"]).refuses(2, "did you mean `audit`?");
}
