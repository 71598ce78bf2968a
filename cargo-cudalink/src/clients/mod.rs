//! What the well-known crates need of CUDA, told by their features.

mod run_time;

pub use run_time::{ClientArtifact, run_time_loads};

use crate::helper::catalog::{self, LibrarySpec};
use crate::helper::config::{LibraryRequest, LinkMode, Needs};
use crate::helper::host::files;
use crate::helper::text::push_unique;
use crate::helper::version::Requirement;
use anyhow::Result;
use cargo_metadata::Package;
use cudalink_build::Version;
use std::path::Path;

/// One of cudarc's modules, named like its feature.
#[derive(Debug)]
pub struct Module {
    pub name: &'static str,
    pub library: &'static str,
    /// How the names of the library's functions start.
    pub prefixes: &'static [&'static str],
}

#[rustfmt::skip]
pub static CUDARC_MODULES: &[Module] = &[
    Module { name: "driver", library: "cuda", prefixes: &["cuInit", "cuDriverGetVersion"] },
    Module { name: "runtime", library: "cudart", prefixes: &["cudaRuntimeGet", "cudaDriverGet", "cudaGet", "cudaSetDevice", "cudaMalloc", "cudaMemcpy", "cudaDeviceSync"] },
    Module { name: "nvrtc", library: "nvrtc", prefixes: &["nvrtcCreateProgram", "nvrtcVersion", "nvrtcGet"] },
    Module { name: "cublas", library: "cublas", prefixes: &["cublasCreate", "cublasGet"] },
    Module { name: "cublaslt", library: "cublasLt", prefixes: &["cublasLtCreate", "cublasLtGet"] },
    Module { name: "curand", library: "curand", prefixes: &["curandCreateGenerator", "curandGet"] },
    Module { name: "cufft", library: "cufft", prefixes: &["cufftPlan", "cufftCreate", "cufftGet"] },
    Module { name: "cusparse", library: "cusparse", prefixes: &["cusparseCreate", "cusparseGet"] },
    Module { name: "cusolver", library: "cusolver", prefixes: &["cusolverDnCreate", "cusolverSpCreate", "cusolverGet"] },
    Module { name: "cusolvermg", library: "cusolverMg", prefixes: &["cusolverMgCreate"] },
    Module { name: "cudnn", library: "cudnn", prefixes: &["cudnnCreate", "cudnnGet"] },
    Module { name: "nccl", library: "nccl", prefixes: &["ncclCommInit", "ncclGet"] },
    Module { name: "cutensor", library: "cutensor", prefixes: &["cutensorCreate", "cutensorGet"] },
    Module { name: "cufile", library: "cufile", prefixes: &["cuFileDriverOpen", "cuFileHandleRegister", "cuFileGet"] },
    Module { name: "cupti", library: "cupti", prefixes: &["cuptiSubscribe", "cuptiActivity", "cuptiGet"] },
    Module { name: "nvtx", library: "nvToolsExt", prefixes: &["nvtxRange", "nvtxMark"] },
];

#[derive(Clone, Debug, Default)]
pub struct Cudarc {
    /// Its own version.
    pub release: Option<Version>,
    pub modules: Vec<&'static Module>,
    /// Modules that are on, but that no source mentions.
    pub unused: Vec<&'static Module>,
    pub is_linked: bool,
    /// The release that it is built for, if a feature or the build has said.
    pub cuda: Option<Version>,
    /// The releases that it can be built for, oldest first.
    pub accepted: Vec<Version>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Ort {
    pub is_dynamic: bool,
    pub uses_cuda: bool,
    pub uses_tensorrt: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Clients {
    pub cudarc: Option<Cudarc>,
    pub ort: Option<Ort>,
    /// Present with torch-sys, holding the release that it expects if its source says.
    pub torch: Option<Option<Version>>,
    /// Whether a dependency compiles kernels and links the runtime, as candle does.
    pub needs_nvcc: bool,
}

impl Clients {
    pub fn of<'a>(packages: impl Iterator<Item = (&'a Package, Vec<String>)>) -> Self {
        let mut clients = Self::default();
        for (package, features) in packages {
            let has = |name: &str| features.iter().any(|feature| feature == name);
            match package.name.as_str() {
                "cudarc" => clients.merge(Self {
                    cudarc: Some(Cudarc::of(package, &features)),
                    ..Self::default()
                }),
                "ort" => {
                    let (is_dynamic, uses_tensorrt) = (has("load-dynamic"), has("tensorrt"));
                    clients.ort = Some(Ort {
                        is_dynamic,
                        uses_cuda: has("cuda") || uses_tensorrt,
                        uses_tensorrt,
                    });
                }
                "torch-sys" => clients.torch = Some(expected_torch(package)),
                "candle-kernels" | "candle-flash-attn" => clients.needs_nvcc = true,
                _ => {}
            }
        }
        clients
    }

    pub fn merge(&mut self, other: Self) {
        match (&mut self.cudarc, other.cudarc) {
            (Some(own), Some(other)) => {
                let new: Vec<_> = other
                    .modules
                    .into_iter()
                    .filter(|new| !own.modules.iter().any(|m| m.name == new.name))
                    .collect();
                own.modules.extend(new);
                own.is_linked |= other.is_linked;
                own.accepted.retain(|version| other.accepted.contains(version));
            }
            (own, other) => *own = own.take().or(other),
        }
        (self.ort, self.torch) = (self.ort.or(other.ort), self.torch.or(other.torch));
        self.needs_nvcc |= other.needs_nvcc;
    }

    /// cudarc's default features are many, and it opens a library only when a module is used. So
    /// a module counts only if the source in one of these directories names it.
    pub fn keep_used(&mut self, users: &[&Path]) {
        let Some(cudarc) = self.cudarc.as_mut().filter(|cudarc| !cudarc.is_linked) else { return };
        let is_source_dir = |entry: &walkdir::DirEntry| {
            entry.depth() == 0
                || !matches!(entry.file_name().as_encoded_bytes(), b"target" | [b'.', ..])
        };
        let entries = users
            .iter()
            .flat_map(|dir| walkdir::WalkDir::new(dir).into_iter().filter_entry(is_source_dir))
            .flatten();
        let sources = entries
            .filter(|entry| entry.path().extension().is_some_and(|extension| extension == "rs"));
        let mut words = Vec::new();
        for text in sources
            .filter_map(|entry| files::read_text(entry.path()).ok())
            .filter(|text| text.contains("cudarc"))
        {
            let named = text
                .split(|c: char| !c.is_alphanumeric() && c != '_')
                .filter_map(|word| cudarc.modules.iter().find(|m| m.name == word));
            named.for_each(|module| push_unique(&mut words, module.name));
        }
        if !words.is_empty() {
            (cudarc.modules, cudarc.unused) =
                cudarc.modules.iter().partition(|module| words.contains(&module.name));
        }
    }

    pub fn needs(&self) -> Result<Needs> {
        let mut needs = Needs { nvcc: self.needs_nvcc, ..Needs::default() };
        let request =
            |name, mode| catalog::lookup(name).map(|spec| LibraryRequest::new(spec, mode));
        if let Some(cudarc) = &self.cudarc {
            needs.cuda = cudarc.requirement()?;
            let mode = if cudarc.is_linked { LinkMode::Link } else { LinkMode::Load };
            cudarc.libraries().try_for_each(|spec| needs.add(LibraryRequest::new(spec, mode)))?;
        }
        if self.needs_nvcc {
            needs.add(request("cudart", LinkMode::Link)?)?;
        }
        if self.torch.is_some() {
            // tch calls nothing in libtorch_cuda, so the linker would drop it and CUDA with it.
            needs.add(LibraryRequest { keep: true, ..request("torch", LinkMode::Link)? })?;
        }
        if self.ort.is_some_and(|ort| ort.is_dynamic) {
            needs.add(request("onnxruntime", LinkMode::Load)?)?;
        } else if self.ort.is_some_and(|ort| ort.uses_cuda) {
            catalog::lookup("onnxruntime")?
                .needs
                .iter()
                .try_for_each(|name| needs.add(request(name, LinkMode::Load)?))?;
        }
        Ok(needs)
    }

    /// Whether the program asks for a part that a library opens on request, if a client tells.
    pub fn uses_part(&self, stem: &str) -> Option<bool> {
        self.ort
            .map(|ort| if stem.ends_with("tensorrt") { ort.uses_tensorrt } else { ort.uses_cuda })
    }

    /// A warning if a client is written for another release of this library.
    pub fn release_mismatch(
        &self,
        library: &LibrarySpec,
        found: Option<Version>,
    ) -> Option<String> {
        if *library != catalog::TORCH {
            return None;
        }
        let (expected, found) = (self.torch??, found?);
        (expected.truncated(2) != found.truncated(2))
            .then(|| format!("torch-sys expects torch {expected}, and this is torch {found}"))
    }
}

impl Cudarc {
    fn of(package: &Package, features: &[String]) -> Self {
        // `cuda-12090` is 12.9.
        let release = |feature: &String| {
            let number: u32 = feature.strip_prefix("cuda-")?.parse().ok()?;
            Some(Version::new(&[number / 1000, number % 1000 / 10]))
        };
        let mut accepted: Vec<Version> = package.features.keys().filter_map(release).collect();
        accepted.sort();
        let is_on = |module: &&Module| {
            features.iter().any(|feature| feature.split('-').next() == Some(module.name))
        };
        Self {
            modules: CUDARC_MODULES.iter().filter(is_on).collect(),
            unused: Vec::new(),
            release: Version::leading(&package.version.to_string()),
            is_linked: features
                .iter()
                .any(|feature| feature == "dynamic-linking" || feature == "static-linking"),
            cuda: features.iter().filter_map(release).max(),
            accepted,
        }
    }

    pub fn libraries(&self) -> impl Iterator<Item = &'static LibrarySpec> {
        self.modules.iter().filter_map(|module| catalog::by_name(module.library))
    }

    fn requirement(&self) -> Result<Requirement> {
        Ok(match (self.cuda, self.accepted.first(), self.accepted.last()) {
            (Some(fixed), ..) => Requirement::within(fixed.truncated(1)),
            (None, Some(oldest), Some(newest)) => {
                Requirement::parse(&format!(">={oldest}, <={newest}"))?
            }
            _ => Requirement::default(),
        })
    }

    /// The value of `CUDARC_CUDA_VERSION` for an installation. cudarc panics on one it does not list.
    pub fn setting_for(&self, cuda: Version) -> Option<String> {
        let of_major = || self.accepted.iter().filter(|accepted| accepted.major() == cuda.major());
        let nearest = of_major().rfind(|accepted| **accepted <= cuda).or_else(|| of_major().next());
        let version = if self.accepted.is_empty() { cuda } else { *nearest? };
        Some(format!("{}0{}0", version.major(), version.minor().unwrap_or(0)))
    }
}

fn expected_torch(package: &Package) -> Option<Version> {
    let script = files::read_text(&crate::cargo::graph::dir_of(package).join("build.rs")).ok()?;
    Version::leading(script.split_once("const TORCH_VERSION")?.1.split_once('"')?.1)
}
