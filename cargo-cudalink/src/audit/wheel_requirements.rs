//! Whether installing a wheel brings another package in, and in which versions.

use crate::helper::catalog;
use crate::helper::discover::packages::{Package, normalize};
use crate::helper::host::files;
use crate::helper::version::Requirement;
use cudalink_build::Version;
use std::path::Path;

/// One way by which a package comes in.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Dependency {
    name: String,
    extras: Vec<String>,
    pub versions: Requirement,
    /// The extra of the audited wheel that it takes.
    pub by_extra: Option<String>,
}

impl Dependency {
    /// Whether it may bring the line of releases that `package` is from.
    pub fn admits(&self, package: &Package) -> bool {
        let major = match package.cuda_suffix() {
            Some(major) if self.name == "cuda-toolkit" => major,
            None if self.name == "cuda-toolkit" => package.version.major().max(13),
            _ => package.version.major(),
        };
        self.versions.check(Version::new(&[major])) != Some(false)
    }
}

/// The ways from the wheel unpacked in `site` to `package`, directly or through those beside that.
pub fn ways_to(package: &Package, site: &Path, is_windows: bool) -> Vec<Dependency> {
    let installed = Package::all_in(files::dir_of(&package.record));
    let mut pending: Vec<Dependency> =
        Package::all_in(site).iter().flat_map(|own| listed_by(own, is_windows)).collect();
    let (mut visited, mut ways) = (Vec::new(), Vec::new());
    while let Some(next) = pending.pop() {
        if next.name == package.name || is_toolkit_with(&next, package) {
            ways.push(next);
        } else if !visited.contains(&next) {
            let providers = installed.iter().filter(|installed| installed.name == next.name);
            let further = providers.flat_map(|provider| listed_by(provider, is_windows));
            let wanted = further.filter(|own| {
                own.by_extra.as_ref().is_none_or(|extra| next.extras.contains(extra))
            });
            pending.extend(wanted.map(|own| Dependency { by_extra: next.by_extra.clone(), ..own }));
            visited.push(next);
        }
    }
    ways
}

/// The meta-package need not be installed here for its extras to be understood.
fn is_toolkit_with(dependency: &Dependency, package: &Package) -> bool {
    let is_named = |extra: &str| dependency.extras.iter().any(|own| own == extra || own == "all");
    dependency.name == "cuda-toolkit"
        && catalog::libraries().any(|spec| {
            !spec.wheel.toolkit_extra.unwrap_or_default().is_empty()
                && spec.wheel.name == package.plain_name()
                && is_named(spec.wheel.toolkit_extra.unwrap_or_default())
        })
}

fn listed_by(package: &Package, is_windows: bool) -> Vec<Dependency> {
    let metadata = files::read_text(&package.record.join("METADATA")).unwrap_or_default();
    let parse = |line: &str| {
        let line =
            line.strip_prefix("Requires-Dist:")?.replace('\'', "\"").replace([' ', '(', ')'], "");
        let (requirement, marker) = line.split_once(';').unwrap_or((&line, ""));
        let (name, rest) = requirement.split_at(
            requirement.find(['[', '<', '>', '=', '!', '~', '@']).unwrap_or(requirement.len()),
        );
        let (extras, versions) = rest.trim_start_matches('[').split_once(']').unwrap_or(("", rest));
        let extra = marker.split_once("extra==").and_then(|(_, rest)| rest.split('"').nth(1));
        (!is_for_another_system(marker, is_windows)).then(|| Dependency {
            name: normalize(name),
            extras: extras.split(',').map(normalize).collect(),
            versions: Requirement::parse(versions).unwrap_or_default(),
            by_extra: extra.map(normalize),
        })
    };
    metadata.lines().take_while(|line| !line.is_empty()).filter_map(parse).collect()
}

/// Of a marker, only the plain tests of the operating system are understood.
fn is_for_another_system(marker: &str, is_windows: bool) -> bool {
    let marker = marker.to_lowercase();
    let names: &[&str] = if is_windows { &["win32", "windows"] } else { &["linux"] };
    let is_own =
        |operator: &str| names.iter().any(|name| marker.contains(&format!("{operator}\"{name}\"")));
    let names_one =
        ["sys_platform==", "platform_system=="].iter().any(|test| marker.contains(test));
    !is_own("==") && (names_one || is_own("!=")) && !marker.contains("\"or")
}
