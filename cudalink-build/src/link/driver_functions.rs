//! Lists the functions of a driver library such as `libcuda`. The list is used to generate a
//! link-time [stub](super::stub) or [trampolines](super::lazy).

use super::stub::open_library;
use crate::catalog::LibrarySpec;
use crate::discover::DriverSource;
use crate::util::error::{Error, Result};
use crate::util::files;
use std::io;
use std::path::Path;

/// Reads the function names of the driver library `spec` from `source`, and returns them sorted.
/// Fails if `source` has no such names.
pub fn read(spec: &LibrarySpec, source: &DriverSource) -> Result<Vec<String>> {
    let api = spec.driver_api.as_ref().expect("only driver libraries have a driver source");

    let (path, mut names) = match source {
        DriverSource::Catalog => {
            return Ok(api.functions.iter().map(|name| name.to_string()).collect());
        }
        DriverSource::Headers(dir) => {
            let headers = [&[spec.header], api.extra_headers].concat();
            (dir, candidates_in_headers(dir, &headers)?)
        }
        DriverSource::Stub(library) | DriverSource::Installed(library) => {
            (library, exported_by(library)?)
        }
    };
    names.retain(|name| is_function_name(name, api.function_prefix));
    names.sort();
    names.dedup();

    if names.is_empty() {
        let problem = format!("{} names no function of lib{}", path.display(), spec.name);
        return Err(Error::config(problem).with_help("reinstall the package that it is from"));
    }
    Ok(names)
}

/// Whether `name` is an identifier that consists of `prefix`, a capital letter and more, as
/// `cuInit` does for the prefix `cu`.
pub fn is_function_name(name: &str, prefix: &str) -> bool {
    let Some(rest) = name.strip_prefix(prefix) else { return false };
    rest.starts_with(|first: char| first.is_ascii_uppercase())
        && rest.chars().all(is_identifier_char)
}

/// The names of the symbols that a shared library or DLL exports.
pub fn exported_by(library: &Path) -> Result<Vec<String>> {
    let binary = open_library(library)?;
    let names = binary.exported_names();
    Ok(names.iter().map(|name| String::from_utf8_lossy(name).into_owned()).collect())
}

/// Collects the [`candidate_names`] of each of `headers` that exists in `dir`.
///
/// The headers are read as text, without the preprocessor. One run of the preprocessor would show
/// only one variant of the API, and the graphics headers include files that few machines have.
fn candidates_in_headers(dir: &Path, headers: &[&str]) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for header in headers {
        let path = dir.join(header);
        match files::read_text(&path) {
            Ok(text) => names.extend(candidate_names(&text)),
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => {}
            Err(cause) => return Err(Error::io("read", &path, cause)),
        }
    }
    Ok(names)
}

/// Every word of the header's declarations and macros that could name a function.
fn candidate_names(header: &str) -> Vec<String> {
    // A declaration may break its line between the calling convention and the function's name.
    let header = header.replace("\r\n", "\n").replace("CUDAAPI\n", "CUDAAPI ");
    let mut names = Vec::new();

    for text in header.lines().filter_map(part_with_names) {
        // `__CUDA_API_PTDS(cuMemcpy)` names two functions: `cuMemcpy`, and its variant
        // `cuMemcpy_ptds`, which uses the per-thread default stream.
        let mut suffix = "";
        for word in text.split(|character| !is_identifier_char(character)) {
            if word == "__CUDA_API_PTDS" {
                suffix = "_ptds";
            } else if word == "__CUDA_API_PTSZ" {
                suffix = "_ptsz";
            } else if let Some(pointer_type) = word.strip_prefix("PFN_") {
                // `PFN_cuInit_v2000` is the type of a pointer to `cuInit`.
                names.extend(pointer_type.split('_').next().map(str::to_owned));
            } else {
                names.extend([word.to_owned(), format!("{word}{suffix}")]);
            }
        }
    }
    names
}

/// Returns the part of a header's line that may name functions. That is the whole line for a
/// preprocessor directive or a typedef, and the text before `(` for a function's declaration.
fn part_with_names(line: &str) -> Option<&str> {
    let line = line.trim_start();
    if line.starts_with('#') {
        return Some(line);
    }

    let is_comment = line.starts_with(['*', '/']);
    let is_declaration = line.contains("CUDAAPI") || line.contains("DECLDIR");
    if is_comment || !is_declaration {
        None
    } else if line.starts_with("typedef") {
        Some(line)
    } else {
        // Parameters such as `cuDevice` would be mistaken for functions.
        line.split('(').next()
    }
}

fn is_identifier_char(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::util::text::unique;

    #[test]
    fn every_variant_of_a_function_is_found_and_no_parameter_is() {
        let header = "#define cuCopy __CUDA_API_PTDS(cuCopy_v2)\n\
                      * CUresult CUDAAPI cuInComment(void);\n\
                      CUresult CUDAAPI\r\ncuOpen(CUdevice cuDevice);\n\
                      typedef CUresult (CUDAAPI *PFN_cuStop_v4000)(void);";
        let mut names = unique(candidate_names(header));
        names.retain(|name| is_function_name(name, "cu"));

        assert_eq!(names, ["cuCopy", "cuCopy_v2", "cuCopy_v2_ptds", "cuOpen", "cuStop"]);
    }

    #[test]
    fn a_header_may_be_missing_but_not_unreadable() {
        let dir = tempfile::tempdir().unwrap();
        let headers = ["cudaGL.h"];
        assert!(candidates_in_headers(dir.path(), &headers).unwrap().is_empty());

        files::recreate_dir(&dir.path().join("cudaGL.h")).unwrap();
        let error = candidates_in_headers(dir.path(), &headers).unwrap_err();
        assert!(error.message().ends_with("cudaGL.h"), "{error}");
    }
}
