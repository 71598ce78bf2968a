//! glibc's search for a library, as in `_dl_map_object` in [`elf/dl-load.c`].
//!
//! The order is that of [ld.so(8)]: the inherited `DT_RPATH`, `LD_LIBRARY_PATH`, `DT_RUNPATH`,
//! `ld.so.cache`, and the default directories.
//!
//! [`elf/dl-load.c`]: https://sourceware.org/git/?p=glibc.git;a=blob;f=elf/dl-load.c
//! [ld.so(8)]: https://man7.org/linux/man-pages/man8/ld.so.8.html

use super::dir::Dir;
use super::environment::CacheSource;
use super::error::LoadError;
use super::files::{Files, Opened};
use super::glibc_checks::{self, HeaderVerdict};
use super::host_program::HostProgram;
use super::interpreter::Builtins;
use super::ld_cache::{self, LdCache};
use super::ldconfig::{self, ScannedLibraries};
use super::records::LoadedObject;
use super::search::{Hit, Query, SearchRules};
use super::search_dir::{SearchDir, Via};
use super::tokens::DynamicToken;
use super::{cpu, tokens};
use crate::helper::util::platform::Arch;
use crate::util::text::os_string;
use cudalink_build::Version;
use rustc_hash::FxHashMap;
use std::cell::{OnceCell, RefCell};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::rc::Rc;

// The minor versions at which the behaviour changed, from glibc's NEWS.
const FIRST_TO_REFUSE_PIE: u32 = 30;
const FIRST_WITH_HWCAPS: u32 = 33;
const FIRST_TO_IGNORE_ABI_TAGS: u32 = 36;
const FIRST_WITHOUT_LEGACY_SUBDIRS: u32 = 37;

/// The search rules of one installed glibc loader.
#[derive(Debug)]
pub struct Glibc {
    arch: Arch,
    builtins: Builtins,
    cache: OnceCell<Option<LdCache>>,
    cache_source: CacheSource,
    /// What `ldconfig` finds, if the cache comes from running that.
    scanned: OnceCell<ScannedLibraries>,
    variants_by_dir: RefCell<FxHashMap<OsString, Variants>>,
}

/// The *variants* of one entry of a search path: the directories that glibc really searches for
/// that entry. They are its existing subdirectories for particular processors, such as
/// `glibc-hwcaps/x86-64-v3`, and then the entry itself.
type Variants = Rc<[(PathBuf, Rc<Dir>)]>;

/// How the search continues after it has tried one file.
#[derive(Debug)]
enum SearchStep {
    /// The search ends, with a library or with an error.
    Done(Hit),
    /// The search goes on with the next directory.
    NextFile,
    /// The search skips the rest of this list of directories, such as the rest of the rpath.
    NextList,
}

impl Glibc {
    /// Sets up the search of a loader. `ld.so.cache` is read when a search first reaches it.
    pub fn new(arch: Arch, builtins: Builtins, cache_source: CacheSource) -> Self {
        Self {
            arch,
            builtins,
            cache: OnceCell::new(),
            cache_source,
            scanned: OnceCell::new(),
            variants_by_dir: RefCell::default(),
        }
    }

    /// Whether the loader is known to be from glibc 2.`minor` or later.
    fn is_at_least(&self, minor: u32) -> bool {
        self.builtins.version >= Some(Version::new(&[2, minor]))
    }

    /// Whether the loader is known to be older than glibc 2.`minor`.
    fn is_before(&self, minor: u32) -> bool {
        self.builtins.version.is_some() && !self.is_at_least(minor)
    }

    /// Expands `$ORIGIN`, `$LIB` and `$PLATFORM` in `entry`, which is a directory of `owner`'s
    /// search path, or the path of a library that `owner` requests.
    ///
    /// Returns `None` if the result depends on the working directory or on an unknown value, or if
    /// glibc would drop the entry.
    fn expand(
        &self,
        files: &Files,
        owner: &LoadedObject,
        entry: &[u8],
        via: Via,
    ) -> Option<SearchDir> {
        let value = |token| match token {
            DynamicToken::Origin => Some(owner.origin().as_os_str().as_encoded_bytes()),
            DynamicToken::Lib => self.builtins.lib.as_deref().map(str::as_bytes),
            DynamicToken::Platform => cpu::platform(self.arch).map(str::as_bytes),
        };
        let expanded = tokens::search_dir(files, entry, via, value)?;

        // If the root is privileged, as by setuid, glibc drops each of the root's `$ORIGIN` entries
        // that is not inside a default directory.
        if expanded.by_origin
            && owner.is_root()
            && owner.object.access.is_privileged
            && !self.is_in_default_dir(files, &expanded.dir)
        {
            return None;
        }
        Some(expanded)
    }

    fn default_dirs(&self, files: &Files) -> Vec<SearchDir> {
        let dirs = self.builtins.default_dirs.iter();
        dirs.map(|dir| SearchDir::fixed(files.rooted(dir), Via::Default)).collect()
    }

    fn is_in_default_dir(&self, files: &Files, dir: &Path) -> bool {
        self.default_dirs(files).iter().any(|default| files.is_inside(dir, &default.dir))
    }

    /// Returns the default directories, unless the requester was linked with `-z nodefaultlib`.
    fn default_dirs_for(&self, query: &Query<'_>) -> Vec<SearchDir> {
        if skips_default_dirs(query) { Vec::new() } else { self.default_dirs(query.files) }
    }

    /// Returns the variants of `dir` that exist, in the order in which they are searched.
    fn variants(&self, files: &Files, dir: &Path) -> Variants {
        if let Some(known) = self.variants_by_dir.borrow().get(dir.as_os_str()) {
            return known.clone();
        }

        let paths = self.variant_paths(files, dir).into_iter();
        let variants: Variants =
            paths.filter_map(|path| files.dir(&path).map(|listing| (path, listing))).collect();
        self.variants_by_dir.borrow_mut().insert(dir.into(), variants.clone());
        variants
    }

    /// Lists the [`Variants`] that `dir` may have, as `_dl_important_hwcaps` in `elf/dl-hwcaps.c`
    /// does. The processor's features are queried only if `dir` has a matching subdirectory,
    /// because `cpuid` is slow in a virtual machine.
    fn variant_paths(&self, files: &Files, dir: &Path) -> Vec<PathBuf> {
        let Some(listing) = files.dir(dir) else { return Vec::new() };
        let has_subdir =
            |name: &str| listing.may_have(name.as_ref()) && files.is_dir(&dir.join(name));

        let mut paths = Vec::new();
        if self.is_at_least(FIRST_WITH_HWCAPS) && has_subdir("glibc-hwcaps") {
            let hwcaps = dir.join("glibc-hwcaps");
            paths.extend(cpu::levels(self.arch).iter().map(|level| hwcaps.join(level)));
        }

        let has_legacy_subdirs = !self.is_at_least(FIRST_WITHOUT_LEGACY_SUBDIRS)
            && ["tls", "haswell", "avx512_1", self.arch.name()].into_iter().any(has_subdir);
        let names = if has_legacy_subdirs { cpu::legacy_names(self.arch) } else { Vec::new() };
        paths.extend(combinations(dir, &names));
        paths
    }

    /// Searches one list of directories, as glibc's `open_path` does.
    fn search_list(&self, query: &Query<'_>, list: &[SearchDir]) -> Option<Hit> {
        query.count_tries(list.len());

        for place in list {
            for (dir, listing) in self.variants(query.files, &place.dir).iter() {
                if !listing.may_have(query.name) {
                    continue;
                }
                match self.try_file(query, dir.join(query.name), place) {
                    SearchStep::Done(hit) => return Some(hit),
                    // An error ends the list only if it is in the directory itself, which is the
                    // last variant. An error in a subdirectory is ignored.
                    SearchStep::NextList if *dir == place.dir => return None,
                    SearchStep::NextFile | SearchStep::NextList => {}
                }
            }
        }
        None
    }

    /// Tries the path that `ld.so.cache` has for the name.
    fn search_cache(&self, query: &Query<'_>) -> Option<Hit> {
        // Nix's and conda's loaders have a cache of their own, which `ldconfig` does not write.
        let paths = match &self.cache_source {
            CacheSource::Ldconfig { extra_dirs }
                if self.builtins.cache == Some(ldconfig::CACHE.into()) =>
            {
                let scanned =
                    self.scanned.get_or_init(|| self.run_ldconfig(query.files, extra_dirs));
                scanned.entries_for(query.files, query.name.to_str()?)
            }
            _ => vec![self.stored_entry(query)?],
        };

        // With `-z nodefaultlib`, glibc also ignores the cache's entries in default directories.
        let skipped_dirs =
            if skips_default_dirs(query) { self.default_dirs(query.files) } else { Vec::new() };
        paths
            .into_iter()
            .filter(|path| !skipped_dirs.iter().any(|skipped| path.starts_with(&skipped.dir)))
            .find_map(|path| self.try_only_file(query, &SearchDir::fixed(path, Via::LdCache)))
    }

    fn stored_entry(&self, query: &Query<'_>) -> Option<PathBuf> {
        let cache = self.cache.get_or_init(|| self.read_cache(query.files)).as_ref()?;
        let flags = ld_cache::flags_for(query.root().elf()?);
        let path = cache.lookup(query.name.as_encoded_bytes(), flags, || cpu::levels(self.arch))?;
        Some(query.files.rooted(os_string(path).as_ref()))
    }

    /// Scans the directories that `ldconfig` does: its arguments, those of its configuration, and
    /// the system's.
    fn run_ldconfig(&self, files: &Files, arguments: &[PathBuf]) -> ScannedLibraries {
        let configured = ldconfig::dirs_in(files, ldconfig::CONFIG);
        let always = ["/lib".into(), "/usr/lib".into()];
        let dirs = [arguments, &configured, &self.builtins.default_dirs, &always].concat();

        let variants = dirs.iter().flat_map(|dir| self.variant_paths(files, &files.rooted(dir)));
        ScannedLibraries::scan(files, &variants.collect::<Vec<_>>())
    }

    fn read_cache(&self, files: &Files) -> Option<LdCache> {
        LdCache::read(files, self.builtins.cache.as_ref()?)
    }

    /// Searches for a name without a slash, in glibc's order.
    fn search_by_name(&self, query: &Query<'_>) -> Option<Hit> {
        lists_before_cache(query)
            .into_iter()
            .find_map(|list| self.search_list(query, list))
            .or_else(|| self.search_cache(query))
            .or_else(|| self.search_list(query, &self.default_dirs_for(query)))
    }

    /// Tries one file with no fallback, as for a path from `ld.so.cache` or a name with a slash.
    /// Here `place.dir` is the path of the file itself, not of a directory.
    fn try_only_file(&self, query: &Query<'_>, place: &SearchDir) -> Option<Hit> {
        match self.try_file(query, place.dir.clone(), place) {
            SearchStep::Done(hit) => Some(hit),
            SearchStep::NextFile | SearchStep::NextList => None,
        }
    }

    /// Opens and checks one candidate, which was found through `place`.
    fn try_file(&self, query: &Query<'_>, path: PathBuf, place: &SearchDir) -> SearchStep {
        let Some(program) = query.root().elf() else { return SearchStep::NextFile };

        let object = match query.try_open(&path) {
            Opened::Object(object) => object,
            Opened::Absent => return SearchStep::NextFile,
            Opened::Failed(_) => return SearchStep::NextList,
            Opened::Damaged { head, why } => {
                return match glibc_checks::header(program, &head) {
                    HeaderVerdict::OtherMachine => SearchStep::NextFile,
                    _ => SearchStep::Done(Hit::Bad { path, why: LoadError::Unreadable(why) }),
                };
            }
        };

        let refusal = match glibc_checks::header(program, object.bytes()) {
            HeaderVerdict::OtherMachine => return SearchStep::NextFile,
            HeaderVerdict::Refused(reason) => Some(reason),
            _ if self.is_before(FIRST_TO_IGNORE_ABI_TAGS)
                && glibc_checks::is_for_other_kernel(&object) =>
            {
                return SearchStep::NextFile;
            }
            HeaderVerdict::NoObjection => {
                glibc_checks::content(query, &object, self.is_before(FIRST_TO_REFUSE_PIE))
            }
        };
        SearchStep::Done(match refusal {
            Some(reason) => Hit::Bad { path, why: LoadError::Refused(reason) },
            None => Hit::file(path, object, place),
        })
    }
}

impl SearchRules for Glibc {
    fn find(&self, query: &Query<'_>) -> Hit {
        // In a privileged program, glibc refuses a token such as `$ORIGIN` in the name of a library
        // that loads at start. See `expand_dst` in `elf/dl-deps.c`.
        let has_token = query.name.as_encoded_bytes().contains(&b'$');
        if has_token && query.root().access.is_privileged && !query.is_at_run_time {
            let why = LoadError::Refused("a privileged program may not load by a name with `$`");
            return Hit::Bad { path: query.name.into(), why };
        }

        let hit = if query.is_path() {
            let (requester, name) = (query.loaded(query.requester), query.name.as_encoded_bytes());
            let place = self.expand(query.files, requester, name, Via::Path);
            place.and_then(|place| self.try_only_file(query, &place))
        } else {
            self.search_by_name(query)
        };
        hit.unwrap_or(Hit::Missing)
    }

    fn dirs_searched(&self, query: &Query<'_>) -> Vec<SearchDir> {
        let mut dirs = lists_before_cache(query).concat();
        if let Some(cache) = &self.builtins.cache {
            dirs.push(SearchDir::fixed(query.files.rooted(cache), Via::LdCache));
        }
        dirs.extend(self.default_dirs_for(query));
        dirs
    }

    fn own_search_dirs(
        &self,
        files: &Files,
        loaded: &LoadedObject,
        _host: Option<&HostProgram>,
    ) -> Vec<SearchDir> {
        let (entries, via) = (loaded.object.search_path(), loaded.search_path_tag());
        entries.filter_map(|entry| self.expand(files, loaded, entry, via)).collect()
    }
}

/// Whether the search is for an object that was linked with `-z nodefaultlib`.
fn skips_default_dirs(query: &Query<'_>) -> bool {
    !query.is_loaded_by_host && query.loaded(query.requester).object.skips_default_dirs()
}

/// Returns the lists of directories that are searched before `ld.so.cache`, in order. A requester
/// with a `DT_RUNPATH` inherits no rpath, and its runpath comes after `LD_LIBRARY_PATH`.
fn lists_before_cache<'q>(query: &Query<'q>) -> Vec<&'q [SearchDir]> {
    let requester = query.loaded(query.requester);
    let host_rpath = query.host.map_or(&[][..], |host| &host.rpath);
    if query.is_loaded_by_host {
        return vec![host_rpath, query.library_path];
    }
    if requester.object.runpath().is_some() {
        return vec![query.library_path, &requester.search_dirs];
    }

    let owners = query.inheritance_chain().filter(|owner| owner.object.rpath().is_some());
    owners
        .map(|owner| owner.search_dirs.as_slice())
        .chain([host_rpath, query.library_path])
        .collect()
}

/// Joins `dir` with every subset of `names`, in glibc's order: `dir/a/b`, `dir/a`, `dir/b`, `dir`.
fn combinations(dir: &Path, names: &[&str]) -> Vec<PathBuf> {
    match names.split_first() {
        Some((first, rest)) => {
            [combinations(&dir.join(first), rest), combinations(dir, rest)].concat()
        }
        None => vec![dir.to_owned()],
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_most_specific_subdirectory_comes_first() {
        let expected = ["/lib/tls/x86_64", "/lib/tls", "/lib/x86_64", "/lib"].map(Path::new);
        assert_eq!(combinations("/lib".as_ref(), &["tls", "x86_64"]), expected);
    }
}
