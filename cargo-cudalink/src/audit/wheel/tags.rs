//! The platform and the versions of Python that the audit assumes for a wheel, given its tags.

use crate::helper::util::platform::{Arch, Os, Platform};
use crate::util::wheel_tags::{Tags, linux_machine};
use cudalink_build::Version;
use pep508_rs::{MarkerEnvironment, MarkerEnvironmentBuilder};
use std::ops::RangeInclusive;

/// The minor versions of Python 3 to assume for a wheel that allows any version.
const PYTHONS_IN_USE: RangeInclusive<u32> = 10..=14;

/// What a wheel's tags say about the machines that it installs on, with defaults for the rest.
#[derive(Clone, Debug, PartialEq)]
pub struct WheelTags {
    /// The platform to audit for. If the tags name no OS or no architecture, this machine's is
    /// used.
    pub target: Platform,
    /// Whether the tags name an architecture for Linux or Windows. This is false for the tag `any`.
    pub names_arch: bool,
    /// The oldest glibc that a `manylinux` tag promises to run on.
    pub glibc: Option<Version>,
    /// The minor versions of Python 3 that the wheel installs on, oldest first. Never empty.
    pub pythons: Vec<u32>,
}

impl WheelTags {
    /// Makes tags that allow every Python in use, for an extension module that is in no wheel yet.
    pub fn for_platform((os, arch): (Os, Arch)) -> Self {
        let target =
            Platform::new(arch.name(), if os == Os::Windows { "windows" } else { "linux" });
        Self { target, names_arch: false, glibc: None, pythons: PYTHONS_IN_USE.collect() }
    }

    /// Reads a name such as `ext-1.0-cp311-abi3-manylinux_2_28_x86_64.whl`. A name without tags is
    /// taken to be for this machine.
    pub fn from_file_name(name: &str) -> Self {
        let native = Platform::native();
        let Some(tags) = Tags::parse(name) else {
            return Self::for_platform((native.os, native.arch));
        };

        let platform = (tags.os().unwrap_or(native.os), tags.arch().unwrap_or(native.arch));
        Self {
            names_arch: tags.arch().is_some() && tags.os() != Some(Os::Other),
            glibc: tags.oldest_glibc(),
            pythons: allowed_pythons(tags),
            ..Self::for_platform(platform)
        }
    }

    /// Whether a wheel with the tags `other` can be installed beside one with these.
    pub fn can_share_site_with(&self, other: &Self) -> bool {
        let (own, others) = (&self.target, &other.target);
        (!other.names_arch || (own.os, own.arch) == (others.os, others.arch))
            && other.pythons.iter().any(|minor| self.pythons.contains(minor))
    }

    /// Returns the values of the [environment markers] on the target under Python 3.`python_minor`.
    ///
    /// [environment markers]: https://peps.python.org/pep-0508/#environment-markers
    pub fn environment(&self, python_minor: u32) -> Option<MarkerEnvironment> {
        let (os_name, platform_system, sys_platform) = match self.target.os {
            Os::Windows => ("nt", "Windows", "win32"),
            _ => ("posix", "Linux", "linux"),
        };
        let platform_machine = match (self.target.os, self.target.arch) {
            (Os::Windows, Arch::X86_64) => "AMD64",
            (Os::Windows, Arch::Aarch64) => "ARM64",
            (_, arch) => linux_machine(arch),
        };

        let python_version = &format!("3.{python_minor}");
        let full_version = &format!("{python_version}.0");
        let builder = MarkerEnvironmentBuilder {
            implementation_name: "cpython",
            implementation_version: full_version,
            os_name,
            platform_machine,
            platform_python_implementation: "CPython",
            platform_release: "",
            platform_system,
            platform_version: "",
            python_full_version: full_version,
            python_version,
            sys_platform,
        };
        builder.try_into().ok()
    }
}

/// Returns the minor versions of Python 3 that the tags allow. An open range, such as "3.8 or
/// later" for `cp38-abi3`, is limited to [`PYTHONS_IN_USE`].
fn allowed_pythons(tags: Tags<'_>) -> Vec<u32> {
    let named = tags.python_minors();
    match named.first() {
        None => PYTHONS_IN_USE.collect(),
        Some(&oldest) if tags.allow_later_pythons() => {
            (oldest.max(*PYTHONS_IN_USE.start())..=oldest.max(*PYTHONS_IN_USE.end())).collect()
        }
        Some(_) => named,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_tags_tell_the_platform() {
        for (name, os, arch, glibc, pythons) in [
            (
                "arm64_kit-1-cp312-cp312-manylinux_2_28_x86_64.whl",
                Os::Linux,
                Arch::X86_64,
                Some(28),
                &[12][..],
            ),
            (
                "a-1-2-cp313-abi3-manylinux_2_27_aarch64.manylinux2014_aarch64.whl",
                Os::Linux,
                Arch::Aarch64,
                Some(17),
                &[13, 14],
            ),
            ("a-1-cp39-cp39-win_arm64.whl", Os::Windows, Arch::Aarch64, None, &[9]),
            (
                "win_a-1-py2.py3-none-linux_ppc64le.whl",
                Os::Linux,
                Arch::Ppc64le,
                None,
                &[10, 11, 12, 13, 14],
            ),
        ] {
            let tags = WheelTags::from_file_name(name);
            assert_eq!((tags.target.os, tags.target.arch), (os, arch), "{name}");
            assert_eq!(tags.glibc.and_then(|glibc| glibc.minor()), glibc, "{name}");
            assert_eq!(tags.pythons, pythons, "{name}");
        }
    }
}
