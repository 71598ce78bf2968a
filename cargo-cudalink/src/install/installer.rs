//! Downloading is uv's job, or pip's.

use crate::cargo::CargoFlags;
use crate::error::Failure;
use crate::helper::host::Host;
use crate::helper::target::Arch;
use anyhow::{Context, Result, ensure};
use std::path::Path;
use std::process::{Command, Stdio};

pub fn fetch(host: &Host, flags: &CargoFlags, requirements: &[String], dir: &Path) -> Result<()> {
    let (name, mut command) = uv(host, flags).or_else(|| pip(host, flags)).context(
        Failure::new("found neither uv nor Python's pip on PATH", "install one of them"),
    )?;
    // The source packages of these names only download or fail.
    command
        .args(["--only-binary", ":all:", "--target"])
        .arg(dir)
        .args(flags.verbosity.quiet.then_some("--quiet"))
        .args(requirements);
    // Their progress goes where ours does, and leaves the standard output to the result.
    let status = command
        .stdin(Stdio::null())
        .stdout(std::io::stderr())
        .status()
        .with_context(|| format!("cannot run {name}"))?;
    ensure!(
        status.success(),
        "{name} could not install {} ({status}); nothing was changed",
        requirements.join(" ")
    );
    Ok(())
}

/// A program on PATH that answers. A version manager's shim may be there and not work.
fn working(host: &Host, program: &str, first_args: &[&str]) -> Option<Command> {
    let path = host.on_path(program)?;
    let command = || {
        let mut command = host.command(&path);
        command.args(first_args);
        command
    };
    command().arg("--version").output().is_ok_and(|output| output.status.success()).then(command)
}

fn uv(host: &Host, flags: &CargoFlags) -> Option<(&'static str, Command)> {
    let mut command = working(host, "uv", &[])?;
    // The active environment is not the destination, and may have no Python.
    command.env_remove("VIRTUAL_ENV").env_remove("CONDA_PREFIX");
    command
        .args(["pip", "install", "--system"])
        .args((flags.offline || flags.frozen).then_some("--offline"));
    if host.target.is_foreign() {
        let system = if host.target.is_windows() { "pc-windows-msvc" } else { "manylinux_2_34" };
        command.arg("--python-platform").arg(format!("{}-{system}", host.target.arch.name()));
    }
    Some(("uv", command))
}

fn pip(host: &Host, flags: &CargoFlags) -> Option<(&'static str, Command)> {
    let as_module = ["python3", "python", "py"]
        .into_iter()
        .find_map(|python| working(host, python, &["-m", "pip"]));
    let mut command =
        as_module.or_else(|| working(host, "pip3", &[])).or_else(|| working(host, "pip", &[]))?;
    command
        .args(["install", "--no-compile", "--no-warn-conflicts"])
        .args((flags.offline || flags.frozen).then_some("--no-index"));
    command
        .env("PIP_ROOT_USER_ACTION", "ignore")
        .env("PIP_USER", "0")
        .env("PIP_REQUIRE_VIRTUALENV", "0");
    let target = &host.target;
    let platforms: Vec<String> = match (target.is_windows(), target.arch) {
        _ if !target.is_foreign() => Vec::new(),
        (true, Arch::Aarch64) => vec!["win_arm64".to_owned()],
        (true, _) => vec!["win_amd64".to_owned()],
        // pip does not widen a tag to the older ones that it implies.
        (false, arch) => (17..=39)
            .map(|minor| format!("manylinux_2_{minor}"))
            .chain(["manylinux2014".to_owned()])
            .map(|tag| format!("{tag}_{}", arch.name()))
            .collect(),
    };
    platforms.iter().for_each(|platform| _ = command.args(["--platform", platform]));
    Some(("pip", command))
}
