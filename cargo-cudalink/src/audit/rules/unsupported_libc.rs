//! Reports a static executable or a musl program that uses CUDA, which needs glibc's loader.

use super::rule::Rule;
use crate::audit::case::Case;
use crate::audit::code::Code;
use crate::audit::finding::Finding;
use crate::audit::run_time;
use crate::audit::vendor::is_from_nvidia;
use crate::loader::{LoaderKind, ObjectId};
use anyhow::Result;
use std::ffi::OsString;

pub static RULE: Rule =
    Rule { silences_later_rules: true, ..Rule::new(&[&UNSUPPORTED_LIBC], check) };

pub static UNSUPPORTED_LIBC: Code = Code {
    number: 22,
    name: "unsupported-libc",
    level: "error",
    summary: "CUDA is used from musl or from a static executable.",
    explanation: "NVIDIA's libraries, the driver among them, need glibc's dynamic loader.",
    fix: "Build for a `-linux-gnu` target, without `crt-static`.",
};

fn check(case: &Case<'_>) -> Result<Vec<Finding>> {
    let process = &case.process;
    let (what_it_is, libraries) = if process.root().is_static() {
        ("is a static executable", required_dlopen_names(case)?)
    } else if process.loader_kind() == LoaderKind::Musl {
        let requested = process.requests.iter().map(|request| request.name.clone());
        ("is built for musl", requested.collect())
    } else {
        return Ok(Vec::new());
    };

    let mut names = libraries.iter().filter_map(|name| name.to_str());
    let Some(name) = names.find(|name| is_from_nvidia(name)) else { return Ok(Vec::new()) };

    let artifact = process.name_of(ObjectId::ROOT);
    let message = format!("{artifact} {what_it_is}, and NVIDIA's {name} needs glibc's loader");
    Ok(vec![
        case.finding_about(name, &UNSUPPORTED_LIBC, ObjectId::ROOT, message)
            .help_unless_rust(case.subject, "link it dynamically, with glibc"),
    ])
}

/// Lists the library names that the artifact passes to its required `dlopen` calls.
fn required_dlopen_names(case: &Case<'_>) -> Result<Vec<OsString>> {
    let mut names = Vec::new();
    for dlopen in run_time::artifact_dlopens(case)? {
        if dlopen.is_required() {
            names.extend(dlopen.usual_name);
            names.extend(dlopen.names);
        }
    }
    Ok(names)
}
