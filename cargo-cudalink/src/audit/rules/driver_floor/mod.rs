//! Checks that a driver can run the toolkit and the GPU code, and has the functions that the artifact
//! uses. The driver is the one that `--driver` names, or else the one that is installed.
//!
//! A driver is given as its branch, such as 550. NVIDIA states the rules in
//! [CUDA Compatibility](https://docs.nvidia.com/deploy/cuda-compatibility/).

mod functions;
mod libraries;
mod modules;

use super::not_checked::NOT_CHECKED;
use super::rule::Rule;
use crate::audit::case::Case;
use crate::audit::code::Code;
use crate::audit::container_runtime::compat::{self, CompatDriver};
use crate::audit::contents::modules::{Maker, Modules, is_nvidias};
use crate::audit::finding::{Finding, Level};
use crate::audit::{installed_driver, target_limits, toolkit};
use crate::helper::catalog::gpu::Gpu;
use crate::helper::catalog::releases;
use crate::loader::ObjectId;
use anyhow::Result;
use functions::{check_linked_functions, check_looked_up_functions};
use libraries::{check_nvidias_libraries, compiler_too_new};
use modules::check_gpu_code;

pub static RULE: Rule = Rule::new(&[&DRIVER_TOO_OLD], check);

pub static DRIVER_TOO_OLD: Code = Code {
    number: 17,
    name: "driver-too-old",
    level: "error; a warning for PTX or a function that may not be needed, and for an unsupported \
        add-on",
    summary: "The toolkit, the GPU code or a function needs a newer driver than the one stated or installed.",
    explanation: "Each CUDA major has an oldest driver. PTX needs the driver of the very release \
        that made it, but only on GPUs that no cubin serves. Cubins compressed by \
        `--compress-mode` need driver 550. NVRTC writes the PTX of its own release, and NVIDIA \
        supports cuDNN 9.26 for CUDA 13 only from driver 615 on. A program that links a function \
        of the driver does not start where the driver lacks it, and cudarc 0.15 to 0.19.4 looks up \
        every function at its first call.",
    fix: "Build with an older CUDA, add cubins for the GPUs in use, or update the driver.",
};

fn check(case: &Case<'_>) -> Result<Vec<Finding>> {
    if let Some(driver) = case.subject.policy.driver() {
        return check_against_stated(case, driver);
    }
    match installed_driver::branch(case) {
        Ok(Some(driver)) => check_against_installed(case, driver),
        Err(cause) if toolkit::newest(case).is_some() => {
            let message = format!("this machine's driver was not checked: {cause}");
            let finding = case.finding(&NOT_CHECKED, ObjectId::ROOT, message).level(Level::Note);
            Ok(vec![finding.help("name the oldest driver with --driver")])
        }
        Ok(None) | Err(_) => Ok(Vec::new()),
    }
}

/// Checks against the target's driver. In an image, the container runtime may replace that by the
/// image's forward-compatibility driver.
fn check_against_stated(case: &Case<'_>, driver: u32) -> Result<Vec<Finding>> {
    let gpus = target_limits::gpus(case);
    let mut findings = check_against(case, driver, &gpus)?;
    if findings.is_empty() || !case.process.environment().is_container() {
        return Ok(findings);
    }
    let Some(compat) = CompatDriver::for_host(case.process.files(), driver) else {
        return Ok(findings);
    };

    let remaining = check_against(case, compat.branch, &gpus)?;
    findings.retain(|finding| {
        finding.is_error() && !remaining.iter().any(|other| other.name == finding.name)
    });
    let (level, verb) = if compat.host_branches.is_some() {
        (Level::Note, "works")
    } else {
        (Level::Warning, "may work")
    };
    let note = format!(
        "it {verb} there through driver {} in {}, on data-centre GPUs only",
        compat.branch,
        compat::DIR
    );

    let excused = findings.into_iter().map(|finding| finding.level(level).note(&note));
    Ok(remaining.iter().cloned().chain(excused).collect())
}

/// Checks against the driver that the machine or the root has. If the artifact is on its way to
/// another machine, this machine's driver only gives a warning.
fn check_against_installed(case: &Case<'_>, driver: u32) -> Result<Vec<Finding>> {
    let subject = case.subject;
    let is_shipped =
        subject.policy.portable || subject.wheel.is_some() || subject.mount().is_some();
    let is_for_elsewhere = is_shipped && case.process.files().sysroot().is_none();
    let highest_level = if is_for_elsewhere { Level::Warning } else { Level::Error };

    let note = format!("{driver} is the driver that is installed; name another with --driver");
    let findings = check_against(case, driver, &target_limits::gpus(case))?.into_iter();
    Ok(findings.map(|finding| finding.at_most(highest_level).note(&note)).collect())
}

/// Reports what the artifact needs that the driver of this branch lacks. `gpus` are the GPUs to run
/// on, if any are known.
pub fn check_against(case: &Case<'_>, driver: u32, gpus: &[Gpu]) -> Result<Vec<Finding>> {
    let toolkit = toolkit::newest(case);
    let mut findings = check_nvidias_libraries(case, toolkit.as_ref(), driver);

    for id in case.process.object_ids().filter(|id| !is_nvidias(case, *id)) {
        let modules = Modules::read(case, id)?;
        if let Some(finding) = check_gpu_code(case, id, &modules, driver, gpus) {
            findings.push(finding);
        } else if toolkit.is_none() && modules.maker != Maker::Vendor {
            findings.extend(compiler_too_new(case, id, driver));
        }
        findings.extend(check_linked_functions(case, id, driver));
    }

    findings.extend(check_looked_up_functions(case, driver));
    Ok(findings)
}

/// Formats a clause such as "needs driver 580 or later, not 550". If the needed driver is newer
/// than any in the catalog, the clause says only that.
fn needs_driver(oldest: u32, driver: u32) -> String {
    let newest = releases::NEWEST_DRIVER;
    if oldest > newest {
        format!("needs a driver newer than {newest}, not {driver}")
    } else {
        format!("needs driver {oldest} or later, not {driver}")
    }
}
