//! Finds uv or pip, and writes the lists of wheels that both read.

use super::pip::Pip;
use super::uv::{self, Uv};
use super::{PackageList, PackageTool, ToolContext, ToolJob};
use crate::helper::host::Host;
use crate::helper::store::lock::LockedPackage;
use crate::helper::util::files;
use crate::util::error::Failure;
use crate::util::wheel_tags::Tags;
use anyhow::{Context, Result, bail, ensure};
use cudalink_build::Version;
use itertools::Itertools;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// The ways to run pip, in order of preference: a program, and the arguments before pip's own.
const PIP_LAUNCHERS: [(&str, &[&str]); 5] = [
    ("python3", &["-m", "pip"]),
    ("python", &["-m", "pip"]),
    ("py", &["-m", "pip"]),
    ("pip3", &[]),
    ("pip", &[]),
];

/// The flag that refuses source distributions. NVIDIA's are placeholders that only download the
/// wheel, or fail.
pub const ONLY_WHEELS: [&str; 2] = ["--only-binary", ":all:"];

/// A working uv or pip from `PATH`.
#[derive(Debug)]
pub struct Launcher {
    program: PathBuf,
    /// The arguments before the tool's own, such as `-m pip`.
    first_arguments: &'static [&'static str],
    /// The tool's version, or `None` if the output of `--version` was not understood.
    version: Option<Version>,
}

impl Launcher {
    /// Finds a program on `PATH`. Returns `None` also if it fails, as a shim of pyenv may.
    fn find(host: &Host, name: &str, first_arguments: &'static [&'static str]) -> Option<Self> {
        let mut launcher = Self { program: host.on_path(name)?, first_arguments, version: None };
        let output = launcher.command(host, "PIP_", |_| false).arg("--version").output().ok()?;

        let stdout = String::from_utf8_lossy(&output.stdout);
        launcher.version = stdout.split(' ').nth(1).and_then(Version::leading);
        output.status.success().then_some(launcher)
    }

    /// Whether the tool is known to be this release or a later one.
    pub fn is_at_least(&self, release: &[u32]) -> bool {
        self.version.is_some_and(|version| version >= Version::new(release))
    }

    /// Makes a command that runs the tool. Of the variables that start with `prefix`, it gets only
    /// those that `applies` accepts.
    pub fn command(&self, host: &Host, prefix: &str, applies: fn(&str) -> bool) -> Command {
        let mut command = host.command(&self.program);
        command.args(self.first_arguments).stdin(Stdio::null());

        let names = command.get_envs().map(|(name, _)| name.to_string_lossy().into_owned());
        for name in names.collect_vec() {
            if name.starts_with(prefix) && !applies(&name) {
                command.env_remove(name);
            }
        }
        command
    }
}

/// Finds uv, or else pip. pip is also taken if only pip has been told of another index than the
/// public one, because uv does not read pip's settings.
pub fn find_tool(context: ToolContext<'_>, job: ToolJob) -> Result<Box<dyn PackageTool + '_>> {
    let find_pip = || {
        let mut launchers = PIP_LAUNCHERS.into_iter();
        let launcher =
            launchers.find_map(|(name, first)| Launcher::find(context.host, name, first));
        launcher.map(|launcher| Pip::new(context, launcher))
    };

    let uv = Launcher::find(context.host, "uv", &[]);
    let has_uv = uv.is_some();
    if let Some(uv) = uv
        && (job == ToolJob::FetchLocked || uv.is_at_least(&uv::OLDEST_RESOLVER))
    {
        let uv = Uv::new(context, uv)?;
        if !uv.has_own_index()?
            && let Some(Ok(pip)) = find_pip()
            && pip.has_own_index()
        {
            return Ok(Box::new(pip));
        }
        return Ok(Box::new(uv));
    }
    if let Some(pip) = find_pip() {
        return Ok(Box::new(pip?));
    }

    if has_uv {
        let oldest = Version::new(&uv::OLDEST_RESOLVER);
        let problem = format!("choosing wheels takes uv {oldest} or a later one, or pip");
        bail!(Failure::new(problem, "update uv, or install pip"));
    }
    bail!(Failure::new("found neither uv nor Python's pip on PATH", "install one of them"))
}

/// Returns the requirements in a list, as uv and pip take them.
pub fn requirements(list: PackageList<'_>) -> Vec<String> {
    match list {
        PackageList::Query(query) => query.wheel_requirements(),
        PackageList::Exactly(packages) => packages.iter().map(pin).collect(),
    }
}

/// Writes a list's requirements into `scratch`. Returns the arguments that name them: the path of
/// the requirements, and then the flags that keep the pinned packages as they are.
pub fn write_requirements(list: PackageList<'_>, scratch: &Path) -> Result<Vec<OsString>> {
    let (wanted, pins) = (scratch.join("wanted.txt"), scratch.join("pins.txt"));
    files::write(&wanted, requirements(list).join("\n"))?;

    let mut arguments = vec![wanted.into()];
    if !list.pinned().is_empty() {
        files::write(&pins, list.pinned().iter().map(pin).join("\n"))?;
        arguments.extend(["-c".into(), pins.into()]);
    }
    arguments.extend(python_version_flag(list.pinned()).map(OsString::from));
    Ok(arguments)
}

/// Completes and runs `install`, a command of the tool `name`, so that it installs exactly these
/// files into `dir`. The tool refuses a file with another hash.
pub fn install_exactly(
    name: &str,
    mut install: Command,
    packages: &[LockedPackage],
    dir: &Path,
) -> Result<()> {
    let list = files::dir_of(dir).join("requirements.txt");
    files::write(&list, packages.iter().map(hashed_requirement_line).join(""))?;

    install.arg("--target").arg(dir).args(["--no-deps", "--require-hashes", "-r"]).arg(list);
    install.args(python_version_flag(packages));

    // The tool's progress goes to stderr, because stdout is reserved for this command's result.
    let status = install.stdout(std::io::stderr()).status();
    let status = status.with_context(|| format!("cannot run {name}"))?;
    ensure!(
        status.success(),
        Failure::new(
            format!("{name} could not install the wheels ({status}); nothing was changed"),
            "the lines above tell whether the index cannot be reached, lacks a file, or has one \
             with another hash; `cargo cudalink install --upgrade` chooses anew",
        )
    );
    Ok(())
}

/// Formats a requirement for exactly the package's version.
fn pin(package: &LockedPackage) -> String {
    format!("{}=={}", package.name, package.version)
}

/// Formats a line of a requirements file that admits only the locked file.
fn hashed_requirement_line(package: &LockedPackage) -> String {
    format!("{} --hash=sha256:{}\n", pin(package), package.sha256)
}

/// Returns the flag that makes the tool choose wheels for the same Python as the locked ones.
///
/// A framework such as PyTorch has a wheel for each Python version, tagged like `cp312`. Only its C
/// libraries are used, so the locked wheel works whichever Python this machine has.
pub fn python_version_flag(packages: &[LockedPackage]) -> Option<String> {
    let minors = packages.iter().filter_map(|package| Tags::parse(&package.build)?.cpython_minor());
    Some(format!("--python-version=3.{}", minors.max()?))
}
