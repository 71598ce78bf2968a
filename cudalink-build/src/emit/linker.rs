//! The directives that link the libraries.
//!
//! Each input is named twice, once with `rustc-link-lib` and once with `rustc-link-arg`. Cargo
//! gives [`rustc-link-lib`] only to the package's library, if it has one, and puts it before the
//! dependencies. `rustc-link-arg` reaches every target and comes last on the command line, where
//! GNU ld needs it.
//!
//! [`rustc-link-lib`]: https://doc.rust-lang.org/cargo/reference/build-scripts.html#rustc-link-lib

use super::directives::Directives;
use crate::host::Host;
use crate::link::paths::plain_text;
use crate::link::{CargoPackage, Plan, Staged, arguments};
use crate::util::error::Result;

/// Adds the directives that link the plan's libraries. `staged` describes the files that were
/// written to `OUT_DIR` for the link, including the *marks*: object files that record facts in the
/// final binary, such as which libraries it opens with `dlopen`.
pub fn add_libraries(
    directives: &mut Directives,
    host: &Host,
    package: &CargoPackage,
    plan: &Plan,
    staged: &Staged,
) -> Result<()> {
    directives.link_search(plain_text(&staged.link_dir)?);
    if let Some(dir) = &staged.shared_dir {
        // Cargo puts a directory on `LD_LIBRARY_PATH` only if its path starts with that of the
        // target directory. `/..` is the root directory too.
        let detour = if cfg!(unix) { "/.." } else { "" };
        directives.link_search(format_args!("{detour}{}", plain_text(dir)?));
    }
    if let Some(marks) = &staged.marks {
        directives.link_lib("static:+whole-archive", &marks.archive_name);
    }
    // The marks' archive has the functions of lazy libraries.
    for link in plan.links.iter().filter(|link| link.input.as_lazy().is_none()) {
        directives.link_lib("dylib", &link.name);
    }

    if host.platform.is_windows() {
        for argument in &staged.windows_arguments {
            directives.link_arg(argument);
        }
    } else {
        add_elf_arguments(directives, package, plan, staged)?;
    }
    Ok(())
}

/// Adds the linker arguments for an ELF target: the marks' object files, the libraries and the rpath.
fn add_elf_arguments(
    directives: &mut Directives,
    package: &CargoPackage,
    plan: &Plan,
    staged: &Staged,
) -> Result<()> {
    // If the package has a library target, only that target gets the marks' archive from
    // `rustc-link-lib`, so pass the object files to every target. Otherwise every target already
    // has the archive.
    if package.has_library
        && let Some(marks) = &staged.marks
    {
        for object in &marks.objects {
            directives.link_arg(plain_text(object)?);
        }
    }

    let libraries = plan.links.iter().flat_map(|link| arguments::for_library(link, package));
    for argument in libraries.chain(arguments::for_rpath(plan)) {
        directives.link_arg(argument);
    }
    Ok(())
}
