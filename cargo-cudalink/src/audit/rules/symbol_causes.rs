//! The usual reasons why a symbol or a version is missing.

use crate::audit::contents::cxx::{self, Abi};
use crate::audit::{Case, Finding};
use crate::loader::{ObjectId, Via};
use crate::text::display_path;
use cudalink_build::Version;

pub fn of_versions(
    case: &Case<'_>,
    library: ObjectId,
    versions: &[String],
    finding: Finding,
) -> Finding {
    let process = &case.process;
    let Some(request) = process.objects[library].request.map(|request| &process.requests[request])
    else {
        return finding;
    };
    let has_all = |path: &std::path::PathBuf| {
        let object = process.files().object(path);
        let defined = object
            .as_ref()
            .and_then(|object| object.elf())
            .map(|elf| elf.version_definitions())
            .unwrap_or_default();
        versions.iter().all(|version| defined.iter().any(|(_, name)| *name == version.as_bytes()))
    };
    let mut later = process
        .searched(request)
        .into_iter()
        .filter(|place| place.via != Via::Cache)
        .map(|place| place.dir.join(&request.name));
    match later.find(has_all) {
        Some(newer) => finding
            .note(format!(
                "that copy is too old, and shadows {}, which has the version",
                display_path(case.readable_path(&newer))
            ))
            .help(format!(
                "update or remove {}, or take its directory off the search path",
                case.display_path(library)
            )),
        None => finding,
    }
}

pub fn of_symbols(
    case: &Case<'_>,
    library: Option<ObjectId>,
    symbols: &[String],
    finding: Finding,
) -> Finding {
    if let Some(needed) = symbols.iter().filter_map(|symbol| nvjitlink_release(symbol)).max() {
        let own = library.and_then(|library| {
            let names = case.process.objects[library].object.exported_names();
            names
                .into_iter()
                .filter_map(|name| nvjitlink_release(std::str::from_utf8(name).ok()?))
                .max()
        });
        let own = own.map_or(String::new(), |own| format!("it is {own}, and "));
        let message = format!("nvJitLink is too old: {}", finding.message);
        return Finding { message, ..finding }
            .note(format!("{own}{needed} or later is needed: nvJitLink must be as new as the libraries that use it"))
            .help(format!("upgrade nvJitLink to {needed} or later within CUDA {}", needed.major()));
    }
    match symbols.iter().take(8).find_map(|symbol| twin_of_other_abi(case, symbol)) {
        Some((library, abi)) => finding
            .note(format!(
                "{} has it for the {} std::string ABI, and the caller is built for the other",
                case.process.name_of(library),
                abi.name()
            ))
            .help(format!("compile the caller with {}", abi.flag())),
        None => finding,
    }
}

/// `__nvJitLinkCreate_12_4` came with 12.4.
fn nvjitlink_release(symbol: &str) -> Option<Version> {
    Version::exact(&symbol.strip_prefix("__nvJitLink")?.split_once('_')?.1.replace('_', "."))
}

/// A loaded library that has the same function for the other ABI, and that ABI.
fn twin_of_other_abi(case: &Case<'_>, symbol: &str) -> Option<(ObjectId, Abi)> {
    let demangled = cxx::demangle(symbol.as_bytes());
    let wanted = cxx::without_abi(&demangled);
    // Demangling is slow, so only names with the function's own identifier are looked at.
    let identifier = wanted.split(['(', '<']).next()?.rsplit("::").next()?.trim_start_matches('~');
    let finder = memchr::memmem::Finder::new(identifier.as_bytes());
    case.process.object_ids().filter(|_| symbol.starts_with("_Z")).find_map(|index| {
        let names = case.process.objects[index].object.exported_names();
        let candidates = names
            .into_iter()
            .filter(|name| finder.find(name).is_some())
            .take(2000)
            .map(cxx::demangle);
        let twin = candidates
            .into_iter()
            .find(|name| *name != demangled && cxx::without_abi(name) == wanted)?;
        Some((index, cxx::abi_of(&twin).unwrap_or(Abi::PreCxx11)))
    })
}
