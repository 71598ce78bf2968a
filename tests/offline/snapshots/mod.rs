//! Everything that the product prints or generates, word for word.

mod audit_findings;
mod audit_formats;
mod directives;
mod kernel_bindings;
mod project_commands;
mod ship_commands;

use cudalink_tests::{Project, Sandbox, checkout, symlink};
use std::path::Path;
use std::{env, fs};

/// A sandbox whose `PATH` leads to no Python and no nvcc, which the search would report.
fn sandbox_without_python() -> Sandbox {
    let sandbox = Sandbox::new();
    let tools = sandbox.path("tools");
    for name in ["ar", "as", "c++", "cc", "cp", "ld"] {
        symlink(Path::new("/usr/bin").join(name), &tools.join(name));
    }

    let toolchain = Path::new(env!("CARGO")).parent().unwrap();
    sandbox.with("PATH", env::join_paths([&tools, toolchain]).unwrap())
}

/// A crate named `app` with these lines after its package's name, and an empty `main`.
pub fn app(sandbox: &Sandbox, manifest: &str) -> Project {
    let sandbox = sandbox.with("CARGO_NET_OFFLINE", "true");
    let project = Project { name: "app".to_owned(), ..Project::bare(&sandbox, "app", "") };
    project.set_manifest(manifest);
    project.write("src/main.rs", "fn main() {}\n");
    // The workspace's own dependencies are sure to be on this machine.
    project.write("Cargo.lock", fs::read(checkout().join("Cargo.lock")).unwrap());
    project
}

/// The same crate with this `[package.metadata.cudalink]`.
pub fn app_with_table(sandbox: &Sandbox, table: &str) -> Project {
    app(sandbox, &format!("[package.metadata.cudalink]\n{table}"))
}
