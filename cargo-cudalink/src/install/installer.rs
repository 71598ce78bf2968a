//! Downloading is uv's job, or pip's.

use crate::cargo::CargoFlags;
use crate::error::Failure;
use crate::helper::host::Host;
use crate::helper::target::{Arch, Target};
use anyhow::{Context, Result, bail, ensure};
use std::ops::RangeInclusive;
use std::path::Path;
use std::process::{Command, Stdio};

/// The glibc minors whose `manylinux` tags are accepted for another machine.
const GLIBC_MINORS: RangeInclusive<u32> = 17..=39;

pub fn fetch(host: &Host, flags: &CargoFlags, wheels: &[String], dir: &Path) -> Result<()> {
    let (name, mut command) = if let Some(uv) = uv(host, flags) {
        ("uv", uv)
    } else if let Some(pip) = pip(host, flags) {
        ("pip", pip)
    } else {
        bail!(Failure::new("found neither uv nor Python's pip on PATH", "install one of them"));
    };

    // The source packages of these names only download or fail.
    command.args(["--only-binary", ":all:", "--target"]).arg(dir);
    if flags.verbosity.quiet {
        command.arg("--quiet");
    }
    // Its progress goes where ours does, and leaves the standard output to the result.
    command.args(wheels).stdin(Stdio::null()).stdout(std::io::stderr());

    let status = command.status().with_context(|| format!("cannot run {name}"))?;
    let wheels = wheels.join(" ");
    ensure!(status.success(), "{name} could not install {wheels} ({status}); nothing was changed");
    Ok(())
}

/// A program on `PATH` that answers. A version manager's shim may be there and not work.
fn working(host: &Host, program: &str, first_arguments: &[&str]) -> Option<Command> {
    let path = host.on_path(program)?;
    let answer = host.command(&path).args(first_arguments).arg("--version").output().ok()?;

    let mut command = host.command(&path);
    command.args(first_arguments);
    answer.status.success().then_some(command)
}

fn uv(host: &Host, flags: &CargoFlags) -> Option<Command> {
    let mut command = working(host, "uv", &[])?;
    // The active environment is not the destination, and may have no Python.
    command.env_remove("VIRTUAL_ENV").env_remove("CONDA_PREFIX");
    command.args(["pip", "install", "--system"]);

    if flags.is_offline() {
        command.arg("--offline");
    }
    if host.target.is_foreign() {
        let system = if host.target.is_windows() { "pc-windows-msvc" } else { "manylinux_2_34" };
        command.arg("--python-platform").arg(format!("{}-{system}", host.target.arch.name()));
    }
    Some(command)
}

fn pip(host: &Host, flags: &CargoFlags) -> Option<Command> {
    let as_module =
        ["python3", "python", "py"].iter().find_map(|it| working(host, it, &["-m", "pip"]));
    let mut command =
        as_module.or_else(|| ["pip3", "pip"].iter().find_map(|it| working(host, it, &[])))?;
    // Users' settings for their own environments do not apply to a `--target` directory.
    command.envs([
        ("PIP_ROOT_USER_ACTION", "ignore"),
        ("PIP_USER", "0"),
        ("PIP_REQUIRE_VIRTUALENV", "0"),
    ]);
    command.args(["install", "--no-compile", "--no-warn-conflicts"]);

    if flags.is_offline() {
        command.arg("--no-index");
    }
    if host.target.is_foreign() {
        for tag in platform_tags(&host.target) {
            command.arg("--platform").arg(tag);
        }
    }
    Some(command)
}

/// pip does not widen a tag to the older ones that it implies, so all are listed.
fn platform_tags(target: &Target) -> Vec<String> {
    if target.is_windows() {
        let tag = if target.arch == Arch::Aarch64 { "win_arm64" } else { "win_amd64" };
        return vec![tag.to_owned()];
    }

    let arch = target.arch.name();
    let mut tags = Vec::from_iter(GLIBC_MINORS.map(|minor| format!("manylinux_2_{minor}_{arch}")));
    tags.push(format!("manylinux2014_{arch}"));
    tags
}
