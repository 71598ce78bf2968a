//! Checks the releases of the toolkit and its add-ons against a driver.
//!
//! An *add-on* is a library that is released apart from the toolkit, such as cuDNN.

use super::{DRIVER_TOO_OLD, needs_driver};
use crate::audit::case::Case;
use crate::audit::contents::gpu_code;
use crate::audit::finding::{Finding, Level};
use crate::audit::target_limits::{self, BrokenLimit};
use crate::audit::toolkit::ToolkitInUse;
use crate::helper::catalog::releases;
use crate::helper::needs::Consequence;
use crate::loader::ObjectId;

/// Reports a toolkit that is too new for the driver. Only if the toolkit is not too new, reports
/// each add-on or run-time compiler that is, so that one cause gives one finding.
pub fn check_nvidias_libraries(
    case: &Case<'_>,
    toolkit: Option<&ToolkitInUse>,
    driver: u32,
) -> Vec<Finding> {
    if let Some(toolkit) = toolkit
        && let Some(finding) = toolkit_too_new(case, toolkit, driver)
    {
        return vec![finding];
    }
    let broken_limits = target_limits::broken_limits(case);
    broken_limits.iter().filter_map(|broken| library_too_new(case, broken)).collect()
}

fn toolkit_too_new(case: &Case<'_>, toolkit: &ToolkitInUse, driver: u32) -> Option<Finding> {
    let ToolkitInUse { major, object, witness, .. } = toolkit;
    let oldest = releases::oldest_driver(*major);
    if driver >= oldest {
        return None;
    }

    let message = format!("{witness} is from CUDA {major}, which {}", needs_driver(oldest, driver));
    let help = match releases::newest_major_for(driver) {
        Some(older) if case.subject.is_users_rust() => {
            format!("set `cuda-version = \"{older}\"`, or update the driver")
        }
        Some(older) => format!("use a build for CUDA {older}, or update the driver"),
        None => "update the driver".to_owned(),
    };
    Some(case.finding_about(witness, &DRIVER_TOO_OLD, *object, message).help(help))
}

/// Reports GPU code that was compiled by a CUDA major which is too new for the driver. This
/// replaces the check of the toolkit if no library shows which CUDA major is in use.
pub fn compiler_too_new(case: &Case<'_>, id: ObjectId, driver: u32) -> Option<Finding> {
    let release = gpu_code::compiler_release(&case.process.objects[id].object)?;
    let witness = format!("the GPU code in {}", case.process.name_of(id));
    let toolkit = ToolkitInUse::new(release.major()..=release.major(), id, None, witness);
    toolkit_too_new(case, &toolkit, driver)
}

/// Reports an add-on that NVIDIA does not support on the driver, or a compiler whose PTX the driver
/// refuses. Either may still work, so neither is an error.
fn library_too_new(case: &Case<'_>, broken: &BrokenLimit) -> Option<Finding> {
    let BrokenLimit { object, library, release, limit, is_indirect } = broken;
    let note = match limit.consequence {
        Consequence::Unsupported => "it may run, but NVIDIA does not support that",
        Consequence::PtxIsRefused if !is_indirect => {
            "it matters only if the program compiles to PTX, rather than to a cubin"
        }
        _ => return None,
    };

    let title = library.title();
    let message = format!("this is {title} {release}, and {}", limit.reason);
    let finding = case
        .finding(&DRIVER_TOO_OLD, *object, message)
        .level(if *is_indirect { Level::Note } else { Level::Warning })
        .note(note)
        .help(format!("use an older {title}, or update the driver"));
    Some(finding)
}
