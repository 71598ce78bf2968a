//! What the chosen libraries load in turn, and whether they can find it by themselves.

use super::{Found, Selection, release};
use crate::binary::{Binary, tag};
use crate::catalog::{self, FileName, Need, Role};
use crate::config::{Mode, Request};
use crate::host::{Host, files};
use crate::lean::Lean;
use std::path::{Path, PathBuf};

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
    pub reach: Reach,
    /// Whether a linked library leads to it, rather than only ones in `load`.
    pub is_behind_link: bool,
}

struct Visit<'a> {
    path: PathBuf,
    owner: &'a Found,
    is_opened: bool,
    is_behind_link: bool,
}

pub(super) fn of(host: &Host, selection: &Selection) -> Vec<Companion> {
    let shared = selection.libraries.iter().filter(|chosen| !chosen.request.statically);
    let mut queue: Vec<Visit<'_>> = shared
        .map(|chosen| {
            let is_linked = chosen.request.mode == Mode::Link;
            Visit {
                path: chosen.found.path.clone(),
                owner: &chosen.found,
                is_opened: !is_linked,
                is_behind_link: is_linked,
            }
        })
        .gather();
    let mut companions: Vec<Companion> = Vec::new();
    let mut next = 0;
    while let Some(visit) = queue.get(next) {
        next += 1;
        let Ok(binary) = host.binary(&visit.path) else { continue };
        let mut further = Vec::new();
        for (path, edge) in wanted_by(host, selection, visit, &binary) {
            let reach = if edge.is_by_path { Reach::Own } else { reach(&binary, visit, &path) };
            match companions.iter_mut().find(|known| known.path == path) {
                Some(known) => {
                    known.reach = known.reach.max(reach);
                    known.is_behind_link |= visit.is_behind_link;
                }
                None => companions.push(Companion {
                    path: path.clone(),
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

struct Edge {
    is_opened: bool,
    is_by_path: bool,
}

fn wanted_by(
    host: &Host,
    selection: &Selection,
    visit: &Visit<'_>,
    binary: &Binary,
) -> Vec<(PathBuf, Edge)> {
    let mut wanted = Vec::new();
    for name in binary.needed() {
        let Some(parsed) = FileName::parse(&name) else { continue };
        let beside = files::dir_of(&visit.path).join(&name);
        // Beside conda's cuDNN lies all of conda, which is none of our business.
        let is_ours = parsed.family().is_some() || !visit.owner.spec.is_nvidias();
        let path = locate(host, selection, visit, binary, parsed.stem)
            .or((is_ours && beside.is_file()).then_some(beside));
        wanted.extend(path.map(|path| (path, Edge { is_opened: false, is_by_path: false })));
    }
    let file_name = files::name_of(&visit.path);
    for opens in FileName::parse(&file_name).into_iter().flat_map(catalog::opened_by) {
        let beside = || part_beside(host, &visit.path, opens.opened, opens.need);
        let path = match catalog::by_name(opens.opened) {
            Some(_) => locate(host, selection, visit, binary, opens.opened),
            None => beside(),
        };
        wanted.extend(path.map(|path| (path, Edge { is_opened: true, is_by_path: opens.beside })));
    }
    wanted
}

fn part_beside(host: &Host, opener: &Path, stem: &str, need: Need) -> Option<PathBuf> {
    let abi = |path: &Path| FileName::parse(&files::name_of(path))?.abi();
    let parts = release::siblings_among(opener, &host.list(files::dir_of(opener)), stem);
    let part = parts.iter().find(|part| abi(part) == abi(opener)).or(parts.first()).cloned();
    part.inspect(|part| _ = (need == Need::Always).then(|| host.watch(part)))
}

/// A catalog library: the chosen copy, else the one that the asker finds by itself, else the
/// toolkit's, else one from the asker's installation.
fn locate(
    host: &Host,
    selection: &Selection,
    visit: &Visit<'_>,
    binary: &Binary,
    stem: &str,
) -> Option<PathBuf> {
    let spec = catalog::by_name(stem).filter(|spec| spec.role != Role::Driver)?;
    if let Some(chosen) = selection.library(spec.name).filter(|chosen| !chosen.request.statically) {
        return Some(chosen.found.path.clone());
    }
    let major = visit.owner.cuda_major.or(selection.cuda.map(|version| version.major()));
    let request = Request::new(spec, Mode::Link);
    let own = visit.owner.installation.find(host, &request, major).ok().map(|found| found.path);
    let in_toolkit =
        || Some(selection.installation.as_ref()?.find(host, &request, major).ok()?.path);
    own.clone().filter(|path| reach(binary, visit, path) == Reach::Own).or_else(in_toolkit).or(own)
}

fn reach(binary: &Binary, visit: &Visit<'_>, wanted: &Path) -> Reach {
    let Some(elf) = binary.elf() else { return Reach::Inherited };
    let runpath = elf.text(tag::RUNPATH);
    let origin = files::dir_of(&visit.path).to_string_lossy();
    let list = runpath.clone().or_else(|| elf.text(tag::RPATH)).unwrap_or_default();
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
