//! Whether installing a wheel brings another package in, and in which versions.

use crate::helper::catalog::{self, releases::FIRST_MERGED_WHEELS};
use crate::helper::discover::packages::{Package, normalize};
use crate::helper::host::files;
use cudalink_build::{Requirement, Version};
use std::path::Path;

/// NVIDIA's meta-package, which has one extra for each of the toolkit's libraries.
const TOOLKIT_PACKAGE: &str = "cuda-toolkit";

/// One `Requires-Dist` line of a package's metadata.
#[derive(Clone, Debug, PartialEq)]
pub struct Dependency {
    name: String,
    /// The extras that it asks of that package.
    extras: Vec<String>,
    pub versions: Requirement,
    /// The extra of the audited wheel without which it does not apply.
    pub only_with_extra: Option<String>,
}

impl Dependency {
    /// Reads what follows `Requires-Dist:`, unless that is for another operating system.
    fn parse(text: &str, is_windows: bool) -> Option<Self> {
        let text = text.replace('\'', "\"").replace([' ', '(', ')'], "");
        let (requirement, marker) = text.split_once(';').unwrap_or((&text, ""));
        if is_for_another_system(marker, is_windows) {
            return None;
        }

        let name_end = requirement.find(['[', '<', '>', '=', '!', '~', '@']);
        let (name, rest) = requirement.split_at(name_end.unwrap_or(requirement.len()));
        let (extras, versions) = rest.trim_start_matches('[').split_once(']').unwrap_or(("", rest));
        let extra = marker.split_once("extra==").and_then(|(_, rest)| rest.split('"').nth(1));

        Some(Self {
            name: normalize(name),
            extras: extras.split(',').map(normalize).collect(),
            versions: versions.parse().unwrap_or_default(),
            only_with_extra: extra.map(normalize),
        })
    }

    /// Whether it may bring the line of releases that `package` is from.
    pub fn admits(&self, package: &Package) -> bool {
        let mut major = package.version.major();
        if self.name == TOOLKIT_PACKAGE {
            // The meta-package is numbered like CUDA, which the older wheels have in their names.
            major = package.cuda_suffix().unwrap_or(major.max(FIRST_MERGED_WHEELS));
        }
        self.versions.may_match(Version::new(&[major]))
    }

    /// The meta-package need not be installed here for its extras to be understood.
    fn names(&self, package: &Package) -> bool {
        if self.name != TOOLKIT_PACKAGE {
            return self.name == package.name;
        }
        let wheels = catalog::libraries().map(|spec| &spec.wheel);
        wheels
            .filter(|wheel| wheel.name == package.plain_name())
            .filter_map(|wheel| wheel.toolkit_extra)
            .any(|extra| self.extras.iter().any(|asked| asked == extra || asked == "all"))
    }
}

/// The dependencies by which the wheel unpacked in `site` brings `package` in, directly or through
/// the packages that are installed beside that one.
pub fn ways_to(package: &Package, site: &Path, is_windows: bool) -> Vec<Dependency> {
    let installed = Package::all_in(files::dir_of(&package.record));
    let mut pending: Vec<Dependency> =
        Package::all_in(site).iter().flat_map(|own| dependencies(own, is_windows)).collect();
    let mut visited = Vec::new();
    let mut ways = Vec::new();

    while let Some(next) = pending.pop() {
        if next.names(package) {
            ways.push(next);
            continue;
        }
        if visited.contains(&next) {
            continue;
        }

        let providers = installed.iter().filter(|installed| installed.name == next.name);
        for further in providers.flat_map(|provider| dependencies(provider, is_windows)) {
            if further.only_with_extra.as_ref().is_none_or(|extra| next.extras.contains(extra)) {
                pending
                    .push(Dependency { only_with_extra: next.only_with_extra.clone(), ..further });
            }
        }
        visited.push(next);
    }
    ways
}

fn dependencies(package: &Package, is_windows: bool) -> Vec<Dependency> {
    let metadata = files::read_text(&package.record.join("METADATA")).unwrap_or_default();
    let headers = metadata.lines().take_while(|line| !line.is_empty());
    let lines = headers.filter_map(|line| line.strip_prefix("Requires-Dist:"));
    lines.filter_map(|text| Dependency::parse(text, is_windows)).collect()
}

/// Of a marker, only the plain tests of the operating system are understood.
fn is_for_another_system(marker: &str, is_windows: bool) -> bool {
    let marker = marker.to_lowercase();
    let own_names: &[&str] = if is_windows { &["win32", "windows"] } else { &["linux"] };
    let compares_to_own = |operator: &str| {
        own_names.iter().any(|name| marker.contains(&format!("{operator}\"{name}\"")))
    };

    let has_alternative = marker.contains("\"or");
    if has_alternative || compares_to_own("==") {
        return false;
    }
    compares_to_own("!=")
        || marker.contains("sys_platform==")
        || marker.contains("platform_system==")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_is_read_with_its_extras_and_marker() {
        let text = " CUDA_Toolkit[cublas, nvrtc] (>=13,<14) ; extra == 'gpu'";
        let dependency = Dependency::parse(text, false).unwrap();
        let package = |entry| Package::of_wheel("/site".as_ref(), entry).unwrap();

        assert_eq!(dependency.only_with_extra.as_deref(), Some("gpu"));
        assert!(dependency.names(&package("nvidia_cublas-13.1.dist-info")));
        assert!(!dependency.names(&package("nvidia_curand-10.4.dist-info")));
        assert!(dependency.admits(&package("nvidia_curand-10.4.dist-info")));
        assert!(!dependency.admits(&package("nvidia_cublas_cu12-12.9.dist-info")));
    }

    #[test]
    fn a_line_for_another_system_is_left_out() {
        for (marker, on_linux, on_windows) in [
            ("sys_platform == 'linux'", true, false),
            ("platform_system != 'Windows'", true, false),
            ("sys_platform == 'darwin' or python_version > '3'", true, true),
        ] {
            let applies =
                |is_windows| Dependency::parse(&format!("a; {marker}"), is_windows).is_some();
            assert_eq!((applies(false), applies(true)), (on_linux, on_windows), "{marker}");
        }
    }
}
