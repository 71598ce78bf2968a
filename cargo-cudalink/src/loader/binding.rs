//! Binding symbols and versions, as with `LD_BIND_NOW=1`.

use super::pe_imports::{self, Export, Function};
use super::{FileId, GroupId, Import, LoaderKind, Object, ObjectId, Process};
use crate::helper::binary::tag;
use crate::text::{lossy, os_string};
use cudalink_build::Version;
use std::ffi::OsString;

pub(super) const MAX_FORWARDS: usize = 16;

/// How an object's symbols were bound in an earlier process.
#[derive(Debug)]
pub(super) struct Binding {
    providers: Vec<FileId>,
    unbound: Vec<Unbound>,
    /// The libraries that lacked those.
    scope: Vec<FileId>,
}

#[derive(Clone, Debug)]
pub struct Unbound {
    pub name: String,
    pub version: Option<String>,
    /// The library that had it at link time, where the file records that.
    pub library: Option<OsString>,
}

#[derive(Debug)]
pub struct UnmetVersion {
    pub version: String,
    pub library: OsString,
}

pub(super) fn forwarded_dll(stem: &[u8]) -> OsString {
    os_string(&[stem, if stem.contains(&b'.') { b"" } else { b".dll" }].concat())
}

impl Process<'_> {
    /// The object that a requester got for a name.
    pub fn resolved(&self, requester: ObjectId, name: &std::ffi::OsStr) -> Option<ObjectId> {
        let by_request = || {
            self.requests
                .iter()
                .find(|request| request.requester == requester && request.name == name)?
                .found()
        };
        if self.objects[requester].group == GroupId::START {
            self.object_named(name).or_else(by_request)
        } else {
            by_request().or_else(|| self.object_named(name))
        }
    }

    /// The versions that an object requires and its libraries, as loaded, do not define.
    pub fn unmet_versions(&self, index: ObjectId) -> Vec<UnmetVersion> {
        let object = &self.objects[index].object;
        let needs = if self.loader_kind() == LoaderKind::Glibc {
            object.version_needs()
        } else {
            Vec::new()
        };
        let mut unmet = Vec::new();
        for of_file in needs.chunk_by(|a, b| a.file == b.file) {
            let library = os_string(of_file[0].file);
            let provider = self
                .resolved(index, &library)
                .and_then(|provider| self.objects[provider].object.elf());
            let defined = provider.map(|elf| elf.version_definitions()).unwrap_or_default();
            let is_met = |name: &[u8]| match provider {
                // A library that is missing is reported as that.
                None => self.requests.iter().any(|request| request.name == library),
                // With no definitions the loader only warns, but with no version table at all it used to abort.
                Some(elf) if defined.is_empty() => {
                    elf.value(tag::VERSYM).is_some()
                        || self.system.glibc >= Some(Version::new(&[2, 41]))
                }
                Some(_) => defined.iter().any(|(_, own)| *own == name),
            };
            let lacking = of_file.iter().filter(|need| !need.is_weak && !is_met(need.name));
            unmet.extend(
                lacking.map(|need| UnmetVersion {
                    version: lossy(need.name),
                    library: library.clone(),
                }),
            );
        }
        let uses_libc = needs.iter().any(|need| need.file == b"libc.so.6");
        if uses_libc
            && object.elf().is_some_and(|elf| elf.value(tag::RELR).is_some())
            && !needs.iter().any(|need| need.name == b"GLIBC_ABI_DT_RELR")
        {
            unmet.push(UnmetVersion {
                version: "GLIBC_ABI_DT_RELR".to_owned(),
                library: "libc.so.6".into(),
            });
        }
        unmet
    }

    /// The symbols that an object needs and nothing in its scope has.
    pub fn unbound_symbols(&self, index: ObjectId) -> Vec<Unbound> {
        let loaded = &self.objects[index];
        if self.loader_kind() == LoaderKind::Windows {
            return self.unbound_functions(index);
        }
        // What is opened later may have been opened globally, so it may use anything loaded.
        let scope = if loaded.group == GroupId::START {
            self.objects.partition_point(|other| other.group == GroupId::START)
        } else {
            self.objects.len()
        };
        let in_scope = |id: &_| self.index_of(*id).is_some_and(|provider| provider.0 < scope);
        if let Some(known) = self.machine.bindings.borrow().get(&loaded.object.id) {
            // It stands if the same objects are here, or if nothing was lacking and its providers are.
            let is_same_scope = known.unbound.is_empty()
                || self.objects[1..scope]
                    .iter()
                    .map(|other| other.object.id)
                    .eq(known.scope.iter().copied());
            let is_in_root = |symbol: &Unbound| self.root().exports(&symbol.name);
            if is_same_scope
                && known.providers.iter().all(in_scope)
                && !known.unbound.iter().any(is_in_root)
            {
                return known.unbound.clone();
            }
        }
        // Only whether a definition exists matters, so the likeliest providers are asked first.
        let direct = loaded
            .object
            .elf()
            .into_iter()
            .flat_map(|elf| elf.strings(tag::NEEDED))
            .filter_map(|name| self.object_named(&os_string(name)));
        let direct: Vec<ObjectId> = direct.filter(|provider| provider.0 < scope).collect();
        let (mut providers, mut unbound): (Vec<ObjectId>, Vec<Import<'_>>) =
            (Vec::new(), Vec::new());
        for import in loaded.object.imports() {
            let provides = |provider: &ObjectId| {
                !(import.is_copy && *provider == index)
                    && self.binds(&self.objects[*provider].object, &import)
            };
            match providers.iter().position(provides) {
                Some(at) => providers[..=at].rotate_right(1),
                None => match direct.iter().copied().chain((0..scope).map(ObjectId)).find(provides)
                {
                    Some(provider) => providers.insert(0, provider),
                    None => unbound.push(import),
                },
            }
        }
        if !unbound.is_empty() {
            let used = loaded.object.relocated_symbols();
            unbound.retain(|import| used.contains(&import.index));
        }
        let describe = |import: Import<'_>| Unbound {
            name: lossy(import.name.text),
            version: import.version.map(|(version, _)| lossy(version)),
            library: import.version.map(|(_, file)| os_string(file)),
        };
        let unbound: Vec<Unbound> = unbound.into_iter().map(describe).collect();
        let id = |index: ObjectId| self.objects[index].object.id;
        let scope = (1..scope).filter(|_| !unbound.is_empty()).map(ObjectId).map(id).collect();
        let binding = Binding {
            providers: providers.into_iter().map(id).collect(),
            unbound: unbound.clone(),
            scope,
        };
        self.machine.bindings.borrow_mut().insert(loaded.object.id, binding);
        unbound
    }

    #[inline]
    fn binds(&self, provider: &Object, import: &Import<'_>) -> bool {
        if self.loader_kind() == LoaderKind::Glibc {
            return provider.provides(import.name, import.version.map(|(version, _)| version));
        }
        // musl ignores versions, hidden symbols and indirect functions.
        let is_hidden = |index| {
            provider.elf().and_then(|elf| elf.version_of(index)).is_some_and(|(_, hidden)| hidden)
        };
        provider
            .find_export(import.name, |index, symbol| symbol.info & 15 != 10 && !is_hidden(index))
            .is_some()
    }

    fn unbound_functions(&self, index: ObjectId) -> Vec<Unbound> {
        let mut unbound = Vec::new();
        for dll in self.objects[index].object.pe().map(pe_imports::imports).unwrap_or_default() {
            let library = os_string(dll.name);
            let Some(provider) = self.resolved(index, &library) else { continue };
            let lacking =
                dll.functions.iter().filter(|function| !self.has_function(provider, **function, 0));
            unbound.extend(lacking.map(|function| Unbound {
                name: function.to_string(),
                version: None,
                library: Some(library.clone()),
            }));
        }
        unbound
    }

    fn has_function(&self, index: ObjectId, function: Function<'_>, depth: usize) -> bool {
        match self.objects[index].object.pe().and_then(|pe| pe_imports::export(pe, function)) {
            None => false,
            Some(Export::Here) => true,
            Some(Export::Forwarded(dll, function)) => {
                depth < MAX_FORWARDS
                    && self
                        .resolved(index, &forwarded_dll(dll))
                        .is_none_or(|next| self.has_function(next, function, depth + 1))
            }
        }
    }
}
