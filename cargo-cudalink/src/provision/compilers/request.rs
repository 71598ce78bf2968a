//! Says which compiler a build needs.

use crate::helper::host::Host;
use crate::helper::util::platform::Platform;
use crate::util::error::Failure;
use anyhow::{Result, ensure};
use cudalink_build::Version;
use std::path::Path;

/// The oldest glibc that Rust's standard library runs on. See
/// <https://doc.rust-lang.org/rustc/platform-support.html>.
const OLDEST_GLIBC: [u32; 2] = [2, 17];

/// The gcc to take from each CUDA release on, newest first. The limits are those in nvcc's
/// `crt/host_config.h`. Later releases accept a later gcc too, and gain nothing from it here.
const GCC_BY_RELEASE: [([u32; 2], u32); 4] =
    [([12, 4], 13), ([12, 0], 12), ([11, 4], 11), ([0, 0], 9)];

/// One gcc, for one platform and one glibc.
#[derive(Debug)]
pub struct CompilerRequest {
    /// The platform to compile for.
    pub(super) platform: Platform,
    /// The major version of gcc.
    pub(super) gcc: u32,
    /// The oldest glibc that the compiled code must run on.
    pub(super) glibc: Version,
}

impl CompilerRequest {
    /// Asks for a gcc that the nvcc of the release `cuda` accepts.
    pub fn new(platform: &Platform, cuda: Option<Version>, glibc: Version) -> Result<Self> {
        let oldest = Version::new(&OLDEST_GLIBC);
        ensure!(
            glibc >= oldest,
            Failure::new(
                format!("cannot build for glibc {glibc}: Rust needs {oldest} or a later one"),
                "name a later glibc"
            )
        );

        let mut rows = GCC_BY_RELEASE.iter();
        let row = rows.find(|(first, _)| cuda.is_none_or(|cuda| cuda >= Version::new(first)));
        let (_, gcc) = *row.expect("the last row suits every release");
        Ok(Self { platform: platform.clone(), gcc, glibc })
    }

    /// Returns the name by which the lock and the store know the compiler, such as
    /// `x86_64-linux-gcc13-glibc2.28`. A cross compiler's name also says where it runs.
    pub(super) fn name(&self) -> String {
        format!("{}-gcc{}-glibc{}", self.name_prefix(), self.gcc, self.glibc)
    }

    /// Whether `name` is that of a compiler for the same platforms, and another glibc.
    pub(super) fn replaces(&self, name: &str) -> bool {
        name.starts_with(&format!("{}-gcc", self.name_prefix()))
            && !name.ends_with(&format!("-glibc{}", self.glibc))
    }

    fn name_prefix(&self) -> String {
        if self.platform.is_foreign() {
            format!("{}-on-{}", self.platform.key(), Platform::native().key())
        } else {
            self.platform.key()
        }
    }
}

/// Whether this machine's own compiler would build programs that do not start on glibc `oldest`.
///
/// That is assumed of a cross compiler, and where this machine's glibc cannot be told.
pub fn is_glibc_too_new(host: &Host, oldest: Version) -> bool {
    if !host.platform.has_glibc() {
        return false;
    }
    host.platform.is_foreign() || local_glibc(host).is_none_or(|local| local > oldest)
}

/// Asks `getconf`, which answers like `glibc 2.36`.
fn local_glibc(host: &Host) -> Option<Version> {
    let output = host.command(Path::new("getconf")).arg("GNU_LIBC_VERSION").output().ok()?;
    Version::leading(String::from_utf8_lossy(&output.stdout).strip_prefix("glibc ")?)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn request(cuda: &[u32], glibc: &[u32]) -> Result<CompilerRequest> {
        CompilerRequest::new(&Platform::native(), Some(Version::new(cuda)), Version::new(glibc))
    }

    #[test]
    fn gcc_is_one_that_nvcc_accepts() {
        for (cuda, gcc) in
            [([11, 2], 9), ([11, 8], 11), ([12, 3], 12), ([12, 4], 13), ([14, 0], 13)]
        {
            assert_eq!(request(&cuda, &[2, 28]).unwrap().gcc, gcc);
        }
        assert!(request(&[13, 0], &[2, 12]).is_err());
    }

    #[test]
    fn a_request_replaces_only_the_compilers_for_another_glibc() {
        let new = request(&[13, 0], &[2, 28]).unwrap();
        assert!(new.replaces(&request(&[13, 0], &[2, 17]).unwrap().name()));
        assert!(!new.replaces(&request(&[12, 0], &[2, 28]).unwrap().name()));
        assert!(!new.replaces("riscv64-linux-gcc13-glibc2.17"));
    }
}
