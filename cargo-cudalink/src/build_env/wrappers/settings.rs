//! What `exec` tells the wrappers.

use crate::helper::util::files;
use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

// Each of these three variables holds a hash. The wrappers make cargo watch one for just the steps
// that depend on it, so that cargo repeats no other step when it changes.

/// Changes with the libraries and the rpath that programs are linked with.
pub const LINK_VARIABLE: &str = "CUDALINK_EXEC_LINK";
/// Changes with the toolkit, and with the libraries in it.
pub const TOOLKIT_VARIABLE: &str = "CUDALINK_EXEC_TOOLKIT";
/// Changes with the CUDA release, nvcc, its host compiler and the GPUs.
pub const KERNELS_VARIABLE: &str = "CUDALINK_EXEC_KERNELS";

/// The content of the file beside the wrappers.
#[derive(Debug, Deserialize, Serialize)]
pub struct WrapperSettings {
    /// A line to add to the output of `rustc -vV`. Cargo takes each such output for another compiler,
    /// so it never reuses what plain cargo built, or what was built for another glibc.
    pub version_line: String,
    /// The user's own wrapper of rustc, such as sccache.
    pub users_wrapper: Option<PathBuf>,
    /// The real rustdoc.
    pub rustdoc: PathBuf,
    pub platforms: Vec<PlatformSettings>,
    /// The workspace's members that set their own rpath.
    pub members_with_own_rpath: Vec<String>,
    /// The workspace's members that are not known to use CUDA.
    pub members_without_cuda: Vec<String>,
    /// Where programs will run, if that is known and on this machine. They then get an rpath to the
    /// libraries that build scripts have made.
    pub runs_from: Option<ProgramPlace>,
    pub build_scripts: BuildScriptSettings,
}

/// Where the programs of a build will run.
#[derive(Debug, Deserialize, Serialize)]
pub enum ProgramPlace {
    /// In this target directory, as after `cargo build`.
    TargetDir(PathBuf),
    /// Wherever `cargo install` puts them. What they need of the build is copied into the store.
    Installed { store_dir: PathBuf },
}

/// How to compile and link for one platform.
#[derive(Debug, Default, Deserialize, Serialize)]
pub struct PlatformSettings {
    pub triple: String,
    /// The linker to use if the user has configured none, and rustc's default will not do.
    pub default_linker: Option<PathBuf>,
    /// The directories in which rustc and the linker look for CUDA's libraries last. The first has
    /// the real libraries, and the others have stubs.
    pub toolkit_dirs: Vec<PathBuf>,
    /// The arguments for the libraries and tools that come with the C compiler.
    pub for_compiler: LinkArguments,
    pub for_cuda: LinkArguments,
    /// What replaces `for_cuda` if the linker is zig.
    pub for_cuda_with_zig: LinkArguments,
}

/// What to add to a link.
#[derive(Debug, Default, Deserialize, Serialize)]
pub struct LinkArguments {
    /// The directories to search before those of any crate.
    pub first_dirs: Vec<PathBuf>,
    /// The arguments for every file.
    pub arguments: Vec<String>,
    /// The further arguments for a file that is meant to use CUDA: the libraries that must be loaded
    /// even if no symbol is used, and the objects that record facts in the file.
    pub for_users_of_cuda: Vec<String>,
}

/// What build scripts get, and no other program.
#[derive(Debug, Default, Deserialize, Serialize)]
pub struct BuildScriptSettings {
    /// The object file that makes a build script start its wrapper. It is `None` on a system for
    /// which there is none.
    pub hook: Option<PathBuf>,
    /// The directory that has the wrappers of the C and C++ compilers, below each `CpuLevel`'s name.
    pub compilers_dir: PathBuf,
    /// Variables such as `CXX`, each with the path of its compiler below a level's directory. See
    /// [`Self::compilers_in`].
    pub compiler_variables: Vec<(String, PathBuf)>,
    /// What scripts get as `RUSTC_WRAPPER`. The cc crate compiles through it, if it knows the name.
    pub rustc_wrapper: Option<PathBuf>,
    /// The directory of the libgomp that programs with OpenMP are to load, if not the system's.
    pub openmp_dir: Option<PathBuf>,
    /// The directories to put first on `PATH`.
    pub tool_dirs: Vec<PathBuf>,
    /// The variables to set.
    pub variables: Vec<(String, String)>,
    /// Pairs of a path and its replacement. Each applies to the variables that lead to that path.
    pub replaced_paths: Vec<(PathBuf, PathBuf)>,
    /// The variables in which paths are replaced.
    pub variables_with_paths: Vec<String>,
    /// As `BuildQuirks::libraries_beside_program`.
    pub libraries_beside_program: Vec<(String, String)>,
}

impl BuildScriptSettings {
    /// Returns the values of the `compiler_variables`, given a level's directory that is first on `PATH`.
    /// A compiler at its top is given by name, because make would split a path at a space.
    pub fn compilers_in(&self, dir: &Path) -> impl Iterator<Item = (String, OsString)> {
        self.compiler_variables.iter().map(move |(name, script)| {
            let is_at_top = script.iter().count() == 1;
            (name.clone(), if is_at_top { script.into() } else { dir.join(script).into() })
        })
    }
}

impl WrapperSettings {
    pub const FILE_NAME: &str = "settings.json";

    /// Reads the settings in the wrappers' directory.
    pub fn read(dir: &Path) -> Result<Self> {
        let path = dir.join(Self::FILE_NAME);
        serde_json::from_str(&files::read_text(&path)?)
            .with_context(|| format!("cannot read {}", path.display()))
    }
}
