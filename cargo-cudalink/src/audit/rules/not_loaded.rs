//! `not-loaded`.

use crate::audit::{Case, Finding, Level, is_vendor_file};
use crate::helper::catalog::{self, Role};
use crate::helper::host::files::name_of;
use crate::helper::receipt::Entry;
use crate::loader::{GroupId, ObjectId};

/// Whether anything asks for a library, by file name, glob, stem or link name. A required one
/// that fails has an error of its own; an optional one that fails is never reached.
fn is_reached(case: &Case<'_>, wanted: &str) -> bool {
    let spec = catalog::lookup(wanted).ok().filter(|_| !wanted.contains('.'));
    let pattern = glob::Pattern::new(wanted).ok();
    let matches = |name: &str| {
        let parsed = catalog::FileName::parse(name);
        let by_stem = parsed.is_some_and(|parsed| {
            parsed.has_stem(wanted.trim_start_matches("lib"))
                || spec.is_some_and(|spec| parsed.is(spec))
        });
        let by_prefix = name.strip_prefix(wanted).is_some_and(|rest| rest.starts_with('.'));
        name.eq_ignore_ascii_case(wanted)
            || by_stem
            || by_prefix
            || pattern.as_ref().is_some_and(|pattern| pattern.matches(name))
    };
    let is_sound = |group: GroupId| {
        case.severity(group) == Level::Error || !case.faults().any(|fault| fault.group == group)
    };
    let requested =
        case.process.requests.iter().map(|request| (request.name.as_ref(), request.group));
    requested
        .chain(case.process.objects.iter().map(|loaded| (&*loaded.path, loaded.group)))
        .any(|(path, group)| matches(&name_of(path)) && is_sound(group))
}

fn declared<'c>(case: &'c Case<'_>) -> impl Iterator<Item = &'c Entry> {
    let own =
        case.subject.facts.iter().flat_map(|facts| {
            facts.receipts.iter().filter(|receipt| receipt.package == facts.package)
        });
    // The lazy driver and static libraries are inside the artifact.
    own.flat_map(|receipt| {
        receipt
            .libraries
            .iter()
            .filter(|entry| !(entry.statically || receipt.lazy_driver && entry.name == "cuda"))
    })
}

pub fn check(case: &Case<'_>) -> Vec<Finding> {
    let artifact = case.process.name_of(ObjectId::ROOT);
    let finding = |name: &str, why: &str| {
        case.finding(
            &super::NOT_LOADED,
            ObjectId::ROOT,
            name,
            format!("{artifact} never loads {name}, {why}"),
        )
    };
    // In a directory, one member that loads it is enough.
    let expected = case
        .subject
        .policy
        .expect
        .iter()
        .filter(|name| case.subject.dir.is_none() && !is_reached(case, name));
    let mut findings: Vec<Finding> =
        expected.map(|name| finding(name, "which it is expected to")).collect();
    let kept = declared(case).filter(|entry| entry.keep && !is_reached(case, &entry.name));
    findings.extend(kept.map(|entry| {
        finding(&entry.name, "which is marked `keep`")
            .help("call `cudalink_build::setup()` in this package's own build script")
    }));

    let cpu = case
        .with_stem("torch_cpu")
        .next()
        .filter(|_| !is_vendor_file(&case.subject.path) && !is_reached(case, "torch_cuda"));
    let has_cuda_beside = |cpu: &ObjectId| {
        ["libtorch_cuda.so", "torch_cuda.dll"]
            .iter()
            .any(|name| case.process.objects[*cpu].origin.join(name).exists())
    };
    if cpu.filter(has_cuda_beside).is_some()
        && !findings.iter().any(|finding| finding.name.contains("torch"))
    {
        let dropped = finding(
            "libtorch_cuda.so",
            "which lies beside libtorch_cpu.so, so torch will report no GPU",
        );
        findings.push(dropped.level(Level::Warning).help(
            "write `link = [{ name = \"torch\", keep = true }]` in [package.metadata.cudalink]",
        ));
    }
    findings
}

/// Libraries that no artifact of a package, or no member of a directory, reaches.
pub fn across_package(cases: &[Case<'_>], findings: &mut [Vec<Finding>]) {
    for (family, findings) in super::families(cases, findings) {
        let case = family[0];
        let is_unreached = |name: &str| !family.iter().any(|other| is_reached(other, name));
        let expected = case
            .subject
            .policy
            .expect
            .iter()
            .filter(|name| case.subject.dir.is_some() && is_unreached(name));
        findings.extend(expected.map(|name| {
            case.finding(
                &super::NOT_LOADED,
                ObjectId::ROOT,
                name,
                format!("nothing here loads {name}, which is expected"),
            )
        }));
        let is_idle = |entry: &&Entry| {
            let is_driver =
                catalog::by_name(&entry.name).is_some_and(|spec| spec.role == Role::Driver);
            // tch links torch's parts by itself, and has a finding of its own.
            entry.linked
                && !entry.keep
                && !is_driver
                && is_unreached(&entry.name)
                && (entry.name != "torch" || is_unreached("torch_cpu"))
        };
        for entry in declared(case).filter(is_idle) {
            let message = format!(
                "{} is declared, but the linker dropped it from every artifact, as none uses it",
                entry.name
            );
            findings.push(
                case.finding(&super::NOT_LOADED, ObjectId::ROOT, &entry.name, message)
                    .level(Level::Warning),
            );
        }
    }
}
