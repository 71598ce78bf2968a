//! Whether the GPUs named by `--gpu` and the driver named by `--driver` can run the code.

use super::not_checked::NOT_CHECKED;
use super::rule::Rule;
use crate::audit::case::Case;
use crate::audit::code::Code;
use crate::audit::contents::fatbin::{Container, IsaVersion};
use crate::audit::contents::gpu_code;
use crate::audit::finding::{Finding, Level};
use crate::audit::vendor::{is_driver, is_frameworks_lib_dir, is_vendor_file};
use crate::helper::catalog::{self, Abi, CUDART, KNOWN_MAJORS, releases};
use crate::helper::gpu::Gpu;
use crate::helper::text::unique;
use crate::loader::ObjectId;
use crate::text::some_of;
use anyhow::{Context, Result};
use rustc_hash::FxHashSet;
use std::cmp::Reverse;

pub static RULE: Rule = Rule::new(&[&NO_GPU_CODE, &DRIVER_TOO_OLD], check);

pub static NO_GPU_CODE: Code = Code {
    number: 16,
    name: "no-gpu-code",
    level: "error; a note for just-in-time compilation",
    summary: "There is no cubin or PTX for a named GPU.",
    explanation: "Each fatbin container is judged by itself, since the driver never looks in \
        another. A cubin runs on later GPUs of its major, and PTX on all later ones. An `a` \
        variant runs on that GPU alone, and an `f` variant within its major. For NVIDIA's own \
        libraries, only the oldest GPU of their CUDA major counts.",
    fix: "Add the GPU to the architectures that the kernels are compiled for, or use libraries \
        built for it.",
};

pub static DRIVER_TOO_OLD: Code = Code {
    number: 17,
    name: "driver-too-old",
    level: "error; a warning for PTX that may not be needed",
    summary: "The toolkit or the PTX needs a newer driver than stated.",
    explanation: "Each CUDA major has an oldest driver. PTX needs the driver of the very release \
        that made it, but only on GPUs that no cubin serves.",
    fix: "Build with an older CUDA, add cubins for the GPUs in use, or update the driver.",
};

/// Who built a file, which decides how its GPU code is judged.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Maker {
    /// Its libraries have containers for single GPUs and choose among them, so they are judged by
    /// their CUDA major alone.
    Nvidia,
    Framework,
    Other,
}

/// A CUDA major in the process, and what shows it.
#[derive(Debug)]
struct Toolkit {
    major: u32,
    object: ObjectId,
    witness: String,
}

fn check(case: &Case<'_>) -> Result<Vec<Finding>> {
    let policy = &case.subject.policy;
    if policy.gpus.is_empty() && policy.driver.is_none() {
        return Ok(Vec::new());
    }

    let mut findings = Vec::new();
    let toolkit = newest_toolkit(case);
    if let Some(toolkit) = &toolkit {
        findings.extend(policy.gpus.iter().filter_map(|gpu| gpu_too_old(case, toolkit, *gpu)));
        findings.extend(driver_too_old(case, toolkit));
    }

    let mut has_code = false;
    for id in case.process.object_ids() {
        let maker = maker_of(case, id);
        if maker != Maker::Nvidia {
            let modules = modules_of(case, id, maker)?;
            has_code |= !modules.is_empty();
            findings.extend(check_modules(case, id, maker, &modules, toolkit.is_some()));
        }
    }

    if !has_code && !policy.gpus.is_empty() {
        let artifact = case.process.name_of(ObjectId::ROOT);
        let message = format!("{artifact} has no GPU code of its own to check against --gpu");
        findings.push(case.finding(&NOT_CHECKED, ObjectId::ROOT, message).for_information());
    }
    Ok(findings)
}

fn maker_of(case: &Case<'_>, id: ObjectId) -> Maker {
    let loaded = &case.process.objects[id];
    match case.family_of(id) {
        _ if is_driver(&case.process.name_of(id)) => Maker::Nvidia,
        Some(spec) if spec.is_from_nvidia() => Maker::Nvidia,
        Some(_) => Maker::Framework,
        None if is_frameworks_lib_dir(loaded.origin()) => Maker::Framework,
        None if is_vendor_file(&loaded.path) => Maker::Nvidia,
        None => Maker::Other,
    }
}

fn modules_of(case: &Case<'_>, id: ObjectId, maker: Maker) -> Result<Vec<Container>> {
    let object = &case.process.objects[id].object;
    let mut modules = gpu_code::linked(object).with_context(|| {
        format!("cannot audit {}: its GPU code is damaged", case.display_path(id))
    })?;

    if maker == Maker::Other && !case.is_from_system(id) {
        modules.extend(gpu_code::embedded(object));
    }
    modules.retain(|module| !module.is_empty());
    Ok(modules)
}

fn check_modules(
    case: &Case<'_>,
    id: ObjectId,
    maker: Maker,
    modules: &[Container],
    is_toolkit_known: bool,
) -> Vec<Finding> {
    let name = case.process.name_of(id);
    if maker == Maker::Other && has_nvidias_archives(case, id, modules) {
        let message = format!(
            "the GPU code in {name} was not checked: NVIDIA's static libraries are among it, with \
             modules for single GPUs"
        );
        return vec![case.finding(&NOT_CHECKED, id, message).for_information()];
    }

    let policy = &case.subject.policy;
    let mut findings =
        Vec::from_iter(policy.gpus.iter().filter_map(|it| coverage(case, id, modules, *it)));
    let Some(driver) = policy.driver else { return findings };

    if let Some(finding) = ptx_too_new(case, id, modules, driver) {
        findings.push(finding);
    } else if maker == Maker::Other
        && !is_toolkit_known
        && let Some(major) = gpu_code::compiler_major(&case.process.objects[id].object)
    {
        let witness = format!("the GPU code in {name}");
        findings.extend(driver_too_old(case, &Toolkit { major, object: id, witness }));
    }
    findings
}

fn has_nvidias_archives(case: &Case<'_>, id: ObjectId, modules: &[Container]) -> bool {
    let libraries = case.subject.facts.iter().flat_map(|facts| facts.chosen_libraries());
    let mut linked_in = libraries.filter(|entry| entry.statically);
    if id == ObjectId::ROOT
        && linked_in.any(|it| catalog::by_name(&it.name).is_none_or(|spec| spec.has_kernels))
    {
        return true;
    }

    // Without a receipt the shape tells: a project's modules share a few lists of architectures.
    const MANY_MODULES: usize = 200;
    const MANY_LISTS: usize = 8;
    modules.len() >= MANY_MODULES && FxHashSet::from_iter(modules).len() >= MANY_LISTS
}

/// Of several witnesses to the newest major, the runtime is the one that people know.
fn newest_toolkit(case: &Case<'_>) -> Option<Toolkit> {
    let loaded = case.process.object_ids().filter_map(|id| {
        let witness = case.process.name_of(id).into_owned();
        Some(Toolkit { major: cuda_major_of(case, id)?, object: id, witness })
    });
    let linked_in = case.subject.receipts().iter().filter_map(|receipt| {
        let witness = format!("static {}", receipt.libraries.iter().find(|it| it.statically)?.name);
        Some(Toolkit { major: receipt.cuda()?.major(), object: ObjectId::ROOT, witness })
    });
    loaded.chain(linked_in).min_by_key(|it| (Reverse(it.major), !it.witness.contains(CUDART.name)))
}

fn cuda_major_of(case: &Case<'_>, id: ObjectId) -> Option<u32> {
    let name = case.own_name(id)?;
    let spec = name.family()?;
    match spec.abi {
        Abi::SameAsCuda => name.abi(),
        // Only the oldest major that the soname fits is certain.
        Abi::PerCuda(_) => {
            let abi = name.abi()?;
            KNOWN_MAJORS.into_iter().find(|major| spec.abi_fits(abi, *major))
        }
        Abi::Own(_) if spec.matching_parts.is_some() => case.cuda_major_of(spec),
        Abi::Own(_) => None,
    }
}

fn gpu_too_old(case: &Case<'_>, toolkit: &Toolkit, gpu: Gpu) -> Option<Finding> {
    let Toolkit { major, object, witness } = toolkit;
    let oldest = releases::oldest_gpu(*major);
    if gpu.number >= oldest {
        return None;
    }

    let message = format!(
        "{witness} is from CUDA {major}, which has no code for {gpu}: it starts at sm_{oldest}"
    );
    let finding = case.finding_about(witness, &NO_GPU_CODE, *object, message);
    Some(finding.help(format!("use an older CUDA for {gpu}")))
}

fn driver_too_old(case: &Case<'_>, toolkit: &Toolkit) -> Option<Finding> {
    let Toolkit { major, object, witness } = toolkit;
    let oldest = releases::oldest_driver(*major);
    let driver = case.subject.policy.driver.filter(|driver| *driver < oldest)?;

    let message = format!(
        "{witness} is from CUDA {major}, which needs driver {oldest} or later, not {driver}"
    );
    let help = match releases::newest_major_for(driver) {
        Some(older) => format!("set `cuda-version = \"{older}\"`, or update the driver"),
        None => "update the driver".to_owned(),
    };
    Some(case.finding_about(witness, &DRIVER_TOO_OLD, *object, message).help(help))
}

fn has_cubin_for(module: &Container, gpu: Gpu) -> bool {
    module.iter().any(|code| !code.is_ptx() && code.runs_on(gpu))
}

fn coverage(case: &Case<'_>, id: ObjectId, modules: &[Container], gpu: Gpu) -> Option<Finding> {
    let name = case.process.name_of(id);
    let in_modules = |count: usize| match modules.len() {
        1 => String::new(),
        all => format!(" in {count} of its {all} modules"),
    };

    let unserved =
        Vec::from_iter(modules.iter().filter(|it| !it.iter().any(|code| code.runs_on(gpu))));
    if let Some(first) = unserved.first() {
        let message = format!("{name} has no code for {gpu}{}", in_modules(unserved.len()));
        let present = some_of(unique(first.iter().map(ToString::to_string)), 16);
        let finding = case
            .finding(&NO_GPU_CODE, id, message)
            .level(case.severity(case.process.objects[id].group))
            .note(format!("the first such module has {present}"));
        return Some(finding);
    }

    let compiled_late = modules.iter().filter(|module| !has_cubin_for(module, gpu)).count();
    if compiled_late == 0 {
        return None;
    }
    let message = format!(
        "{name} has only PTX for {gpu}{}, which the driver must compile at first use (JIT)",
        in_modules(compiled_late)
    );
    let help = format!("add {gpu} to the architectures if that delay matters");
    Some(case.finding(&NO_GPU_CODE, id, message).level(Level::Note).help(help))
}

fn ptx_too_new(
    case: &Case<'_>,
    id: ObjectId,
    modules: &[Container],
    driver: u32,
) -> Option<Finding> {
    let gpus = &case.subject.policy.gpus;
    let refused = modules.iter().filter_map(|module| refused_ptx(module, gpus, driver));
    let (level, isa @ (major, minor)) =
        refused.min_by_key(|(level, isa)| (*level, Reverse(*isa)))?;

    let message = format!(
        "{} has PTX {major}.{minor}, which needs driver {} or later, not {driver}",
        case.process.name_of(id),
        releases::oldest_driver_for_ptx(isa)
    );
    let mut finding = case.finding(&DRIVER_TOO_OLD, id, message).level(level);
    if level == Level::Warning {
        finding = finding
            .note("it matters only on GPUs that its cubins do not serve; name yours with --gpu");
    }
    Some(finding)
}

/// If the driver cannot compile a module's PTX and that may matter: how much, and the PTX's
/// version.
fn refused_ptx(module: &Container, gpus: &[Gpu], driver: u32) -> Option<(Level, IsaVersion)> {
    let isa @ (major, _) = module.iter().filter_map(|code| code.isa_version()).min()?;
    if releases::oldest_driver_for_ptx(isa) <= driver {
        return None;
    }

    // PTX of a newer major means cubins of that major too, which the driver cannot load either.
    let has_usable_cubins = releases::oldest_driver_for_ptx((major, 0)) <= driver
        && module.iter().any(|it| !it.is_ptx());
    if !has_usable_cubins || gpus.iter().any(|gpu| !has_cubin_for(module, *gpu)) {
        return Some((Level::Error, isa));
    }
    gpus.is_empty().then_some((Level::Warning, isa))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::audit::contents::fatbin::GpuCode::{Cubin, Ptx};

    #[test]
    fn new_ptx_matters_only_where_no_cubin_serves() {
        let [sm_80, sm_90] = ["80", "90"].map(|name| Gpu::parse(name).unwrap());
        let module = vec![Cubin(sm_80), Ptx(sm_80, (8, 8))];
        let level = |gpus: &[Gpu], driver| refused_ptx(&module, gpus, driver).map(|it| it.0);

        assert_eq!(level(&[sm_90], 580), None);
        assert_eq!(level(&[sm_80], 535), None);
        assert_eq!(level(&[], 535), Some(Level::Warning));
        assert_eq!(level(&[sm_90], 535), Some(Level::Error));
        assert_eq!(level(&[sm_80], 470), Some(Level::Error));
    }
}
