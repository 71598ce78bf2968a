//! Reports what the audit cannot check on this machine.

use super::rule::Rule;
use crate::audit::case::Case;
use crate::audit::code::Code;
use crate::audit::finding::{Finding, Level};
use crate::helper::util::text::{push_unique, unique};
use crate::loader::{LoaderKind, ObjectId, Outcome, is_redistributable};
use crate::util::text::{display_path, some_of};
use anyhow::Result;

pub static RULE: Rule = Rule::new(&[&NOT_CHECKED], check);

pub static NOT_CHECKED: Code = Code {
    number: 23,
    name: "not-checked",
    level: "warning; a note where nothing is at stake",
    summary: "Something could not be checked on this machine.",
    explanation: "A program for another platform needs that platform's system libraries. A static \
        executable loads nothing. Microsoft's C++ runtime is installed apart from Windows. GPU \
        code cannot be told from that of NVIDIA's static libraries beside it. Python code that \
        loads libraries is read, not run. A requirement that is not here may bring a library. \
        An archive may rely on the other machine's CUDA. A directory may hold dangling symlinks, or binaries of \
        other systems.",
    fix: "Follow the finding's help. For another platform, pass `--sysroot DIR` with the root of \
        the system that the program will run on.",
};

const MOST_NAMES_LISTED: usize = 12;

fn check(case: &Case<'_>) -> Result<Vec<Finding>> {
    if case.process.root().is_static() {
        let artifact = case.process.name_of(ObjectId::ROOT);
        let message = format!("{artifact} is a static executable, so it loads no library");
        return Ok(vec![case.finding(&NOT_CHECKED, ObjectId::ROOT, message).for_information()]);
    }

    let findings = [foreign_libraries(case), absent_dependencies(case), microsofts_runtime(case)];
    Ok(findings.into_iter().flatten().chain(assumed_preloads(case)).collect())
}

/// Warns that the system libraries could not be checked, because the artifact is built for another
/// kind of system.
fn foreign_libraries(case: &Case<'_>) -> Option<Finding> {
    let process = &case.process;
    let unchecked = process.requests.iter().filter(|request| {
        case.is_unchecked(request)
            && case.absent_dependency_for(request).is_none()
            && !case.standard_places.contains_key(&request.name)
    });
    let names = unique(unchecked.map(|request| request.name.to_string_lossy()));
    if names.is_empty() {
        return None;
    }

    let (_, arch) = process.root().binary.platform();
    let message = format!(
        "{} is built for {}{}, so its system libraries were not checked: {}",
        process.name_of(ObjectId::ROOT),
        arch.name(),
        if process.loader_kind() == LoaderKind::Musl { " with musl" } else { "" },
        some_of(names, MOST_NAMES_LISTED)
    );
    let help = "pass `--sysroot DIR` with the root of the system that it will run on";
    Some(case.finding(&NOT_CHECKED, ObjectId::ROOT, message).level(Level::Warning).help(help))
}

/// Warns that some libraries could not be checked, because they should come from dependencies of
/// the artifact's package that are not installed here.
fn absent_dependencies(case: &Case<'_>) -> Option<Finding> {
    let mut names = Vec::new();
    let mut packages = Vec::new();
    for request in case.failures().filter(|request| case.is_unchecked(request)) {
        if let Some(package) = case.absent_dependency_for(request) {
            push_unique(&mut names, request.name.to_string_lossy());
            push_unique(&mut packages, package);
        }
    }
    let first = names.first()?;

    let message = format!(
        "{} was not checked: it should come from {}, which the package depends on and which is \
         not installed here",
        some_of(&names, MOST_NAMES_LISTED),
        some_of(packages, MOST_NAMES_LISTED)
    );
    let finding = case
        .finding_about(first, &NOT_CHECKED, ObjectId::ROOT, message)
        .level(Level::Warning)
        .help(match (&case.subject.deb, &case.subject.wheel) {
            (Some(_), _) => "install that, or pass `--sysroot` with an image that has it",
            (None, Some(_)) => {
                "audit the wheel together with those that `pip download` gets for it"
            }
            (None, None) => "install that in the same Python environment, to use this part",
        });
    Some(finding)
}

/// Returns a note that lists the needed DLLs of Microsoft's C++ runtime, which the audit assumes to
/// be installed.
fn microsofts_runtime(case: &Case<'_>) -> Option<Finding> {
    let mut names = Vec::new();
    for request in &case.process.requests {
        if matches!(request.outcome, Outcome::System) && is_redistributable(&request.name) {
            push_unique(&mut names, request.name.to_string_lossy().to_lowercase());
        }
    }
    let first = names.first()?;

    let list = names.join(", ");
    let message = format!("Microsoft's Visual C++ Redistributable must be installed for {list}");
    let finding = case
        .finding_about(first, &NOT_CHECKED, ObjectId::ROOT, message)
        .level(Level::Note)
        .help("have users install it, or ship its DLLs beside the program");
    Some(finding)
}

/// Reports the libraries which resolve only because Python code loads them first. That is a note if
/// the package's own code leads to the load, and otherwise a warning.
fn assumed_preloads(case: &Case<'_>) -> Vec<Finding> {
    let mut findings = Vec::new();
    for id in case.process.library_ids() {
        let Some(request) = case.process.first_request_for(id) else { continue };
        let Some(preload) = case.preloads.get(&request.name) else { continue };

        let (name, loader) =
            (case.process.name_of(id), display_path(case.readable_path(&preload.by)));
        let message = if preload.is_certain {
            format!("no search path leads to {name}; {loader} is taken to load that first")
        } else {
            format!(
                "cannot tell whether {name} is found: only if code such as {loader} has loaded it first"
            )
        };
        let finding = case.finding_about(&name, &NOT_CHECKED, ObjectId::ROOT, message);

        findings.push(if preload.is_certain || !case.is_required(request) {
            finding.for_information()
        } else {
            finding.level(Level::Warning).help("import the package in a new process, to find out")
        });
    }
    findings
}
