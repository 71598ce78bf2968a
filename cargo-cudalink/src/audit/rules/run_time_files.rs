//! Checks that the toolkit's headers and tools are found, if a client crate needs them at run time.
//! A *client crate* is a third-party crate that uses CUDA, such as cubecl.

use super::portable::NOT_PORTABLE;
use super::rule::Rule;
use crate::audit::case::Case;
use crate::audit::code::Code;
use crate::audit::finding::{Finding, Level};
use crate::audit::run_time_files::{ToolkitPlace, needed, search};
use crate::loader::ObjectId;
use crate::project::clients::RunTimeFile;
use crate::util::text::display_path;
use anyhow::Result;
use std::path::Path;

pub static RULE: Rule = Rule::new(&[&MISSING_RUN_TIME_FILE], check);

pub static MISSING_RUN_TIME_FILE: Code = Code {
    number: 25,
    name: "missing-run-time-file",
    level: "error; a warning for another machine",
    summary: "Headers or a tool that compile kernels at run time will not be found.",
    explanation: "cubecl reads CUDA's headers or libdevice when it compiles a kernel, and cutile \
        runs `tileiras`. They look in the toolkit that a variable such as `CUDA_PATH` names, or \
        else in places such as `/usr/local/cuda`. The program starts without them, and fails at \
        its first kernel.",
    fix: "Build with `cargo cudalink build`, or list the name under `run-time-files` and call \
        `cudalink_build::setup()`. Both give the program a default for the variable. If the \
        program or its launcher sets the variable, allow the finding with a reason.",
};

fn check(case: &Case<'_>) -> Result<Vec<Finding>> {
    let mut findings = Vec::new();
    for file in &needed(case) {
        let outcome = search(case, file);
        if let Some(lacking) = outcome.lacking {
            findings.push(not_found(case, file, outcome.place, &outcome.root.join(lacking)));
        } else if case.subject.policy.portable
            && outcome.place != ToolkitPlace::Shipped
            && !case.subject.is_installed_with(&outcome.root)
        {
            findings.push(stays_behind(case, file, &outcome.root));
        }
    }
    Ok(findings)
}

/// Reports that the client crate looks in `place`, and does not find `missing_path` there.
fn not_found(
    case: &Case<'_>,
    file: &RunTimeFile,
    place: ToolkitPlace,
    missing_path: &Path,
) -> Finding {
    let (variable, client) = (file.component.root_variable, file.package_name);
    let note = if place == ToolkitPlace::Usual {
        format!("without {variable}, {client} tries {}", file.usual_roots.join(", "))
    } else {
        let setter = if place == ToolkitPlace::Variable { "image" } else { "program" };
        let missing = display_path(missing_path);
        format!("the {setter} sets {variable}, but there is no {missing}")
    };

    // This is only a warning for another kind of system, which may have the toolkit. It is also
    // only a warning for Windows, where NVIDIA's installer sets the variable.
    let is_uncertain = case.process.is_foreign_system() || case.process.root().pe().is_some();
    let level = if is_uncertain { Level::Warning } else { Level::Error };

    let (program, title) = (case.process.name_of(ObjectId::ROOT), file.component.title);
    let message = format!("{program} needs {title} at run time, and will not find it");
    case.finding_about(file.component.name, &MISSING_RUN_TIME_FILE, ObjectId::ROOT, message)
        .level(level)
        .note(note)
}

/// Reports files that are found in a toolkit at `root`, which is not shipped with the artifact.
fn stays_behind(case: &Case<'_>, file: &RunTimeFile, root: &Path) -> Finding {
    let (name, title) = (file.component.name, file.component.title);
    let root = display_path(root);
    let message = format!("{title} will be taken from {root}, which does not move with it");
    case.finding_about(name, &NOT_PORTABLE, ObjectId::ROOT, message)
        .help(format!("run `cargo cudalink bundle --include {name}`"))
}
