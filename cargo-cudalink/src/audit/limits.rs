//! Works out the limits of an artifact: the GPUs, the oldest driver and the oldest glibc with which
//! its audit passes. Each comes from asking the audit's own rule.

use super::case::Case;
use super::contents::compatibility::{Form, GpuCode};
use super::contents::gpu_code;
use super::contents::modules::{Modules, is_nvidias};
use super::cuda_use::CudaUse;
use super::finding::{Finding, Level};
use super::rules::{DRIVER_TOO_OLD, NO_GPU_CODE, driver_floor, glibc_floor, gpu, paired_releases};
use super::vendor::{is_cuda_library, is_driver};
use super::{parts, target_limits, toolkit};
use crate::helper::catalog::gpu::Gpu;
use crate::helper::catalog::{CUDART, FileName, KNOWN_MAJORS, releases};
use crate::helper::discover::packages::Package;
use crate::loader::ObjectId;
use anyhow::Result;
use cudalink_build::Version;
use itertools::Itertools;
use std::path::PathBuf;

/// A value, with the file that it follows from.
#[derive(Clone, Debug)]
pub struct Limit<T> {
    pub value: T,
    /// The name of the file.
    pub file: String,
}

/// One of CUDA's libraries that an artifact loads or lacks.
#[derive(Clone, Debug)]
pub struct CudaLibrary {
    pub name: String,
    pub version: Option<Version>,
    /// The file and its size in bytes, unless the library is missing.
    pub file: Option<(PathBuf, u64)>,
}

/// The GPUs that an artifact's own GPU code is compiled for.
#[derive(Debug, Default)]
pub struct GpuSupport {
    /// The GPUs with a cubin, among those that the audit passes for.
    pub cubins: Vec<Gpu>,
    /// The GPUs with PTX, among those that the audit passes for.
    pub ptx: Vec<Gpu>,
    /// The names of the files that have the code.
    pub files: Vec<String>,
}

/// Finds the CUDA release that the artifact is built with. Its minor is known from the compiler's
/// mark in a cubin, or from the runtime's own version.
pub fn cuda_release(case: &Case<'_>) -> Option<Limit<Version>> {
    let mut own_files = case.process.object_ids().filter(|id| is_own_or_third_party(case, *id));
    let compiled = own_files.find_map(|id| {
        let value = gpu_code::compiler_release(&case.process.objects[id].object)?;
        Some(Limit { value, file: case.process.name_of(id).into_owned() })
    });
    let Some(toolkit) = toolkit::newest(case) else { return compiled };
    if let Some(compiled) = compiled.filter(|release| release.value.major() == toolkit.major) {
        return Some(compiled);
    }

    let runtime = case.with_stem(CUDART.name).find_map(|id| version_of(case, id));
    let recorded = case.subject.receipts().iter().find_map(|receipt| receipt.cuda());
    let release = recorded.or(runtime).filter(|release| release.major() == toolkit.major);
    let value = release.map_or(Version::new(&[toolkit.major]), |release| release.truncated(2));
    Some(Limit { value, file: toolkit.witness })
}

/// Whether the artifact has the runtime linked in, and nothing shows its release.
pub fn hides_cuda_release(case: &Case<'_>) -> bool {
    // The runtime has the names of its errors among its strings.
    case.process.root().mentions("cudaErrorInsufficientDriver") && cuda_release(case).is_none()
}

/// Lists the GPUs that the artifact, and the libraries that are not NVIDIA's, have code for.
pub fn gpu_support(case: &Case<'_>) -> Result<GpuSupport> {
    let mut support = GpuSupport::default();
    let mut all_code: Vec<GpuCode> = Vec::new();
    for id in case.process.object_ids().filter(|id| !is_nvidias(case, *id)) {
        let modules = Modules::read(case, id)?;
        if !modules.all.is_empty() {
            support.files.push(case.process.name_of(id).into_owned());
            all_code.extend(modules.all.iter().flatten().unique());
        }
    }

    for gpu in all_code.iter().map(|code| code.gpu).unique().sorted() {
        if why_not_on(case, gpu)?.is_some() {
            continue;
        }
        let forms = || all_code.iter().filter(|code| code.gpu == gpu);
        if forms().any(|code| code.form == Form::Cubin) {
            support.cubins.push(gpu);
        }
        if forms().any(|code| code.is_ptx()) {
            support.ptx.push(gpu);
        }
    }
    Ok(support)
}

/// Finds the oldest GPU that NVIDIA's libraries in the process have code for.
pub fn oldest_gpu(case: &Case<'_>) -> Result<Option<Limit<Gpu>>> {
    let Some(toolkit) = toolkit::newest(case) else { return Ok(None) };

    let mut file = toolkit.witness;
    for gpu in releases::gpus_of(Version::new(&[toolkit.major])) {
        match why_not_on(case, gpu)? {
            Some(finding) => file = finding.name,
            None => return Ok(Some(Limit { value: gpu, file })),
        }
    }
    Ok(None)
}

/// Returns the error that an audit with `--gpu` would give for this GPU.
pub fn why_not_on(case: &Case<'_>, gpu: Gpu) -> Result<Option<Finding>> {
    let mut findings = gpu::check_against(case, &[gpu])?.into_iter();
    Ok(findings.find(|finding| finding.is_error() && *finding.code == NO_GPU_CODE))
}

/// Lists the errors that an audit with this `--driver` and these `--gpu`s would give for the driver.
pub fn why_not_with(case: &Case<'_>, driver: u32, gpus: &[Gpu]) -> Result<Vec<String>> {
    let errors =
        driver_floor::check_against(case, driver, gpus)?.into_iter().filter(Finding::is_error);
    Ok(errors.map(|error| error.message).collect())
}

/// Whether the artifact or one of its libraries uses CUDA.
pub fn uses_cuda(case: &Case<'_>) -> bool {
    CudaUse::from_case(case).is_used()
}

/// Finds the oldest driver branch for which the audit has no finding as severe as `level`. Returns
/// `None` if nothing in the artifact limits the driver.
pub fn oldest_driver(case: &Case<'_>, level: Level) -> Result<Option<Limit<u32>>> {
    // The rule passes for every driver from some branch on, so a binary search finds that branch.
    let (mut failing, mut passing) = (0, releases::NEWEST_DRIVER + 1);
    let mut file = None;
    let gpus = target_limits::gpus(case);
    while passing - failing > 1 {
        let branch = failing.midpoint(passing);
        let mut findings = driver_floor::check_against(case, branch, &gpus)?.into_iter();
        match findings.find(|finding| finding.level <= level && *finding.code == DRIVER_TOO_OLD) {
            Some(finding) => (failing, file) = (branch, Some(finding.name)),
            None => passing = branch,
        }
    }
    Ok(file.map(|file| Limit { value: passing, file }))
}

/// Finds the oldest glibc that the artifact and the libraries which come with it load with.
pub fn oldest_glibc(case: &Case<'_>) -> Option<Limit<Version>> {
    let (value, id) = glibc_floor::lowest_floor(case)?;
    Some(Limit { value, file: case.process.name_of(id).into_owned() })
}

/// Lists CUDA's libraries that the artifact loads, and then the required ones that it lacks. The
/// driver's libraries are left out.
pub fn cuda_libraries(case: &Case<'_>) -> Vec<CudaLibrary> {
    let mut libraries = Vec::new();
    for (id, loaded) in case.process.objects_with_ids() {
        let name = case.process.name_of(id).into_owned();
        if is_cuda_library(&name) && !is_driver(&name) {
            let file = Some((case.path_of(id), loaded.object.bytes().len() as u64));
            libraries.push(CudaLibrary { name, version: version_of(case, id), file });
        }
    }

    for request in case.failures().filter(|request| case.is_required(request)) {
        let name = request.name.to_string_lossy().into_owned();
        if is_cuda_library(&name) && !is_driver(&name) {
            libraries.push(CudaLibrary { name, version: None, file: None });
        }
    }
    libraries.into_iter().unique_by(|library| library.name.clone()).collect()
}

fn is_own_or_third_party(case: &Case<'_>, id: ObjectId) -> bool {
    !is_nvidias(case, id) && !case.is_from_system(id)
}

/// Finds a loaded library's version in its real name, in its package's record, or in its content.
fn version_of(case: &Case<'_>, id: ObjectId) -> Option<Version> {
    let (loaded, files) = (&case.process.objects[id], case.process.files());
    let real_path = files.real(&loaded.path);

    let in_name = FileName::from_path(&real_path).and_then(|name| name.full_version());
    in_name
        .or_else(|| version_of_own_wheel(case, id))
        .or_else(|| parts::release(case, id))
        .or_else(|| paired_releases::release_in_debug_link(&loaded.object))
}

/// Returns the version of the wheel that installed a library, unless that wheel only carries a copy
/// of someone else's library.
fn version_of_own_wheel(case: &Case<'_>, id: ObjectId) -> Option<Version> {
    let files = case.process.files();
    let package = Package::owning(files, &files.real(&case.process.objects[id].path))?;

    let library = case.family_of(id)?;
    let is_own = KNOWN_MAJORS.iter().any(|major| library.wheel_name(*major) == package.name);
    is_own.then_some(package.version)
}
