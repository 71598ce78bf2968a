//! Crates that build a CUDA project with CMake.

use super::build::Crate;
use super::chosen::{ChosenInstallation, Variable};
use super::facts::ClientFacts;
use crate::helper::catalog;
use crate::helper::catalog::gpu::Gpu;
use crate::helper::catalog::gpu_list::{CodeKind, GpuName};
use crate::helper::catalog::{CUDART, DRIVER, LibrarySpec};
use crate::helper::needs::Target;
use crate::project::source_files;
use anyhow::Result;
use itertools::Itertools;
use std::path::Path;

/// Detects a crate that builds with the cmake crate, and whose CMake files use CUDA.
pub fn detect(krate: &Crate<'_>) -> Result<Option<ClientFacts>> {
    if !krate.builds_with("cmake") || !krate.may_have_cuda_sources() {
        return Ok(None);
    }
    let code = cmake_code_below(krate.dir());
    if !uses_cuda(&code) {
        return Ok(None);
    }

    let mut facts = ClientFacts::default();
    // Even `find_package(CUDAToolkit)` finds the toolkit through nvcc.
    facts.needs.nvcc = true;
    krate.add_guesses(&[&CUDART], &mut facts.needs)?;
    krate.add_guesses(&imported_targets(&code), &mut facts.needs)?;
    facts.quirks.searches_by_itself = true;
    facts.quirks.caching_packages.push(krate.name().to_owned());
    Ok(Some(facts))
}

/// Points CMake at the toolkit, nvcc, the lazy driver and the chosen GPUs.
pub fn variables(chosen: &ChosenInstallation<'_>) -> Result<Vec<Variable>> {
    let Some(toolkit) = chosen.toolkit else { return Ok(Vec::new()) };

    let mut variables = vec![("CUDAToolkit_ROOT", toolkit.root.clone().into())];
    if let Some(nvcc) = &toolkit.nvcc {
        variables.push(("CUDACXX", nvcc.into()));
    }
    if let Some(dir) = &toolkit.lazy_driver_dir {
        variables.push(chosen.list_with("CMAKE_LIBRARY_PATH", vec![dir.clone()])?);
    }

    if !chosen.gpus.is_empty() {
        let architectures =
            chosen.gpus.iter().map(|gpu| architecture(*gpu, chosen.target)).join(";");
        // https://cmake.org/cmake/help/latest/envvar/CUDAARCHS.html
        variables.push(("CUDAARCHS", architectures.clone().into()));
        // ggml overrides `CUDAARCHS`, so set this variable too. The crates that build ggml pass
        // each `CMAKE_*` variable on to CMake.
        variables.push(("CMAKE_CUDA_ARCHITECTURES", architectures.into()));
    }
    Ok(variables)
}

/// Returns the text of every `CMakeLists.txt` and `*.cmake` file below `dir`, without comments.
fn cmake_code_below(dir: &Path) -> String {
    let mut paths = source_files::paths_below(dir, &["txt", "cmake"]);
    paths.retain(|path| {
        path.ends_with("CMakeLists.txt") || path.extension() == Some("cmake".as_ref())
    });
    source_files::texts(&paths).map(|text| without_comments(&text)).join("\n")
}

fn without_comments(text: &str) -> String {
    text.lines().filter_map(|line| line.split('#').next()).join("\n")
}

/// Whether a CMake command enables the CUDA language, or looks for the toolkit.
fn uses_cuda(code: &str) -> bool {
    const COMMANDS: [&str; 3] = ["project", "enable_language", "find_package"];

    for call in code.split(')') {
        if let Some((before_arguments, arguments)) = call.split_once('(')
            && let Some(command) = before_arguments.split_whitespace().next_back()
            && COMMANDS.contains(&command.to_lowercase().as_str())
            && arguments.split_whitespace().any(|word| word == "CUDA" || word == "CUDAToolkit")
        {
            return true;
        }
    }
    false
}

/// Returns the libraries behind the imported targets in CMake code, such as `CUDA::cublas` and
/// `CUDA::cudart_static`. See <https://cmake.org/cmake/help/latest/module/FindCUDAToolkit.html>.
pub fn imported_targets(code: &str) -> Vec<&'static LibrarySpec> {
    code.split("CUDA::").skip(1).filter_map(library_of_leading_target).collect()
}

/// Returns the library for the CMake target that is named at the start of `text`. Returns `None`
/// for a target such as `toolkit`, which is not a library in the catalog.
fn library_of_leading_target(text: &str) -> Option<&'static LibrarySpec> {
    match text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').next()? {
        "cuda_driver" => Some(&DRIVER),
        target => catalog::lookup(target.trim_end_matches("_static")).ok(),
    }
}

/// Formats a GPU for `CUDAARCHS`: `90-real` if `target` asks only for machine code for that GPU,
/// `90-virtual` if it asks only for PTX, and otherwise `90`.
fn architecture(gpu: Gpu, target: &Target) -> String {
    let entries = target.gpus.iter().filter(|entry| entry.value.name == GpuName::One(gpu));
    let suffix = match entries.map(|entry| entry.value.code).all_equal_value() {
        Ok(CodeKind::Cubin) => "-real",
        Ok(CodeKind::Ptx) => "-virtual",
        _ => "",
    };
    gpu.to_string().replace("sm_", "") + suffix
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_commands_that_bring_cuda_count() {
        for (text, expected) in [
            ("PROJECT (a\n LANGUAGES CXX CUDA)", true),
            ("if(ON)\n enable_language(CUDA)\nendif()", true),
            ("find_package(CUDAToolkit REQUIRED)", true),
            ("# enable_language(CUDA)\nproject(a C)", false),
            ("message(STATUS no CUDA here)", false),
        ] {
            assert_eq!(uses_cuda(&without_comments(text)), expected, "{text}");
        }
    }

    #[test]
    fn imported_targets_name_their_libraries() {
        let code = "link(a CUDA::cublas_static CUDA::cuda_driver CUDA::toolkit CUDA::nvml)";
        let names: Vec<_> = imported_targets(code).iter().map(|spec| spec.name).collect();
        assert_eq!(names, ["cublas", "cuda", "nvidia-ml"]);
    }
}
