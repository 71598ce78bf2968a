//! The C and C++ compilers of a build.
//!
//! [`Toolchain::choose`] keeps this machine's own, unless they would not suit nvcc or the target's
//! glibc. `host_compiler` and `launcher` find out what suits nvcc by trying. `scripts` writes the small scripts
//! through which build scripts run the compilers.

mod host_compiler;
pub mod launcher;
mod probe;
mod scripts;

pub use scripts::CompilerScripts;

use super::env::shim;
use super::wrappers::LinkArguments;
use crate::helper::discover::Selection;
use crate::helper::host::Host;
use crate::helper::needs::Job;
use crate::helper::store::find_lock;
use crate::helper::util::files;
use crate::project::ProjectRequirements;
use crate::project::cargo::CargoFlags;
use crate::provision::compilers::{self, CompilerRequest, InstalledCompiler, is_glibc_too_new};
use crate::util::events;
use crate::util::text::display_path;
use anyhow::Result;
use cudalink_build::Version;
use host_compiler::Suitable;
use std::path::PathBuf;

/// The glibc whose headers come with a compiler that is installed only to suit nvcc. Every nvcc
/// from CUDA 11 on accepts them.
const GLIBC_FOR_NVCC: [u32; 2] = [2, 28];

/// Which compilers a build uses.
#[derive(Debug)]
pub enum Toolchain {
    /// Those that the build would use anyway.
    Default,
    /// This C++ compiler of this machine, because nvcc refuses the default one.
    OtherCxx(PathBuf),
    /// A gcc from conda-forge, because nvcc refuses every compiler of this machine.
    ForNvcc(InstalledCompiler),
    /// A gcc from conda-forge, because the program must start on an older glibc than this machine's.
    ForGlibc(InstalledCompiler),
}

impl Toolchain {
    /// Chooses the compilers, and installs them if need be. With `uses_zig`, the command builds for
    /// an older glibc by itself.
    pub fn choose(
        requirements: &ProjectRequirements,
        selection: &Selection,
        flags: &CargoFlags,
        uses_zig: bool,
    ) -> Result<Self> {
        let host = &requirements.host;
        if let Some(glibc) = requirements.target_for(Job::OtherCrates)?.glibc
            && !uses_zig
            && is_glibc_too_new(host, glibc.value)
        {
            let request = CompilerRequest::new(&host.platform, selection.cuda, glibc.value)?;
            let lock = find_lock(host)?;
            return compilers::find_or_install(host, flags, &request, lock.as_deref())
                .map(Self::ForGlibc);
        }

        // A cross build has the user's cross compiler.
        let Some(nvcc) = &selection.nvcc else { return Ok(Self::Default) };
        if !requirements.needs.nvcc || host.platform.is_foreign() || host.platform.is_windows() {
            return Ok(Self::Default);
        }

        Ok(match host_compiler::find(host, nvcc)? {
            Suitable::Default => Self::Default,
            Suitable::Other(path) => Self::OtherCxx(path),
            Suitable::None => {
                let glibc = Version::new(&GLIBC_FOR_NVCC);
                let request = CompilerRequest::new(&host.platform, selection.cuda, glibc)?;
                let compiler = compilers::find_or_install(host, flags, &request, None);
                Self::ForNvcc(compiler.map_err(|error| error.context(host_compiler::none_suits()))?)
            }
        })
    }

    /// Tells the user of a compiler that is not the default one.
    pub fn announce(&self) {
        const REFUSED: &str = "as nvcc does not accept the default C++ compiler";
        let (path, why) = match self {
            Self::Default => return,
            Self::OtherCxx(path) => (path, REFUSED),
            Self::ForNvcc(compiler) => (&compiler.dir, REFUSED),
            Self::ForGlibc(compiler) => (&compiler.dir, "for an older glibc"),
        };
        events::status("Using", format!("{}, {why}", display_path(path)));
    }

    /// Makes a directory with a libgomp for the older glibc, if that is what the toolchain is for.
    ///
    /// Programs that use OpenMP load that copy, so that a bundle gets it and not this machine's own.
    /// Its static archive would not do, because a shared library cannot link that.
    pub fn openmp_dir(&self, host: &Host) -> Result<Option<PathBuf>> {
        let Self::ForGlibc(compiler) = self else { return Ok(None) };
        let library = compiler.runtime_dir()?.join("libgomp.so");
        if !library.exists() {
            return Ok(None);
        }

        let dir = shim(host, "openmp", &files::name_of(&compiler.dir), |dir| {
            fs_err::copy(&library, dir.join("libgomp.so.1"))?;
            Ok(())
        })?;
        Ok(Some(dir))
    }

    /// Returns what the user's linker needs in order to link this toolchain's objects.
    pub fn link_arguments(&self) -> Result<LinkArguments> {
        let (Self::ForNvcc(compiler) | Self::ForGlibc(compiler)) = self else {
            return Ok(LinkArguments::default());
        };

        // libstdc++ is linked statically, and must not take the place of another library's.
        let mut link = LinkArguments {
            first_dirs: vec![compiler.runtime_dir()?],
            arguments: vec!["-Wl,--exclude-libs,libstdc++.a".to_owned()],
            ..LinkArguments::default()
        };
        if matches!(self, Self::ForGlibc(_)) {
            let sysroot = compiler.sysroot();
            link.first_dirs.extend([sysroot.join("usr/lib64"), sysroot.join("lib64")]);
            link.arguments.extend([
                format!("--sysroot={}", sysroot.display()),
                // The start-up objects must be those of the same glibc.
                format!("-B{}", sysroot.join("usr/lib64").display()),
                // A shared library may need a later glibc than the one that is linked against, and
                // still suit the target. The audit judges that.
                "-Wl,--allow-shlib-undefined".to_owned(),
            ]);
        }
        Ok(link)
    }
}
