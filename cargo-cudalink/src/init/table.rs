//! Filling in `[package.metadata.cudalink]`. What the user has written there stands.

use super::edits::table_at;
use crate::cargo::Graph;
use crate::cargo::graph::dir_of;
use crate::helper::catalog::{self, Role};
use crate::helper::config::{LibraryRequest, LinkMode, Needs};
use crate::helper::host::files;
use crate::requirements::ProjectRequirements;
use anyhow::Result;
use cargo_metadata::Package;
use cudalink_build::Rpath;
use toml_edit::{Array, DocumentMut, InlineTable, Value};

pub fn fill(
    manifest: &mut DocumentMut,
    graph: &Graph,
    package: &Package,
    wish: &mut ProjectRequirements,
    feature: Option<&str>,
    is_extension: bool,
    log: &mut Vec<String>,
) -> Result<()> {
    let own = &package.metadata["cudalink"];
    let mut entries: Vec<(&str, Value)> = Vec::new();
    if ["link", "load", "kernels", "driver"].iter().all(|key| own.get(key).is_none()) {
        let needs = inferred(graph, package, wish)?;
        entries.extend(
            (!needs.cuda.is_any()).then(|| ("cuda-version", needs.cuda.to_string().into())),
        );
        for (key, mode) in [("link", LinkMode::Link), ("load", LinkMode::Load)] {
            let list: Array =
                needs.requests.iter().filter(|request| request.mode == mode).map(entry).collect();
            entries.extend((!list.is_empty()).then(|| (key, list.into())));
        }
        // Crates that link the driver have a CPU fallback, which could otherwise never be reached.
        let links_driver = needs
            .of_role(Role::Driver)
            .any(|request| request.mode == LinkMode::Link && request.spec.name == "cuda");
        entries.extend(
            (links_driver && wish.clients.cudarc.is_some()).then(|| ("driver", "lazy".into())),
        );
        entries.extend(
            feature.filter(|_| !needs.is_empty()).map(|feature| ("feature", feature.into())),
        );
        wish.needs.merge(needs)?;
    }
    if is_extension {
        entries.push(("rpath", "wheel".into()));
        wish.needs.rpath = Some(Rpath::Wheel);
    }
    for (key, value) in entries.into_iter().filter(|(key, _)| own.get(key).is_none()) {
        log.push(format!("set {key} = {value} in [package.metadata.cudalink]"));
        table_at(manifest, &["package", "metadata", "cudalink"])?.insert(key, value.into());
    }
    Ok(())
}

fn entry(request: &LibraryRequest) -> Value {
    let options = [("keep", request.keep), ("static", request.statically)];
    let mut table = InlineTable::from_iter([("name", request.spec.name)]);
    table.extend(options.into_iter().filter(|(_, is_on)| *is_on));
    if table.len() > 1 { table.into() } else { request.spec.name.into() }
}

/// What the known crates need, what the package links by hand, and what dependencies choose
/// without handing it on.
fn inferred(graph: &Graph, package: &Package, wish: &ProjectRequirements) -> Result<Needs> {
    let mut needs = wish.clients.needs()?;
    let closure = graph.closure(&package.id, false);
    // A crate from a registry links much behind features, so only the user's own are read.
    let own = closure.iter().filter(|(member, _)| {
        member.id == package.id
            || (member.source.is_none()
                && member.metadata.get("cudalink").is_none()
                && member.name.as_str() != "cudarc")
    });
    own.flat_map(|(member, _)| linked_by_hand(member))
        .try_for_each(|request| needs.add(request))?;
    let is_direct =
        |dependency: &Package| closure[0].1.deps.iter().any(|dep| dep.pkg == dependency.id);
    let users: Vec<&Package> = closure[1..]
        .iter()
        .map(|(dependency, _)| *dependency)
        .filter(|dependency| dependency.metadata.get("cudalink").is_some())
        .collect();
    let forwards = |(dependency, _): &(&Package, _)| {
        is_direct(dependency)
            && dependency.links.is_some()
            && dependency.dependencies.iter().any(|build| build.name == "cudalink-build")
    };
    let is_handed_on = closure[1..].iter().any(forwards);
    if !users.is_empty() && !is_handed_on {
        needs.merge(wish.needs.clone())?;
    }
    if needs.requests.is_empty() && !is_handed_on {
        needs.add(LibraryRequest::new(catalog::lookup("cudart")?, LinkMode::Link))?;
    }
    Ok(needs)
}

/// Libraries in `#[link(name = "...")]` and in a build script's `rustc-link-lib`.
fn linked_by_hand(package: &Package) -> Vec<LibraryRequest> {
    let sources = walkdir::WalkDir::new(dir_of(package).join("src"))
        .sort_by_file_name()
        .into_iter()
        .flatten()
        .map(walkdir::DirEntry::into_path);
    let texts = sources
        .chain([dir_of(package).join("build.rs")])
        .filter_map(|path| files::read_text(&path).ok());
    let names = |text: String| {
        let code = text.lines().filter(|line| !line.trim_start().starts_with("//"));
        let compact = code.collect::<String>().replace(' ', "");
        let attributes = compact
            .split("link(")
            .skip(1)
            .filter_map(|rest| Some(rest.split(')').next()?.split_once("name=\"")?.1));
        let directives = compact.split("rustc-link-lib=").skip(1);
        attributes.chain(directives).filter_map(request).collect::<Vec<_>>()
    };
    texts.flat_map(names).collect()
}

/// From the start of `static=cudart_static"` and its like.
fn request(text: &str) -> Option<LibraryRequest> {
    let name = text.split('"').next()?.rsplit('=').next()?;
    let archived = name.strip_suffix("_static");
    let spec = catalog::by_name(archived.unwrap_or(name))?;
    Some(LibraryRequest {
        statically: archived.is_some() && !spec.archives.is_empty(),
        ..LibraryRequest::new(spec, LinkMode::Link)
    })
}
