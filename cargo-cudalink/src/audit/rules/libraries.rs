//! `missing-library`, `missing-dlopen` and `bad-library`.

use crate::audit::{Case, Finding, InstallationIndex, Level, advice, cudnn, is_driver};
use crate::helper::catalog::FileName;
use crate::helper::host::files::name_of;
use crate::loader::{GroupId, ObjectId, Outcome, Request, RequestKind, tokens};
use crate::text::display_path;
use rustc_hash::FxHashSet;

/// Advice means searching the disk, and past this many misses nobody reads it.
const MOST_ADVISED: usize = 50;

pub fn check(
    case: &Case<'_>,
    installations: &InstallationIndex,
    is_cudnn_mixed: bool,
) -> Vec<Finding> {
    let mut failures: Vec<&Request> =
        case.failures().filter(|request| !case.is_unchecked(request)).collect();
    failures.sort_by_key(|request| case.severity(request.group));
    let (mut seen, mut findings) = (FxHashSet::default(), Vec::<Finding>::new());
    let mut parts_lacking: Option<usize> = None;
    for request in failures.into_iter().filter(|request| seen.insert(&request.name)) {
        let name = request.name.to_string_lossy();
        let is_cudnns = case.own_name(request.requester).is_some_and(cudnn::is_cudnn)
            && request.kind == RequestKind::Opened;
        let is_part = is_cudnns && FileName::parse(&name).is_some_and(cudnn::is_cudnn);
        match (&request.outcome, parts_lacking.filter(|_| is_part)) {
            (Outcome::Bad { path, why }, _) => {
                let message = format!(
                    "the loader would stop at {}: {why}",
                    display_path(case.readable_path(path))
                );
                findings.push(
                    case.finding(&super::BAD_LIBRARY, request.requester, &name, message)
                        .level(case.severity(request.group)),
                );
            }
            _ if is_driver(&name) => findings.push(driver_note(case, request, &name)),
            _ if is_cudnns && is_cudnn_mixed && case.severity(request.group) != Level::Error => {}
            // cuDNN's parts go astray together, which is one cause.
            (_, Some(first)) => {
                findings[first].notes.push(format!("{name} will not be found either"))
            }
            _ => {
                let finding =
                    miss(case, request, (findings.len() < MOST_ADVISED).then_some(installations));
                if is_part && finding.level == Level::Error {
                    parts_lacking = Some(findings.len());
                }
                findings.push(finding);
            }
        }
    }
    findings
}

fn miss(case: &Case<'_>, request: &Request, installations: Option<&InstallationIndex>) -> Finding {
    let requester = case.process.name_of(request.requester);
    let name = request.name.to_string_lossy();
    let name =
        if name.starts_with("$ORIGIN/") { name_of(name.as_ref().as_ref()) } else { name.clone() };
    let level = case.severity(request.group);
    let optionally = if level == Level::Error { "" } else { ", if it needs that part," };
    let (code, message) = match request.kind {
        RequestKind::Opened => (
            &super::MISSING_DLOPEN,
            format!("{requester} opens {name} at run time{optionally} and will not find it"),
        ),
        RequestKind::Delayed => (
            &super::MISSING_DLOPEN,
            format!("{requester} loads {name} at the first call into it and will not find it"),
        ),
        _ if request.group != GroupId::START => (
            &super::MISSING_DLOPEN,
            format!("{requester}, which is loaded at run time, needs {name} and will not find it"),
        ),
        _ if case.process.root().interpreter().as_ref() == Some(&request.name) => {
            let message = format!("{requester} names the loader {name}, which does not exist");
            return case.finding(&super::MISSING_LIBRARY, ObjectId::ROOT, &name, message).help(
                "build it for this system, or pass `--sysroot DIR` with the system that it is for",
            );
        }
        _ => (&super::MISSING_LIBRARY, format!("{requester} needs {name} and will not find it")),
    };
    let is_relative = name.contains('/') && tokens::is_relative(request.name.as_encoded_bytes());
    let mut finding = case.finding(code, request.requester, &name, message).level(level);
    finding.notes.extend(
        case.loads
            .get(&request.group)
            .filter(|_| request.kind == RequestKind::Opened)
            .and_then(|load| load.reason.clone()),
    );
    finding.notes.extend(is_relative.then(|| "a name with a slash is taken from the working directory; give the library a soname and link again".to_owned()));
    match installations.map(|installations| advice::for_miss(case, request, installations)) {
        Some(advice) => finding.notes(advice.notes).help(advice.help),
        None => finding,
    }
}

fn driver_note(case: &Case<'_>, request: &Request, name: &str) -> Finding {
    let (consequence, help) = match request.group {
        GroupId::START => (
            "the program cannot start without it",
            "set `driver = \"lazy\"` if it should start on machines without a driver",
        ),
        _ => ("the program starts without it", ""),
    };
    let message =
        format!("{name} comes with the NVIDIA driver, which is not installed here; {consequence}");
    case.finding(&super::MISSING_LIBRARY, request.requester, name, message)
        .level(Level::Note)
        .help(help)
}
