//! Gives CUDA's libraries and an rpath to commands other than cargo, through the variables that
//! compilers and build systems read.

use super::linking::Linking;
use super::variables::CommandVariables;
use crate::build_env::env::BuildEnvironment;
use crate::build_env::wrappers::{BuildScriptSettings, CpuLevel};
use crate::helper::host::Host;
use crate::helper::util::text::shell_word;
use crate::util::path_list;
use anyhow::Result;
use itertools::Itertools;
use std::path::PathBuf;

/// The programs that run the linker directly, and so do not read `LDFLAGS`.
pub const COMPILERS: [&str; 7] = ["nvcc", "cc", "c++", "gcc", "g++", "clang", "clang++"];

/// Returns the variables that lead a build system to the nvcc that build scripts get.
pub fn for_nvcc(scripts: &BuildScriptSettings, environment: &BuildEnvironment) -> CommandVariables {
    let mut variables = CommandVariables::new();
    for (name, value) in &environment.settings {
        if scripts.variables_with_paths.iter().any(|listed| listed == name)
            && let Some((_, new)) =
                scripts.replaced_paths.iter().find(|(old, _)| old.as_os_str() == value.as_str())
        {
            variables.push((name.to_string(), new.into()));
        }
    }
    variables
}

/// Returns the variables that give a command the compilers that build scripts get. Its files are the
/// user's own, so `-march=native` in them stays.
pub fn for_compilers(
    host: &Host,
    scripts: &BuildScriptSettings,
    environment: &BuildEnvironment,
) -> Result<CommandVariables> {
    let dir = scripts.compilers_dir.join(CpuLevel::Native.dir_name());
    let mut variables: CommandVariables = scripts.compilers_in(&dir).collect();
    variables.push(("PATH".to_owned(), environment.prepend(host, "PATH", vec![dir])?));
    Ok(variables)
}

/// Returns the variables with which `program` finds the toolkit's libraries and sets the rpath.
pub fn for_linking(program: &str, linking: &Linking<'_>) -> Result<CommandVariables> {
    let host = linking.host;
    if linking.toolkit_dirs.is_empty() && linking.plan.search_path.is_empty() {
        return Ok(Vec::new());
    }

    let users_dirs = path_list::split(host.var("LIBRARY_PATH"));
    let dirs = path_list::prepend("LIBRARY_PATH", linking.toolkit_dirs.clone(), users_dirs)?;
    let mut variables = vec![("LIBRARY_PATH".to_owned(), dirs)];

    let rpath = &linking.plan.search_path;
    if rpath.is_empty() {
        return Ok(variables);
    }

    if COMPILERS.contains(&program) {
        // The linker takes the rpath from `LD_RUN_PATH`, unless its arguments have one. See
        // `-rpath` in <https://sourceware.org/binutils/docs/ld/Options.html>.
        let mut entries = path_list::split(host.var("LD_RUN_PATH"));
        entries.extend(rpath.iter().map(PathBuf::from));
        variables.push(("LD_RUN_PATH".to_owned(), path_list::join("LD_RUN_PATH", entries)?));
    } else {
        // CMake, make and Meson read `LDFLAGS`.
        let flags = with_rpath_flags(host.var_text("LDFLAGS"), rpath);
        variables.push(("LDFLAGS".to_owned(), flags.into()));
    }
    Ok(variables)
}

/// Appends the options that set `rpath` to the user's `LDFLAGS`. They are spelled with `-Xlinker`,
/// because a build system may give them to nvcc, which does not know `-Wl,`.
fn with_rpath_flags(users_flags: String, rpath: &[String]) -> String {
    let mut options: Vec<String> = rpath.iter().map(|entry| format!("-rpath={entry}")).collect();
    options.push("--disable-new-dtags".to_owned());

    let flags = options.iter().map(|option| format!("-Xlinker {}", shell_word(option))).join(" ");
    if users_flags.is_empty() { flags } else { format!("{users_flags} {flags}") }
}
