//! The names of a driver library's functions.

use crate::binary::Binary;
use crate::catalog::LibrarySpec;
use crate::discover::DriverSource;
use crate::error::{Error, Result};
use crate::host::files;

use std::path::Path;

pub fn of(spec: &LibrarySpec, source: &DriverSource) -> Result<Vec<String>> {
    let prefix = if spec.name == "cuda" { "cu" } else { "nvml" };
    let (DriverSource::Stub(path) | DriverSource::Installed(path) | DriverSource::Headers(path)) =
        source;
    let unreadable =
        |cause: String| Error::config(format!("cannot read {}: {cause}", path.display()));
    let mut names = match source {
        DriverSource::Headers(dir) => in_headers(dir, spec),
        _ => Binary::open(path)
            .map_err(|cause| unreadable(cause.to_string()))?
            .exported_names()
            .iter()
            .map(|name| String::from_utf8_lossy(name).into_owned())
            .collect(),
    };
    names.retain(|name| is_function_name(name, prefix));
    names.sort();
    names.dedup();
    if names.is_empty() {
        return Err(unreadable(format!("it names no function of lib{}", spec.name))
            .with_help("reinstall the package that it is from"));
    }
    Ok(names)
}

pub fn is_function_name(name: &str, prefix: &str) -> bool {
    let is_identifier = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    is_identifier
        && name
            .strip_prefix(prefix)
            .is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_uppercase()))
}

/// Reads the headers as text. One run of the preprocessor would show only one of the API's
/// variants, and the graphics headers include files that few machines have.
fn in_headers(dir: &Path, spec: &LibrarySpec) -> Vec<String> {
    let siblings =
        ["cudaProfiler.h", "cudaProfilerTypedefs.h", "cudaGL.h", "cudaEGL.h", "cudaVDPAU.h"];
    let headers =
        [spec.header].into_iter().chain(siblings.into_iter().filter(|_| spec.name == "cuda"));
    headers
        .filter_map(|header| files::read_text(&dir.join(header)).ok())
        .flat_map(|text| declared(&text))
        .collect()
}

fn declared(header: &str) -> Vec<String> {
    let mut names = Vec::new();
    let header = header.replace("\r\n", "\n").replace("CUDAAPI\n", "CUDAAPI ");
    for line in header.lines().map(str::trim_start).filter(|line| !line.starts_with(['*', '/'])) {
        let is_definition = line.starts_with('#');
        let is_declaration = line.contains("CUDAAPI") || line.contains("DECLDIR");
        if !is_definition && !is_declaration {
            continue;
        }
        // A declaration's parameters may look like function names, so it ends at its parenthesis.
        let line = if is_definition || line.starts_with("typedef") {
            line
        } else {
            line.split('(').next().unwrap_or(line)
        };
        let mut suffix = "";
        for word in line
            .split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
            .filter(|word| !word.is_empty())
        {
            match word {
                "__CUDA_API_PTDS" => suffix = "_ptds",
                "__CUDA_API_PTSZ" => suffix = "_ptsz",
                _ if word.starts_with("PFN_") => {
                    names.extend(word[4..].split('_').next().map(str::to_owned))
                }
                _ => names.extend([word.to_owned(), format!("{word}{suffix}")]),
            }
        }
    }
    names
}
