//! Converts a [`Plan`] to arguments for the C compiler, which runs the ELF linker.
//!
//! The options are those of GNU ld: <https://sourceware.org/binutils/docs/ld/Options.html>.

use super::input::Link;
use super::package::CargoPackage;
use super::paths::{is_system_dir, rpath_entry};
use super::plan::Plan;

/// The arguments that link one library. Unless `link.keep` is set, the linker's `--as-needed` drops
/// the library if none of its symbols is used.
pub fn for_library(link: &Link, package: &CargoPackage) -> Vec<String> {
    let library = format!("-l{}", link.name);
    if !link.keep {
        return vec![library];
    }

    // zig does not know `--push-state`.
    let (before, after) = if package.is_linked_by_zig {
        ("-Wl,--no-as-needed", "-Wl,--as-needed")
    } else {
        ("-Wl,--push-state,--no-as-needed", "-Wl,--pop-state")
    };
    vec![before.to_owned(), library, after.to_owned()]
}

/// The arguments that set the rpath, and that let the linker find indirect dependencies.
pub fn for_rpath(plan: &Plan) -> Vec<String> {
    let mut arguments = Vec::new();
    for entry in &plan.search_path {
        arguments.extend(linker_option("-rpath", entry));
    }

    // GNU ld must find the dependencies of each library at link time. `-rpath-link` gives it the
    // directories that are neither system directories nor in the rpath.
    for dir in &plan.library_dirs {
        if !is_system_dir(dir)
            && let Ok(entry) = rpath_entry(dir)
            && !plan.search_path.contains(&entry)
        {
            arguments.extend(linker_option("-rpath-link", &entry));
        }
    }

    // Ask for DT_RPATH instead of DT_RUNPATH. DT_RPATH also applies to indirect dependencies, and
    // is searched before LD_LIBRARY_PATH. See <https://man7.org/linux/man-pages/man8/ld.so.8.html>.
    if !plan.search_path.is_empty() {
        arguments.push("-Wl,--disable-new-dtags".to_owned());
    }
    arguments
}

/// The arguments that pass an option and its value through the compiler to the linker.
fn linker_option(option: &str, value: &str) -> Vec<String> {
    // The compiler splits what follows `-Wl,` at commas.
    if value.contains(',') {
        return ["-Xlinker", option, "-Xlinker", value].map(str::to_owned).to_vec();
    }
    vec![format!("-Wl,{option},{value}")]
}
