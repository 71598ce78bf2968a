//! `no-gpu-code` and `driver-too-old`.

use crate::audit::contents::fatbin::{self, Container};
use crate::audit::contents::gpu_code;
use crate::audit::{Case, Finding, Level, cudnn, is_driver, is_vendor_file};
use crate::helper::catalog::{Abi, releases};
use crate::helper::gpu::Gpu;
use crate::helper::text::push_unique;
use crate::loader::ObjectId;
use crate::text::some_of;
use anyhow::{Context, Result};

pub fn check(case: &Case<'_>) -> Result<Vec<Finding>> {
    let (process, policy) = (&case.process, &case.subject.policy);
    if policy.gpu.is_empty() && policy.driver.is_none() {
        return Ok(Vec::new());
    }
    let toolkit = toolkit(case);
    let mut findings: Vec<Finding> =
        toolkit.iter().flat_map(|toolkit| of_toolkit(case, toolkit)).collect();
    let mut has_code = false;
    for (index, loaded) in process.objects_with_ids() {
        // NVIDIA's libraries have containers for single GPUs, and choose among them.
        let is_frameworks = case
            .own_name(index)
            .and_then(|name| name.family())
            .is_some_and(|spec| !spec.is_from_nvidia())
            || loaded.origin.ends_with("torch/lib");
        let is_from_nvidia = case
            .own_name(index)
            .and_then(|name| name.family())
            .map_or(is_vendor_file(&loaded.path) && !is_frameworks, |spec| spec.is_from_nvidia());
        if is_from_nvidia || is_driver(&process.name_of(index)) {
            continue;
        }
        let mut containers = gpu_code::linked(&loaded.object).with_context(|| {
            format!("cannot audit {}: its GPU code is damaged", case.display_path(index))
        })?;
        if !is_frameworks && !case.is_from_system(index) {
            containers.extend(gpu_code::embedded(&loaded.object));
        }
        containers.retain(|container| !container.is_empty());
        has_code |= !containers.is_empty();
        if !is_frameworks && has_nvidias_archives(case, index, &containers) {
            let name = process.name_of(index);
            let message = format!(
                "the GPU code in {name} was not checked: NVIDIA's static libraries are among it, with modules for single GPUs"
            );
            findings.push(
                case.finding(&super::NOT_CHECKED, index, &name, message)
                    .level(Level::Note)
                    .help(""),
            );
            continue;
        }
        findings
            .extend(policy.gpu.iter().filter_map(|gpu| coverage(case, index, &containers, *gpu)));
        let Some(driver) = policy.driver else { continue };
        let by_cubins = || {
            let major = gpu_code::compiler_major(&loaded.object)
                .filter(|_| toolkit.is_none() && !is_frameworks)?;
            driver_floor(
                case,
                &Toolkit {
                    major,
                    index,
                    what: format!("the GPU code in {}", process.name_of(index)),
                },
            )
        };
        findings.extend(ptx_floor(case, index, &containers, driver).or_else(by_cubins));
    }
    if !has_code && !policy.gpu.is_empty() {
        let message = format!(
            "{} has no GPU code of its own to check against --gpu",
            process.name_of(ObjectId::ROOT)
        );
        findings.push(
            case.finding(
                &super::NOT_CHECKED,
                ObjectId::ROOT,
                &process.name_of(ObjectId::ROOT),
                message,
            )
            .level(Level::Note)
            .help(""),
        );
    }
    Ok(findings)
}

/// A project's modules share a few lists of architectures, and NVIDIA's have many.
fn has_nvidias_archives(case: &Case<'_>, index: ObjectId, containers: &[Container]) -> bool {
    let receipts = case.subject.facts.iter().flat_map(|facts| &facts.receipts);
    let has_kernels = |name: &str| !["cudart", "nvrtc", "nvJitLink", "nvfatbin"].contains(&name);
    let is_linked = receipts
        .flat_map(|receipt| &receipt.libraries)
        .any(|entry| entry.statically && has_kernels(&entry.name));
    let lists: rustc_hash::FxHashSet<&Container> = containers.iter().collect();
    (index == ObjectId::ROOT && is_linked) || (containers.len() >= 200 && lists.len() >= 8)
}

/// The newest CUDA major in the process, and the object that shows it.
#[derive(Debug)]
struct Toolkit {
    major: u32,
    index: ObjectId,
    what: String,
}

fn toolkit(case: &Case<'_>) -> Option<Toolkit> {
    let loaded = case.process.object_ids().filter_map(|index| {
        let name = case.own_name(index)?;
        let spec = name.family()?;
        let major = match spec.abi {
            Abi::SameAsCuda => name.abi()?,
            // The oldest major that the soname fits is certain.
            Abi::PerCuda(_) => crate::helper::catalog::KNOWN_MAJORS
                .into_iter()
                .find(|major| name.abi().is_some_and(|abi| spec.abi_fits(abi, *major)))?,
            Abi::Own(_) => case.cudnn_major().filter(|_| cudnn::is_cudnn(name))?,
        };
        Some(Toolkit { major, index, what: case.process.name_of(index).into_owned() })
    });
    let receipts = case.subject.facts.iter().flat_map(|facts| &facts.receipts);
    let linked_in = receipts.filter_map(|receipt| {
        let entry = receipt.libraries.iter().find(|entry| entry.statically)?;
        Some(Toolkit {
            major: receipt.cuda?.major(),
            index: ObjectId::ROOT,
            what: format!("static {}", entry.name),
        })
    });
    loaded
        .chain(linked_in)
        .min_by_key(|toolkit| (std::cmp::Reverse(toolkit.major), !toolkit.what.contains("cudart")))
}

fn of_toolkit(case: &Case<'_>, toolkit @ Toolkit { major, index, what }: &Toolkit) -> Vec<Finding> {
    let policy = &case.subject.policy;
    let oldest = releases::oldest_gpu(*major);
    let too_old = policy.gpu.iter().filter(|gpu| gpu.number < oldest).map(|gpu| {
        let message = format!(
            "{what} is from CUDA {major}, which has no code for {gpu}: it starts at sm_{oldest}"
        );
        case.finding(&super::NO_GPU_CODE, *index, what, message)
            .help(format!("use an older CUDA for {gpu}"))
    });
    too_old.chain(driver_floor(case, toolkit)).collect()
}

fn driver_floor(case: &Case<'_>, Toolkit { major, index, what }: &Toolkit) -> Option<Finding> {
    let floor = releases::oldest_driver(*major);
    case.subject.policy.driver.filter(|driver| *driver < floor).map(|driver| {
        let message = format!(
            "{what} is from CUDA {major}, which needs driver {floor} or later, not {driver}"
        );
        let older = releases::newest_major_for(driver)
            .map_or(String::new(), |major| format!("set `cuda-version = \"{major}\"`, or "));
        case.finding(&super::DRIVER_TOO_OLD, *index, what, message)
            .help(format!("{older}update the driver"))
    })
}

fn has_cubin(container: &Container, gpu: Gpu) -> bool {
    container.iter().any(|code| matches!(code, fatbin::Code::Cubin(_)) && code.runs_on(gpu))
}

fn coverage(
    case: &Case<'_>,
    index: ObjectId,
    containers: &[Container],
    gpu: Gpu,
) -> Option<Finding> {
    let name = case.process.name_of(index);
    let share = |count: usize| {
        if containers.len() == 1 {
            String::new()
        } else {
            format!(" in {count} of its {} modules", containers.len())
        }
    };
    let uncovered: Vec<&Container> = containers
        .iter()
        .filter(|container| !container.iter().any(|code| code.runs_on(gpu)))
        .collect();
    if let Some(first) = uncovered.first() {
        let mut present = Vec::new();
        first.iter().for_each(|code| push_unique(&mut present, code.to_string()));
        let finding = case.finding(
            &super::NO_GPU_CODE,
            index,
            &name,
            format!("{name} has no code for {gpu}{}", share(uncovered.len())),
        );
        let finding = finding.note(format!("the first such module has {}", some_of(present, 16)));
        return Some(finding.level(case.severity(case.process.objects[index].group)));
    }
    let compiled_late = containers.iter().filter(|container| !has_cubin(container, gpu)).count();
    let message = format!(
        "{name} has only PTX for {gpu}{}, which the driver must compile at first use (JIT)",
        share(compiled_late)
    );
    let help = format!("add {gpu} to the architectures if that delay matters");
    (compiled_late > 0).then(|| {
        case.finding(&super::NO_GPU_CODE, index, &name, message).level(Level::Note).help(help)
    })
}

fn ptx_floor(
    case: &Case<'_>,
    index: ObjectId,
    containers: &[Container],
    driver: u32,
) -> Option<Finding> {
    let gpus = &case.subject.policy.gpu;
    let demands = containers.iter().filter_map(|container| {
        let isa = container
            .iter()
            .filter_map(|code| if let fatbin::Code::Ptx(_, isa) = code { Some(*isa) } else { None })
            .min()?;
        // PTX of a newer major means cubins of that major too, which the driver cannot load either.
        let is_other_major = releases::oldest_driver_for_ptx((isa.0, 0)) > driver;
        let has_cubins = container.iter().any(|code| matches!(code, fatbin::Code::Cubin(_)));
        let level = match gpus.is_empty() {
            _ if is_other_major || !has_cubins => Level::Error,
            true => Level::Warning,
            false => gpus.iter().any(|gpu| !has_cubin(container, *gpu)).then_some(Level::Error)?,
        };
        (releases::oldest_driver_for_ptx(isa) > driver).then_some((level, isa))
    });
    let (level, isa) = demands.min_by_key(|(level, isa)| (*level, std::cmp::Reverse(*isa)))?;
    let name = case.process.name_of(index);
    let message = format!(
        "{name} has PTX {}.{}, which needs driver {} or later, not {driver}",
        isa.0,
        isa.1,
        releases::oldest_driver_for_ptx(isa)
    );
    let note = (level == Level::Warning).then(|| {
        "it matters only on GPUs that its cubins do not serve; name yours with --gpu".to_owned()
    });
    Some(case.finding(&super::DRIVER_TOO_OLD, index, &name, message).level(level).notes(note))
}
