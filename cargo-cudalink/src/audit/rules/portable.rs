//! Checks `--portable`: every library must *travel* with the artifact, which means that it is still
//! found after the artifact is copied to another machine. There are two exceptions. The system's
//! libraries need not travel, and the driver must not.

use super::rule::Rule;
use crate::audit::case::Case;
use crate::audit::code::Code;
use crate::audit::finding::Finding;
use crate::audit::vendor::{is_driver_file, is_system_library};
use crate::loader::{ObjectId, Via, is_usual_interpreter};
use crate::util::text::display_path;
use anyhow::Result;
use rustc_hash::FxHashSet;

pub static RULE: Rule = Rule::new(&[&NOT_PORTABLE, &BUNDLED_DRIVER], check);

pub static NOT_PORTABLE: Code = Code {
    number: 18,
    name: "not-portable",
    level: "error",
    summary: "A library loads from a place that another machine lacks.",
    explanation: "With `--portable`, only the system libraries of manylinux and the driver may come \
        from the other machine. Everything else must be reached through `$ORIGIN`. Even without \
        that flag, an archive or a `.deb` must not rely on this machine's own directories.",
    fix: "Run `cargo cudalink bundle`.",
};

pub static BUNDLED_DRIVER: Code = Code {
    number: 19,
    name: "bundled-driver",
    level: "error; in an image, a warning or a note if nothing is known to load it",
    summary: "A driver library is shipped, in an image or with `--portable`.",
    explanation: "The driver's libraries must match the kernel module of the machine that runs \
        them. Renamed copies are told by their exports.",
    fix: "Delete the copy.",
};

fn check(case: &Case<'_>) -> Result<Vec<Finding>> {
    if !case.subject.policy.portable {
        return Ok(Vec::new());
    }

    let mut findings = Vec::new();
    findings.extend(symlink_out_of_dir(case));
    findings.extend(unusual_loader(case));
    findings.extend(check_objects(case));
    Ok(findings)
}

/// Reports a member of the audited directory that is a symlink to a file outside it.
pub(super) fn symlink_out_of_dir(case: &Case<'_>) -> Option<Finding> {
    let subject = case.subject;
    if subject.dir.is_none() || subject.ships_with(&subject.path) {
        return None;
    }

    let link = case.display_path(ObjectId::ROOT);
    let target = display_path(case.process.files().real(&subject.path));
    let message = format!("{link} leads to {target}, outside the audited directory");
    let finding = case.finding(&NOT_PORTABLE, ObjectId::ROOT, message);
    Some(finding.help("copy the file in place of the symlink"))
}

/// Reports a program whose loader is not at its platform's usual path. Nothing is reported with a
/// sysroot, because the audit then checks directly whether the other machine has that loader.
pub(super) fn unusual_loader(case: &Case<'_>) -> Option<Finding> {
    let program = case.process.root();
    let loader = program.interpreter()?;
    if is_usual_interpreter(loader.as_ref())
        || !program.is_executable()
        || case.process.files().sysroot().is_some()
    {
        return None;
    }

    let (name, loader) = (case.process.name_of(ObjectId::ROOT), loader.to_string_lossy());
    let message = format!("{name} names the loader {loader}, which other systems lack");
    Some(case.finding_about(&loader, &NOT_PORTABLE, ObjectId::ROOT, message))
}

/// Reports each library that does not travel with the artifact, and each copy of the driver that is
/// shipped.
fn check_objects(case: &Case<'_>) -> Vec<Finding> {
    let mut findings = Vec::new();
    let mut travelling = FxHashSet::default();

    for (id, loaded) in case.process.objects_with_ids() {
        // If a library does not travel, skip the libraries that it loads. One finding is enough.
        if case.process.requester_of(id).is_some_and(|requester| !travelling.contains(&requester)) {
            continue;
        }
        if travels_with_artifact(case, id) {
            travelling.insert(id);
        }

        if is_driver_file(&loaded.object) {
            // The rule in `driver_files` judges a driver in an image.
            let is_bundled = loaded.is_root() || case.is_found_by_origin(id);
            if is_bundled && !case.subject.is_in_image() {
                findings.push(bundled_driver(case, id));
            }
        } else if !travelling.contains(&id) && !is_on_every_system(case, id) {
            findings.push(stays_behind(case, id));
        }
    }
    findings
}

/// Whether an object is still found after the artifact is shipped to another machine.
fn travels_with_artifact(case: &Case<'_>, id: ObjectId) -> bool {
    let subject = case.subject;
    let loaded = &case.process.objects[id];
    if loaded.is_root() || subject.is_installed_with(&loaded.path) {
        return true;
    }

    // If a directory is audited, a library that is found through `$ORIGIN` must be inside that
    // directory. A wheel is exempt, because it may use the libraries of wheels that are installed
    // beside it.
    let may_lead_anywhere = subject.dir.is_none() || subject.wheel.is_some();
    case.is_found_by_origin(id) && (may_lead_anywhere || subject.ships_with(&loaded.path))
}

/// Whether an object is the loader, or a library that the manylinux policy assumes on every system.
fn is_on_every_system(case: &Case<'_>, id: ObjectId) -> bool {
    is_system_library(&case.process.name_of(id)) || case.found_via(id) == Some(Via::Interpreter)
}

fn bundled_driver(case: &Case<'_>, id: ObjectId) -> Finding {
    let message = format!(
        "{} is a copy of the NVIDIA driver, which must match the kernel of the machine that \
         runs it",
        case.display_path(id)
    );
    case.finding(&BUNDLED_DRIVER, id, message)
}

fn stays_behind(case: &Case<'_>, id: ObjectId) -> Finding {
    let problem = if case.is_found_by_origin(id) {
        "outside the audited directory"
    } else if case.is_from_system(id) {
        "which other systems may lack"
    } else {
        "by a path that does not move with the program"
    };
    let (name, path) = (case.process.name_of(id), case.display_path(id));
    case.finding(&NOT_PORTABLE, id, format!("{name} loads from {path}, {problem}"))
}
