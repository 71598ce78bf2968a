//! Why a candidate lost.

use crate::Version;
use crate::catalog::LibrarySpec;
use crate::version::Requirement;
use std::{fmt, path::PathBuf};

#[derive(Clone, Debug, PartialEq)]
pub enum Rejection {
    NoCuda,
    Lacks(&'static LibrarySpec),
    LacksArchive(&'static LibrarySpec, String),
    LacksNvcc,
    CudaVersion {
        found: Version,
        wanted: Requirement,
    },
    LibraryVersion {
        spec: &'static LibrarySpec,
        found: Option<Version>,
        wanted: Requirement,
    },
    OtherMajor {
        spec: &'static LibrarySpec,
        file: PathBuf,
        built_for: Option<u32>,
        wanted: u32,
    },
    NotInherited {
        spec: &'static LibrarySpec,
        chosen: PathBuf,
    },
    /// A directory or file that cannot be used, and why.
    Unusable {
        path: PathBuf,
        cause: String,
    },
    /// No installation has this add-on for the candidate's CUDA major. The near misses follow.
    NoAddOn {
        spec: &'static LibrarySpec,
        cuda_major: Option<u32>,
        near: Vec<Rejection>,
    },
}

impl Rejection {
    /// The library whose installation would cure it.
    pub fn wanted_library(&self) -> Option<&'static LibrarySpec> {
        match self {
            Self::Lacks(spec)
            | Self::LibraryVersion { spec, .. }
            | Self::OtherMajor { spec, .. }
            | Self::NoAddOn { spec, .. } => Some(spec),
            _ => None,
        }
    }
}

impl fmt::Display for Rejection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoCuda => f.write_str("no CUDA toolkit here"),
            Self::Lacks(spec) => write!(f, "lacks {}", spec.name),
            Self::LacksArchive(spec, file) => {
                write!(f, "lacks {file}, which static {} needs", spec.name)
            }
            Self::LacksNvcc => f.write_str("lacks nvcc"),
            Self::CudaVersion { found, wanted } if wanted.check(*found).is_none() => {
                write!(
                    f,
                    "has CUDA {found} but nothing tells its minor, and `{wanted}` is required"
                )
            }
            Self::CudaVersion { found, wanted } => {
                write!(f, "has CUDA {found}, and `{wanted}` is required")
            }
            Self::LibraryVersion { spec, found, wanted } => {
                let found =
                    found.map_or("of an unknown version".to_owned(), |version| version.to_string());
                write!(f, "has {} {found}, and `{wanted}` is required", spec.name)
            }
            Self::OtherMajor { file, built_for: Some(major), wanted, .. } => {
                write!(f, "{} is built for CUDA {major}, not {wanted}", file.display())
            }
            Self::OtherMajor { file, wanted, .. } => {
                write!(f, "{} is no part of CUDA {wanted}", file.display())
            }
            Self::NotInherited { spec, chosen } => {
                write!(f, "its {} is not {}, which a dependency chose", spec.name, chosen.display())
            }
            Self::Unusable { path, cause } => write!(f, "cannot use {}: {cause}", path.display()),
            Self::NoAddOn { spec, cuda_major, near } => {
                let major = cuda_major.map_or(String::new(), |major| format!(" for CUDA {major}"));
                write!(f, "lacks {}, and no other place has one{major} that fits", spec.name)?;
                near.iter().try_for_each(|reason| write!(f, " ({reason})"))
            }
        }
    }
}
