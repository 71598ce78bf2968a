//! Reports libraries that the loader cannot find or cannot use.
//!
//! Some libraries consist of several files, called *parts*. For example, `libcudnn.so.9` opens
//! `libcudnn_graph.so.9` and others at run time.

use super::rule::Rule;
use super::{driver_reach, mixed_versions};
use crate::audit::case::Case;
use crate::audit::code::Code;
use crate::audit::finding::{Finding, Level};
use crate::audit::vendor::is_driver;
use crate::audit::{advice, parts};
use crate::helper::catalog::{self, FileName, LibrarySpec};
use crate::helper::util::files::name_of;
use crate::loader::{GroupId, ObjectId, Outcome, Request, RequestKind, tokens};
use crate::util::text::display_path;
use anyhow::Result;
use itertools::Itertools;
use rustc_hash::FxHashMap;
use std::borrow::Cow;

pub static RULE: Rule = Rule::new(&[&MISSING_LIBRARY, &BAD_LIBRARY, &MISSING_DLOPEN], check);

pub static MISSING_LIBRARY: Code = Code {
    number: 0,
    name: "missing-library",
    level: "error; a note for the driver",
    summary: "A needed library does not resolve.",
    explanation: "The loader searches as it would with an empty environment, and finds no file of \
        that name. `cargo run` and `cargo test` can hide this, because they set `LD_LIBRARY_PATH`. \
        The driver's libraries come from the machine that runs the program, so their absence is a \
        note, which says whether the program can start without them. Where there is a driver, a \
        name such as `libcuda.so` that it lacks is a fault. A library that a package's record \
        lists, and that is gone, is missing too. In a wheel, a library also \
        counts as missing if the wheel does not require the package that has it.",
    fix: "Call `cudalink_build::setup()` from the final crate's build script; `cargo cudalink \
        init` adds it. For a file that is already built, run `cargo cudalink fix`.",
};

pub static BAD_LIBRARY: Code = Code {
    number: 1,
    name: "bad-library",
    level: "error",
    summary: "The loader would stop at this file.",
    explanation: "A file has the right name but is no usable library: a linker script, a Git LFS \
        pointer, an executable, or a truncated copy. The loader does not look further.",
    fix: "Replace or delete the file, or take its directory off the search path.",
};

pub static MISSING_DLOPEN: Code = Code {
    number: 4,
    name: "missing-dlopen",
    level: "error; a warning for an optional part",
    summary: "A library opened at run time does not resolve from its opener.",
    explanation: "`ldd` cannot see this. The audit knows of such loads from its table of NVIDIA's \
        libraries, from `.note.dlopen`, from `--load`, and from the features of cudarc and ort. A \
        library inherits the program's `DT_RPATH` but never its `DT_RUNPATH`, and inherits nothing \
        if it has a `DT_RUNPATH` of its own.",
    fix: "Name the library under `load` or `link` and call `cudalink_build::setup()`, or run \
        `cargo cudalink fix`. If the program copes without it, allow the finding with a reason.",
};

/// Only the first findings get advice, because advice requires a search of the disk.
const MAX_FINDINGS_WITH_ADVICE: usize = 50;

fn check(case: &Case<'_>) -> Result<Vec<Finding>> {
    let mut findings: Vec<Finding> = Vec::new();
    // For each library with parts, the index in `findings` of the error about its first missing
    // part.
    let mut errors_about_parts: FxHashMap<&str, usize> = FxHashMap::default();

    for request in failures_to_report(case) {
        if let Some(finding) = unusable_file(case, request) {
            findings.push(finding);
            continue;
        }
        let name = request.name.to_string_lossy();
        if is_driver(&name) {
            findings.push(driver_reach::missing_driver(case, request));
            continue;
        }
        if follows_from_mixed_versions(case, request) {
            continue;
        }

        // A library's parts usually go missing together. So after an error about one part, add the
        // other missing parts to that error as notes.
        if let Some(library) = library_of_opened_part(case, request) {
            if let Some(index) = errors_about_parts.get(library.name) {
                findings[*index].notes.push(format!("{name} will not be found either"));
                continue;
            }
            if case.is_required(request) {
                errors_about_parts.insert(library.name, findings.len());
            }
        }

        let finding = if is_for_loader(case, request) {
            missing_loader(case, request)
        } else if findings.len() < MAX_FINDINGS_WITH_ADVICE {
            advice::advise(case, request, missing_library(case, request))
        } else {
            let help = "install the package that has it";
            missing_library(case, request).help_unless_rust(case.subject, help)
        };
        // Nothing is known to depend on such a `dlopen`, and the user did not write it.
        let is_vendors_guess = is_guess(case, request) && case.is_vendors(request.requester);
        findings.push(if is_vendors_guess { finding.for_information() } else { finding });
    }
    Ok(findings)
}

/// Lists the failed requests that are worth a finding. For each library name, only the most severe
/// request is kept.
fn failures_to_report<'c>(case: &'c Case<'_>) -> Vec<&'c Request> {
    let mut failures: Vec<&Request> = case
        .failures()
        .filter(|request| !case.is_unchecked(request))
        .sorted_by_key(|request| case.severity(request.group))
        .unique_by(|request| &request.name)
        .collect();

    // If libnvrtc.so.12 is certainly missing, do not also report a guess at libnvrtc.so.13.
    let certainly_missing: Vec<&LibrarySpec> = failures
        .iter()
        .filter(|request| !is_guess(case, request))
        .filter_map(|request| requested_library(request))
        .collect();
    failures.retain(|request| match requested_library(request) {
        Some(library) if is_guess(case, request) => !certainly_missing.contains(&library),
        _ => true,
    });

    // If an image lacks the program's loader, report only that. The search for libraries depends on
    // the loader, so the other failures mean nothing.
    if case.subject.is_in_image() && failures.iter().any(|request| is_for_loader(case, request)) {
        failures.retain(|request| is_for_loader(case, request));
    }
    failures
}

/// Whether a request comes from a `dlopen` that the program may never call.
fn is_guess(case: &Case<'_>, request: &Request) -> bool {
    case.severity(request.group) == Level::Note
}

fn requested_library(request: &Request) -> Option<&'static LibrarySpec> {
    catalog::identify(request.name.to_str()?)
}

/// Whether a request is for the program's dynamic loader, which its `PT_INTERP` names.
fn is_for_loader(case: &Case<'_>, request: &Request) -> bool {
    case.process.root().interpreter().as_ref() == Some(&request.name)
}

/// Returns the library that makes a request, if the request is a `dlopen` and the library is one
/// with parts, such as cuDNN.
fn opener_with_parts(case: &Case<'_>, request: &Request) -> Option<&'static LibrarySpec> {
    match request.kind {
        RequestKind::Opened => parts::library_of_object(case, request.requester),
        _ => None,
    }
}

/// Whether a request is an optional `dlopen` by a library whose parts are from different releases.
/// The mix of releases explains the failure, and `mixed-versions` reports it.
fn follows_from_mixed_versions(case: &Case<'_>, request: &Request) -> bool {
    let Some(opener) = opener_with_parts(case, request) else { return false };
    !case.is_required(request) && mixed_versions::is_mixed(case, opener)
}

/// Returns cuDNN for a request in which cuDNN opens `libcudnn_graph.so.9`. In general, returns the
/// library that the requested file is a part of, if the request is a `dlopen` by a library with
/// parts.
fn library_of_opened_part(case: &Case<'_>, request: &Request) -> Option<&'static LibrarySpec> {
    opener_with_parts(case, request)?;
    parts::library_of(FileName::parse(&request.name.to_string_lossy())?)
}

/// Makes a finding about `name` that is as severe as the failure of the request.
fn about_request(
    case: &Case<'_>,
    request: &Request,
    name: &str,
    code: &'static Code,
    message: String,
) -> Finding {
    case.finding_about(name, code, request.requester, message).level(case.severity(request.group))
}

/// Returns the requested name for a message, without the directory if it is under `$ORIGIN`.
fn shown_name(request: &Request) -> Cow<'_, str> {
    let name = request.name.to_string_lossy();
    if name.starts_with("$ORIGIN/") { name_of(request.name.as_ref()) } else { name }
}

/// Reports a request whose search ends at a file that the loader cannot use.
fn unusable_file(case: &Case<'_>, request: &Request) -> Option<Finding> {
    let Outcome::Bad { path, why } = &request.outcome else { return None };

    let name = request.name.to_string_lossy();
    let path = display_path(case.readable_path(path));
    let message = format!("the loader would stop at {path}: {why}");
    let finding = about_request(case, request, &name, &BAD_LIBRARY, message);
    Some(match advice::Obstacle::detect(case, request) {
        Some(obstacle) => obstacle.explain(finding),
        None => finding,
    })
}

fn missing_loader(case: &Case<'_>, request: &Request) -> Finding {
    let (requester, name) = (case.process.name_of(request.requester), shown_name(request));
    let message = format!("{requester} names the loader {name}, which does not exist");
    let help = if case.subject.is_in_image() {
        "choose a base image with the libc that it was built for, or build it there"
    } else {
        "build it for this system, or pass `--sysroot DIR` with the system that it is for"
    };
    case.finding_about(&name, &MISSING_LIBRARY, ObjectId::ROOT, message).help(help)
}

fn missing_library(case: &Case<'_>, request: &Request) -> Finding {
    let (requester, name) = (case.process.name_of(request.requester), shown_name(request));
    let (code, what_it_does) = match request.kind {
        RequestKind::Opened if case.is_required(request) => {
            (&MISSING_DLOPEN, format!(" opens {name} at run time"))
        }
        RequestKind::Opened => {
            (&MISSING_DLOPEN, format!(" opens {name} at run time, if it needs that part,"))
        }
        RequestKind::Delayed => {
            (&MISSING_DLOPEN, format!(" loads {name} at the first call into it"))
        }
        _ if request.group == GroupId::START => (&MISSING_LIBRARY, format!(" needs {name}")),
        _ => (&MISSING_DLOPEN, format!(", which is loaded at run time, needs {name}")),
    };
    let message = format!("{requester}{what_it_does} and will not find it");
    let mut finding = about_request(case, request, &name, code, message);

    if let Some(dlopen) = case.dlopen_for(request) {
        finding.notes.extend(dlopen.reason.clone());
    }
    if name.contains('/') && tokens::is_relative(request.name.as_encoded_bytes()) {
        finding = finding.note(
            "a name with a slash is taken from the working directory; give the library a soname \
             and link again",
        );
    }
    finding
}
