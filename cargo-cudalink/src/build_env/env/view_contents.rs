//! Lists the symlinks of a *toolkit view*, a directory that is laid out like NVIDIA's toolkit.
//!
//! A view links to everything that the installation has of the chosen release, not only to the
//! selected libraries, because other crates' build scripts use more than this project names.

use crate::helper::catalog::{
    self, COMPONENTS, Component, FileName, Role, archive_name, unversioned_name,
};
use crate::helper::discover::{Installation, Selection, layout, lookup};
use crate::helper::host::Host;
use crate::helper::manifest::{LibraryRequest, LinkMode};
use crate::helper::util::files::{self, dir_of, name_of};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// The target of each symlink in a view, by the symlink's path in the view.
pub type ViewLinks = BTreeMap<String, PathBuf>;

/// The prefixes of the names of NVIDIA's headers.
const HEADER_PREFIXES: [&str; 5] = ["cu", "nccl", "nv", "Nv", "sanitizer"];

/// The toolkit's entries in `bin`. They are listed by name, because a conda environment's `bin`
/// also holds unrelated programs.
///
/// With `nvcc.profile` beside the symlink to nvcc, nvcc treats the view as its toolkit, and so sees
/// the headers of every library.
pub const PROGRAMS: [&str; 14] = [
    "nvcc.profile",
    "__nvcc_device_query",
    "bin2c",
    "crt",
    "cu++filt",
    "cudafe++",
    "cuobjdump",
    "fatbinary",
    "nvdisasm",
    "nvlink",
    "nvprune",
    "ptxas",
    "tileiras",
    "tileirdisasm",
];

/// The files and directories outside `bin` that belong with the toolkit's programs.
const TOOL_DATA: [&str; 4] = ["nvvm/bin", "nvvm/include", "nvvm/libdevice", "version.json"];

/// Lists the symlinks for a selection's view: to libraries, archives, programs and headers.
pub fn links(host: &Host, selection: &Selection) -> ViewLinks {
    let mut links = ViewLinks::new();
    let mut libraries = selection.files();
    let mut header_dirs = selection.include_dirs(host);

    if let Some(toolkit) = &selection.installation {
        let major = selection.cuda_major();
        for spec in catalog::libraries() {
            if spec.role == Role::Driver || !spec.is_from_nvidia() {
                continue;
            }
            let request = LibraryRequest::new(spec, LinkMode::Link);
            if let Ok(found) = lookup::find(host, toolkit, &request, major) {
                libraries.push(found.path);
            }
            header_dirs.extend(layout::header_dir(host, toolkit, spec, major));
        }
        header_dirs.extend(component_header_dirs(host, toolkit, major));
        add_archives(host, toolkit, major, &mut links);
        add_tools(&tool_roots(host, selection, toolkit), &mut links);
    }

    for library in &libraries {
        add_library_with_sub_libraries(host, library, &mut links);
    }
    for dir in header_dirs.iter().filter(|dir| !is_in_framework(dir)) {
        add_headers(host, dir, &mut links);
    }
    links
}

/// Adds a symlink at `path`, unless the view has one there already.
fn add_link(links: &mut ViewLinks, path: String, target: &Path) {
    links.entry(path).or_insert_with(|| target.to_owned());
}

/// Lists the include directories of the components that only a build needs, such as the profiler's.
fn component_header_dirs(host: &Host, toolkit: &Installation, major: Option<u32>) -> Vec<PathBuf> {
    let components = Component::all().filter(|component| component.shipped.is_empty());
    let headers = components.flat_map(|component| component.files);
    let found = headers.filter_map(|header| layout::toolkit_file(host, toolkit, header, major));
    found
        .filter_map(|file| Some(file.ancestors().find(|dir| dir.ends_with("include"))?.into()))
        .collect()
}

/// Adds the toolkit's static archives, and on Windows its import libraries.
fn add_archives(host: &Host, toolkit: &Installation, major: Option<u32>, links: &mut ViewLinks) {
    let is_windows = host.platform.is_windows();
    let dir = if is_windows { "lib/x64" } else { "lib" };

    for spec in catalog::libraries() {
        // Besides the catalog's archives, try `cudadevrt`, which the catalog does not list, and the
        // library's own name, which is the name of its import library on Windows.
        let stems =
            spec.archives.iter().map(|archive| archive.stem).chain(["cudadevrt", spec.name]);
        for stem in stems {
            let name = archive_name(stem, is_windows);
            let path = format!("{dir}/{name}");
            if !links.contains_key(&path)
                && let Some(target) = layout::link_file(host, toolkit, spec, &name, major)
            {
                links.insert(path, target);
            }
        }
    }
}

/// Adds the toolkit's programs other than nvcc, and the files that they read.
fn add_tools(roots: &[PathBuf], links: &mut ViewLinks) {
    let programs =
        PROGRAMS.iter().flat_map(|name| [format!("bin/{name}"), format!("bin/{name}.exe")]);

    for path in programs.chain(TOOL_DATA.map(str::to_owned)) {
        let mut candidates = roots.iter().map(|root| root.join(&path));
        if let Some(target) = candidates.find(|candidate| candidate.exists()) {
            links.insert(path, target);
        }
    }
}

/// Lists the directories that may have the toolkit's `bin` or `nvvm`, starting with the directory
/// above nvcc's `bin`. Wheels can spread the tools over several directories, and can have some
/// tools without nvcc.
fn tool_roots(host: &Host, selection: &Selection, toolkit: &Installation) -> Vec<PathBuf> {
    let mut roots = Vec::new();
    if let Some(nvcc) = &selection.nvcc {
        roots.push(dir_of(dir_of(&files::real(nvcc))).to_owned());
    }

    for relative_path in COMPONENTS.iter().flat_map(|component| component.files) {
        let depth = relative_path.split('/').count();
        if let Some(file) =
            layout::toolkit_file(host, toolkit, relative_path, selection.cuda_major())
            && let Some(root) = file.ancestors().nth(depth)
        {
            roots.push(root.to_owned());
        }
    }
    roots
}

/// Adds a shared library, and the sub-libraries that it opens with `dlopen`, such as
/// `libnvrtc-builtins`.
fn add_library_with_sub_libraries(host: &Host, library: &Path, links: &mut ViewLinks) {
    let Some(spec) = catalog::family_of(&name_of(library)) else { return };
    // Leave out a framework such as PyTorch, which build scripts find through a separate variable.
    if spec.wheel.bundles_cuda {
        return;
    }

    add_library_file(host, library, links);
    if spec.opens.is_empty() {
        return;
    }

    // A library that is opened through a symlink looks for its sub-libraries beside the symlink.
    // They are the files in the library's family that have no catalog entry of their own.
    let dir = dir_of(library);
    for name in host.disk.list(dir).iter() {
        if catalog::family_of(name) == Some(spec) && catalog::identify(name).is_none() {
            add_library_file(host, &dir.join(name), links);
        }
    }
}

/// Adds one shared library under each name that a linker or a loader may ask for.
fn add_library_file(host: &Host, file: &Path, links: &mut ViewLinks) {
    let file_name = name_of(file);
    let Some(parsed) = FileName::parse(&file_name) else { return };
    if host.platform.is_windows() {
        add_link(links, format!("bin/{file_name}"), file);
        return;
    }

    // `-l` looks for the unversioned name, which wheels lack.
    let mut link_names = vec![unversioned_name(parsed.stem, false), file_name.to_string()];
    if let Some(spec) = parsed.library() {
        let soname = spec.file_name(parsed.abi(), false);
        link_names.push(soname);
    }

    for link_name in link_names {
        add_link(links, format!("lib/{link_name}"), file);
        if parsed.has_stem("nvvm") {
            add_link(links, format!("nvvm/lib64/{link_name}"), file);
        }
    }
}

/// Whether `dir` is inside a framework that brings its own CUDA, as PyTorch does.
fn is_in_framework(dir: &Path) -> bool {
    let mut frameworks = catalog::libraries().filter(|spec| spec.wheel.bundles_cuda);
    frameworks.any(|spec| dir.iter().any(|component| component == spec.name))
}

/// Adds NVIDIA's headers, and directories of headers, from the include directory `dir`.
fn add_headers(host: &Host, dir: &Path, links: &mut ViewLinks) {
    // A library such as cuDNN may be in conda's or the system's include directory, among the
    // headers of unrelated software. From such a directory, take only the names that have one of
    // NVIDIA's prefixes.
    let is_nvidias_dir = dir.join("cuda_runtime.h").exists()
        || dir.iter().any(|component| component == "nvidia" || component == "cccl");

    for name in host.disk.list(dir).iter() {
        let is_python_file = name.starts_with("__init__");
        let has_nvidias_prefix = HEADER_PREFIXES.iter().any(|prefix| name.starts_with(prefix));
        if !is_python_file && (is_nvidias_dir || has_nvidias_prefix) {
            add_link(links, format!("include/{name}"), &dir.join(name));
        }
    }
}
