//! Checks that a driver can run the toolkit and the GPU code, and has the functions that the artifact
//! uses. The driver is the one that `--driver` names, or else the one that is installed.
//!
//! A driver is given as its branch, such as 550. NVIDIA states the rules in
//! [CUDA Compatibility](https://docs.nvidia.com/deploy/cuda-compatibility/).
//!
//! A *module* is the GPU code of one source file, in all the forms that it was compiled to, such as
//! cubins and PTX. An *add-on* is a library that is released apart from the toolkit, such as cuDNN.

use super::not_checked::NOT_CHECKED;
use super::rule::Rule;
use crate::audit::case::Case;
use crate::audit::code::Code;
use crate::audit::contents::compatibility::{Container, Device, Form, GpuCode};
use crate::audit::contents::modules::{Maker, Modules, is_nvidias};
use crate::audit::contents::{driver_functions, gpu_code};
use crate::audit::finding::{Finding, Level};
use crate::audit::installed_driver;
use crate::audit::target_limits::{self, BrokenLimit};
use crate::audit::toolkit::{self, ToolkitInUse};
use crate::helper::catalog::gpu::Gpu;
use crate::helper::catalog::{self, DRIVER, releases};
use crate::helper::needs::Consequence;
use crate::loader::ObjectId;
use crate::util::text::{lossy, some_of};
use anyhow::Result;
use std::cmp::Reverse;
use std::collections::BTreeSet;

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

/// GPU code that is too new for the driver.
#[derive(Clone, Copy, Debug)]
struct RefusedCode {
    code: GpuCode,
    /// The level of the finding: an error if the module cannot run without this code, and a warning
    /// if that depends on the GPU.
    level: Level,
}

/// Driver functions that are too new for the driver.
#[derive(Debug)]
struct AbsentFunctions {
    /// The names of the newest few functions, formatted for a message.
    list: String,
    /// The oldest driver that has all of the functions.
    oldest_driver: u32,
}

fn check(case: &Case<'_>) -> Result<Vec<Finding>> {
    if let Some(driver) = case.subject.policy.driver() {
        return check_against(case, driver, &target_limits::gpus(case));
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

/// Reports a toolkit that is too new for the driver. Only if the toolkit is not too new, reports
/// each add-on or run-time compiler that is, so that one cause gives one finding.
fn check_nvidias_libraries(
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
fn compiler_too_new(case: &Case<'_>, id: ObjectId, driver: u32) -> Option<Finding> {
    let release = gpu_code::compiler_release(&case.process.objects[id].object)?;
    let witness = format!("the GPU code in {}", case.process.name_of(id));
    let toolkit = ToolkitInUse { major: release.major(), object: id, library: None, witness };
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

/// Reports GPU code in an object that the driver refuses. Only one piece of code is named: the most
/// severe, and of those the one that needs the newest driver. If the driver refuses none, falls
/// back to [`unknown_driver_needed`].
fn check_gpu_code(
    case: &Case<'_>,
    id: ObjectId,
    modules: &Modules,
    driver: u32,
    gpus: &[Gpu],
) -> Option<Finding> {
    let object = &case.process.objects[id].object;
    let devices: Vec<Device> =
        gpus.iter().map(|gpu| gpu_code::device_for(object, *gpu, Some(driver))).collect();

    let all_refused: Vec<RefusedCode> =
        modules.all.iter().filter_map(|module| refused_code(module, &devices, driver)).collect();
    let worst = all_refused
        .iter()
        .min_by_key(|refused| (refused.level, Reverse(refused.code.oldest_driver())));
    let Some(&RefusedCode { code, mut level }) = worst else {
        return unknown_driver_needed(case, id, modules);
    };

    // Code that is not purely the user's, such as PyTorch's, chooses among its modules at run time.
    // So the finding is an error only if every module fails.
    let failing_modules =
        all_refused.iter().filter(|refused| refused.level == Level::Error).count();
    if modules.maker != Maker::User && failing_modules < modules.all.len() {
        level = Level::Warning;
    }

    let message = format!(
        "{} has {}, which {}",
        case.process.name_of(id),
        code.form_name(),
        needs_driver(code.oldest_driver(), driver)
    );
    let finding = case.finding(&DRIVER_TOO_OLD, id, message).level(level);
    Some(match code.form {
        Form::Cubin => finding.help("compile with `--compress-mode=none`, or update the driver"),
        _ if level == Level::Warning && devices.is_empty() => finding
            .note("it matters only on GPUs that its cubins do not serve; name yours with --gpu"),
        _ => finding,
    })
}

/// Returns a note if some GPU code needs a newer driver than any in the catalog. The driver that
/// `--driver` names may be newer than the catalog too, so the audit cannot determine whether it is
/// new enough.
fn unknown_driver_needed(case: &Case<'_>, id: ObjectId, modules: &Modules) -> Option<Finding> {
    let mut all_code = modules.all.iter().flatten();
    let code = all_code.find(|code| code.oldest_driver() > releases::NEWEST_DRIVER)?;

    let name = case.process.name_of(id);
    let message = format!("{name} has {}, for which no driver is known", code.form_name());
    Some(case.finding(&NOT_CHECKED, id, message).level(Level::Note).help("update cudalink"))
}

/// Finds code that a module may depend on and that the driver refuses. `devices` is empty if the
/// user has named no GPU.
fn refused_code(module: &Container, devices: &[Device], driver: u32) -> Option<RefusedCode> {
    // The driver does not fall back to PTX once it has chosen a cubin.
    let mut cubins = module.iter().filter(|code| code.form == Form::Cubin);
    if let Some(cubin) = cubins.find(|code| code.oldest_driver() > driver && may_run(code, devices))
    {
        return Some(RefusedCode { code: *cubin, level: Level::Error });
    }

    // The driver compiles any code that is not a cubin, and needs only one usable version. So check
    // the version with the lowest driver requirement.
    let to_compile = module.iter().filter(|code| code.form != Form::Cubin);
    let code = *to_compile.min_by_key(|code| code.oldest_driver())?;
    if code.oldest_driver() <= driver {
        return None;
    }

    // This is an error if the PTX is from a newer CUDA major, because the driver then cannot load
    // the module's cubins either. It is also an error if there is no cubin to use instead.
    // Otherwise, if no GPU is named, the user's GPU may still need the PTX.
    if is_ptx_of_newer_major(code, driver) || must_be_compiled(module, devices) {
        Some(RefusedCode { code, level: Level::Error })
    } else if devices.is_empty() {
        Some(RefusedCode { code, level: Level::Warning })
    } else {
        None
    }
}

/// Whether code runs on one of the named GPUs. If none is named, any code may run.
fn may_run(code: &GpuCode, devices: &[Device]) -> bool {
    devices.is_empty() || devices.iter().any(|device| code.runs_on(*device))
}

/// Whether `code` is PTX whose major version is too new for the driver, even with the minor version
/// 0.
fn is_ptx_of_newer_major(code: GpuCode, driver: u32) -> bool {
    match code.form {
        Form::Ptx((major, _)) => releases::oldest_driver_for_ptx((major, 0)) > driver,
        _ => false,
    }
}

/// Whether the driver will certainly have to compile a module. That is so if a named GPU can run
/// the module, but none of its cubins. If no GPU is named, it is so if the module has no cubin at
/// all.
fn must_be_compiled(module: &Container, devices: &[Device]) -> bool {
    if devices.is_empty() {
        return module.iter().all(|code| code.form != Form::Cubin);
    }
    devices.iter().any(|device| {
        !device.has_cubin_in(module) && module.iter().any(|code| code.runs_on(*device))
    })
}

/// Reports functions that an object imports from `libcuda`, and that the driver lacks.
fn check_linked_functions(case: &Case<'_>, id: ObjectId, driver: u32) -> Option<Finding> {
    let loaded = &case.process.objects[id];
    let needed = loaded.object.binary.needed();
    if !needed.iter().any(|name| catalog::identify(name) == Some(&DRIVER)) {
        return None;
    }

    let imports = loaded.object.imported_names().into_iter().map(lossy).collect();
    let AbsentFunctions { list, oldest_driver } = absent_functions(imports, driver)?;
    let name = case.process.name_of(id);
    let message = format!("{name} links {list}, which {}", needs_driver(oldest_driver, driver));
    let finding = case.finding(&DRIVER_TOO_OLD, id, message).help(
        "set `driver = \"lazy\"` and call it only where the driver has it, or update the driver",
    ).help_unless_rust(case.subject, "update the driver");

    if loaded.object.binds_at_start() {
        return Some(finding.level(case.severity(loaded.group)));
    }
    Some(finding.level(Level::Warning).note("it fails only if it makes that call"))
}

/// Reports functions that the driver lacks, and that a client crate such as cudarc looks up all
/// together at its first call.
fn check_looked_up_functions(case: &Case<'_>, driver: u32) -> Option<Finding> {
    let lookup = case.clients().driver_lookup(case.process.root())?;

    // Drop the functions that are newer than the CUDA release that the client crate was built for.
    // Their names must come from other code in the file.
    let mut names = lookup.names;
    if let Some(cuda) = lookup.cuda {
        names.retain(|name| driver_functions::first_release(name) <= Some(cuda));
    }

    let AbsentFunctions { list, oldest_driver } = absent_functions(names, driver)?;
    let message = format!(
        "{} looks up {list} at its first call, which {}",
        lookup.package_name,
        needs_driver(oldest_driver, driver)
    );
    Some(case.finding(&DRIVER_TOO_OLD, ObjectId::ROOT, message).help(lookup.help))
}

/// Picks the driver functions among `names` that are newer than `driver`, if there are any.
fn absent_functions(names: Vec<String>, driver: u32) -> Option<AbsentFunctions> {
    let mut by_oldest_driver = BTreeSet::new();
    for name in names {
        let Some(release) = driver_functions::first_release(&name) else { continue };
        let oldest_driver = releases::oldest_driver_for_release(release);
        if oldest_driver > driver {
            by_oldest_driver.insert((oldest_driver, name));
        }
    }

    let (oldest_driver, _) = by_oldest_driver.last()?;
    let newest_first = by_oldest_driver.iter().rev().map(|(_, name)| name);
    Some(AbsentFunctions { list: some_of(newest_first, 3), oldest_driver: *oldest_driver })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn level(module: &Container, gpus: &[&str], driver: u32) -> Option<Level> {
        let devices: Vec<Device> =
            gpus.iter().map(|name| Device::new(Gpu::parse(name).unwrap())).collect();
        refused_code(module, &devices, driver).map(|refused| refused.level)
    }

    fn for_sm_80(form: Form) -> GpuCode {
        GpuCode::new(Gpu::parse("80").unwrap(), form)
    }

    #[test]
    fn new_ptx_matters_only_where_no_cubin_serves() {
        let module = vec![for_sm_80(Form::Cubin), for_sm_80(Form::Ptx((8, 8)))];

        assert_eq!(level(&module, &["90"], 580), None);
        assert_eq!(level(&module, &["80"], 535), None);
        assert_eq!(level(&module, &[], 535), Some(Level::Warning));
        assert_eq!(level(&module, &["90"], 535), Some(Level::Error));
        assert_eq!(level(&module, &["80"], 470), Some(Level::Error));
    }

    #[test]
    fn unknown_ptx_needs_a_driver_newer_than_any_known() {
        let module = vec![for_sm_80(Form::Ptx((9, 12)))];

        assert_eq!(level(&module, &[], releases::NEWEST_DRIVER), Some(Level::Error));
        assert_eq!(level(&module, &[], releases::NEWEST_DRIVER + 5), None);
    }

    #[test]
    fn a_cubin_in_zstd_needs_driver_550() {
        let module = vec![GpuCode { is_zstd: true, ..for_sm_80(Form::Cubin) }];

        assert_eq!(level(&module, &[], 535), Some(Level::Error));
        assert_eq!(level(&module, &[], 550), None);
    }
}
