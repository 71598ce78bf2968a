//! The programs and files that build scripts get in place of those of a machine with a GPU.

use super::execution::Execution;
use crate::build_env::env::{self, BuildEnvironment, KernelGpus, shim, write_script};
use crate::build_env::wrappers::BuildScriptSettings;
use crate::helper::catalog::releases;
use crate::helper::discover::Selection;
use crate::helper::host::Host;
use crate::helper::host::nvidia_smi::STAND_IN_MARKER;
use crate::helper::util::files;
use crate::helper::util::text::shell_word;
use crate::project::clients::ToolkitPaths;
use anyhow::Result;
use itertools::Itertools;
use std::path::{Path, PathBuf};

const MISSING_NVCC: &str = include_str!("scripts/missing-nvcc.sh");
const NVIDIA_SMI: &str = include_str!("scripts/nvidia-smi.sh");

/// The variable from which `gpu_probe.h` takes the GPUs.
const GPUS_VARIABLE: &str = "CUDALINK_EXEC_GPUS";

/// The variable that names nvcc to CMake's `FindCUDA`, which would otherwise ask the wrapper for the
/// real toolkit, and take the nvcc there.
const FIND_CUDA_VARIABLE: &str = "CUDA_NVCC_EXECUTABLE";

/// The variable in which crates look for the driver's video libraries, if the toolkit has none.
const VIDEO_VARIABLE: &str = "NVIDIA_VIDEO_CODEC_SDK_PATH";

/// Makes the stand-ins, and returns the settings that give them to build scripts.
pub fn for_build_scripts(
    execution: &Execution,
    gpus: &KernelGpus,
    environment: &BuildEnvironment,
) -> Result<BuildScriptSettings> {
    let (host, selection) = (&execution.requirements.host, &execution.selection);
    let toolkit = environment.toolkit.as_ref();
    let mut settings = BuildScriptSettings::default();

    let nvcc = match toolkit.and_then(|toolkit| toolkit.nvcc_for_gpus.clone()) {
        None if execution.has_stand_in_for_nvcc() => Some(missing_nvcc(host, toolkit)?),
        wrapper => wrapper,
    };
    if let Some(nvcc) = nvcc {
        settings.tool_dirs.push(files::dir_of(&nvcc).to_owned());
        settings.variables.push((FIND_CUDA_VARIABLE.to_owned(), nvcc.display().to_string()));
        if let Some(toolkit) = toolkit {
            // Each variable that leads to the toolkit leads to its mirror, which has that nvcc.
            let mirror = files::dir_of(files::dir_of(&nvcc)).to_owned();
            settings.replaced_paths.push((toolkit.root.clone(), mirror));
            settings.replaced_paths.extend(toolkit.nvcc.clone().map(|real| (real, nvcc)));
            let names = environment.settings.iter().map(|(name, _)| name.to_string());
            settings.variables_with_paths =
                names.filter(|name| !name.starts_with("CUDALINK_")).collect();
        }
    }

    if !gpus.gpus.is_empty() && !gpus.are_this_machines() {
        settings.tool_dirs.push(nvidia_smi(host, selection, gpus)?);
        let numbers = gpus.gpus.iter().map(|gpu| gpu.number).dedup().join(" ");
        settings.variables.push((GPUS_VARIABLE.to_owned(), numbers));
    }

    if let Some(toolkit) = toolkit {
        // A build script may link programs of its own, as CMake does to test the compiler.
        let dirs = vec![toolkit.root.join("lib64"), toolkit.root.join("lib64/stubs")];
        if toolkit.root != Path::new("/usr") {
            let value = environment.prepend(host, "LIBRARY_PATH", dirs)?;
            settings.variables.push(("LIBRARY_PATH".to_owned(), value.to_string_lossy().into()));
        }

        if !toolkit.is_view && !host.has_var(VIDEO_VARIABLE) {
            let dir = driver_stubs(host, selection)?;
            settings.variables.push((VIDEO_VARIABLE.to_owned(), dir.display().to_string()));
        }
    }
    Ok(settings)
}

/// Makes an nvcc that only notes that it was wanted, in a mirror of the toolkit if there is one.
fn missing_nvcc(host: &Host, toolkit: Option<&ToolkitPaths>) -> Result<PathBuf> {
    let root = toolkit.map(|toolkit| toolkit.root.as_path());
    let key = format!("{} {MISSING_NVCC}", root.unwrap_or(Path::new("")).display());
    let dir = shim(host, "no-nvcc", &key, |dir| {
        if let Some(root) = root {
            env::mirror_toolkit(root, dir)?;
        }
        write_script(&dir.join("bin/nvcc"), MISSING_NVCC)
    })?;
    Ok(dir.join("bin/nvcc"))
}

/// Makes a directory with an nvidia-smi that tells of the chosen GPUs.
fn nvidia_smi(host: &Host, selection: &Selection, gpus: &KernelGpus) -> Result<PathBuf> {
    let numbers = gpus.gpus.iter().map(|gpu| gpu.number).dedup();
    let capabilities = numbers.map(|number| format!("{}.{}", number / 10, number % 10)).join(" ");
    let for_release =
        selection.cuda.map_or(releases::NEWEST_DRIVER, releases::oldest_driver_for_release);
    let driver = gpus.target.driver.as_ref().map_or(for_release, |driver| driver.value);
    let cuda = selection.cuda.map(|release| release.to_string()).unwrap_or_default();
    let real = host.on_path("nvidia-smi").unwrap_or_default();

    let script = format!(
        "capabilities='{capabilities}' driver={driver}.00 cuda={cuda} real={}\n{NVIDIA_SMI}",
        shell_word(&real.to_string_lossy())
    );
    shim(host, "nvidia-smi", &script, |dir| {
        files::write(&dir.join(STAND_IN_MARKER), "")?;
        write_script(&dir.join("nvidia-smi"), &script)
    })
}

/// Makes a directory with a stub of each of the driver's libraries.
fn driver_stubs(host: &Host, selection: &Selection) -> Result<PathBuf> {
    let sources = env::driver_sources(host, selection);
    let paths =
        sources.iter().map(|(spec, source)| format!("{} {}", spec.name, source.path().display()));
    let key = format!("{} {}", host.platform.triple, paths.format(" "));
    shim(host, "stubs", &key, |dir| {
        sources.iter().try_for_each(|(spec, source)| env::add_driver_stub(host, spec, source, dir))
    })
}
