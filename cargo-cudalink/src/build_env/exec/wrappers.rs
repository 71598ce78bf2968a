//! Writes the scripts that cargo runs in place of the linker and of rustc. Each script adds a few
//! arguments and then runs the program that the user has configured, so rustflags stay untouched.
//!
//! The path of the linker's wrapper contains a hash of the added arguments, and cargo rebuilds when
//! the linker's path changes. So cargo never reuses a file that was linked without these arguments,
//! or for another installation.

use super::linking::{Linking, library_arguments};
use super::variables::CommandVariables;
use crate::build_env::env::{shim, write_script};
use crate::helper::host::Host;
use crate::helper::link::{Staged, arguments};
use crate::helper::util::files;
use crate::helper::util::platform::Platform;
use crate::helper::util::text::shell_word;
use anyhow::{Context, Result};
use cargo_config2::{Config, ResolveOptions};
use itertools::Itertools;
use std::path::{Path, PathBuf};

/// The fixed part of the linker's wrapper.
const LINKER_SCRIPT: &str = include_str!("scripts/linker.sh");
/// The fixed part of rustc's wrapper.
const RUSTC_SCRIPT: &str = include_str!("scripts/rustc.sh");

/// Writes a linker wrapper for each platform of a build and one rustc wrapper for them all. Returns
/// the variables that make cargo use the wrappers.
pub fn variables(platforms: &[&Linking<'_>]) -> Result<CommandVariables> {
    let Some(first) = platforms.first() else { return Ok(Vec::new()) };
    let options = ResolveOptions::default().host_triple(Platform::native().triple);
    let config = Config::load_with_options(std::env::current_dir()?, options)
        .context("cannot read cargo's configuration")?;

    let mut variables = Vec::new();
    let mut rustc_cases = String::new();
    for linking in platforms {
        let platform = &linking.host.platform;
        let users_linker =
            config.linker(platform.triple.as_str())?.unwrap_or_else(|| default_linker(platform));
        let wrapper = write_linker_wrapper(linking, &users_linker)?;
        rustc_cases += &rustc_case(linking, &wrapper);

        let triple = platform.triple.to_uppercase().replace(['-', '.'], "_");
        variables.push((format!("CARGO_TARGET_{triple}_LINKER"), wrapper.into()));
    }

    let users_wrapper = config.build.rustc_wrapper.as_deref();
    let wrapper = write_rustc_wrapper(first.host, users_wrapper, &rustc_cases)?;
    variables.push(("RUSTC_WRAPPER".to_owned(), wrapper.into()));
    Ok(variables)
}

/// Returns the linker to use if the user has configured none. A cross build gets a cross gcc,
/// because rustc's default, `cc`, cannot link for another architecture.
fn default_linker(platform: &Platform) -> PathBuf {
    if platform.is_foreign() { format!("{}-gcc", platform.multiarch()).into() } else { "cc".into() }
}

/// Generates a [`shim()`] directory with the files of [`Linking::stage`], and with a script that
/// runs `users_linker` with those files added. Returns the script's path.
fn write_linker_wrapper(linking: &Linking<'_>, users_linker: &Path) -> Result<PathBuf> {
    // The script is named like the real linker, because rustc chooses its arguments by that name.
    let script_path = Path::new("bin").join(&*files::name_of(users_linker));
    let assignment = format!("linker={}\n", quoted(users_linker));

    let key = format!("{assignment}{}\n{LINKER_SCRIPT}", linking.describe());
    let dir = shim(linking.host, "linker", &key, |dir| {
        let functions = linker_functions(linking, &linking.stage(dir)?);
        write_script(&dir.join(&script_path), &format!("{assignment}{functions}{LINKER_SCRIPT}"))
    })?;
    Ok(dir.join(script_path))
}

/// Defines the three shell functions that `linker.sh` chooses from. Each adds more than the last:
///
/// - `with_directories` adds only the toolkit's directories.
/// - `with_used_libraries` also adds the rpath, and the libraries whose symbols are used.
/// - `with_all_libraries` also adds the libraries that have `keep = true`, even if they are unused,
///   and the *marks*: object files that record facts such as the program's `dlopen` calls.
fn linker_functions(linking: &Linking<'_>, staged: &Staged) -> String {
    let plan = &linking.plan;
    let (kept, as_needed): (Vec<_>, Vec<_>) = plan.links.iter().partition(|link| link.keep);

    let dirs: Vec<String> =
        linking.search_dirs.iter().map(|dir| format!("-L{}", dir.display())).collect();

    let mut used = dirs.clone();
    used.push("-Wl,--as-needed,-Bdynamic".to_owned());
    used.extend(as_needed.into_iter().flat_map(library_arguments));
    used.extend(arguments::for_rpath(plan));

    let mut all = used.clone();
    all.extend(kept.into_iter().flat_map(library_arguments));
    if let Some(marks) = &staged.marks {
        all.extend(marks.objects.iter().map(|object| object.display().to_string()));
    }

    // The staged directories come first, so that every crate's `-lcuda` finds the lazy driver there,
    // which opens the real `libcuda` only on first use.
    let staged_dirs = [&staged.link_dir].into_iter().chain(&staged.shared_dir);
    let staged_dirs = staged_dirs.map(|dir| format!("-L{}", quoted(dir))).join(" ");
    [
        linker_function("with_directories", "", &dirs),
        linker_function("with_used_libraries", &staged_dirs, &used),
        linker_function("with_all_libraries", &staged_dirs, &all),
    ]
    .concat()
}

/// Defines a shell function that runs the linker with `before`, then the function's arguments, and
/// then `after`. `before` must be quoted already.
fn linker_function(name: &str, before: &str, after: &[String]) -> String {
    let after = after.iter().map(|argument| shell_word(argument)).join(" ");
    format!("{name}() {{ exec \"$linker\" {before} \"$@\" {after}; }}\n")
}

/// Makes a shim with the script for `RUSTC_WRAPPER`, and returns the script's path. `cases` has a
/// [`rustc_case`] for each platform.
fn write_rustc_wrapper(host: &Host, users_wrapper: Option<&Path>, cases: &str) -> Result<PathBuf> {
    let script = format!(
        "wrapper={}\nrun_for_target() {{\n  case $target in\n{cases}  esac\n}}\n{RUSTC_SCRIPT}",
        quoted(users_wrapper.unwrap_or(Path::new(""))),
    );
    let dir = shim(host, "rustc", &script, |dir| write_script(&dir.join("wrapper"), &script))?;
    Ok(dir.join("wrapper"))
}

/// Returns the arm of the `case` statement in rustc's wrapper that handles one platform. rustc gets
/// the library directories too, because it looks for static libraries by itself.
fn rustc_case(linking: &Linking<'_>, linker_wrapper: &Path) -> String {
    let platform = &linking.host.platform;
    let triple = shell_word(&platform.triple);
    // Without `--target`, rustc compiles for this machine.
    let pattern = if platform.is_foreign() { triple } else { format!("'' | {triple}") };

    let dirs = linking.search_dirs.iter().map(|dir| format!("-Lnative={}", quoted(dir))).join(" ");
    format!("    {pattern}) run_with_linker {} \"$@\" {dirs} ;;\n", quoted(linker_wrapper))
}

/// Quotes a path as one word for the shell.
fn quoted(path: &Path) -> String {
    shell_word(&path.to_string_lossy())
}
