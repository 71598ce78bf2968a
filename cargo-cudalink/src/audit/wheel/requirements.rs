//! Determines whether installing a wheel also installs another package, and in which versions.

use super::unpacked::UnpackedWheel;
use crate::helper::catalog::releases::FIRST_MERGED_WHEELS;
use crate::helper::catalog::{self, LibrarySpec};
use crate::helper::discover::packages::Package;
use crate::helper::host::OnDisk;
use crate::helper::util::files;
use crate::util::text::display_path;
use anyhow::{Context, Result};
use cudalink_build::Version;
use pep508_rs::pep440_rs::{self, VersionSpecifiers};
use pep508_rs::{
    ExtraName, MarkerEnvironment, MarkerExpression, MarkerValueExtra, Requirement, VersionOrUrl,
};
use std::io::ErrorKind::{NotADirectory, NotFound};
use version_ranges::Ranges;

/// NVIDIA's meta-package, which has one extra for each of the toolkit's libraries.
const TOOLKIT_PACKAGE: &str = "cuda-toolkit";

/// A `Requires-Dist` line that applies in a given Python environment, because the line has no
/// marker or its marker is true there. A marker is a condition such as `sys_platform == 'linux'`.
#[derive(Clone, Debug, PartialEq)]
pub struct Dependency {
    requirement: Requirement,
    /// If the line applies only with an extra of the audited wheel, that extra: the `gpu` in
    /// `pip install app[gpu]`.
    pub only_with_extra: Option<ExtraName>,
}

impl Dependency {
    /// Evaluates the requirement's marker in `environment`. Returns `None` if the marker is false
    /// without extras, and also false with each single extra.
    fn evaluate(requirement: Requirement, environment: &MarkerEnvironment) -> Option<Self> {
        let marker = &requirement.marker;
        if marker.evaluate(environment, &[]) {
            return Some(Self { requirement, only_with_extra: None });
        }

        let extra = extras_in_marker(&requirement)
            .find(|extra| marker.evaluate(environment, std::slice::from_ref(extra)))?;
        Some(Self { requirement, only_with_extra: Some(extra) })
    }

    fn name(&self) -> &str {
        self.requirement.name.as_ref()
    }

    /// Whether the requirement admits any version that starts with `prefix`, such as 12 or 12.9.
    pub fn admits_some_of(&self, prefix: Version) -> bool {
        let Some(VersionOrUrl::VersionSpecifier(specifiers)) = &self.requirement.version_or_url
        else {
            return true;
        };
        let prefix = pep440_rs::Version::new(prefix.parts().iter().copied().map(u64::from));
        let with_prefix = pep440_rs::VersionSpecifier::equals_star_version(prefix);
        !Ranges::from(specifiers.clone()).is_disjoint(&Ranges::from(with_prefix))
    }

    /// Whether the requirement admits the major version of `package`.
    pub fn admits(&self, package: &Package) -> bool {
        let mut major = package.version.major();
        if self.name() == TOOLKIT_PACKAGE {
            // The meta-package is versioned like CUDA, so compare with the package's CUDA major.
            // Older wheels have that major in a suffix such as `-cu12`. A wheel without the suffix
            // is for CUDA 13 or later.
            major = package.cuda_suffix().unwrap_or(major.max(FIRST_MERGED_WHEELS));
        }
        self.admits_some_of(Version::new(&[major]))
    }

    /// Whether this dependency installs `package`, by name or through an extra such as
    /// `cuda-toolkit[cublas]`. The catalog knows those extras, so `cuda-toolkit` need not be
    /// installed.
    fn refers_to(&self, package: &Package) -> bool {
        if self.name() != TOOLKIT_PACKAGE {
            return self.name() == package.name;
        }
        self.requirement.extras.iter().any(|extra| toolkit_extra_includes(extra.as_ref(), package))
    }
}

/// Yields the extras that a requirement's marker tests for.
fn extras_in_marker(requirement: &Requirement) -> impl Iterator<Item = ExtraName> {
    let expressions = requirement.marker.to_dnf().into_iter().flatten();
    expressions.filter_map(|expression| match expression {
        MarkerExpression::Extra { name: MarkerValueExtra::Extra(name), .. } => Some(name),
        _ => None,
    })
}

/// Whether `cuda-toolkit[extra]` installs `package`.
fn toolkit_extra_includes(extra: &str, package: &Package) -> bool {
    let name = package.plain_name();
    catalog::libraries()
        .filter(|spec| spec.wheel.name == name)
        .filter_map(|spec| spec.wheel.toolkit_extra)
        .any(|own_extra| extra == own_extra || extra == "all")
}

/// Lists the environments that a wheel installs in: one for each version of Python that both its
/// tags and its `Requires-Python` allow. If no version satisfies both, `Requires-Python` is
/// ignored.
pub fn environments(wheel: &UnpackedWheel) -> Result<Vec<MarkerEnvironment>> {
    let mut limits: Vec<VersionSpecifiers> = Vec::new();
    if let Some(package) = wheel.package() {
        // Like pip, this ignores a value that is not valid.
        let values = metadata_values(package, "Requires-Python")?;
        limits.extend(values.iter().filter_map(|value| value.parse().ok()));
    }

    let tags = &wheel.tags;
    let tagged: Vec<MarkerEnvironment> =
        tags.pythons.iter().filter_map(|minor| tags.environment(*minor)).collect();
    let mut allowed = tagged.clone();
    allowed.retain(|environment| {
        limits.iter().all(|limit| limit.contains(environment.python_full_version()))
    });
    Ok(if allowed.is_empty() { tagged } else { allowed })
}

/// Finds the direct and transitive requirements for `package` that apply when `wheel` is installed
/// in `environment`. Transitive requirements are followed only through packages that are installed
/// beside the wheel or beside `package`.
pub fn dependencies_on(
    package: &Package,
    wheel: &UnpackedWheel,
    environment: &MarkerEnvironment,
) -> Result<Vec<Dependency>> {
    let mut pending = Vec::new();
    for requirement in requirements_of(wheel)? {
        pending.extend(Dependency::evaluate(requirement, environment));
    }

    let sites = [wheel.site(), files::dir_of(&package.record)];
    let installed: Vec<_> = sites.iter().flat_map(|site| Package::all_in(&OnDisk, site)).collect();
    let mut visited = Vec::new();
    let mut found = Vec::new();
    while let Some(dependency) = pending.pop() {
        if dependency.refers_to(package) {
            found.push(dependency);
            continue;
        }
        if visited.contains(&dependency) {
            continue;
        }

        for provider in installed.iter().filter(|provider| provider.name == dependency.name()) {
            for requirement in requirements(provider)? {
                if requirement.marker.evaluate(environment, &dependency.requirement.extras) {
                    let only_with_extra = dependency.only_with_extra.clone();
                    pending.push(Dependency { requirement, only_with_extra });
                }
            }
        }
        visited.push(dependency);
    }
    Ok(found)
}

/// Lists a wheel's requirements, whatever their markers say.
pub fn requirements_of(wheel: &UnpackedWheel) -> Result<Vec<Requirement>> {
    wheel.package().map_or(Ok(Vec::new()), requirements)
}

/// Whether a requirement of `wheel` applies with some Python and some extra.
pub fn may_apply(requirement: &Requirement, wheel: &UnpackedWheel) -> bool {
    let mut environments = wheel.tags.pythons.iter().filter_map(|own| wheel.tags.environment(*own));
    environments
        .any(|environment| Dependency::evaluate(requirement.clone(), &environment).is_some())
}

/// Whether a requirement applies only if the user asks for an extra.
pub fn is_for_extra(requirement: &Requirement) -> bool {
    extras_in_marker(requirement).next().is_some()
}

/// Whether `package` meets a requirement, whatever its marker says.
pub fn accepts(requirement: &Requirement, package: &Package) -> bool {
    let dependency = Dependency { requirement: requirement.clone(), only_with_extra: None };
    if dependency.name() == package.name {
        return dependency.admits_some_of(package.version);
    }
    dependency.refers_to(package) && dependency.admits(package)
}

/// Whether a requirement names the wheel of `library` for one of `majors` of CUDA, itself or
/// through an extra of `cuda-toolkit`.
pub fn provides(requirement: &Requirement, library: &LibrarySpec, majors: &[u32]) -> bool {
    let dependency = Dependency { requirement: requirement.clone(), only_with_extra: None };
    if dependency.name() != TOOLKIT_PACKAGE {
        return majors.iter().any(|major| library.wheel_name(*major) == dependency.name());
    }

    let Some(own_extra) = library.wheel.toolkit_extra else { return false };
    requirement.extras.iter().any(|extra| [own_extra, "all"].contains(&extra.as_ref()))
        && majors.iter().any(|major| dependency.admits_some_of(Version::new(&[*major])))
}

/// Reads a package's `Requires-Dist` lines, and skips any line that is not valid.
fn requirements(package: &Package) -> Result<Vec<Requirement>> {
    let lines = metadata_values(package, "Requires-Dist")?;
    Ok(lines.iter().filter_map(|line| parse(line)).collect())
}

/// Parses a requirement, or returns `None` if it does not follow
/// [PEP 508](https://peps.python.org/pep-0508/).
pub fn parse(line: &str) -> Option<Requirement> {
    // pep508_rs 0.9 can panic on non-ASCII text. Replacing such characters is harmless, because
    // they are valid only inside a URL or a string.
    let line = line.replace(|character: char| !character.is_ascii(), "?");

    // pep508_rs also panics if the package's name or an extra ends with punctuation.
    let name_and_extras = line.split(['<', '>', '=', '!', '~', ';', '@']).next()?;
    let mut names = name_and_extras.split(|character| !is_allowed_in_name(character));
    if names.any(|name| name.ends_with(['-', '_', '.'])) {
        return None;
    }
    line.parse().ok()
}

fn is_allowed_in_name(character: char) -> bool {
    character.is_ascii_alphanumeric() || "-_.".contains(character)
}

/// Reads every value of one header in a package's [`METADATA`]. Returns an empty list if the
/// package lacks that file.
///
/// [`METADATA`]: https://packaging.python.org/en/latest/specifications/core-metadata/
fn metadata_values(package: &Package, header: &str) -> Result<Vec<String>> {
    let path = package.record.join("METADATA");
    let metadata = match files::read_text(&path) {
        Err(cause) if matches!(cause.kind(), NotFound | NotADirectory) => return Ok(Vec::new()),
        outcome => outcome.with_context(|| format!("cannot read {}", display_path(&path)))?,
    };
    Ok(header_values(&metadata, header))
}

/// Returns every value of one header in the text of a `METADATA` file.
pub fn header_values(metadata: &str, header: &str) -> Vec<String> {
    // A line that starts with white space continues the header above it.
    let unfolded = metadata.replace("\r\n", "\n").replace("\n ", " ").replace("\n\t", " ");

    let mut values = Vec::new();
    for line in unfolded.lines().take_while(|line| !line.is_empty()) {
        if let Some((name, value)) = line.split_once(':')
            && name.eq_ignore_ascii_case(header)
        {
            values.push(value.trim().to_owned());
        }
    }
    values
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::audit::WheelTags;

    fn on(platform: &str, line: &str) -> Option<Dependency> {
        let tags = WheelTags::from_file_name(&format!("a-1-cp311-cp311-{platform}.whl"));
        Dependency::evaluate(line.parse().unwrap(), &tags.environment(11).unwrap())
    }

    #[test]
    fn metadata_that_cannot_be_read_is_not_taken_for_no_requirements() {
        let site = tempfile::tempdir().unwrap();
        let package = Package::from_dist_info(site.path(), "a-1.dist-info").unwrap();
        assert!(requirements(&package).unwrap().is_empty());

        std::fs::create_dir_all(package.record.join("METADATA")).unwrap();
        assert!(requirements(&package).is_err());
    }

    #[test]
    fn a_line_that_would_panic_the_parser_requires_nothing() {
        for line in ["cuda- >=12", "cuda.[a]", "cuda[a_]", "cuda[a, b-]", "a; os_name == 'b' éé"]
        {
            assert_eq!(parse(line), None, "{line}");
        }
        assert!(parse("cuda-x[a_b, c.d] (==12.*); extra == 'e'").is_some());
    }

    #[test]
    fn a_line_is_read_with_its_extras_and_marker() {
        let line = "CUDA_Toolkit[cublas, nvrtc] (>=13,<14) ; extra == 'gpu'";
        let dependency = on("linux_x86_64", line).unwrap();
        let package = |entry| Package::from_dist_info("/site".as_ref(), entry).unwrap();

        assert_eq!(dependency.only_with_extra.as_ref().unwrap().as_ref(), "gpu");
        assert!(dependency.refers_to(&package("nvidia_cublas-13.1.dist-info")));
        assert!(!dependency.refers_to(&package("nvidia_curand-10.4.dist-info")));
        assert!(dependency.admits(&package("nvidia_curand-10.4.dist-info")));
        assert!(!dependency.admits(&package("nvidia_cublas_cu12-12.9.dist-info")));
    }

    #[test]
    fn a_line_for_another_machine_is_left_out() {
        for (marker, on_linux, on_windows) in [
            ("sys_platform == 'linux'", true, false),
            ("platform_system != 'Windows'", true, false),
            ("os_name == 'nt'", false, true),
            ("'linux' in sys_platform and platform_machine == 'aarch64'", false, false),
            ("platform_machine == 'AMD64'", false, true),
            ("python_version < '3.9'", false, false),
            ("sys_platform == 'darwin' or python_version > '3'", true, true),
        ] {
            let applies = |platform| on(platform, &format!("a; {marker}")).is_some();
            assert_eq!(
                (applies("linux_x86_64"), applies("win_amd64")),
                (on_linux, on_windows),
                "{marker}"
            );
        }
    }

    #[test]
    fn versions_are_compared_by_pep_440() {
        for (versions, admits_12) in [
            (">12", true),
            ("~=12.4", true),
            ("==12.4.127.post1", true),
            ("==11.8.89.post1", false),
            ("!=12.*", false),
            ("<12", false),
            ("==13.*", false),
        ] {
            let dependency = on("linux_x86_64", &format!("a{versions}")).unwrap();
            assert_eq!(dependency.admits_some_of(Version::new(&[12])), admits_12, "{versions}");
        }
    }
}
