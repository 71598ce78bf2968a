//! What is known about each library. Discovery, linking, `install` and the audit all read it.

mod file_names;
mod libraries;
mod opens;
pub mod releases;

pub use file_names::{FileName, identify};
pub use libraries::LIBRARIES;
pub use opens::{Need, Opens, opened_by};

use crate::error::Result;
use crate::text::unknown_name;

/// CUDA majors that the per-major columns cover. Later ones are accepted too.
pub const KNOWN_MAJORS: [u32; 3] = [11, 12, 13];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    /// Comes with the host's kernel driver, and is never shipped or put on a search path.
    Driver,
    /// Part of a CUDA release. All of these come from one installation.
    Toolkit,
    /// Released apart, and built for one CUDA major.
    AddOn,
}

/// The first number of a library's soname.
#[derive(Clone, Copy, Debug)]
pub enum Abi {
    SameAsCuda,
    /// One for each of [`KNOWN_MAJORS`].
    PerCuda([u32; 3]),
    /// Says nothing of CUDA. The list holds the numbers seen so far.
    Own(&'static [u32]),
}

#[derive(Debug)]
pub struct LibrarySpec {
    /// What follows `-l`.
    pub name: &'static str,
    pub role: Role,
    pub abi: Abi,
    /// The DLL's stem, where it is not `name`.
    pub dll: &'static str,
    /// The wheel's name; `{}` stands for the CUDA major.
    pub pip: &'static str,
    /// Its extra in the `cuda-toolkit` meta-package.
    pub extra: &'static str,
    /// Directories under site-packages, besides the merged `nvidia/cuNN`.
    pub wheel_dirs: &'static [&'static str],
    pub conda: &'static str,
    pub header: &'static str,
    /// The header's version macros, most significant first.
    pub macros: &'static [&'static str],
    /// Libraries that must be installed with it.
    pub needs: &'static [&'static str],
    /// Archives for static linking, its own first. A leading `?` marks one that some releases lack.
    pub archives: &'static [&'static str],
    /// Sibling libraries that are linked with it, where they exist.
    pub linked_with: &'static [&'static str],
    /// Files that may tell the CUDA major it was built for, each with the text before the number.
    pub cuda_marks: &'static [(&'static str, &'static str)],
}

impl PartialEq for LibrarySpec {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

const ALIASES: [(&str, &str); 7] = [
    ("driver", "cuda"),
    ("nvcuda", "cuda"),
    ("nvml", "nvidia-ml"),
    ("tensorrt", "nvinfer"),
    ("nvshmem", "nvshmem_host"),
    ("nvtx", "nvtx3interop"),
    ("pytorch", "torch"),
];

/// Finds a library by its link name, as people type it: `cuDNN` and `libcudnn.so` are `cudnn`.
pub fn lookup(typed: &str) -> Result<&'static LibrarySpec> {
    let lower = typed.trim().to_lowercase();
    let bare = lower.strip_prefix("lib").unwrap_or(&lower);
    let bare = bare.strip_suffix(".so").unwrap_or(bare);
    let name = ALIASES.iter().find(|(alias, _)| *alias == bare).map_or(bare, |(_, name)| name);
    by_name(name).ok_or_else(|| {
        let meant = bare.split(['.', ',']).next().unwrap_or(bare).trim_end_matches("_static");
        match by_name(meant) {
            Some(spec) => {
                crate::Error::config(format!("unknown library `{}`", crate::text::printable(typed)))
                    .with_help(format!(
                        "write `{}`; `version` and `static` are keys of its table form",
                        spec.name
                    ))
            }
            None => unknown_name(
                "library",
                typed,
                &LIBRARIES.iter().map(|spec| spec.name).collect::<Vec<_>>(),
            ),
        }
    })
}

pub fn by_name(name: &str) -> Option<&'static LibrarySpec> {
    LIBRARIES.iter().find(|spec| spec.name.eq_ignore_ascii_case(name))
}

impl LibrarySpec {
    /// The soname number in a CUDA major, if that is known.
    pub fn abi_in(&self, cuda_major: u32) -> Option<u32> {
        match self.abi {
            Abi::SameAsCuda => Some(cuda_major),
            Abi::PerCuda(numbers) => {
                KNOWN_MAJORS.iter().position(|m| *m == cuda_major).map(|i| numbers[i])
            }
            Abi::Own(_) => None,
        }
    }

    /// Whether a file with this soname number can belong to a CUDA major.
    pub fn abi_fits(&self, abi: u32, cuda_major: u32) -> bool {
        let [oldest, .., newest] = KNOWN_MAJORS;
        match (self.abi, self.abi_in(cuda_major)) {
            (Abi::PerCuda([.., last]), _) if cuda_major > newest => abi >= last,
            (Abi::PerCuda([.., last]), _) if cuda_major == newest && abi > last => true,
            (Abi::PerCuda([first, ..]), _) if cuda_major < oldest => abi <= first,
            (_, known) => known.is_none_or(|known| known == abi),
        }
    }

    /// Soname numbers seen so far.
    pub fn known_abis(&self) -> &[u32] {
        match &self.abi {
            Abi::SameAsCuda => &KNOWN_MAJORS,
            Abi::PerCuda(numbers) => numbers,
            Abi::Own(numbers) => numbers,
        }
    }

    /// The wheel that holds it. Toolkit wheels lost their suffix with CUDA 13.
    pub fn wheel_name(&self, cuda_major: u32) -> Option<String> {
        let name = match (self.name, self.role, cuda_major) {
            _ if self.pip.is_empty() => return None,
            ("nvvm", _, ..13) => "nvidia-cuda-nvcc-cu{}".to_owned(),
            (_, Role::Toolkit | Role::Driver, ..13) => format!("{}-cu{{}}", self.pip),
            _ => self.pip.to_owned(),
        };
        Some(name.replace("{}", &cuda_major.to_string()))
    }

    pub fn dll_stem(&self) -> &'static str {
        if self.dll.is_empty() { self.name } else { self.dll }
    }

    /// Whether NVIDIA builds it, as opposed to a framework on top.
    pub fn is_from_nvidia(&self) -> bool {
        !matches!(self.name, "torch" | "onnxruntime")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_refer_to_rows() {
        for spec in LIBRARIES {
            assert_eq!(LIBRARIES.iter().filter(|other| *other == spec).count(), 1, "{}", spec.name);
            assert!(spec.needs.iter().all(|name| by_name(name).is_some()), "{}", spec.name);
        }
    }

    #[test]
    fn names_are_read_as_people_type_them() {
        for typed in ["cuDNN", "libcudnn", " libcudnn.so "] {
            assert_eq!(lookup(typed).unwrap().name, "cudnn");
        }
        assert_eq!(lookup("cublaslt").unwrap().name, "cublasLt");
        assert!(lookup("cudn").unwrap_err().to_string().contains("did you mean `cudnn`"));
    }

    #[test]
    fn a_soname_does_not_tell_the_major_and_the_future_is_accepted() {
        let fits = |name, abi, major| by_name(name).unwrap().abi_fits(abi, major);
        assert!(fits("cufft", 12, 13) && !fits("cufft", 12, 12));
        assert!(fits("cusparse", 12, 12) && fits("cusparse", 12, 13) && !fits("cusparse", 12, 11));
        assert!(fits("cudart", 14, 14) && fits("cufft", 13, 14) && fits("curand", 11, 13));
    }
}
