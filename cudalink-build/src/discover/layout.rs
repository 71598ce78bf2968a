//! Where in an installation its libraries, headers, stubs and compiler are.

use super::{Installation, Layout};
use crate::catalog::{KNOWN_MAJORS, LibrarySpec};
use crate::host::Host;
use crate::target::Arch;
use crate::text::push_unique;
use std::path::{Path, PathBuf};

/// A directory, and the CUDA major that its place implies.
#[derive(Debug, PartialEq)]
pub struct Place {
    pub dir: PathBuf,
    pub cuda_major: Option<u32>,
}

impl Place {
    fn plain(dir: PathBuf) -> Self {
        Self { dir, cuda_major: None }
    }

    fn join(&self, below: &str) -> Self {
        Self {
            dir: if below.is_empty() { self.dir.clone() } else { self.dir.join(below) },
            ..*self
        }
    }
}

impl Installation {
    fn prefixes(&self, host: &Host, wheel_dirs: &[&str]) -> Vec<Place> {
        if self.layout != Layout::Wheels {
            let is_windows_conda = self.layout == Layout::Conda && host.target.is_windows();
            let prefix = |root: &PathBuf| {
                Place::plain(root.clone()).join(if is_windows_conda { "Library" } else { "" })
            };
            return self.roots.iter().map(prefix).collect();
        }
        let nvidia = self.root().join("nvidia");
        let merged = host.versioned(&nvidia, "cu").into_iter();
        let mut prefixes: Vec<Place> =
            merged.map(|(version, dir)| Place { dir, cuda_major: Some(version.major()) }).collect();
        let newest = nvidia.join(format!("cu{}", KNOWN_MAJORS[2]));
        if !prefixes.iter().any(|prefix| prefix.dir == newest) {
            host.watch(&newest);
        }
        // Some builds of PyTorch carry their own CUDA.
        for dir in wheel_dirs.iter().chain(&["torch"]) {
            push_unique(
                &mut prefixes,
                Place::plain(self.root().join(dir.split('/').collect::<PathBuf>())),
            );
        }
        prefixes.retain(|prefix| host.is_dir(&prefix.dir));
        prefixes
    }

    /// Subdirectories that exist, and below them those named for a CUDA version, as in cuDNN's
    /// Windows installer (`bin/12.9/x64`) and cuTENSOR's archives (`lib/12`).
    fn places(&self, host: &Host, spec: &LibrarySpec, subdirs: &[String]) -> Vec<Place> {
        let mut places = Vec::new();
        for prefix in self.prefixes(host, spec.wheel.dirs) {
            for place in
                subdirs.iter().map(|sub| prefix.join(sub)).filter(|place| host.is_dir(&place.dir))
            {
                let has_levels = self.layout == Layout::Prefix && place.dir != prefix.dir;
                let levels = if has_levels { host.versioned(&place.dir, "") } else { Vec::new() };
                places.push(place);
                for (version, dir) in levels.into_iter().filter(|(_, dir)| dir.is_dir()) {
                    let level = Place { dir, cuda_major: Some(version.major()) };
                    places.extend(
                        [level.join(windows_arch(host)), level]
                            .into_iter()
                            .filter(|p| p.dir.is_dir()),
                    );
                }
            }
        }
        places
    }

    /// Narrow directories come first: conda's `lib` also holds its libstdc++ and OpenSSL.
    fn library_subdirs(&self, host: &Host) -> Vec<String> {
        if host.target.is_windows() {
            let by_arch =
                [format!("bin/{}", windows_arch(host)), format!("bin/{}", host.target.arch.name())];
            let nvvm = format!("nvvm/{}", by_arch[0]);
            return [
                &by_arch[..],
                &owned(&["bin", "lib", &nvvm, "nvvm/bin", "extras/CUPTI/lib64", ""]),
            ]
            .concat();
        }
        if self.layout == Layout::Wheels {
            return owned(&["lib", "lib64", ""]);
        }
        let multiarch = format!("lib/{}", host.target.multiarch());
        let (current, cutensor) =
            (format!("{multiarch}/nvidia/current"), format!("{multiarch}/libcutensor"));
        let rest = owned(&[
            "lib64",
            &multiarch,
            &current,
            &cutensor,
            "lib",
            "nvvm/lib64",
            "extras/CUPTI/lib64",
            "",
        ]);
        [target_dirs(host, "lib"), rest].concat()
    }

    pub(super) fn library_places(&self, host: &Host, spec: &LibrarySpec) -> Vec<Place> {
        self.places(host, spec, &self.library_subdirs(host))
    }

    /// Where link-time files are: stubs, static archives and import libraries.
    pub(super) fn link_places(&self, host: &Host, spec: &LibrarySpec) -> Vec<Place> {
        if host.target.is_windows() {
            return self.places(
                host,
                spec,
                &[format!("lib/{}", windows_arch(host)), "lib".to_owned()],
            );
        }
        let with_stubs = |place: Place| [place.join("stubs"), place];
        let mut places: Vec<Place> =
            self.library_places(host, spec).into_iter().flat_map(with_stubs).collect();
        places.retain(|place| host.is_dir(&place.dir));
        places
    }

    /// The directory that holds a library's header, for one CUDA major.
    pub fn header_dir(
        &self,
        host: &Host,
        spec: &LibrarySpec,
        cuda_major: Option<u32>,
    ) -> Option<PathBuf> {
        let mut subdirs = target_dirs(host, "include");
        subdirs.push(format!("include/{}", host.target.multiarch()));
        subdirs.extend(owned(&["include", "nvvm/include", "extras/CUPTI/include", ""]));
        let subdirs =
            if self.layout == Layout::Wheels { &["include".to_owned()] } else { &subdirs[..] };
        let mut places = self.places(host, spec, subdirs);
        places.retain(|place| {
            place.cuda_major.is_none() || cuda_major.is_none() || place.cuda_major == cuda_major
        });
        places.into_iter().map(|place| place.dir).find(|dir| host.is_file(&dir.join(spec.header)))
    }

    /// Directories that the runtime's headers include from, where those are packaged apart.
    pub fn extra_header_dirs(&self, runtime_headers: &Path) -> Vec<PathBuf> {
        let mut dirs = vec![runtime_headers.join("cccl")];
        if runtime_headers.ends_with("cuda_runtime/include") {
            dirs.extend(
                ["cuda_nvcc", "cuda_cccl"]
                    .iter()
                    .map(|part| self.root().join("nvidia").join(part).join("include")),
            );
        } else if self.layout == Layout::Prefix {
            dirs.extend(
                self.roots
                    .iter()
                    .map(|root| root.join("include"))
                    .filter(|dir| dir.join("crt").is_dir() || dir.join("nv").is_dir()),
            );
        }
        dirs.retain(|dir| {
            dir.is_dir()
                && crate::host::files::real(dir) != crate::host::files::real(runtime_headers)
        });
        dirs
    }

    pub fn nvcc(&self, host: &Host, cuda_major: u32) -> Option<PathBuf> {
        let prefixes = match &self.tools {
            Some(tools) => vec![Place::plain(tools.clone()), Place::plain(tools.join("Library"))],
            None => self.prefixes(host, &["nvidia/cuda_nvcc"]),
        };
        let file = format!("nvcc{}", std::env::consts::EXE_SUFFIX);
        (prefixes.iter().filter(|prefix| prefix.cuda_major.is_none_or(|major| major == cuda_major)))
            .map(|prefix| prefix.dir.join("bin").join(&file))
            .find(|path| host.is_file(path))
    }
}

fn owned(names: &[&str]) -> Vec<String> {
    names.iter().map(|name| name.to_string()).collect()
}

fn target_dirs(host: &Host, leaf: &str) -> Vec<String> {
    host.target.toolkit_targets().iter().map(|target| format!("targets/{target}/{leaf}")).collect()
}

fn windows_arch(host: &Host) -> &'static str {
    if host.target.arch == Arch::Aarch64 { "arm64" } else { "x64" }
}
