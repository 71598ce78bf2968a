//! What the end-to-end tests and the benchmark share: real packages, sandboxes, and assertions.
//!
//! The `portable` tests use it on Windows too, where the parts that write shell scripts are absent.

mod audit;
pub mod c;
pub mod checks;
#[cfg(unix)]
pub mod cross;
mod files;
mod generated;
pub mod handmade;
pub mod images;
#[cfg(unix)]
pub mod index;
#[cfg(unix)]
pub mod kernel_projects;
#[cfg(unix)]
mod machine;
#[cfg(unix)]
pub mod other_crates;
pub mod packages;
pub mod prelude;
mod project;
pub mod python_packages;
mod run;
mod sandbox;
pub mod set_ups;
#[cfg(unix)]
pub mod stand_ins;
mod tier;

pub use audit::Audit;
#[cfg(unix)]
pub use files::set_mode;
pub use files::{copy_tree, link_tree, symlink, write};
pub use generated::assert_file_is_current;
pub use project::Project;
pub use run::{Run, Runner, run_bare};
pub use sandbox::{SITE, Sandbox};
pub use tier::Tier;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

pub fn checkout() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("tests/ is in the checkout")
}

/// Outside the checkout, so that nothing in it counts as part of a project or a build directory.
pub fn cache() -> PathBuf {
    let usual =
        || std::env::home_dir().expect("a home directory").join(".cache").join("cudalink-tests");
    std::env::var_os("CUDALINK_TEST_CACHE").map_or_else(usual, PathBuf::from)
}

/// Builds the command with these cargo arguments, and returns its path.
pub fn build_cli(arguments: &[&str]) -> PathBuf {
    build_executable(&[&["--bin", "cargo-cudalink"], arguments].concat())
}

fn build_executable(arguments: &[&str]) -> PathBuf {
    let mut cargo = Command::new(env!("CARGO"));
    let run = cargo
        .args(["build", "--message-format=json"])
        .args(arguments)
        .current_dir(checkout())
        .run()
        .ok();
    let messages = run.json_lines();
    let executable = messages.iter().rev().find_map(|message| message["executable"].as_str());
    executable.expect("cargo names the executable").into()
}

/// A program in the directory that `CUDALINK_TEST_PROGRAMS` names. Under Wine there is no cargo.
fn prebuilt(name: &str) -> Option<PathBuf> {
    let dir = PathBuf::from(std::env::var_os("CUDALINK_TEST_PROGRAMS")?);
    Some(dir.join(name).with_extension(std::env::consts::EXE_EXTENSION))
}

pub fn cli() -> &'static Path {
    static CLI: LazyLock<PathBuf> =
        LazyLock::new(|| prebuilt("cargo-cudalink").unwrap_or_else(|| build_cli(&["--workspace"])));
    &CLI
}

/// A program that only calls `cudalink_build::setup()`.
pub fn build_script() -> &'static Path {
    static SCRIPT: LazyLock<PathBuf> = LazyLock::new(|| {
        prebuilt("examples/build-script")
            .unwrap_or_else(|| build_executable(&["--workspace", "--example", "build-script"]))
    });
    &SCRIPT
}

pub fn fixture(name: &str) -> PathBuf {
    checkout().join("tests/fixtures").join(name)
}

pub fn text(path: &Path) -> &str {
    path.to_str().expect("a UTF-8 path")
}
