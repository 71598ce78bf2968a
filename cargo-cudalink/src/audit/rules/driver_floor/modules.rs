//! Checks that a driver accepts the GPU code of each module.
//!
//! A *module* is the GPU code of one source file, in all the forms that it was compiled to, such as
//! cubins and PTX.

use super::{DRIVER_TOO_OLD, needs_driver};
use crate::audit::case::Case;
use crate::audit::contents::compatibility::{Container, Device, Form, GpuCode};
use crate::audit::contents::gpu_code;
use crate::audit::contents::modules::{Maker, Modules};
use crate::audit::finding::{Finding, Level};
use crate::audit::rules::not_checked::NOT_CHECKED;
use crate::helper::catalog::gpu::Gpu;
use crate::helper::catalog::releases;
use crate::loader::ObjectId;
use std::cmp::Reverse;

/// GPU code that is too new for the driver.
#[derive(Clone, Copy, Debug)]
struct RefusedCode {
    code: GpuCode,
    /// The level of the finding: an error if the module cannot run without this code, and a warning
    /// if that depends on the GPU.
    level: Level,
}

/// Reports GPU code in an object that the driver refuses. Only one piece of code is named: the most
/// severe, and of those the one that needs the newest driver. If the driver refuses none, falls
/// back to [`unknown_driver_needed`].
pub fn check_gpu_code(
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
