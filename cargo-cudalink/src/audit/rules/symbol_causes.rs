//! Adds the likely cause, and its fix, to the findings of the rule in `symbols`.

use crate::audit::case::Case;
use crate::audit::contents::cxx::{self, StringAbi, demangle};
use crate::audit::finding::Finding;
use crate::audit::vendor::is_system_library;
use crate::helper::binary::versions;
use crate::helper::catalog::{self, CUDART, LibrarySpec};
use crate::helper::link::driver_functions::is_function_name;
use crate::loader::{GroupId, ObjectId, Via};
use crate::util::text::display_path;
use cudalink_build::Version;
use memchr::memmem::Finder;
use std::path::{Path, PathBuf};

/// For how many missing symbols [`twin_in_other_abi`] is tried. Demangling is slow.
const MOST_SYMBOLS_TRIED: usize = 8;
/// How many exports of each object [`twin_in_other_abi`] demangles.
const MOST_EXPORTS_DEMANGLED: usize = 2000;

/// How many bytes two symbols must share at their start to count as similar.
const SHORTEST_LIKENESS: usize = 4;

/// Adds a note and help to `finding`, if `library` hides another copy on the search path that has
/// the missing `versions`.
pub fn explain_versions(
    case: &Case<'_>,
    library: ObjectId,
    versions: &[String],
    finding: Finding,
) -> Finding {
    let Some(newer) = copy_with_versions(case, library, versions) else { return finding };

    let (old, newer) = (case.display_path(library), display_path(case.readable_path(&newer)));
    finding
        .note(format!("that copy is too old, and shadows {newer}, which has the version"))
        .help(format!("update or remove {old}, or take its directory off the search path"))
}

/// Finds a copy of a loaded library, on the same search path, that defines all of `versions`.
fn copy_with_versions(case: &Case<'_>, library: ObjectId, versions: &[String]) -> Option<PathBuf> {
    let request = case.process.first_request_for(library)?;
    case.process
        .searched(request)
        .into_iter()
        .filter(|place| place.via != Via::LdCache)
        .map(|place| place.dir.join(&request.name))
        .find(|path| defines_all(case, path, versions))
}

fn defines_all(case: &Case<'_>, path: &Path, wanted: &[String]) -> bool {
    let Some(object) = case.process.files().object(path) else { return false };
    let Some(elf) = object.elf() else { return false };

    let defined: Vec<&[u8]> =
        versions::definitions(elf).iter().map(|definition| definition.name).collect();
    wanted.iter().all(|version| defined.contains(&version.as_bytes()))
}

/// Explains missing symbols, if the cause is an old nvJitLink, a library that nothing links, or the
/// other `std::string` ABI. `library` is the one that should have the symbols, if that is known.
pub fn explain_symbols(
    case: &Case<'_>,
    library: Option<ObjectId>,
    symbols: &[&str],
    finding: Finding,
) -> Finding {
    let nvjitlink_releases = symbols.iter().filter_map(|name| nvjitlink_release(name.as_bytes()));
    if let Some(needed) = nvjitlink_releases.max() {
        return explain_old_nvjitlink(case, library, needed, finding);
    }

    if library.is_none()
        && let Some(spec) = symbols.iter().find_map(|symbol| unlinked_library_of(case, symbol))
    {
        let name = spec.name;
        let mut help = format!("link the file that needs it with `-l{name}`");
        if case.subject.is_users_rust() {
            help +=
                &format!("; in a crate, list `{name}` under `link` in [package.metadata.cudalink]");
        }
        return finding.note(format!("{} has that, and nothing links it", spec.title())).help(help);
    }

    let mut first_symbols = symbols.iter().take(MOST_SYMBOLS_TRIED);
    if let Some((owner, abi)) = first_symbols.find_map(|symbol| twin_in_other_abi(case, symbol)) {
        let note = format!(
            "{} has it for the {} std::string ABI, and the caller is built for the other",
            case.process.name_of(owner),
            abi.name()
        );
        return finding.note(note).help(format!("compile the caller with {}", abi.flag()));
    }
    finding
}

/// Returns the library that a function is named after, such as cuBLAS for `cublasCreate_v2`, unless
/// that library is linked.
fn unlinked_library_of(case: &Case<'_>, symbol: &str) -> Option<&'static LibrarySpec> {
    // The longest prefix wins, so that `cublasLtCreate` is attributed to cuBLASLt and not to
    // cuBLAS.
    let symbol = symbol.trim_start_matches('_');
    let spec = catalog::libraries()
        .filter(|spec| is_function_name(symbol, function_prefix(spec)))
        .max_by_key(|spec| function_prefix(spec).len())?;

    let is_linked =
        case.with_stem(spec.name).any(|id| case.process.objects[id].group == GroupId::START);
    if is_linked { None } else { Some(spec) }
}

/// Finds the library that an unversioned symbol of `importer` most likely belongs in. Of the
/// libraries that `importer` links, that is the one with the most similar export. If none has a
/// similar one, it is the only library that every system does not have.
pub fn likely_home(case: &Case<'_>, importer: ObjectId, symbol: &str) -> Option<ObjectId> {
    let process = &case.process;
    let mut names = process.objects[importer].object.binary.needed();
    names.retain(|name| !is_system_library(name));
    let libraries: Vec<ObjectId> =
        names.iter().filter_map(|name| process.resolved(importer, name.as_ref())).collect();
    if let [only] = libraries[..] {
        return Some(only);
    }

    let likeness = |id: &ObjectId| {
        let exports = process.objects[*id].object.binary.exported_names();
        exports.iter().map(|name| common_prefix_length(name, symbol.as_bytes())).max()
    };
    libraries.into_iter().max_by_key(likeness).filter(|id| likeness(id) >= Some(SHORTEST_LIKENESS))
}

fn common_prefix_length(left: &[u8], right: &[u8]) -> usize {
    left.iter().zip(right).take_while(|(own, other)| own == other).count()
}

fn function_prefix(spec: &LibrarySpec) -> &'static str {
    match &spec.driver_api {
        Some(api) => api.function_prefix,
        None if *spec == CUDART => "cuda",
        None => spec.name,
    }
}

/// Explains that nvJitLink is older than the release `needed`. `library` is the loaded nvJitLink.
fn explain_old_nvjitlink(
    case: &Case<'_>,
    library: Option<ObjectId>,
    needed: Version,
    mut finding: Finding,
) -> Finding {
    let mut note = format!(
        "{needed} or later is needed: nvJitLink must be as new as the libraries that use it"
    );
    if let Some(id) = library {
        let exports = case.process.objects[id].object.binary.exported_names();
        if let Some(own) = exports.into_iter().filter_map(nvjitlink_release).max() {
            note = format!("it is {own}, and {note}");
        }
    }

    finding.message = format!("nvJitLink is too old: {}", finding.message);
    let help = format!("upgrade nvJitLink to {needed} or later within CUDA {}", needed.major());
    finding.note(note).help(help)
}

/// Reads the release that introduced a symbol of nvJitLink: 12.4 for `__nvJitLinkCreate_12_4`. Any
/// other symbol gives `None`.
fn nvjitlink_release(symbol: &[u8]) -> Option<Version> {
    let function = str::from_utf8(symbol.strip_prefix(b"__nvJitLink")?).ok()?;
    let (_, release) = function.split_once('_')?;
    Version::exact(&release.replace('_', "."))
}

/// Finds a C++ symbol's twin, which is the same function for the other `std::string` ABI. Returns
/// the loaded object that exports the twin, and the twin's ABI.
fn twin_in_other_abi(case: &Case<'_>, symbol: &str) -> Option<(ObjectId, StringAbi)> {
    if !symbol.starts_with("_Z") {
        return None;
    }
    let demangled = demangle(symbol.as_bytes());
    let wanted = cxx::without_abi(&demangled);

    // Only the exports that contain the function's own identifier are worth demangling.
    let identifier = Finder::new(own_identifier(&wanted)?.as_bytes());

    case.process.objects_with_ids().find_map(|(id, loaded)| {
        let exports = loaded.object.binary.exported_names().into_iter();
        let twin = exports
            .filter(|name| identifier.find(name).is_some())
            .take(MOST_EXPORTS_DEMANGLED)
            .map(demangle)
            .find(|name| *name != demangled && cxx::without_abi(name) == wanted)?;
        Some((id, StringAbi::from_demangled(&twin).unwrap_or(StringAbi::PreCxx11)))
    })
}

/// Returns the `load` of `torch::jit::load(std::string)`, or the class's name for a destructor.
fn own_identifier(demangled: &str) -> Option<&str> {
    let qualified_name = demangled.split(['(', '<']).next()?;
    let identifier = qualified_name.rsplit("::").next()?;
    Some(identifier.trim_start_matches('~'))
}
