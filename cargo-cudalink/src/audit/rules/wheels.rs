//! What is wrong only in a wheel: paths of the build machine, renamed libraries, and packages
//! that it loads from but does not require.

use crate::audit::{Case, Code, Finding, is_vendors};
use crate::binary::lossy;
use crate::helper::discover::packages::Package;
use crate::helper::link::search_path::is_system_dir;

pub fn check(case: &Case<'_>) -> Vec<Finding> {
    let (process, Some(wheel)) = (&case.process, &case.subject.wheel) else { return Vec::new() };
    let real = |index: usize| {
        process
            .files()
            .real(&process.objects[index].origin)
            .join(process.objects[index].path.file_name().unwrap_or_default())
    };
    let is_member = |index: usize| real(index).starts_with(wheel.site());
    let mut findings = Vec::new();
    let mut unrequired = Vec::new();
    for (index, loaded) in process.objects.iter().enumerate() {
        let name = process.name_of(index);
        if is_member(index) {
            let own = case.own_name(index).filter(|own| own.is_renamed);
            if let Some(spec) = own.and_then(|own| own.family()).filter(|spec| spec.is_nvidias()) {
                findings.push(case.finding(
                    Code::RenamedLibrary,
                    index,
                    &name,
                    format!("{name} is a renamed copy of NVIDIA's {}", spec.name),
                ));
            }
            let needed =
                loaded.object.binary.needed().into_iter().filter(|name| name.starts_with('/'));
            let dirs = loaded
                .object
                .search_path()
                .map(lossy)
                .filter(|entry| entry.starts_with('/') && !is_system_dir(entry.as_ref()));
            let absolute: Vec<String> =
                dirs.chain(needed).filter(|_| !is_vendors(&loaded.path)).collect();
            if !absolute.is_empty() {
                let message = format!(
                    "{name} carries absolute paths of the build machine: {}",
                    absolute.join(", ")
                );
                let help = "set `rpath = \"wheel\"`; after `maturin develop`, which edits cargo's artifact, run `cargo clean -p` on the package";
                findings.push(case.finding(Code::BuildDirPath, index, &name, message).help(help));
            }
        } else if process.chain(index).into_iter().rev().nth(1).is_some_and(is_member)
            && is_vendors(&loaded.path)
        {
            let Some(package) = Package::owning(&real(index))
                .filter(|package| !wheel.requires(package) && !unrequired.contains(&package.name))
            else {
                continue;
            };
            let message = format!(
                "{name} loads from the package {}, which the wheel does not require",
                package.name
            );
            let help = format!("add \"{}\" to `dependencies` in pyproject.toml", package.name);
            let level = case.gravity(loaded.group);
            findings.push(
                case.finding(Code::MissingLibrary, index, &name, message).level(level).help(help),
            );
            unrequired.push(package.name);
        }
    }
    findings
}
