//! Working out what a package needs, where its table does not say.

use crate::cargo::{Graph, package_dir};
use crate::helper::catalog::{self, CUDART};
use crate::helper::config::{LibraryRequest, LinkMode, Needs};
use crate::helper::host::files;
use crate::requirements::ProjectRequirements;
use crate::rust_source;
use anyhow::{Context, Result};
use cargo_metadata::Package;

/// What the client crates need, what the user's code links by hand, and what dependencies choose
/// without passing it on. With none of those, it is the runtime.
pub fn needs_of(
    graph: &Graph,
    package: &Package,
    requirements: &ProjectRequirements,
) -> Result<Needs> {
    let closure = graph.closure(package, false);
    let (own, dependencies) = closure.split_first().context("cargo did not resolve the package")?;
    let mut needs = requirements.clients.needs()?;

    // A crate from a registry links much behind features, so only the user's own are read.
    let local = dependencies.iter().filter(|it| {
        it.package.source.is_none()
            && !it.has_table()
            && !requirements.clients.has_package(&it.package.name)
    });
    for request in [own].into_iter().chain(local).flat_map(|it| linked_by_hand(it.package)) {
        needs.add(request)?;
    }

    if dependencies
        .iter()
        .any(|it| own.depends_directly_on(it.package) && passes_choice_on(it.package))
    {
        return Ok(needs);
    }
    if dependencies.iter().any(|dependency| dependency.has_table()) {
        needs.merge(requirements.needs.clone())?;
    }
    if needs.requests.is_empty() {
        needs.add(LibraryRequest::new(&CUDART, LinkMode::Link))?;
    }
    Ok(needs)
}

/// Cargo gives a build script's metadata to direct dependents, if its package has a `links` key.
fn passes_choice_on(package: &Package) -> bool {
    package.links.is_some() && package.dependencies.iter().any(|it| it.name == "cudalink-build")
}

fn linked_by_hand(package: &Package) -> Vec<LibraryRequest> {
    let dir = package_dir(package);
    let mut sources = Vec::from_iter(rust_source::files_below(&dir.join("src")));
    sources.extend(files::read_text(&dir.join("build.rs")));
    sources.iter().flat_map(|source| linked_in(source)).collect()
}

/// The libraries in `#[link(name = "...")]`, and in `rustc-link-lib` directives.
fn linked_in(source: &str) -> Vec<LibraryRequest> {
    let mut names = rust_source::link_attribute_names(source);
    for string in rust_source::strings(source) {
        // The name may follow a kind, as in `rustc-link-lib=static=cudart_static`.
        let directives = string.lines().filter(|line| line.contains("rustc-link-lib="));
        names.extend(directives.filter_map(|line| line.rsplit('=').next()).map(str::to_owned));
    }
    names.iter().filter_map(|name| request_for(name)).collect()
}

fn request_for(link_name: &str) -> Option<LibraryRequest> {
    let archived = link_name.strip_suffix("_static");
    let spec = catalog::by_name(archived.unwrap_or(link_name))?;
    let statically = archived.is_some() && !spec.archives.is_empty();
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
        let found =
            Vec::from_iter(linked_in(source).iter().map(|it| (it.spec.name, it.statically)));
        assert_eq!(found, [("cublas", false), ("cudart", true)]);
    }
}
