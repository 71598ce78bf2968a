//! Turning a list of libraries and tools into packages, and into the command that installs them.

use super::installation::{Installation, Layout, Source};
use crate::catalog::releases::{FIRST_MERGED_WHEELS, FIRST_WHEELS_WITH_NVCC};
use crate::catalog::{self, CUDART, Component, KNOWN_MAJORS, LibrarySpec, Role};
use crate::host::Host;
use crate::manifest::LibraryRequest;
use crate::needs::Needs;
use crate::util::files;
use crate::util::requirement::Requirement;
use crate::util::text::{join, push_unique, shell_word, unique};
use crate::util::version::Version;
use std::path::Path;

/// The extras of the `cuda-toolkit` meta-package that make up a working compiler.
const NVCC_EXTRAS: [&str; 5] = ["cudart", "nvcc", "crt", "cccl", "nvvm"];

/// The libraries and tools to install, before they are turned into any package manager's names.
#[derive(Debug, Default)]
pub struct PackageRequest {
    /// Each library, with the requirement on its own version.
    pub libraries: Vec<(&'static LibrarySpec, Requirement)>,
    /// The entries of `libraries` that are linked statically.
    pub static_libraries: Vec<&'static LibrarySpec>,
    pub nvcc: bool,
    pub components: Vec<&'static Component>,
}

/// The newest known CUDA major that may meet a requirement. If no known major does, the result is a
/// major taken from the requirement itself, such as 15 for `>=15`.
pub fn newest_major(cuda: &Requirement) -> Option<u32> {
    let known = KNOWN_MAJORS.into_iter().rev();
    // Also try the major after each one that is named, because `>14` asks for 15.
    let named = cuda.majors().flat_map(|major| [major, major.saturating_add(1)]);
    known.chain(named).find(|major| cuda.may_match(Version::new(&[*major])))
}

impl PackageRequest {
    /// Lists the packages for these libraries, with nvcc's package if `nvcc` is true.
    pub fn new<'a>(requests: impl IntoIterator<Item = &'a LibraryRequest>, nvcc: bool) -> Self {
        let mut packages = Self { nvcc, ..Self::default() };
        for request in requests {
            packages.libraries.push((request.spec, request.version.clone()));
            if request.statically {
                packages.static_libraries.push(request.spec);
            }
        }
        packages
    }

    /// Asks for everything that a build needs.
    pub fn for_all(needs: &Needs) -> Self {
        Self { components: needs.components.clone(), ..Self::new(&needs.requests, needs.nvcc) }
    }

    /// The requirements for pip that install one whole matching set. The toolkit's libraries become
    /// extras of the `cuda-toolkit` meta-package, which pins them to one release.
    pub fn wheel_set(&self, major: u32, cuda: &Requirement) -> Vec<String> {
        let mut extras = if self.nvcc { NVCC_EXTRAS.to_vec() } else { Vec::new() };
        let mut requirements = Vec::new();
        for (spec, version) in self.libraries_with_their_needs() {
            if let Some(extra) = spec.wheel.toolkit_extra {
                push_unique(&mut extras, extra);
            }
            if spec.role == Role::AddOn || !version.is_any() {
                requirements.push(spec.wheel_name(major) + &version.for_pip());
            }
        }
        for component in &self.components {
            for extra in wheel_extras(component, major) {
                push_unique(&mut extras, extra);
            }
        }

        if !extras.is_empty() {
            let mut release = Requirement::within_major(major);
            release.narrow(cuda);
            let toolkit = format!("cuda-toolkit[{}]{}", extras.join(","), release.for_pip());
            requirements.insert(0, toolkit);
        }
        requirements
    }

    /// The requested libraries, followed by their direct and indirect dependencies. The added
    /// dependencies have no version requirement.
    pub fn libraries_with_their_needs(&self) -> Vec<(&'static LibrarySpec, Requirement)> {
        let mut libraries = self.libraries.clone();
        let mut next = 0;
        while let Some(&(spec, _)) = libraries.get(next) {
            for needed in spec.needs.iter().filter_map(|name| catalog::by_name(name)) {
                if !libraries.iter().any(|(known, _)| *known == needed) {
                    libraries.push((needed, Requirement::default()));
                }
            }
            next += 1;
        }
        libraries
    }

    /// The requirements for pip that add these packages to an environment that has the release
    /// `cuda` already.
    fn wheels_to_add(&self, cuda: Version) -> Vec<String> {
        let mut wheels = Vec::new();
        for (spec, version) in &self.libraries {
            let name = spec.wheel_name(cuda.major());

            // Pin toolkit wheels to the environment's release, or pip would take the newest minor.
            // A wheel that shares CUDA's version number is pinned directly. Other toolkit wheels
            // are pinned through the `cuda-toolkit` meta-package.
            let is_pinned = cuda.minor().is_some();
            if is_pinned && spec.follows_cuda_version && version.is_any() {
                wheels.push(format!("{name}=={cuda}.*"));
                continue;
            }
            wheels.push(name + &version.for_pip());
            if is_pinned
                && spec.role == Role::Toolkit
                && !spec.follows_cuda_version
                && let Some(extra) = spec.wheel.toolkit_extra
            {
                wheels.push(format!("cuda-toolkit[{extra}]=={cuda}.*"));
            }
        }

        let tools = Self { components: self.components.clone(), ..Self::new([], self.nvcc) };
        wheels.extend(tools.wheel_set(cuda.major(), &Requirement::within(cuda)));
        unique(wheels)
    }

    /// The conda packages that make one whole matching set for a CUDA major.
    pub(super) fn conda_set(&self, host: &Host, major: u32) -> Vec<String> {
        let mut packages = self.conda_names(host);
        packages.push(format!("cuda-version={major}"));
        packages
    }

    /// The conda packages that add these libraries and tools to an environment. The list includes
    /// `cuda-version=<cuda>`, unless the environment has a `cuda-version` package already.
    fn conda_packages(
        &self,
        host: &Host,
        environment: &Installation,
        cuda: Version,
    ) -> Vec<String> {
        let mut packages = self.conda_names(host);
        if !packages.is_empty() && environment.package("cuda-version").is_none() {
            packages.push(format!("cuda-version={cuda}"));
        }
        packages
    }

    /// The conda packages that have these libraries and tools.
    fn conda_names(&self, host: &Host) -> Vec<String> {
        let mut packages = Vec::new();
        for (spec, version) in &self.libraries {
            if let Some(name) = spec.conda.as_ref().map(|conda| conda.name) {
                push_unique(&mut packages, format!("{name}{}", version.for_pip()));
            }
        }
        if self.nvcc {
            packages.push("cuda-nvcc".to_owned());
        }
        for name in self.components.iter().flat_map(|component| component.conda_packages) {
            packages.push(name.replace("{}", host.platform.conda_name()));
        }
        packages
    }

    /// Whether a static library other than cudart is needed. Only cudart's archive is in the same
    /// package as its shared library.
    pub(super) fn needs_archives(&self) -> bool {
        self.static_libraries.iter().any(|spec| **spec != CUDART)
    }

    /// The command that installs these packages into a conda or Python environment of the user's.
    /// Returns `None` for any other installation, and if its package manager lacks a package.
    pub(super) fn command_for(
        &self,
        host: &Host,
        installation: &Installation,
        cuda: Version,
    ) -> Option<String> {
        if self.needs_archives() {
            return None;
        }

        let wheels_suffice = !self.nvcc || cuda.major() >= FIRST_WHEELS_WITH_NVCC;
        let (command, packages) = match (installation.source, installation.layout) {
            // The sets of `cargo cudalink install` never change.
            (Source::Installed, _) => return None,
            (_, Layout::Conda) => {
                let command = conda_install(host, installation.root());
                (command, self.conda_packages(host, installation, cuda))
            }
            (Source::Wheel, _) if wheels_suffice => {
                (pip_install(installation), self.wheels_to_add(cuda))
            }
            _ => return None,
        };

        if packages.is_empty() {
            return None;
        }
        Some(format!("{command} {}", join(packages.iter().map(|name| shell_word(name)), " ")))
    }

    /// The `cargo cudalink install` command that installs these packages, quoted for a shell.
    pub fn cudalink_command(&self, cuda: &Requirement) -> String {
        let mut words = vec!["cargo cudalink install".to_owned()];
        for (spec, version) in &self.libraries {
            let mut name = spec.name.to_owned();
            if self.static_libraries.contains(spec) {
                name = format!("static {name}");
            }
            if !version.is_any() {
                name = format!("{name} {version}");
            }
            words.push(shell_word(&name));
        }

        if self.nvcc {
            words.push("nvcc".to_owned());
        }
        words.extend(self.components.iter().map(|component| component.name.to_owned()));
        if !cuda.is_any() {
            words.push(format!("--cuda {}", shell_word(&cuda.to_string())));
        }
        words.join(" ")
    }
}

/// The extras of the `cuda-toolkit` meta-package that hold a component, for a CUDA major.
fn wheel_extras(component: &Component, major: u32) -> &'static [&'static str] {
    if major < FIRST_MERGED_WHEELS {
        component.earlier_wheel_extras
    } else {
        component.wheel_extras
    }
}

/// The start of the command that installs packages into a conda or pixi environment.
fn conda_install(host: &Host, prefix: &Path) -> String {
    if prefix.iter().any(|part| part == ".pixi") {
        return "pixi add".to_owned();
    }

    let tool = match host.unwatched_var("MAMBA_EXE") {
        Some(program) => files::name_of(program.as_ref()),
        None => "conda".into(),
    };
    format!("{tool} install -c conda-forge -p {}", shell_word(&prefix.to_string_lossy()))
}

/// The start of the command that installs wheels into a site-packages, with pip or with uv.
fn pip_install(site: &Installation) -> String {
    // Find the venv, which is at most three levels above `lib/pythonX.Y/site-packages`.
    let venv = site.root().ancestors().take(4).find(|dir| dir.join("pyvenv.cfg").is_file());
    let Some(venv) = venv else { return "pip install".to_owned() };

    // A venv that uv made has no pip.
    let is_from_uv = files::read_text(&venv.join("pyvenv.cfg"))
        .is_ok_and(|settings| settings.lines().any(|line| line.starts_with("uv ")));

    let venv = shell_word(&venv.to_string_lossy());
    match (is_from_uv, site.is_active) {
        (true, true) => "uv pip install".to_owned(),
        (true, false) => format!("uv pip install --python {venv}"),
        (false, true) => "pip install".to_owned(),
        (false, false) => format!("pip --python {venv} install"),
    }
}
