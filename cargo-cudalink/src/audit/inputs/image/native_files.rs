//! Listing the programs and libraries of an image, and detecting which of them use CUDA.

use crate::audit::container_runtime::capabilities;
use crate::audit::contents::{notes, sonames};
use crate::audit::vendor::{is_cuda_library, is_driver};
use crate::audit::{ExtensionKind, is_stub};
use crate::helper::binary::Binary;
use crate::helper::catalog::has_so_extension;
use crate::helper::util::files::name_of;
use crate::loader::{Environment, Object};
use crate::project::cargo::build_outputs::PROFILE_LOCKS;
use crate::project::clients::{BuiltFile, Clients};
use crate::util::text::display_path;
use crate::vfs::image::Image;
use crate::vfs::{Content, FileId, NodeId};
use anyhow::{Context, Result};
use goblin::elf::header::{ELFMAG, SELFMAG};
use itertools::Itertools;
use rustc_hash::FxHashSet;
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

/// The name prefixes of the toolkit's debuggers and profilers. They are not audited, because many
/// of them fail to load even in the images that they ship in.
const NVIDIA_TOOL_PREFIXES: [&str; 6] =
    ["nsight-", "Nsight", "cuda-gdb", "compute-sanitizer", "nvprof", "nvidia-smi"];

/// An ELF program or shared library in an image.
#[derive(Debug)]
pub struct NativeFile {
    pub path: PathBuf,
    pub id: FileId,
    pub role: NativeRole,
    /// Whether the file uses CUDA itself, or through a library that it needs.
    pub uses_cuda: bool,
    /// Whether the file is a library of the driver, and no link-time stub of one.
    pub is_driver: bool,
    soname: Option<String>,
    /// The file's `DT_NEEDED` entries.
    needed: Vec<String>,
}

/// What a [`NativeFile`] is for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum NativeRole {
    Program,
    /// A library that Python or Node opens.
    Extension,
    Library,
    /// A library or tool of CUDA itself. It is judged only as part of a Python environment, or
    /// when another file loads it.
    Cuda,
}

/// Lists the native files of an image. The caches of package managers and of cargo are left out,
/// because their files do not run in place.
pub fn list(image: &Image) -> Result<Vec<NativeFile>> {
    let mut files = Vec::new();
    for (path, node) in image.tree.walk() {
        if may_be_native(image, &path, node) && !is_in_cache(image, &path) {
            let object = parse_loadable(image, node).with_context(|| {
                format!("cannot audit {}", display_path(image.path.join(&path)))
            })?;
            files.extend(object.map(|object| NativeFile::new(image, &path, &object)));
        }
    }

    mark_indirect_cuda_users(&mut files);
    Ok(files)
}

impl NativeFile {
    /// Describes the binary at `path`, which is relative to the image's root. `uses_cuda` is set
    /// only for direct use here, and [`mark_indirect_cuda_users`] adds indirect use later.
    fn new(image: &Image, path: &Path, object: &Object) -> Self {
        let soname = object.binary.soname();
        let needed = object.binary.needed();

        let is_cuda = is_cuda_or_driver(soname.as_deref().unwrap_or(&name_of(path)));
        let role = if is_cuda || is_nvidia_tool(path) {
            NativeRole::Cuda
        } else if object.is_executable() {
            NativeRole::Program
        } else if ExtensionKind::detect(path, object).is_some() {
            NativeRole::Extension
        } else {
            NativeRole::Library
        };

        let uses_cuda = role == NativeRole::Cuda
            || needed.iter().any(|name| is_cuda_or_driver(name))
            || dlopens_cuda(object);
        let is_driver =
            soname.as_deref().and_then(capabilities::injecting).is_some() && !is_stub(object);
        Self {
            path: image.path.join(path),
            id: object.id,
            role,
            uses_cuda,
            is_driver,
            soname,
            needed,
        }
    }

    /// Whether the file needs a library with one of these file names.
    fn needs_one_of(&self, names: &FxHashSet<String>) -> bool {
        self.needed.iter().any(|needed| names.contains(&*name_of(needed.as_ref())))
    }
}

/// Sets `uses_cuda` for each file that depends on a CUDA-using file, directly or transitively.
fn mark_indirect_cuda_users(files: &mut [NativeFile]) {
    loop {
        let mut names_of_users = FxHashSet::default();
        for user in files.iter().filter(|file| file.uses_cuda) {
            names_of_users.extend(user.soname.clone());
            names_of_users.insert(name_of(&user.path).into_owned());
        }

        let mut has_new_user = false;
        for file in files.iter_mut() {
            if !file.uses_cuda && file.needs_one_of(&names_of_users) {
                file.uses_cuda = true;
                has_new_user = true;
            }
        }
        if !has_new_user {
            return;
        }
    }
}

/// Whether a file's mode or name makes it worth reading the file's first bytes.
pub fn may_be_native(image: &Image, path: &Path, node: NodeId) -> bool {
    let name = name_of(path);
    let is_in_bin_dir = path.parent().is_some_and(|dir| dir.ends_with("bin"));

    image.tree.node(node).rights.anyone_executes()
        || has_so_extension(&name)
        || name.ends_with(".node")
        || (is_in_bin_dir && !name.contains('.'))
}

/// Whether a file is in the cache of a package manager, or among cargo's intermediate files.
pub fn is_in_cache(image: &Image, path: &Path) -> bool {
    path.ancestors().any(|dir| match &*name_of(dir) {
        // pip and uv keep their downloads here.
        ".cache" => true,
        // conda keeps its unpacked packages here.
        "pkgs" => {
            image.tree.find(&dir.with_file_name("conda-meta")).is_some()
                || image.tree.find(&dir.join("urls.txt")).is_some()
        }
        // cargo keeps its intermediate files here.
        "build" | "deps" => {
            let mut markers = PROFILE_LOCKS.iter().chain(&[".fingerprint"]);
            markers.any(|name| image.tree.find(&dir.with_file_name(name)).is_some())
        }
        _ => false,
    })
}

/// Parses a file of the image. Returns `None` unless the file is a valid ELF program or library.
fn parse_loadable(image: &Image, node: NodeId) -> io::Result<Option<Object>> {
    let Content::File { bytes, .. } = &image.tree.node(node).content else { return Ok(None) };
    if bytes.head(SELFMAG)? != ELFMAG {
        return Ok(None);
    }

    // A damaged file gets its finding when the container starts or loads it.
    let Ok(binary) = Binary::parse(bytes.map()?) else { return Ok(None) };
    let object = Object::new(binary, image.tree.status(node).id);
    Ok(object.is_loadable().then_some(object))
}

fn is_cuda_or_driver(library_name: &str) -> bool {
    is_cuda_library(library_name) || is_driver(library_name)
}

/// Whether a file belongs to one of NVIDIA's debuggers or profilers, to one of its wheels, or to a
/// toolkit in `/usr/local`.
fn is_nvidia_tool(path: &Path) -> bool {
    let parts: Vec<_> = path.iter().map(|part| part.to_string_lossy()).collect();

    let is_in_tool =
        parts.iter().any(|part| NVIDIA_TOOL_PREFIXES.iter().any(|tool| part.starts_with(tool)));
    let is_in_wheel = parts
        .iter()
        .tuple_windows()
        .any(|(parent, dir)| parent.ends_with("-packages") && dir == "nvidia");
    let is_in_toolkit =
        path.starts_with("usr/local") && parts.get(2).is_some_and(|dir| is_named_like_toolkit(dir));

    is_in_tool || is_in_wheel || is_in_toolkit
}

/// Whether a directory is named `cuda`, or like `cuda-12.9`.
fn is_named_like_toolkit(name: &str) -> bool {
    match name.strip_prefix("cuda-") {
        Some(version) => version.starts_with(char::is_numeric),
        None => name == "cuda",
    }
}

/// Whether a file may open a CUDA library with `dlopen`, which leaves no trace in `DT_NEEDED`. The
/// static CUDA runtime, cudalink's lazy loading of the driver, and crates such as cudarc all do
/// this.
fn dlopens_cuda(object: &Object) -> bool {
    // Ignore a malformed `.note.dlopen`, because the checks below do not depend on the note.
    let declared = notes::declared_loads(&object.binary).unwrap_or_default();
    if declared.iter().flat_map(|load| &load.soname).any(|name| is_cuda_or_driver(name)) {
        return true;
    }

    // A static program imports nothing, but may have `dlopen` linked in.
    let dlopen: &[u8] = b"dlopen";
    let may_call_dlopen = object.is_static() || object.imported_names().contains(&dlopen);
    if !may_call_dlopen {
        return false;
    }

    object.mentions("libcuda.so") || has_cuda_soname_in_strings(object) || client_dlopens(object)
}

fn has_cuda_soname_in_strings(object: &Object) -> bool {
    !sonames::in_strings(object).is_empty()
}

/// Whether the file contains a client crate, such as cudarc, that opens a library with `dlopen`.
fn client_dlopens(object: &Object) -> bool {
    let file = BuiltFile {
        object,
        own_dir: OsString::new(),
        environment: &Environment::default(),
        libraries: Vec::new(),
    };
    !Clients::detect_in_file(object).dlopens(&file).is_empty()
}
