//! What a toolkit view links to: everything of the chosen release, since other build scripts link
//! more than this project names.

use crate::helper::catalog::{self, FileName, LibrarySpec, Role};
use crate::helper::config::{LibraryRequest, LinkMode};
use crate::helper::discover::{Selection, layout, lookup};
use crate::helper::host::Host;
use crate::helper::host::files::{dir_of, name_of};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// Each link's target, by its path in the view.
pub type Links = BTreeMap<String, PathBuf>;

/// How the names of NVIDIA's headers start.
const HEADER_PREFIXES: [&str; 4] = ["cu", "nccl", "nv", "Nv"];

pub fn links(host: &Host, selection: &Selection) -> Links {
    let mut libraries = selection.files();
    let mut header_dirs = selection.include_dirs(host);
    if let Some(toolkit) = &selection.installation {
        let major = selection.cuda_major();
        for spec in catalog::libraries().filter(|it| it.role != Role::Driver && it.is_from_nvidia())
        {
            let request = LibraryRequest::new(spec, LinkMode::Link);
            libraries.extend(lookup::find(host, toolkit, &request, major).map(|found| found.path));
            header_dirs.extend(layout::header_dir(host, toolkit, spec, major));
        }
    }

    let mut links = archives(host, selection);
    for library in &libraries {
        add_library(host, library, &mut links);
    }
    for dir in header_dirs.iter().filter(|dir| !is_in_framework(dir)) {
        add_headers(host, dir, &mut links);
    }

    let nvvm = selection.nvcc.as_deref().map(|nvcc| dir_of(dir_of(nvcc)).join("nvvm"));
    if let Some(dir) = nvvm.filter(|dir| dir.is_dir()) {
        links.insert("nvvm".to_owned(), dir);
    }
    links
}

/// Static archives, and on Windows import libraries.
fn archives(host: &Host, selection: &Selection) -> Links {
    let mut links = Links::new();
    let Some(toolkit) = &selection.installation else { return links };

    for spec in catalog::libraries() {
        for stem in spec.archives.iter().map(|archive| archive.stem).chain(["cudadevrt", spec.name])
        {
            let (dir, name) = if host.target.is_windows() {
                ("lib/x64", format!("{stem}.lib"))
            } else {
                ("lib", format!("lib{stem}.a"))
            };
            if let Some(path) =
                layout::link_file(host, toolkit, spec, &name, selection.cuda_major())
            {
                links.insert(format!("{dir}/{name}"), path);
            }
        }
    }
    links
}

/// Of two files for one name, the first stays.
fn add_link(links: &mut Links, name: String, target: &Path) {
    links.entry(name).or_insert_with(|| target.to_owned());
}

fn add_library(host: &Host, library: &Path, links: &mut Links) {
    let file_name = name_of(library);
    let Some(name) = FileName::parse(&file_name) else { return };
    if !name.family().is_some_and(LibrarySpec::is_from_nvidia) {
        return;
    }

    if host.target.is_windows() {
        add_link(links, format!("bin/{file_name}"), library);
    } else {
        // Wheels lack the name without a number, which is the one that `-l` looks for.
        add_link(links, format!("lib/lib{}.so", name.stem), library);
        add_link(links, format!("lib/{file_name}"), library);
    }
}

fn is_in_framework(dir: &Path) -> bool {
    let mut frameworks = catalog::libraries().filter(|spec| spec.wheel.bundles_cuda);
    frameworks.any(|spec| dir.iter().any(|part| part == spec.name))
}

fn add_headers(host: &Host, dir: &Path, links: &mut Links) {
    // An add-on in conda's or the system's own include directory has all others' headers beside it.
    let is_only_nvidias = dir.join("cuda_runtime.h").exists()
        || dir.iter().any(|part| part == "nvidia" || part == "cccl");

    for name in host.disk.list(dir).iter().filter(|name| !name.starts_with("__init__")) {
        if is_only_nvidias || HEADER_PREFIXES.iter().any(|prefix| name.starts_with(prefix)) {
            add_link(links, format!("include/{name}"), &dir.join(name));
        }
    }
}
