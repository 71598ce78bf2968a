//! The command that installs what is lacking, for the package manager that the user has.

use super::{Installation, Layout, Source};
use crate::Version;
use crate::catalog::{KNOWN_MAJORS, LibrarySpec, Role};
use crate::host::{Host, files};
use crate::text::{join, push_unique, shell_word};
use crate::version::Requirement;

/// What is to be installed.
#[derive(Debug, Default)]
pub struct PackageRequest {
    pub libraries: Vec<(&'static LibrarySpec, Requirement)>,
    pub nvcc: bool,
}

/// The `cuda-toolkit` extras that make up a working compiler.
const NVCC_EXTRAS: [&str; 5] = ["cudart", "nvcc", "crt", "cccl", "nvvm"];

/// The newest major that a requirement may admit. An unknown one counts only if it is named.
pub fn newest_major(cuda: &Requirement) -> Option<u32> {
    let admits = |major: &u32| cuda.check(Version::new(&[*major])) != Some(false);
    KNOWN_MAJORS
        .into_iter()
        .rev()
        .find(admits)
        .or_else(|| cuda.majors().flat_map(|m| [m, m.saturating_add(1)]).find(admits))
}

impl PackageRequest {
    /// Requirements for pip that give one matching set.
    pub fn wheel_set(&self, major: u32, cuda: &Requirement) -> Vec<String> {
        let mut libraries = self.libraries.clone();
        let mut next = 0;
        while let Some((spec, _)) = libraries.get(next) {
            next += 1;
            for needed in spec.needs.iter().filter_map(|name| crate::catalog::by_name(name)) {
                if !libraries.iter().any(|(known, _)| *known == needed) {
                    libraries.push((needed, Requirement::default()));
                }
            }
        }
        let mut extras = if self.nvcc { NVCC_EXTRAS.to_vec() } else { Vec::new() };
        let mut requirements = Vec::new();
        for (spec, version) in &libraries {
            if spec.role != Role::AddOn {
                push_unique(&mut extras, spec.wheel.toolkit_extra.unwrap_or_default());
            }
            if spec.role == Role::AddOn || !version.is_any() {
                requirements.push(spec.wheel_name(major) + &version.for_pip());
            }
        }
        let mut pin = Requirement::within(Version::new(&[major]));
        pin.narrow(cuda);
        let toolkit = format!("cuda-toolkit[{}]{}", extras.join(","), pin.for_pip());
        (!extras.is_empty()).then_some(toolkit).into_iter().chain(requirements).collect()
    }

    /// The packages that add these to an installation of a release, by their own names.
    pub fn packages(&self, layout: Layout, cuda: Version) -> Vec<String> {
        let mut names = Vec::new();
        for (spec, version) in &self.libraries {
            let name = match layout {
                Layout::Conda => spec.conda_package.map(str::to_owned),
                _ => Some(spec.wheel_name(cuda.major())),
            };
            // These wheels are numbered like the toolkit, and would otherwise come at the newest minor.
            let follows_cuda = layout != Layout::Conda
                && matches!(spec.wheel.toolkit_extra.unwrap_or_default(), "cudart" | "nvrtc")
                && cuda.minor().is_some();
            let version =
                if follows_cuda && version.is_any() { &Requirement::within(cuda) } else { version };
            name.into_iter().for_each(|name| push_unique(&mut names, name + &version.for_pip()));
            // The others' numbers tell nothing of the release, so the meta-package pins them.
            if layout != Layout::Conda
                && spec.role == Role::Toolkit
                && !follows_cuda
                && cuda.minor().is_some()
            {
                push_unique(
                    &mut names,
                    format!(
                        "cuda-toolkit[{}]=={cuda}.*",
                        spec.wheel.toolkit_extra.unwrap_or_default()
                    ),
                );
            }
        }
        match layout {
            _ if !self.nvcc => {}
            Layout::Conda => names.push("cuda-nvcc".to_owned()),
            _ => names.extend(
                Self { nvcc: true, ..Self::default() }
                    .wheel_set(cuda.major(), &Requirement::within(cuda)),
            ),
        }
        names
    }

    /// The command for an environment that the user manages; `None` for any other place.
    pub fn command_for(
        &self,
        host: &Host,
        installation: &Installation,
        cuda: Version,
    ) -> Option<String> {
        let root = installation.root();
        let command = match (installation.source, installation.layout) {
            (_, Layout::Conda) if root.components().any(|part| part.as_os_str() == ".pixi") => {
                "pixi add".to_owned()
            }
            (_, Layout::Conda) => {
                let tool = host
                    .unwatched_var("MAMBA_EXE")
                    .map_or("conda".into(), |exe| files::name_of(exe.as_ref()));
                format!("{tool} install -c conda-forge -p {}", shell_word(&root.to_string_lossy()))
            }
            (Source::Wheel, _) if self.nvcc && cuda.major() < 13 => return None,
            (Source::Wheel, _) => {
                let venv = root.ancestors().take(4).find(|dir| dir.join("pyvenv.cfg").is_file());
                let settings = venv.and_then(|dir| files::read_text(&dir.join("pyvenv.cfg")).ok());
                let is_uvs =
                    settings.is_some_and(|text| text.lines().any(|line| line.starts_with("uv ")));
                let tool = if is_uvs { "uv pip" } else { "pip" };
                match venv
                    .filter(|_| !installation.is_active)
                    .map(|dir| shell_word(&dir.to_string_lossy()))
                {
                    Some(dir) if is_uvs => format!("{tool} install --python {dir}"),
                    Some(dir) => format!("{tool} --python {dir} install"),
                    None => format!("{tool} install"),
                }
            }
            _ => return None,
        };
        let mut packages = self.packages(installation.layout, cuda);
        if installation.layout == Layout::Conda
            && !packages.is_empty()
            && installation.package("cuda-version").is_none()
        {
            packages.push(format!("cuda-version={cuda}"));
        }
        (!packages.is_empty()).then(|| {
            format!("{command} {}", join(packages.iter().map(|name| shell_word(name)), " "))
        })
    }

    pub fn cudalink_command(&self, cuda: &Requirement) -> String {
        let names = self.libraries.iter().map(|(spec, version)| {
            if version.is_any() {
                spec.name.to_owned()
            } else {
                shell_word(&format!("{} {version}", spec.name))
            }
        });
        let version = if cuda.is_any() {
            String::new()
        } else {
            format!(" --cuda {}", shell_word(&cuda.to_string()))
        };
        format!(
            "cargo cudalink install {}{version}",
            join(names.chain(self.nvcc.then(|| "nvcc".to_owned())), " ")
        )
    }
}
