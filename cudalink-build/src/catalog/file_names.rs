//! Reading library file names: `libcudart.so.12.9.79`, `libcudart-9335f6a2.so.12`, `cudart64_12.dll`.

use super::{LIBRARIES, LibrarySpec};
use crate::Version;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct FileName<'a> {
    /// `cudart`, `cudnn_graph` or `nvrtc-builtins`.
    pub stem: &'a str,
    /// The numbers after the stem, as a soname would give them.
    pub version: Option<Version>,
    pub is_dll: bool,
    /// Whether a packaging tool has put a hash into the name.
    pub is_renamed: bool,
}

impl<'a> FileName<'a> {
    pub fn parse(name: &'a str) -> Option<Self> {
        let name = name.rsplit('/').next()?;
        let dll = name.split_at_checked(name.len().saturating_sub(4));
        let dll = dll.filter(|(_, extension)| extension.eq_ignore_ascii_case(".dll"));
        let (stem, version) = match dll {
            Some((base, _)) => split_dll(without_hash(base)),
            None => match name.strip_prefix("lib")?.split_once(".so")? {
                (stem, "") => (stem, None),
                (stem, suffix) => (stem, Some(Version::exact(suffix.strip_prefix('.')?)?)),
            },
        };
        let base = dll.map_or(stem, |(base, _)| base);
        let is_renamed = without_hash(base) != base;
        Some(Self { stem: without_hash(stem), version, is_dll: dll.is_some(), is_renamed })
    }

    pub fn abi(&self) -> Option<u32> {
        self.version.map(|version| version.major())
    }

    pub fn has_stem(&self, stem: &str) -> bool {
        if self.is_dll { self.stem.eq_ignore_ascii_case(stem) } else { self.stem == stem }
    }

    pub fn is(&self, spec: &LibrarySpec) -> bool {
        self.has_stem(if self.is_dll { spec.dll_stem() } else { spec.name })
    }

    /// The library that this file is, or is a part of: `libcudnn_graph.so.9` belongs to cuDNN.
    pub fn family(&self) -> Option<&'static LibrarySpec> {
        let exact = LIBRARIES.iter().find(|spec| self.is(spec));
        let owner = || {
            let is_part =
                |spec: &&LibrarySpec| spec.linked_with.iter().any(|stem| self.has_stem(stem));
            let head = self.stem.split(['_', '-', '.']).next()?;
            LIBRARIES
                .iter()
                .find(is_part)
                .or_else(|| super::by_name(head).filter(|_| super::opens::is_opened(self)))
        };
        exact.or_else(owner)
    }

    /// Whether it is in the catalog, or a part of what is. A user's `libcudnn_sys.so` is not.
    pub fn is_in_catalog(&self) -> bool {
        self.family().is_some()
    }
}

impl LibrarySpec {
    /// The name that programs ask the loader for, given the soname number.
    pub fn file_name(&self, abi: Option<u32>, is_dll: bool) -> String {
        let stem = if is_dll { self.dll_stem() } else { self.name };
        let abi = abi.filter(|_| !is_dll || self.role != super::Role::Driver);
        let Some(abi) = abi else {
            return if is_dll { format!("{stem}.dll") } else { format!("lib{stem}.so") };
        };
        match (stem, abi, is_dll) {
            ("cudart", 11, false) => "libcudart.so.11.0".to_owned(),
            ("nvrtc", 11, false) => "libnvrtc.so.11.2".to_owned(),
            (.., false) => format!("lib{stem}.so.{abi}"),
            ("cudart", 11, _) => "cudart64_110.dll".to_owned(),
            ("nvrtc", 11, _) => "nvrtc64_112_0.dll".to_owned(),
            ("nvrtc" | "nvvm", ..) => format!("{stem}64_{abi}0_0.dll"),
            ("nvJitLink" | "nvfatbin", ..) => format!("{stem}_{abi}0_0.dll"),
            ("nvinfer" | "nvinfer_plugin" | "nvonnxparser", ..) => format!("{stem}_{abi}.dll"),
            ("cutensor" | "cusparseLt" | "onnxruntime", ..) => format!("{stem}.dll"),
            _ => format!("{stem}64_{abi}.dll"),
        }
    }
}

/// The catalog's library of this file name.
pub fn identify(file_name: &str) -> Option<&'static LibrarySpec> {
    let name = FileName::parse(file_name)?;
    LIBRARIES.iter().find(|spec| name.is(spec))
}

fn without_hash(stem: &str) -> &str {
    match stem.rsplit_once('-') {
        Some((plain, hash)) if hash.len() >= 8 && hash.bytes().all(|b| b.is_ascii_hexdigit()) => {
            plain
        }
        _ => stem,
    }
}

fn split_dll(base: &str) -> (&str, Option<Version>) {
    let is_tag = |tag: &str| {
        !tag.is_empty() && tag.bytes().all(|b| b.is_ascii_digit() || b"_.".contains(&b))
    };
    let split = base.match_indices('_').map(|(at, _)| at).find(|at| is_tag(&base[at + 1..]));
    let Some(at) = split else { return (base, None) };
    let stem = base[..at].strip_suffix("64").unwrap_or(&base[..at]);
    // Three digits are a major and a minor; four are CUPTI's year.
    let version = match Version::leading(&base[at + 1..]).map(|version| version.major()) {
        Some(joined @ (40 | 100..1000)) => Some(Version::new(&[joined / 10, joined % 10])),
        Some(major @ ..100) => Some(Version::new(&[major])),
        _ => None,
    };
    (stem, version)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_of_both_platforms() {
        for (file, library, abi) in [
            ("libcudart.so.11.0", Some("cudart"), Some(11)),
            ("/opt/x/libcudnn.so.9", Some("cudnn"), Some(9)),
            ("libcudart-9335f6a2.so.12", Some("cudart"), Some(12)),
            ("libtorch.so", Some("torch"), None),
            ("libnvrtc.alt.so.12", None, Some(12)),
            ("CUDART64_12.DLL", Some("cudart"), Some(12)),
            ("nvrtc64_120_0.dll", Some("nvrtc"), Some(12)),
            ("nvJitLink_130_0.dll", Some("nvJitLink"), Some(13)),
            ("nvvm64_40_0.dll", Some("nvvm"), Some(4)),
            ("cupti64_2025.1.0.dll", Some("cupti"), None),
            ("nvcuda.dll", Some("cuda"), None),
            ("cudnn_graph64_9.dll", None, Some(9)),
            ("nvrtc64_120_0.alt.dll", None, None),
        ] {
            assert_eq!(identify(file).map(|spec| spec.name), library, "{file}");
            assert_eq!(FileName::parse(file).unwrap().abi(), abi, "{file}");
        }
        assert_eq!(FileName::parse("libcudart.so.12.sym"), None);
    }

    #[test]
    fn parts_belong_to_their_library() {
        let family = |file| FileName::parse(file).unwrap().family().map(|spec| spec.name);
        assert_eq!(family("libcudnn_graph.so.9"), Some("cudnn"));
        assert_eq!(family("nvrtc-builtins64_129.dll"), Some("nvrtc"));
        assert_eq!(family("libc10_cuda.so"), Some("torch"));
        assert_eq!(family("libcudnn_sys.so"), None);
    }
}
