//! Works out the variables that other crates' build scripts read.

use super::gpus::KernelGpus;
use super::nvcc_wrapper::NvccOptions;
use super::setting::{Setting, setting};
use super::toolkit;
use crate::helper::catalog::archive_name;
use crate::helper::discover::Selection;
use crate::helper::discover::sources::ROOT_VARIABLE;
use crate::helper::host::Host;
use crate::helper::link::search_path::EXTRA_RPATH;
use crate::helper::manifest::{Origin, Sourced};
use crate::helper::needs::{DRIVER_VARIABLE, GLIBC_VARIABLE, GPUS_VARIABLE, Job, Target};
use crate::helper::util::files;
use crate::project::ProjectRequirements;
use crate::project::clients::{BuildQuirks, ChosenInstallation, ToolkitPaths, Variable};
use crate::util::path_list;
use anyhow::Result;
use itertools::Itertools;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

/// The variables in which build scripts look for the toolkit. All are set, because some scripts use
/// every one of them, so an outdated value in the user's shell would mix two toolkits.
const TOOLKIT_VARIABLES: [&str; 5] =
    ["CUDA_HOME", "CUDA_PATH", "CUDA_ROOT", "CUDA_TOOLKIT_ROOT_DIR", "CUDA_INSTALL_DIR"];

/// The environment in which build scripts find the chosen CUDA.
#[derive(Debug)]
pub struct BuildEnvironment {
    /// The directories that the settings point at, or `None` if the build uses only the driver.
    pub toolkit: Option<ToolkitPaths>,
    /// The variables to set, in the order in which `env` prints them.
    pub settings: Vec<Setting>,
    /// Where rustc must look for static archives, if a crate asks it for one.
    pub archive_search: Option<ArchiveSearch>,
}

/// The directories of CUDA's static archives, and the packages that ask rustc for them.
#[derive(Debug)]
pub struct ArchiveSearch {
    pub packages: Vec<String>,
    pub dirs: Vec<PathBuf>,
}

/// When the directory of nvcc is put on `PATH`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum OnPath {
    /// Always. This is for settings that last only for one shell or one command.
    Always,
    /// Only if a crate takes nvcc from `PATH`. This is for stored settings, because storing `PATH`
    /// also freezes the user's own entries.
    IfNeeded,
}

/// Returns the environment in which build scripts find the selected CUDA. First generates the
/// directories that the variables point at, such as a toolkit view. `host_compiler` replaces the C++
/// compiler that nvcc would run.
pub fn for_build_scripts(
    requirements: &ProjectRequirements,
    selection: &Selection,
    gpus: &KernelGpus,
    host_compiler: Option<&Path>,
    on_path: OnPath,
) -> Result<BuildEnvironment> {
    let host = &requirements.host;
    let quirks = requirements.clients.quirks();
    let nvcc_options = NvccOptions { gpus: &gpus.gpus, host_compiler };
    let toolkit = toolkit::prepare(host, selection, nvcc_options)?;
    let chosen = ChosenInstallation {
        host,
        selection,
        toolkit: toolkit.as_ref(),
        gpus: &gpus.gpus,
        target: &gpus.target,
    };

    let mut variables = Vec::new();
    variables.extend(root_variable(selection)?);
    if let Some(toolkit) = &toolkit {
        variables.extend(TOOLKIT_VARIABLES.map(|name| (name, toolkit.root.clone().into())));
        let lib_dir = if host.platform.is_windows() { "lib/x64" } else { "lib64" };
        variables.push(("CUDA_INCLUDE_PATH", toolkit.root.join("include").into()));
        variables.push(("CUDA_LIB_PATH", toolkit.root.join(lib_dir).into()));
        if on_path == OnPath::Always || quirks.runs_nvcc_from_path {
            variables.extend(path_variable(&chosen, toolkit)?);
        }
    }
    variables.extend(requirements.clients.variables(&chosen)?);
    variables.extend(target_variables(&requirements.target_for(Job::Search)?));
    variables.extend(extra_rpath_variable(&chosen, &quirks)?);

    let settings = variables.into_iter().map(|(name, value)| setting(name, value)).try_collect()?;

    let mut archive_search = None;
    if let Some(toolkit) = &toolkit
        && !quirks.archive_users.is_empty()
        && !host.platform.is_windows()
    {
        let dirs =
            [toolkit.root.join("lib64")].into_iter().chain(toolkit.stand_ins_dir()).collect();
        archive_search = Some(ArchiveSearch { packages: quirks.archive_users, dirs });
    }
    Ok(BuildEnvironment { toolkit, settings, archive_search })
}

/// Returns `CUDALINK_ROOT`, which points the search in `cudalink-build` at the selection's
/// installations.
fn root_variable(selection: &Selection) -> Result<Option<Variable>> {
    let roots = selection.installations().flat_map(|installation| installation.roots_to_name());
    let roots: Vec<_> = roots.unique().collect();
    if roots.is_empty() {
        return Ok(None);
    }
    Ok(Some((ROOT_VARIABLE, path_list::join(ROOT_VARIABLE, roots)?)))
}

/// Returns `PATH` with the directories of nvcc's wrapper and of nvcc in front, or `None` if `PATH`
/// need not change.
fn path_variable(
    chosen: &ChosenInstallation<'_>,
    toolkit: &ToolkitPaths,
) -> Result<Option<Variable>> {
    let mut dirs = Vec::new();
    for nvcc in toolkit.nvcc_for_gpus.iter().chain(&toolkit.nvcc) {
        // Do not prepend the directory of a real toolkit whose nvcc is already the first on `PATH`.
        // The directory may be `/usr/bin`, and moving that forward would change which other
        // programs run.
        let is_found_already = chosen.host.on_path("nvcc").as_ref() == Some(nvcc);
        if toolkit.is_view || !is_found_already {
            dirs.push(files::dir_of(nvcc).to_owned());
        }
    }

    if dirs.is_empty() {
        return Ok(None);
    }
    Ok(Some(chosen.list_with("PATH", dirs)?))
}

/// Returns the variables that pass the target's GPUs, driver and glibc on to
/// `cudalink_build::setup()`. Only values from a flag or a variable are passed, because `setup()`
/// reads the manifest by itself.
fn target_variables(target: &Target) -> Vec<Variable> {
    let mut variables = Vec::new();
    if target.gpus.iter().any(outranks_manifest) {
        variables.push((GPUS_VARIABLE, target.gpus.iter().map(|gpu| gpu.value).join(",").into()));
    }
    if let Some(driver) = &target.driver
        && outranks_manifest(driver)
    {
        variables.push((DRIVER_VARIABLE, driver.value.to_string().into()));
    }
    if let Some(glibc) = &target.glibc
        && outranks_manifest(glibc)
    {
        variables.push((GLIBC_VARIABLE, glibc.value.to_string().into()));
    }
    variables
}

fn outranks_manifest<T>(value: &Sourced<T>) -> bool {
    matches!(value.origin, Origin::Flag(_) | Origin::Variable(_))
}

/// Returns the variable with the rpath entries that client crates, such as cudarc, need. Returns
/// `None` if they need none, and on Windows. `cudalink_build::setup()` cannot work these entries
/// out, because it does not see the dependency graph.
fn extra_rpath_variable(
    chosen: &ChosenInstallation<'_>,
    quirks: &BuildQuirks,
) -> Result<Option<Variable>> {
    let mut entries = Vec::new();
    if !quirks.libraries_beside_program.is_empty() {
        entries.push("$ORIGIN".into());
    }
    // Add the toolkit view's `lib` if a client crate opens an unversioned name such as
    // `libnccl.so`, which only the view has. Not in a cross build, whose program runs on another
    // machine.
    if let Some(toolkit) = chosen.toolkit
        && toolkit.is_view
        && quirks.opens_by_link_name
        && !chosen.host.platform.is_foreign()
    {
        entries.push(toolkit.root.join("lib"));
    }

    if entries.is_empty() || chosen.host.platform.is_windows() {
        return Ok(None);
    }
    Ok(Some((EXTRA_RPATH, path_list::join(EXTRA_RPATH, entries)?)))
}

impl BuildEnvironment {
    /// Returns a search path such as `PATH` with `dirs` in front of its value in these settings, or
    /// else in front of the user's.
    pub fn prepend(&self, host: &Host, variable: &str, dirs: Vec<PathBuf>) -> Result<OsString> {
        let in_settings = self.settings.iter().find(|(name, _)| *name == variable);
        let present = in_settings.map(|(_, value)| value.as_ref()).or(host.var(variable));
        path_list::prepend(variable, dirs, path_list::split(present))
    }

    /// Returns the settings that decide what a kernel is compiled to: the toolkit and the GPUs.
    pub fn kernel_settings(&self) -> impl Iterator<Item = &Setting> {
        self.settings.iter().filter(|(name, _)| {
            matches!(*name, "CUDA_HOME" | "CUDAARCHS" | "CUDA_COMPUTE_CAP")
                || name.starts_with("CMAKE_")
        })
    }

    /// Returns a note that names each selected library that is linked dynamically even if a crate
    /// asks for it statically. The installation lacks the library's archive, so an empty one stands
    /// in for it. Returns `None` if there is no such library.
    pub fn note_on_stand_ins(&self, selection: &Selection) -> Option<String> {
        let dir = self.toolkit.as_ref()?.stand_ins_dir()?;
        let mut names: Vec<&str> = selection.found().map(|found| found.spec.name).collect();
        names.retain(|name| dir.join(archive_name(&format!("{name}_static"), false)).exists());
        if names.is_empty() {
            return None;
        }

        let names = names.join(" or ");
        Some(format!(
            "this CUDA has no static {names}, so the shared library is linked in its place"
        ))
    }
}
