//! musl's search: both tags are inherited, there is no cache, and the first file that opens is final.

use super::search::{Hit, Query, Rules};
use super::tokens::{self, Token};
use super::{Files, LoadError, ObjectId, Opened, Process, SearchDir, Via};
use crate::helper::host::files::{dir_of, name_of};
use crate::text::os_string;
use std::path::{Path, PathBuf};

#[derive(Debug)]
pub struct Musl {
    system_dirs: Vec<PathBuf>,
}

impl Musl {
    pub fn new(files: &Files, interpreter: &Path) -> Self {
        let list = dir_of(dir_of(interpreter))
            .join("etc")
            .join(name_of(interpreter).replace(".so.1", ".path"));
        let list = files.read(&files.rooted(&list));
        let entries = split(list.as_deref().unwrap_or(b"/lib:/usr/local/lib:/usr/lib"));
        Self { system_dirs: entries.map(|dir| files.rooted(os_string(dir).as_ref())).collect() }
    }

    /// Names that mean the loader itself.
    pub fn is_libc(name: &[u8]) -> bool {
        let stem = name
            .strip_prefix(b"lib")
            .and_then(|rest| Some(&rest[..rest.iter().position(|byte| *byte == b'.')?]));
        matches!(stem, Some(b"c" | b"pthread" | b"rt" | b"m" | b"dl" | b"util" | b"xnet"))
    }

    fn try_file(query: &Query<'_>, path: PathBuf, place: &SearchDir) -> Option<Hit> {
        Some(match query.process.try_open(&path) {
            Opened::Absent => return None,
            Opened::Failed(why) | Opened::Damaged { why, .. } => {
                Hit::Bad { path, why: LoadError::Unreadable(why) }
            }
            Opened::Object(object)
                if object.elf().is_none_or(|elf| {
                    elf.dynamic.is_empty()
                        || Some(elf.word) != query.process.root().elf().map(|own| own.word)
                }) =>
            {
                Hit::Bad {
                    path,
                    why: LoadError::Refused("it is not a shared library for this machine"),
                }
            }
            Opened::Object(object) => {
                Hit::File { path, object, via: place.via, by_origin: place.by_origin }
            }
        })
    }
}

fn split(list: &[u8]) -> impl Iterator<Item = &[u8]> {
    list.split(|byte| b":\n".contains(byte)).filter(|entry| !entry.is_empty())
}

impl Rules for Musl {
    fn find(&self, query: &Query<'_>) -> Hit {
        let name = Path::new(query.name);
        let hit = if query.name.as_encoded_bytes().contains(&b'/') {
            let place = SearchDir::fixed(PathBuf::new(), Via::Path);
            name.has_root()
                .then(|| Self::try_file(query, query.process.files().rooted(name), &place))
                .flatten()
        } else {
            let places = self.places(query);
            places.iter().find_map(|place| Self::try_file(query, place.dir.join(name), place))
        };
        hit.unwrap_or(Hit::Missing)
    }

    fn places(&self, query: &Query<'_>) -> Vec<SearchDir> {
        let Query { process, requester, .. } = *query;
        // What is opened at run time counts as requested by the program, whoever calls.
        let parent = |index: &ObjectId| {
            process.objects[*index]
                .parent
                .or((*index != ObjectId::ROOT && process.root().is_executable())
                    .then_some(ObjectId::ROOT))
        };
        let own = std::iter::successors(Some(requester), parent)
            .flat_map(|index| process.own_search_dirs(index));
        let system = self.system_dirs.iter().map(|dir| SearchDir::fixed(dir.clone(), Via::Default));
        process.library_path().iter().chain(own).cloned().chain(system).collect()
    }

    fn own_search_dirs(&self, process: &Process<'_>, index: ObjectId) -> Vec<SearchDir> {
        let loaded = &process.objects[index];
        let via = if loaded.object.runpath().is_some() { Via::Runpath } else { Via::Rpath };
        let list = loaded.object.runpath().or(loaded.object.rpath()).unwrap_or_default();
        if memchr::memchr_iter(b'$', list).any(|at| !tokens::starts_at_origin(&list[at..])) {
            return Vec::new();
        }
        let origin = |_: Token| Some(loaded.origin.as_os_str().as_encoded_bytes());
        let place = |entry| {
            let (dir, by_origin) = (
                PathBuf::from(os_string(&tokens::expand(entry, origin)?)),
                tokens::starts_at_origin(entry),
            );
            Some(SearchDir {
                dir: if by_origin { dir } else { process.files().rooted(&dir) },
                via,
                by_origin,
            })
        };
        split(list).filter(|entry| !tokens::is_relative(entry)).filter_map(place).collect()
    }
}
