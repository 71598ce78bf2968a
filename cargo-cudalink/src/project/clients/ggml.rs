//! ggml, the tensor library that llama.cpp and whisper.cpp are built on.

use super::built_file::BuiltLibrary;
use super::row::{Row, UsesCuda};
use crate::helper::host::FileSource;
use crate::loader::Object;
use crate::project::dlopen::{Dlopen, Likelihood};
use crate::util::text::os_string;
use std::path::PathBuf;

/// What every crate that builds ggml has in common.
pub const ROW: Row = Row {
    uses_cuda: UsesCuda::WithFeature("cuda"),
    link: &["cudart", "cublas", "cuda"],
    tools: &["nvcc"],
    caches_kernels: true,
    searches_by_itself: true,
    ..Row::EMPTY
};

/// Returns a `dlopen` for each dynamic backend, if `library` is ggml.
///
/// ggml opens each `libggml-*.so` or `ggml-*.dll` that is beside the program, or in the backend
/// directory whose path was compiled into ggml. A release build prints no error if a backend fails
/// to load.
pub fn backend_dlopens(library: &BuiltLibrary<'_>) -> Vec<Dlopen> {
    let Some(own_name) = library.name.filter(|name| name.has_stem("ggml")) else {
        return Vec::new();
    };

    // On Windows, use bare file names. The model of Windows' loader expects them, and searches the
    // program's directory first.
    let (program_dir, backend_dir) = if own_name.is_dll {
        (PathBuf::new(), None)
    } else {
        (library.program_dir_from_library.clone(), compiled_in_backend_dir(library.object))
    };

    let mut file_names = library.files.names_in(&library.program_dir);
    if let Some(dir) = &backend_dir {
        file_names.extend(library.files.names_in(&library.files.rooted(dir)));
    }
    file_names.sort();
    file_names.dedup();

    let mut dlopens = Vec::new();
    for file_name in &file_names {
        let Some(backend) = backend_name(file_name, own_name.is_dll) else { continue };
        let dirs = [&program_dir].into_iter().chain(&backend_dir);
        dlopens.push(Dlopen {
            names: dirs.map(|dir| dir.join(file_name).into()).collect(),
            // If ggml has a backend directory, cargo built it with only the backends that the user
            // asked for, so each is needed. Otherwise it is a prebuilt download, which has a
            // backend for every kind of GPU.
            likelihood: match backend {
                _ if backend_dir.is_some() => Likelihood::Always,
                "cuda" => Likelihood::Optional,
                _ => Likelihood::Possible,
            },
            is_plug_in_of_program: true,
            reason: Some(
                "ggml opens its backends, and silently does without one that fails".to_owned(),
            ),
            ..Dlopen::default()
        });
    }
    dlopens
}

/// Returns the backend that a file holds, such as `cuda` for `libggml-cuda.so`.
fn backend_name(file_name: &str, is_dll: bool) -> Option<&str> {
    let (prefix, suffix) = if is_dll { ("ggml-", ".dll") } else { ("libggml-", ".so") };
    let name = file_name.strip_prefix(prefix)?.strip_suffix(suffix)?;
    // `ggml-base` is named like a backend, but is the library that all backends link.
    (name != "base").then_some(name)
}

/// Returns the value of `GGML_BACKEND_DIR`, which llama-cpp-sys-2 sets to `OUT_DIR/backends`.
fn compiled_in_backend_dir(library: &Object) -> Option<PathBuf> {
    let constants = library.binary.read_only_data();
    let mut strings = constants.iter().flat_map(|data| data.split(|byte| *byte == 0));
    let dir = strings.find(|text| text.starts_with(b"/") && text.ends_with(b"/backends"))?;
    Some(os_string(dir).into())
}
