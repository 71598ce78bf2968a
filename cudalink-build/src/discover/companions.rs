//! What the chosen libraries load in turn, and whether they can find it by themselves.

use super::{Candidates, Installation, LocatedLibrary, Selection, release};
use crate::binary::Binary;
use crate::catalog::{self, FileName, LibrarySpec, Need, Role};
use crate::config::{LibraryRequest, LinkMode};
use crate::host::{Host, files};
use crate::text::push_unique;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// How a library's request for another gets answered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    /// By its own search path.
    Own,
    /// By the `DT_RPATH` of the file that links it.
    Inherited,
    /// By an executable's `DT_RPATH` only: an object opened at run time inherits from no other.
    Executable,
    /// By nothing: it has a `DT_RUNPATH`, which turns inheritance off.
    Blocked,
}

#[derive(Clone, Debug)]
pub struct Companion {
    pub path: PathBuf,
    /// The first library that asks for it.
    pub asker: PathBuf,
    pub reach: Reach,
    /// Whether a linked library leads to it, rather than only ones in `load`.
    pub is_behind_link: bool,
}

#[derive(Debug)]
struct Visit<'a> {
    path: PathBuf,
    owner: &'a LocatedLibrary,
    is_opened: bool,
    is_behind_link: bool,
}

#[derive(Debug)]
struct Finder<'a, 'h> {
    host: &'a Host,
    selection: &'a Selection,
    candidates: &'a mut Candidates<'h>,
}

/// What no installation has is added to the candidates' warnings.
pub(super) fn of(
    host: &Host,
    selection: &Selection,
    candidates: &mut Candidates<'_>,
) -> Vec<Companion> {
    let mut finder = Finder { host, selection, candidates };
    let shared = selection.libraries.iter().filter(|chosen| !chosen.request.statically);
    let mut queue: Vec<Visit<'_>> = shared
        .map(|chosen| {
            let is_linked = chosen.request.mode == LinkMode::Link;
            Visit {
                path: chosen.found.path.clone(),
                owner: &chosen.found,
                is_opened: !is_linked,
                is_behind_link: is_linked,
            }
        })
        .collect();
    let mut companions: Vec<Companion> = Vec::new();
    let mut next = 0;
    while let Some(visit) = queue.get(next) {
        next += 1;
        let Ok(binary) = host.binary(&visit.path) else { continue };
        let mut further = Vec::new();
        for (path, edge) in finder.wanted_by(visit, &binary) {
            let reach = if edge.is_by_path { Reach::Own } else { reach(&binary, visit, &path) };
            match companions.iter_mut().find(|known| known.path == path) {
                Some(known) => {
                    known.reach = known.reach.max(reach);
                    known.is_behind_link |= visit.is_behind_link;
                }
                None => companions.push(Companion {
                    path: path.clone(),
                    asker: visit.path.clone(),
                    reach,
                    is_behind_link: visit.is_behind_link,
                }),
            }
            further.push(Visit { path, is_opened: visit.is_opened || edge.is_opened, ..*visit });
        }
        for new in further {
            if !queue.iter().any(|old| old.path == new.path && old.is_opened >= new.is_opened) {
                queue.push(new);
            }
        }
    }
    companions
}

#[derive(Debug)]
struct Edge {
    is_opened: bool,
    is_by_path: bool,
}

impl Finder<'_, '_> {
    fn wanted_by(&mut self, visit: &Visit<'_>, binary: &Binary) -> Vec<(PathBuf, Edge)> {
        let mut wanted = Vec::new();
        for name in binary.needed() {
            let Some(parsed) = FileName::parse(&name) else { continue };
            let beside = files::dir_of(&visit.path).join(&name);
            // Beside conda's cuDNN lies all of conda, which is none of our business.
            let is_ours = parsed.family().is_some() || !visit.owner.spec.is_from_nvidia();
            let spec = catalog::by_name(parsed.stem).filter(|spec| spec.role != Role::Driver);
            let mut path = spec.and_then(|spec| self.nearby(visit, binary, spec));
            path = path.or((is_ours && beside.is_file()).then_some(beside));
            if let (None, Some(spec)) = (&path, spec)
                && reach(binary, visit, name.as_ref()) != Reach::Own
            {
                path = self.elsewhere(visit, spec);
                if path.is_none() {
                    let warning = format!(
                        "{} needs {name}, which no installation has; run `cargo cudalink install {}`",
                        files::name_of(&visit.path),
                        spec.name
                    );
                    push_unique(&mut self.candidates.warnings, warning);
                }
            }
            wanted.extend(path.map(|path| (path, Edge { is_opened: false, is_by_path: false })));
        }
        let file_name = files::name_of(&visit.path);
        for opens in FileName::parse(&file_name).into_iter().flat_map(catalog::opened_by) {
            let path = match catalog::by_name(opens.opened) {
                Some(spec) if spec.role == Role::Driver => None,
                Some(spec) if visit.owner.spec.role != Role::AddOn => {
                    self.nearby(visit, binary, spec)
                }
                Some(spec) => {
                    self.nearby(visit, binary, spec).or_else(|| self.elsewhere(visit, spec))
                }
                None => part_beside(self.host, &visit.path, opens.opened, opens.need),
            };
            wanted.extend(path.map(|path| {
                (
                    path,
                    Edge {
                        is_opened: true,
                        is_by_path: opens.naming == catalog::Naming::BesideOpener,
                    },
                )
            }));
        }
        wanted
    }

    /// The chosen copy, else the one that the asker finds by itself, else the toolkit's, else one
    /// from the asker's installation.
    fn nearby(
        &self,
        visit: &Visit<'_>,
        binary: &Binary,
        spec: &'static LibrarySpec,
    ) -> Option<PathBuf> {
        for chosen in self.selection.libraries.iter().filter(|chosen| !chosen.request.statically) {
            if chosen.found.spec == spec {
                return Some(chosen.found.path.clone());
            }
            if chosen.found.spec.linked_with.contains(&spec.name) {
                return self.copy_in(&chosen.found.installation, visit, spec);
            }
        }
        let own = self.copy_in(&visit.owner.installation, visit, spec);
        let in_toolkit = || self.copy_in(self.selection.installation.as_ref()?, visit, spec);
        own.clone()
            .filter(|path| reach(binary, visit, path) == Reach::Own)
            .or_else(in_toolkit)
            .or(own)
    }

    /// An add-on may lie apart from any toolkit.
    fn elsewhere(&mut self, visit: &Visit<'_>, spec: &'static LibrarySpec) -> Option<PathBuf> {
        for index in 0.. {
            let installation = self.candidates.get(index).ok()??;
            if let Some(path) = self.copy_in(&installation, visit, spec) {
                return Some(path);
            }
        }
        None
    }

    fn copy_in(
        &self,
        installation: &Arc<Installation>,
        visit: &Visit<'_>,
        spec: &'static LibrarySpec,
    ) -> Option<PathBuf> {
        let major = visit.owner.cuda_major.or(self.selection.cuda.map(|version| version.major()));
        Some(
            installation
                .find(self.host, &LibraryRequest::new(spec, LinkMode::Link), major)
                .ok()?
                .path,
        )
    }
}

fn part_beside(host: &Host, opener: &Path, stem: &str, need: Need) -> Option<PathBuf> {
    let abi = |path: &Path| FileName::parse(&files::name_of(path))?.abi();
    let parts = release::siblings_among(opener, &host.list(files::dir_of(opener)), stem);
    let part = parts.iter().find(|part| abi(part) == abi(opener)).or(parts.first()).cloned();
    part.inspect(|part| _ = (need == Need::Always).then(|| host.watch(part)))
}

fn reach(binary: &Binary, visit: &Visit<'_>, wanted: &Path) -> Reach {
    if binary.elf().is_none() {
        return Reach::Inherited;
    }
    let runpath = binary.runpath_text();
    let origin = files::dir_of(&visit.path).to_string_lossy();
    let list = runpath.clone().or_else(|| binary.rpath_text()).unwrap_or_default();
    let leads_there = |entry: &str| {
        let dir = PathBuf::from(entry.replace("${ORIGIN}", &origin).replace("$ORIGIN", &origin));
        dir.is_absolute() && dir.join(&*files::name_of(wanted)).is_file()
    };
    match (list.split(':').any(leads_there), runpath, visit.is_opened) {
        (true, ..) => Reach::Own,
        (_, Some(_), _) => Reach::Blocked,
        (.., true) => Reach::Executable,
        _ => Reach::Inherited,
    }
}
