//! Reports file modes that keep a program from being started, or its libraries from being read.

use super::rule::Rule;
use crate::audit::case::Case;
use crate::audit::code::Code;
use crate::audit::finding::{Finding, Level};
use crate::helper::catalog::has_so_extension;
use crate::helper::util::text::shell_word;
use crate::loader::{ObjectId, Via};
use crate::util::text::display_path;
use anyhow::Result;
use std::path::PathBuf;

pub static RULE: Rule = Rule::new(&[&NOT_EXECUTABLE, &PRIVATE_LIBRARY], check);

pub static NOT_EXECUTABLE: Code = Code {
    number: 26,
    name: "not-executable",
    level: "error; a warning in a wheel",
    summary: "A program, or its loader, may not be executed.",
    explanation: "Zip archives and the artifact stores of CI services often drop a file's mode. \
        Starting the program then fails with \"Permission denied\".",
    fix: "Run `chmod +x` on it, and pack it with a tool that keeps modes, such as tar.",
};

pub static PRIVATE_LIBRARY: Code = Code {
    number: 27,
    name: "private-library",
    level: "a note; a warning with `--portable` or `--sysroot`",
    summary: "Every user can start the program, but only some can read a library that it loads.",
    explanation: "This happens when a Dockerfile installs CUDA into root's home, and the container \
        runs as another user. The loader then reports the library as missing.",
    fix: "Install the library where every user can read it, or open its directories with `chmod`.",
};

fn check(case: &Case<'_>) -> Result<Vec<Finding>> {
    if case.process.root().elf().is_none() {
        return Ok(Vec::new());
    }
    Ok(not_executable(case).into_iter().chain(private_library(case)).collect())
}

/// Reports a program, or else its loader, that lacks the permission to execute.
fn not_executable(case: &Case<'_>) -> Option<Finding> {
    let process = &case.process;
    // Some libraries can be run too, to print their version, but they need not be executable.
    let is_named_like_library = has_so_extension(&process.name_of(ObjectId::ROOT));
    if !process.root().is_executable() || is_named_like_library {
        return None;
    }

    let id = process
        .object_ids()
        .filter(|id| *id == ObjectId::ROOT || case.found_via(*id) == Some(Via::Interpreter))
        .find(|id| !process.objects[*id].object.access.can_execute)?;
    let path = case.display_path(id);
    let finding = case.finding(&NOT_EXECUTABLE, id, format!("{path} has no permission to execute"));

    if case.subject.wheel.is_some() {
        // A Python package may set the mode itself before it starts the program.
        return Some(finding.level(Level::Warning).help("make it executable before it is packed"));
    }
    Some(finding.help(format!("run `chmod +x {}`", shell_word(&path))))
}

/// Reports the first library that other users cannot read. Nothing is reported if they cannot read
/// the artifact either.
fn private_library(case: &Case<'_>) -> Option<Finding> {
    // Skip a wheel, whose modes here say nothing about where it will be installed. Also skip an
    // artifact that is private itself.
    if case.subject.wheel.is_some() || private_part_of_path(case, ObjectId::ROOT).is_some() {
        return None;
    }

    let (id, private_part) = case
        .process
        .library_ids()
        .filter(|id| !case.is_from_system(*id))
        .find_map(|id| Some((id, private_part_of_path(case, id)?)))?;

    let (name, shown) = (case.process.name_of(id), display_path(private_part));
    let message = format!("other users will not find {name}: they have no permission for {shown}");
    let finding = case
        .finding(&PRIVATE_LIBRARY, id, message)
        .level(if is_for_unknown_users(case) { Level::Warning } else { Level::Note })
        .help(format!(
            "if others run the program, install the library elsewhere, or run `chmod o+rX {}`",
            shell_word(&shown)
        ));
    Some(finding)
}

/// Finds a component of an object's path that only its owner or group may access.
fn private_part_of_path(case: &Case<'_>, id: ObjectId) -> Option<PathBuf> {
    case.process.files().closed_to_others(&case.process.objects[id].path)
}

/// Whether the artifact is meant for another machine, where any user may run it. An image is
/// excluded: its user is known, and a library that this user cannot read is reported as missing.
fn is_for_unknown_users(case: &Case<'_>) -> bool {
    let policy = &case.subject.policy;
    let is_for_other_machine =
        policy.portable || policy.sysroot.is_some() || case.subject.deb.is_some();
    is_for_other_machine && !case.process.environment().is_container()
}
