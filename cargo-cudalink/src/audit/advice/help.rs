//! Writes the help line of a finding about a missing library.

use super::install::{
    install_command, installable_library, major_for_artifact, release_to_ask_for,
};
use super::notes::has_on_search_path;
use crate::audit::case::Case;
use crate::audit::packages::PackageKind;
use crate::audit::python::interpreter::is_pyd;
use crate::audit::vendor::{is_in_catalog, is_vendor_file};
use crate::helper::catalog::LibrarySpec;
use crate::helper::util::files::with_slashes;
use crate::helper::util::text::shell_word;
use crate::loader::{LoaderKind, Object, ObjectId, Request};
use crate::util::text::lossy;
use std::path::Path;

/// The file in which `bundle` records what it wrote.
pub const BUNDLE_LEDGER: &str = ".cudalink-bundle.toml";

const ADD_DLL_DIRECTORY: &str = "in the package's __init__.py, pass its directory to \
    `os.add_dll_directory`, and put that on PATH for what is opened at run time";

const BUNDLE_AGAIN: &str = "if the bundle leaves it out on purpose, allow the finding; otherwise \
    run `cargo cudalink bundle` again, without an `--exclude` for it";

const RUN_BUNDLE: &str = "put the DLLs beside the program with `cargo cudalink bundle`";

/// Returns the help for a missing library that has a copy on this machine, in `dir`.
pub fn with_copy(case: &Case<'_>, name: &str, dir: &Path) -> String {
    if let Some(help) = for_python(case) {
        return help.to_owned();
    }
    let subject = case.subject;
    let is_on_rpath = has_rpath(case) && has_on_search_path(&case.process, ObjectId::ROOT, dir);
    let dir = with_slashes(&case.readable_path(dir));
    if subject.is_someone_elses() {
        return format!("load {name} from {dir} first, or put that directory on LD_LIBRARY_PATH");
    }
    if subject.is_vendors() {
        return format!(
            "have the program that uses this file load {name} first, or keep both in one directory"
        );
    }
    if is_in_bundle(case) {
        return BUNDLE_AGAIN.to_owned();
    }

    let or_fix = or_run_fix(case);
    if is_windows(case) {
        return format!("{RUN_BUNDLE}{or_fix}");
    }
    if case.process.is_foreign_system() {
        return "ship it with `cargo cudalink bundle`, or pass `--sysroot DIR` if the other \
                machine has it"
            .to_owned();
    }

    match (installable_library(name), subject.own_receipt()) {
        (Some(spec), Some(receipt))
            if receipt.libraries.iter().any(|own| own.name == spec.name) =>
        {
            format!("keep the default `rpath` in [package.metadata.cudalink]{or_fix}")
        }
        (Some(spec), Some(_)) => format!(
            "list `{}` under `link` or `load` in [package.metadata.cudalink] and keep the default \
             rpath{or_fix}",
            spec.name
        ),
        _ if is_on_rpath => format!("link {name} itself, so that it is loaded first{or_fix}"),
        (Some(_), None) if subject.is_users_rust() && has_rpath(case) => {
            format!("build it again, so that its rpath leads to {dir}{or_fix}")
        }
        (Some(_), None) if subject.is_users_rust() => format!(
            "set the rpath with `cudalink_build::setup()` (`cargo cudalink init` adds it){or_fix}"
        ),
        _ => format!("link with `-Wl,--disable-new-dtags,-rpath,{dir}`{or_fix}"),
    }
}

/// Returns the help for a missing library that has no copy on this machine.
pub fn without_copy(case: &Case<'_>, name: &str) -> String {
    let library = installable_library(name);
    if let Some(spec) = library
        && case.subject.wheel.is_some()
        && !is_windows(case)
    {
        return for_wheel_without_copy(case, name, spec);
    }
    if let Some(help) = in_same_environment(case, name) {
        return help;
    }
    if is_pyd(&case.subject.path) {
        return ADD_DLL_DIRECTORY.to_owned();
    }
    if is_in_bundle(case) {
        return BUNDLE_AGAIN.to_owned();
    }

    match library {
        Some(spec) => how_to_install(case, name, spec),
        None if is_windows(case) => "put it beside the program".to_owned(),
        None if case.subject.wheel.is_some() => {
            "put it in the wheel, or require the package that has it".to_owned()
        }
        None if case.subject.is_someone_elses() => "install the package that has it".to_owned(),
        None => "install the package that has it, or add its directory to the rpath".to_owned(),
    }
}

/// Returns the help for a library of the catalog that a wheel's file lacks, and that no requirement
/// of the wheel would bring within its reach.
fn for_wheel_without_copy(case: &Case<'_>, name: &str, spec: &LibrarySpec) -> String {
    let is_bare = case.subject.wheel.as_ref().is_some_and(|wheel| wheel.is_bare_extension());
    if is_bare {
        let command = install_command(name, spec, major_for_artifact(case, name));
        return format!("run `{command}`, because the audit needs what the wheel will require");
    }

    let package = wheel_name(case, name, spec);
    if searches_other_wheels(case.process.root()) {
        return format!("have the wheel require {package}");
    }
    format!("{}, and have the wheel require {package}", reach_other_wheels(case))
}

/// Says which package to install, if the artifact is in an installed package itself.
pub fn in_same_environment(case: &Case<'_>, name: &str) -> Option<String> {
    let spec = installable_library(name)?;
    match case.subject.owner()?.package.kind {
        PackageKind::Wheel(_) => {
            Some(format!("install {} in the same Python environment", wheel_name(case, name, spec)))
        }
        PackageKind::Conda(_) => {
            let package = with_release(spec.conda.as_ref()?.name, name, spec);
            Some(format!("install `{package}` in the same conda environment"))
        }
        PackageKind::Unrecorded => None,
    }
}

/// Names the wheel that has a library, for the artifact's CUDA major if that is known.
fn wheel_name(case: &Case<'_>, name: &str, spec: &LibrarySpec) -> String {
    match (major_for_artifact(case, name), release_to_ask_for(name, spec)) {
        (Some(major), _) => format!("`{}`", with_release(&spec.wheel_name(major), name, spec)),
        (None, Some(release)) => {
            format!("the wheel of {} {release} for its CUDA major", spec.title())
        }
        (None, None) => format!("the wheel of {} for its CUDA major", spec.title()),
    }
}

/// Adds to the name of a wheel or a conda package the release that has the file `name`, if the
/// newest does not.
fn with_release(package: &str, name: &str, spec: &LibrarySpec) -> String {
    match release_to_ask_for(name, spec) {
        Some(release) => format!("{package}=={release}.*"),
        None => package.to_owned(),
    }
}

/// Says how to install a library of the catalog, and how to make the artifact find it afterwards.
fn how_to_install(case: &Case<'_>, name: &str, spec: &LibrarySpec) -> String {
    let (subject, command) =
        (case.subject, install_command(name, spec, major_for_artifact(case, name)));
    if subject.is_vendors() {
        return format!("run `{command}`, and have the program that uses this file link it too");
    }

    let next_step = if is_windows(case) {
        RUN_BUNDLE
    } else if subject.own_receipt().is_some() {
        "build again"
    } else if subject.is_users_rust() && has_rpath(case) {
        "build again, so that the rpath leads to it"
    } else if subject.is_users_rust() {
        "rebuild with `cudalink_build::setup()` to set the rpath"
    } else {
        "link with an rpath to it"
    };
    format!("run `{command}`; then {next_step}{}", or_run_fix(case))
}

/// Returns the help for a library in `dir`, if the build script of the crate `dependency` asked for
/// `dir` as an rpath. Cargo does not pass that request on, so the final package must repeat it.
pub fn for_lost_rpath(case: &Case<'_>, dependency: &str, name: &str, dir: &Path) -> String {
    let facts = case.subject.facts.as_ref();
    let package = facts.map_or("", |facts| &facts.package);
    let uses_cudalink = facts.is_some_and(|facts| facts.receipt_of(dependency).is_some());

    if uses_cudalink || is_in_catalog(name) {
        return format!(
            "run `cargo cudalink init -p {package}`, which gives {package} this build.rs: \
             fn main() {{ cudalink_build::setup(); }}"
        );
    }

    let directive =
        format!("cargo::rustc-link-arg=-Wl,--disable-new-dtags,-rpath,{}", with_slashes(dir));
    let format_string = directive.replace('{', "{{").replace('}', "}}");
    format!("give {package} this build.rs: fn main() {{ println!({format_string:?}); }}")
}

/// Returns the help for a driver library in `dir`, which the loader does not search by itself.
pub fn for_drivers_dir(case: &Case<'_>, dir: &Path) -> String {
    let or_fix = or_run_fix(case);
    format!("link with `-Wl,--disable-new-dtags,-rpath,{}`{or_fix}", with_slashes(dir))
}

/// Returns the help for a `.pyd` extension or a member of a wheel, and `None` for other artifacts.
fn for_python(case: &Case<'_>) -> Option<&'static str> {
    if is_pyd(&case.subject.path) {
        Some(ADD_DLL_DIRECTORY)
    } else if case.subject.wheel.is_none() {
        None
    } else if searches_other_wheels(case.process.root()) {
        Some("require the package that has it, and audit the wheel together with that package")
    } else {
        Some(reach_other_wheels(case))
    }
}

/// Whether a file's search path leads to NVIDIA's wheels, as `rpath = "wheel"` makes it.
pub fn searches_other_wheels(object: &Object) -> bool {
    let mut entries = object.search_path().map(lossy);
    entries.any(|entry| entry.starts_with("$ORIGIN") && entry.contains("/nvidia/"))
}

fn reach_other_wheels(case: &Case<'_>) -> &'static str {
    if case.subject.is_users_rust() {
        "set `rpath = \"wheel\"`"
    } else {
        "give it an rpath from `$ORIGIN` to the library's place in site-packages"
    }
}

/// Whether the artifact has an RPATH, as `cudalink_build::setup()` would give it. A RUNPATH does not
/// count, because libraries do not inherit it.
fn has_rpath(case: &Case<'_>) -> bool {
    case.process.root().rpath().is_some()
}

fn is_windows(case: &Case<'_>) -> bool {
    case.process.loader_kind() == LoaderKind::Windows
}

/// Whether the artifact is in the `bin` or `lib` of a directory that `bundle` wrote.
fn is_in_bundle(case: &Case<'_>) -> bool {
    let mut dirs = case.subject.path.ancestors().skip(1).take(2);
    dirs.any(|dir| case.process.files().is_file(&dir.join(BUNDLE_LEDGER)))
}

/// Returns the last clause of a help line, which offers `cargo cudalink fix` as an alternative. It
/// is empty for a file that `fix` would refuse.
fn or_run_fix(case: &Case<'_>) -> String {
    let (subject, files) = (case.subject, case.process.files());
    if is_vendor_file(files, &files.real(&subject.path), &subject.object)
        || subject.is_vendors()
        || files.sysroot().is_some()
        || (cfg!(windows) && !is_windows(case))
    {
        return String::new();
    }

    let artifact = case.display_path(ObjectId::ROOT);
    let mut command = format!("cargo cudalink fix {}", shell_word(&artifact));
    for name in subject.policy.load.iter().chain(&dlopens_known_from_build(case)) {
        command += &format!(" --load {}", shell_word(name));
    }
    format!(", or for this file alone `{command}`")
}

/// Lists the missing libraries that client crates such as cudarc open at run time, according to
/// their cargo features. `fix` gets only the file and cannot see those features, so it needs a
/// `--load` for each library.
fn dlopens_known_from_build(case: &Case<'_>) -> Vec<String> {
    if case.subject.facts.is_none() {
        return Vec::new();
    }
    case.faults()
        .filter(|request| is_required_by_client(case, request))
        .map(|request| request.name.to_string_lossy().into_owned())
        .collect()
}

/// Whether a request is a `dlopen` that a client crate in the artifact cannot do without.
fn is_required_by_client(case: &Case<'_>, request: &Request) -> bool {
    let Some(dlopen) = case.dlopen_for(request) else { return false };
    request.requester == ObjectId::ROOT && dlopen.is_by_client && dlopen.is_required()
}
