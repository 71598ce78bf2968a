//! The behaviour of client crates that a build must work around.

use crate::helper::util::text::push_unique;

/// What a client crate does that a build must work around. After [`merge`](Self::merge), a quirk is
/// set if any of the merged clients has it.
#[derive(Clone, Debug, Default)]
pub struct BuildQuirks {
    /// The client's build script looks for CUDA, and so needs the variables that
    /// `cargo cudalink env` sets.
    pub searches_by_itself: bool,
    /// The client takes nvcc from `PATH`, whatever `NVCC` says.
    pub runs_nvcc_from_path: bool,
    /// The client links static archives of libraries such as cuBLAS, which wheels lack.
    pub links_archives: bool,
    /// The packages that ask rustc for one of CUDA's static archives, and may not say where it is.
    pub archive_users: Vec<String>,
    /// The client gives the linker only fixed directories, such as `/usr/local/cuda/lib64`.
    pub links_from_fixed_dirs: bool,
    /// The client calls `dlopen` with a name that wheels lack, such as `libnccl.so`.
    pub opens_by_link_name: bool,
    /// The shared libraries that a build script puts beside the program, as the script's package and
    /// a glob. The script does not replace these files once they exist.
    pub libraries_beside_program: Vec<(&'static str, &'static str)>,
    /// Packages that do not recompile their kernels when the toolkit or the list of GPUs changes.
    pub caching_packages: Vec<String>,
    /// Libraries that this client enables through another client's features, but that few programs
    /// really open. For example, cubecl enables cudarc's NCCL.
    pub rarely_used_libraries: Vec<&'static str>,
}

impl BuildQuirks {
    /// Whether a plain `cargo build` works only with the variables that `cargo cudalink env` sets.
    pub fn needs_variables(&self) -> bool {
        self.searches_by_itself || self.opens_by_link_name || !self.archive_users.is_empty()
    }

    /// Adds another client's quirks.
    pub fn merge(&mut self, other: &Self) {
        self.searches_by_itself |= other.searches_by_itself;
        self.runs_nvcc_from_path |= other.runs_nvcc_from_path;
        self.links_archives |= other.links_archives;
        self.links_from_fixed_dirs |= other.links_from_fixed_dirs;
        self.opens_by_link_name |= other.opens_by_link_name;
        self.libraries_beside_program.extend(&other.libraries_beside_program);
        self.rarely_used_libraries.extend(&other.rarely_used_libraries);
        for package in &other.archive_users {
            push_unique(&mut self.archive_users, package.clone());
        }
        for package in &other.caching_packages {
            push_unique(&mut self.caching_packages, package.clone());
        }
    }
}
