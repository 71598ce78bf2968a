//! [`LibrarySpec`], which describes one library, and the types of its fields.
//!
//! An *add-on* is a library that is released separately from the toolkit, such as cuDNN. A *part*
//! is a further file of a library, such as `libcudnn_graph.so.9`. In that name, `cudnn_graph` is
//! the *stem* and 9 is the *soname number*, which the code calls `abi`.

use super::name_formats::{Dll, IrregularName};
use super::opens::Opens;
use super::packaging::{Archive, Conda, Wheel};
use super::releases::{FIRST_MERGED_WHEELS, KNOWN_MAJORS};

/// One row of the catalog: all that is known of one library.
#[derive(Debug)]
pub struct LibrarySpec {
    /// The link name, which follows `-l`.
    pub name: &'static str,
    /// Other names that people type for the library, in lower case.
    pub aliases: &'static [&'static str],
    /// The name to use in messages, such as "cuDNN", if it differs from the link name.
    pub title: Option<&'static str>,
    pub role: Role,
    pub vendor: Vendor,

    pub abi: Abi,
    pub dll: Dll,
    /// File names that do not follow from the soname number.
    pub irregular_names: &'static [IrregularName],

    pub wheel: Wheel,
    pub conda: Option<Conda>,
    /// Where to download the library, if its packages cannot be installed from the usual indexes.
    pub download_page: Option<&'static str>,
    /// Environment variables in which users give the directory of an installation, such as
    /// `CUDNN_HOME`.
    pub root_variables: &'static [&'static str],
    /// An environment variable such as `LIBTORCH`. If it is set, the library is taken only from the
    /// installation that it names, because another crate compiles against that installation.
    pub deciding_variable: Option<&'static str>,

    /// The main header, relative to an include directory.
    pub header: &'static str,
    /// A further include directory, relative to the one that holds `header`.
    pub extra_include_dir: Option<&'static str>,
    pub header_version: Option<HeaderVersion>,
    /// Text files that hold the library's version, in the parent of its library directory.
    pub version_files: &'static [VersionFile],

    /// Whether the library's own version starts with the major and minor of its CUDA release.
    pub follows_cuda_version: bool,
    /// The first CUDA major that has the library, if older known majors do not.
    pub first_cuda_major: Option<u32>,
    /// The last CUDA release whose wheels have the library, if later ones do not.
    pub last_cuda_release: Option<[u32; 2]>,
    /// For an add-on, the oldest release that is available for a CUDA major. For example, CUDA 13
    /// needs cuDNN 9 or later.
    pub oldest_releases: &'static [OldestRelease],
    /// For an add-on, the oldest GPU and driver that its releases support, where these limits are
    /// stricter than those of the CUDA major.
    pub floors: &'static [Floor],
    /// For an add-on, where to look in its files for the CUDA major that it was built for. The
    /// soname does not show that major.
    pub cuda_marks: &'static [CudaMark],

    /// Link names of the libraries that must be installed with this one.
    pub needs: &'static [&'static str],
    /// The archives for static linking, the library's own first. The list is empty if the library
    /// cannot be linked statically.
    pub archives: &'static [Archive],
    /// Stems of other libraries to link along with this library, if they exist in its directory.
    /// For example, `cublasLt` is linked along with `cublas`.
    pub linked_with: &'static [&'static str],
    /// What the library and its parts load with `dlopen`.
    pub opens: &'static [Opens],
    pub matching_parts: Option<MatchingParts>,
    /// The link name of another library that must be from the same release, because the two share a
    /// private interface.
    pub same_release_as: Option<&'static str>,
    pub split: Option<Split>,
    /// Whether the library holds GPU code. If such a library is linked statically, its GPU code
    /// becomes part of the program, and cudart must be linked too.
    pub has_kernels: bool,
    /// Whether the library compiles kernels to PTX, which only a driver as new as the library can
    /// load.
    pub writes_ptx: bool,
    /// Whether programs use the library through C++ classes, so that it cannot be lazy.
    pub has_cxx_interface: bool,
    /// How to make a stub of the library. Only the driver's libraries have this.
    pub driver_api: Option<DriverApi>,
}

/// How a library is released, which decides where it may come from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    /// Comes with the machine's kernel driver, and is never shipped or put on a search path.
    Driver,
    /// Part of a CUDA release. A build takes all toolkit libraries from one installation.
    Toolkit,
    /// Released separately from the toolkit, and built for one CUDA major.
    AddOn,
}

/// Who builds a library.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Vendor {
    Nvidia,
    /// Another project, which builds on NVIDIA's libraries and pins its own CUDA release.
    Framework,
}

/// How a library's soname number relates to the CUDA major.
#[derive(Clone, Copy, Debug)]
pub enum Abi {
    /// The number is the CUDA major, as in `libcudart.so.12`.
    SameAsCuda,
    /// One number for each of [`KNOWN_MAJORS`]. CUDA 12 has `libcufft.so.11`.
    PerCuda([u32; KNOWN_MAJORS.len()]),
    /// The number is independent of the CUDA major. The list holds the known numbers, oldest first.
    Own(&'static [u32]),
}

/// Where a library's headers define its version.
#[derive(Debug)]
pub enum HeaderVersion {
    /// One macro in the main header, with the value `major * 1000 + minor * 10`.
    Packed(&'static str),
    /// One macro for each part of the version, in the main header. The major comes first.
    Macros(&'static [&'static str]),
    /// Like `Macros`, but the macros are in the first of `headers` that exists.
    MacrosIn { headers: &'static [&'static str], macros: &'static [&'static str] },
}

/// A text file that holds a library's version.
#[derive(Debug)]
pub struct VersionFile {
    pub name: &'static str,
    /// The text that comes just before the version, such as `__version__ = `, or `None` if the file
    /// starts with the version. The version may be in quotes.
    pub after: Option<&'static str>,
}

/// States that CUDA `cuda_major` and later need major version `own_major` or later of an add-on.
#[derive(Debug)]
pub struct OldestRelease {
    pub cuda_major: u32,
    pub own_major: u32,
}

/// The oldest GPU and driver that an add-on supports, starting with its version `since`.
#[derive(Debug)]
pub struct Floor {
    /// The add-on's first version with these limits.
    pub since: &'static [u32],
    /// The limits apply only to the add-on's builds for this CUDA major and later majors.
    pub cuda_major: u32,
    /// The oldest GPU, such as 75 for `sm_75`, or 0 for no limit.
    pub gpu: u32,
    /// The oldest driver branch, such as 580, or 0 for no limit.
    pub driver: u32,
}

/// Where to read the CUDA major that an add-on was built for: one of the add-on's files, and a
/// string to look for in that file.
#[derive(Debug)]
pub struct CudaMark {
    /// The stem of the file to look in.
    pub part: &'static str,
    /// The string to look for. It is usually the stem of a toolkit library that the file links or
    /// opens: with `cublasLt`, a reference to `libcublasLt.so.12` shows CUDA 12. A string that
    /// starts with `+` is instead followed directly by the major: with `+cuda`, the text `+cuda12`
    /// shows CUDA 12.
    pub text: &'static str,
}

/// How to read the release of each part of a library such as cuDNN, whose parts must all be from
/// one release. The release is read from a part's content, because the file name may not show it.
#[derive(Debug)]
pub struct MatchingParts {
    /// The names of exported variables that hold a part's release, as
    /// `major << 16 | minor << 8 | patch`. Only some parts have such a variable.
    pub version_symbols: &'static [&'static str],
    /// The stem of a part that exports one of `version_symbols`. A part that exports none is
    /// assumed to be from the same release as this reference part in the same directory.
    pub reference_part: &'static str,
}

/// The stems of a framework's CPU library and GPU library. Without the GPU library, the framework
/// runs on the CPU.
#[derive(Debug)]
pub struct Split {
    pub cpu_part: &'static str,
    pub gpu_part: &'static str,
}

/// What it takes to make a link-time stub of a driver library.
#[derive(Debug)]
pub struct DriverApi {
    /// The prefix of the library's function names.
    pub function_prefix: &'static str,
    /// Headers beside the main one that declare more functions.
    pub extra_headers: &'static [&'static str],
    /// The name of the import library on Windows.
    pub import_library: &'static str,
    /// The library's functions, if no package has its headers. The first is in every release.
    pub functions: &'static [&'static str],
}

impl LibrarySpec {
    /// Makes a row with the default values for a toolkit library. Each row overrides only the
    /// fields in which it differs.
    pub(super) const fn toolkit(name: &'static str, header: &'static str, wheel: Wheel) -> Self {
        Self {
            name,
            aliases: &[],
            title: None,
            role: Role::Toolkit,
            vendor: Vendor::Nvidia,
            abi: Abi::SameAsCuda,
            dll: Dll::WidthAndMajor,
            irregular_names: &[],
            wheel,
            conda: None,
            download_page: None,
            root_variables: &[],
            deciding_variable: None,
            header,
            extra_include_dir: None,
            header_version: None,
            version_files: &[],
            follows_cuda_version: false,
            first_cuda_major: None,
            last_cuda_release: None,
            oldest_releases: &[],
            floors: &[],
            cuda_marks: &[],
            needs: &[],
            archives: &[],
            linked_with: &[],
            opens: &[],
            matching_parts: None,
            same_release_as: None,
            split: None,
            has_kernels: true,
            writes_ptx: false,
            has_cxx_interface: false,
            driver_api: None,
        }
    }

    /// Makes a row with the default values for an add-on.
    pub(super) const fn add_on(name: &'static str, header: &'static str, wheel: Wheel) -> Self {
        Self { role: Role::AddOn, abi: Abi::Own(&[]), ..Self::toolkit(name, header, wheel) }
    }

    /// The library's name to use in messages.
    pub fn title(&self) -> &'static str {
        self.title.unwrap_or(self.name)
    }

    /// Whether NVIDIA builds the library, as opposed to a framework such as PyTorch.
    pub fn is_from_nvidia(&self) -> bool {
        self.vendor == Vendor::Nvidia
    }

    /// The library's soname number in a CUDA major, if that is known.
    pub fn abi_in(&self, cuda_major: u32) -> Option<u32> {
        match self.abi {
            Abi::SameAsCuda => Some(cuda_major),
            Abi::PerCuda(numbers) => {
                let column = KNOWN_MAJORS.iter().position(|major| *major == cuda_major)?;
                Some(numbers[column])
            }
            Abi::Own(_) => None,
        }
    }

    /// Whether a file with this soname number can belong to a CUDA major.
    pub fn abi_fits(&self, abi: u32, cuda_major: u32) -> bool {
        // At the ends of the table, any number beyond the known one is accepted, because soname
        // numbers are assumed to rise with the CUDA major. That includes the newest known major,
        // whose future minor releases may raise a soname number.
        if let Abi::PerCuda([oldest_abi, .., newest_abi]) = self.abi {
            let [oldest_major, .., newest_major] = KNOWN_MAJORS;
            if cuda_major >= newest_major {
                return abi >= newest_abi;
            }
            if cuda_major < oldest_major {
                return abi <= oldest_abi;
            }
        }
        self.abi_in(cuda_major).is_none_or(|known| known == abi)
    }

    /// The soname numbers seen so far, oldest first.
    pub fn known_abis(&self) -> &[u32] {
        match &self.abi {
            Abi::SameAsCuda => &KNOWN_MAJORS,
            Abi::PerCuda(numbers) => numbers,
            Abi::Own(numbers) => numbers,
        }
    }

    /// The soname numbers to expect, newest first. The result is a single number if `cuda_major`
    /// determines it, and otherwise all known numbers.
    pub fn likely_abis(&self, cuda_major: Option<u32>) -> Vec<u32> {
        match cuda_major.and_then(|major| self.abi_in(major)) {
            Some(abi) => vec![abi],
            None => self.known_abis().iter().rev().copied().collect(),
        }
    }

    /// The name of the wheel that holds the library, for a CUDA major.
    pub fn wheel_name(&self, cuda_major: u32) -> String {
        if self.role != Role::AddOn && cuda_major < FIRST_MERGED_WHEELS {
            let name = self.wheel.earlier_name.unwrap_or(self.wheel.name);
            return format!("{name}-cu{cuda_major}");
        }
        self.wheel.name.replace("{}", &cuda_major.to_string())
    }
}

impl PartialEq for LibrarySpec {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}
