//! Crates that name CUDA's libraries in `#[link]` attributes or in `rustc-link-lib` directives.

use super::build::Crate;
use super::chosen::{ChosenInstallation, Variable};
use super::facts::ClientFacts;
use super::quirks::BuildQuirks;
use crate::helper::catalog;
use crate::helper::catalog::CUDART;
use crate::helper::manifest::{LibraryRequest, LinkMode};
use crate::project::{rust_source, source_files};
use anyhow::Result;

/// Detects a crate whose build script or sources link a library of the catalog.
pub fn detect(krate: &Crate<'_>) -> Result<Option<ClientFacts>> {
    if krate.declares_libraries {
        return Ok(None);
    }

    let script = krate.build_script();
    let mut requests = linked_by_directives(&script);
    if krate.may_have_cuda_sources() {
        let paths = source_files::paths_below(&krate.dir().join("src"), &["rs"]);
        for source in source_files::texts(&paths) {
            requests.extend(linked_by_attributes(&source));
        }
    }
    if requests.is_empty() {
        return Ok(None);
    }

    let mut facts = ClientFacts::default();
    // A script with a string that starts with `CUDA_` probably reads a variable such as
    // `CUDA_PATH`.
    facts.quirks.searches_by_itself = script.contains("\"CUDA_");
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

/// Returns the libraries that a build script names in `rustc-link-lib` directives.
fn linked_by_directives(script: &str) -> Vec<LibraryRequest> {
    // Parsing is slow, so the script is first searched as plain text.
    if !script.lines().any(|line| request_in_directive(line).is_some()) {
        return Vec::new();
    }
    let strings = rust_source::strings(script);
    strings.iter().flat_map(|string| string.lines()).filter_map(request_in_directive).collect()
}

/// Reads a line with `rustc-link-lib=[KIND=]NAME`. See
/// <https://doc.rust-lang.org/cargo/reference/build-scripts.html#rustc-link-lib>.
fn request_in_directive(line: &str) -> Option<LibraryRequest> {
    let (_, rest) = line.split_once("rustc-link-lib=")?;
    let kind_and_name = rest.split('"').next()?;
    request_for(kind_and_name.rsplit('=').next()?)
}

/// Returns the libraries that a source file names in `#[link]` attributes.
fn linked_by_attributes(source: &str) -> Vec<LibraryRequest> {
    // Parsing is slow, so the source is first searched as plain text.
    if !source.contains("link(") {
        return Vec::new();
    }
    rust_source::link_attribute_names(source).iter().filter_map(|name| request_for(name)).collect()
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

    #[test]
    fn only_code_counts_as_linking() {
        let source = r#"
            /* #[link(name = "cufft")] */
            #[link(name = "cublas")] unsafe extern "C" {}
            #[link(name = "z")] unsafe extern "C" {}
            /// println!("cargo:rustc-link-lib=curand");
            fn main() { println!("cargo::rustc-link-lib=static=cudart_static"); }
        "#;
        let requests = [linked_by_attributes(source), linked_by_directives(source)].concat();
        let found: Vec<_> =
            requests.iter().map(|request| (request.spec.name, request.statically)).collect();
        assert_eq!(found, [("cublas", false), ("cudart", true)]);
    }
}
