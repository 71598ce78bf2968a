//! Finds out which variables the crates of a build read, so that only those are stored.
//!
//! A variable counts as read if code that runs during the build names it, or if a program that such
//! code starts is known to read it.

use super::setting::Setting;
use crate::project::ProjectRequirements;
use crate::project::cargo::{DevDependencies, Graph, HELPER};
use crate::project::clients::Crate;
use crate::project::source_files;
use anyhow::Result;
use rustc_hash::FxHashSet;

/// The kinds of file that may read a variable while a crate is built.
const BUILD_CODE: [&str; 6] = ["rs", "txt", "cmake", "mk", "sh", "py"];

/// Words that show that a program is run, each with the variables that the program reads. A name
/// that ends in `_` stands for all that start with it.
const READ_BY_PROGRAMS: [(&str, &[&str]); 5] = [
    ("cmake", &["CMAKE_", "CUDACXX", "CUDAARCHS", "CUDAToolkit_ROOT", "CUDA_PATH", "CPATH"]),
    // A makefile may read any of the toolkit's usual names.
    ("make", &["CUDA_HOME", "CUDA_PATH", "CUDA_ROOT", "NVCC", "CPATH"]),
    ("bindgen", &["CPATH"]),
    ("cc", &["CPATH"]),
    ("cxx_build", &["CPATH"]),
];

/// The variables that are set only where something is known to need them.
const ONLY_SET_IF_NEEDED: [&str; 3] = ["CUDALINK_", "PATH", "LIBRARY_PATH"];

/// Lists the names of the `settings` that nothing in the build reads.
pub fn unread_names(
    graph: &Graph,
    requirements: &ProjectRequirements,
    settings: &[Setting],
) -> Result<Vec<&'static str>> {
    let mut unread: Vec<&str> = settings.iter().map(|(name, _)| *name).collect();
    let mut mark_as_read = |patterns: &[&str]| {
        unread.retain(|name| !patterns.iter().any(|pattern| matches(pattern, name)));
    };

    mark_as_read(&ONLY_SET_IF_NEEDED);
    // `setup()` takes the root for such files from their variable.
    for component in &requirements.needs.run_time_files {
        mark_as_read(&[component.root_variable]);
    }

    let build = graph.build_of(&graph.everything())?;
    let mut searched_tools = FxHashSet::default();
    for krate in &build.crates {
        let script = krate.build_script();
        let names_in_script = variable_names(&script);
        mark_as_read(&names_in_script);
        if !may_look_for_cuda(krate, requirements, &script) {
            continue;
        }

        for (word, variables) in READ_BY_PROGRAMS {
            if krate.builds_with(word) || words(&script).any(|found| found == word) {
                mark_as_read(variables);
            }
        }

        // The script may also read variables in its other files, and through its dependencies.
        let mut dirs = vec![krate.dir().to_owned()];
        for tool in build.crates.iter().filter(|tool| is_build_dependency(krate, tool)) {
            for resolved in graph.closure(tool.package, DevDependencies::Excluded) {
                if searched_tools.insert(&resolved.package.id) {
                    dirs.push(resolved.package.manifest_path.with_file_name("src").into());
                }
            }
        }
        for dir in dirs {
            for text in source_files::texts(&source_files::paths_below(&dir, &BUILD_CODE)) {
                mark_as_read(&variable_names(&text));
            }
        }
    }
    Ok(unread)
}

fn matches(pattern: &str, name: &str) -> bool {
    name == pattern || (pattern.ends_with('_') && name.starts_with(pattern))
}

/// Whether a crate is a known user of CUDA, or has a build script that speaks of it.
fn may_look_for_cuda(krate: &Crate<'_>, requirements: &ProjectRequirements, script: &str) -> bool {
    let is_client = requirements.clients.recognised.iter().any(|name| name == krate.name());
    // The name of the helper does not count.
    let script = script.to_lowercase().replace("cudalink", "");
    is_client || script.contains("cuda") || script.contains("nvcc")
}

/// Whether `krate` builds with `tool`. The helper is left out. It names every variable, but gets its
/// CUDA from its own.
fn is_build_dependency(krate: &Crate<'_>, tool: &Crate<'_>) -> bool {
    krate.builds_with(tool.name()) && tool.name() != HELPER
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|character: char| !character.is_ascii_alphanumeric() && character != '_')
}

/// Lists the words of `text` that may be names of variables. Such a word may be only the start of
/// one, as in `format!("CUDA_{suffix}")`.
fn variable_names(text: &str) -> Vec<&str> {
    words(text).filter(|word| word.starts_with(|first: char| first.is_ascii_uppercase())).collect()
}
