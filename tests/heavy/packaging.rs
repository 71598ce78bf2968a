//! Both crates work away from this checkout.

use crate::prelude::*;

fn assert_usable(sandbox: &Sandbox, program: &Path, init: &[&str]) {
    let project = Project::bare(&sandbox.with_venv(&[CUDART_12]), "app", "");
    project.write("src/main.rs", fs::read(fixture("programs/cudart.rs")).unwrap());
    project.command(program).arg("init").args(init).run().ok();
    assert!(
        !project.read("Cargo.toml").contains(text(checkout())),
        "{}",
        project.read("Cargo.toml")
    );
    project.run_bare().ok().prints("cudart 12090");
    project.command(program).arg("audit").run().ok();
}

fn install(sandbox: &Sandbox, source: &[&str]) -> PathBuf {
    let root = sandbox.path("installed");
    sandbox
        .command(env!("CARGO"))
        .args(["install", "--debug", "--root", text(&root)])
        .args(source)
        .run()
        .ok();
    root.join("bin/cargo-cudalink")
}

#[test]
#[ignore = "slow: compiles the command afresh"]
fn from_the_packaged_crates() {
    let sandbox = Sandbox::new();
    let mut package = sandbox.command(env!("CARGO"));
    package.current_dir(checkout()).args([
        "package",
        "--allow-dirty",
        "--no-verify",
        "-p",
        "cudalink-build",
        "-p",
        "cargo-cudalink",
    ]);
    package.arg("--target-dir").arg(sandbox.path("packaged")).run().ok();
    let unpack = |name: &str| {
        let stem = format!("{name}-{}", env!("CARGO_PKG_VERSION"));
        sandbox.command("tar").args(["xf", &format!("packaged/package/{stem}.crate")]).run().ok();
        assert!(
            ["LICENSE-MIT", "LICENSE-APACHE", "README.md"]
                .iter()
                .all(|file| sandbox.path(&stem).join(file).is_file())
        );
        sandbox.path(&stem)
    };
    let patch = format!("patch.crates-io.cudalink-build.path={:?}", unpack("cudalink-build"));
    assert_usable(
        &sandbox,
        &install(&sandbox, &["--path", text(&unpack("cargo-cudalink")), "--config", &patch]),
        &[],
    );
}

#[test]
#[ignore = "slow: compiles the command afresh"]
fn from_a_git_url() {
    let sandbox = Sandbox::new();
    let repository = sandbox.path("repository");
    let files = sandbox
        .command("git")
        .current_dir(checkout())
        .args(["ls-files", "--cached", "--others", "--exclude-standard"])
        .run()
        .ok()
        .stdout;
    for file in files.lines().filter(|file| checkout().join(file).exists()) {
        copy_tree(&checkout().join(file), &repository.join(file));
    }
    let commit = "git init -q && git add -A && git -c user.name=test -c user.email=test@example.invalid commit -qm all";
    sandbox.command("sh").current_dir(&repository).args(["-c", commit]).run().ok();
    assert_usable(
        &sandbox,
        &install(&sandbox, &["--git", &format!("file://{}", text(&repository)), "cargo-cudalink"]),
        &[],
    );
    assert!(
        fs::read_to_string(sandbox.path("app/Cargo.toml")).unwrap().contains("git = \"file://")
    );
}
