//! Reports the libraries of the driver that a file does not find. What that means depends on
//! whether the machine has a driver.

use super::libraries::{MISSING_DLOPEN, MISSING_LIBRARY};
use super::rule::Rule;
use crate::audit::advice;
use crate::audit::case::Case;
use crate::audit::contents::sonames::Strings;
use crate::audit::finding::{Finding, Level};
use crate::audit::installed_driver::{self, Unreached};
use crate::helper::catalog::{self, LibrarySpec, Role};
use crate::loader::{GroupId, ObjectId, Request};
use crate::util::text::display_path;
use anyhow::Result;
use std::path::Path;

pub static RULE: Rule = Rule::new(&[], check);

/// Reports each file whose strings have only the plain name of a driver library, where the driver
/// has only the soname.
fn check(case: &Case<'_>) -> Result<Vec<Finding>> {
    if case.process.root().elf().is_none() {
        return Ok(Vec::new());
    }

    let mut findings = Vec::new();
    for library in catalog::libraries().filter(|library| library.role == Role::Driver) {
        let mut ids = case.process.object_ids();
        findings.extend(ids.find_map(|id| plain_name_in_strings(case, id, library)));
    }
    Ok(findings)
}

fn plain_name_in_strings(case: &Case<'_>, id: ObjectId, library: &LibrarySpec) -> Option<Finding> {
    let is_dll = false;
    let (plain, soname) = (library.file_name(None, is_dll), library.driver_file_name(is_dll));
    if case.is_from_system(id) || case.family_of(id).is_some() {
        return None;
    }

    // A request that the audit knows of is judged as such.
    let mut own_requests = case.process.requests.iter().filter(|request| request.requester == id);
    if own_requests.any(|request| request.name == plain.as_str()) {
        return None;
    }

    // Reading the strings is slow, so look at the driver first.
    let path = case.process.peek(id, soname.as_ref())?;
    let strings = Strings::read(&case.process.objects[id].object);
    if !strings.names_library(&plain)
        || strings.names_library(&soname)
        || case.process.peek(id, plain.as_ref()).is_some()
    {
        return None;
    }

    let message = format!("{} names {plain} in its strings", case.process.name_of(id));
    let finding = case.finding_about(&plain, &MISSING_DLOPEN, id, message).level(Level::Warning);
    Some(only_soname(case, id, &path, finding))
}

/// Reports a request for a library of the driver that the loader does not find.
pub fn missing_driver(case: &Case<'_>, request: &Request) -> Finding {
    let name = request.name.to_string_lossy();
    let about = |message| {
        let finding = case.finding_about(&name, &MISSING_LIBRARY, request.requester, message);
        finding.level(case.severity(request.group))
    };

    match Unreached::detect(case, request.requester, &request.name) {
        Some(Unreached::OnlySoname(path)) => {
            let finding =
                about(format!("{} asks for {name}", case.process.name_of(request.requester)));
            only_soname(case, request.requester, &path, finding)
        }
        Some(Unreached::InNixDir(dir)) => {
            let shown = display_path(&dir);
            about(format!(
                "{name} is in {shown}, where NixOS keeps the driver, and will not be found"
            ))
            .help(advice::for_drivers_dir(case, &dir))
        }
        Some(Unreached::OnShellsPath(dir)) => {
            let dir = display_path(dir);
            about(format!(
                "the driver is in {dir}, which only this shell's LD_LIBRARY_PATH leads to"
            ))
            .level(Level::Note)
            .help(ADD_TO_CACHE)
        }
        Some(Unreached::Elsewhere(dir)) => {
            let dir = display_path(dir);
            about(format!("the driver is in {dir}, where the loader does not look for {name}"))
                .at_most(Level::Warning)
                .help(ADD_TO_CACHE)
        }
        None => match installed_driver::dir(case) {
            Some(dir) => about(format!("the driver in {} has no {name}", display_path(dir)))
                .at_most(Level::Warning)
                .help("install the part of the driver that has it"),
            None => without_driver(case, request, about(String::new())),
        },
    }
}

/// The directory in which [GKE](https://cloud.google.com/kubernetes-engine/docs/how-to/gpus#cuda)
/// mounts the driver. It does not run `ldconfig`.
const GKE_DRIVER_DIR: &str = "/usr/local/nvidia/lib64";

const ADD_TO_CACHE: &str = "list that directory in a file in /etc/ld.so.conf.d, and run `ldconfig`";

/// Completes a finding about a plain name that `opener` uses, given that the driver has the library
/// only at `path`, under its soname.
fn only_soname(case: &Case<'_>, opener: ObjectId, path: &Path, mut finding: Finding) -> Finding {
    let shown = display_path(case.readable_path(path));
    finding.message += &format!(", and the loader finds the driver's library only as {shown}");

    let link = advice::symlink_command(case, opener, &finding.name, path);
    let help = format!("open it by its soname, which every driver has; or {link}");
    finding.help(help)
}

/// Completes the note for a machine without a driver. The machine that runs the program has one.
fn without_driver(case: &Case<'_>, request: &Request, mut finding: Finding) -> Finding {
    let whereabouts = if case.process.environment().is_container() {
        "the container runtime injects"
    } else {
        "is not installed here"
    };
    let is_at_start = request.group == GroupId::START;
    let consequence = if is_at_start {
        "the program cannot start without it"
    } else {
        "the program starts without it"
    };
    finding.message = format!(
        "{} comes with the NVIDIA driver, which {whereabouts}; {consequence}",
        finding.name
    );

    if case.process.environment().is_container()
        && !case.process.environment().library_path.contains(&GKE_DRIVER_DIR.into())
    {
        finding =
            finding.note(format!("GKE mounts it at {GKE_DRIVER_DIR}, which LD_LIBRARY_PATH lacks"));
    }

    let is_lazy = case.subject.own_receipt().is_some_and(|receipt| receipt.lazy_driver);
    if is_at_start
        && request.requester == ObjectId::ROOT
        && !is_lazy
        && case.subject.is_users_rust()
    {
        let help = "set `driver = \"lazy\"` if it should start on machines without a driver";
        return finding.level(Level::Note).help(help);
    }
    finding.for_information()
}
