//! Crates that name CUDA's libraries in `#[link]` attributes or in `rustc-link-lib` directives.

use super::build::Crate;
use super::chosen::{ChosenInstallation, Variable};
use super::facts::ClientFacts;
use super::quirks::BuildQuirks;
use crate::helper::catalog;
use crate::helper::catalog::{CUDART, DRIVER};
use crate::helper::manifest::{LibraryRequest, LinkMode};
use crate::project::conditional_code::{Condition, Conditional, ConditionalCode};
use crate::project::source_files;
use anyhow::Result;
use std::path::Path;

const DIRECTIVE: &str = "rustc-link-lib=";

/// The libraries of the catalog that a crate's own code links, each with the features that it needs.
#[derive(Debug)]
pub struct Links(Vec<(LibraryRequest, Condition)>);

impl Links {
    /// Reads a crate's build script and its sources.
    pub fn read(krate: &Crate<'_>) -> Self {
        let mut names = named_in_directives(&krate.build_script());
        if krate.may_have_cuda_sources() {
            names.extend(named_in_attributes(&krate.dir().join("src")));
        }
        let links = names
            .into_iter()
            .filter_map(|(name, condition)| Some((request_for(&name)?, condition)));
        Self(links.collect())
    }

    /// Lists the libraries that may be linked when exactly these `features` are on.
    pub fn requests(&self, features: &[&str]) -> Vec<LibraryRequest> {
        let possible = self.0.iter().filter(|(_, condition)| condition.may_hold(features));
        possible.map(|(request, _)| request.clone()).collect()
    }
}

/// Detects a crate whose build script or sources link a library of the catalog.
pub fn detect(krate: &Crate<'_>) -> Result<Option<ClientFacts>> {
    if krate.declares_libraries {
        return Ok(None);
    }

    let requests = Links::read(krate).requests(&krate.features);
    if requests.is_empty() {
        return Ok(None);
    }

    let mut facts = ClientFacts::default();
    // A script with a string that starts with `CUDA_` probably reads a variable such as
    // `CUDA_PATH`.
    facts.quirks.searches_by_itself = krate.build_script().contains("\"CUDA_");
    if requests.iter().any(|request| request.statically) {
        facts.quirks.archive_users.push(krate.name().to_owned());
    }
    for request in requests {
        // `links_archives` is about archives that wheels lack, so cudart's archive is exempt.
        facts.quirks.links_archives |= request.statically && *request.spec != CUDART;
        facts.needs.add(request)?;
    }
    Ok(Some(facts))
}

/// Adds the toolkit's libraries to `LIBRARY_PATH`, for a client that links from fixed directories.
///
/// whisper-rs-sys is such a client. It also links `culibos`, an archive that several libraries
/// share. The C compiler that drives the linker searches `LIBRARY_PATH`. See
/// <https://gcc.gnu.org/onlinedocs/gcc/Environment-Variables.html>.
pub fn variables(chosen: &ChosenInstallation<'_>, quirks: &BuildQuirks) -> Result<Vec<Variable>> {
    let Some(toolkit) = chosen.toolkit else { return Ok(Vec::new()) };
    if !quirks.links_from_fixed_dirs || chosen.host.platform.is_windows() {
        return Ok(Vec::new());
    }

    let mut dirs = vec![toolkit.root.join("lib64")];
    dirs.extend(toolkit.stand_ins_dir());
    Ok(vec![chosen.list_with("LIBRARY_PATH", dirs)?])
}

/// Returns the names in a build script's `rustc-link-lib` directives. If the script computes a name,
/// any of its strings may be that name.
fn named_in_directives(script: &str) -> Vec<Conditional> {
    // Parsing is slow, so the script is first searched as plain text.
    let mut in_text = script.lines().filter_map(name_in_directive);
    if !in_text.any(|name| is_computed(name) || request_for(name).is_some()) {
        return Vec::new();
    }

    let strings = ConditionalCode::read(script).strings;
    let mut names = Vec::new();
    for (string, condition) in &strings {
        for name in string.lines().filter_map(name_in_directive) {
            if is_computed(name) {
                let candidates = strings.iter().filter(|(other, _)| is_toolkit_name(other));
                names.extend(
                    candidates.map(|(name, own)| (name.clone(), condition.and(own.clone()))),
                );
            } else {
                names.push((name.to_owned(), condition.clone()));
            }
        }
    }
    names
}

/// Reads the name in a line with `rustc-link-lib=[KIND=]NAME`. See
/// <https://doc.rust-lang.org/cargo/reference/build-scripts.html#rustc-link-lib>.
fn name_in_directive(line: &str) -> Option<&str> {
    let (_, rest) = line.split_once(DIRECTIVE)?;
    rest.split('"').next()?.rsplit('=').next()
}

/// Whether the name in a directive is a placeholder of a format string.
fn is_computed(name: &str) -> bool {
    name.starts_with('{')
}

/// Whether a string names one of NVIDIA's libraries, and is unlikely to mean anything else. `cuda`
/// is also what directories and features are called.
fn is_toolkit_name(string: &str) -> bool {
    request_for(string)
        .is_some_and(|request| request.spec.is_from_nvidia() && *request.spec != DRIVER)
}

/// Returns the names in the `#[link]` attributes of the sources below `dir`.
fn named_in_attributes(dir: &Path) -> Vec<Conditional> {
    let paths = source_files::paths_below(dir, &["rs"]);
    // Parsing is slow, so each source is first searched as plain text.
    let read_if = |path: &Path, word: &str| match source_files::text(path) {
        Some(source) if source.contains(word) => ConditionalCode::read(&source),
        _ => ConditionalCode::default(),
    };

    let mut links = Vec::new();
    for path in &paths {
        let names = read_if(path, "link(").link_names.into_iter();
        links
            .extend(names.filter(|(name, _)| request_for(name).is_some()).map(|link| (path, link)));
    }
    if links.is_empty() {
        return Vec::new();
    }

    let modules: Vec<Conditional> =
        paths.iter().flat_map(|path| read_if(path, "").modules).collect();
    let mut names = Vec::new();
    for (path, (name, condition)) in links {
        let relative = path.strip_prefix(dir).unwrap_or(path);
        names.push((name, condition.and(condition_of_file(relative, &modules))));
    }
    names
}

/// Works out when the file at `path` is compiled: when each directory above it, and the file itself,
/// is brought in by one of the `modules` of that name.
fn condition_of_file(path: &Path, modules: &[Conditional]) -> Condition {
    let mut parts = Vec::new();
    for component in path.iter().filter(|component| *component != "mod.rs") {
        let stem = Path::new(component).file_stem();
        let declarations = modules.iter().filter(|(name, _)| Path::new(name).file_stem() == stem);
        let conditions: Vec<Condition> =
            declarations.map(|(_, condition)| condition.clone()).collect();
        if !conditions.is_empty() {
            parts.push(Condition::Any(conditions));
        }
    }
    Condition::All(parts)
}

/// Returns the request for a name such as `cublas` or `cudart_static`, if the catalog has it.
fn request_for(link_name: &str) -> Option<LibraryRequest> {
    let without_suffix = link_name.strip_suffix("_static");
    let spec = catalog::by_name(without_suffix.unwrap_or(link_name))?;
    let statically = without_suffix.is_some() && !spec.archives.is_empty();
    Some(LibraryRequest { statically, ..LibraryRequest::new(spec, LinkMode::Link) })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn libraries(names: Vec<Conditional>) -> Vec<(&'static str, bool)> {
        let requests = names.iter().filter_map(|(name, _)| request_for(name));
        requests.map(|request| (request.spec.name, request.statically)).collect()
    }

    #[test]
    fn only_code_counts_as_linking() {
        let script = r#"
            /// println!("cargo:rustc-link-lib=curand");
            fn main() { println!("cargo::rustc-link-lib=static=cudart_static"); open("cufft"); }
        "#;
        assert_eq!(libraries(named_in_directives(script)), [("cudart", true)]);
    }

    #[test]
    fn a_computed_name_may_be_any_library_that_the_script_names() {
        let script = r#"fn main() {
            let dir = root.join("cuda");
            for name in ["cublas", "z"] { println!("cargo:rustc-link-lib=dylib={name}"); }
        }"#;
        assert_eq!(libraries(named_in_directives(script)), [("cublas", false)]);
    }
}
