//! The release's wheel and archive, and the scripts of the GitHub Action.

use crate::prelude::*;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

/// What `build.sh` makes, without optimisation.
static DIST: LazyLock<PathBuf> = LazyLock::new(|| {
    let target_dir = checkout().join("target/e2e-release");
    let dist = target_dir.join("dist");
    fs::remove_dir_all(&dist).ok();

    let mut build = std::process::Command::new(checkout().join(".ci/release/build.sh"));
    build.arg(&dist).arg("--profile=dev").env("CARGO_TARGET_DIR", &target_dir).run().ok();
    dist
});

fn built_file(ending: &str) -> PathBuf {
    let mut files = DIST.read_dir().unwrap().map(|entry| entry.unwrap().path());
    files.find(|path| text(path).ends_with(ending)).unwrap()
}

/// A machine with Rust and Python, and without the command.
fn new_machine() -> Sandbox {
    let path = std::env::var_os("PATH").unwrap();
    let dirs = std::env::split_paths(&path).filter(|dir| !dir.starts_with(checkout()));
    bare_machine().with("PATH", std::env::join_paths(dirs).unwrap())
}

#[test]
#[ignore = "slow: compiles the command again, as a release does"]
fn the_wheel_installs_in_a_fresh_venv_and_passes_the_audit() {
    let sandbox = new_machine();
    let check = sandbox.command(checkout().join(".ci/release/check.sh")).arg(&*DIST).run();
    check.ok().prints(env!("CARGO_PKG_VERSION")).prints("passed: 2 artifacts");

    sandbox
        .command("tar")
        .arg("-xf")
        .arg(built_file(".tar.gz"))
        .arg("--strip-components=1")
        .run()
        .ok();
    run_bare(&sandbox.path("cargo-cudalink")).logs("Usage");
    assert!(text(&built_file(".whl")).contains("manylinux_2_17_x86_64"));
}

#[test]
fn only_the_right_tag_publishes_and_only_what_the_registry_lacks() {
    let sandbox = Sandbox::new();
    // This registry has the helper already.
    sandbox
        .script("bin/cargo", "case $* in info*-build@*) ;; info*) exit 101 ;; *) echo $* ;; esac");
    let sandbox = sandbox.with_on_path(&sandbox.path("bin"));
    let crates = |arguments: &[&str]| {
        sandbox.command(checkout().join(".ci/release/crates.sh")).args(arguments).run()
    };
    let tag = concat!("v", env!("CARGO_PKG_VERSION"));

    crates(&["v0.0.0", "--publish"]).refuses(1, "the tag is v0.0.0").never_says("publish");
    crates(&[tag]).ok().prints("package --locked").never_says("publish");
    let published = crates(&[tag, "--publish"]).ok().stdout;
    assert_eq!(published, "publish --locked --package cargo-cudalink\n");
}

/// One job on a runner, which runs the scripts in the order of `action.yml`.
struct Job {
    project: Project,
    outputs: BTreeMap<String, String>,
}

impl Job {
    fn start(project: &Project) -> Self {
        let sandbox = &project.sandbox;
        let mut project = project.with("RUNNER_TEMP", sandbox.path("runner"));
        project = project.with("RUNNER_OS", "Linux").with("RUNNER_ARCH", "X64");
        for file in ["GITHUB_OUTPUT", "GITHUB_ENV", "GITHUB_PATH"] {
            project = project.with(file, sandbox.write(file, ""));
        }
        let mut job = Self { project, outputs: BTreeMap::new() };

        job.script("name-caches.sh", &[]).ok();
        job.outputs = job.settings_in("GITHUB_OUTPUT");
        for (name, value) in job.settings_in("GITHUB_ENV") {
            job.project = job.project.with(&name, value);
        }
        job
    }

    fn settings_in(&self, file: &str) -> BTreeMap<String, String> {
        let lines = fs::read_to_string(self.project.sandbox.path(file)).unwrap();
        let pairs = lines.lines().filter_map(|line| line.split_once('='));
        pairs.map(|(name, value)| (name.to_owned(), value.to_owned())).collect()
    }

    fn script(&self, name: &str, arguments: &[&str]) -> Run {
        self.project.command(checkout().join(".ci/action").join(name)).args(arguments).run()
    }

    fn get_command(&mut self, package: &str) {
        let mut script = self.project.command(checkout().join(".ci/action/get-command.sh"));
        script.env("PACKAGE", package).env("COMMAND_DIR", &self.outputs["command-dir"]).run().ok();

        let dir = fs::read_to_string(self.project.sandbox.path("GITHUB_PATH")).unwrap();
        self.project.sandbox = self.project.sandbox.with_on_path(dir.trim_end().as_ref());
    }
}

#[test]
#[ignore = "slow: compiles the command again, as a release does"]
fn the_action_installs_the_locked_set_once_and_annotates_a_fault() {
    let project = new_machine().project(LINK_CUDART, "cudart").with("FLAGS", "--workspace\n -v");
    assert!(!Job::start(&project).outputs.contains_key("set-key"));
    project.cudalink(&["install"]).ok();
    project.cargo(&["update", "--workspace"]).ok();
    let audit = ["audit", "--locked", "--message-format=github"];

    let mut first = Job::start(&project);
    first.get_command(text(&built_file(".whl")));
    first.script("cudalink.sh", &["install", "--locked"]).ok().logs("Installing");
    first.script("cudalink.sh", &audit).ok().never_says("::error");

    // The next runner has only the caches, in which the wheel's program stands in for a compiled one.
    let (sandbox, sets) = (&project.sandbox, Path::new(&first.outputs["set-dir"]));
    fs::rename(sandbox.path("runner"), sandbox.path("earlier")).unwrap();
    let earlier_sets =
        sandbox.path("earlier").join(sets.strip_prefix(sandbox.path("runner")).unwrap());
    fs::create_dir_all(sets.parent().unwrap()).unwrap();
    fs::rename(earlier_sets, sets).unwrap();
    copy_tree(&sandbox.path("earlier/cudalink-wheel"), first.outputs["command-dir"].as_ref());

    let mut second = Job::start(&project.with("CUDALINK_RPATH", "none"));
    assert_eq!(second.outputs, first.outputs);
    second.get_command("");
    second
        .script("cudalink.sh", &["install", "--locked", "--offline"])
        .ok()
        .never_says("Installing");
    second.script("cudalink.sh", &audit).exits(1).prints("::error");

    project.write("cudalink.lock", project.read("cudalink.lock") + "\n");
    assert_ne!(Job::start(&project).outputs["set-key"], first.outputs["set-key"]);
}

#[test]
fn each_leg_of_a_matrix_has_a_cache_of_its_own() {
    let project = Sandbox::new()
        .with_callers_path()
        .project(LINK_CUDART, "cudart")
        .with("FLAGS", "--workspace");
    project.cudalink(&["install", "--cuda=13.0"]).ok();
    project.cudalink(&["env", "--write"]).ok();
    assert!(!Job::start(&project).outputs.contains_key("renew-settings"));
    project.cudalink(&["install", "--add", "--cuda=12.6"]).ok();

    let legs = [
        project.with("CUDALINK_CUDA_VERSION", "12"),
        project.with("CUDALINK_CUDA_VERSION", "13"),
        project.with("FLAGS", "--workspace --features cu12"),
        project.with("FLAGS", "--workspace --target aarch64-unknown-linux-gnu"),
        project.with("CARGO_BUILD_TARGET", "aarch64-unknown-linux-gnu"),
        project.clone(),
    ];
    let keys: BTreeSet<_> =
        legs.iter().map(|leg| Job::start(leg).outputs["set-key"].clone()).collect();
    assert_eq!(keys.len(), legs.len());

    for (leg, version) in legs.iter().zip(["cudart 12060", "cudart 13000"]) {
        let job = Job::start(&leg.with("CUDALINK_REQUIRE", "1"));
        job.script("cudalink.sh", &["install", "--locked"]).ok();
        assert_eq!(job.outputs["renew-settings"], "true");
        job.script("cudalink.sh", &["env", "--write", "--locked"]).ok();
        job.script("cudalink.sh", &["audit", "--locked"]).ok();
        job.project.run_bare().ok().prints(version);
    }
}
