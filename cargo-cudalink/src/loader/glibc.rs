//! glibc's search: inherited `DT_RPATH`, `LD_LIBRARY_PATH`, `DT_RUNPATH`, the cache, the defaults.

use super::interpreter::Builtins;
use super::ld_cache::Cache;
use super::search::{Hit, Query, Rules};
use super::tokens::{self, Token};
use super::{Dir, Files, LoadError, Object, ObjectId, Opened, Process, SearchDir, Via, cpu};
use crate::helper::binary::{Elf, Segment};
use crate::helper::target::Arch;
use crate::text::os_string;
use cudalink_build::Version;
use rustc_hash::FxHashMap;
use std::cell::{OnceCell, RefCell};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::rc::Rc;

#[derive(Debug)]
pub struct Glibc {
    arch: Arch,
    builtins: Builtins,
    cache: OnceCell<Option<Cache>>,
    /// For each directory, those of its hardware subdirectories that exist, then itself.
    variants: RefCell<FxHashMap<OsString, Variants>>,
}

type Variants = Rc<[(PathBuf, Rc<Dir>)]>;

/// What trying one file does to the search.
#[derive(Debug)]
enum Step {
    Done(Hit),
    Next,
    /// The rest of this list is skipped.
    NextList,
}

impl Glibc {
    pub fn new(arch: Arch, builtins: Builtins) -> Self {
        Self { arch, builtins, cache: OnceCell::new(), variants: RefCell::default() }
    }

    fn is_before(&self, minor: u32) -> bool {
        self.builtins.glibc.is_none_or(|version| version < Version::new(&[2, minor]))
    }

    /// An entry or a name with its tokens replaced; `None` if it leads nowhere certain.
    fn expand(
        &self,
        process: &Process<'_>,
        owner: ObjectId,
        entry: &[u8],
        via: Via,
    ) -> Option<SearchDir> {
        let origin = process.objects[owner].origin.as_os_str().as_encoded_bytes();
        let value = |token| match token {
            Token::Origin => Some(origin),
            Token::Lib => self.builtins.lib.as_deref().map(str::as_bytes),
            Token::Platform => cpu::platform(self.arch).map(str::as_bytes),
        };
        let path = PathBuf::from(os_string(
            &tokens::expand(entry, value).filter(|_| !tokens::is_relative(entry))?,
        ));
        let by_origin = tokens::starts_at_origin(entry);
        let dir = if by_origin { path } else { process.files().rooted(&path) };
        // A privileged program's `$ORIGIN` counts only if it leads to a system directory.
        let is_trusted = || {
            self.default_places(process.files()).any(|place| {
                process.files().real(&dir).starts_with(process.files().real(&place.dir))
            })
        };
        (!by_origin || owner != ObjectId::ROOT || !process.root().is_privileged || is_trusted())
            .then_some(SearchDir { dir, via, by_origin })
    }

    fn default_places(&self, files: &Files) -> impl Iterator<Item = SearchDir> {
        self.builtins
            .default_dirs
            .iter()
            .map(|dir| SearchDir::fixed(files.rooted(dir), Via::Default))
    }

    /// The lists that come before the cache.
    fn lists<'p>(
        &self,
        process: &'p Process<'_>,
        requester: ObjectId,
    ) -> impl Iterator<Item = &'p [SearchDir]> {
        let has_runpath = process.objects[requester].object.runpath().is_some();
        let mut owners: Vec<ObjectId> =
            std::iter::successors(Some(requester), |index| process.objects[*index].parent)
                .collect();
        if !owners.contains(&ObjectId::ROOT) && process.root().is_executable() {
            owners.push(ObjectId::ROOT);
        }
        owners.retain(|index| !has_runpath && process.objects[*index].object.rpath().is_some());
        let inherited = owners.into_iter().map(|index| process.own_search_dirs(index));
        inherited
            .chain([process.library_path()])
            .chain(has_runpath.then(|| process.own_search_dirs(requester)))
    }

    fn variants(&self, files: &Files, dir: &Path) -> Variants {
        if let Some(known) = self.variants.borrow().get(dir.as_os_str()) {
            return known.clone();
        }
        let mut dirs = Vec::new();
        if let Some(listed) = files.dir(dir) {
            let has = |name: &str| listed.may_have(name.as_ref()) && files.is_dir(&dir.join(name));
            let hwcaps = dir.join("glibc-hwcaps");
            if !self.is_before(33) && has("glibc-hwcaps") {
                dirs.extend(cpu::levels(self.arch).iter().map(|level| hwcaps.join(level)));
            }
            // Asking the processor is slow in a virtual machine, so it waits until it matters.
            let has_legacy = self.is_before(37)
                && ["tls", "haswell", "avx512_1", self.arch.name()].into_iter().any(has);
            let names = if has_legacy { cpu::legacy_names(self.arch) } else { Vec::new() };
            for chosen in (0..1usize << names.len()).rev() {
                let parts = names
                    .iter()
                    .enumerate()
                    .filter(|(at, _)| chosen >> (names.len() - 1 - at) & 1 == 1);
                dirs.push(parts.fold(dir.to_owned(), |dir, (_, name)| dir.join(name)));
            }
        }
        self.variants
            .borrow_mut()
            .entry(dir.into())
            .or_insert(
                dirs.into_iter()
                    .filter_map(|path| files.dir(&path).map(|dir| (path, dir)))
                    .collect(),
            )
            .clone()
    }

    fn search(&self, query: &Query<'_>, list: &[SearchDir]) -> Option<Hit> {
        query.process.count_tries(list.len());
        for place in list {
            let variants = self.variants(query.process.files(), &place.dir);
            for (dir, _) in variants.iter().filter(|(_, listed)| listed.may_have(query.name)) {
                match self.try_file(query, dir.join(query.name), place) {
                    Step::Done(hit) => return Some(hit),
                    Step::Next => {}
                    Step::NextList if *dir == place.dir => return None,
                    Step::NextList => {}
                }
            }
        }
        None
    }

    fn in_cache(&self, query: &Query<'_>, skip_defaults: bool) -> Option<Hit> {
        let files = query.process.files();
        let cache = self.cache.get_or_init(|| {
            Cache::parse(files.read(&files.rooted(self.builtins.cache.as_ref()?))?)
        });
        let flags: &[u64] = match (self.arch, query.process.root().elf()?.machine) {
            (Arch::X86_64, _) => &[0x303],
            (Arch::Aarch64, _) => &[0xa03],
            (Arch::Ppc64le, _) => &[0x503],
            (_, 62) => &[0x803],
            (_, 40) => &[0x903, 3],
            (_, 243) => &[0x1003],
            _ => &[1, 3],
        };
        let path = PathBuf::from(os_string(cache.as_ref()?.lookup(
            query.name.as_encoded_bytes(),
            flags,
            || cpu::levels(self.arch),
        )?));
        if skip_defaults && self.builtins.default_dirs.iter().any(|dir| path.starts_with(dir)) {
            return None;
        }
        self.try_file(query, files.rooted(&path), &SearchDir::fixed(PathBuf::new(), Via::Cache))
            .done()
    }

    fn try_file(&self, query: &Query<'_>, path: PathBuf, place: &SearchDir) -> Step {
        let Some(program) = query.process.root().elf() else { return Step::Next };
        let (head, outcome) = match query.process.try_open(&path) {
            Opened::Absent => return Step::Next,
            Opened::Failed(_) => return Step::NextList,
            Opened::Damaged { head, why } => (head, Err(LoadError::Unreadable(why))),
            Opened::Object(object) => (
                object
                    .elf()
                    .map(|elf| elf.bytes[..64.min(elf.bytes.len())].to_vec())
                    .unwrap_or_default(),
                Ok(object),
            ),
        };
        let is_elf = head.len() >= 52 && head.starts_with(b"\x7fELF");
        let ident_fault = is_elf.then(|| ident_fault(program, &head)).flatten();
        let is_other_machine =
            ident_fault.is_none() && program.number_in(&head, 18, 2) != Some(program.machine);
        if is_elf && (u64::from(head[4]) * 4 != program.word || is_other_machine) {
            return Step::Next;
        }
        let fault = |object: &Object| {
            ident_fault.or_else(|| self.fault(query, object)).map(LoadError::Refused)
        };
        Step::Done(match outcome.and_then(|object| fault(&object).map_or(Ok(object), Err)) {
            Ok(object) => Hit::File { path, object, via: place.via, by_origin: place.by_origin },
            Err(why) => Hit::Bad { path, why },
        })
    }

    fn fault(&self, query: &Query<'_>, object: &Object) -> Option<&'static str> {
        const STACK: u64 = 0x6474_e551;
        let wants_executable_stack = |object: &Object| {
            object
                .elf()
                .is_some_and(|elf| elf.segments.iter().any(|s| s.kind == STACK && s.flags & 1 != 0))
        };
        let Some(elf) = object.elf() else { return Some("it is a Windows file") };
        if object.id == query.process.root().id {
            None
        } else if object.is_marked_executable() {
            Some("it is an executable, not a library")
        } else if elf.file_type != 3 {
            Some("it is not a shared library")
        } else if elf.segment(Segment::LOAD).is_none() || elf.dynamic.is_empty() {
            Some("it has no dynamic segment; it may hold only debug data")
        } else if query.is_dlopen() && object.refuses_dlopen() {
            Some("it is marked as not to be opened at run time")
        } else {
            let is_refused = query.is_dlopen()
                && !self.is_before(41)
                && wants_executable_stack(object)
                && !wants_executable_stack(query.process.root());
            is_refused
                .then_some("it needs an executable stack, which glibc no longer grants at run time")
        }
    }
}

impl Step {
    fn done(self) -> Option<Hit> {
        match self {
            Self::Done(hit) => Some(hit),
            _ => None,
        }
    }
}

fn ident_fault(program: &Elf, head: &[u8]) -> Option<&'static str> {
    if head[5] != 1 + u8::from(program.big_endian) {
        Some("it has the wrong byte order")
    } else if head[6] != 1 || program.number_in(head, 20, 4) != Some(1) {
        Some("its ELF version is wrong")
    } else if !matches!((head[7], head[8]), (0, 0) | (3, 0..4)) {
        Some("it is built for another operating system")
    } else {
        head[9..16].iter().any(|byte| *byte != 0).then_some("its ELF header has nonzero padding")
    }
}

impl Rules for Glibc {
    fn find(&self, query: &Query<'_>) -> Hit {
        let Query { process, requester, name, .. } = *query;
        if name.as_encoded_bytes().contains(&b'/') {
            let place = self.expand(process, requester, name.as_encoded_bytes(), Via::Path);
            return place
                .and_then(|place| self.try_file(query, place.dir.clone(), &place).done())
                .unwrap_or(Hit::Missing);
        }
        let skip_defaults = process.objects[requester].object.skips_default_dirs();
        let in_defaults = || {
            self.search(
                query,
                &self
                    .default_places(process.files())
                    .filter(|_| !skip_defaults)
                    .collect::<Vec<_>>(),
            )
        };
        (self.lists(process, requester).find_map(|list| self.search(query, list)))
            .or_else(|| self.in_cache(query, skip_defaults))
            .or_else(in_defaults)
            .unwrap_or(Hit::Missing)
    }

    fn places(&self, query: &Query<'_>) -> Vec<SearchDir> {
        let Query { process, requester, .. } = *query;
        let files = process.files();
        let cache =
            self.builtins.cache.iter().map(|path| SearchDir::fixed(files.rooted(path), Via::Cache));
        let defaults = self
            .default_places(files)
            .filter(|_| !process.objects[requester].object.skips_default_dirs());
        self.lists(process, requester).flatten().cloned().chain(cache).chain(defaults).collect()
    }

    fn own_search_dirs(&self, process: &Process<'_>, index: ObjectId) -> Vec<SearchDir> {
        let object = &process.objects[index].object;
        let via = if object.runpath().is_some() { Via::Runpath } else { Via::Rpath };
        object.search_path().filter_map(|entry| self.expand(process, index, entry, via)).collect()
    }
}
