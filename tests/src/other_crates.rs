//! Crates that know nothing of cudalink, and the two ways of building them.

use crate::{Project, Run, Sandbox, checkout, copy_tree, fixture, text};
use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

/// A machine that has uv or pip, and no CUDA but what cudalink installs.
pub fn bare_machine() -> Sandbox {
    Sandbox::new().with_callers_path().with("CUDALINK_SOURCES", "installed")
}

/// The content of each file of a project, apart from what cargo itself writes.
pub fn project_files(dir: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut files = BTreeMap::new();
    for path in dir.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() && !path.ends_with("target") {
            files.extend(project_files(&path));
        } else if path.is_file() && !path.ends_with("Cargo.lock") {
            files.insert(path.clone(), fs::read(path).unwrap());
        }
    }
    files
}

impl Project {
    /// A copy of a crate in `fixtures/clients`.
    pub fn client(sandbox: &Sandbox, name: &str) -> Self {
        let dir = sandbox.path(name);
        copy_tree(&fixture(&format!("clients/{name}")), &dir);
        Self { sandbox: sandbox.clone(), dir, name: format!("uses-{name}") }
    }

    pub fn replace_in(&self, name: &str, old: &str, new: &str) {
        let content = self.read(name);
        assert!(content.contains(old), "{name} has no `{old}`");
        self.write(name, content.replace(old, new));
    }

    /// Writes a library in the directory `name`, whose build script runs a shell command.
    pub fn add_dependency_with_script(&self, name: &str, line: &str) {
        let run = format!(r#"std::process::Command::new("sh").args(["-c", {line:?}]).status()"#);
        self.write(
            &format!("{name}/Cargo.toml"),
            format!("[package]\nname = '{name}'\nedition = '2024'"),
        );
        self.write(&format!("{name}/src/lib.rs"), "");
        self.write(&format!("{name}/data.txt"), "");
        self.write(
            &format!("{name}/build.rs"),
            format!("fn main() {{ assert!({run}.unwrap().success()); }}"),
        );
    }

    /// Writes a build script that runs a shell command, and then links `libraries`, which are also
    /// looked for in `OUT_DIR`.
    pub fn add_script(&self, line: &str, libraries: &[&str]) {
        let script = format!(
            r#"fn main() {{
                   assert!(std::process::Command::new("sh").args(["-c", {line:?}]).status().unwrap().success());
                   println!("cargo::rustc-link-search={{}}", std::env::var("OUT_DIR").unwrap());
                   for name in {libraries:?} {{ println!("cargo::rustc-link-lib={{name}}"); }}
               }}"#
        );
        self.write("build.rs", script);
    }

    /// The same with its own target directory, so that a test sees all that is compiled.
    pub fn apart(&self) -> Self {
        self.with("CARGO_TARGET_DIR", self.sandbox.path("target"))
    }

    /// The program that a project which is [`apart`](Self::apart) builds.
    pub fn program(&self) -> PathBuf {
        self.sandbox.path("target/debug").join(&self.name)
    }

    /// Runs `cargo cudalink build`, and checks that no file changes and a second run builds nothing.
    #[track_caller]
    pub fn build_untouched(&self, flags: &[&str]) -> Run {
        let before = project_files(&self.dir);
        let arguments = [&["build"], flags].concat();

        let first = self.apart().cudalink(&arguments).ok();
        self.apart().cudalink(&arguments).ok().never_says("  Compiling").never_says("Install");
        assert!(project_files(&self.dir) == before, "a file of the project changed");
        first
    }

    /// Runs `init`, `install` and `env --write`, after which plain cargo must do.
    #[track_caller]
    pub fn set_up(&self) -> Run {
        let init = self.cudalink(&["init", "--path", text(checkout())]).ok();
        self.cudalink(&["install"]).ok();
        self.cudalink(&["env", "--write"]).ok();
        init.never_says("placeholder")
    }
}

/// A source whose `main` prints the runtime's version.
pub const CALLS_CUDART: &str = r#"#[link(name = "cudart")]
unsafe extern "C" { safe fn cudaRuntimeGetVersion(version: &mut i32) -> i32; }
pub fn main() { let mut version = 0; cudaRuntimeGetVersion(&mut version); println!("{version}"); }"#;

/// A program that calls the runtime, as do its build script and a procedural macro.
pub fn with_cuda_at_build_time(sandbox: &Sandbox) -> Project {
    let dependencies = "[dependencies]\nsys.path = 'sys'\nmacros.path = 'macros'\n\
                        [build-dependencies]\nsys.path = 'sys'";
    let project = Project::bare(sandbox, "app", dependencies);

    project.write("sys/Cargo.toml", "[package]\nname = 'sys'\nedition = '2024'");
    project.write(
        "sys/src/lib.rs",
        CALLS_CUDART
            .replace("main()", "version() -> i32")
            .replace(r#"println!("{version}");"#, "version"),
    );
    project.write(
        "macros/Cargo.toml",
        "[package]\nname = 'macros'\nedition = '2024'\n[lib]\nproc-macro = true\n\
         [dependencies]\nsys.path = '../sys'",
    );
    project.write(
        "macros/src/lib.rs",
        "use proc_macro::TokenStream;\n#[proc_macro]\n\
         pub fn version(_: TokenStream) -> TokenStream { sys::version().to_string().parse().unwrap() }",
    );
    project
        .write("build.rs", r#"fn main() { println!("cargo::rustc-env=V={}", sys::version()); }"#);
    project.write(
        "src/main.rs",
        r#"fn main() {
               println!("script {}, macro {}, program {}", env!("V"), macros::version!(), sys::version());
           }"#,
    );
    project
}
