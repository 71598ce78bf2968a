//! Reports files that would load as the driver, but are not the machine's driver.

use super::container_runtime::unless_outranked;
use super::portable::BUNDLED_DRIVER;
use super::rule::Rule;
use crate::audit::case::Case;
use crate::audit::code::Code;
use crate::audit::container_runtime::capabilities;
use crate::audit::container_runtime::compat::is_in_compat_dir;
use crate::audit::contents::stub::is_stub;
use crate::audit::finding::{Finding, Level};
use crate::audit::installed_driver;
use crate::audit::vendor::is_driver_file;
use crate::helper::catalog::{self, DRIVER};
use crate::loader::{ObjectId, Via};
use crate::util::text::display_path;
use crate::vfs::MountKind;
use anyhow::Result;

pub static RULE: Rule = Rule::new(&[&WRONG_DRIVER], check);

pub static WRONG_DRIVER: Code = Code {
    number: 28,
    name: "wrong-driver",
    level: "warning; an error for a file that is no driver, and under WSL",
    summary: "Another file than the machine's driver would load as `libcuda.so.1`.",
    explanation: "The driver's library must match the kernel module. NVIDIA's \
        forward-compatibility copy, in a `compat` directory, works only with data-centre GPUs and \
        older modules. Elsewhere CUDA fails with error 803 or 804. Under WSL, only the copy that \
        Windows provides reaches the GPU.",
    fix: "Take the file's directory off the search path and out of `/etc/ld.so.conf`, or delete \
        the file. If the copy is meant for these machines, allow the finding with a reason.",
};

fn check(case: &Case<'_>) -> Result<Vec<Finding>> {
    let mut findings = Vec::new();
    for id in case.process.library_ids() {
        if loads_as_driver(case, id) && !is_reported_by_other_rule(case, id) {
            findings
                .extend(check_driver(case, id).map(|finding| unless_outranked(case, id, finding)));
        }
    }
    Ok(findings)
}

/// Whether an object was requested as `libcuda`. The driver's other libraries, such as NVML, are
/// included only if they are baked into an image.
fn loads_as_driver(case: &Case<'_>, id: ObjectId) -> bool {
    let name = case.process.name_of(id);
    catalog::identify(&name) == Some(&DRIVER)
        || (capabilities::injecting(&name).is_some() && is_baked_into_image(case, id))
}

/// Whether the file is a link-time stub, which the rule in `stubs` reports, or a bundled copy of
/// the driver, which the rule in `portable` reports.
fn is_reported_by_other_rule(case: &Case<'_>, id: ObjectId) -> bool {
    let object = &case.process.objects[id].object;
    let is_bundled = case.subject.policy.portable
        && case.is_found_by_origin(id)
        && !case.subject.is_in_image()
        && is_driver_file(object);
    is_stub(object) || is_bundled
}

fn check_driver(case: &Case<'_>, id: ObjectId) -> Option<Finding> {
    if let Some(finding) = not_a_driver(case, id) {
        return Some(finding);
    }

    let path = case.display_path(id);
    if is_in_compat_dir(&case.process.files().real(&case.process.objects[id].path)) {
        let message =
            format!("the forward-compatibility driver {path} would load in place of the machine's");
        return Some(case.finding(&WRONG_DRIVER, id, message).level(Level::Warning));
    }
    if is_baked_into_image(case, id) {
        let message = format!("{path} is baked into the image, and would load as the driver");
        let help = "delete it from the image; the container runtime injects the host's driver";
        return Some(case.finding(&BUNDLED_DRIVER, id, message).help(help));
    }
    if installed_driver::wsl_library(case).is_some() {
        return second_driver(case, id);
    }
    second_driver(case, id).or_else(|| shadows_system_driver(case, id))
}

/// Reports a driver library that differs from the one which belongs to the machine. Under WSL that is
/// the copy which Windows provides, and elsewhere it is the one that the soname leads to.
fn second_driver(case: &Case<'_>, id: ObjectId) -> Option<Finding> {
    let loaded = &case.process.objects[id];
    let wsl_library = installed_driver::wsl_library(case);
    let proper = wsl_library.clone().or_else(|| installed_driver::found_by_loader(case))?;
    if case.process.files().object(&proper)?.bytes() == loaded.object.bytes() {
        return None;
    }

    let (path, proper) = (case.display_path(id), display_path(proper));
    let message = format!("{path} would load, but the machine's driver is {proper}");
    let finding = case.finding(&WRONG_DRIVER, id, message);
    if wsl_library.is_none() {
        return Some(finding.level(Level::Warning));
    }
    let finding = finding.level(case.severity(loaded.group));
    Some(
        finding
            .note("a Linux driver finds no GPU under WSL")
            .help("remove the package that has it"),
    )
}

/// Reports a file that has the driver's name, but neither its soname nor its function `cuInit`.
fn not_a_driver(case: &Case<'_>, id: ObjectId) -> Option<Finding> {
    let loaded = &case.process.objects[id];
    let name = case.process.name_of(id);
    let soname = loaded.object.soname.as_ref().map(|soname| soname.to_string_lossy());

    let soname_fits = soname.as_deref().and_then(catalog::identify) == catalog::identify(&name);
    if soname_fits || loaded.object.exports("cuInit") {
        return None;
    }

    let path = case.display_path(id);
    let what = soname.as_deref().unwrap_or("another library");
    let finding = case
        .finding(&WRONG_DRIVER, id, format!("{path} would load as {name}, but it is {what}"))
        .level(case.severity(loaded.group))
        .help(format!("delete {path}"));
    Some(finding)
}

/// Whether a file is part of a container's image, and not injected by the container runtime.
fn is_baked_into_image(case: &Case<'_>, id: ObjectId) -> bool {
    let mount = case.process.files().mount_of(&case.process.objects[id].path);
    case.process.environment().is_container()
        && mount.is_some_and(|mount| mount.kind == MountKind::Root)
}

/// Reports a driver library that hides the machine's own: the loader finds it first, and a default
/// directory has a `libcuda.so.1` with different content.
fn shadows_system_driver(case: &Case<'_>, id: ObjectId) -> Option<Finding> {
    if case.is_from_system(id) {
        return None;
    }

    let is_dll = false;
    let process = &case.process;
    let loaded = &process.objects[id].object;
    let hidden = process
        .searched(process.first_request_for(id)?)
        .into_iter()
        .filter(|place| place.via == Via::Default)
        .map(|place| place.dir.join(DRIVER.driver_file_name(is_dll)))
        .find(|path| {
            process.files().object(path).is_some_and(|copy| copy.bytes() != loaded.bytes())
        })?;

    let (path, hidden) = (case.display_path(id), display_path(hidden));
    let message = format!("{path} would load in place of the machine's driver, {hidden}");
    Some(case.finding(&WRONG_DRIVER, id, message).level(Level::Warning))
}
