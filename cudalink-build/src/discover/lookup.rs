//! Looking for one library in one installation.

use super::layout::Place;
use super::packages::Package;
use super::{Installation, Layout, Rejection, release};
use crate::Version;
use crate::binary::Binary;
use crate::catalog::{FileName, LibrarySpec, Role};
use crate::config::{LibraryRequest, LinkMode};
use crate::host::{Host, files};
use std::path::{Path, PathBuf};
use std::sync::Arc;

#[derive(Clone, Debug)]
pub struct LocatedLibrary {
    pub spec: &'static LibrarySpec,
    pub installation: Arc<Installation>,
    /// The file under the name that programs ask the loader for, where it has that name.
    pub path: PathBuf,
    pub version: Option<Version>,
    /// The CUDA major that it was built for, if anything tells.
    pub cuda_major: Option<u32>,
    /// For static linking: its archive, and those that this one needs.
    pub archives: Vec<PathBuf>,
    has_soname: bool,
}

impl LocatedLibrary {
    pub fn dir(&self) -> &Path {
        files::dir_of(&self.path)
    }

    pub fn abi(&self) -> Option<u32> {
        FileName::parse(&files::name_of(&self.path))?.abi()
    }

    fn check(&self, request: &LibraryRequest, cuda_major: Option<u32>) -> Result<(), Rejection> {
        let spec = self.spec;
        let fits = |wanted| match self.cuda_major {
            Some(built_for) => built_for == wanted,
            None => self.abi().is_none_or(|abi| spec.abi_fits(abi, wanted)),
        };
        if let Some(wanted) = cuda_major.filter(|wanted| !fits(*wanted)) {
            return Err(Rejection::OtherMajor {
                spec,
                file: self.path.clone(),
                built_for: self.cuda_major,
                wanted,
            });
        }
        if !request.version.is_any()
            && self.version.and_then(|v| request.version.check(v)) != Some(true)
        {
            return Err(Rejection::LibraryVersion {
                spec,
                found: self.version,
                wanted: request.version.clone(),
            });
        }
        if request.mode == LinkMode::Link && !self.has_soname {
            return Err(unusable(
                &self.path,
                "no file beside it is named after its soname, so it can be in `load` but not in `link`",
            ));
        }
        match &request.inherited {
            Some(chosen) if !request.statically && *chosen != self.path => {
                Err(Rejection::NotInherited { spec, chosen: chosen.clone() })
            }
            _ => Ok(()),
        }
    }
}

impl Installation {
    /// The best copy that meets a request, or the most telling reason why there is none.
    pub fn find(
        self: &Arc<Self>,
        host: &Host,
        request: &LibraryRequest,
        cuda_major: Option<u32>,
    ) -> Result<LocatedLibrary, Rejection> {
        let copies = if request.statically {
            vec![self.archives(host, request.spec, cuda_major)]
        } else {
            self.copies(host, request.spec)
        };
        let mut first_reason = None;
        for copy in copies {
            match copy.and_then(|found| found.check(request, cuda_major).map(|()| found)) {
                Ok(found) => return Ok(found),
                Err(reason) => _ = first_reason.get_or_insert(reason),
            }
        }
        Err(first_reason.unwrap_or(Rejection::Lacks(request.spec)))
    }

    /// Every shared copy of a library, best first.
    pub fn copies(
        self: &Arc<Self>,
        host: &Host,
        spec: &'static LibrarySpec,
    ) -> Vec<Result<LocatedLibrary, Rejection>> {
        let mut copies = Vec::new();
        let mut seen = Vec::new();
        for place in self.library_places(host, spec) {
            let names = match host.try_list(&place.dir) {
                Ok(names) => names,
                Err(cause) => {
                    copies.push(Err(unusable(&place.dir, cause)));
                    continue;
                }
            };
            let mut names: Vec<(&String, FileName<'_>)> = names
                .iter()
                .filter(|name| {
                    host.target.is_windows()
                        || name.get(3..).is_some_and(|rest| rest.starts_with(spec.name))
                })
                .filter_map(|name| Some((name, FileName::parse(name)?)))
                .filter(|(_, parsed)| parsed.is(spec) && parsed.is_dll == host.target.is_windows())
                .collect();
            // The unversioned link is the administrator's choice among several releases.
            names.sort_by_key(|(_, parsed)| {
                (parsed.version.is_some(), std::cmp::Reverse(parsed.version), parsed.is_renamed)
            });
            watch_for_arrival(host, spec, &place.dir);
            for path in names.iter().map(|(name, _)| place.dir.join(name)) {
                let real = host.real(&path);
                if !seen.contains(&real) {
                    seen.push(real);
                    copies.push(self.examine(host, spec, &place, &path));
                }
            }
        }
        copies
    }

    fn examine(
        self: &Arc<Self>,
        host: &Host,
        spec: &'static LibrarySpec,
        place: &Place,
        file: &Path,
    ) -> Result<LocatedLibrary, Rejection> {
        self.watch(host, file);
        let binary = open_for_target(host, file)?;
        let soname = binary.soname().map(|soname| place.dir.join(soname));
        let has_soname = soname.as_ref().is_none_or(|soname| host.is_file(soname));
        let path = soname.filter(|_| has_soname).unwrap_or_else(|| file.to_owned());
        let mut found = LocatedLibrary { has_soname, ..self.found(spec, path, place) };
        self.describe(host, &mut found);
        Ok(found)
    }

    fn found(
        self: &Arc<Self>,
        spec: &'static LibrarySpec,
        path: PathBuf,
        place: &Place,
    ) -> LocatedLibrary {
        let (installation, cuda_major) = (self.clone(), place.cuda_major);
        LocatedLibrary {
            spec,
            installation,
            path,
            version: None,
            cuda_major,
            archives: Vec::new(),
            has_soname: true,
        }
    }

    /// Fills in the version and the CUDA major: from package metadata, else from the files.
    fn describe(&self, host: &Host, found: &mut LocatedLibrary) {
        let spec = found.spec;
        if let Some(package) = self.wheel_of(found) {
            host.watch(&package.record);
            found.version = Some(package.version);
            found.cuda_major = package.cuda_suffix().or(found.cuda_major);
        }
        if spec.role == Role::AddOn && found.cuda_major.is_none() {
            found.cuda_major = self
                .conda_cuda()
                .map(|version| version.major())
                .or_else(|| release::built_for(&found.path));
        }
        let in_name =
            FileName::parse(&files::name_of(&host.real(&found.path))).and_then(|name| name.version);
        let in_header =
            || release::in_header(host, &self.header_dir(host, spec, found.cuda_major)?, spec);
        found.version = (found.version.or(in_name.filter(|version| version.parts().len() > 2)))
            .or_else(in_header)
            .or(in_name);
    }

    /// The wheel that installed a file. The cu11 and cu12 wheels share their directories.
    fn wheel_of(&self, found: &LocatedLibrary) -> Option<&Package> {
        if self.layout != Layout::Wheels
            || (found.dir().ends_with("torch/lib") && found.spec.name != "torch")
        {
            return None;
        }
        let edition = if found.dir().to_string_lossy().contains("cudnn_jit") { "-jit" } else { "" };
        let plain_name = found.spec.wheel_name(found.cuda_major.unwrap_or(12));
        let plain_name =
            plain_name.replace(&format!("-cu{}", found.cuda_major.unwrap_or(12)), edition);
        let fits = |package: &&Package| match (package.cuda_suffix(), found.cuda_major) {
            (Some(suffix), Some(place)) => suffix == place,
            (Some(suffix), None) => found.abi().is_none_or(|abi| found.spec.abi_fits(abi, suffix)),
            (None, place) => place.is_some() || found.spec.role == Role::AddOn,
        };
        let owners: Vec<_> =
            self.packages.iter().filter(|p| p.plain_name() == plain_name).filter(fits).collect();
        match owners[..] {
            [only] => Some(only),
            _ => owners.into_iter().find(|package| package.is_intact()),
        }
    }

    /// A link-time file, such as a stub or an archive, of one CUDA major.
    pub fn link_file(
        &self,
        host: &Host,
        spec: &LibrarySpec,
        name: &str,
        cuda_major: Option<u32>,
    ) -> Option<PathBuf> {
        self.link_place(host, spec, name, cuda_major).map(|place| place.dir.join(name))
    }

    fn link_place(
        &self,
        host: &Host,
        spec: &LibrarySpec,
        name: &str,
        cuda_major: Option<u32>,
    ) -> Option<Place> {
        // A wheel directory without a major in its name is from before the merged layout.
        let is_old_wheel = |place: &Place| {
            self.layout == Layout::Wheels && spec.role != Role::AddOn && place.cuda_major.is_none()
        };
        let fits = |place: &Place| {
            cuda_major.is_none_or(|major| {
                place.cuda_major.map_or(major < 13 || !is_old_wheel(place), |own| own == major)
            })
        };
        self.link_places(host, spec)
            .into_iter()
            .filter(fits)
            .find(|place| host.is_file(&place.dir.join(name)))
    }

    fn archives(
        self: &Arc<Self>,
        host: &Host,
        spec: &'static LibrarySpec,
        cuda_major: Option<u32>,
    ) -> Result<LocatedLibrary, Rejection> {
        let mut found: Option<LocatedLibrary> = None;
        for entry in spec.archives {
            let stem = entry.stem;
            let name = if host.target.is_windows() {
                format!("{stem}.lib")
            } else {
                format!("lib{stem}.a")
            };
            // The archives that it needs may be in another library's wheel.
            let owner = crate::catalog::by_name(stem.trim_end_matches("_static"))
                .or(crate::catalog::by_name("cudart"));
            let place = [Some(spec), owner]
                .into_iter()
                .flatten()
                .find_map(|s| self.link_place(host, s, &name, cuda_major));
            match place {
                Some(place) => {
                    let path = place.dir.join(&name);
                    self.watch(host, &path);
                    found
                        .get_or_insert_with(|| self.found(spec, path.clone(), &place))
                        .archives
                        .push(path);
                }
                None if entry.is_optional => {}
                None => return Err(Rejection::LacksArchive(spec, name)),
            }
        }
        let mut found = found.ok_or(Rejection::Lacks(spec))?;
        self.describe(host, &mut found);
        Ok(found)
    }
}

pub(super) fn open_for_target(host: &Host, file: &Path) -> Result<Arc<Binary>, Rejection> {
    let binary = host.binary(file).map_err(|cause| match (file.read_link(), file.exists()) {
        (Ok(target), false) => {
            unusable(file, format!("it is a dangling symlink to {}", target.display()))
        }
        _ => unusable(file, cause),
    })?;
    match binary.platform() {
        platform if platform == (host.target.os, host.target.arch) => Ok(binary),
        (_, arch) => Err(unusable(
            file,
            format!("it is built for {}, not for {}", arch.name(), host.target.triple),
        )),
    }
}

fn unusable(path: &Path, cause: impl ToString) -> Rejection {
    Rejection::Unusable { path: path.to_owned(), cause: cause.to_string() }
}

/// Watches the names that the library would have. The directory itself changes too often.
fn watch_for_arrival(host: &Host, spec: &LibrarySpec, dir: &Path) {
    let is_dll = host.target.is_windows();
    let numbered = spec.known_abis().iter().map(|abi| Some(*abi));
    numbered.chain([None]).for_each(|abi| host.watch(&dir.join(spec.file_name(abi, is_dll))));
}
