//! The output of `show`.

use super::wrap::wrapped;
use crate::audit::limits::{CudaLibrary, Limit};
use crate::doctor::{ArtifactNeeds, MachineCheck};
use crate::helper::catalog::gpu::Gpu;
use crate::helper::util::text::printable;
use crate::report::terminal::{BOLD, GREEN, RED, YELLOW, styled};
use crate::util::text::{count, display_path, some_of};
use indicatif::DecimalBytes;
use itertools::Itertools;
use serde_json::{Value, json};
use std::fmt::Display;

/// Up to this many artifacts each get a section without `-v`.
const MOST_SECTIONS: usize = 3;

/// Describes the needs of each artifact, or of many together, and then this machine.
pub fn human(artifacts: &[ArtifactNeeds], machine: &MachineCheck, is_verbose: bool) -> String {
    let mut out = String::new();
    if artifacts.len() > MOST_SECTIONS && !is_verbose {
        let title = format!("{} together; -v shows each", count(artifacts.len(), "artifact"));
        out += &needs_section(&title, artifacts);
    } else {
        for artifact in artifacts {
            out += &needs_section(&display_path(&artifact.path), std::slice::from_ref(artifact));
        }
    }
    out + &machine_section(machine)
}

/// Describes what `artifacts` need together, which is the highest of each limit.
fn needs_section(title: &str, artifacts: &[ArtifactNeeds]) -> String {
    let mut out = format!("{}\n", styled(BOLD, title));

    out += &match highest(artifacts, |artifact| &artifact.cuda) {
        Some(release) => row("CUDA", &set_by(release, "")),
        None if artifacts.iter().any(|artifact| artifact.uses_cuda) => {
            row("CUDA", "used, but no file shows its release")
        }
        None => row("CUDA", "not used"),
    };
    out += &gpu_rows(artifacts);

    let driver = highest(artifacts, |artifact| &artifact.driver);
    if let Some(driver) = driver {
        out += &row("Driver", &set_by(driver, " or later"));
    }
    if let Some(later) = highest(artifacts, |artifact| &artifact.recommended_driver)
        && driver.is_none_or(|driver| driver.value < later.value)
    {
        let label = if driver.is_some() { "" } else { "Driver" };
        out += &row(label, &set_by(later, " or later for every GPU and feature"));
    }
    if let Some(glibc) = highest(artifacts, |artifact| &artifact.glibc) {
        out += &row("glibc", &set_by(glibc, " or later"));
    }

    let libraries = artifacts.iter().flat_map(|artifact| &artifact.libraries);
    for (position, library) in libraries.map(describe_library).unique().enumerate() {
        out += &row(if position == 0 { "Libraries" } else { "" }, &library);
    }
    out + "\n"
}

/// Describes the GPUs. Artifacts with the same lists share their rows.
fn gpu_rows(artifacts: &[ArtifactNeeds]) -> String {
    let mut out = String::new();
    let with_code =
        artifacts.iter().map(|artifact| &artifact.gpus).filter(|own| !own.files.is_empty());
    let lists = with_code.clone().map(|own| (&own.cubins, &own.ptx)).unique();

    for (cubins, ptx) in lists {
        let same = with_code.clone().filter(|own| (&own.cubins, &own.ptx) == (cubins, ptx));
        let files = some_of(same.flat_map(|own| &own.files).unique().collect_vec(), 3);
        out += &row("Cubins", &format!("{} ({files})", list_gpus(cubins)));
        out += &row("PTX", &list_gpus(ptx));
    }
    if let Some(oldest) = highest(artifacts, |artifact| &artifact.oldest_gpu)
        && out.is_empty()
    {
        out += &row("GPUs", &set_by(oldest, " or later"));
    }
    out
}

fn list_gpus(gpus: &[Gpu]) -> String {
    if gpus.is_empty() { "none".to_owned() } else { gpus.iter().join(", ") }
}

/// Picks the highest value that one of the artifacts has for a limit.
fn highest<T: Ord>(
    artifacts: &[ArtifactNeeds],
    limit_of: fn(&ArtifactNeeds) -> &Option<Limit<T>>,
) -> Option<&Limit<T>> {
    let limits = artifacts.iter().rev().filter_map(|artifact| limit_of(artifact).as_ref());
    limits.max_by_key(|limit| &limit.value)
}

/// Formats a limit as in "580 or later (libcudart.so.13)".
fn set_by(limit: &Limit<impl Display>, after_value: &str) -> String {
    format!("{}{after_value} ({})", limit.value, limit.file)
}

fn describe_library(library: &CudaLibrary) -> String {
    let Some((_, size)) = library.file else { return format!("{}, not found", library.name) };
    let version = library.version.map_or("of unknown version".to_owned(), |own| own.to_string());
    format!("{} {version}, {}", library.name, DecimalBytes(size))
}

fn row(label: &str, text: &str) -> String {
    let start = format!("  {label:<11}");
    wrapped(&start, &printable(text), &" ".repeat(start.len() + 2))
}

fn machine_section(machine: &MachineCheck) -> String {
    const MOST_REASONS: usize = 8;

    let mut out = format!("{}\n", styled(BOLD, "This machine"));
    out += &row("Driver", &machine.driver.map_or("none found".to_owned(), |own| own.to_string()));
    for gpu in &machine.gpus {
        let architecture = gpu.architecture.as_deref().unwrap_or("unknown architecture");
        out += &row("GPU", &format!("{} ({architecture})", gpu.name));
    }
    if let Some(glibc) = machine.glibc {
        out += &row("glibc", &glibc.to_string());
    }

    let (style, verdict, reasons) = match machine.meets_needs() {
        Some(true) => (GREEN, "This machine meets these needs.", &machine.unmet),
        Some(false) => (RED, "This machine does not meet these needs:", &machine.unmet),
        None => (YELLOW, "Cannot tell whether this machine meets these needs:", &machine.unknown),
    };
    out += &format!("\n{}\n", styled(style, verdict));
    for reason in reasons.iter().take(MOST_REASONS) {
        out += &wrapped("  - ", &printable(reason), "    ");
    }
    if reasons.len() > MOST_REASONS {
        out += &format!("  - and {} more\n", reasons.len() - MOST_REASONS);
    }
    out
}

/// Makes the JSON output. A value that is not known is null.
pub fn json(artifacts: &[ArtifactNeeds], machine: &MachineCheck) -> Value {
    json!({
        "schema": 1,
        "artifacts": artifacts.iter().map(artifact_json).collect_vec(),
        "machine": {
            "driver": machine.driver,
            "gpus": machine.gpus,
            "glibc": machine.glibc.map(|glibc| glibc.to_string()),
            "meets_needs": machine.meets_needs(),
            "unmet": machine.unmet,
            "unknown": machine.unknown,
        },
    })
}

fn artifact_json(artifact: &ArtifactNeeds) -> Value {
    let ArtifactNeeds { cuda, gpus, oldest_gpu, driver, recommended_driver, glibc, .. } = artifact;
    json!({
        "path": artifact.path.to_string_lossy(),
        "uses_cuda": artifact.uses_cuda,
        "cuda": value_as_text(cuda),
        "gpus": gpus.cubins.iter().map(Gpu::to_string).collect_vec(),
        "ptx": gpus.ptx.iter().map(Gpu::to_string).collect_vec(),
        "oldest_gpu": value_as_text(oldest_gpu),
        "driver": driver.as_ref().map(|limit| limit.value),
        "recommended_driver": recommended_driver.as_ref().map(|limit| limit.value),
        "glibc": value_as_text(glibc),
        "libraries": artifact.libraries.iter().map(library_json).collect_vec(),
        "set_by": {
            "cuda": file_of(cuda),
            "gpus": gpus.files,
            "oldest_gpu": file_of(oldest_gpu),
            "driver": file_of(driver),
            "recommended_driver": file_of(recommended_driver),
            "glibc": file_of(glibc),
        },
    })
}

fn library_json(library: &CudaLibrary) -> Value {
    json!({
        "name": library.name,
        "version": library.version.map(|version| version.to_string()),
        "path": library.file.as_ref().map(|(path, _)| path.to_string_lossy()),
        "size": library.file.as_ref().map(|(_, size)| size),
    })
}

fn value_as_text(limit: &Option<Limit<impl Display>>) -> Option<String> {
    limit.as_ref().map(|limit| limit.value.to_string())
}

fn file_of<T>(limit: &Option<Limit<T>>) -> Option<&str> {
    limit.as_ref().map(|limit| limit.file.as_str())
}
