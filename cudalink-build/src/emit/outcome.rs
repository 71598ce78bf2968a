//! Turns the outcome of a search into directives for cargo.

use super::directives::Directives;
use super::{linker, metadata, records, reruns};
use crate::discover::Selection;
use crate::host::Host;
use crate::link::{self, CargoPackage, Plan, build_dir};
use crate::manifest::{Output, Rpath};
use crate::needs::Needs;
use crate::store::receipt::Receipt;
use crate::util::error::{Error, Result};
use crate::util::files;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

/// The variable that lets a package be checked and documented where there is no CUDA.
pub const CHECK_ONLY_VARIABLE: &str = "CUDALINK_CHECK_ONLY";

/// A library that does not exist, and whose name tells why the link fails.
const REFUSE_TO_LINK: &str = "CUDA-is-absent-and-CUDALINK_CHECK_ONLY-cannot-build-programs";

/// Whether this build runs on docs.rs. That site has no CUDA and links nothing, but the
/// documentation should still show the items that need CUDA.
pub fn is_for_docs(host: &Host) -> bool {
    host.var("DOCS_RS").is_some()
}

/// Compiles the kernels, links the selection if there is one, and prints the directives.
///
/// `needs` is `None` if the cargo feature that enables CUDA is off. With `is_only_checked` there is
/// no selection, but the package's code is compiled as if there were.
pub fn outcome(
    mut directives: Directives,
    host: &Host,
    needs: Option<&Needs>,
    selection: Option<&Selection>,
    is_only_checked: bool,
) -> Result<()> {
    static HAS_LINKED: AtomicBool = AtomicBool::new(false);
    if HAS_LINKED.load(Ordering::Relaxed) {
        return Err(already_linked_error());
    }
    let out_dir = out_dir(host).ok_or_else(|| {
        Error::config("OUT_DIR is not set")
            .with_help("call this from a build script, or use `probe()` alone")
    })?;

    // The kernels come first on the linker's command line, because they refer to the libraries.
    #[cfg(feature = "kernels")]
    if let Some(needs) = needs {
        super::kernels::add(&mut directives, host, needs, selection, &out_dir, is_only_checked)?;
    }
    if selection.is_some() || is_only_checked {
        directives.add("rustc-cfg", "cudalink");
    }
    // A program that only opens its libraries would link, and then not find them.
    if is_only_checked && !is_for_docs(host) {
        directives.link_lib("dylib", REFUSE_TO_LINK);
    }

    let receipt = Receipt::path_in(&out_dir);
    if let (Some(needs), Some(selection)) = (needs, selection) {
        let package = link(&mut directives, host, needs, selection, &out_dir)?;
        records::receipt(&package.name, needs, selection).write(&receipt)?;
        records::mark_unrecorded_sets(host, selection, &out_dir)?;
        HAS_LINKED.store(true, Ordering::Relaxed);
        metadata::add_selection(&mut directives, host, needs, selection, &receipt);
    } else {
        // Remove any receipt that an earlier run left, since this run chose no libraries.
        let _ = std::fs::remove_file(receipt);
        metadata::add_no_selection(&mut directives, host);
    }

    finish(directives, host, &out_dir, "awaited")
}

/// Asks cargo for a rerun when CUDA appears. Outside a build script this does nothing.
pub fn after_failed_probe(host: &Host) -> Result<()> {
    static FAILED_PROBES: AtomicUsize = AtomicUsize::new(0);
    let Some(out_dir) = out_dir(host) else { return Ok(()) };

    // A script may probe several times and then link. Each search waits for different missing
    // paths, so each gets its own directory for watching them.
    let number = FAILED_PROBES.fetch_add(1, Ordering::Relaxed);
    finish(Directives::default(), host, &out_dir, &format!("awaited-by-probe-{number}"))
}

/// Adds warnings that say why the package is built without its optional CUDA, and how to get CUDA.
pub fn warn_of_absence(directives: &mut Directives, host: &Host, needs: &Needs, error: &Error) {
    let falls_back_to_cpu =
        needs.kernels.as_ref().is_some_and(|kernels| kernels.output == Output::Archive);
    let consequence = if falls_back_to_cpu { ", so kernels run in the CPU context" } else { "" };
    let reason = error.message().lines().next().unwrap_or_default();
    directives.warn(format_args!("building without CUDA{consequence}: {reason}"));

    for note in error.notes() {
        directives.warn(format_args!("note: {note}"));
    }
    // Skip the help on a platform that cannot have CUDA. There it only suggests making CUDA
    // optional, which the package has already done.
    if host.platform.why_no_cuda().is_none() {
        for help in error.help() {
            directives.warn(format_args!("help: {help}"));
        }
    }
}

/// Plans the link, writes the files that it needs to `out_dir`, and adds its directives. Returns
/// the package that is linked.
fn link(
    directives: &mut Directives,
    host: &Host,
    needs: &Needs,
    selection: &Selection,
    out_dir: &Path,
) -> Result<CargoPackage> {
    let is_for_wheel = needs.rpath == Some(Rpath::Wheel);
    let mut package = CargoPackage::from_build_script(host);
    if is_for_wheel {
        package = package.with_extension_depth(host);
    }

    let mut plan = Plan::new(host, &package, needs, selection)?;
    let staged = link::stage(host, &package, &plan, selection, &out_dir.join("cudalink"))?;
    // On Windows, `cargo run` finds the DLLs only if cargo puts the link directory on `PATH`. For
    // that, cargo may need the directory under a second path.
    let mut link_dir_alias = None;
    if host.platform.is_windows() && !selection.files().is_empty() {
        link_dir_alias = build_dir::alias_for_cargo_run(host, &staged.link_dir, &mut plan.warnings);
    }

    for warning in selection.warnings.iter().chain(&plan.warnings) {
        directives.warn(warning);
    }
    linker::add_libraries(directives, host, &package, &plan, &staged)?;
    if let Some(dir) = link_dir_alias {
        directives.link_search(dir.display());
    }

    // Name the directories of NVIDIA's wheels as link directories too, because `maturin develop`
    // builds its run-time search path from the link directories.
    if is_for_wheel {
        for dir in &plan.library_dirs {
            if dir.iter().any(|part| part == "nvidia") {
                directives.link_search(dir.display());
            }
        }
    }

    for found in selection.found() {
        let variable = format!("CUDALINK_LIB_{}", found.spec.name.to_uppercase());
        directives.add("rustc-env", format_args!("{variable}={}", files::name_of(&found.path)));
    }
    Ok(package)
}

/// Adds the rerun directives, and prints all directives. `awaited_dir_name` names the directory
/// through which [`reruns`] watches paths that do not exist yet.
fn finish(
    mut directives: Directives,
    host: &Host,
    out_dir: &Path,
    awaited_dir_name: &str,
) -> Result<()> {
    directives.add("rustc-check-cfg", "cfg(cudalink)");
    let awaited_dir = out_dir.join("cudalink").join(awaited_dir_name);
    reruns::add(&mut directives, host, out_dir, &awaited_dir)?;
    directives.print();
    Ok(())
}

fn out_dir(host: &Host) -> Option<PathBuf> {
    host.unwatched_var("OUT_DIR").map(PathBuf::from)
}

/// The error for a build script that links twice.
fn already_linked_error() -> Error {
    let message =
        "this build script has linked CUDA already, and a second choice might not fit the first";
    let help = "name every library in one `Config`; `probe()` tells first whether an optional one \
                is there";
    Error::config(message).with_help(help)
}
