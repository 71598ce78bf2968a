//! A user's crate in a sandbox.

use crate::{
    Audit, Run, Runner, Sandbox, build_script, checkout, cli, copy_tree, fixture, run_bare, text,
    write,
};
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

#[derive(Clone)]
pub struct Project {
    pub sandbox: Sandbox,
    pub dir: PathBuf,
    /// Unique among the tests, which share one target directory.
    pub name: String,
}

impl Project {
    pub fn new(sandbox: &Sandbox, dir: &str, table: &str, program: &str) -> Self {
        let project = Self::bare(sandbox, dir, "");
        project.set_table(table);
        project.write("build.rs", "fn main() {\n    cudalink_build::setup();\n}\n");
        project.write("src/main.rs", fs::read(fixture(&format!("programs/{program}.rs"))).unwrap());
        project
    }

    /// Only a manifest, with these lines after the package's name.
    pub fn bare(sandbox: &Sandbox, dir: &str, rest: &str) -> Self {
        let project = Self {
            sandbox: sandbox.clone(),
            dir: sandbox.path(dir),
            name: format!("{dir}-{}", sandbox.name),
        };
        project.set_manifest(rest);
        // The checkout's versions are at hand, and are compiled only once.
        project.write("Cargo.lock", fs::read(checkout().join("examples/Cargo.lock")).unwrap());
        project
    }

    /// A copy of the examples, in one of their directories.
    pub fn example(sandbox: &Sandbox, dir: &str) -> Self {
        copy_tree(&checkout().join("examples"), &sandbox.path("examples"));
        // Someone may have run `install` in the checkout.
        for dir in [".", dir] {
            fs::remove_file(sandbox.path("examples").join(dir).join("cudalink.lock")).ok();
        }
        let project = Self {
            sandbox: sandbox.clone(),
            dir: sandbox.path("examples").join(dir),
            name: String::new(),
        };
        for manifest in [sandbox.path("examples/Cargo.toml"), project.dir.join("Cargo.toml")] {
            let relative = fs::read_to_string(&manifest).unwrap();
            let helper = format!("\"{}\"", text(&checkout().join("cudalink-build")));
            write(
                &manifest,
                relative
                    .replace("\"../../cudalink-build\"", &helper)
                    .replace("\"../cudalink-build\"", &helper),
            );
        }
        project
    }

    pub fn helper_dependency() -> String {
        format!(
            "[build-dependencies]\ncudalink-build = {{ path = {:?} }}\n",
            text(&checkout().join("cudalink-build"))
        )
    }

    pub fn set_manifest(&self, rest: &str) {
        self.write(
            "Cargo.toml",
            format!(
                "[package]\nname = \"{}\"\nversion = \"0.0.0\"\nedition = \"2024\"\n{rest}\n",
                self.name
            ),
        );
    }

    /// Further tables may follow the keys.
    pub fn set_table(&self, table: &str) {
        self.set_manifest(&format!(
            "{}\n[package.metadata.cudalink]\n{table}",
            Self::helper_dependency()
        ));
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        write(&self.dir.join(name), content);
    }

    /// Makes the build script name these variables, as one that reads them does.
    pub fn reading(self, variables: &str) -> Self {
        let script = fs::read_to_string(self.path("build.rs")).unwrap_or("fn main() {}".into());
        self.write("build.rs", format!("{script}\n// {variables}\n"));
        self
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.dir.join(name)).unwrap()
    }

    pub fn with(&self, name: &str, value: impl AsRef<OsStr>) -> Self {
        Self { sandbox: self.sandbox.with(name, value), ..self.clone() }
    }

    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = self.sandbox.command(program);
        command.current_dir(&self.dir);
        command
    }

    pub fn cargo(&self, arguments: &[&str]) -> Run {
        self.command(self.sandbox.cargo()).args(arguments).run()
    }

    pub fn cudalink(&self, arguments: &[&str]) -> Run {
        self.command(cli()).args(arguments).run()
    }

    /// Runs `setup()` with the variables that cargo gives a build script, and `out` in the sandbox
    /// as `OUT_DIR`. This is much faster than a build.
    pub fn run_setup(&self) -> Run {
        self.run_setup_for("x86_64-unknown-linux-gnu", &self.sandbox.path("out"))
    }

    pub fn run_setup_for(&self, triple: &str, out_dir: &Path) -> Run {
        fs::create_dir_all(out_dir).unwrap();

        self.command(build_script())
            .env("OUT_DIR", out_dir)
            .env("CARGO_MANIFEST_DIR", &self.dir)
            .env("CARGO_PKG_NAME", &self.name)
            .envs([("TARGET", triple), ("HOST", triple), ("OPT_LEVEL", "0"), ("NUM_JOBS", "1")])
            .run()
    }

    pub fn build(&self) -> Run {
        self.cargo(&["build"])
    }

    /// Runs a cargo subcommand, and returns the programs and cdylibs that it built.
    #[track_caller]
    pub fn artifacts(&self, arguments: &[&str]) -> Vec<PathBuf> {
        let (subcommand, rest) = arguments.split_at(1);
        let json = ["--message-format=json-render-diagnostics"];
        Self::built(self.cargo(&[subcommand, &json, rest].concat()).ok())
    }

    fn built(run: Run) -> Vec<PathBuf> {
        let mut files = Vec::new();
        for message in run.json_lines() {
            let kinds = message["target"]["kind"].as_array();
            let is_cdylib = kinds.is_some_and(|kinds| kinds.contains(&"cdylib".into()));
            let file = if is_cdylib { &message["filenames"][0] } else { &message["executable"] };
            files.extend(file.as_str().map(PathBuf::from));
        }
        files
    }

    #[track_caller]
    pub fn binary(&self) -> PathBuf {
        self.artifacts(&["build"]).pop().expect("an artifact")
    }

    /// One target, linked by GNU ld rather than rust-lld. The dependencies stay as they are built.
    #[track_caller]
    pub fn linked_by_gnu_ld(&self, target: &[&str]) -> PathBuf {
        let arguments = [
            &["rustc", "--message-format=json-render-diagnostics"],
            target,
            &["--", "-Clink-arg=-fuse-ld=bfd"],
        ]
        .concat();
        let file = Self::built(self.cargo(&arguments).ok()).pop().expect("an artifact");
        Command::new("readelf").args(["-p", ".comment"]).arg(&file).run().ok().never_says("LLD");
        file
    }

    /// Builds, and runs the file with an empty environment.
    #[track_caller]
    pub fn run_bare(&self) -> Run {
        run_bare(&self.binary())
    }

    #[track_caller]
    pub fn audit(&self, flags: &[&str]) -> Audit {
        Audit::of(self.cudalink(&[&["audit", "--message-format=json"], flags].concat()))
    }

    /// Builds, and tells whether cargo had anything to do for this package.
    #[track_caller]
    pub fn rebuilds(&self) -> bool {
        !self.cargo(&["build", "-v"]).ok().stderr.contains(&format!("Fresh {}", self.name))
    }

    /// Builds, and keeps a copy of the program in the sandbox.
    #[track_caller]
    pub fn binary_at(&self, name: &str) -> PathBuf {
        copy_tree(&self.binary(), &self.sandbox.path(name));
        self.sandbox.path(name)
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.dir.join(name)
    }
}
